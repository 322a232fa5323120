"""Load the cells of a workbook's sheets, within limits that a small file can't get round."""

import contextlib
import datetime
import urllib.parse
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import python_calamine as calamine

from mmreview.data.columns.photos import is_url
from mmreview.data.grids import Line
from mmreview.data.markup import Extras, Markup
from mmreview.model.errors import InputError

MAX_UNPACKED_BYTES, MAX_MEMORY_BYTES = 10_000_000, 500_000_000
MAX_RATIO = 300  # A workbook may pass those limits up to so many times its own size.
_ROWS_OF_A_LINK = 100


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
    lines: list[Line]


def load_sheets(path: Path) -> list[Sheet]:
    markup, sheets = _checked_markup(path), []
    try:
        with path.open("rb") as file, calamine.load_workbook(file) as book:  # By its content, not its name.
            for one in book.sheets_metadata:
                if one.typ == calamine.SheetTypeEnum.WorkSheet:
                    extras = markup.sheets[one.name]
                    lines = list(_lines(_cells(book, one.name, extras), extras, markup.texts))
                    sheets.append(Sheet(one.name, one.visible == calamine.SheetVisibleEnum.Visible, lines))
    except calamine.PasswordError as error:
        raise InputError("it has a password; save it without one") from error
    except BaseException as error:  # A panic in calamine is no Exception, and has no class to import.
        if isinstance(error, calamine.CalamineError) or type(error).__name__ == "PanicException":
            raise ValueError(error) from error
        raise
    return sheets


def _checked_markup(path: Path) -> Markup:
    """calamine ends the process if a sheet does not fit in memory. An xls file is not packed and has none."""
    markup, allowed = Markup(), MAX_RATIO * path.stat().st_size
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return markup
    with zipfile.ZipFile(path) as archive:
        if (size := sum(part.file_size for part in archive.infolist())) > max(MAX_UNPACKED_BYTES, allowed):
            raise InputError(f"it unpacks to {size:,} bytes, over the limit for its size; save it as CSV")
        markup.read(archive)
    if not markup.sheets:
        raise ValueError("it has no sheets in XML; save it as .xlsx")
    if markup.size > max(MAX_MEMORY_BYTES, allowed):
        raise InputError(
            "its sheets are over the limit of memory for a file of this size; "
            "delete any cell far below or beside the table, or save it as CSV"
        )
    return markup


def _cells(book: calamine.CalamineWorkbook, name: str, extras: Extras) -> calamine.CalamineSheet:
    """Its hyperlinks are added to the extras."""
    with contextlib.suppress(calamine.HyperlinksNotSupported):
        cells = book.get_sheet_by_name(name, load_merged_cells=False, load_hyperlinks=True)
        for link in cells.hyperlinks:
            (top, column), (bottom, _) = link.range
            if target := link.target:
                for row in range(top, min(bottom, top + _ROWS_OF_A_LINK) + 1):
                    extras.links[row, column] = target if is_url(target) else urllib.parse.unquote(target)
        return cells
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _lines(cells: calamine.CalamineSheet, extras: Extras, texts: dict[str, str]) -> Iterator[Line]:
    # A formula without a stored value may lie outside the cells that calamine has.
    columns = [place[1] for place in (cells.start, cells.end, *extras.values) if place] or [0]
    left, size = min(columns), max(columns) + 1 - min(columns)
    start = cells.start[1] - left if cells.start else 0
    rows = defaultdict[int, list[object]](lambda: [None] * size)
    for row, values in enumerate(cells.iter_rows(preserve_errors=True, empty_as_none=True)):
        if values.count(None) < len(values):
            rows[row][start : start + len(values)] = (_value(cell, texts) for cell in values)
    for (row, column), value in extras.values.items():
        rows[row][column - left] = value
    for (row, column), address in extras.links.items():
        if row in rows and 0 <= column - left < size and (shown := rows[row][column - left]) is not None:
            rows[row][column - left] = Linked(shown, address)
    return (Line(row + 1, rows[row]) for row in sorted(rows))


def _value(cell: object, texts: dict[str, str]) -> object:
    if isinstance(cell, str):
        return texts.get(cell, cell) or None
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) <= 2**53 else cell
    if type(cell) is datetime.date:
        return datetime.datetime.combine(cell, datetime.time())
    return cell.value if isinstance(cell, calamine.CellError) else cell
