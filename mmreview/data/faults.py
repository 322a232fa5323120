"""The rows that a reader could not read whole, and the one note that counts them."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from mmreview.data.columns.fields import Row
from mmreview.data.notes import Note, Notes

T = TypeVar("T")


def fault_of(row: object) -> str | None:
    """That of a `Row`, or of what was read from one. Any other record has none."""
    return getattr(row, "fault", None)


def noting_faults(rows: Iterable[T], notes: Notes) -> Iterator[T]:
    """All the rows. At their end, a note counts those that have a fault."""
    faults, first, number = 0, "", 0
    for number, row in enumerate(rows, 1):
        if fault := fault_of(row):
            faults, first = faults + 1, first or f"row {number}: {fault.removesuffix('.')}"
        yield row
    if faults:
        counted = f"{faults:,} of {number:,} rows"
        notes.add(Note(f"Leaving out {counted} that could not be read whole, the first in {first}"))


def whole_rows(rows: Iterable[Row], notes: Notes) -> Iterator[tuple[int, Row]]:
    """Those without a fault, numbered among all from 1."""
    return ((number, row) for number, row in enumerate(noting_faults(rows, notes), 1) if not row.fault)
