"""Find the rows of a CSV or TSV file that a line break, a stray quote or a cut has broken or joined."""

import itertools
import logging
import re
from functools import cached_property

from mmreview.data.columns.shapes import word_count
from mmreview.data.delimited import QUOTING_ADVICE, DelimitedFile
from mmreview.data.grids import ROWS_SEARCHED, Expected, Grid, Line
from mmreview.data.headers import kind_of
from mmreview.data.notes import Note, Notes
from mmreview.model.errors import InputError

_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_BEYOND_CHANCE = 3  # cells that are like their columns
_OMITTING_SHARE = 0.05


class DelimitedGrid(Grid):
    """A text file's grid. Unlike a sheet's, its rows can have too few cells, or hold several rows."""

    empty = ""

    def __init__(self, lines: DelimitedFile, expected: Expected, notes: Notes) -> None:
        super().__init__(lines, expected)
        self._delimiter, self._notes = lines.delimiter, notes

    def _fault(self, line: Line, following: Line | None) -> str | None:
        if any(self._is_joined(line, position) for position in _broken_cells(line)):
            raise InputError(
                f"quotation marks join line {line.number} and the next into one row, though each looks like "
                f"a row of its own; if they are, {QUOTING_ADVICE}, and if not, save the file as .xlsx"
            )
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

    def _is_joined(self, line: Line, position: int) -> bool:
        """Two stray quotation marks make one valid row of all the rows from one to the other.

        Where other cells show that the file's writer quotes line breaks, a slight likeness is chance.
        """
        likeness = self._likeness(line, position)
        return likeness >= _BEYOND_CHANCE or (likeness >= 0 and not self._quotes_line_breaks)

    @cached_property
    def _quotes_line_breaks(self) -> bool:
        return any(self._likeness(line, n) < 0 for line in self.lines() for n in _broken_cells(line))

    def _likeness(self, line: Line, position: int) -> int:
        """From 0 up if the lines of a cell, split as if it had no quotes, are like the file's rows."""
        size, pattern, rows = len(self.columns), self.layout.pattern, self._unquoted(line, position)
        whole = [cells for cells in rows if len(cells) == size]
        whole = [one for one in whole if not pattern.conflicts([*one[:position], None, *one[position + 1 :]])]
        if size == 1 or whole[:1] != rows[:1] or 2 * len(whole) <= len(rows) + 1:
            return -1
        # The cells outside the quotes, and the first inside, are alike whichever way it is read.
        inside = [one for cells in whole for one in enumerate(cells)]
        inside = inside[
            position + 1 : len(inside) - len(line.cells[position + 1 :]) * (whole[-1] is rows[-1])
        ]
        score = len(whole) - len(rows)
        for n, cell in inside:
            known = [cells[n] for cells in [*self.sample, line.cells] if n < len(cells)]
            excess = 0 if n == position else _words(cell) - 2 * max(map(_words, known), default=0)
            if excess > 5:
                return -1
            score += 1 if excess <= 1 and _form(cell) in map(_form, known) else -1
        if size == 2 and not pattern.agreements(whole[1]):  # Any clause may pass for a column of words.
            return min(score, _BEYOND_CHANCE - 1)
        return score - (whole[1][0] == "1" and not score)  # a list of points, as in "1,cheap"

    def _unquoted(self, line: Line, position: int) -> list[list[object]]:
        """The rows that a line would be without the quotes around one cell."""
        size, text = len(self.columns), str(line.cells[position])
        # Before a space it is punctuation. So it may be after one, or between digits, in two columns.
        separator = re.escape(self._delimiter) + ("" if self._is_spaced else '(?! |" )')
        separator += r"(?!(?<= ,)\D|(?<=\b\d,)\d\b)" * (size == 2)
        parts = [part for part in _LINE_BREAK.split(text, ROWS_SEARCHED) if part.strip()] or [""]
        rows: list[list[object]] = [[*re.split(separator, part)] for part in parts]
        rows[0][:0] = line.cells[:position]
        rows[-1] += line.cells[position + 1 :]
        for cells in rows:  # What a line has too many is punctuation in its text.
            del cells[position + 1 : position + 1 + max(0, len(cells) - size)]
        return rows

    @cached_property
    def _is_spaced(self) -> bool:
        """Whether a space follows each delimiter."""
        rows = [cells for cells in self.sample if not _broken_cells(Line(0, cells))] or [self.columns]
        return 2 * sum(str(cells[-1]).startswith(" ") for cells in rows) > len(rows)


def _broken_cells(line: Line) -> list[int]:
    return [n for n, cell in enumerate(map(str, line.cells)) if "\n" in cell or "\r" in cell]


def _words(cell: object) -> float:
    return word_count(str(cell)[:1000])


def _form(cell: object) -> tuple[str | None, bool]:
    return kind_of(cell), str(cell).lstrip()[:1].islower()
