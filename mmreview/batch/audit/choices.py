"""Read this week's export as the store's earlier ones were read, and say what has changed."""

import contextlib
import logging
from collections.abc import Sequence
from typing import NamedTuple

from mmreview.checks.stars.scales import Scale
from mmreview.data.columns.fields import INPUT_COLUMNS
from mmreview.data.notes import Note
from mmreview.data.summary import with_own_notes
from mmreview.data.tables import Table
from mmreview.model.errors import InputError
from mmreview.store.audits import Choices, bases, latest_scale
from mmreview.store.backends import backend_at
from mmreview.store.database import Store, StorePath

_SAME_SOURCE = 0.5  # the share of headings in common, from which a name is taken to mean the same


def choices_of(table: Table) -> Choices:
    left_out = {name: "" for name, written in table.renames.items() if not written}
    dates = None
    with contextlib.suppress(InputError):
        if "time" in table.found and (day_first := table.times().day_first) is not None:
            dates = "day-first" if day_first else "month-first"
    columns = {name: str(column) for name, column in table.found.items()}
    return Choices(table.columns, columns | left_out, table.format, dates)


class Remembered(NamedTuple):
    """The ``tables`` as they are to be read.

    Attributes:
        changes: A line for each column that differs from an earlier file's.
        renamed: Whether the same headings as before now give the names from another column.
        scale: That of the earlier ratings.
    """

    tables: list[Table]
    changes: list[str]
    renamed: bool
    scale: Scale | None


def as_before(tables: Sequence[Table], store: StorePath | None) -> Remembered:
    """Each table gets the choices of the most similar earlier file, and notes of its own for this run."""
    earlier: list[Choices] = []
    scale = None
    if store is not None and backend_at(store).exists():
        with Store(store) as opened:
            earlier = [one for basis in bases(opened) if not basis.supplement for one in basis.choices[::-1]]
            scale = latest_scale(opened)
    read, changes, renamed = [], [], False
    for table in map(with_own_notes, tables):
        if before := max(earlier, key=lambda one: _likeness(one, table), default=None):
            table = _with_choices(table, before) if _likeness(before, table) >= _SAME_SOURCE else table
            for note in _changes(table, before):
                table.notes.add(note, logging.INFO)
                changes += [f"{table.name}: {note}"]
            users = {before.columns.get("user"), table.found.get("user")}
            renamed |= _likeness(before, table) == 1 and all(users) and len(users) > 1
        read.append(table)
        earlier = [choices_of(table), *earlier] if len(tables) > 1 else earlier
    return Remembered(read, changes, renamed, scale)


def _likeness(before: Choices, table: Table) -> float:
    shared = {*before.headings} & {*table.columns}
    return 2 * len(shared) / (len(before.headings) + len(table.columns))


def _with_choices(table: Table, before: Choices) -> Table:
    """An option that is given now comes first, and so does an order of day and month that the dates show."""
    table = table.varied({}, before.format, None) if before.format else table
    named = {name: column for name, column in before.columns.items() if name not in table.renames}
    present = table.varied(named, None, None)
    kept = {
        name: column
        for name, column in named.items()
        if (not column or (present.find(name) and column not in table.renames.values()))
    }
    if differing := [f"{name}={one}" for name, one in kept.items() if table.found.get(name, "") != one]:
        table.notes.add(Note(f"Columns as before: {', '.join(differing)}"), logging.INFO)
        table = table.varied(kept, None, None)
    return table.varied({}, None, before.dates) if before.dates and not choices_of(table).dates else table


def _changes(table: Table, before: Choices) -> list[Note]:
    def shown(column: str | None) -> str:
        return repr(str(column)) if column else "none"

    pairs = {name: (shown(before.columns.get(name)), shown(table.found.get(name))) for name in INPUT_COLUMNS}
    return [
        Note(f"the column for {name} has changed from {old} to {new}")
        for name, (old, new) in pairs.items()
        if old != new
    ]
