"""How far runs of an item's weeks depart from the weeks before them.

Both tests are quasi-likelihood ones: the deviance between a run and its past is divided by how much weeks
vary anyway, and referred to Student's t, since that variation is itself an estimate.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import kl_div, stdtr
from scipy.stats import nbinom

from mmreview.batch.trends.grid import Grid, Runs

MIN_PAST = 4  # weeks in which the shop had reviews; fewer show nothing of how weeks vary
MIN_REVIEWS = 10  # at the higher of two volumes, and behind a past rating; fewer are no news
MIN_RATINGS = 5  # in a run; a few unhappy customers are no news either
_VOLUME_PAST = 26  # weeks; volumes drift, so older ones say little
_RATING_PAST = 104  # weeks; ratings drift less, and a quiet item needs long to gather some
_MIN_FACTOR = 3  # A promotion or a season doubles an item's volume.
_MIN_SHIFT = 1 / 8  # of the scale, which is half a star of five
_STEADYING = 5  # reviews a week added to the other items', so that a handful of them is not taken for a swing
_PRIOR_WEEKS = 20  # what the floors under an item's dispersion are worth, in degrees of freedom
_UNSEEN = 0.5  # reviews added to a past, as Jeffreys' prior does, so that an empty one has a rate
_MIN_SWING = 0.3  # the least by which an item's volume is taken to vary from week to week, beyond chance
_MIN_RATING_DISPERSION = 0.6  # that of usual five-star ratings; 1 is that of only tops and bottoms


class Changes(NamedTuple):
    """Runs whose change is large enough to matter, their pasts, and the chance of as large a one."""

    runs: Runs
    past: Runs
    rose: np.ndarray
    chance: np.ndarray


def volume_changes(grid: Grid, runs: Runs, whole_weeks: int) -> Changes:
    """Quasi-Poisson and negative binomial, with the other items' reviews as the exposure.

    Only the first ``whole_weeks`` can show a fall. A week without any review is taken for a gap in the data.
    """
    counts = grid.cells()
    is_open = grid.weekly(counts) > 0
    # An item's first week is partial, and was picked for having a review.
    start = np.maximum(runs.start - _VOLUME_PAST, grid.first[runs.item] + 1)
    past = grid.runs(runs.item, np.minimum(start, runs.start), runs.start)
    enough = (grid.shop(is_open, past) >= MIN_PAST) & (grid.shop(is_open, runs) > 0)
    runs, past = runs.where(enough), past.where(enough)
    now, before = grid.own(counts, runs), grid.own(counts, past)
    weeks, past_weeks = grid.shop(is_open, runs), grid.shop(is_open, past)
    exposure = grid.others(counts, runs) + _STEADYING * weeks
    past_exposure = grid.others(counts, past) + _STEADYING * past_weeks

    # It must break with its past both as that was, and as the shop's swing would have moved it.
    ratios = weeks / past_weeks, exposure / past_exposure
    rose = now > before * ratios[0]
    ratio = np.where(rose, np.maximum(*ratios), np.minimum(*ratios))
    expected = before * ratio
    high, low = np.where(rose, now, expected), np.where(rose, expected, now)
    matters = (high >= MIN_REVIEWS) & (high >= _MIN_FACTOR * low) & (rose | (runs.end <= whole_weeks))

    cell_exposure = grid.weekly(counts)[grid.week] - counts + _STEADYING
    pearson = grid.own(counts**2 / cell_exposure, past) * past_exposure / np.maximum(before, 1) - before
    own, is_busy = pearson / (past_weeks - 1), before >= MIN_REVIEWS
    dispersion = np.maximum(own, _typical(own[is_busy], 1))[matters]
    swing = _weekly_swing(own[is_busy], (before / past_weeks)[is_busy])

    runs, past = runs.where(matters), past.where(matters)
    now, before, ratio = now[matters], before[matters], ratio[matters]
    pooled = (now + before) / (1 + ratio)
    deviance = 2 * (kl_div(now, pooled * ratio) + kl_div(before, pooled))
    variance = swing**2 * (_concentration(grid, runs) + _concentration(grid, past))
    chances = _chance(deviance, dispersion, past_weeks[matters]), _long_tail(now, before, ratio, variance)
    return Changes(runs, past, rose[matters], np.maximum(*chances))


def rating_changes(grid: Grid, runs: Runs, ratings: np.ndarray) -> Changes:
    """Quasi-binomial, as ratings crowd at the ends of their scale. ``ratings`` go from 0 to 1, or are NaN."""
    counts, sums = grid.cells(~np.isnan(ratings)), grid.cells(np.nan_to_num(ratings))
    past = grid.runs(runs.item, np.maximum(runs.start - _RATING_PAST, grid.first[runs.item]), runs.start)
    enough = (grid.own(counts, runs) >= MIN_RATINGS) & (grid.own(counts, past) >= MIN_REVIEWS)
    enough &= grid.own(counts > 0, past) >= MIN_PAST
    runs, past = runs.where(enough), past.where(enough)
    size, past_size, past_weeks = grid.own(counts, runs), grid.own(counts, past), grid.own(counts > 0, past)
    now, before = grid.own(sums, runs) / size, grid.own(sums, past) / past_size

    # Only that part of the change counts which the other items did not share.
    others, past_others = grid.others(counts, runs), grid.others(counts, past)
    usual = grid.others(sums, past) / np.maximum(past_others, 1)
    swing = (grid.others(sums, runs) - usual * others) / (others + _STEADYING) * (past_others >= MIN_REVIEWS)
    change = now - before
    change -= swing.clip(np.minimum(change, 0), np.maximum(change, 0))
    matters = np.abs(change) >= _MIN_SHIFT

    pooled = (before + change * size / (size + past_size)).clip(0, 1)
    deviance = 2 * (size * _divergence(before + change, pooled) + past_size * _divergence(before, pooled))
    spread = grid.own(sums**2 / np.maximum(counts, 1), past) - past_size * before**2
    variance = np.maximum(before * (1 - before), 1 / past_size)  # A past of only top ratings has none.
    own = spread / variance / (past_weeks - 1)
    dispersion = np.maximum(own, _typical(own, _MIN_RATING_DISPERSION))
    chance = _chance(deviance[matters], dispersion[matters], past_weeks[matters])
    return Changes(runs.where(matters), past.where(matters), change[matters] > 0, chance)


def _typical(dispersions: np.ndarray, least: float) -> float:
    """The shop's, which stands in where an item's own past happens to be calm."""
    return max(float(np.median(dispersions)), least) if len(dispersions) else least


def _weekly_swing(dispersions: np.ndarray, volumes: np.ndarray) -> float:
    """The shop's coefficient of variation beyond chance. Busy items show it best, so they weigh most."""
    if not len(volumes):
        return _MIN_SWING
    squared = np.quantile((dispersions - 1) / volumes, 0.5, weights=volumes, method="inverted_cdf")
    return float(np.sqrt(max(squared, _MIN_SWING**2)))


def _long_tail(now: np.ndarray, before: np.ndarray, ratio: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The negative binomial's chance. Good and bad weeks multiply a volume, which makes extremes likelier."""
    shape = 1 / (variance + 1 / (before + _UNSEEN))
    success = shape / (shape + (before + _UNSEEN) * ratio)
    return 2 * np.minimum(nbinom.sf(now - 1, shape, success), nbinom.cdf(now, shape, success))


def _concentration(grid: Grid, runs: Runs) -> np.ndarray:
    """The part of a week's variance that a run keeps: one over its length, or more if one week dominates."""
    weekly = grid.weekly(grid.cells())
    return grid.shop(weekly**2, runs) / grid.shop(weekly, runs) ** 2


def _divergence(mean: np.ndarray, other: np.ndarray) -> np.ndarray:
    mean = mean.clip(0, 1)
    return kl_div(mean, other) + kl_div(1 - mean, 1 - other)


def _chance(deviance: np.ndarray, dispersion: np.ndarray, past_weeks: np.ndarray) -> np.ndarray:
    return 2 * stdtr(past_weeks - 1 + _PRIOR_WEEKS, -np.sqrt(deviance / dispersion))
