"""What a reader has to say of a table that it could read."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Note:
    """One sentence about a table, in the parts of an `OptionError`, so that a page can give its own advice.

    Attributes:
        advice: How the command line's sentence goes on.
        option: The argument of ``read_table`` that the advice is about.
    """

    cause: str
    advice: str = ""
    option: str | None = None
    value: str | None = None

    def __str__(self) -> str:
        return f"{self.cause}{self.advice}."


class Notes:
    """A table's notes. Each is kept and logged once, however often the rows are read."""

    def __init__(self, name: str) -> None:
        self._name, self._notes = name, list[Note]()

    def add(self, note: Note) -> None:
        if note not in self._notes:
            self._notes.append(note)
            _log.warning("%s: %s", self._name, note)

    def __iter__(self) -> Iterator[Note]:
        return iter(self._notes)
