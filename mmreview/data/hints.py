"""Say so where a table seems to have an input that no column was taken for."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from mmreview.data.columns.fields import INPUT_COLUMNS
from mmreview.data.notes import Note, may_be
from mmreview.data.tables import Table
from mmreview.model.errors import OptionError


def look_alike(table: Table, names: Iterable[str]) -> Note | None:
    """About the first of these inputs that has such a column, and was not left out by an option."""
    for name in names:
        is_open = name in INPUT_COLUMNS and name not in table.renames and name not in table.found
        if is_open and (columns := table.candidates(name)):
            return may_be(name, columns)
    return None


def note_look_alike(table: Table, names: Sequence[str], loss: str, otherwise: str | None = None) -> None:
    """``loss`` is what comes of having none of these inputs. A column gets one such note at most.

    ``otherwise`` is the advice if no column looks like one. Without it, nothing is said then.
    """
    if like := look_alike(table, names):
        table.notes.add(replace(like, cause=f"{loss}, but {like.cause}"), kind=like.value)
    elif otherwise:
        table.notes.add(Note(loss, otherwise, "columns"))


def note_doubts(table: Table) -> None:
    """For the inputs that a run goes on without, as columns are equally likely, or with a guess."""
    for name in INPUT_COLUMNS:
        try:
            table.find(name)
        except OptionError:
            note_look_alike(table, [name], f"No {name} is read")
    if guesses := [name for name in table.guesses if name != "id"]:
        shown = ", ".join(f"{str(table.found[name])[:60]!r} as the {name}" for name in guesses)
        advice = f"; to correct it, add --column {guesses[0]}=COLUMN, with nothing after the = for none"
        table.notes.add(Note(f"It is only a guess to read {shown}", advice, "columns"))
