"""Look up which reviews a store holds already, at a cost that does not grow with the store."""

import dataclasses
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, select

from mmreview.data.writing import batched
from mmreview.store.database import Store
from mmreview.store.decisions import add_missing, history
from mmreview.store.identity import FIELDS, MARK, edits, matched
from mmreview.store.reviews import LOOKED_UP, contents, keep_review, signed
from mmreview.store.schema import reviews

_PAIRS_AT_ONCE = 50  # A query looks for each of its texts under each of its users.
_MARKS = select(reviews.c.id, reviews.c.marks, reviews.c.time)


class Known(NamedTuple):
    """An export's reviews in a store.

    Attributes:
        reviews: Each one's number, if it has one.
        edited: For each stored review that one of them replaces, the position of that one.
    """

    reviews: list[int | None]
    edited: dict[int, int]


class Marked(NamedTuple):
    """Stored reviews, in the order of their numbers. A time that is not known is NaN."""

    numbers: np.ndarray
    marks: np.ndarray
    times: np.ndarray


def recognise(store: Store, marks: np.ndarray, times: np.ndarray, *among: ColumnElement[bool]) -> Known:
    """``marks`` and ``times`` are those of an export's reviews."""
    numbers, stored, stored_times = _arrays(_candidates(store, marks, among))
    found = matched(marks, stored, (times, stored_times))
    others = np.setdiff1d(np.arange(len(stored)), found)
    later = zip(numbers[others].tolist(), edits(marks, stored[others]).tolist(), strict=True)
    return Known(
        [int(numbers[place]) if place >= 0 else None for place in found],
        {number: place for number, place in later if place >= 0},
    )


def all_marks(store: Store, *among: ColumnElement[bool]) -> Marked:
    return _arrays(store.select(_MARKS.where(*among)))


def carry_over(source: Store, target: Store, wanted: Collection[int] | None) -> None:
    """Copy the decisions on reviews that both stores hold, and the ``wanted`` others. None wants all."""
    entries, (numbers, marks, times) = history(source), all_marks(source)
    decided, same = contents(source, list({entry.review for entry in entries})), {}
    with target.writing():
        for number, own, theirs in zip(
            numbers.tolist(), marks, recognise(target, marks, times).reviews, strict=True
        ):
            if number in decided and (theirs or wanted is None or number in wanted):
                same[number] = theirs or keep_review(target, None, own, decided[number])
        add_missing(
            target,
            (dataclasses.replace(one, review=same[one.review]) for one in entries if one.review in same),
        )


def _candidates(store: Store, marks: np.ndarray, among: Iterable[ColumnElement[bool]]) -> Iterator[Any]:
    """Those with one of the ids, and those that differ in no id, text or user that both know."""
    query = _MARKS.where(*among)
    if not store.select(query.limit(1)):
        return
    ids, texts, users = marks[:, list(LOOKED_UP.values())].T
    yield from store.select_among(query, reviews.c.id_mark, signed(np.unique(ids[ids != 0])))
    known = np.stack([ids, texts, users], 1) != 0
    for has_id, has_text, has_user in np.unique(known, axis=0):
        places = np.flatnonzero((known == (has_id, has_text, has_user)).all(1))
        alike = query.where(reviews.c.id_mark == 0) if has_id else query
        if not has_text:  # The index starts with the text.
            yield from store.select(alike)
            continue
        for some in batched(places[texts[places].argsort()], _PAIRS_AT_ONCE):
            same = [reviews.c.text_mark.in_({0, *signed(texts[some])})]
            same += [reviews.c.user_mark.in_({0, *signed(users[some])})] if has_user else []
            yield from store.select(alike.where(*same))


def _arrays(rows: Iterable[Any]) -> Marked:
    found = sorted({row.id: row for row in rows}.values(), key=lambda row: row.id)
    return Marked(
        np.array([row.id for row in found], int),
        np.frombuffer(b"".join(row.marks for row in found), MARK).reshape(-1, len(FIELDS)),
        np.array([row.time for row in found], float),
    )
