"""One check's readings of a whole export. They are fetched as needed, and can be gone through many times."""

import base64
import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, Protocol, TypeVar

import msgspec
import numpy as np

from mmreview.data.writing import batched

R = TypeVar("R")

DAY = 86_400  # seconds
_ROWS_AT_ONCE = 500
_HELD_BYTES, _BYTES_AN_ENTRY = 100_000_000, 1000  # of readings that are fetched once, and not on each pass


class Posting(NamedTuple):
    """Who posted a review, under which listing, and when.

    Attributes:
        time: The earliest that an export has given it.
        arrival: It is larger for a review that came in a later file or request.
        edit: Whether it is a later version of a review, whose ``time`` may then be that of other words.
        superseded: Whether it has a later version.
    """

    user: str | None
    item: str | None
    time: float | None
    arrival: int = 0
    edit: bool = False
    superseded: bool = False


@dataclass(frozen=True)
class Entry(Generic[R]):
    """A reading, with the review's number (from 1) and its `Posting`.

    One that is ``recalled`` is from the store, and is numbered after the export's own.
    """

    row: int
    reading: R
    recalled: bool
    user: str | None
    item: str | None
    time: float | None
    arrival: int
    edit: bool
    superseded: bool


class Stored(NamedTuple):
    """An earlier review, by its number in the store."""

    review: int
    user: str | None
    item: str | None


class History(Protocol):
    """The stored reviews that are not the export's. Lists have the latest first.

    Attributes:
        room: About how many of them a check should recall, so that its time follows the export's size.
    """

    room: int

    def latest(self, count: int) -> list[Stored]: ...

    def of_item(self, item: str, count: int) -> list[Stored]: ...

    def of_user(self, user: str, count: int) -> list[Stored]: ...

    def doubts(self, users: Iterable[str]) -> Mapping[str, float]:
        """For those that have stored reviews, the largest conflict that this check has found in one."""

    def filed_under(self, keys: Iterable[int]) -> Mapping[int, list[int]]:
        """By those of `Check.keys` that any review has, the numbers of the first few."""


def is_date(time: float | np.ndarray) -> bool | np.ndarray:
    """Whether it names only a day."""
    return time % DAY == 0


def to_json(reading: object) -> str:
    return json.dumps(msgspec.to_builtins(reading, enc_hook=_from_numpy), separators=(",", ":"))


def from_json(text: str, kind: type[R]) -> R:
    """Raises ValueError unless the text is a whole reading of this kind."""
    return msgspec.convert(json.loads(text), kind, dec_hook=_to_array)


def _from_numpy(value: np.ndarray | np.generic) -> object:
    if isinstance(value, np.generic):
        return value.item()
    return [value.dtype.str, value.shape, base64.b64encode(value.tobytes()).decode()]


def _to_array(kind: type, value: tuple[str, list[int], str]) -> np.ndarray:
    dtype, shape, content = value
    return np.frombuffer(base64.b64decode(content), dtype).reshape(shape)


class Readings(Generic[R]):
    """The entries of the rows that have a reading, in the export's order. Their arrays are read-only.

    Args:
        kind: The readings' type.
        postings: Of every row of the export.
        rows: Those that have a reading, in order and from 1.
        fetch: Gives the JSON of some of those.
        recalled: How many of the last postings are of stored reviews, and not the export's. It is None if
            there were none to look through.
    """

    def __init__(
        self,
        kind: type[R],
        postings: Sequence[Posting],
        rows: Sequence[int],
        fetch: Callable[[Sequence[int]], Sequence[str]],
        recalled: int | None = None,
    ) -> None:
        self._kind, self._postings, self._rows, self._fetch = kind, postings, rows, fetch
        self.last_row, self.last_own = len(postings), len(postings) - (recalled or 0)
        self._held: dict[int, Entry[R]] = {}
        self._room = _HELD_BYTES
        self.is_alone = recalled is None and len(rows) < 2  # There is nothing to compare a review with.

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Entry[R]]:
        return self._entries(self._rows)

    def __getitem__(self, row: int) -> Entry[R]:
        return next(self._entries([int(row)]))

    def own(self) -> Iterator[Entry[R]]:
        """Without those that were recalled."""
        return self._entries([row for row in self._rows if row <= self.last_own])

    def posting(self, row: int) -> Posting:
        return self._postings[row - 1]

    def postings(self) -> list[Posting]:
        """Of the entries. It is quick, as no reading is fetched."""
        return list(map(self.posting, self._rows))

    def sample(self, size: int) -> list[Entry[R]]:
        """At most ``size`` entries at random, in order. The same export gives the same ones."""
        return list(self._entries(sorted(np.random.default_rng(0).permutation(self._rows)[:size].tolist())))

    def items_with(self, concerns: Callable[[int], object]) -> set[str | None]:
        """The listings that have one of the export's own rows, or another that ``concerns``."""
        return {self.posting(row).item for row in self._rows if row <= self.last_own or concerns(row)}

    def items(self) -> list[tuple[str, int]]:
        """Each listing, with its number of entries."""
        return sorted((item, len(rows)) for item, rows in self._by_item.items() if item is not None)

    def of_item(self, item: str | None) -> Iterator[Entry[R]]:
        """One listing's entries, oldest first, after any without a time. None gives those of no listing."""
        return self._entries(self._by_item.get(item, []))

    @cached_property
    def _by_item(self) -> dict[str | None, list[int]]:
        def time(row: int) -> tuple[float, float]:
            posting = self._postings[row - 1]
            return -math.inf if posting.time is None else posting.time, posting.arrival

        rows = defaultdict(list)
        for row in sorted(self._rows, key=time):
            rows[self._postings[row - 1].item].append(row)
        return rows

    def _entries(self, rows: Sequence[int]) -> Iterator[Entry[R]]:
        for some in batched(rows, _ROWS_AT_ONCE):
            new = [row for row in some if row not in self._held]
            texts = dict(zip(new, self._fetch(new) if new else (), strict=True))
            yield from (self._held.get(row) or self._entry(row, texts[row]) for row in some)

    def _entry(self, row: int, text: str) -> Entry[R]:
        entry = Entry(row, from_json(text, self._kind), row > self.last_own, *self._postings[row - 1])
        if self._room > 0:
            self._held[row], self._room = entry, self._room - len(text) - _BYTES_AN_ENTRY
        return entry
