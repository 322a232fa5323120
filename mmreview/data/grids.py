"""Read the formats that are a grid of cells under a header: CSV, TSV and a workbook's sheets."""

import itertools
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from mmreview.data.columns.fields import BOXES, Row
from mmreview.data.columns.headings import column_key, free_name, heading, roles
from mmreview.data.columns.times import as_number
from mmreview.data.dated import day_and_month, undated
from mmreview.data.headers import Cells, Layout, kind_of, width
from mmreview.data.notes import Note, Notes
from mmreview.model.errors import InputError, is_missing

MAX_ROW_CHARACTERS = 200_000_000  # Room for the largest photo, written into a cell.
MAX_PACKED_ROW_CHARACTERS = 10_000_000
MAX_COLUMNS = 100_000
ROWS_SEARCHED = 50
CHARACTERS_SEARCHED = 1_000_000
_RULE = re.compile(r" *([-–—]+|`{3}) *")
_TOTAL = re.compile(
    r"(?i)\W*((grand |sub)?totale?s?|sum(me|a)?|average|gesamt\w*|totaal|toplam|итого|合[计計]|总计|합계)\W*"
)


class Line(NamedTuple):
    """A row of a grid, with the number of the line that it starts on."""

    number: int
    cells: Cells


@dataclass(frozen=True)
class Expected:
    """The keys of the columns that are looked for, and of those that an option named for an input."""

    keys: Collection[str]
    named: Mapping[str, str]

    def roles(self, column: str) -> list[str]:
        """The inputs that a column's name may stand for."""
        named = [name for name, key in self.named.items() if key == column_key(column)]
        return named or roles(heading((column,)))


def row_too_long(line: int, limit: int) -> InputError:
    return InputError(
        f"the row at line {line} is over the limit of {limit:,} characters; shorten or remove it"
    )


def first_rows(lines: Iterable[Line]) -> list[Line]:
    rows: list[Line] = []
    room = CHARACTERS_SEARCHED
    for line in (line for line in lines if width(line.cells)):
        rows.append(line)
        room -= len(line.cells) + sum(len(cell) for cell in line.cells if isinstance(cell, str))
        if len(rows) == ROWS_SEARCHED or room < 0:
            break
    return rows


def quoted(cells: Cells) -> str:
    """The start of a row, for a message."""
    return repr(", ".join(str(cell)[:80] for cell in cells[:20] if not is_missing(cell))[:80])


class Grid:
    """The records of a grid, which may have title rows, empty rows anywhere, and no header.

    Args:
        lines: Can be iterated again and again.

    Attributes:
        sample: The first rows of data.
        remarks: What there is to say of it, if it is read.
    """

    empty: object = None  # What a row has for the cells that it lacks.

    def __init__(self, lines: Iterable[Line], expected: Expected) -> None:
        self._lines, self._expected, self.remarks = lines, expected, list[tuple[Note, int]]()
        head = first_rows(lines)
        if not head:
            raise InputError("it is empty")
        self.layout = layout = Layout.of(
            [line.cells for line in head], expected.keys, expected.named.values()
        )
        self._start = head[layout.start]
        self._header = self._start.cells if layout.has_header else None
        lengths = Counter(len(line.cells) for line in head[layout.start :])
        size = width(self._header) if self._header else lengths.most_common(1)[0][0]
        if size > MAX_COLUMNS:
            raise InputError(f"it has over {MAX_COLUMNS:,} columns, which is the limit")
        self._names = ["" if cell is None else str(cell) for cell in (self._header or ())[:size]]
        self.columns = _distinct(self._names) or [f"column_{number + 1}" for number in range(size)]
        self._titles = {line.number for line in head[: layout.start] if self._is_title(line)}
        for end, line in enumerate(head[layout.start : layout.start + 3], layout.start + 1):
            if str(line.cells[0]).startswith('{"ImportId"'):  # the last of Qualtrics' three headers
                self._titles.update(one.number for one in head[layout.start : end])
        self.sample = [line.cells for line in self._data(head)]
        if not layout.has_header:
            names = "column_1" + (f" to column_{size}" if size > 1 else "")
            self._remark(f"It has no header: line {self._start.number} is read as a review, under {names}")
        elif not layout.is_sure:
            self._remark(
                f"Line {self._start.number}, {quoted(self._start.cells)}, is taken for the header",
                "; if it is a review, add a row above it that names the columns",
            )
        self._dated = list(filter(self._has_dated_ratings, self.columns))

    def __iter__(self) -> Iterator[Row]:
        for name, count in Counter(self._names).items():
            if count > 1 and column_key(name) in self._expected.keys:
                raise InputError(f"two columns are named {name!r}; rename one")
        size = len(self.columns)
        for line, following in itertools.pairwise(itertools.chain(self.lines(), [None])):
            assert line is not None
            fault = self._fault(line, following)
            if (filled := width(line.cells)) > size:
                raise InputError(
                    f"line {line.number} has {filled} cells but the table has {size} columns; "
                    "name every column, and put quotes around a cell that holds the separator"
                )
            row = Row(
                zip(self.columns, itertools.chain(line.cells, itertools.repeat(self.empty)), strict=False)
            )
            for name in self._dated:
                row[name] = undated(row[name])
            row.fault = fault
            yield row

    def lines(self) -> Iterator[Line]:
        """Those that hold data."""
        return self._data(self._lines)

    def tell(self, notes: Notes, sheet: str | None = None) -> None:
        for note, level in self.remarks:
            place = f"Sheet {sheet!r}: " if sheet else ""
            notes.add(Note(place + note.cause, note.advice), level)

    def _remark(self, cause: str, advice: str = "", level: int = logging.WARNING) -> None:
        self.remarks.append((Note(cause, advice), level))

    def _data(self, lines: Iterable[Line]) -> Iterator[Line]:
        for line in lines:
            is_heading = line.number in self._titles or line.cells == self._header
            if not is_heading and width(line.cells) and not self._is_rule(line.cells):
                yield line

    def _is_rule(self, cells: Cells) -> bool:
        """Whether a row is a line of dashes. Dashes in its texts alone are a review without words."""
        if not all(is_missing(cell) or _RULE.fullmatch(str(cell)) for cell in cells):
            return False
        if len(self.columns) == 1 or "```" in cells:
            return "```" in cells
        filled = [n for n, cell in enumerate(cells) if not is_missing(cell)]
        return not (len(filled) < len(self.columns) == len(cells) and all(map(self._holds_texts, filled)))

    def _holds_texts(self, column: int) -> bool:
        is_named = {"text", "title", *BOXES}.intersection(self._expected.roles(self.columns[column]))
        return bool(is_named) or (
            column < len(self.layout.pattern.kinds) and self.layout.pattern.is_prose(column)
        )

    def _fault(self, line: Line, following: Line | None) -> str | None:
        if following is None and len(self.columns) > 1 and self._is_total(line):
            return f"line {line.number} is a total, not a review"
        return None

    def _is_total(self, line: Line) -> bool:
        """Whether a row is numbers and one such word. Among words, "Average" or "Suma" may be data."""
        words = [str(cell) for cell in line.cells if kind_of(cell) not in (None, "number")]
        if len(words) != 1 or not (word := _TOTAL.fullmatch(words[0][:30])):
            return False
        return (
            word[1].lower() not in ("average", "sum", "suma") or self.layout.pattern.conflicts(line.cells) > 0
        )

    def _is_title(self, line: Line) -> bool:
        """Whether a row above the table's start is none of its data. A doubt is remarked on."""
        size, likeness = len(self.columns), self.layout.pattern.likeness(line.cells)
        if self._header:  # One number in the right place is not enough, as a title may be "Reviews, 120".
            is_data = likeness > min(size, 2) and min(size, 3) <= width(line.cells) <= size
        else:
            is_data = likeness > 0 and len(line.cells) >= min(size, 2)
        if not is_data and likeness >= (1 if self._header else 0):
            self._remark(
                f"Line {line.number}, {quoted(line.cells)}, is left out as a title",
                "; if it is a review, move it below the first row of the table",
            )
        return not is_data

    def _has_dated_ratings(self, name: str) -> bool:
        if "rating" not in self._expected.roles(name):
            return False
        position = self.columns.index(name)
        cells = [cells[position] for cells in self.sample if position < len(cells)]
        if not (dates := [cell for cell in cells if day_and_month(cell)]):
            return False
        # Among bare numbers, the 4th of May was 4.5.
        if all(undated(cell) is not cell for cell in dates) and not any(map(as_number, cells)):
            self._remark(
                f"A spreadsheet made dates of the ratings in {name!r}; "
                f"{str(dates[0]).removesuffix(' 00:00:00')} is read as {undated(dates[0])}",
                level=logging.INFO,
            )
            return True
        self._remark(
            f"{name!r} holds dates, which a spreadsheet makes of ratings such as 4/5 and 4.5",
            "; use the original export, or import that column as text",
        )
        return False


def _distinct(names: list[str]) -> list[str]:
    taken, counts, columns = set(names), Counter[str](), []
    for name in names:
        counts[name] += 1
        if counts[name] > 1:
            name = free_name(f"{name}_{counts[name]}", taken)
            taken.add(name)
        columns.append(name)
    return columns
