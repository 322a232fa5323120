"""How a run read its tables. Each result has this as its ``tables``."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mmreview.data.notes import Note, Notes
from mmreview.data.tables import Table
from mmreview.model.errors import printable


@dataclass(frozen=True)
class TableSummary:
    """One table of a run.

    Attributes:
        columns: By input, the column that was taken for it.
        notes: What was left out, taken as empty or passed over.
    """

    name: str
    columns: dict[str, str]
    notes: list[Note]

    @classmethod
    def of(cls, table: Table, columns: Mapping[str, str] | None = None) -> Self:
        """Once its rows have been read. ``columns`` are in place of those that it found."""
        chosen = table.found if columns is None else columns
        return cls(table.name, {name: str(column) for name, column in chosen.items()}, list(table.notes))

    @property
    def file_name(self) -> str:
        return Path(self.name).name


def with_own_notes(table: Table) -> Table:
    """For one run, so that what it notes is not said of the table's next."""
    own = copy.copy(table)
    own.notes = Notes(table.name, table.notes)
    return own


def table_lines(tables: Sequence[TableSummary]) -> list[str]:
    """For a printed result. The columns have a line unless each has its own name."""
    lines = []
    for table in tables:
        if any(name != column for name, column in table.columns.items()):
            chosen = ", ".join(f"{name}={column}" for name, column in table.columns.items())
            lines += [f"Columns of {table.name}: {chosen}" if len(tables) > 1 else f"Columns: {chosen}"]
        lines += [f"{table.name}: {note}" for note in table.notes]
    return list(map(printable, lines))
