"""Where a row keeps a value: in a column, inside nested records, or spread over several columns."""

import contextlib
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np

from mmreview.model.errors import is_missing

# The input columns, each with the modality that `ReviewReader` reads it as.
INPUT_COLUMNS = {
    "text": "text",
    "title": "text",
    "pros": "text",
    "cons": "text",
    "rating": "rating",
    "image": "image",
    "user": "id",
    "item": "id",
    "item_title": "text",
    "item_image": "image",
    "item_category": "text",
    "time": "time",
    "id": "id",
}
BOXES = {"pros": "Liked", "cons": "Disliked"}  # of a form, with their labels on a page
ANY_LANGUAGE = "*"  # As a key, whichever a record of translations has first.
_NOTHING = frozenset({"", "na", "n/a", "#n/a", "nan", "nat", "<na>", "none", "null", "\\n", "-"})
_GUESTS = frozenset({"0", "0.0", "-1", "guest"})
_ANONYMOUS = re.compile(
    r"(an? )?(anonym\w*|(verified|amazon|kindle|google|etsy) (buyer|customer|user|reviewer)|customer|guest)"
)
_THE_SHOP = re.compile(r"(?i)(^|[-_ ])(shop|site|store)[-_ ]reviews?$")
_WRITTEN_RECORDS = re.compile(r'\s*(\[\s*)?\{\s*"')

Record = Mapping[str, Any]
Keys = tuple[str, ...]  # A column's name, then the keys that lead into its records.
Merge = Literal["first", "person", "lines", "list"]


def is_blank(cell: object) -> bool:
    """Like ``is_missing``, for cells in which a word such as NULL can't be a real value."""
    return is_missing(cell) or (isinstance(cell, str) and len(cell) < 20 and cell.strip().lower() in _NOTHING)


def is_guest(cell: object) -> bool:
    """Whether an account's id is what shops write for someone who has no account."""
    return is_blank(cell) or str(cell).strip().lower() in _GUESTS


def unpacked(cell: object) -> object:
    """The records that a flat format holds as JSON text, or else the cell."""
    if isinstance(cell, str) and _WRITTEN_RECORDS.match(cell):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell.tolist() if isinstance(cell, np.ndarray) and cell.dtype == object else cell


def values_at(cell: object, keys: Sequence[str]) -> Iterator[object]:
    """The values under ``keys``. A list on the way gives one for each of its records."""
    if not keys:
        yield cell
        return
    cell = unpacked(cell)
    for record in cell if isinstance(cell, list | tuple) else [cell]:
        if isinstance(record, Mapping) and keys[0] == ANY_LANGUAGE:
            yield next((value for value in record.values() if not is_missing(value)), None)
        elif isinstance(record, Mapping) and keys[0] in record:
            yield from values_at(record[keys[0]], keys[1:])


class Column(str):
    """A column's name, which also knows how to read a value that is nested or has several columns.

    Attributes:
        places: The keys of each place that it reads.
        merge: What it makes of their values: the ``first`` that is there, the first that names a
            ``person``, a text with all as its ``lines``, or a ``list``.
    """

    places: tuple[Keys, ...]
    merge: Merge

    def __new__(cls, name: str, places: Sequence[Keys] = (), merge: Merge = "first") -> Self:
        column = super().__new__(cls, name)
        column.places, column.merge = tuple(places) or ((name,),), merge
        return column

    @classmethod
    def of(cls, places: Sequence[Keys], merge: Merge = "first") -> Self:
        """Named as an option would name it: ``reviewer.email``, ``photos/*`` or ``pros + cons``."""
        names = [".".join(map(str, keys)) for keys in places]
        patterns = [re.sub(r"\d+", "*", name) for name in names]
        shown = [p if patterns.count(p) > 1 else name for name, p in zip(names, patterns, strict=True)]
        return cls((" or " if merge == "person" else " + ").join(dict.fromkeys(shown)), places, merge)

    def read(self, row: Record) -> Any:
        """The value in a row of the table, or in a copy of one."""
        if self.merge == "first" and len(self.places) == len(self.places[0]) == 1:
            return dict.get(row, self.places[0][0]) if isinstance(row, dict) else row.get(self.places[0][0])
        values = [value for keys in self.places for value in values_at(row, keys) if not is_missing(value)]
        if self.merge == "list":
            lists = (v if isinstance(v, list | tuple) else [v] for v in map(unpacked, values))
            return [value for listed in lists for value in listed]
        if self.merge == "lines" and all(isinstance(value, str | int | float) for value in values):
            return "\n".join(map(str, values)) or None
        if self.merge == "person":
            values = [value for value in values if not is_blank(value)]
            values = [value for value in values if len(self.places) == 1 or not is_guest(value)]
            values = [value for value in values if not _ANONYMOUS.fullmatch(str(value).strip().lower())]
        return values[0] if values else None


class ListingColumn(Column):
    """A column about the item. It is empty in a review of the shop itself, which has no item.

    Attributes:
        witnesses: The columns that may show such a review, as by ``yotpo_site_reviews`` or "Shop Reviews".
        nothing: The ids that stand for no item in the first of them.
    """

    witnesses: Sequence[Column] = ()
    nothing: Collection[str] = ()

    def read(self, row: Record) -> Any:
        cells = [str(column.read(row))[-100:].strip() for column in self.witnesses]
        is_shop = any(map(_THE_SHOP.search, cells)) or any(cell in self.nothing for cell in cells[:1])
        return None if is_shop else super().read(row)


class Row(dict[str, Any]):
    """A table's row. It holds the file's columns, and also answers to a ``Column`` that is none of them.

    Attributes:
        fault: Why the reader could not read it whole, if so. Its cells are then no review.
    """

    fault: str | None = None

    def __missing__(self, key: str) -> Any:
        if not isinstance(key, Column):
            raise KeyError(key)
        return key.read(self)

    def get(self, key: str, default: Any = None, /) -> Any:
        return key.read(self) if isinstance(key, Column) else super().get(key, default)
