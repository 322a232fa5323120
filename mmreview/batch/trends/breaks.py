"""The items whose volume or rating broke with their own past."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from mmreview.batch.trends.arrays import UNKNOWN, WEEK, ReviewArrays, date_of
from mmreview.batch.trends.changes import MIN_PAST, MIN_REVIEWS, Changes, rating_changes, volume_changes
from mmreview.batch.trends.grid import Grid, Runs

BREAKS_SHOWN = 20
_LENGTHS = (1, 2, 4, 8)  # of the runs, in weeks; a quiet item needs several to show anything
_FALSE_ALARMS = 0.01  # the chance that a steady shop lists anything

Kind: TypeAlias = Literal["volume", "rating"]


@dataclass(frozen=True)
class Figures:
    """Some reviews in some weeks."""

    reviews: int
    weeks: int
    ratings: int
    mean: float | None

    @property
    def weekly(self) -> float:
        return self.reviews / self.weeks


@dataclass(frozen=True)
class Break:
    """An item's figures from the ``first`` day to the ``last`` and before that, and the other items'."""

    item: str
    kind: Kind
    rose: bool
    first: date
    last: date
    during: Figures
    before: Figures
    others_during: Figures
    others_before: Figures


@dataclass(frozen=True)
class Breaks:
    """The latest few, of ``found`` in all, among the ``items`` that have enough of a past to compare with."""

    shown: list[Break]
    found: int = 0
    items: int = 0


class _Found(NamedTuple):
    """A break in the grid's numbers. ``past`` is the week in which its past starts."""

    chance: float
    item: int
    past: int
    start: int
    end: int
    rose: bool
    kind: Kind


def breaks_of(arrays: ReviewArrays) -> Breaks:
    """Bonferroni's correction covers every item, week, length of run and kind of break."""
    dated = arrays.dated
    if not dated.any():
        return Breaks([])
    monday, last_day = arrays.days[dated].min() // WEEK * WEEK, arrays.days.max()
    # Reviews without an item are a part of the shop, as item 0.
    items, ratings = arrays.items[dated] - UNKNOWN, arrays.ratings[dated]
    grid = Grid(items, (arrays.days[dated] - monday) // WEEK)
    weeks_tested = (grid.weeks - grid.first - MIN_PAST).clip(0) * (np.bincount(items) >= MIN_REVIEWS)
    weeks_tested[0] = 0
    if not weeks_tested.any():
        return Breaks([])

    low, high = arrays.scale.low, arrays.scale.high
    level = _FALSE_ALARMS / (2 * len(_LENGTHS) * weeks_tested.sum())
    volumes, means = [], []
    for runs in _runs(grid, weeks_tested > 0):
        volumes.append(volume_changes(grid, runs, (last_day + 1 - monday) // WEEK))
        means.append(rating_changes(grid, runs, ((ratings - low) / (high - low)).clip(0, 1)))
    found = [*_strongest("volume", volumes, level), *_strongest("rating", means, level)]
    found.sort(key=lambda one: (-one.end, one.chance))
    cells = grid.cells(), grid.cells(~np.isnan(ratings)), grid.cells(np.nan_to_num(ratings))

    def described(one: _Found) -> Break:
        runs = grid.runs(*np.array([(one.item, one.start, one.end), (one.item, one.past, one.start)]).T)
        own, others = ([sums(values, runs) for values in cells] for sums in (grid.own, grid.others))
        first, last = date_of(monday + one.start * WEEK), date_of(min(monday + one.end * WEEK - 1, last_day))
        name = arrays.names[one.item + UNKNOWN]
        return Break(name, one.kind, one.rose, first, last, *_figures(runs, *own), *_figures(runs, *others))

    return Breaks([described(one) for one in found[:BREAKS_SHOWN]], len(found), int((weeks_tested > 0).sum()))


def _runs(grid: Grid, tested: np.ndarray) -> Iterator[Runs]:
    """Of each length, those that start in a week with a review or right after one, as any change does."""
    chosen = tested[grid.item]
    keys = grid.item[chosen] * (grid.weeks + 1) + grid.week[chosen]
    after = np.setdiff1d(keys + 1, keys, assume_unique=True)
    item, start = np.divmod(np.sort(np.concatenate([keys, after])), grid.weeks + 1)
    for length in _LENGTHS:
        yield grid.runs(item, start, start + length).where(start + length <= grid.weeks)


def _strongest(kind: Kind, changes: list[Changes], level: float) -> list[_Found]:
    """Of an item's significant runs that overlap or touch, and go the same way, the least likely."""
    found: dict[tuple[int, bool], list[_Found]] = defaultdict(list)
    for runs, past, rose, chance in changes:
        columns = chance, runs.item, past.start, runs.start, runs.end, rose
        for values in zip(*(column[chance < level].tolist() for column in columns), strict=True):
            one = _Found._make((*values, kind))
            found[one.item, one.rose].append(one)
    strongest: list[_Found] = []
    for alike in found.values():
        reach = -1
        for one in sorted(alike, key=lambda one: one.start):
            strongest.append(one if one.start > reach else min(one, strongest.pop()))
            reach = max(reach, one.end)
    return strongest


def _figures(runs: Runs, reviews: np.ndarray, ratings: np.ndarray, sums: np.ndarray) -> Iterator[Figures]:
    for weeks, count, rated, total in zip(runs.end - runs.start, reviews, ratings, sums, strict=True):
        yield Figures(int(count), int(weeks), int(rated), float(total / rated) if rated else None)
