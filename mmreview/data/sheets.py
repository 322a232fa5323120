"""Load the cells of a workbook's sheets, within limits that a small file can't get round."""

import contextlib
import datetime
import itertools
import subprocess
import sys
import urllib.parse
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import python_calamine as calamine

from mmreview.data.columns.photos import is_url
from mmreview.data.grids import Line
from mmreview.data.markup import Markup, read_markup
from mmreview.model.errors import InputError

MAX_UNPACKED_BYTES, MAX_MEMORY_BYTES = 10_000_000, 500_000_000
MAX_RATIO = 300  # A workbook may pass those limits up to so many times its own size.
_ROWS_OF_A_LINK = 100

# calamine holds a sheet as one rectangle, and ends the process if that does not fit in memory.
_TRIAL = """
import resource, sys, python_calamine
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
cap = int(sys.argv[2])
resource.setrlimit(resource.RLIMIT_DATA, (cap if hard < 0 else min(cap, hard), hard))
with open(sys.argv[1], "rb") as file:
    book = python_calamine.load_workbook(file)
names = [one.name for one in book.sheets_metadata if one.typ == python_calamine.SheetTypeEnum.WorkSheet]
sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
"""


@dataclass(frozen=True)
class Linked:
    """A cell that is a hyperlink."""

    shown: object
    address: str

    def __str__(self) -> str:
        return str(self.shown)


@dataclass(frozen=True)
class Sheet:
    """A sheet's rows, all as wide as the part that is in use, with the cells as they are shown."""

    name: str
    is_visible: bool
    cells: calamine.CalamineSheet
    markup: Markup

    def __iter__(self) -> Iterator[Line]:
        extras = self.markup.sheets[self.name]
        # A formula without a stored value may lie outside the cells that calamine has.
        columns = {column for row in extras.values() for column in row}
        columns.update(corner[1] for corner in (self.cells.start, self.cells.end) if corner)
        left, right = min(columns, default=0), max(columns, default=0)
        start, bottom = (self.cells.start or (0, left))[1], (self.cells.end or (-1, 0))[0]
        rows = enumerate(self.cells.iter_rows(preserve_errors=True, empty_as_none=True))
        for number, values in itertools.chain(rows, ((row, []) for row in sorted(extras) if row > bottom)):
            if number not in extras and values.count(None) == len(values):
                continue
            cells: list[object] = [None] * (right + 1 - left)
            cells[start - left : start - left + len(values)] = map(self._value, values)
            for column, extra in extras[number].items() if number in extras else ():
                shown = cells[column - left] if extra.value is None else extra.value
                cells[column - left] = (
                    Linked(shown, extra.link) if extra.link and shown is not None else shown
                )
            yield Line(number + 1, cells)

    def _value(self, cell: object) -> object:
        if isinstance(cell, str):
            return self.markup.texts.get(cell, cell) or None
        if isinstance(cell, float):
            return int(cell) if cell.is_integer() and abs(cell) <= 2**53 else cell
        if type(cell) is datetime.date:
            return datetime.datetime.combine(cell, datetime.time())
        return cell.value if isinstance(cell, calamine.CellError) else cell


def sheet_names(path: Path) -> list[str]:
    with _opened(path) as book:
        return [sheet.name for sheet in _worksheets(book)]


def load_sheets(path: Path) -> list[Sheet]:
    with _opened(path) as book:
        markup = read_markup(path)
        return [_loaded(book, sheet, markup) for sheet in _worksheets(book)]


def _loaded(book: calamine.CalamineWorkbook, sheet: calamine.SheetMetadata, markup: Markup) -> Sheet:
    try:
        cells = book.get_sheet_by_name(sheet.name, load_merged_cells=False, load_hyperlinks=True)
        links = cells.hyperlinks
    except calamine.HyperlinksNotSupported:
        cells, links = book.get_sheet_by_name(sheet.name, load_merged_cells=False), []
    last_row, last_column = cells.end or (0, 0)
    for link in links:
        (top, column), (bottom, _) = link.range
        if link.target and column <= last_column:
            address = link.target if is_url(link.target) else urllib.parse.unquote(link.target)
            for row in range(top, min(bottom, last_row, top + _ROWS_OF_A_LINK) + 1):
                markup.sheets[sheet.name][row][column].link = address
    return Sheet(sheet.name, sheet.visible == calamine.SheetVisibleEnum.Visible, cells, markup)


def _worksheets(book: calamine.CalamineWorkbook) -> list[calamine.SheetMetadata]:
    return [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[calamine.CalamineWorkbook]:
    _check_size(path)
    try:
        with path.open("rb") as file, calamine.load_workbook(file) as book:  # By its content, not its name.
            yield book
    except calamine.PasswordError as error:
        raise InputError("it has a password; save it without one") from error
    except calamine.CalamineError as error:
        raise (_too_large() if "limit exceeded" in str(error) else ValueError(error)) from error


def _too_large() -> InputError:
    return InputError(
        "its sheets are over the limit of memory for a file of this size; "
        "delete any cell far below or beside the table, or save it as CSV"
    )


def _check_size(path: Path) -> None:
    allowed = MAX_RATIO * path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(part.file_size for part in archive.infolist())
        if size > max(MAX_UNPACKED_BYTES, allowed):
            raise InputError(f"it unpacks to {size:,} bytes, over the limit for its size; save it as CSV")
    if sys.platform == "linux":  # Other systems don't enforce the cap.
        command = [sys.executable, "-P", "-c", _TRIAL, str(path), str(max(MAX_MEMORY_BYTES, allowed))]
        trial = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
        if trial.returncode < 0 or b"MemoryError" in trial.stderr or b"alloc" in trial.stderr:
            raise _too_large()
        if b"panicked" in trial.stderr:
            raise ValueError("its parts contradict each other")
