"""Reviews, mean rating and flags by week, and by quarter where the weeks are too many to draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import numpy as np

from mmreview.batch.trends.arrays import WEEK, ReviewArrays, date_of, day_of

_WEEKS_DRAWN = 104  # which leaves each three pixels on a phone
_FEW_RATINGS = 5  # Below this, one review can move the mean by a quarter of the scale.
_QUARTER = 3


@dataclass(frozen=True)
class Period:
    """A week or a quarter. It is ``partial`` if the first review is later in it, or the last one earlier."""

    label: str
    reviews: int
    flagged: int
    ratings: int
    mean: float | None
    partial: bool

    @property
    def is_faint(self) -> bool:
        """Whether its mean rests on few ratings."""
        return self.ratings < _FEW_RATINGS


@dataclass(frozen=True)
class Periods:
    """Every period from the ``first`` review's day to the ``last``, empty ones included."""

    first: date
    last: date
    weeks: list[Period]
    quarters: list[Period]

    @property
    def latest_weeks(self) -> list[Period]:
        return self.weeks[-_WEEKS_DRAWN:]


def periods_of(arrays: ReviewArrays) -> Periods | None:
    """None if no review has a time."""
    days = arrays.days[arrays.dated]
    if not len(days):
        return None
    first, last = date_of(days.min()), date_of(days.max())
    mondays = range(days.min() // WEEK * WEEK, days.max() + WEEK + 1, WEEK)
    weeks = _between(arrays, mondays, [date_of(day).isoformat() for day in mondays])
    if len(weeks) <= _WEEKS_DRAWN:
        return Periods(first, last, weeks, [])
    begin, end = (day.year * 4 + (day.month - 1) // _QUARTER for day in (first, last))
    quarters = [divmod(number, 4) for number in range(begin, end + 2)]
    starts = [day_of(date(year, quarter * _QUARTER + 1, 1)) for year, quarter in quarters]
    labels = [f"{year} Q{quarter + 1}" for year, quarter in quarters]
    return Periods(first, last, weeks, _between(arrays, starts, labels))


def _between(arrays: ReviewArrays, edges: Sequence[int], labels: Sequence[str]) -> list[Period]:
    days, ratings = arrays.days[arrays.dated], arrays.ratings[arrays.dated]
    places, first, last = np.searchsorted(edges, days, side="right") - 1, int(days.min()), int(days.max())
    reviews, flagged, rated, sums = (
        np.bincount(places, weights).tolist()
        for weights in (None, arrays.flagged[arrays.dated], ~np.isnan(ratings), np.nan_to_num(ratings))
    )
    return [
        Period(
            label=labels[place],
            reviews=reviews[place],
            flagged=int(flagged[place]),
            ratings=int(rated[place]),
            mean=sums[place] / rated[place] if rated[place] else None,
            partial=first > start or last < end - 1,
        )
        for place, (start, end) in enumerate(pairwise(edges))
    ]
