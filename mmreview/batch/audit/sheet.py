"""Read an audit's output, also after a spreadsheet has sorted and saved it."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mmreview.batch.audit.columns import DECISION
from mmreview.batch.batches import Cells
from mmreview.batch.engine import output_names
from mmreview.checks.catalog import CHECKS
from mmreview.data.columns.fields import Row, is_blank
from mmreview.data.columns.finder import listed
from mmreview.data.columns.headings import column_key
from mmreview.data.formulas import restored
from mmreview.data.tables import Source, read_table
from mmreview.model.errors import InputError, OptionError
from mmreview.store.outputs import Layout

_ADDED = (
    *("status", "conflict", "flags", "reason", "error", "item_conflict", "item_reason", "sample", "row"),
    # An export of decisions has these too. They are only written, never taken in.
    *("marked_codes", "decided_by", "decided_at", "decision_note"),
    *("flag_codes", "models_version", "decision_history"),
)
_OF_A_CHECK = ("status", "conflict", "codes", "default_conflict")
UNDO = "undo"
_WORDS = {
    UNDO: UNDO,
    "confirm": "confirm",
    "confirmed": "confirm",
    "dismiss": "dismiss",
    "dismissed": "dismiss",
}
# A spreadsheet saves these in its own language.
_TRUE = frozenset({"true", "1", "1.0", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"})
_FALSE = frozenset({"false", "0", "0.0", "falsch", "faux", "falso", "onwaar"})


class Sheet:
    """A table with an audit's columns, which iterates over its rows.

    Attributes:
        table: The whole of it.
        reviews: The same without the audit's columns, none of which may be taken for a part of the review.
        checks: Those that it has columns of.
        mixed: As in its `Layout`.
        added: What the table calls each of the audit's columns that it has.
        decision_columns: For ``decision`` and each ``<check>_decision``, the columns that it may be typed in.
    """

    def __init__(
        self, source: Source, layout: Layout, image_folder: Path | None, encoding: str | None
    ) -> None:
        self.mixed = layout.mixed
        folder = image_folder if image_folder and image_folder.is_dir() else None
        read = partial(read_table, source, encoding=encoding, image_folder=folder, format=layout.format)
        try:
            self.table = read(columns=layout.columns).holders()
        except OptionError as error:
            if error.option != "columns":
                raise
            self.table = read().holders()  # A named column was deleted.
        named = (re.fullmatch(r"(?:mmreview_)?(\w+)_status", column_key(real)) for real in self.table.columns)
        checks = dict.fromkeys([*CHECKS, *(found[1] for found in named if found and found[1] != "item")])
        self.checks = [name for name in checks if name != "mmreview" and self._column(f"{name}_conflict")]
        names = [*_ADDED, *(f"{name}_{part}" for name in {*CHECKS, *self.checks} for part in _OF_A_CHECK)]
        self.added = {name: real for name in names if (real := self._column(name))}
        self.decision_columns = {
            name: found
            for name in (
                *(f"{check}_{DECISION}" for check in dict.fromkeys([*CHECKS, *self.checks])),
                DECISION,
            )
            if (found := self._find_decisions(name, layout.reserved))
        }
        ours = {*self.added.values(), *sum(self.decision_columns.values(), [])}
        self.reviews = self.table.narrowed([name for name in self.table.columns if name not in ours])
        # A spreadsheet or pandas may have made it of our CSV file, and they keep the apostrophes.
        self._is_converted = layout.reserved is None and not self.table.delimiter

    def __iter__(self) -> Iterator["SheetRow"]:
        rows = map(_restored, self.table) if self._is_converted else self.table
        return (SheetRow(self, place, cells) for place, cells in enumerate(rows, start=1))

    def check_is_audit(self) -> None:
        if not self.is_audit:
            raise InputError(
                f"{self.table.name} is not the output of `mmreview audit`, which has the columns flags and "
                f"<check>_conflict; its columns are {listed(self.table.columns)}"
            )

    @property
    def is_audit(self) -> bool:
        return bool(self.checks) and "flags" in self.added

    def name_for(self, column: str) -> str:
        """What the table calls a column of decisions, or would."""
        if column in self.decision_columns:
            return self.decision_columns[column][-1]
        return output_names([column], self.table.columns)[column]

    def _column(self, name: str) -> str | None:
        """Where the input had a column of this name, the audit's own has a prefix."""
        pattern = re.compile(rf"{name}|mmreview_{name}(_\d+)?")
        matches = [real for real in self.table.columns if pattern.fullmatch(column_key(real))]
        return max(matches, key=lambda real: (len(column_key(real)), column_key(real)), default=None)

    def _find_decisions(self, name: str, reserved: list[str] | None) -> list[str]:
        """Also under a plural, and added twice. The export may have come with such a column of its own."""
        pattern = re.compile(rf"(mmreview_)?{name}s?([_.]\d+)?")
        found = [real for real in self.table.columns if pattern.fullmatch(column_key(real))]
        if reserved is not None:
            return [real for real in found if real not in reserved]
        columns = self.table.columns
        exported = columns[: columns.index(self.added["flags"])] if "flags" in self.added else columns
        if added := [real for real in found if real not in exported]:
            return added
        words = {real: {_word(row[real]) for row in self.table} - {None} for real in found}
        return [real for real in found if not words[real] or words[real] & _WORDS.keys()]


@dataclass(frozen=True)
class SheetRow:
    """One row. A cell is parsed when it is asked for, so one that is not needed may hold anything."""

    sheet: Sheet
    place: int
    cells: Cells

    def cell(self, name: str) -> object:
        """One of the audit's cells, or None if it is empty."""
        value = self.cells[self.sheet.added[name]] if name in self.sheet.added else None
        return None if is_blank(value) else value

    @property
    def number(self) -> int:
        """In the export that was audited."""
        return int(self._number("row")) or self.place

    @property
    def flags(self) -> list[str] | None:
        """None if that column is gone."""
        named = re.findall(r"\w+", str(self.cell("flags") or ""))
        return (
            [one for one in named if one in (*CHECKS, *self.sheet.checks)]
            if "flags" in self.sheet.added
            else None
        )

    @property
    def sampled(self) -> bool:
        word = str(cell := self.cell("sample")).strip().lower()
        if cell is not None and word not in _TRUE and word not in _FALSE:
            raise self._fault(f"sample is {str(cell)[:40]!r}, but must be true or false")
        return word in _TRUE

    @property
    def is_decided(self) -> bool:
        return any(
            _word(self.cells[real]) for columns in self.sheet.decision_columns.values() for real in columns
        )

    def typed(self, before: Mapping[str, str]) -> dict[str, str]:
        """By column of decisions, for those that are not empty. ``before`` is what they last held."""
        cells = {}
        for name, columns in self.sheet.decision_columns.items():
            words = {word for real in columns if (word := _word(self.cells[real]))}
            if others := words - _WORDS.keys():
                raise self._fault(f"the decision {min(others)[:40]!r} must be confirm, dismiss or empty")
            said = {_WORDS[word] for word in words}
            if len(said := said - {before.get(name)} or said) > 1:
                raise self._fault(f"the columns {listed(columns)} disagree")
            if said:
                cells[name] = said.pop()
        changed = {name: word for name, word in cells.items() if word != before.get(name)}
        if changed.get(DECISION) == "dismiss" and "confirm" in changed.values():
            raise self._fault("the decision is dismiss, but one check's is confirm")
        return cells

    def scores(self, check: str) -> tuple[float, float]:
        """Before and after a profile moved it."""
        moved, default = f"{check}_conflict", f"{check}_default_conflict"
        return self._score(default if default in self.sheet.added else moved), self._score(moved)

    def numbers(self) -> Cells:
        """By column, the values that a text file holds as text, and a spreadsheet must sort as numbers."""
        added = self.sheet.added
        scores = {name: self._number(name) for name in added if name.endswith("conflict") and self.cell(name)}
        values = {"row": self.number, "sample": self.sampled, **scores}
        return {added[name]: value for name, value in values.items() if name in added}

    def _number(self, name: str) -> float:
        value = self.cell(name) or 0
        with contextlib.suppress(ValueError):
            if 0 <= (number := float(str(value).replace(",", "."))) < 2**53:
                return number
        raise self._fault(f"{name} is {str(value)[:40]!r}, not the number that the audit wrote")

    def _score(self, name: str) -> float:
        if (score := self._number(name)) > 1:
            raise self._fault(
                f"{name} is {score:g}, but scores end at 1; if a spreadsheet took the point for a thousands "
                "separator, audit to .xlsx"
            )
        return score

    def _fault(self, message: str) -> InputError:
        return InputError(f"{self.sheet.table.name}, row {self.place} under the headings: {message}")


def _restored(cells: Cells) -> Cells:
    return Row({name: restored(cell, ",") if isinstance(cell, str) else cell for name, cell in cells.items()})


def _word(cell: object) -> str | None:
    return None if is_blank(cell) else str(cell).strip().lower()
