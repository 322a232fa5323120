"""The odds that a moderator upholds a flag: one review's evidence, and its export's rate of conflicts.

The rate is the likeliest one for the evidence of all the export's reviews (Saerens et al., 2002). High and
low ratings each have their own: where nearly everyone is happy, the few who mistake the scale are a large
share of the low ones.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_expit, logit

from mmreview.checks.stars.adaptation import CLEAR_SIDE, Example

# A cleaner export must not hide a blatant conflict, and beyond the highest rate the reader is the likelier
# to be wrong.
USUAL_RATE, HIGHEST_RATE = 0.005, 0.2
_USUAL_REVIEWS = 40  # what the usual rate counts for
CAUTION = math.log(2)  # A false flag costs twice as much as a miss.
_SHORT, _USUAL_SIZE, _LONG = 20, 50, 600  # bytes


def flag_features(examples: Sequence[Example], sentiments: np.ndarray) -> np.ndarray:
    """``[N, 6]``, of which a weighted sum is the log likelihood ratio of a conflict.

    A long review has more on both sides than its sentiment shows, and so do two and four stars.
    """
    sides, quick, familiar, sizes = (
        np.array([(side, tone.quick, tone.familiar, tone.size) for tone, side, _ in examples])
        .reshape(-1, 4)
        .T
    )
    against = 2 * np.arcsinh(-np.sign(sides) * sentiments / 2)  # The readers are too sure at their extremes.
    length, inner = np.log(sizes.clip(_SHORT, _LONG) / _USUAL_SIZE), 2 * (1 - np.abs(sides))
    seconded = familiar * (-np.sign(sides) * quick).clip(0)  # where the head has little say in the sentiment
    return np.column_stack(
        [
            against,
            against.clip(0) * length,
            seconded,
            inner * (sides > 0),
            inner * (sides < 0),
            np.ones(len(sides)),
        ]
    )


def prior_odds(examples: Sequence[Example], ratios: np.ndarray) -> dict[bool, float]:
    """By whether a rating is high, the log odds of a conflict in an export with these log ratios."""
    sides = np.array([one.side for one in examples])
    return {True: _likeliest(ratios[sides >= CLEAR_SIDE]), False: _likeliest(ratios[sides <= -CLEAR_SIDE])}


def _likeliest(ratios: np.ndarray) -> float:
    def misfit(odds: float) -> float:
        conflict, honest = log_expit(odds), log_expit(-odds)
        usual = _USUAL_REVIEWS * (USUAL_RATE * conflict + (1 - USUAL_RATE) * honest)
        return -np.logaddexp(conflict + ratios, honest).sum() - usual

    return float(minimize_scalar(misfit, bounds=logit([USUAL_RATE, HIGHEST_RATE]), method="bounded").x)
