"""An export holds the whole record."""

import json
import re

import pytest

import mmreview
from mmreview import audit, export_decisions, learn, read_table, write_table
from mmreview.batch.audit.typed import open_sheet
from mmreview.moderation.entries import models_version
from mmreview.moderation.trail import TRAIL
from tests.moderation.audits import reviews
from tests.moderation.queues import correct, look_up, served, step

pytestmark = pytest.mark.slow


def decide(client, id, verdict, who="ana", note=""):
    correct(client, verdict, look_up(client, id)[0]["matters"][0], who, note)


def by_id(path):
    return {row["id"]: row for row in read_table(path)}


@pytest.mark.parametrize(("whole", "kind"), [(False, "csv"), (False, "parquet"), (True, "xlsx")])
def test_it_says_who_decided_what_when_and_on_which_grounds(tmp_path, examples, whole, kind):
    audit(examples / "export.csv", flags := tmp_path / "flags.csv", checks="reuse", store=tmp_path / "s.db")
    client = served(flags)
    id = step(client)["card"]["review"]["facts"][0].removeprefix("Review ")
    decide(client, id, "confirm", note="A copy")
    decide(client, id, "dismiss", "bo", "Appeal upheld")
    path = tmp_path / f"decided.{kind}"
    assert export_decisions(None if whole else flags, path, store=tmp_path / "s.db") == 1
    rows = by_id(path)
    row, version = rows.pop(id), f"mmreview {mmreview.__version__}"
    assert (row["decision"], row["decided_by"], row["decision_note"]) == ("dismiss", "bo", "Appeal upheld")
    assert re.fullmatch(r"reuse:copied-\w+", row["flag_codes"]) and row["models_version"] == version
    first, second = json.loads(row["decision_history"])
    assert (first["moderator"], first["decision"], first["note"]) == ("ana", "confirm", "A copy")
    assert (first["flag"], first["models_version"]) == (row["flag_codes"], version) and first["score"] > 0.5
    assert second["time"] == row["decided_at"] and first["reason"] == row["reason"]
    assert not any(one["decided_by"] or one["decision_history"] for one in rows.values())


def test_the_models_are_named_by_their_weights():
    behind = [("1.0", {"text": "7e45"}), ("1.0", {"stars": "c5a7", "text": "7e45"}), (None, {})]
    assert models_version(behind) == "mmreview 1.0, stars c5a7, text 7e45"


@pytest.mark.parametrize(("kind", "mark"), [("csv", "'"), ("tsv", "'"), ("jsonl", '"')])
def test_a_name_or_a_note_is_never_a_formula(flags, kind, mark):
    decide(served(flags), "r3", "confirm", "@ana", "\t=1+1")
    export_decisions(flags, path := flags.with_name(f"decided.{kind}"))
    row = by_id(path)["r3"]
    assert (row["decided_by"], row["decision_note"]) == ("@ana", "=1+1")
    assert all(f"{mark}{text}" in path.read_text(encoding="utf-8") for text in ("@ana", "=1+1"))


def test_an_export_that_is_read_back_has_no_new_decisions_and_no_new_parts(flags):
    decide(client := served(flags), "r3", "confirm", note="dismiss")
    export_decisions(flags, first := flags.with_name("first.csv"))
    assert not {*open_sheet(None, first).reviews.columns} & {*TRAIL} and learn(first) == learn(flags)
    decide(client, "r3", "dismiss", "bo")
    export_decisions(first, second := flags.with_name("second.csv"))
    assert read_table(second).columns == read_table(first).columns
    row = by_id(second)["r3"]
    assert (row["decided_by"], len(json.loads(row["decision_history"]))) == ("bo", 2)


def test_a_tables_own_columns_of_those_names_are_kept(flags):
    write_table([row | {"decided_by": "the shop"} for row in reviews()], flags)
    decide(served(flags), "r3", "confirm")
    export_decisions(flags, first := flags.with_name("first.csv"))
    export_decisions(first, second := flags.with_name("second.csv"))
    row = by_id(second)["r3"]
    assert (row["decided_by"], row["mmreview_decided_by"]) == ("the shop", "ana")


def test_the_history_of_an_edited_review_is_found_and_exported(tmp_path):
    def audited(text):
        rows = [{"id": "7", "user": "u", "item": "k", "text": text}]
        audit(rows, tmp_path / "flags.csv", checks="reuse", store=tmp_path / "s.db")

    audited("Old words")
    decide(client := served(store=tmp_path / "s.db"), "7", "confirm")
    audited("New words")
    assert [(one["current"], len(one["history"])) for one in look_up(client, "7")] == [(True, 0), (False, 1)]
    export_decisions(None, tmp_path / "all.jsonl", store=tmp_path / "s.db")
    assert [
        (one["text"], one["superseded"], one["decided_by"]) for one in read_table(tmp_path / "all.jsonl")
    ] == [
        ("New words", False, None),
        ("Old words", True, "ana"),
    ]


def test_an_export_of_several_files_output_takes_typed_decisions(tmp_path, monkeypatch, shouting):
    monkeypatch.chdir(tmp_path)
    write_table([{"id": "a", "text": "LOUD", "rating": 5}], "one.csv")
    write_table([{"text": "LOUDER", "user": "u"}], "two.csv")
    audit(["one.csv", "two.csv"], "flags.csv", checks="shouting")
    export_decisions("flags.csv", "sheet.csv")
    write_table([row | {"decision": "confirm"} for row in read_table("sheet.csv")][::-1], "sheet.csv")
    assert learn("flags.csv").flags.confirmed == 2


def test_a_forms_boxes_stay_apart_on_a_card_in_the_report_and_in_the_export(tmp_path):
    pros = "The room looked over the harbour, and the breakfast had fresh bread and figs every morning."
    cons = "The lift was broken all week, so we carried our two suitcases up five flights of stairs."
    rows = [{"id": user, "user": user, "liked": pros, "disliked": cons, "voted_up": True} for user in "ab"]
    audit(rows, checks="reuse", store=(store := tmp_path / "s.db"), report=tmp_path / "report.html")
    shown = step(served(store=store))["card"]["review"]
    assert (shown["text"], shown["boxes"]) == (None, {"Liked": pros, "Disliked": cons})
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"Disliked</bdi>{cons}" in report and report.count(pros) == report.count(f"Liked</bdi>{pros}")
    export_decisions(None, tmp_path / "all.jsonl", store=store)
    row = next(iter(read_table(tmp_path / "all.jsonl")))
    assert [row[name] for name in ("text", "pros", "cons", "rating")] == [None, pros, cons, "True"]
