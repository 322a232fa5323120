"""Whatever is typed into an output is kept."""

import contextlib
import csv
import hashlib
import shutil
import sqlite3
from pathlib import Path

import pytest

from mmreview import InputError, audit, cli, export_decisions, learn, read_table, scan_file, write_table
from mmreview.batch.audit import output as writer
from tests.moderation.queues import name, served, step, work_through

pytestmark = pytest.mark.slow

TYPED = {"u1": "dismiss", "u3": "confirm", "u5": "dismiss"}


@pytest.mark.parametrize("output", ["flags.csv", "flags.xlsx", "flags.parquet", "flags.jsonl.gz"])
@pytest.mark.parametrize("store", [None, "shop.db"])
def test_typed_decisions_outlive_audits_to_the_same_name(shop, output, store):
    shop.audit(output, store=store)
    shop.type_in(output, **TYPED)
    assert shop.audit(output, store=store).decided == 3 and shop.decided(output) == TYPED
    Path(output).unlink()
    shop.audit(output, shop.rows[::-1], store=store, thresholds={"shouting": 0.9999999})
    assert shop.decided(output) == TYPED


def test_what_is_typed_while_the_audit_runs_is_kept(shop):
    shop.audit()
    shop.audit(progress=lambda done, total: shop.type_in(**TYPED))
    assert shop.decided() == TYPED


@pytest.mark.parametrize("stores", [(None, "a.db"), ("a.db", None), ("a.db", "b.db")])
def test_decisions_go_with_an_output_to_another_store(shop, stores):
    shop.audit(store=stores[0])
    work_through(served("flags.csv"), check="reuse")
    shop.type_in(u3="dismiss")
    shop.audit(store=stores[1])
    assert shop.decided() == {"u1": "confirm", "u2": "confirm", "u3": "dismiss"}
    assert [name(screen) for screen in work_through(served("flags.csv"))] == ["r2"]


def test_what_is_typed_while_the_new_output_is_written_is_kept(shop, monkeypatch):
    def typing(record, real=writer.audit_cells):
        Path("flags.csv").write_bytes(saved)
        return real(record)

    shop.audit()
    shutil.copy("flags.csv", "open.csv"), shop.type_in("open.csv", u3="confirm")
    saved = Path("open.csv").read_bytes()
    monkeypatch.setattr(writer, "audit_cells", typing)
    shop.audit()
    assert learn("flags.csv").flags.confirmed == 1


def test_an_output_that_has_lost_its_store_keeps_its_cells(shop):
    shop.audit()
    shop.type_in(**TYPED)
    Path("flags.csv.store").unlink()
    shop.audit()
    assert shop.decided() == TYPED


def test_the_store_takes_in_all_its_outputs(shop, store):
    shop.audit("first.csv", store=store)
    shop.type_in("first.csv", **TYPED)
    shop.audit("second.csv", store=store)
    assert shop.decided("second.csv") == TYPED and learn(store=store).flags.decided == 2


def test_two_exports_in_one_folder_never_meet_without_a_store(shop):
    shop.audit("first.csv")
    shop.type_in("first.csv", **TYPED)
    learn("first.csv")
    shop.audit("second.csv")
    assert shop.decided("second.csv") == {}


@pytest.mark.parametrize("dropped", ["row", "id", "text", "flags", "reuse_conflict"])
def test_a_column_may_be_deleted_from_the_sheet(shop, dropped):
    shop.audit()
    shop.type_in(**TYPED)
    rows = [{key: cell for key, cell in row.items() if key != dropped} for row in read_table("flags.csv")]
    write_table(rows, "flags.csv")
    shop.audit()
    assert shop.decided() == TYPED


def test_an_older_output_that_is_saved_over_the_new_one_decides_its_own_reviews(shop):
    shop.audit()
    shutil.copy("flags.csv", "open-in-a-spreadsheet.csv")
    shop.audit(rows=shop.rows[::-1])
    shutil.copy("open-in-a-spreadsheet.csv", "flags.csv")
    shop.type_in(u1="dismiss", u2="dismiss")
    shop.audit()
    assert shop.decided() == {"u1": "dismiss", "u2": "dismiss"}


def test_a_cell_decides_only_the_flags_that_its_row_showed(shop, store):
    shop.audit("first.csv", store=store, checks="reuse")
    shop.audit("second.csv", store=store)
    shop.type_in("first.csv", u2="dismiss")
    assert [
        screen["card"]["question"] for screen in work_through(served(store=store)) if name(screen) == "r2"
    ] == ["Does it shout?"]


def test_a_changed_cell_counts_and_an_unchanged_one_does_not_undo_the_browser(shop):
    shop.audit()
    client = served("flags.csv")
    after = step(client, "confirm", step(client, check="reuse"), check="reuse")
    shop.audit()
    assert shop.decided() == {"u1": "confirm"}
    step(client, "dismiss", step(client, "undo", after))
    shop.type_in(u3="confirm")
    shop.audit()
    assert shop.decided() == {"u1": "dismiss", "u3": "confirm"}
    shop.type_in(u1="confirm")
    shop.audit()
    assert shop.decided()["u1"] == "confirm"


def test_an_emptied_cell_takes_nothing_back_and_undo_only_what_was_typed(shop):
    shop.audit()
    client = served("flags.csv")
    step(client, "confirm", step(client, check="reuse"))
    shop.type_in(u3="confirm")
    shop.audit()
    shop.type_in(u1=None, u3=None)
    shop.audit()
    assert shop.decided() == {"u1": "confirm", "u3": "confirm"}
    shop.type_in(u1="undo", u3="Undo")
    shop.audit()
    assert shop.decided() == {"u1": "confirm"}


def test_a_slip_in_a_cell_stops_the_audit_and_not_the_queue(shop):
    shop.audit()
    client = served("flags.csv")
    shop.type_in(u1="confrim", u3="dismiss")
    before = Path("flags.csv").read_bytes()
    with pytest.raises(InputError, match="row 5 .*'confrim' must be confirm"):
        shop.audit()
    assert Path("flags.csv").read_bytes() == before
    assert "confrim" in step(client)["notice"] and len(work_through(client)) == 4


def test_a_sheet_in_another_encoding_is_not_overwritten_before_it_is_read(shop):
    shop.rows[4]["text"] = "très bien"
    shop.audit()
    shop.type_in(**TYPED)
    Path("flags.csv").write_bytes(Path("flags.csv").read_text(encoding="utf-8").encode("cp1252"))
    with pytest.raises(InputError, match="mmreview learn .*flags.csv --encoding cp1252"):
        shop.audit()
    assert cli.main(["learn", "flags.csv", "--encoding", "cp1252"]) == 0
    shop.audit()
    assert shop.decided() == TYPED


def test_an_exports_own_decision_column_is_neither_read_nor_overwritten(shop):
    rows = [row | {"decision": "published"} for row in shop.rows]
    shop.audit(rows=rows)
    shop.type_in(column="mmreview_decision", **TYPED)
    shop.audit(rows=rows)
    assert shop.decided(column="mmreview_decision") == TYPED and {*shop.decided().values()} == {"published"}


def test_another_command_that_takes_the_name_loses_no_decision(shop, tiny_pipeline):
    shop.audit()
    shop.type_in(**TYPED)
    scan_file([{"text": "Good", "image": None}], "flags.csv", model=tiny_pipeline)
    shop.audit()
    assert shop.decided() == TYPED


def test_what_is_typed_into_an_export_or_a_copy_reaches_the_store(shop, store):
    shop.audit(store=store)
    assert export_decisions("flags.csv", "sheet.xlsx") == 0
    shop.type_in("sheet.xlsx", u1="dismiss")
    assert export_decisions(None, "sheet.xlsx", store=store) == 1
    shop.type_in("sheet.xlsx", u3="confirm")
    shutil.copy("flags.csv", "copy.csv")
    shop.type_in("copy.csv", u5="dismiss")
    learn("copy.csv", store=store)
    shop.audit(store=store)
    assert shop.decided() == TYPED


def test_an_audit_that_is_stopped_just_after_writing_takes_no_decision_back(shop, monkeypatch):
    shop.audit(checks="reuse")
    shop.type_in(u2="dismiss")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("mmreview.batch.audit.output.keep_output", lambda *given: 1 / 0)
        shop.audit()
    shop.audit()
    assert (shop.decided(), shop.decided(column="reuse_decision")) == ({}, {"u2": "dismiss"})


def test_a_queue_whose_output_has_gone_to_another_store_takes_no_more_decisions(shop, store):
    shop.audit()
    client = served("flags.csv")
    key = step(client)["card"]["key"]
    shop.audit(store=store)
    answer = client.post("/step", json={"moderator": "ana", "action": "confirm", "key": key})
    assert answer.status_code == 409 and "another store" in answer.text


@pytest.mark.parametrize(("named", "total"), [(None, 2), ("shop.db", 4)])
def test_an_outputs_queue_has_its_own_audits_checks_unless_it_shares_a_store(shop, named, total):
    shop.audit(store=named)
    shop.audit(store=named, checks="reuse")
    assert step(served("flags.csv"))["total"] == total


def test_a_stale_sheet_decides_the_words_that_it_shows(shop):
    shop.audit()
    shutil.copy("flags.csv", "open-in-a-spreadsheet.csv")
    shop.rows[2]["text"] = "BUY PILLS AT MY SITE"
    shop.audit()
    shutil.copy("open-in-a-spreadsheet.csv", "flags.csv")
    shop.type_in(u3="dismiss", u1="dismiss")
    shop.audit()
    assert shop.decided() == {"u1": "dismiss"}


def test_a_text_that_a_spreadsheet_has_spoilt_keeps_its_decision(shop):
    rows = [{"text": text} for text in ("fine", "-TERRIBLE BUY", "good")]
    shop.audit(rows=rows)
    saved = list(read_table("flags.csv"))
    saved[1] |= {"text": "#NAME?", "decision": "dismiss"}
    write_table(saved, "flags.csv")
    assert [row["decision"] for row in shop.audit(rows=rows)] == ["", "dismiss", ""]


@pytest.mark.parametrize("saved", ["flags.csv", "copy.csv", "copy.xlsx"])
@pytest.mark.parametrize("dropped", ["", "'"])
def test_decisions_find_their_reviews_whether_a_spreadsheet_keeps_apostrophes_or_not(shop, saved, dropped):
    for row, sign in zip(shop.rows, "=-+@-", strict=True):
        row |= {"id": sign + row["id"], "text": f"{sign} {row['text']}\n- AND MORE"}
    shop.audit(store="shop.db")
    with Path("flags.csv").open(newline="") as file:
        rows = [
            {name: cell.removeprefix(dropped) for name, cell in row.items()}
            | {"decision": TYPED.get(row["user"])}
            for row in csv.DictReader(file)
        ]
    if saved.endswith(".xlsx"):
        write_table(rows[::-1], saved)
    else:
        with Path(saved).open("w", newline="") as file:
            csv.writer(file, delimiter=";").writerows([rows[0], *(row.values() for row in rows[::-1])])
    learn(saved, store="shop.db")
    shop.audit("next.csv", store="shop.db")
    assert shop.decided("next.csv") == TYPED


def test_a_released_decision_on_text_with_an_exports_own_apostrophe_is_found_again(shop):
    Path("export.csv").write_text("user,text\n'@bo,'- TOO LOUD\n")
    Path("flags.csv").write_text("user,text,flags,reuse_conflict\n'@bo,'- TOO LOUD,reuse,0.9\n")
    with contextlib.closing(sqlite3.connect("flags.csv.decisions")) as database:
        database.executescript(
            "CREATE TABLE decisions AS SELECT 1 id, '7f66bdbb13d622446b8379fcb4e6d5e2-1' review,"
            " 'm' moderator, 'confirm' decision, 1 time; PRAGMA user_version = 1"
        )
    audit("export.csv", "flags.csv", checks="reuse")
    assert shop.decided() == {"@bo": "confirm"}


def test_a_copy_whose_ids_have_lost_their_zeros_adds_no_review(shop, store):
    shop.audit(rows=[row | {"id": f"00{n}"} for n, row in enumerate(shop.rows, 1)], store=store)
    write_table([row | {"id": int(row["id"])} for row in read_table("flags.csv")], "copy.xlsx")
    shop.type_in("copy.xlsx", u3="dismiss")
    learn("copy.xlsx", store=store)
    assert (learn(store=store).flags.rows, learn("flags.csv").flags.decided) == (3, 1)


@pytest.mark.parametrize("sheet", ["flags.csv", "exported.csv", "without its store"])
def test_of_equal_reviews_the_one_that_was_decided_is(shop, sheet):
    rows = [{"text": "LOUD"}] * 3
    shop.audit(rows=rows, store="shop.db")
    export_decisions(None, "exported.csv", store="shop.db")
    if sheet == "without its store":
        sheet = "flags.csv"
        Path("shop.db").unlink()
    write_table(
        [row | {"decision": "confirm" * (row["row"] == "3")} for row in read_table(sheet)][::-1], sheet
    )
    assert [row["decision"] for row in shop.audit(rows=rows, store="shop.db")] == ["", "", "confirm"]


@pytest.mark.parametrize(
    ("own", "column"), [({}, "decision_2"), ({}, "Decisions"), ({"decision": None}, "decision")]
)
def test_decisions_are_found_under_the_headings_that_people_give_them(shop, own, column):
    rows = [row | own for row in shop.rows]
    shop.audit(rows=rows)
    shop.type_in(u1="confirm", u3="confirm")
    shop.audit(rows=rows)
    shop.type_in(column=column, u1="dismiss", u5="dismiss")
    found = shop.audit(rows=rows)
    assert shop.decided(column=found.columns["decision"]) == TYPED


def test_an_exports_own_word_confirmed_is_no_moderators(shop):
    rows = [row | {"decision": "confirmed"} for row in shop.rows]
    shop.audit(rows=rows)
    shop.type_in()
    assert shop.audit(rows=rows).decided == 0


def test_a_checks_cell_decides_no_flag_that_comes_later(shop):
    shop.audit()
    shop.type_in(column="reuse_decision", u3="dismiss", u4="dismiss")
    shop.audit(rows=[*shop.rows, shop.rows[3] | {"id": "r6", "user": "u6"}])
    assert shop.decided() == {} and "r4" in map(name, work_through(served("flags.csv")))


def test_cells_that_contradict_each_other_are_refused(shop):
    shop.audit()
    shop.type_in(u2="dismiss"), shop.type_in(column="reuse_decision", u2="confirm")
    with pytest.raises(InputError, match="is dismiss, but one check's is confirm"):
        shop.audit()


def test_an_outputs_decisions_go_to_another_store_even_if_its_first_audit_lacks_them(shop):
    shop.audit(store="a.db")
    shop.type_in(u3="confirm")
    shop.audit(rows=shop.rows[:2], store="b.db")
    shop.audit(store="b.db")
    assert shop.decided() == {"u3": "confirm"}


def test_a_released_decision_is_found_under_the_columns_that_were_chosen_then(shop):
    heading, rows = (
        "store_id,entity_pk_value,nickname,detail",
        ["1,50,ana,It is far too loud.", "1,51,bo,It leaks at the lid."],
    )
    Path("export.csv").write_text("\n".join([heading, *rows]))
    Path("flags.csv").write_text(
        "\n".join([f"{heading},flags,reuse_conflict", *(f"{row},reuse,0.9" for row in rows)])
    )
    key = hashlib.sha256(ascii(["bo", "1", "It leaks at the lid.", None, ""]).encode()).hexdigest()[
        :32
    ]  # of the store
    with contextlib.closing(sqlite3.connect("flags.csv.decisions")) as database:
        database.executescript(
            f"CREATE TABLE decisions AS SELECT 1 id, '{key}-1' review, 'm' moderator, 'confirm' decision,"
            " 1 time; PRAGMA user_version = 1"
        )
    found = audit("export.csv", "flags.csv", checks="reuse")
    assert [row["decision"] for row in found] == ["", "confirm"]
