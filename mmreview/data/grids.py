"""Read the formats that are a grid of cells under a header: CSV, TSV and xlsx."""

import csv
import itertools
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from mmreview.model.errors import InputError

MAX_CELL_CHARACTERS = 200_000_000  # Room for the largest photo, written into a cell.
_ROWS_SEARCHED = 50
_CHARACTERS_SEARCHED = 1_000_000

# A row of the grid: its line number and its cells.
Line = tuple[int, Sequence[Any]]


def column_key(name: str) -> str:
    """What is left of a column's name when letter case, spaces and separators are ignored."""
    return "_".join(name.casefold().replace("_", " ").replace("-", " ").split())


def free_name(name: str, taken: Collection[str]) -> str:
    """``name``, or the first of ``name_2``, ``name_3`` ... that is not taken."""
    candidates = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def csv_lines(file: TextIO, expected: Collection[str], delimiters: str) -> Iterator[Line]:
    """The rows of a delimited file, split by the one of ``delimiters`` that best fits its start."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    start = file.readlines(_CHARACTERS_SEARCHED)

    def fit(delimiter: str) -> tuple[int, int]:
        rows = _first_rows(enumerate(csv.reader(start, delimiter=delimiter)))
        if not rows:
            return 0, 0
        header, *body = (cells for _, cells in rows[_header_position(rows, expected) :])
        even = 1 + sum(len(cells) == len(header) for cells in body)
        return _matches(header, expected), even if _width(header) > 1 else 0

    reader = csv.reader(itertools.chain(start, file), delimiter=max(delimiters, key=fit), strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"line {number} has a stray or unclosed quote ({error}); "
            "put the cell in quotes and double the quotes inside it"
        ) from error


def xlsx_lines(path: Path, expected: Collection[str]) -> Iterator[Line]:
    """The rows of the visible sheet that names the most expected columns, else the first with a table."""
    import openpyxl

    def lines(sheet: Any) -> Iterator[Line]:
        sheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
        return enumerate(([_xlsx_value(cell) for cell in row] for row in sheet.iter_rows()), start=1)

    def fit(sheet: Any) -> tuple[bool, int, bool]:
        rows = _first_rows(lines(sheet))
        header = rows[_header_position(rows, expected)][1] if rows else []
        return sheet.sheet_state == "visible", _matches(header, expected), _width(header) > 1

    warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")  # About styles.
    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        yield from lines(max(book.worksheets, key=fit))


def _xlsx_value(cell: Any) -> Any:
    from openpyxl.utils.escape import unescape

    if isinstance(cell.value, str):
        return unescape(cell.value)
    if type(cell.value) is int and len(cell.number_format) > 1 and not cell.number_format.strip("0"):
        return str(cell.value).zfill(len(cell.number_format))  # An id that the sheet shows as 007.
    return cell.value


class Grid:
    """The records under a grid's header, which may have title rows above it and empty rows anywhere."""

    def __init__(self, lines: Callable[[], Iterable[Line]], expected: Collection[str], *, empty: Any) -> None:
        self._lines, self._empty = lines, empty
        rows = _first_rows(lines())
        if not rows:
            raise InputError("it is empty; it needs a header row that names the columns")
        self._header_line, self._header = rows[_header_position(rows, expected)]
        self._positions: dict[str, int] = {}
        names = ["" if cell is None else str(cell) for cell in self._header[: _width(self._header)]]
        for position, name in enumerate(names):
            if name in self._positions and column_key(name) in expected:
                raise InputError(f"two columns are named {name!r}; rename one")
            if name in self._positions:
                name = free_name(name, [*names, *self._positions])
            self._positions[name] = position
        self.columns = list(self._positions)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        size = len(self.columns)
        for number, cells in self._lines():
            width = _width(cells)
            if number <= self._header_line or not width or cells == self._header:
                continue
            if width > size:
                raise InputError(
                    f"line {number} has {width} cells but the header names {size}; "
                    "name every column, and put quotes around a cell that holds the separator"
                )
            yield dict(zip(self.columns, itertools.chain(cells, itertools.repeat(self._empty)), strict=False))


def _width(cells: Sequence[Any]) -> int:
    """The number of cells up to the last one that holds something."""
    for position in range(len(cells), 0, -1):
        cell = cells[position - 1]
        if cell is not None and not (isinstance(cell, str) and not cell.strip()):
            return position
    return 0


def _first_rows(lines: Iterable[Line]) -> list[Line]:
    return list(itertools.islice((line for line in lines if _width(line[1])), _ROWS_SEARCHED))


def _matches(cells: Sequence[Any], expected: Collection[str]) -> int:
    return len({column_key(cell) for cell in cells if isinstance(cell, str)}.intersection(expected))


def _header_position(rows: Sequence[Line], expected: Collection[str]) -> int:
    """The row that names the most expected columns, else the first that is as wide as most rows are."""
    widths = [_width(cells) for _, cells in rows]
    # Titles are narrower than the table, so rows after the first of the widest are data.
    candidates = range(widths.index(max(widths)) + 1)
    best = max(candidates, key=lambda position: (_matches(rows[position][1], expected), widths[position]))
    if _matches(rows[best][1], expected):
        return best
    for position, (_, cells) in enumerate(rows):
        if _matches(cells, expected) > 1:  # A title with commas in it can look wider than the table.
            return position
    counts = Counter(widths)
    usual = max(counts, key=lambda width: (width > 1, counts[width], width))
    return next(position for position in candidates if widths[position] >= usual)
