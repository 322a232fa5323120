from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmreview.checks.interface import Review
from mmreview.store.identity import FIELDS, MARK, Marked, edits, marks_of, matched

WORDS = st.sampled_from([None, "a", "b", "c"])
REVIEWS = st.lists(st.builds(Review, id=WORDS, user=WORDS, item=WORDS, title=WORDS, text=WORDS), max_size=12)
COLUMNS = {"id", "user", "item", "title", "text"}


def marks(reviews, columns=COLUMNS):
    each = np.array([marks_of(review, columns, None) for review in reviews], MARK).reshape(-1, len(FIELDS))
    return Marked(each, np.array([review.time for review in reviews], float))


@given(REVIEWS, st.randoms())
def test_each_review_finds_itself_in_any_order_and_none_is_taken_twice(reviews, chance):
    shuffled = chance.sample(reviews, len(reviews))
    found = matched(marks(shuffled), marks(reviews))
    assert sorted(found) == list(range(len(reviews))) and [reviews[place] for place in found] == shuffled


@given(REVIEWS, REVIEWS)
def test_reviews_with_other_words_or_other_ids_and_authors_are_never_one(new, old):
    for review, place in zip(new, matched(marks(new), marks(old)), strict=True):
        if place >= 0:
            assert (review.title, review.text) == (old[place].title, old[place].text)
            assert (
                review.id == old[place].id
                or None in (review.id, old[place].id)
                or review.user == old[place].user is not None
            )


def test_exports_that_share_only_their_items_share_no_review():
    review = Review("Good", item="k", rating=5)
    assert matched(marks([review], {"item", "rating"}), marks([review], {"item", "text"})).tolist() == [-1]


def test_how_a_spreadsheet_saves_a_review_is_no_edit():
    saved, original = Review("Good  \nkettle", rating="4,0"), Review("Good\nkettle", rating=4)
    assert matched(marks([saved], {"text", "rating"}), marks([original], {"text", "rating"})).tolist() == [0]


def test_another_accounts_review_with_the_same_id_is_no_earlier_version():
    old = marks(
        [Review("First", id="1", user="a"), Review("First", id="1", user="b"), Review("First", user="a")]
    )
    assert edits(marks([Review("Second", id="1", user="a"), Review("New", user="a")]), old).tolist() == [
        0,
        -1,
        -1,
    ]


NOON, WEEK = 43_200.0, 7 * 86_400
STORED = Review("Great", id="1", user="a", item="k", time=NOON)


@pytest.mark.parametrize(
    ("lacking", "change", "expected"),
    [
        ("", {"id": "2"}, "other"),
        ("", {"user": "b"}, "same"),
        ("", {"time": NOON + WEEK}, "same"),
        ("", {"id": "2", "time": NOON + WEEK}, "other"),
        ("", {"user": "b", "item": "j"}, "other"),
        ("", {"user": "b", "time": NOON + WEEK}, "other"),
        ("", {"text": "Bad", "time": NOON + WEEK}, "edit"),
        ("", {"text": "Bad", "user": None}, "edit"),
        ("", {"text": "Bad", "id": "2"}, "other"),
        ("user", {"text": "Bad"}, "edit"),
        ("user", {"text": "Bad", "time": NOON + WEEK}, "other"),
        ("id", {"text": "Bad"}, "edit"),
        ("id", {"text": "Bad", "time": NOON + 1}, "other"),
        ("id", {"user": "b"}, "other"),
        ("id user", {"time": 0.0}, "same"),
        ("id user", {"time": NOON + WEEK}, "other"),
        ("id user", {"text": "Bad"}, "other"),
    ],
)
def test_which_review_is_which(lacking, change, expected):
    columns = (COLUMNS | {"time"}) - set(lacking.split())
    new, old = marks([replace(STORED, **change)], columns), marks([STORED], columns)
    assert (
        "same" if matched(new, old)[0] == 0 else "edit" if edits(new, old)[0] == 0 else "other"
    ) == expected


def test_of_nameless_twins_the_one_of_that_day_is_taken():
    old = marks([Review("Great", time=NOON), Review("Great", time=NOON + WEEK)], {"text", "time"})
    assert matched(marks([Review("Great", time=WEEK)], {"text", "time"}), old).tolist() == [1]
