"""Nothing is overwritten, and nobody changes what they have not seen."""

import json

import pytest

from mmreview import learn, write_table
from mmreview.store.database import Store
from mmreview.store.decisions import Decision, history, in_force
from tests.moderation.audits import reviews
from tests.moderation.queues import correct, look_up, name, served, step, work_through

pytestmark = pytest.mark.slow


def entries(flags):
    with Store(f"{flags}.store") as store:
        return [(one.moderator, one.verdict) for one in history(store)]


def matter(client, id="r3"):
    return look_up(client, id)[0]["matters"][0]


@pytest.mark.parametrize(
    ("said", "stands"),
    [
        ("ana confirm, bo dismiss", "ana confirm"),
        ("ana confirm, bo dismiss, ana undo", "bo dismiss"),
        ("ana confirm, bo dismiss corrects", "bo dismiss"),
        ("ana confirm, ana dismiss corrects, ana undo", "ana confirm"),
        ("ana confirm, f dismiss typed", "f dismiss"),
        ("f dismiss typed, ana confirm", "f dismiss"),
        ("f dismiss typed, ana confirm corrects", "ana confirm"),
        ("ana confirm, f dismiss typed, f confirm typed, f undo typed", "ana confirm"),
        ("f confirm, f dismiss typed, f undo typed", "f confirm"),
        ("ana confirm, ana undo", None),
    ],
)
def test_what_stands(said, stands):
    made = [
        Decision(1, "stars", "", None if verdict == "undo" else verdict, who, **dict.fromkeys(marks, True))
        for who, verdict, *marks in map(str.split, said.split(","))
    ]
    assert [f"{one.moderator} {one.verdict}" for one in in_force(made).values()] == [stands] * bool(stands)


@pytest.mark.parametrize("who", ["bo", "ana"])
def test_a_card_that_was_decided_meanwhile_is_refused_with_who_decided_what(flags, who):
    client = served(flags)
    card = step(client)
    after = step(client, "confirm", card)
    late = step(served(flags), "dismiss", card, who)
    assert late["warning"] and late["notice"].startswith("Not saved. ana confirmed") and not late["undo"]
    assert name(late) != "r3" and entries(flags) == [("ana", "confirm")]
    undone = step(client, "undo", after)
    assert (undone["notice"], undone["decided"], name(undone)) == ("Undone.", 0, "r3")


def test_a_request_that_is_sent_again_changes_nothing(flags):
    client = served(flags)
    card = step(client)
    after, again = step(client, "confirm", card), step(client, "confirm", card)
    assert again == after
    reopened = step(client, "undo", after)
    step(client, "undo", after), step(client, "confirm", card)
    step(client, "dismiss", reopened)
    assert "ana dismissed" in step(client, "undo", after)["notice"]
    assert entries(flags) == [("ana", "confirm"), ("ana", None), ("ana", "dismiss")]


def test_a_correction_stands_and_the_history_keeps_both(flags):
    client = served(flags)
    after = step(client, "confirm", step(client))
    seen = matter(client)
    assert correct(client, "dismiss", seen, "bo", "Appeal upheld")["notice"] == "Dismissed."
    assert "Not saved. bo dismissed" in correct(client, "confirm", seen, "cy")["notice"]
    assert "Nothing was undone. bo dismissed" in step(client, "undo", after)["notice"]
    assert "not yours" in correct(client, "undo", matter(client), "ana")["notice"]
    assert (learn(flags).flags.decided, learn(flags).flags.confirmed) == (1, 0)
    first, second = look_up(client, "r3")[0]["history"]
    assert (first["moderator"], first["flag"], first["score"], first["note"]) == ("ana", "reuse", 0.99, None)
    assert (second["decision"], second["corrects"], second["note"]) == ("dismiss", True, "Appeal upheld")


def test_an_undo_that_uncovers_another_decision_says_whose(flags):
    client = served(flags)
    step(client, "confirm", step(client))
    correct(client, "dismiss", matter(client), "bo", "Unsure")
    undone = correct(client, "undo", matter(client), "bo")
    assert undone["warning"] and "another stands. ana confirmed" in undone["notice"]
    assert learn(flags).flags.confirmed == 1 and look_up(client, "r3")[0]["history"][-1]["note"] is None


def test_what_was_typed_meanwhile_is_seen_first_and_can_be_corrected(flags):
    client = served(flags)
    card = step(client)
    write_table([row | {"decision": "dismiss" * (row["id"] == "r3")} for row in reviews()], flags)
    assert "Not saved. Someone, in flags.csv, dismissed" in step(client, "confirm", card)["notice"]
    assert matter(client)["undo"] is None
    correct(client, "confirm", matter(client))
    assert learn(flags).flags.confirmed == 1


def test_a_review_outside_the_queue_can_be_found_and_decided(flags):
    client = served(flags)
    assert matter(client, "r8")["reason"] == "No check flags it." and look_up(client, "r9") == []
    correct(client, "confirm", matter(client, "r8"))
    assert matter(client, "r8")["standing"]["decision"] == "confirm"


def test_reviews_without_an_id_are_reached_through_the_latest_decisions(flags, monkeypatch):
    monkeypatch.setattr("mmreview.moderation.dossiers._ENTRIES_A_PAGE", 4)
    write_table([{key: cell for key, cell in row.items() if key != "id"} for row in reviews()], flags)
    client = served(flags)
    decided = [screen["card"]["review"]["number"] for screen in work_through(client)]
    first = client.get("/decisions").json()
    second = client.get("/decisions", params={"before": first["older"]}).json()
    assert [line["review"] for line in first["lines"] + second["lines"]] == decided[::-1]
    assert second["older"] is None
    assert len(client.get(f"/reviews/{decided[0]}").json()[0]["history"]) == 1


@pytest.mark.parametrize(
    "fault",
    [{"moderator": " \n"}, {"moderator": "x" * 61}, {"note": "\ud83d" * 501}, {"key": "x"}, {"key": None}]
    + [{"key": f"{2**70}-a-0"}],
)
def test_a_step_without_a_name_or_a_card_or_with_too_long_a_note_is_refused(flags, fault):
    client = served(flags)
    answer = post(client, {"key": step(client)["card"]["key"]} | fault)
    assert answer.status_code in (409, 422) and isinstance(answer.json()["detail"], str)
    assert entries(flags) == []


def test_names_and_notes_are_kept_as_one_line_that_any_database_takes(flags):
    client = served(flags)
    post(client, {"key": step(client)["card"]["key"], "moderator": " Аня\x00 К ", "note": "a\r\nb\ud83d"})
    entry = matter(client)["standing"]
    assert (entry["moderator"], entry["note"]) == ("Аня К", "a b?")


def post(client, fields):
    body = json.dumps({"moderator": "ana", "action": "confirm"} | fields)
    return client.post("/step", content=body, headers={"Content-Type": "application/json"})
