"""Move each check's threshold, and the rank of its flags, only as far as the decisions support."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax

from mmreview.checks.profile import Adjustment, log_odds

_STANDARD_ERRORS = 2.3  # by which a move must beat a coin; six decisions in a row are the least that do
_MAX_MARGIN = 0.5  # in log odds, from the last decision that supports a threshold
_LOWEST_THRESHOLD = 0.1  # Below it lie the rows that a check can't tell.
_LOG_SLOPES = np.linspace(-3, 3, 121)
_DISTANCES = np.arange(-60, 61) / 10
_TAIL = 0.025
_LAPSES = 0.02  # the share of decisions that no score could predict


@dataclass(frozen=True)
class Evidence:
    """What bears on one check. Each array has one entry for each row that the check speaks for.

    Attributes:
        scores: The check's own, before any profile.
        outcomes: 1 if confirmed, 0 if dismissed, and NaN if undecided.
        offered: Whether the row is flagged or sampled. Any other decided row was picked out by someone.
        current: How the audit had moved the check's scores. It stays unless the decisions speak against it.
    """

    scores: np.ndarray
    outcomes: np.ndarray
    offered: np.ndarray
    current: Adjustment


def adjust(evidence: Mapping[str, Evidence]) -> dict[str, Adjustment]:
    """By check. A check that the decisions say nothing against keeps what it had."""
    points = {name: _threshold(one) for name, one in evidence.items()}
    flags = {}
    for name, one in evidence.items():
        margins = one.current.slope * (log_odds(one.scores) - points[name])
        known = (margins > 0) & one.offered & ~np.isnan(one.outcomes)
        flags[name] = np.where(one.outcomes[known] == 1, margins[known], -margins[known])
    slopes = {name: evidence[name].current.slope * ratio for name, ratio in _slope_ratios(flags).items()}
    steepest = max(1, *slopes.values())
    return {
        name: one.current
        if (points[name], slopes[name] / steepest) == (logit(one.current.threshold), one.current.slope)
        else Adjustment.at(points[name], slopes[name] / steepest)
        for name, one in evidence.items()
    }


def _threshold(evidence: Evidence) -> float:
    """In log odds. It is raised past rows that are mostly wrong flags, or else lowered past conflicts."""
    current = float(logit(evidence.current.threshold))
    distances, decided = log_odds(evidence.scores) - current, ~np.isnan(evidence.outcomes)
    # Rows that someone picked out count only if they are most of the unflagged ones down to the last of them.
    picked = decided & ~evidence.offered
    reach = (distances <= 0) & (distances >= distances[picked].min(initial=0))
    counted = decided & (evidence.offered | (2 * picked.sum() > reach.sum()))
    distances, real = distances[counted], evidence.outcomes[counted] == 1

    trend = _even_chance(distances, real)
    above = distances > 0
    if step := _step(distances[above], ~real[above], trend):
        return current + step
    step = _step(-distances[~above], real[~above], -trend)
    return max(current - step, min(current, float(logit(_LOWEST_THRESHOLD))))


def _step(distances: np.ndarray, wrong: np.ndarray, trend: float) -> float:
    """How far to move in one direction. The trend also speaks for scores at which nothing was decided."""
    passed = wrong[distances < trend]
    contradicted = 2 * passed.sum() < len(passed)
    return max(_supported_step(distances, wrong), 0.0 if contradicted else trend)


def _even_chance(distances: np.ndarray, real: np.ndarray) -> float:
    """The distance at which a logistic curve through the decisions crosses one half.

    It is 0 if the 95% credible interval holds 0, and else the quartile that is nearer to 0.
    """
    signs = np.where(real, 1, -1)
    places, counts = np.unique(np.column_stack([distances.round(1), signs]), axis=0, return_counts=True)
    margins = (places[:, 0] - _DISTANCES[:, None]) * places[:, 1]
    log_slopes = _LOG_SLOPES[::4]
    likelihood = _log_chance(np.exp(log_slopes)[:, None, None] * margins) @ counts
    posterior = softmax(likelihood - log_slopes[:, None] ** 2 / 2 - np.abs(_DISTANCES)).sum(axis=0)
    low, first, third, high = _DISTANCES[np.searchsorted(posterior.cumsum(), [_TAIL, 0.25, 0.75, 1 - _TAIL])]
    return float(first if low > 0 else third if high < 0 else 0)


def _log_chance(margins: np.ndarray) -> np.ndarray:
    return np.log(_LAPSES + (1 - 2 * _LAPSES) * expit(margins))


def _supported_step(distances: np.ndarray, wrong: np.ndarray) -> float:
    """How far to move to put right the most decided rows, less what chance explains (a sign test)."""
    values, places = np.unique(distances, return_inverse=True)
    passed = np.bincount(places).cumsum()
    gains = 2 * np.bincount(places, wrong).cumsum() - passed
    support = gains - _STANDARD_ERRORS * np.sqrt(passed)
    if not len(values) or support.max() <= 0:
        return 0.0
    last = int(support.argmax())
    gap = values[last + 1] - values[last] if last + 1 < len(values) else np.inf
    return float(values[last] + min(gap / 2, _MAX_MARGIN))


def _slope_ratios(flags: Mapping[str, np.ndarray]) -> dict[str, float]:
    """How much faster than the others' each check's flags become right as their scores rise.

    ``flags`` has the log odds of each decided flag, negated if it was dismissed. A check's ratio is the end
    of its 95% credible interval that is nearer to 1, or 1 if the interval holds it.
    """
    likelihoods = {
        name: _log_chance(np.outer(np.exp(_LOG_SLOPES), margins)).sum(axis=1)
        for name, margins in flags.items()
    }
    shared = _LOG_SLOPES[np.argmax(sum(likelihoods.values()) - _LOG_SLOPES**2 / 2)]
    ratios = {}
    for name, likelihood in likelihoods.items():
        offsets = _LOG_SLOPES - shared
        cumulative = softmax(likelihood - offsets**2 / 2).cumsum()
        low, high = offsets[np.searchsorted(cumulative, [_TAIL, 1 - _TAIL])]
        ratios[name] = float(np.exp(np.clip(0, low, high)))
    return ratios
