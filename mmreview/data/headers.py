"""Tell a grid's header from its titles and its data, by what the cells look like."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from mmreview.data.columns.fields import is_blank, is_guest
from mmreview.data.columns.headings import column_key, heading, is_usual
from mmreview.data.columns.shapes import shape_of, word_count

Cells: TypeAlias = Sequence[object]

_KINDS = {
    **dict.fromkeys(("integer", "decimal", "stars"), "number"),
    **dict.fromkeys(("photo", "link"), "address"),
    **{shape: shape for shape in ("date", "email", "truth")},
}
_CHARACTERS = 300
_COLUMNS = 200
_SENTENCE_END = re.compile(r"[.!…。！।۔\u2600-\u27bf\U0001f300-\U0001faff]\W*$")
# A form's export is headed by its questions.
_QUESTION = re.compile(r"(?i)[?？؟:：*]$|^(please )?(describe|tell us|let us know|(share|rate) (your|our))\b")


def width(cells: Cells) -> int:
    """The number of cells up to the last one that holds something."""
    for position in range(len(cells), 0, -1):
        cell = cells[position - 1]
        if cell is not None and not (isinstance(cell, str) and not cell.strip()):
            return position
    return 0


def _text(cell: object) -> str:
    return "" if is_blank(cell) else str(cell)[:_CHARACTERS].strip()


def kind_of(cell: object) -> str | None:
    """Its shape, as far as that tells a value from a name: one of ``_KINDS``, else ``words``."""
    return _KINDS.get(shape_of(text), "words") if (text := _text(cell)) else None


class Pattern:
    """What each column holds in some rows, with which another row can be compared.

    Attributes:
        kinds: That of most of each column's cells, or None if it is empty or mixed.
    """

    def __init__(self, rows: Sequence[Cells]) -> None:
        size = min(max(map(len, rows), default=0), _COLUMNS)
        self._texts = [[t for row in rows if n < len(row) and (t := _text(row[n]))] for n in range(size)]
        self.kinds: list[str | None] = []
        for texts in self._texts:
            counts = Counter(map(kind_of, texts))
            self.kinds.append(next((kind for kind in counts if 2 * counts[kind] > len(texts)), None))

    def is_prose(self, column: int) -> bool:
        texts = self._texts[column]
        return self.kinds[column] == "words" and sum(map(word_count, texts)) >= 3 * len(texts)

    def agreements(self, cells: Cells) -> int:
        """How many cells are a number, a date or an address in a column of such."""
        return sum(own == kind != "words" for own, kind in self._pairs(cells))

    def conflicts(self, cells: Cells) -> int:
        """How many cells are words in a column of numbers, dates or addresses, or the reverse."""
        return sum((own == "words") != (kind == "words") for own, kind in self._pairs(cells))

    def _pairs(self, cells: Cells) -> list[tuple[str, str]]:
        pairs = zip(self.kinds, map(kind_of, cells), strict=False)
        return [(own, kind) for kind, own in pairs if own and kind]

    def likeness(self, cells: Cells) -> int:
        """Above 0 for a row like these, below it for one like a header, and 0 if nothing shows which."""
        agreements, conflicts = self.agreements(cells), self.conflicts(cells)
        score = 2 * (agreements - conflicts) - usual_names(cells)
        # Beside a column's name, or where the others have numbers, a sentence may be a form's request.
        may_ask = not agreements and (conflicts or any(not is_guest(name) for name in _usual(cells)))
        for column, text in enumerate(map(_text, cells[: len(self.kinds)])):
            if self.kinds[column] != "words" or kind_of(text) != "words":
                continue
            is_sentence = bool(_SENTENCE_END.search(text))
            if text in self._texts[column]:
                score += 2
            elif _QUESTION.search(text):
                score -= 1
            elif is_sentence and (may_ask or self.is_prose(column)):
                score += 0 if may_ask else 2
            else:
                score += word_count(text) > (1 if is_sentence else 3 if self.is_prose(column) else 10)
        return score


@dataclass(frozen=True)
class Layout:
    """Where a grid's table starts.

    Attributes:
        start: The position among the rows of its header or, if it has none, of its widest first row.
        is_sure: False if the row is the header only because nothing shows it to be data.
        pattern: That of the rows below.
    """

    start: int
    has_header: bool
    is_sure: bool
    pattern: Pattern

    @classmethod
    def of(cls, rows: Sequence[Cells], expected: Collection[str], named: Collection[str] = ()) -> "Layout":
        """``named`` are those of the ``expected`` keys that an option gave."""
        start = _header_position(rows, expected)
        first, below = rows[start], rows[start + 1 :]
        others = [cells for cells in below if cells != first]
        pattern = Pattern([cells for cells in others if len(cells) >= width(first)] or others or rows[:start])
        names = [text for text in map(_text, first[:_COLUMNS]) if text]
        is_numbered = len(names) > 1 and names == [str(number) for number in range(len(names))]  # by pandas
        if is_numbered or matches(first, named) or 2 * matches(first, expected) >= len(names):
            return cls(start, True, True, pattern)
        # A lone row is its own pattern. Short reviews come again more often than a header does.
        likeness = pattern.likeness(first) if pattern.kinds else Pattern([first]).agreements(first)
        likeness = likeness or first in below
        # A review with one odd cell, such as "about 5" for its stars, can pass for a header.
        is_plain = likeness < 0 and not re.search(r"\d", "".join(names))
        is_sure = likeness > 0 or is_plain or matches(first, expected) + usual_names(first) > 0
        return cls(start, likeness <= 0, is_sure, pattern)


def _usual(cells: Cells) -> set[str]:
    return {
        name for name in map(_text, cells[:_COLUMNS]) if is_usual(name) and not re.search(r"\d|[.!]$", name)
    }


def usual_names(cells: Cells) -> int:
    """One alone counts only if it is the text's, since a short review may be such a word in some language."""
    names = _usual(cells)
    return len(names) if len(names) > 1 else sum(heading((name,)).kind == "text" for name in names)


def matches(cells: Cells, expected: Collection[str]) -> int:
    return len({column_key(cell) for cell in cells if isinstance(cell, str)}.intersection(expected))


def _header_position(rows: Sequence[Cells], expected: Collection[str]) -> int:
    """The row with the most expected names, else a row of names, else the first that is no title."""
    widths = list(map(width, rows))
    # Titles are narrower than the table, so rows after the first of the widest are data.
    candidates = range(widths.index(max(widths)) + 1)
    best = max(candidates, key=lambda position: (matches(rows[position], expected), widths[position]))
    if matches(rows[best], expected):
        return best
    counts = Counter(widths)
    usual = max(counts, key=lambda size: (size > 1, counts[size], size))
    # But a title with commas in it can look wider, and a header may have been sorted in among the rows.
    for position, cells in enumerate(rows):
        fewest = min(usual, 2) if position == widths.index(usual) else usual // 2 + 1
        is_named = widths[position] == usual and usual_names(cells) >= fewest
        if matches(cells, expected) > 1 or (is_named and set(map(kind_of, cells)) <= {None, "words"}):
            return position
    return next(position for position in candidates if widths[position] >= usual)
