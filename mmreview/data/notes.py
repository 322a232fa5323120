"""What a reader has to say of a table that it could read."""

import logging
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mmreview.model.errors import InputError, OptionError, printable


def _inert(record: logging.LogRecord) -> bool:
    if isinstance(record.args, tuple):
        record.args = tuple(
            printable(str(one)) if isinstance(one, str | Path) else one for one in record.args
        )
    return True


def quoting_log(name: str) -> logging.Logger:
    """A logger for messages whose arguments are users' text, from which it takes the control codes."""
    (log := logging.getLogger(name)).addFilter(_inert)
    return log


notes_log = quoting_log(__name__)  # for what a result says again


@dataclass(frozen=True)
class Note:
    """One sentence about a table, in the parts of an `OptionError`, so that a page can give its own advice.

    Attributes:
        cause: It names no option or command.
        advice: How the command line's sentence goes on.
        option: The argument of ``read_table`` that the advice is about.
        value: What to set it to, if that is known. For ``columns`` it is ``NAME=COLUMN``.
    """

    cause: str
    advice: str = ""
    option: str | None = None
    value: str | None = None

    @classmethod
    def of(cls, error: InputError, lead: str) -> Self:
        """An error that the run goes on without, after the words that say what it costs."""
        if isinstance(error, OptionError):
            return cls(f"{lead} {error.cause}", error.advice.removesuffix("."), error.option, error.value)
        return cls(f"{lead} {error}".removesuffix("."))

    def __str__(self) -> str:
        return printable(f"{self.cause}{self.advice}.")


class Notes:
    """A table's notes. Each is kept and logged once, however often the rows are read.

    Args:
        shared: The table's own, if these are one run's. They come first.
    """

    def __init__(self, name: str, shared: "Notes | None" = None) -> None:
        self._name, self._shared, self._notes = name, shared, dict[object, Note]()

    def add(self, note: Note, level: int = logging.WARNING, *, kind: object = None) -> None:
        """Of several notes of one ``kind``, such as one for each bad cell, only the first is kept."""
        if (kind or note) not in self._notes and note not in self:
            self._notes[kind or note] = note
            notes_log.log(level, "%s: %s", self._name, note)

    def __iter__(self) -> Iterator[Note]:
        return iter(dict.fromkeys([*(self._shared or ()), *self._notes.values()]))


def column_option(name: str, column: str) -> str:
    """The option that takes ``column`` for an input, as a shell needs it."""
    return f"--column {shlex.quote(f'{name}={column}')}"


def may_be(name: str, columns: Sequence[str]) -> Note:
    """That these columns, best first, look like an input, and the option that takes one."""
    shown = " or ".join(repr(str(column)[:60]) for column in columns[:3])
    to_use = "to choose, add for instance" if columns[1:] else "to use it, add"
    advice = f"; {to_use} {column_option(name, columns[0])}"
    return Note(f"{shown} may be the {name}", advice, "columns", f"{name}={columns[0]}")
