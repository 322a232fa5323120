import contextlib
import sqlite3

import pytest

import mmreview
from mmreview.batch.audit.posting import Posts
from mmreview.checks.catalog import chosen_checks
from mmreview.checks.cleaning.pieces import key
from mmreview.checks.cleaning.stock import Stock
from mmreview.checks.interface import Review
from mmreview.checks.profile import Profile
from mmreview.checks.runner import Runner
from mmreview.store.database import Store
from mmreview.store.reviews import contents
from mmreview.store.stock import stock_of
from tests.checks.test_cleaning import OWN, PHRASES

pytestmark = pytest.mark.slow

PICKS = [(0, 1, 2, 3), (0, 1, 2, 3), (3, 2, 0, 1), (1, 4, 3, 0), (4, 0, 1, 3), (2, 3, 4, 1)]
PICKED = [" ".join(PHRASES["english"][n] for n in pick) for pick in PICKS]


def rows(texts, user=None):
    return [{"id": f"r{n}", "user": user or f"u{n}", "text": text} for n, text in enumerate(texts)]


def audit(source, store, **options):
    return mmreview.audit(source, store=store, checks="reuse", **options)


def flags(found):
    return [bool(row["flags"]) for row in found]


def shoppers(*days, text=None):
    return [
        {"user": "Cliente", "item": "k", "time": f"2024-03-{day:02}", "text": text or f"Day {day}"}
        for day in days
    ]


def test_only_reviews_whose_words_have_become_stock_are_read_again(store):
    texts = [*OWN, *PICKED]
    assert flags(audit(rows(texts[:6]), store)) == [False] * 4 + [True] * 2
    grown = audit(rows(texts), store)
    assert (grown.resumed, flags(grown)) == (4, [False] * 10)
    assert [row["text"] for row in grown] == texts
    with Store(store) as opened:
        assert [one.text for one in contents(opened, range(1, 99)).values()] == texts


def test_a_small_export_and_a_posted_review_are_cleaned_of_what_was_learnt(store):
    audit(rows(PICKED) + shoppers(1, 2, 3), store)
    assert flags(audit([{"user": name, "text": PICKED[0]} for name in "ab"], store)) == [False, False]
    audit(shoppers(10, text=OWN[0]), store)
    with Store(store) as opened:
        posts = Posts(opened, Runner(chosen_checks("reuse"), mmreview.Models(cache=False)), Profile())
        results = posts.check(
            [Review(PICKED[0], user="c"), Review(OWN[0], user="Cliente", item="k", time=2e9)]
        )
    assert [one.flags for one in results] == [[], ["reuse"]]


def test_no_edit_is_inferred_from_a_masked_name(store):
    for user, kept in (("ana", 1), ("a***a", 2)):
        files = [[{"user": user, "item": "k", "time": "2024-03-01 10:30", "text": one}] for one in OWN[:2]]
        assert len(list(audit([mmreview.read_table(one) for one in files], store))) == kept


@pytest.mark.parametrize("exports", [[(1, 8, 15)], [(1,), (8,), (15,)]], ids=["one-export", "weekly"])
def test_a_shared_name_is_erased_only_on_purpose(store, exports):
    for days in exports:
        audit(shoppers(*days), store)
    with pytest.raises(mmreview.InputError, match=r"3 reviews may be other people's.*--everyone"):
        mmreview.forget("Cliente", store=store)
    assert mmreview.forget("Cliente", store=store, everyone=True).reviews == 3
    with Store(store) as opened:
        assert stock_of(opened) == Stock()


def test_forgetting_drops_what_was_learnt_from_that_customer_alone(store):
    signed = rows([f"{own} Greetings from Ana in Porto" for own in OWN], "u99")
    audit([*rows(PICKED), *({**row, "id": f"a{row['id']}"} for row in signed)], store)
    with Store(store) as opened:
        before = stock_of(opened).phrases
        for user in ("u99", "u0"):
            mmreview.forget(user, store=store)
        assert before - stock_of(opened).phrases == {key("Greetings from Ana in Porto")}


def test_a_review_with_boxes_is_known_by_their_joined_text(store):
    audit([{"text": "Clean\nNoisy"}], store)
    audit([{"disliked": "Noisy", "liked": "Clean"}], store)
    with Store(store) as opened:
        [kept] = contents(opened, [1, 2]).values()
    assert (kept.text, kept.pros, kept.cons) == (None, "Clean", "Noisy")


@pytest.mark.parametrize(  # the keys that the first release made
    ("score", "old"),
    [("3", "0dd7817e262da3c44f6fe0606f70b18d-1"), ("3E+00", "449bc5bbd251df19b041eebe2f89b9ab-1")],
)
def test_a_released_decision_on_joined_boxes_is_found_again(tmp_path, score, old):
    cons = "The lift was out of order all week, and nobody at the desk could say when it would be mended."
    export = [{"user": "bo", "Negative_Review": cons, "Positive_Review": "Nice view", "score": score}]
    output = tmp_path / "flags.csv"
    mmreview.write_table([export[0] | {"flags": "reuse", "reuse_conflict": 0.9}], output)
    with contextlib.closing(sqlite3.connect(f"{output}.decisions")) as database:
        database.executescript(
            f"CREATE TABLE decisions AS SELECT 1 id, '{old}' review, 'm' moderator, 'confirm' decision,"
            " 1 time; PRAGMA user_version = 1"
        )
    assert [row["decision"] for row in mmreview.audit(export, output, checks="reuse")] == ["confirm"]
