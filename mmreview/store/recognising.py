"""Look up which reviews a store holds already, at a cost that does not grow with the store."""

import dataclasses
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, select

from mmreview.checks.readings import is_date
from mmreview.data.writing import batched
from mmreview.store.audits import arrival_of
from mmreview.store.database import AT_ONCE, Store
from mmreview.store.decisions import Decision, add_missing, history
from mmreview.store.erasures import are_erased
from mmreview.store.identity import FIELDS, MARK, Marked, edits, matched
from mmreview.store.reviews import add_review, contents, signed
from mmreview.store.schema import reviews

_PAIRS_AT_ONCE = 50  # A query looks for each of its texts under each of its users.
_MARKS = select(reviews.c.id, reviews.c.marks, reviews.c.time)


class Known(NamedTuple):
    """An export's reviews in a store.

    Attributes:
        reviews: Each one's number, if it has one.
        marks: ``[N, fields]``, as they are stored, or zeros.
        edited: For each stored review that is another version of one of them, the position of that one.
    """

    reviews: list[int | None]
    marks: np.ndarray
    edited: dict[int, int]


def recognise(store: Store, sought: Marked, *among: ColumnElement[bool]) -> Known:
    numbers, stored = _arrays(_candidates(store, sought, among))
    found, marks = matched(sought, stored), np.zeros_like(sought.marks)
    marks[found >= 0] = stored.marks[found[found >= 0]]
    others = np.setdiff1d(np.arange(len(numbers)), found)
    later = zip(numbers[others].tolist(), edits(sought, stored[others]).tolist(), strict=True)
    return Known(
        [int(numbers[place]) if place >= 0 else None for place in found],
        marks,
        {number: place for number, place in later if place >= 0},
    )


def audited_since(store: Store, sought: Marked, number: int) -> list[int | None]:
    """`recognise`, among the reviews that were added after this ``number`` and have been audited."""
    return recognise(store, sought, reviews.c.id > number, reviews.c.audited).reviews


def all_marks(store: Store, *among: ColumnElement[bool]) -> tuple[np.ndarray, Marked]:
    """The reviews' numbers in order, and their marks."""
    return _arrays(store.select(_MARKS.where(*among)))


def carry_over(source: Store, target: Store, wanted: Collection[int] | None) -> None:
    """Copy the decisions on reviews that both stores hold, and the ``wanted`` others. None wants all."""
    entries, (numbers, own) = history(source), all_marks(source)
    decided, same = contents(source, list({entry.review for entry in entries})), {}
    with target.writing():
        known, erased = recognise(target, own).reviews, are_erased(target, own.marks)
        arrival = arrival_of(target)
        for number, marks, theirs, gone in zip(numbers.tolist(), own.marks, known, erased, strict=True):
            if number in decided and not gone and (theirs or wanted is None or number in wanted):
                same[number] = theirs or add_review(target, marks, decided[number], arrival)
        add_missing(target, (_moved(one, same) for one in entries if one.review in same))


def _moved(entry: Decision, numbers: dict[int, int]) -> Decision:
    """The other reviews that it involved have no numbers in the target."""
    grounds = entry.grounds and {name: one for name, one in entry.grounds.items() if name != "others"}
    return dataclasses.replace(entry, review=numbers[entry.review], grounds=grounds)


def _candidates(store: Store, sought: Marked, among: Iterable[ColumnElement[bool]]) -> Iterator[Any]:
    """All that `matched` or `edits` could pair with one of the ``sought``, and few others."""
    query = _MARKS.where(*among)
    if not store.select(query.limit(1)):
        return
    ids, texts, users = map(sought.of, ("id", "text", "user"))
    yield from store.select_among(query, reviews.c.id_mark, signed(np.unique(ids[ids != 0])))
    named = sought.has("user")
    for some in batched(np.flatnonzero(named & sought.has("time") & ~is_date(sought.times)), AT_ONCE):
        at_once = (
            reviews.c.user_mark.in_(signed(users[some])),
            reviews.c.time.in_(sought.times[some].tolist()),
        )
        yield from store.select(query.where(*at_once))
    known = np.stack([ids, texts, users], 1) != 0
    for has_id, has_text, has_user in np.unique(known, axis=0):
        places = np.flatnonzero((known == (has_id, has_text, has_user)).all(1))
        for some in batched(
            places[texts[places].argsort()], _PAIRS_AT_ONCE if has_text or has_user else len(places)
        ):
            same: list[ColumnElement[bool]] = []
            same += [reviews.c.text_mark.in_({0, *signed(texts[some])})] if has_text else []
            same += [reviews.c.user_mark.in_({0, *signed(users[some])})] if has_user else []
            renumbered = reviews.c.user_mark.in_(signed(users[some][named[some]]))
            same += [(reviews.c.id_mark == 0) | renumbered] if has_id else []
            yield from store.select(query.where(*same))


def _arrays(rows: Iterable[Any]) -> tuple[np.ndarray, Marked]:
    found = sorted({row.id: row for row in rows}.values(), key=lambda row: row.id)
    marks = np.frombuffer(b"".join(row.marks for row in found), MARK).reshape(-1, len(FIELDS))
    return np.array([row.id for row in found], int), Marked(
        marks, np.array([row.time for row in found], float)
    )
