"""Notes in the queue, marks, and the rows that a rule is trained on."""

import json
import random

import pytest

from mmreview import (
    InputError,
    audit,
    decided_rows,
    export_decisions,
    forget,
    learn,
    read_table,
    summarize_reviews,
)
from mmreview.batch.audit.opening import open_audited
from tests.moderation.audits import TEAS
from tests.moderation.queues import correct, look_up, mark, name, served, step, work_through

pytestmark = pytest.mark.slow


def give(client, id, code, action="confirm", who="ana"):
    """As on a review's own page."""
    (found,) = look_up(client, id)
    asked = {"moderator": who, "action": action, "key": found["matters"][0]["key"]}
    client.post("/correct", json=asked | {"mark": {"code": code, "seen": len(found["history"])}})


def causes(store):
    with open_audited(None, store, None) as audited:
        return [one.cause for one in audited.records()]


def test_notes_are_shown_only_under_their_code_and_leave_the_rest_to_do(teashop):
    client = served(store=teashop())
    assert (step(client)["total"], step(client, check="content")["total"]) == (1, 1)
    flagged, (noted,) = step(client, code="cure"), work_through(client, code="rival")
    assert (name(flagged), flagged["card"]["question"]) == ("cure", "Does it claim a cure?")
    assert name(noted) == "rival" and '"Acme"' in noted["card"]["reason"]
    assert (step(client)["decided"], step(client, code="rival")["decided"]) == (0, 1)
    assert causes(teashop.store) == ["cure", None, None]


def test_a_mark_answers_no_other_question_and_its_undo_returns_to_the_card(flags):
    client = served(flags)
    marked = step(client)
    for _ in range(6):  # Flags and sampled rows alike.
        marked = mark(client, screen := step(client, "skip", marked), "price")
        assert (marked["card"]["key"], marked["decided"]) == (screen["card"]["key"], 0)
    with pytest.raises(InputError, match="no decisions"):
        learn(flags)
    step(client, "skip", marked)
    undone = step(client, "undo", marked)
    assert (undone["notice"], undone["card"]["key"]) == ("Undone.", screen["card"]["key"])
    assert undone["card"]["marks"] == []


def test_a_mark_counts_once_and_changes_none_that_its_page_has_not_shown(flags):
    client = served(flags)
    card = step(client)
    marked = mark(client, card, " Wrong  Size")
    assert mark(client, card, "wrong-size") == marked
    assert "stands already" in mark(client, marked, "wrong-size")["notice"]
    assert "Not saved. ana marked" in mark(client, card, "wrong-size", "dismiss", "bo")["notice"]
    corrected = mark(client, marked, "wrong-size", "dismiss", "bo")
    assert corrected["card"]["marks"] == ["Marked “not wrong-size” by bo"]
    for code in ("", "*", "review", "=1+1", "a,b", "x" * 41):
        assert "can't be a code" in mark(client, corrected, code)["detail"]
    assert len(look_up(client, "r3")[0]["history"]) == 2 and client.get("/codes").json() == ["wrong-size"]


def test_a_marked_review_is_left_out_unless_the_latest_policy_allows_its_code(teashop):
    client = served(store=teashop())
    give(client, "dear", "price"), give(client, "rival", "price", "dismiss")
    correct(client, "dismiss", look_up(client, "dear")[0]["matters"][0])
    assert causes(teashop.store) == ["cure", None, "price"]
    teashop({"new": "Next week's."}, codes={"price": "note"}, patterns={"price": "euros"})
    assert causes(teashop.store) == ["cure", None, None, None]


def test_confirming_a_note_does_not_claim_to_leave_its_review_out(teashop):
    client = served(store=teashop())
    assert step(client, "confirm", step(client, code="rival"), code="rival")["notice"] == "Marked “rival”."
    assert "leaves it out" in mark(client, step(client), "price")["notice"]


@pytest.mark.models
def test_a_summarys_own_policy_says_what_a_confirmed_code_costs(teashop, tiny_models):
    strict = {"patterns": {"rival": "acme"}}
    rows = [{"id": id, "user": id, "text": text} for id, text in TEAS.items()]
    audit(rows, store=teashop.store, checks="content", policy=strict, models=tiny_models)
    work_through(served(store=teashop({"new": "Next week's, when rival is a note."})), code="rival")
    (tea,) = summarize_reviews(rows, store=teashop.store, policy=strict, models=tiny_models).items.values()
    assert 2 in tea.left_out["rival"]


def test_marks_are_exported_answer_later_flags_and_go_with_their_customer(teashop, tmp_path):
    client = served(store=teashop())
    give(client, "dear", "price"), give(client, "dear", "rival", "dismiss", "bo")
    assert export_decisions(None, path := tmp_path / "all.csv", store=teashop.store) == 1
    row = list(read_table(path))[-1]
    assert (row["marked_codes"], row["decided_by"]) == ("price,not rival", "ana | bo") and not row["decision"]
    assert [(one["flag"], one["mark"]) for one in json.loads(row["decision_history"])] == [
        ("content:price", True),
        ("content:rival", True),
    ]
    teashop(patterns={"price": "costs"})
    assert list(map(name, work_through(client, verdict="dismiss"))) == ["cure"]
    learnt = learn(store=teashop.store)
    assert (learnt.flags.rows, learnt.flags.confirmed, learnt.marked) == (1, 0, 1)
    assert forget("dear", store=teashop.store).decisions == 2 and look_up(client, "dear") == []


def test_a_shops_own_wrong_flags_move_no_threshold_of_the_check(teashop):
    client = served(store=teashop({f"r{n}": f"It cured my ham {n}." for n in range(8)}))
    work_through(client, verdict="dismiss")
    learnt = learn(store=teashop.store)
    assert learnt.checks["content"].precision.estimate == 0 and learnt.profile.checks == {}


def test_rows_for_a_rule_hold_marks_verdicts_and_others_that_do_not_deserve_the_code(teashop):
    draw, words = random.Random(0), ["mild", "green", "leaf", "tin", "cup", "warm", "sweet", "fresh", "malty"]
    texts = {f"plain{n}": " ".join(draw.sample(words, 5)) for n in range(80)}
    texts |= {f"dear{n}": f"{texts[f'plain{n}']} and far too expensive" for n in range(30)}
    texts |= {"open": "worth 3 euros", "upheld": "<b>9</b> euros", "wrong": "euros, and far too expensive"}
    client = served(store=teashop(texts | TEAS, patterns={"price": "euros"}))
    give(client, "upheld", "price"), give(client, "wrong", "price", "dismiss"), give(client, "rival", "rival")
    with pytest.raises(InputError, match="at least 10 .* has 1 with price, 1 with rival; mark more"):
        decided_rows(store=teashop.store)
    for n in range(10):
        give(client, f"dear{n}", "price")
        if n == 5:  # She is marking, and passes this one over.
            correct(client, "dismiss", look_up(client, "dear29")[0]["matters"][0])
    correct(client, "dismiss", look_up(client, "dear28")[0]["matters"][0], "bo")
    labels = {row["text"]: row["label"] for row in decided_rows(store=teashop.store)}
    assert [*labels.values()].count("price") == 11 and labels["9 euros"] == "price"
    assert labels[texts["wrong"]] == labels[texts["dear29"]] == "review" and texts["open"] not in labels
    assert sum(texts[f"dear{n}"] in labels for n in range(10, 29)) < 10
    assert all(labels[texts[f"plain{n}"]] == "review" for n in range(80))
    with pytest.raises(InputError, match="has 1 with rival;"):
        decided_rows(store=teashop.store, codes=["price", "rival"])


def test_a_store_with_few_other_reviews_warns_of_a_rule_that_flags_too_much(teashop, caplog):
    dear = {f"d{n}": f"It costs {n} euros, far too dear." for n in range(10)}
    client = served(store=teashop(dear | {f"m{n}": f"Mild tea, cup {n}." for n in range(20)}))
    for id in dear:
        give(client, id, "price")
    decided_rows(store=teashop.store)
    assert "under 300 other reviews" in caplog.text
