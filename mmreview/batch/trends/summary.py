"""All that the report shows of a shop's past, from one pass over its reviews."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mmreview.batch.trends.arrays import ReviewArrays
from mmreview.batch.trends.breaks import Breaks, breaks_of
from mmreview.batch.trends.periods import Periods, periods_of
from mmreview.batch.trends.stars import Level, levels_of
from mmreview.checks.stars.scales import Scale
from mmreview.store.timeline import Posted


@dataclass(frozen=True)
class Trends:
    """``undated`` of the ``reviews`` have no usable time. If that is all of them, there are no periods."""

    reviews: int
    undated: int
    scale: Scale
    periods: Periods | None
    breaks: Breaks
    levels: list[Level]


def trends_of(reviews: Iterable[Posted], scale: Sequence[float] | None = None) -> Trends:
    arrays = ReviewArrays.of(reviews, scale)
    return Trends(
        reviews=len(arrays.days),
        undated=int((~arrays.dated).sum()),
        scale=arrays.scale,
        periods=periods_of(arrays),
        breaks=breaks_of(arrays),
        levels=levels_of(arrays),
    )
