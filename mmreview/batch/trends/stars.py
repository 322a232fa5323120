"""Flags and decisions by rating, which show whether complaints are treated like praise."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest

from mmreview.batch.trends.arrays import ReviewArrays

_MAX_LEVELS = 11  # as on a scale from 0 to 10
_BANDS = 5  # for finer ratings; as many as there are stars


@dataclass(frozen=True)
class Level:
    """The reviews with one rating, or a band of them. The ``label`` of those without a rating is None."""

    label: str | None
    reviews: int
    flagged: int
    confirmed: int
    dismissed: int

    @property
    def rate(self) -> float:
        return self.flagged / self.reviews

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        return binomtest(self.flagged, self.reviews).proportion_ci(method="wilson")


def levels_of(arrays: ReviewArrays) -> list[Level]:
    """Lowest first, without those that no review has. It is empty if there is no rating at all."""
    ratings, is_rated = arrays.ratings.round(2), ~np.isnan(arrays.ratings)
    if not is_rated.any():
        return []
    members: dict[str | None, np.ndarray]
    if len(values := np.unique(ratings[is_rated])) <= _MAX_LEVELS:
        members = {f"{value:g}": ratings == value for value in values}
    else:
        edges = np.linspace(arrays.scale.low, arrays.scale.high, _BANDS + 1).round(2)
        bands = np.digitize(ratings, edges[1:-1], right=True)
        members = {
            f"{'Above ' if band else ''}{edges[band]:g} to {edges[band + 1]:g}": is_rated & (bands == band)
            for band in range(_BANDS)
        }
    flags = arrays.flagged, arrays.confirmed, arrays.dismissed
    return [
        Level(label, int(own.sum()), *(int(marked[own].sum()) for marked in flags))
        for label, own in (members | {None: ~is_rated}).items()
        if own.any()
    ]
