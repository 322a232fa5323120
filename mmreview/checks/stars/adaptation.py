"""What an export's own stars add to the pretrained models: its slang, its languages and its trade's faults.

A ridge regression learns the export's words from their character n-grams, or its ready vectors. How far to
believe it beside the pretrained models is learnt too, by a likelihood that allows for wrong stars. No review
is judged by a fit that saw it. All is learnt from the first pass, so that it does not depend on which reviews
were read in full.
"""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.linear_model import Ridge

from mmreview.checks.spellings import Rarity, Spellings
from mmreview.checks.stars.sentiment import Tone, blend_features
from mmreview.model.errors import InputError

MAX_EXAMPLES = 10_000
CLEAR_SIDE = 0.5  # two or four stars of five
_FOLDS = 10
_LARGEST_ITEM = 0.2  # as a share of the examples, from which too little is left to learn from without it
_MIN_EXAMPLES = 100
_MIN_ON_EACH_SIDE = 10
_WRONG_SHARE = 0.1
_WRONG_SHARES = (0.001, 0.35)  # between which it is fitted
_RIDGE_PENALTY = 1.5
_LEARNT_SCALE = 4.0  # log odds for a unit of the ridge's output
_WEIGHT_PENALTY = 5.0
_PRETRAINED_ONLY = np.array([1.0, 1.0, 0.0, 0.0, 0.0])
_GRAMS = Spellings(2, 5, 2**17)
_Inputs: TypeAlias = sparse.csr_matrix | np.ndarray


class Example(NamedTuple):
    """A review's tone, its stars' side from -1 to 1, and its listing."""

    tone: Tone
    side: float
    item: str | None = None

    @property
    def skimmed(self) -> "Example":
        return self._replace(tone=replace(self.tone, sentiment=self.tone.first))

    @property
    def content(self) -> bytes:
        """What its copies share."""
        tone = self.tone
        return (
            (tone.words + tone.disliked).lower().encode()
            if tone.features is None
            else tone.features.tobytes()
        )


class Adaptation:
    """Log odds of praise that are improved from ``examples``, or left as they are if these are too few."""

    def __init__(self, examples: Sequence[Example]) -> None:
        # Copies of a text count once. They share a fold, so that a campaign can't vouch for itself.
        distinct = list(
            {one.content: one.skimmed for one in examples if abs(one.side) >= CLEAR_SIDE}.values()
        )
        sides = np.sign([one.side for one in distinct])
        self._ridges: np.ndarray | None = None
        if len(distinct) < _MIN_EXAMPLES or min((sides > 0).sum(), (sides < 0).sum()) < _MIN_ON_EACH_SIDE:
            return
        # The target is what the stars and the pretrained models say together, so wrong stars teach little.
        targets = np.tanh(([one.tone.sentiment for one in distinct] - sides * logit(_WRONG_SHARE)) / 2)
        # Each side counts the same, or an export of nearly all praise would make every new word praise.
        weights = len(sides) / 2 / np.where(targets > 0, (targets > 0).sum(), (targets <= 0).sum())
        inputs = self._fit_inputs(distinct, weights)
        ridge = Ridge(_RIDGE_PENALTY, fit_intercept=False, solver="sparse_cg", tol=1e-2)
        # With no pretrained model to object, an item's fake reviews would teach that its subject is praise.
        largest = max(Counter(one.item for one in distinct).values())
        self._by_item = isinstance(inputs, np.ndarray) and largest < _LARGEST_ITEM * len(distinct)
        rests = self._folds(distinct) != np.arange(_FOLDS)[:, None]
        self._ridges = np.stack(
            [ridge.fit(inputs[rest], targets[rest], weights[rest]).coef_ for rest in rests], 1
        )
        fit = _calibrate if isinstance(inputs, np.ndarray) else _fit_weights
        self._weights = fit(self._readers(distinct, inputs, self._ridges), sides)

    @property
    def has_learnt(self) -> bool:
        return self._ridges is not None

    def sentiments(self, examples: Sequence[Example]) -> np.ndarray:
        """``[N]``"""
        if self._ridges is None:
            return np.array([one.tone.sentiment for one in examples])
        return self._readers(examples, self._scaled(_inputs(examples)), self._ridges) @ self._weights

    def _fit_inputs(self, examples: Sequence[Example], weights: np.ndarray) -> _Inputs:
        """Learn to scale inputs to a length of about 1. Vectors are centred between the two sides."""
        inputs = _inputs(examples)
        if isinstance(inputs, np.ndarray):
            centre = np.average(inputs, 0, weights).astype(np.float32)
            spread = max(float(np.linalg.norm(inputs - centre, axis=1).mean()), 1e-6)
            self._scaled = lambda vectors: (vectors - centre) / spread
        else:
            self._scaled = Rarity(inputs)
        return self._scaled(inputs)

    def _folds(self, examples: Sequence[Example]) -> np.ndarray:
        keys = [one.item.encode() if self._by_item and one.item else one.content for one in examples]
        return np.array([zlib.crc32(key) % _FOLDS for key in keys])

    def _readers(self, examples: Sequence[Example], inputs: _Inputs, ridges: np.ndarray) -> np.ndarray:
        """``[N, 5]``: pretrained and learnt log odds, each in familiar languages and in others; and 1."""
        learnt = _LEARNT_SCALE * (inputs @ ridges)[np.arange(len(examples)), self._folds(examples)]
        pretrained, familiar = np.array([(one.tone.sentiment, one.tone.familiar) for one in examples]).T
        return np.column_stack([blend_features(pretrained, learnt, familiar), np.ones(len(examples))])


def _inputs(examples: Sequence[Example]) -> _Inputs:
    tones = [one.tone for one in examples]
    shapes = {None if one.features is None else one.features.shape for one in tones}
    if len(shapes) > 1:
        raise InputError("an export's reviews must all have words, or all have features of one length")
    if shapes == {None}:
        boxes = [one.words for one in tones], [one.disliked for one in tones]
        return sparse.hstack([*map(_GRAMS, boxes)], "csr")
    return np.array([one.features for one in tones], np.float32)


def _fit_weights(readers: np.ndarray, sides: np.ndarray) -> np.ndarray:
    def loss(weights: np.ndarray) -> float:
        return _WEIGHT_PENALTY * np.square(weights - _PRETRAINED_ONLY).sum() + _misfit(
            readers @ weights, sides
        )

    # No reader is made surer than it is, and the export's share of praise is no evidence about one review.
    bounds = [(0, 1), (0, 1), (0, 1), (0, 1), (None, None)]
    weights = minimize(loss, _PRETRAINED_ONLY, bounds=bounds).x
    # In a familiar language, a full reading is far better than the first pass that this was fitted on.
    return np.array([1, *weights[1:-1], 0])


def _calibrate(readers: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """The weights for a ridge that stands alone. Wrong stars shrink it, so their share is fitted too."""

    def loss(parameters: np.ndarray) -> float:
        weights, wrong = parameters[:-1], parameters[-1]
        return np.square(weights).sum() / 8 + _misfit(readers @ weights, sides, wrong)

    bounds = [*[(0, None)] * 4, (None, None), _WRONG_SHARES]
    weights = minimize(loss, np.array([0, 0, 0, 1, 0, _WRONG_SHARE]), bounds=bounds).x[:-1]
    weights[-1] -= logit(expit(readers @ weights).mean())  # without the export's share of praise
    return weights


def _misfit(sentiments: np.ndarray, sides: np.ndarray, wrong: float = _WRONG_SHARE) -> float:
    return -np.log(wrong + (1 - 2 * wrong) * expit(sides * sentiments)).sum()
