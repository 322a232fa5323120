"""From features to log likelihood ratios of "about its listing" to "about another", and on to odds."""

import json
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, logit

WEIGHTS = Path(__file__).with_name("weights.json")  # from recipes/fit/listing.py
CLEAR_EVIDENCE = -2.3  # 1 to 10
MAX_EVIDENCE = 4.0  # of one review, where many are summed
# Shares of an export's reviews or listings that are wrong. The usual one counts as `_USUAL_COUNT` of them.
_LEAST_SHARE, USUAL_SHARE, MOST_STRAYS, MOST_HIJACKED = 0.002, 0.01, 0.03, 0.1
_USUAL_COUNT = 20


class Network(NamedTuple):
    """One hidden layer ``[features, H]``, which gives a log ratio."""

    hidden: np.ndarray
    bias: np.ndarray
    output: np.ndarray
    offset: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return np.tanh(features @ self.hidden + self.bias) @ self.output + self.offset


@cache
def network(of: Literal["review", "listing"]) -> Network:
    return Network(**{name: np.array(one) for name, one in json.loads(WEIGHTS.read_bytes())[of].items()})


def prior_odds(ratios: np.ndarray, most: float) -> float:
    """The log odds that one is wrong, from the log ratios of an export's (Saerens et al., 2002).

    ``most`` keeps a trade that is read badly from seeming full of wrong ones.
    """
    share = USUAL_SHARE
    for _ in range(20):
        wrong = expit(logit(share) - ratios).sum() + USUAL_SHARE * _USUAL_COUNT
        share = np.clip(wrong / (len(ratios) + _USUAL_COUNT), _LEAST_SHARE, most)
    return float(logit(share))
