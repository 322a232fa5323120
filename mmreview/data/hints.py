"""Say so where a table seems to have an input that no column was taken for."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from mmreview.data.columns.fields import INPUT_COLUMNS
from mmreview.data.notes import Note, column_option
from mmreview.data.tables import Table
from mmreview.model.errors import OptionError

_SHOWN = 3


def look_alike(table: Table, names: Iterable[str]) -> Note | None:
    """About the first of these inputs that has such a column, and was not left out by an option."""
    for name in names:
        is_open = name in INPUT_COLUMNS and name not in table.renames and name not in table.found
        if is_open and (columns := table.candidates(name)):
            shown = " or ".join(repr(str(column)[:60]) for column in columns[:_SHOWN])
            to_use = "to choose, add for instance" if columns[1:] else "to use it, add"
            advice = f"; {to_use} {column_option(name, columns[0])}"
            return Note(f"{shown} may be the {name}", advice, "columns", f"{name}={columns[0]}")
    return None


def note_look_alike(table: Table, names: Sequence[str], loss: str, otherwise: str | None = None) -> None:
    """``loss`` is what comes of having none of these inputs. A column gets one such note at most.

    ``otherwise`` is the advice if no column looks like one. Without it, nothing is said then.
    """
    if like := look_alike(table, names):
        table.notes.add(replace(like, cause=f"{loss}, but {like.cause}"), kind=like.value)
    elif otherwise:
        table.notes.add(Note(loss, otherwise, "columns"))


def note_ties(table: Table) -> None:
    """For the inputs that a run goes on without, as several columns are equally likely."""
    for name in INPUT_COLUMNS:
        try:
            table.find(name)
        except OptionError:
            note_look_alike(table, [name], f"No {name} is read")
