"""Read a workbook's reviews from all of the sheets that hold any, or refuse it."""

import logging
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from mmreview.data.columns.fields import BOXES, Row
from mmreview.data.columns.finder import listed
from mmreview.data.columns.headings import column_key, is_usual
from mmreview.data.columns.photos import is_photo_name, is_url
from mmreview.data.grids import Expected, Grid
from mmreview.data.headers import Pattern, width
from mmreview.data.notes import Note, Notes
from mmreview.data.sheets import Linked, Sheet, load_sheets
from mmreview.model.errors import InputError, OptionError, is_missing

_NOTES = re.compile(r"(?i)notes?|read ?me|info|about|help|instructions|legend|key|fields|summary|totals?")
_PRODUCTS = re.compile(r"(?i)products|items|catalog(ue)?")
_EXPLAINING = {"meaning", "definition", "explanation"}


class _SheetGrid(Grid):
    """A sheet's table, in which a photo's cell gives the address that it links to.

    Attributes:
        texts: The positions of the columns that hold reviews, by their name or by what stands beside them.
        prose: Those of other sentences, unless the sheet shows itself to be notes, a legend or products.
    """

    def __init__(self, sheet: Sheet, expected: Expected) -> None:
        super().__init__(sheet.lines, expected)
        self.name, self.is_visible = sheet.name, sheet.is_visible
        self.roles = {role for name in self.columns for role in expected.roles(name)}
        if _PRODUCTS.fullmatch(self.name):
            self.roles.discard("rating")  # It is an average.
        is_rated = "rating" in self.roles
        is_of_products = {"item", "item_title"} & self.roles and not {"user", "time"} & self.roles
        is_noted = _NOTES.fullmatch(self.name) or _PRODUCTS.fullmatch(self.name) or is_of_products
        is_aside = _EXPLAINING.intersection(map(column_key, self.columns)) or (is_noted and not is_rated)
        pattern, named, self.prose = Pattern(self.sample), list[int](), list[int]()
        for position, (name, kind) in enumerate(zip(self.columns, pattern.kinds, strict=False)):
            is_text = {"text", *BOXES}.intersection(expected.roles(name))
            is_vague = re.search("(?i)descri|note|remark", name)  # as in a list of products
            if kind == "words" and is_text and (not is_vague or is_rated):
                named.append(position)
            elif pattern.is_prose(position) and not is_aside:
                self.prose.append(position)
        self.texts = named or (self.prose if {"number", "date"}.intersection(pattern.kinds) else [])

    def __iter__(self) -> Iterator[Row]:
        try:
            for row in super().__iter__():
                row.update(
                    {name: self._unlinked(name, cell) for name, cell in row.items() if type(cell) is Linked}
                )
                row.fault = row.fault and f"sheet {self.name!r}: {row.fault}"
                yield row
        except InputError as error:
            raise error.at(f"sheet {self.name!r}") from error

    def _unlinked(self, column: str, cell: Linked) -> object:
        shown = str(cell).strip()
        is_whole = not shown.endswith(("...", "…"))
        if is_whole and (is_url(shown) or (is_photo_name(shown) and not is_url(cell.address))):
            return cell.shown
        roles = self._expected.roles(column)
        is_photo = {"image", "item_image"}.intersection(roles) if roles else is_photo_name(cell.address)
        return cell.address if is_photo else cell.shown


class Workbook:
    """The records of the sheet that is most like reviews, and of all visible ones that have its columns."""

    def __init__(self, path: Path, expected: Expected, sheet: str | None, notes: Notes) -> None:
        sheets = load_sheets(path)
        names = [one.name for one in sheets]
        if sheet is not None and not (
            sheets := [one for one in sheets if one.name.casefold() == sheet.casefold()]
        ):
            raise OptionError(f"it has no sheet {sheet!r}; its sheets are {listed(names)}", "", "sheet")
        grids = [_SheetGrid(one, expected) for one in sheets if any(width(line.cells) for line in one.lines)]
        if not grids:
            raise InputError("it is empty")

        def fit(grid: _SheetGrid) -> tuple[bool, bool, int, bool, int]:
            known = sum(column_key(column) in expected.keys or is_usual(column) for column in grid.columns)
            return grid.is_visible, bool(grid.texts), known, bool(grid.prose), len(grid.columns)

        best = max(grids, key=fit)
        self._grids = [
            one for one in grids if one is best or one.is_visible and _alike(one.columns, best.columns)
        ]
        self._spellings = {column_key(name): name for grid in self._grids[::-1] for name in grid.columns}
        self.columns = list(dict.fromkeys(name for grid in self._grids for name in self._names(grid)))
        self._account_for([one for one in grids if one not in self._grids], notes)
        for grid in self._grids:
            if path.suffix.lower() == ".xls" and "image" in grid.roles:
                notes.add(
                    Note("Links can't be read from .xls", "; if its photos are links, save it as .xlsx")
                )
            grid.tell(notes, grid.name if grids[1:] else None)

    def __iter__(self) -> Iterator[Row]:
        for grid in self._grids:
            names = self._names(grid)
            for row in grid:
                renamed = Row(zip(names, row.values(), strict=True))
                renamed.fault = row.fault
                yield renamed

    def _names(self, grid: _SheetGrid) -> list[str]:
        """Its columns as the first sheet spells them, unless that makes two alike."""
        names = [self._spellings[column_key(name)] for name in grid.columns]
        return names if len(set(names)) == len(names) else grid.columns

    def _account_for(self, others: list[_SheetGrid], notes: Notes) -> None:
        """Refuse to leave out a review, and say which sheets are read."""
        read = listed([grid.name for grid in self._grids])
        # An audit's output has one sheet, so any other was added to work on it.
        is_output = {"flags", "conflict"} <= {name.removeprefix("mmreview_") for name in self.columns}
        if lost := [grid for grid in others if not is_output and self._has_other_reviews(grid)]:
            how = "hidden" if not any(grid.is_visible for grid in lost) else "under other columns"
            fix = "unhide or delete those sheets" if how == "hidden" else "give the sheets the same header"
            raise OptionError(
                f"it has reviews in {read} and, {how}, in {listed([grid.name for grid in lost])}",
                f"; {fix}, or read one with --sheet NAME",
                "sheet",
            )
        if others:
            cause = f"Reading {read}, and leaving out {listed([grid.name for grid in others])}"
            notes.add(Note(cause, "; --sheet NAME reads one", "sheet"))
        elif self._grids[1:]:
            notes.add(Note(f"Reading the sheets {read}", "; --sheet NAME reads one", "sheet"), logging.INFO)

    def _has_other_reviews(self, grid: _SheetGrid) -> bool:
        """Any sentences may be reviews, but for a copy of some that are read."""
        if not (positions := grid.texts or grid.prose):
            return bool(grid.sample) and {"user", "rating"} <= grid.roles
        texts = {str(cells[n]) for _, cells in grid.lines() for n in positions if not is_missing(cells[n])}
        for row in self:
            texts.difference_update(map(str, row.values()))
        return bool(texts)


def _alike(first: Collection[str], second: Collection[str]) -> bool:
    """Whether two sheets have the same columns, or one has a few more."""
    fewer, more = sorted(({column_key(name) for name in names} for names in (first, second)), key=len)
    return fewer <= more and 2 * len(fewer) > len(more)
