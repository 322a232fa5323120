"""Who reviewed what, when and with how many stars: the quick first pass over an export."""

import math
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from mmreview.batch.audit.input import AuditInput
from mmreview.batch.summary import plural
from mmreview.checks.cleaning.stock import Stock
from mmreview.checks.interface import whole_id
from mmreview.checks.stars.scales import Scale
from mmreview.data.cells import Review, ReviewReader, id_cell, rating_cell, text_cell
from mmreview.data.columns.fields import INPUT_COLUMNS, Column
from mmreview.data.columns.times import TimeReader, as_number
from mmreview.data.faults import noting_faults, whole_rows
from mmreview.data.notes import Note, Notes
from mmreview.data.tables import Table
from mmreview.model.errors import InputError, OptionError, checked_text
from mmreview.model.ratings import read_rating

_SAMPLE = 100
_NAME_WORDS = 4  # at most, in a cell that is no sentence
_LIKE = 0.75  # of the way up the scale: four stars of five
_ROWS_NOTED = 10
# Why a row is not used, by the name of its count. The first that holds is given.
CAUSES = {
    "unreadable_rows": "cut short, or no review",
    "missing_users": "no user, or a shared or masked name",
    "missing_items": "no item",
    "zero_ratings": "a rating of 0",
    "repeated_pairs": "the user reviewed the item again",
}


@dataclass(frozen=True)
class Reviews:
    """The latest review of each user and item, in the table's order.

    Attributes:
        user_ids, item_ids: The ids that ``users`` and ``items`` ``[N]`` are positions in.
        rows: ``[N]``, each review's row in the table, from 1.
        ratings: ``[N]``, NaN where missing.
        times: ``[N]``, in any unit, and minus infinity where missing.
    """

    user_ids: list[str]
    item_ids: list[str]
    rows: np.ndarray
    users: np.ndarray
    items: np.ndarray
    ratings: np.ndarray
    times: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def only(self, kept: np.ndarray) -> "Reviews":
        """Some of the reviews, with the same ids."""
        arrays = (self.rows, self.users, self.items, self.ratings, self.times)
        return Reviews(self.user_ids, self.item_ids, *(array[kept] for array in arrays))

    def with_items(self, names: Iterable[str]) -> "Reviews":
        """The same reviews, and after their items any others of these."""
        return replace(self, item_ids=list(dict.fromkeys([*self.item_ids, *names])))

    def likes(self, preference: np.ndarray, scale: Sequence[float]) -> np.ndarray:
        """``[N]``: whether the stars or, without any, the words make the review a like."""
        places = (self.ratings - scale[0]) / (scale[1] - scale[0])
        return np.where(np.isnan(places), preference >= 0.5, places >= _LIKE)

    @cached_property
    def known(self) -> np.ndarray:
        """``[I]``: whether the item has a review."""
        return np.bincount(self.items, minlength=len(self.item_ids)) > 0

    @cached_property
    def in_order(self) -> np.ndarray:
        """``[N]``: the positions by user, then by time, then by row."""
        return np.lexsort((self.times, self.users))


@dataclass(frozen=True)
class Ledger:
    """What became of a table's rows.

    Attributes:
        unused: The rows that are not among its `Reviews`. A user or an item that they lack is empty.
        causes: By cause, the numbers of those rows, and of the reviews that are not reliable.
        ids: Each row's own id, if the table has a column of them.
    """

    unused: Reviews
    causes: dict[str, list[int]]
    ids: list[str | None]

    def id_of(self, row: int) -> str | None:
        return self.ids[row - 1] if self.ids else None

    def note(self, notes: Notes) -> None:
        for cause, rows in self.causes.items():
            named = (f"{row} (id {own[:60]})" if (own := self.id_of(row)) else str(row) for row in rows)
            first = ", ".join(islice(named, _ROWS_NOTED))
            advice = ", among others; `mmreview recommend reviews` lists them all" * (len(rows) > _ROWS_NOTED)
            notes.add(Note(f"Left out {_counted(cause, rows)}: row{'s' * (len(rows) > 1)} {first}", advice))


def _counted(cause: str, rows: Sequence[int]) -> str:
    return f"{plural(len(rows), 'row')} ({cause})"


def read_views(
    table: Table, views: Mapping[str, str], rows: Container[int] | None = None
) -> Iterator[Review]:
    """The views of these rows, or of all. A photo that is refused stays in its list, as an error."""
    reader = ReviewReader(table, views)
    for number, row in whole_rows(table, table.notes):
        if rows is None or number in rows:
            review, problems = reader.lenient(row)
            if problems:
                raise InputError(f"{table.name}, row {number}, column {problems[0]}")
            yield review


def read_words(source: AuditInput, views: Mapping[str, str], rows: Container[int]) -> Iterator[Review]:
    """`read_views`, with the author's own words in ``title`` and ``text``, which has all the boxes."""
    vectors = read_views(source.table, {name: kind for name, kind in views.items() if kind != "text"}, rows)
    items = (item for number, item in enumerate(source, 1) if number in rows)
    for review, others in zip(map(source.review, items), vectors, strict=True):
        words = {"title": review.title, "text": review.body}
        yield others | {name: text for name, text in words.items() if text and name in views}


def read_reviews(
    table: Table, taken: Scale, texts: Sequence[str], stock: Stock
) -> tuple[Reviews, Ledger, list[float]]:
    """Check each row's ids, rating, time and ``texts``, so that a mistake shows before the long work.

    The scale's two ends are returned. One that was not given reaches down to a half star, if there is one.
    """
    readers: list[tuple[Column | None, Callable[[object], object]]] = [
        (table.column("user"), lambda cell: stock.account(id_cell(cell))),
        (table.column("item"), id_cell),
        (table.find("rating"), _read_rating),
        (table.find("time"), _time_reader(table)),
        *((table.column(name), lambda cell: checked_text(text_cell(cell) or "")) for name in texts),
    ]
    # By id without a ".0", its position and its first spelling.
    users: dict[str | None, tuple[int, str]] = {None: (0, "")}
    items = users.copy()
    id_reader, ids = ReviewReader(table, {"id": "id"} if "id" in table.found else {}), list[str | None]()

    def read() -> Iterator[tuple[object, ...]]:
        for number, row in enumerate(noting_faults(table, table.notes), 1):
            values: list[Any] = []
            for column, reader in readers:
                try:
                    values.append(reader(column.read(row) if column and not row.fault else None))
                except InputError as error:
                    raise error.at(f"{table.name}, row {number}, column {column}") from None
            if id_reader.views:
                ids.append(id_reader.lenient(row)[0].get("id"))
            pairs = zip((users, items), values, strict=False)
            positions = (seen.setdefault(whole_id(name), (len(seen), name))[0] for seen, name in pairs)
            yield number, bool(row.fault), *positions, *values[2], values[3]

    row, fault, user, item, rating, top, time = np.fromiter(read(), (np.float64, 7)).T
    row, named = row.astype(np.int64), (user > 0) & (item > 0)
    lowest = rating[named & (rating > 0)].min(initial=taken.low)
    scale = [taken.low if taken.grounds == "given" else float(lowest), taken.high]
    zero = (rating == 0) & (scale[0] > 0)  # which data dumps hold
    usable = np.flatnonzero(named & ~zero)
    _check_ratings(table, row[usable], rating[usable], top[usable], scale)
    newest_first = usable[np.argsort(time[usable], kind="stable")[::-1]]
    pairs = user.astype(np.int64) * len(items) + item.astype(np.int64)
    kept = np.isin(row, row[newest_first[np.unique(pairs[newest_first], return_index=True)[1]]])
    why = np.select([fault > 0, user == 0, item == 0, zero, ~kept], range(len(CAUSES)), -1)
    causes = {cause: rows for n, cause in enumerate(CAUSES.values()) if (rows := row[why == n].tolist())}
    if not kept.any():
        counted = ", ".join(_counted(*one) for one in causes.items())
        raise InputError(f"{table.name} has no rows" + (counted and f" that can be used: {counted}"))

    def reviews(some: np.ndarray) -> Reviews:
        (user_ids, own), (item_ids, of) = _numbered(users, user[some]), _numbered(items, item[some])
        return Reviews(user_ids, item_ids, row[some], own, of, rating[some], time[some])

    return reviews(kept), Ledger(reviews(~kept), causes, ids), scale


def _numbered(
    seen: Mapping[str | None, tuple[int, str]], positions: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """The ids that are in use, as they first come, and the positions among those."""
    names = [name for _, name in seen.values()]
    used, first, positions = np.unique(positions.astype(np.int32), return_index=True, return_inverse=True)
    order = np.argsort(first)
    return [names[one] for one in used[order]], np.argsort(order)[positions].astype(np.int32)


def _check_ratings(
    table: Table, rows: np.ndarray, values: np.ndarray, tops: np.ndarray, scale: Sequence[float]
) -> None:
    low, high = scale
    for wrong in np.flatnonzero((values < low) | (values > high) | (np.abs(tops - high) > 1e-6))[:1]:
        written = f"{values[wrong]:g}" + ("" if np.isnan(tops[wrong]) else f"/{tops[wrong]:g}")
        raise OptionError(
            f"{table.name}, row {rows[wrong]:.0f}, column {table.find('rating')}: The rating {written} "
            f"is not on the scale of {low:g} to {high:g}",
            "; correct it, or name the scale with --scale.",
            "scale",
        )


def read_id(cell: object) -> str:
    if (name := id_cell(cell)) is None:
        raise InputError("the id is empty")
    return name


def note_ids_alone(table: Table) -> None:
    """For a table without stars and without words. If a column holds sentences, it was overlooked."""
    read = {str(column) for name in INPUT_COLUMNS if (column := table.find(name))}
    cells = ((name, cell) for row in islice(table, _SAMPLE) for name, cell in row.items() if name not in read)
    prose = next(
        (name for name, cell in cells if isinstance(cell, str) and len(cell.split()) > _NAME_WORDS), None
    )
    if prose and "text" not in table.renames:
        raise OptionError(
            f"{table.name}: found neither text nor stars",
            f"; name them, as in --text-column {prose!r} and "
            "--rating-column, or fit on who bought what alone with --column text=",
            "columns",
        )
    cause = "It has neither text nor stars, so no review is checked and all count the same"
    advice = "; if it has them, name them with --text-column and --rating-column"
    table.notes.add(Note(cause, advice, "columns"))


def _read_rating(cell: object) -> tuple[float, float]:
    """Its value and the top of its scale, each NaN if it is not given."""
    if rating_cell(cell) is None:
        return math.nan, math.nan
    rating = read_rating(cell)
    return rating.value, math.nan if rating.top is None else rating.top


def _time_reader(table: Table) -> Callable[[object], float]:
    """Numbers stay in their own unit, in which `export` writes them again."""
    seconds = table.times() if table.find("time") else TimeReader()

    def read(cell: object) -> float:
        time = seconds(cell) if (number := as_number(cell)) is None else number
        return -math.inf if time is None else time

    return read
