"""From evidence that a review or a listing is honest, to the odds that it is not."""

import json
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
from scipy.special import logit

WEIGHTS = Path(__file__).with_name("weights.json")  # from recipes/fit/listing.py
CLEAR_EVIDENCE = -2.3  # 1 to 10
MAX_EVIDENCE = 4.0  # of one review, where many are summed
# Shares of an export's reviews or listings that are wrong. The usual one counts as `_USUAL_COUNT` of them.
_LEAST_SHARE, _USUAL_SHARE, MOST_STRAYS, MOST_HIJACKED = 0.002, 0.025, 0.03, 0.04
_USUAL_COUNT = 50
_SURE, _WRONG_A_SURE = -4.6, 4  # a log ratio that only one in so many of the wrong ones reach


@cache
def _lines() -> dict[str, list[float]]:
    return dict(json.loads(WEIGHTS.read_bytes()))


def calibrated(of: Literal["review", "listing"], evidence: float) -> float:
    """The log likelihood ratio that such evidence has proved to be worth."""
    slope, bias = _lines()[of]
    return slope * evidence + bias


def prior_odds(ratios: np.ndarray, most: float) -> float:
    """The log odds that one is wrong, from how many of an export's log ratios leave no doubt.

    ``most`` keeps a trade that is read badly from seeming full of wrong ones.
    """
    wrong = _WRONG_A_SURE * (ratios < _SURE).sum() + _USUAL_SHARE * _USUAL_COUNT
    return float(logit(np.clip(wrong / (len(ratios) + _USUAL_COUNT), _LEAST_SHARE, most)))
