"""Tell a grid's header from its titles and its data, by what the cells look like."""

import datetime
import functools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import regex

from mmreview.data.columns.fields import is_blank
from mmreview.data.columns.headings import column_key, heading, is_usual
from mmreview.data.columns.photos import is_photo_name, is_url
from mmreview.model.scripts import UNSPACED

Cells: TypeAlias = Sequence[object]
Kind: TypeAlias = Literal["number", "date", "address", "email", "truth", "words"]

_KINDS: dict[Kind, re.Pattern[str]] = {
    "date": re.compile(
        r"(\d{1,4}([-/.])\w{1,3}\2\d{2,4}|\d{4} ?[年년] ?\d\d? ?[月월] ?\d\d? ?[日일]"
        r"|(\w+, )?(\d\d?\.? (de )?\w+\.?( de)?|\w+\.? \d\d?\w{0,2}),? \d{4})(,?[T ](at )?\d\d?:.{0,30})?"
    ),
    "number": re.compile(
        r"(?i)[-+]?\d+([.,]\d+)*(e[-+]?\d+)?( ?(%|stars?|(/|out of) ?\d+( stars)?))?|[★⭐][★⭐☆\ufe0f]*"
    ),
    "email": re.compile(r"[^@\s]+@[^@\s]+\.\w+"),
    "truth": re.compile(r"(?i)true|false|yes|no"),
}
_UNSPACED_LETTER = regex.compile(f"[{UNSPACED}]")
_CHARACTERS = 300
_COLUMNS = 200
_TITLE_ROWS = 10
_SENTENCE_END = re.compile(r"[.!…。！।۔\u2600-\u27bf\U0001f300-\U0001faff]\W*$")
_QUESTION_END = re.compile(r"[?？؟:：*]$")  # A form's export is headed by its questions.


def width(cells: Cells) -> int:
    """The number of cells up to the last one that holds something."""
    for position in range(len(cells), 0, -1):
        cell = cells[position - 1]
        if cell is not None and not (isinstance(cell, str) and not cell.strip()):
            return position
    return 0


def _text(cell: object) -> str:
    return "" if is_blank(cell) else str(cell)[:_CHARACTERS].strip()


def kind_of(cell: object) -> Kind | None:
    if isinstance(cell, datetime.date):
        return "date"
    return _kind(text) if (text := _text(cell)) else None


@functools.lru_cache(maxsize=4096)
def _kind(text: str) -> Kind:
    if is_url(text) or (text.count(" ") < 3 and is_photo_name(text)):
        return "address"
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(text)), "words")


def word_count(text: str) -> float:
    """With two letters to a word in scripts that have no spaces."""
    return max(len(text.split()), len(_UNSPACED_LETTER.findall(text)) / 2)


class Pattern:
    """What each column holds in some rows, with which another row can be compared.

    Attributes:
        kinds: That of most of each column's cells, or None if it is empty or mixed.
    """

    def __init__(self, rows: Sequence[Cells]) -> None:
        size = min(max(map(len, rows), default=0), _COLUMNS)
        self._texts = [[t for row in rows if n < len(row) and (t := _text(row[n]))] for n in range(size)]
        self.kinds: list[Kind | None] = []
        for texts in self._texts:
            counts = Counter(map(kind_of, texts))
            self.kinds.append(next((kind for kind in counts if 2 * counts[kind] > len(texts)), None))

    def is_prose(self, column: int) -> bool:
        texts = self._texts[column]
        return self.kinds[column] == "words" and sum(map(word_count, texts)) >= 3 * len(texts)

    def agreements(self, cells: Cells) -> int:
        """How many cells are a number, a date or an address in a column of such."""
        return sum(
            kind not in (None, "words") and kind_of(cell) == kind
            for cell, kind in zip(cells, self.kinds, strict=False)
        )

    def conflicts(self, cells: Cells) -> int:
        """How many cells are words in a column of numbers, dates or addresses, or the reverse."""
        return sum(
            kind is not None and kind_of(cell) is not None and (kind_of(cell) == "words") != (kind == "words")
            for cell, kind in zip(cells, self.kinds, strict=False)
        )

    def likeness(self, cells: Cells) -> int:
        """Above 0 for a row like these, below it for one like a header, and 0 if nothing shows which."""
        score = 2 * (self.agreements(cells) - self.conflicts(cells))
        for column, text in enumerate(map(_text, cells[: len(self.kinds)])):
            if self.kinds[column] != "words" or kind_of(text) != "words":
                continue
            is_sentence = bool(_SENTENCE_END.search(text))
            if self._texts[column].count(text) or (is_sentence and self.is_prose(column)):
                score += 2
            elif _QUESTION_END.search(text) or (is_usual(text) and not any(map(str.isdigit, text))):
                score -= 1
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
    def of(cls, rows: Sequence[Cells], expected: Collection[str]) -> "Layout":
        start = _header_position(rows, expected)
        first = rows[start]
        below = [cells for cells in rows[start + 1 :] if cells != first]
        whole = [cells for cells in below if len(cells) >= width(first)]
        pattern = Pattern(whole or below or rows[:start])
        names = [text for text in map(_text, first[:_COLUMNS]) if text]
        is_numbered = len(names) > 1 and names == [str(number) for number in range(len(names))]  # by pandas
        if is_numbered or 2 * matches(first, expected) >= len(names):
            return cls(start, True, True, pattern)
        likeness = pattern.likeness(first)
        if not any(pattern.kinds):  # A lone row.
            likeness = sum(kind_of(name) != "words" or bool(_SENTENCE_END.search(name)) for name in names)
            likeness -= usual_names(names)
        if not likeness and first in rows[start + 1 :] and not usual_names(names):
            likeness = 1  # Short reviews come again more often than a header does.
        # A review with one odd cell, such as "about 5" for its stars, can pass for a header.
        are_plain = not any(re.search(r"\d", name) for name in names) or usual_names(names)
        is_sure = likeness > 0 or matches(first, expected) or (likeness < 0 and are_plain)
        return cls(start, likeness <= 0, bool(is_sure), pattern)


def usual_names(cells: Iterable[object]) -> int:
    return len({cell for cell, _ in zip(cells, range(_COLUMNS), strict=False) if is_usual(cell)})


def matches(cells: Cells, expected: Collection[str]) -> int:
    return len({column_key(cell) for cell in cells if isinstance(cell, str)}.intersection(expected))


def _header_position(rows: Sequence[Cells], expected: Collection[str]) -> int:
    """The row that names the most expected columns, else the first that is as wide as most rows are."""
    widths = list(map(width, rows))
    # Titles are narrower than the table, so rows after the first of the widest are data.
    candidates = range(widths.index(max(widths)) + 1)
    best = max(candidates, key=lambda position: (matches(rows[position], expected), widths[position]))
    if matches(rows[best], expected):
        return best
    for position, cells in enumerate(rows):
        if matches(cells, expected) > 1:  # A title with commas in it can look wider than the table.
            return position
    counts = Counter(widths)
    usual = max(counts, key=lambda size: (size > 1, counts[size], size))
    first = next(position for position in candidates if widths[position] >= usual)
    for position, cells in enumerate(rows[:_TITLE_ROWS]):
        if widths[position] == usual and usual_names(cells) > 1 and usual not in widths[:position]:
            return position
    if not usual_names(rows[first]):  # A title as wide as the table, or a header that was sorted into it.
        return next((position for position, cells in enumerate(rows) if _only_names(cells, usual)), first)
    return first


def _only_names(cells: Cells, size: int) -> bool:
    """Whether a row has words alone, most of them usual names, of which one is the text's."""
    names = list(map(_text, cells[: min(size, _COLUMNS)]))
    usual = [name for name in names if is_usual(name) and not re.search(r"[\d.!]", name)]
    is_named = 2 * len(usual) > len(names) and any(heading((name,)).kind == "text" for name in usual)
    return is_named and width(cells) == size and all(kind_of(name) in (None, "words") for name in names)
