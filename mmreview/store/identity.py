"""Tell which of an export's reviews are stored ones: by their id, or else by their author's content.

A review's *marks* are a hash of each field that it is known by, and 0 for a field that is not known, as when
its export has no such column. Two reviews are compared in the fields that both know, so a column can come
or go.
"""

import contextlib
import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mmreview.checks.interface import BODY, Review, plain_id
from mmreview.checks.readings import DAY, is_date
from mmreview.model.errors import InputError
from mmreview.model.ratings import read_rating

FIELDS = ("id", "user", "item", "item_title", "time", "title", "text", "rating", "image")
MARK = np.dtype("<u8")
_SAME_MOMENT = 2 * DAY  # Another export may have another time zone, or only the day.


@dataclass(frozen=True)
class Marked:
    """Some reviews' ``marks`` ``[N, fields]``, and their ``times`` ``[N]``, with NaN for none.

    ``nobody`` ``[N]`` is true where a name stands for no one person.
    """

    marks: np.ndarray
    times: np.ndarray
    nobody: np.ndarray | None = None

    def __getitem__(self, places: object) -> "Marked":
        return Marked(*(None if one is None else one[places] for one in vars(self).values()))  # type: ignore[arg-type]

    def of(self, field: str) -> np.ndarray:
        return self.marks[:, FIELDS.index(field)]

    def has(self, field: str) -> np.ndarray:
        """Whether it is known, and is not an empty id, name or time, or nobody's name."""
        known = (self.of(field) != 0) & (self.of(field) != _EMPTY)
        return known & ~self.nobody if field == "user" and self.nobody is not None else known

    def having(self, field: str, marks: np.ndarray | int) -> "Marked":
        changed = self.marks.copy()
        changed[:, FIELDS.index(field)] = marks
        return replace(self, marks=changed)


class _Round(NamedTuple):
    """Two reviews are paired if they are equal in the ``compared`` fields that both know.

    Those must include the ``needed`` ones. ``unless`` says which of several are not the one sought.
    """

    compared: np.ndarray
    needed: np.ndarray
    unless: Callable[[Marked, Marked], np.ndarray] | None = None


def _mask(*names: str) -> np.ndarray:
    return np.isin(FIELDS, names)


def _mark(value: object) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(value).encode(), digest_size=8).digest()) | 1


def _apart(one: Marked, others: Marked) -> np.ndarray:
    return np.abs(one.times - others.times) > _SAME_MOMENT


def _both(field: str, one: Marked, others: Marked) -> np.ndarray:
    return one.has(field) & others.has(field)


def _differ(field: str, one: Marked, others: Marked) -> np.ndarray:
    return _both(field, one, others) & (one.of(field) != others.of(field))


_EMPTY = _mark(None)
_TELLING = _mask("id", "text", "image")  # Exports with other columns must share one of these.
_CONTENT = _mask("title", "text", "rating", "image")
_RENUMBERED = _Round(~_mask("id", "time"), _mask("user"), lambda *two: _apart(*two) | ~_both("user", *two))
_SAME_REVIEW = (  # The surest matches are made first.
    _Round(~_mask(), _mask()),
    # With no id and no name, only the time tells a review from a later one in the same words.
    _Round(~_mask("time"), _mask(), lambda *two: _apart(*two) & ~_both("id", *two) & ~_both("user", *two)),
    _RENUMBERED,
    _Round(
        _mask("id") | _CONTENT,
        _mask("id"),
        lambda *two: _differ("user", *two) & (_differ("item", *two) | _apart(*two)),
    ),
)
_SAME_POST = (
    _Round(_mask("id", "user", "item"), _mask("id"), lambda *two: _apart(*two) & ~_both("user", *two)),
    _Round(
        _mask("id", "user", "item", "item_title", "time"),
        _mask("user", "time"),
        lambda one, others: is_date(others.times) | ~others.has("time"),
    ),
)


def marks_of(review: Review, columns: Collection[str], photos: Sequence[bytes | None] | None) -> list[int]:
    """``columns`` are the export's. ``photos`` has a digest of each, or None where it can't be read."""
    values: dict[str, object] = {name: getattr(review, name) for name in FIELDS if name in columns}
    if not {*BODY}.isdisjoint(columns):  # Boxes stand for a missing text, however a table joins them.
        review = review.apart()
        values["text"] = review.text or review.body
    for name in values.keys() & {"title", "text"}:
        values[name] = " ".join(str(values[name] or "").split())
    for name in values.keys() & {"id", "user", "item"}:
        values[name] = values[name] and plain_id(str(values[name]))
    if review.features is not None:
        values["text"] = review.features.tobytes().hex()
    if "rating" in values:
        with contextlib.suppress(InputError):
            values["rating"] = float(read_rating(review.rating).value)
    if "image" in values:
        values["image"] = photos
    unknown = {
        "id": review.id is None,
        "item_title": "item" in columns,  # It stands in for the item's id.
        "image": photos is None or None in photos,
    }
    return [_mark(values[name]) if name in values and not unknown.get(name) else 0 for name in FIELDS]


def matched(new: Marked, old: Marked) -> np.ndarray:
    """``[N]``: for each of the ``new``, its position among the ``old`` or -1. None is taken twice.

    Some exports number their rows afresh each time, which shows in ids that have passed to someone else.
    """
    _, ours, theirs = np.intersect1d(new.of("id"), old.of("id"), return_indices=True)
    afresh = (new[ours].has("id") & _differ("user", new[ours], old[theirs])).any()
    return _paired(new, old, [one for one in _SAME_REVIEW if afresh or one is not _RENUMBERED])


def edits(new: Marked, old: Marked) -> np.ndarray:
    """``[O]``: for each of the ``old``, which match none of the ``new``, the one it was edited into or -1."""
    new, old = (one.having("user", one.of("user") * one.has("user")) for one in (new, old))
    return _paired(old, new, _SAME_POST, once=False)


def name_mark(name: str | None) -> int:
    """Of an id or an account."""
    return _mark(name and plain_id(name))


def item_key(item: str) -> int:
    return _mark(item) >> 1


def located(new: np.ndarray, old: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """`matched`, for the rows of an output, whose numbers suggest an ``expected`` position or -1.

    A row that is another stored review comes from an older output. One that is none has been altered by a
    spreadsheet, and keeps its number if most rows fit theirs, or if its id, author or words do.
    """
    theirs = np.where(expected[:, None] >= 0, old[expected], 0) if len(old) else np.zeros_like(new)
    shared = (new != 0) & (theirs != 0) & ~_mask("time")
    fits = ((new == theirs) | ~shared).all(1) & (expected >= 0)
    found, others = np.where(fits, expected, -1), np.setdiff1d(np.arange(len(old)), expected[fits])
    undated = (Marked(marks, np.full(len(marks), np.nan)) for marks in (new[~fits], old[others]))
    found[~fits] = np.append(others, -1)[matched(*undated)]
    resembles = ((new == theirs) & shared & _mask("id", "user", "text")).any(1) | (2 * fits.sum() >= len(new))
    return np.where((found < 0) & resembles & ~np.isin(expected, found), expected, found)


def _paired(new: Marked, old: Marked, rounds: Sequence[_Round], *, once: bool = True) -> np.ndarray:
    found, free = np.full(len(new.marks), -1), np.ones(len(old.marks), bool)
    for compared, needed, unless in rounds:
        for ours, new_places in _by_known_fields(new.marks, found < 0):
            # Those that know the same fields come first.
            for theirs, old_places in sorted(
                _by_known_fields(old.marks, free), key=lambda one: (one[0] != ours).sum()
            ):
                shared = ours & theirs & compared
                if (needed & ~shared).any() or not ((shared & _TELLING).any() or (ours == theirs).all()):
                    continue
                waiting = defaultdict(list)
                for place in old_places[::-1]:
                    waiting[old.marks[place, shared].tobytes()].append(place)
                for place in new_places[found[new_places] < 0]:
                    if not (equal := waiting.get(new.marks[place, shared].tobytes())):
                        continue
                    fitting = np.flatnonzero(~unless(new[[place]], old[equal])) if unless else [-1]
                    if len(fitting):
                        found[place] = equal.pop(fitting[-1]) if once else equal[fitting[-1]]
                        free[found[place]] = not once
    return found


def _by_known_fields(marks: np.ndarray, among: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each set of known fields, with the positions of the reviews that know just those."""
    places = np.flatnonzero(among)
    kinds = (marks[places] != 0) @ (1 << np.arange(len(FIELDS)))
    for kind in np.unique(kinds):
        some = places[kinds == kind]
        yield marks[some[0]] != 0, some
