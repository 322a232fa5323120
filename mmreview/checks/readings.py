"""One check's readings of a whole export. They are fetched as needed, and can be gone through many times."""

import base64
import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import msgspec
import numpy as np

from mmreview.data.writing import batched

R = TypeVar("R")

_ROWS_AT_ONCE = 500


class Posting(NamedTuple):
    """Who posted a review, under which listing, and when."""

    user: str | None
    item: str | None
    time: float | None


@dataclass(frozen=True)
class Entry(Generic[R]):
    """A reading, with the review's number (from 1), author, listing and time."""

    row: int
    user: str | None
    item: str | None
    time: float | None
    reading: R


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
    """

    def __init__(
        self,
        kind: type[R],
        postings: Sequence[Posting],
        rows: Sequence[int],
        fetch: Callable[[Sequence[int]], Sequence[str]],
    ) -> None:
        self._kind, self._postings, self._rows, self._fetch = kind, postings, rows, fetch

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Entry[R]]:
        return self._entries(self._rows)

    def __getitem__(self, row: int) -> Entry[R]:
        return next(self._entries([int(row)]))

    def sample(self, size: int) -> list[Entry[R]]:
        """At most ``size`` entries at random, in order. The same export gives the same ones."""
        return list(self._entries(sorted(np.random.default_rng(0).permutation(self._rows)[:size].tolist())))

    def items(self) -> list[tuple[str, int]]:
        """Each listing, with its number of entries."""
        return sorted((item, len(rows)) for item, rows in self._by_item.items() if item is not None)

    def of_item(self, item: str | None) -> Iterator[Entry[R]]:
        """One listing's entries, oldest first, after any without a time. None gives those of no listing."""
        return self._entries(self._by_item.get(item, []))

    @cached_property
    def _by_item(self) -> dict[str | None, list[int]]:
        def time(row: int) -> float:
            return -math.inf if (given := self._postings[row - 1].time) is None else given

        rows = defaultdict(list)
        for row in sorted(self._rows, key=time):
            rows[self._postings[row - 1].item].append(row)
        return rows

    def _entries(self, rows: Sequence[int]) -> Iterator[Entry[R]]:
        for some in batched(rows, _ROWS_AT_ONCE):
            for row, text in zip(some, self._fetch(some), strict=True):
                yield Entry(row, *self._postings[row - 1], from_json(text, self._kind))
