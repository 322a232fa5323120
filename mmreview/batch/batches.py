"""A table's rows as a run reads them, and what scores them a batch at a time."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from mmreview.data.cells import NOT_FETCHED, ReviewReader
from mmreview.data.columns.photos import photo_sources
from mmreview.data.faults import fault_of
from mmreview.data.replacing import stamp_of
from mmreview.data.tables import Table
from mmreview.data.writing import batched
from mmreview.model.errors import InputError

_ROWS_A_LOOK = 32

Cells = dict[str, Any]  # A row, or its results, by column.


@dataclass(frozen=True)
class Item:
    """One row: its review, messages about the cells that could not be used, and its photos' names."""

    review: Cells
    problems: list[str]
    # By view, each photo as its cell named it, or None for a photo that the cell holds itself.
    photos: dict[str, list[str | None]]
    fault: str | None = None  # Why the row could not be read whole. It then has no review.

    def each_photo(self) -> list[tuple[str, object]]:
        """Every photo, with its view's name."""
        return [(view, photo) for view in self.photos for photo in self.review[view]]


class Rows(Protocol):
    """A run's input. ``types`` are the Arrow types of those ``columns`` that have one."""

    columns: list[str]
    types: dict[str, Any]

    def __iter__(self) -> Iterator[Cells]: ...


class Watched:
    """A table's rows, for as long as its file stays as it was. A run goes through them several times."""

    def __init__(self, table: Table) -> None:
        self.table, self._stamp = table, self._stamp_now(table)
        self.columns, self.types = table.columns, table.types

    def __iter__(self) -> Iterator[Cells]:
        for rows in itertools.chain(batched(self.table, _ROWS_A_LOOK), [[]]):
            if self._stamp_now(self.table) != self._stamp:
                raise InputError(
                    f"{self.table.name} changed during the run; run it again to read what is new"
                )
            yield from rows

    @staticmethod
    def _stamp_now(table: Table) -> str | None:
        return stamp_of(table.path) if table.path else None


class Fingerprinted(Protocol):
    @property
    def fingerprint(self) -> str:
        """Equal for scorers that give the same results."""


Facts = TypeVar("Facts", bound=Fingerprinted, covariant=True)


class Scorer(Protocol[Facts]):
    """What every engine runs."""

    @property
    def facts(self) -> Facts: ...

    def score(self, items: Sequence[Item]) -> list[Cells]:
        """Each row's results, in JSON's types."""


ItemReader = Callable[[Mapping[str, object]], Item]


def read_item(reader: ReviewReader, row: Mapping[str, object], listed: str = "item_image") -> Item:
    """``listed`` is the view of the listing's photos. A cell that names none is one refused photo there."""
    review, problems = reader.lenient(row)
    photos = {
        name: [_name(source) for source in photo_sources(row[reader.columns[name]])]
        for name in review
        if reader.views[name] == "image"
    }
    if reader.views.get(listed) == "image":
        for problem in [one for one in problems if one.startswith(f"{reader.columns[listed]}: ")]:
            problems.remove(problem)
            review[listed], photos[listed] = [InputError(problem)], [None]
    return Item(review, problems, photos, fault_of(row))


def is_unfetched(photo: object) -> bool:
    return isinstance(photo, InputError) and NOT_FETCHED in str(photo)


def _name(source: object) -> str | None:
    return source if isinstance(source, str) and not source.startswith("data:") else None
