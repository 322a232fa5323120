"""Sums over any run of an item's weeks. Most items have no review in most weeks, so only the rest is held."""

from typing import NamedTuple

import numpy as np


class Runs(NamedTuple):
    """Runs of weeks, each of one item, from ``start`` to before ``end``, and the same in cells."""

    item: np.ndarray
    start: np.ndarray
    end: np.ndarray
    start_cell: np.ndarray
    end_cell: np.ndarray

    def where(self, chosen: np.ndarray) -> "Runs":
        return Runs(*(column[chosen] for column in self))


class Grid:
    """The cells, each an item in a week, that hold a review.

    Args:
        items, weeks: Of each review, counted from 0.

    Attributes:
        item, week: Of each cell, in order.
        first: By item, the week of its first review.
    """

    def __init__(self, items: np.ndarray, weeks: np.ndarray) -> None:
        self.weeks = int(weeks.max()) + 1
        self._keys, self._cells = np.unique(items * self.weeks + weeks, return_inverse=True)
        self.item, self.week = np.divmod(self._keys, self.weeks)
        self.first = np.full(items.max() + 1, self.weeks)
        np.minimum.at(self.first, self.item, self.week)

    def runs(self, item: np.ndarray, start: np.ndarray, end: np.ndarray) -> Runs:
        cells = (np.searchsorted(self._keys, item * self.weeks + week) for week in (start, end))
        return Runs(item, start, end, *cells)

    def cells(self, values: np.ndarray | None = None) -> np.ndarray:
        """By cell, the sum of the reviews' values, or their number."""
        return np.bincount(self._cells, values)

    def weekly(self, cells: np.ndarray) -> np.ndarray:
        """By week, the sum over all items."""
        return np.bincount(self.week, cells)

    def own(self, cells: np.ndarray, runs: Runs) -> np.ndarray:
        """By run, the sum over its item's cells."""
        return _between(cells, runs.start_cell, runs.end_cell)

    def shop(self, weekly: np.ndarray, runs: Runs) -> np.ndarray:
        """By run, the sum over its weeks."""
        return _between(weekly, runs.start, runs.end)

    def others(self, cells: np.ndarray, runs: Runs) -> np.ndarray:
        """By run, the sum over the other items' cells."""
        return self.shop(self.weekly(cells), runs) - self.own(cells, runs)


def _between(values: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    sums = np.concatenate([[0], values.cumsum()])
    return sums[end] - sums[start]
