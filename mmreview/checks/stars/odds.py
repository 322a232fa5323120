"""The odds that a moderator upholds a flag: one review's evidence, and its export's rate of conflicts.

High and low ratings each have their own rate: where nearly everyone is happy, the few who mistake the scale
are a large share of the low ones.
"""

from collections.abc import Sequence

import numpy as np

from mmreview.checks.rates import likeliest_odds
from mmreview.checks.stars.adaptation import CLEAR_SIDE, Example

_SHORT, _USUAL_SIZE, _LONG = 20, 50, 600  # bytes


def flag_features(examples: Sequence[Example], sentiments: np.ndarray) -> np.ndarray:
    """``[N, 7]``, of which a weighted sum is the log likelihood ratio of a conflict.

    A long review has more on both sides than its sentiment shows. Two and four stars suit mixed words.
    """
    facts = [(side, tone.quick, tone.familiar, tone.mixed, tone.size) for tone, side, _ in examples]
    sides, quick, familiar, mixed, sizes = np.array(facts).reshape(-1, 5).T
    against = 2 * np.arcsinh(-np.sign(sides) * sentiments / 2)  # The readers are too sure at their extremes.
    lengthy = against.clip(0) * np.log(sizes.clip(_SHORT, _LONG) / _USUAL_SIZE)
    seconded = familiar * (-np.sign(sides) * quick).clip(0)  # where the head has little say in the sentiment
    inner = [2 * (1 - np.abs(sides)) * factor for factor in (sides > 0, sides < 0, mixed)]
    return np.column_stack([against, lengthy, seconded, *inner, np.ones(len(sides))])


def prior_odds(examples: Sequence[Example], ratios: np.ndarray) -> dict[bool, float]:
    """By whether a rating is high, the log odds of a conflict in an export with these log ratios."""
    sides = np.array([one.side for one in examples])
    high, low = ratios[sides >= CLEAR_SIDE], ratios[sides <= -CLEAR_SIDE]
    return {True: likeliest_odds(high), False: likeliest_odds(low)}
