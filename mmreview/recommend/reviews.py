"""Who reviewed what, when and with how many stars: the quick first pass over an export."""

import contextlib
import math
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import dateutil.parser
import numpy as np

from mmreview.data.cells import ReviewReader, is_missing, rating_cell, text_cell
from mmreview.data.tables import Table
from mmreview.model.errors import InputError
from mmreview.model.preparers import checked_text
from mmreview.model.stars import parse_rating

_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d\d")  # what a spreadsheet saves of a barcode
_DAY_OR_MONTH = re.compile(r"\d\d?[/ -]\d\d?\b")  # with dots, the day is always first


@dataclass(frozen=True)
class Reviews:
    """The latest review of each user and item, in the table's order.

    Attributes:
        user_ids, item_ids: The ids that ``users`` and ``items`` ``[N]`` are positions in.
        rows: ``[N]``, each review's row in the table, from 1.
        ratings: ``[N]``, NaN where missing.
        times: ``[N]``, in any unit, and minus infinity where missing.
        repeats: How many earlier reviews of a pair were left out.
    """

    user_ids: list[str]
    item_ids: list[str]
    rows: np.ndarray
    users: np.ndarray
    items: np.ndarray
    ratings: np.ndarray
    times: np.ndarray
    repeats: int

    def __len__(self) -> int:
        return len(self.rows)


def read_views(
    table: Table, views: Mapping[str, str], rows: Container[int] | None = None
) -> Iterator[dict[str, Any]]:
    """The views of these rows, or of all. A photo that is refused stays in its list, as an error."""
    reader = ReviewReader(table, views)
    for number, row in enumerate(table, 1):
        if rows is None or number in rows:
            review, problems = reader.lenient(row)
            if problems:
                raise InputError(f"{table.name}, row {number}, column {problems[0]}")
            yield review


def read_reviews(table: Table, scale: Sequence[float], texts: Sequence[str]) -> Reviews:
    """Check each row's ids, rating, time and ``texts``, so that a mistake shows before the long work."""
    users: dict[str, int] = {}
    items: dict[str, int] = {}
    readers = [
        (table.column("user"), lambda cell: users.setdefault(read_id(cell), len(users))),
        (table.column("item"), lambda cell: items.setdefault(read_id(cell), len(items))),
        (
            table.find("rating"),
            lambda cell: math.nan if rating_cell(cell) is None else parse_rating(cell, scale),
        ),
        (table.find("time"), _read_time),
        *((table.column(name), lambda cell: len(checked_text(text_cell(cell) or ""))) for name in texts),
    ]

    def read(number: int, row: Mapping[Any, Any]) -> list[float]:
        values = []
        for column, reader in readers:
            try:
                values.append(reader(row.get(column)))
            except InputError as error:
                raise InputError(f"{table.name}, row {number}, column {column}: {error}") from None
        return values[:4]

    cells = np.fromiter((read(number, row) for number, row in enumerate(table, 1)), (np.float64, 4))
    if not len(cells):
        raise InputError(f"{table.name} has no rows")
    user, item, rating, time = cells.T
    newest_first = np.argsort(time, kind="stable")[::-1]
    pairs = user.astype(np.int64) * len(items) + item.astype(np.int64)
    kept = np.sort(newest_first[np.unique(pairs[newest_first], return_index=True)[1]])
    return Reviews(
        user_ids=list(users),
        item_ids=list(items),
        rows=kept + 1,
        users=user[kept].astype(np.int32),
        items=item[kept].astype(np.int32),
        ratings=rating[kept],
        times=time[kept],
        repeats=len(cells) - len(kept),
    )


def read_id(cell: Any) -> str:
    """An id as text. The 7.0 that a spreadsheet or a data frame makes of 7 is ``7``."""
    if is_missing(cell):
        raise InputError("the id is empty; fill it in or remove the row")
    whole = isinstance(cell, float | np.floating) and float(cell).is_integer()
    name = text_cell(int(cell) if whole else cell) or ""
    if (whole and abs(float(cell)) > 2**53) or _ROUNDED_NUMBER.fullmatch(name):
        raise InputError(f"the id {cell} has lost digits as a number; save the column as text")
    return name


def _read_time(cell: Any) -> float:
    if rating_cell(cell) is None:  # as for a rating, a word such as NULL is no value
        return -math.inf
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(number := float(cell)):
            return number
    text = str(cell).strip()
    if _DAY_OR_MONTH.match(text):
        raise InputError(f"{text[:40]!r} may start with the day or the month; write dates as 2024-03-31")
    with contextlib.suppress(ValueError, OverflowError):
        if (moment := _parse_date(text)).year > datetime.min.year:
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    raise InputError(f"{text[:40]!r} is not a time; write a number or 2024-03-31 18:30")


def _parse_date(text: str) -> datetime:
    """Without a year, it is in the year 1. A time zone's name counts only by the offset beside it."""
    try:
        return datetime.fromisoformat(text)  # far quicker, which a million rows notice
    except ValueError:
        dotted = "." in text[:3]
        return dateutil.parser.parse(
            text, default=datetime.min, dayfirst=dotted, tzinfos=lambda _, shift: shift
        )
