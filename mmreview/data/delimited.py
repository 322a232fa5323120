"""Split a CSV or TSV file into rows of cells."""

import csv
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TextIO

from mmreview.data.formulas import restored
from mmreview.data.grids import (
    CHARACTERS_SEARCHED,
    MAX_ROW_CHARACTERS,
    ROWS_SEARCHED,
    Line,
    first_rows,
    row_too_long,
)
from mmreview.data.headers import Cells, Layout, kind_of, matches, usual_names, width
from mmreview.model.errors import InputError

QUOTING_ADVICE = "put the cell in quotes and double the quotes inside it"


class _BoundedLines:
    """A file's lines, of which those of one row may not pass ``limit`` together."""

    def __init__(self, file: TextIO, limit: int) -> None:
        self._file, self._limit, self._number = file, limit, 0
        self.start_row()

    def start_row(self) -> None:
        self._room, self.first = self._limit, self._number + 1

    def __iter__(self) -> Iterator[str]:
        while line := self._file.readline(self._room + 1):
            self._number += 1
            self._room -= len(line)
            if self._room < 0:
                raise row_too_long(self.first, self._limit)
            yield line


class DelimitedFile:
    """The rows of a text file, split by the one of ``delimiters`` that best fits its start."""

    def __init__(
        self, opened: Callable[[], TextIO], expected: Collection[str], delimiters: str, limit: int
    ) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
        self._opened, self._limit = opened, limit
        start, room = [], CHARACTERS_SEARCHED
        for line in self._text_lines():
            start.append(line[:room])
            if (room := room - len(line)) <= 0:
                break
        if start and start[0].count("\0") > len(start[0]) // 3:
            raise UnicodeError("UTF-16 without its byte-order mark")
        fits = {delimiter: _fit(start, delimiter, expected) for delimiter in delimiters}
        self.delimiter = max(delimiters, key=lambda delimiter: fits[delimiter][:3])
        self._is_quoted = self.delimiter != "\t" or self._quotes_its_cells(fits["\t"][3])

    def _text_lines(self) -> Iterator[str]:
        with self._opened() as file:
            lines = _BoundedLines(file, self._limit)
            for line in lines:
                yield line
                lines.start_row()

    def _quotes_its_cells(self, size: int) -> bool:
        """Databases write tab-separated files that quote nothing, so that a quotation mark is just text.

        They show by a whole row whose quotes are not those of a quoted cell. A quoted cell with a line
        break can look so too, but it leaves a line that is no whole row.
        """
        quoted = re.compile(r'"(?:[^"]|"")*+"')
        lead, ending = 0, ""
        for line in self._text_lines() if size > 1 else ():
            end = line[len(line.rstrip("\r\n")) :]
            ending = ending or end
            if '"' not in line:
                continue
            cells = line.rstrip("\r\n").split("\t", size)
            opening = [cell for cell in cells if cell.startswith('"')]
            if len(cells) != size or end not in ("", ending):
                lead += 1
            elif not all(map(quoted.fullmatch, opening)):
                lead -= 1
            elif len(opening) > 1 or any('""' in cell[1:-1] for cell in opening):
                lead += 1
            if abs(lead) > ROWS_SEARCHED:
                break
        return lead >= 0

    def __iter__(self) -> Iterator[Line]:
        with self._opened() as file:
            lines = _BoundedLines(file, self._limit)
            quoting = csv.QUOTE_MINIMAL if self._is_quoted else csv.QUOTE_NONE
            try:
                for cells in csv.reader(lines, delimiter=self.delimiter, quoting=quoting, strict=True):  # type: ignore[arg-type]
                    yield Line(lines.first, [restored(cell, self.delimiter) for cell in cells])
                    lines.start_row()
            except csv.Error as error:
                cut = ", or the file is cut short" if "end of data" in str(error) else ""
                raise InputError(
                    f"line {lines.first} has a stray or unclosed quote{cut}; {QUOTING_ADVICE}"
                ) from error


def _fit(start: Sequence[str], delimiter: str, expected: Collection[str]) -> tuple[int, int, int, int]:
    """How well a delimiter splits these lines, then the number of columns that it gives."""
    split = (Line(*line) for line in enumerate(csv.reader(start, delimiter=delimiter)))
    if not (rows := [line.cells for line in first_rows(split)]):
        return 0, 0, 0, 0
    layout = Layout.of(rows, expected)
    header, *body = rows[layout.start :]
    even = 1 + sum(len(cells) == len(header) for cells in body)
    is_split = width(header) > 1
    names = usual_names(header) if is_split and layout.has_header else 0
    is_table = names > 1 or (layout.has_header and even > len(body) > 0)
    if not is_table and any(len(cells) > 1 for cells in rows) and 2 * sum(map(_is_split, rows)) <= len(rows):
        return matches(header, expected), 0, -1, len(header)  # It is punctuation, in a single column.
    return matches(header, expected), names, is_split and even, len(header)


def _is_split(cells: Cells) -> bool:
    """Whether a row has several cells that are not just the clauses of a sentence."""
    is_sentence = all(str(cell).startswith(" ") for cell in cells[1:])
    return len(cells) > 1 and not (is_sentence and all(kind_of(cell) == "words" for cell in cells))
