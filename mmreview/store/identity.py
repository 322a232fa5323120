"""Tell which of an export's reviews are stored ones: by their id, or else by their author's content.

A review's *marks* are a hash of each field that it is known by, and 0 for a field that is not known, as when
its export has no such column. Two reviews are compared in the fields that both know, so a column can come
or go.
"""

import contextlib
import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from mmreview.checks.interface import Review
from mmreview.model.errors import InputError
from mmreview.model.ratings import read_rating

FIELDS = ("id", "user", "item", "item_title", "time", "title", "text", "rating", "image")
MARK = np.dtype("<u8")


def _mask(*names: str) -> np.ndarray:
    return np.isin(FIELDS, names)


_TELLING = _mask("id", "text", "image")  # Exports with other columns must share one of these.
_CONTENT = _mask("title", "text", "rating", "image")
# The fields that are compared, and those of them that must be known. The surest matches are made first.
_ROUNDS = (
    (~_mask(), _mask()),
    (~_mask("time"), _mask()),
    (_mask("id") | _CONTENT, _mask("id")),
)
_SAME_MOMENT = 2 * 86_400  # seconds: another export may have another time zone, or only the day
_SAME_POST = ((_mask("id", "user", "item"), _mask("id")),)


def marks_of(review: Review, columns: Collection[str], photos: Sequence[bytes | None] | None) -> list[int]:
    """``columns`` are the export's. ``photos`` has a digest of each, or None where it can't be read."""
    values: dict[str, object] = {name: getattr(review, name) for name in FIELDS if name in columns}
    for name in values.keys() & {"title", "text"}:
        values[name] = " ".join(str(values[name] or "").split())
    for name in values.keys() & {"id", "user", "item"}:
        values[name] = _plain_id(values[name])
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


def matched(
    new: np.ndarray, old: np.ndarray, times: tuple[np.ndarray, np.ndarray] | None = None
) -> np.ndarray:
    """``[N]``: for each of the ``new`` marks, its position among the ``old`` or -1. None is taken twice.

    Args:
        times: Those of the new and of the old, or NaN. With no id and no name, only they tell a review from a
            later one in the same words.
    """
    found = _paired(new, old, _ROUNDS)
    if times is not None:
        pairs = np.flatnonzero(found >= 0)
        named = _is_name(new[pairs]) & _is_name(old[found[pairs]])
        apart = np.abs(times[0][pairs] - times[1][found[pairs]]) > _SAME_MOMENT
        found[pairs[apart & ~named.any(1)]] = -1
    return found


def edits(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """``[O]``: for each of the ``old``, which match none of the ``new``, the one it was edited into or -1."""
    return _paired(old, new, _SAME_POST, once=False)


def repeats(marks: np.ndarray, times: np.ndarray, files: np.ndarray) -> np.ndarray:
    """``[N]``: whether an earlier one of the ``files`` has the same review, or a later one an edit of it."""
    found = np.zeros(len(marks), bool)
    for file in np.unique(files)[1:]:
        new, old = np.flatnonzero(files == file), np.flatnonzero((files < file) & ~found)
        same = matched(marks[new], marks[old], (times[new], times[old]))
        others = np.delete(old, same[same >= 0])
        found[new[same >= 0]] = found[others[edits(marks[new], marks[others]) >= 0]] = True
    return found


def name_key(name: str) -> int:
    """What a user or an item is looked up by."""
    return _mark(name) >> 1


def id_mark(name: str) -> int:
    return _mark(_plain_id(name))


def located(new: np.ndarray, old: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """`matched`, for the rows of an output, whose numbers suggest an ``expected`` position or -1.

    A row that is another stored review comes from an older output. One that is none has been altered by a
    spreadsheet, and keeps its number if most rows fit theirs, or if its id, author or words do.
    """
    theirs = np.where(expected[:, None] >= 0, old[expected], 0) if len(old) else np.zeros_like(new)
    shared = (new != 0) & (theirs != 0) & ~_mask("time")
    fits = ((new == theirs) | ~shared).all(1) & (expected >= 0)
    found, others = np.where(fits, expected, -1), np.setdiff1d(np.arange(len(old)), expected[fits])
    found[~fits] = np.append(others, -1)[matched(new[~fits], old[others])]
    resembles = ((new == theirs) & shared & _mask("id", "user", "text")).any(1) | (2 * fits.sum() >= len(new))
    return np.where((found < 0) & resembles & ~np.isin(expected, found), expected, found)


def _is_name(marks: np.ndarray) -> np.ndarray:
    return _mask("id", "user") & (marks != 0) & (marks != _mark(None))


def _plain_id(name: object) -> object:
    """A spreadsheet saves 007 as 7."""
    return str(name).lstrip("0") if str(name).isdecimal() else name


def _mark(value: object) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(value).encode(), digest_size=8).digest()) | 1


def _paired(
    new: np.ndarray, old: np.ndarray, rounds: Sequence[tuple[np.ndarray, np.ndarray]], *, once: bool = True
) -> np.ndarray:
    found, free = np.full(len(new), -1), np.ones(len(old), bool)
    for compared, needed in rounds:
        for ours, new_places in _by_known_fields(new, found < 0):
            # Those that know the same fields come first.
            for theirs, old_places in sorted(
                _by_known_fields(old, free), key=lambda one: (one[0] != ours).sum()
            ):
                shared = ours & theirs & compared
                if (needed & ~shared).any() or not ((shared & _TELLING).any() or (ours == theirs).all()):
                    continue
                waiting = defaultdict(list)
                for place in old_places[::-1]:
                    waiting[old[place, shared].tobytes()].append(place)
                for place in new_places[found[new_places] < 0]:
                    if equal := waiting.get(new[place, shared].tobytes()):
                        found[place] = equal.pop() if once else equal[-1]
                        free[found[place]] = not once
    return found


def _by_known_fields(marks: np.ndarray, among: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each set of known fields, with the positions of the reviews that know just those."""
    places = np.flatnonzero(among)
    kinds = (marks[places] != 0) @ (1 << np.arange(len(FIELDS)))
    for kind in np.unique(kinds):
        some = places[kinds == kind]
        yield marks[some[0]] != 0, some
