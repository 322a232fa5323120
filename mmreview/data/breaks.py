"""Find the rows of a CSV or TSV file that a line break, a stray quote or a cut has broken or joined."""

import itertools
import logging
import re
from functools import cached_property

from mmreview.data.columns.shapes import word_count
from mmreview.data.delimited import QUOTING_ADVICE, DelimitedFile
from mmreview.data.grids import ROWS_SEARCHED, Expected, Grid, Line
from mmreview.data.headers import Pattern
from mmreview.data.notes import Note, Notes
from mmreview.model.errors import InputError

_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_INCHES = re.compile(r"[^\W\d] \d\d?(\.\d)?$")  # as in: fits my 15"
_OMITTING_SHARE = 0.05


class DelimitedGrid(Grid):
    """A text file's grid. Unlike a sheet's, its rows can have too few cells, or hold several rows."""

    empty = ""

    def __init__(self, lines: DelimitedFile, expected: Expected, notes: Notes) -> None:
        super().__init__(lines, expected)
        self._delimiter, self._notes = lines.delimiter, notes

    def _fault(self, line: Line, following: Line | None) -> str | None:
        for position, cell in enumerate(map(str, line.cells)):
            if "\n" in cell or "\r" in cell:
                self._check_joined(line, position)
        fault, size = super()._fault(line, following), len(self.columns)
        if fault or len(line.cells) >= size:
            return fault
        is_first_part = following is not None and len(following.cells) < size and not self._fits(following)
        if self._fits(line) and not is_first_part and len(line.cells) >= self._fewest_cells:
            return None
        cause = "a text with a line break may lack its quotes"
        if following is None:
            cause = f"the file may be cut short, or {cause}"
        return f"line {line.number} has too few cells, {len(line.cells)} of {size}: {cause}"

    def _fits(self, line: Line) -> bool:
        """Whether a short row starts as the others do. One cell alone can lack nothing but a photo."""
        if len(line.cells) == 1 and not all("image" in self._expected.roles(c) for c in self.columns[1:]):
            return False
        return not self.layout.pattern.conflicts(line.cells)

    @cached_property
    def _fewest_cells(self) -> int:
        """Some exporters leave out the empty cells at a row's end. Many short rows that fit show that."""
        size, rows, lengths = len(self.columns), 0, []
        for is_short, group in itertools.groupby(self.lines(), lambda line: len(line.cells) < size):
            run = []
            for last in group:
                run.append((len(last.cells), is_short and self._fits(last)))
            rows += len(run)
            is_one_row = sum(length - 1 for length, _ in run) + 1 == size
            if is_short and not (is_one_row and not self.layout.pattern.agreements(last.cells)):
                lengths += [length for length, fits in run if fits]
        if len(lengths) < max(2, _OMITTING_SHARE * rows):
            return size
        cause = f"{len(lengths):,} of its {rows:,} rows end early; their last cells are read as empty"
        self._notes.add(Note(cause), logging.INFO)
        return sorted(lengths)[1]  # A row that is shorter than any other was cut.

    def _check_joined(self, line: Line, position: int) -> None:
        """Two stray quotation marks make one valid row of all the rows from one to the other."""
        size, text = len(self.columns), str(line.cells[position])
        # Before a space it is punctuation. Between digits it may be decimal, if nothing else shows a row.
        separator = re.escape(self._delimiter) + (r"(?! )(?!(?<=\d,)\d)" if size == 2 else "(?! )")
        parts = [part for part in _LINE_BREAK.split(text, ROWS_SEARCHED) if part.strip()]
        rows: list[list[object]] = [[*re.split(separator, part)] for part in parts]
        if len(rows) < 2:
            return
        rows[0][:0], rows[-1][len(rows[-1]) :] = line.cells[:position], line.cells[position + 1 :]
        first, *rest = rows
        if not (whole := [cells for cells in rest if len(cells) == len(first) == size]):
            return
        pattern = Pattern([first])
        if 2 * len(alike := [cells for cells in whole if not pattern.conflicts(cells)]) <= len(rest):
            return
        is_list = size == 2 and alike[0][0] == "1"  # of points, as in "1,cheap"
        is_typed = not is_list and any(map(pattern.agreements, alike))
        has_inches = bool(_INCHES.search(text[-20:]))
        # Among words alone, what would be the other cells must be as short as names are.
        others = (str(cell) for cells in rows for n, cell in enumerate(cells) if n != position)
        is_even = size > 1 and not is_list and alike == rest and max(map(word_count, others)) <= 3
        last = line.number + len(_LINE_BREAK.findall(text))
        cause = f"quotation marks join line {line.number} and those up to {last} into one row"
        if size > 1 and (is_typed or has_inches or size > 3 or (is_even and len(rest) > 1)):
            raise InputError(f"{cause}, though each is a row of its own; {QUOTING_ADVICE}")
        if has_inches or is_even:
            advice = f"; if each is a review of its own, {QUOTING_ADVICE}"
            self._notes.add(Note(cause.capitalize(), advice), kind="joined")
