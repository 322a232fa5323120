"""The topics that recent reviews praise, or complain of, more or less often than earlier ones."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom

from mmreview.batch.trends.arrays import WEEK, date_of
from mmreview.batch.trends.changes import MIN_REVIEWS
from mmreview.summarize.records import Change, Period, Statement

FALSE_ALARMS = 0.01  # the chance that a steady shop lists anything
_MIN_COUNT = 5  # of a statement's reviews; fewer are no news
_MIN_ODDS = 1.5  # the odds ratio from which a change matters, however sure a smaller one is
_MIN_Z = 2  # Below this no exact test would pass, so none is worked out.
_GROWTH = 1.5  # from one recent period's reviews to the next's


class Dated(NamedTuple):
    """A reliable review with words and a time. It is compared only with those of its ``group``."""

    row: int
    day: int
    length: int
    group: int


class History:
    """An item's reviews, or the export's, in the order of their days.

    Attributes:
        tests: How many it makes, for Bonferroni's correction.
    """

    def __init__(self, reviews: Sequence[Dated], statements: Sequence[Statement]) -> None:
        ordered = np.array(sorted(reviews, key=lambda one: one.day), int).reshape(-1, len(Dated._fields))
        self._rows, self._days, self._lengths, groups = ordered.T
        self._groups = np.unique(groups, return_inverse=True)[1]
        self._said = {(one.topic, one.praises): one.rows for one in statements}
        self._tested = [one for one in statements if one.has_topic and one.count >= _MIN_COUNT]
        self._starts = sorted(set(_starts(self._days)))
        self.tests = 2 * len(self._starts) * len(self._tested)

    def changes(self, level: float, ids: Mapping[int, str]) -> list[Change]:
        """Those whose chance is below ``level``, each in the period that shows it best."""
        found = []
        for one in self._tested if self._starts else ():
            says = np.isin(self._rows, one.rows)
            tests = itertools.product(self._starts, (True, False))
            chance, start, rose = min((self._chance(says, *test), *test) for test in tests)
            opposite = np.isin(self._rows, self._said.get((one.topic, not one.praises), ()))
            if chance < level and _holds(says, opposite, start, rose):
                periods = (self._period(says, part, ids) for part in (slice(start, None), slice(start)))
                found.append(Change(one.topic or "", one.praises, rose, next(periods), next(periods), chance))
        return sorted(found, key=lambda one: one.chance)

    def _chance(self, says: np.ndarray, start: int, rose: bool) -> float:
        """Fisher's exact test, summed over the groups, that one period says it more often than the other.

        Longer reviews say more of everything, so a period whose reviews are twice as long counts as twice as
        many.
        """
        is_high = (np.arange(len(says)) >= start) == rose
        high, low = (
            np.array([np.bincount(self._groups, own * one) for one in (1, says, self._lengths)])
            for own in (is_high, ~is_high)
        )
        if not (shared := high[0] * low[0] > 0).any():
            return 1.0
        (size, count, length), (other_size, other_count, other_length) = high[:, shared], low[:, shared]
        share = size / (size + other_size)
        longer = length @ (1 - share) / (other_length @ share)
        size = np.diff((size.cumsum() * max(longer, 1) + 0.5) // 1, prepend=0)
        reviews, saying = size + other_size, count + other_count
        # Mantel and Haenszel's odds ratio, and their statistic.
        odds = count @ ((other_size - other_count) / reviews)
        other_odds = other_count @ ((size - count) / reviews)
        variance = size * other_size * saying * (reviews - saying) / (reviews**2 * (reviews - 1))
        if odds <= _MIN_ODDS * other_odds or odds - other_odds < _MIN_Z * np.sqrt(variance.sum()):
            return 1.0
        tables = np.array([reviews, saying, size], int).T[saying > 0]
        each = (hypergeom.pmf(np.arange(min(table[1:]) + 1), *table) for table in tables)
        return float(functools.reduce(np.convolve, each)[int(count.sum()) :].sum())

    def _period(self, says: np.ndarray, part: slice, ids: Mapping[int, str]) -> Period:
        days, rows = self._days[part], tuple(sorted(self._rows[part][says[part]].tolist()))
        return Period(date_of(days[0]), date_of(days[-1]), len(days), rows, tuple(ids[row] for row in rows))


def _starts(days: np.ndarray) -> Iterator[int]:
    """Where a recent period may begin. It has whole days, at least a week, and enough reviews before it."""
    size = float(MIN_REVIEWS)
    while size < len(days):
        if (start := int(np.searchsorted(days, min(days[-int(size)], days[-1] - WEEK + 1)))) >= MIN_REVIEWS:
            yield start
        size *= _GROWTH


def _holds(says: np.ndarray, opposite: np.ndarray, start: int, rose: bool) -> bool:
    """Whether the plain counts show it, it has not passed, and the topic is not only spoken of more or less.

    Half of the change must be left in the period's latest third, and without that of the ``opposite`` side.
    """
    sign, latest = 1 if rose else -1, max(MIN_REVIEWS, (len(says) - start) // 3)
    change, other = (sign * (one[start:].mean() - one[:start].mean()) for one in (says, opposite))
    lately = sign * (says[-latest:].mean() - says[:start].mean())
    return bool(change > 0 and min(lately, change - other) >= change / 2)
