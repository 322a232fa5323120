"""How common a kind of flag is in an export: the likeliest rate for the evidence of all its reviews."""

import math

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_expit, logit

# A clean export must not hide a blatant case, and beyond the highest rate the reader is the likelier to be
# wrong.
LOWEST_RATE, HIGHEST_RATE = 0.005, 0.2
_USUAL_RATE, _USUAL_REVIEWS = 0.015, 100  # what a small export is taken to have, and what that counts for
CAUTION = math.log(2)  # A false flag costs twice as much as a miss.


def likeliest_odds(ratios: np.ndarray) -> float:
    """The log odds of a case, in an export whose reviews have these log likelihood ratios."""

    def misfit(odds: float) -> float:
        case, honest = log_expit(odds), log_expit(-odds)
        usual = _USUAL_REVIEWS * (_USUAL_RATE * case + (1 - _USUAL_RATE) * honest)
        return -np.logaddexp(case + ratios, honest).sum() - usual

    return float(minimize_scalar(misfit, bounds=logit([LOWEST_RATE, HIGHEST_RATE]), method="bounded").x)
