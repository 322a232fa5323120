"""Read a workbook's reviews from all of the sheets that hold any, or refuse it."""

import logging
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from mmreview.data.columns.fields import BOXES, Row
from mmreview.data.columns.finder import listed
from mmreview.data.columns.headings import column_key, heading, is_usual
from mmreview.data.columns.photos import is_photo_name, is_url
from mmreview.data.grids import Expected, Grid
from mmreview.data.headers import Pattern, width
from mmreview.data.notes import Note, Notes
from mmreview.data.sheets import Linked, Sheet, load_sheets
from mmreview.model.errors import InputError, OptionError, is_missing

_PHOTOS = frozenset({"image", "item_image"})
_RATING = re.compile(r"(10|\d)([.,][05])?( ?[^\d.,].*)?|\D*")  # or no number at all


class _SheetGrid(Grid):
    """A sheet's table, in which a photo's cell gives the address that it links to."""

    def __init__(self, sheet: Sheet, expected: Expected) -> None:
        super().__init__(sheet, expected)
        self.name, self.is_visible = sheet.name, sheet.is_visible
        self.roles = {role for name in self.columns for role in expected.roles(name)}
        self.texts, self.prose = self._text_columns()

    def __iter__(self) -> Iterator[Row]:
        try:
            for row in super().__iter__():
                row.update(
                    {name: self._unlinked(name, cell) for name, cell in row.items() if type(cell) is Linked}
                )
                yield row
        except InputError as error:
            raise error.at(f"sheet {self.name!r}") from error

    def remark_on_lost_links(self) -> None:
        for name, kind in zip(self.columns, self.layout.pattern.kinds, strict=False):
            if kind == "words" and _PHOTOS.intersection(self._expected.roles(name)):
                cause = f"{name!r} names no photos, and this format's links can't be read"
                self._remark(cause, "; if its cells are links, save the workbook as .xlsx")

    def _unlinked(self, column: str, cell: Linked) -> object:
        shown = str(cell.shown).strip()
        is_whole = not shown.endswith(("...", "…"))
        if is_whole and (is_url(shown) or (is_photo_name(shown) and not is_url(cell.address))):
            return cell.shown
        if roles := self._expected.roles(column):
            return cell.address if _PHOTOS.intersection(roles) else cell.shown
        # Under any other name, a link to a photo counts if it shows a file's name, or "Photo 1" among such.
        is_label = shown.startswith("=") or is_photo_name(shown) or is_url(shown) or self._has_labels(column)
        return cell.address if is_photo_name(cell.address) and is_label else cell.shown

    def _has_labels(self, column: str) -> bool:
        cells = [cells[self.columns.index(column)] for cells in self.sample]
        return len({re.sub(r"\d", "", str(cell)).strip() for cell in cells if not is_missing(cell)}) <= 1

    def _text_columns(self) -> tuple[list[str], list[str]]:
        """Those that hold reviews, by their name or by the ratings or dates beside them; then other prose."""
        pattern, named, prose = Pattern(self.sample), [], []
        for position, (name, kind) in enumerate(zip(self.columns, pattern.kinds, strict=False)):
            is_text = {"text", *BOXES}.intersection(self._expected.roles(name))
            is_vague = re.search("(?i)descri|note|remark", name)
            if kind == "words" and is_text and (not is_vague or "rating" in self.roles):
                named.append(name)
            elif is_vague and {"item", "item_title"} & self.roles and "user" not in self.roles:
                continue  # A list of products.
            elif pattern.is_prose(position) and heading((name,)).owner != "item":
                prose.append(name)
        return named or (prose if self._has_ratings(pattern) or "date" in pattern.kinds else []), prose

    def _has_ratings(self, pattern: Pattern) -> bool:
        numbers = [position for position, kind in enumerate(pattern.kinds) if kind == "number"]
        return any(all(_RATING.fullmatch(str(cells[n])) for cells in self.sample) for n in numbers)


class Workbook:
    """The records of the sheet that is most like reviews, and of all visible ones that have its columns."""

    def __init__(self, path: Path, expected: Expected, sheet: str | None, notes: Notes) -> None:
        sheets = load_sheets(path)
        names = [one.name for one in sheets]
        if sheet is not None and not (
            sheets := [one for one in sheets if one.name.casefold() == sheet.casefold()]
        ):
            raise OptionError(f"it has no sheet {sheet!r}; its sheets are {listed(names)}", "", "sheet")
        grids = [_SheetGrid(one, expected) for one in sheets if any(width(line.cells) for line in one)]
        if not grids:
            raise InputError("it is empty")

        def fit(grid: _SheetGrid) -> tuple[bool, bool, int, bool, int]:
            known = sum(column_key(column) in expected.keys or is_usual(column) for column in grid.columns)
            return grid.is_visible, bool(grid.texts), known, bool(grid.prose), len(grid.columns)

        best = max(grids, key=fit)
        self._grids = [
            one for one in grids if one is best or one.is_visible and _alike(one.columns, best.columns)
        ]
        spellings: dict[str, str] = {}
        self._renames = []
        for grid in self._grids:
            is_distinct = len(set(map(column_key, grid.columns))) == len(grid.columns)
            self._renames.append(
                [
                    spellings.setdefault(column_key(name), name) if is_distinct else name
                    for name in grid.columns
                ]
            )
        self.columns = list(dict.fromkeys(column for names in self._renames for column in names))
        self._account_for([one for one in grids if one not in self._grids], best, notes)
        for grid in self._grids:
            if path.suffix.lower() in (".xls", ".xlsb"):
                grid.remark_on_lost_links()
            grid.tell(notes, grid.name if grids[1:] else None)

    def __iter__(self) -> Iterator[Row]:
        for grid, names in zip(self._grids, self._renames, strict=True):
            for row in grid:
                renamed = Row(zip(names, row.values(), strict=True))
                renamed.fault = row.fault and f"sheet {grid.name!r}: {row.fault}"
                yield renamed

    def _account_for(self, others: list[_SheetGrid], best: _SheetGrid, notes: Notes) -> None:
        """Refuse to leave out a review, and say which sheets are read."""
        read = listed([grid.name for grid in self._grids])
        # An audit's output has one sheet, so any other was added to work on it.
        is_output = {"flags", "conflict"} <= {name.removeprefix("mmreview_") for name in self.columns}
        if lost := [grid for grid in others if not is_output and self._has_other_reviews(grid, best)]:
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

    def _has_other_reviews(self, grid: _SheetGrid, best: _SheetGrid) -> bool:
        """Notes, totals, a list of products and a copy of some rows have none."""
        # Where the reviews themselves show only by their prose, or by having as many columns, so may these.
        is_like = not best.texts or len(grid.columns) == len(best.columns) > 2
        columns = grid.texts or (grid.prose if is_like and "item_title" not in grid.roles else [])
        if not columns:
            return bool(grid.sample) and {"user", "rating"} <= grid.roles
        positions = list(map(grid.columns.index, columns))
        texts = {
            str(line.cells[n]) for line in grid.lines() for n in positions if not is_missing(line.cells[n])
        }
        for row in self:
            texts.difference_update(map(str, row.values()))
        return bool(texts)


def _alike(first: Collection[str], second: Collection[str]) -> bool:
    """Whether two sheets have the same columns, or one has a few more."""
    fewer, more = sorted(({column_key(name) for name in names} for names in (first, second)), key=len)
    return fewer <= more and 2 * len(fewer) > len(more)
