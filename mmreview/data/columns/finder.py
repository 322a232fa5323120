"""Which of a table's columns answers to a name: the one that an option names, else the likeliest."""

import contextlib
import fnmatch
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Protocol

from mmreview.data.columns.detection import Choice, detect
from mmreview.data.columns.fields import BOXES, INPUT_COLUMNS, Column, Keys, ListingColumn, Merge, Record
from mmreview.data.columns.headings import column_key
from mmreview.data.columns.samples import Sample, take_samples
from mmreview.data.columns.weighing import fitted
from mmreview.data.notes import column_option, notes_log
from mmreview.model.errors import InputError, OptionError

_MERGES: Mapping[str, Merge] = {"image": "list", "text": "lines", "id": "person"}
_LISTING = ("item", "item_title", "item_image", "item_category")
_LONG_ID = 7


class NamedRows(Protocol):
    name: str

    def __iter__(self) -> Iterator[Record]: ...


class ColumnFinder:
    """Reads a sample of the rows when it is first asked for one of ``INPUT_COLUMNS``."""

    def __init__(
        self,
        table: NamedRows,
        columns: Sequence[str],
        renames: Mapping[str, str],
        aliases: Mapping[str, Sequence[str]],
    ) -> None:
        self._table, self._columns, self._renames, self._aliases = table, columns, renames, aliases
        self._notice = ""

    def find(self, name: str) -> Column | None:
        if name in self._renames:
            written = self._written(self._renames[name], name)
            return self._choices[name].column if written and name in _LISTING else written
        named = self._named(*self._aliases.get(name, ()), name)
        if name not in INPUT_COLUMNS:
            return named
        choice = self._choices[name]
        if choice.is_tied:
            raise OptionError(
                f"{self._table.name}: {' and '.join(map(repr, choice.others[:10]))} are equally likely to "
                f"be the {name}",
                f"; choose one, as in {column_option(name, choice.others[0])}",
                "columns",
                f"{name}={choice.others[0]}",
            )
        return self._boxes() if choice.column is None and name == "text" else choice.column

    def candidates(self, name: str) -> list[Column]:
        return list(self._choices[name].others) if name in INPUT_COLUMNS else []

    @property
    def guesses(self) -> list[str]:
        return [name for name, choice in self._choices.items() if choice.is_guess]

    def announce(self) -> None:
        """Say once what was chosen, unless every column has its own name. No error has come before this."""
        if self._notice:
            notes_log.info("Columns: %s", self._notice)
            self._notice = ""

    @property
    def found(self) -> dict[str, Column]:
        return {name: choice.column for name, choice in self._choices.items() if choice.column is not None}

    @cached_property
    def _samples(self) -> tuple[dict[Keys, Sample], int]:
        return take_samples(self._table, self._columns)

    @cached_property
    def _choices(self) -> dict[str, Choice]:
        given = {name: self._written(written, name) for name, written in self._renames.items()}
        named = {}
        for name in INPUT_COLUMNS.keys() - given.keys():
            with contextlib.suppress(InputError):  # `find` says so, if it is ever asked.
                if column := self._named(*self._aliases.get(name, ()), name):
                    named[name] = column
        if self._aliases:  # A public export's columns are known.
            given |= named
        choices = detect(*self._samples, named, given, fitted())
        chosen = {name: choice.column for name, choice in choices.items() if choice.column is not None}
        for name, listing in _listing(chosen, self._samples[0]):
            choices[name] = replace(choices[name], column=listing)
        if any(column != (given | named).get(name) for name, column in chosen.items()):
            self._notice = ", ".join(f"{name}={column}" for name, column in chosen.items())
        return choices

    def _boxes(self) -> Column | None:
        """Pros and cons as one text, in the table's order."""
        boxes = {keys for name, column in self.found.items() if name in BOXES for keys in column.places}
        return Column.of([keys for keys in self._samples[0] if keys in boxes], "lines") if boxes else None

    def _named(self, *names: str) -> Column | None:
        for name in names:
            if name in self._columns:
                return Column(name)
            matches = [real for real in self._columns if column_key(real) == column_key(name)]
            if len(matches) > 1:
                raise InputError(
                    f"{self._table.name} has columns {listed(matches)}; name one of them exactly"
                )
            if matches:
                return Column(matches[0])
        return None

    def _written(self, written: str, name: str) -> Column | None:
        """An option's column: a name, ``reviewer.email``, ``photos/*``, or several joined by + or "or"."""
        if not written:
            return None
        if column := self._named(written):
            return column
        places: list[Keys] = []
        for part in re.split(r" *\+ *| or ", written):
            pattern = part.casefold().replace("[", "[[]")
            matches = [keys for keys in self._samples[0] if fnmatch.fnmatchcase(_dotted(keys), pattern)]
            matches = [keys for keys in matches if _dotted(keys) == part.casefold()] or matches
            if not matches:
                return None
            places += [keys for keys in matches if not any(keys[:n] in matches for n in range(1, len(keys)))]
        return Column(written, places, _MERGES.get(INPUT_COLUMNS.get(name, ""), "first"))


def _listing(chosen: Mapping[str, Column], samples: Mapping[Keys, Sample]) -> Iterator[tuple[str, Column]]:
    """The columns about the item. An id of 0 is none where the others are too long to count from it."""
    witnesses = [chosen[name] for name in ("item", "item_title") if name in chosen]
    ids = samples[chosen["item"].places[0]].texts if "item" in chosen else []
    are_long = min((len(text) for text in ids if text != "0"), default=0) >= _LONG_ID
    for name in chosen.keys() & _LISTING:
        column = ListingColumn(chosen[name], chosen[name].places, chosen[name].merge)
        column.witnesses, column.nothing = witnesses, ["0"] * are_long
        yield name, column


def _dotted(keys: Keys) -> str:
    return ".".join(map(str, keys)).casefold()


def listed(names: Sequence[str]) -> str:
    return ", ".join(repr(str(name)[:60]) for name in names[:60]) + (", ..." if len(names) > 60 else "")
