"""Heads that learn from an export's own stars whether a review's words or photos are positive.

The stars are poor labels: nine in ten are high, and the wrong ones are what we are looking for. So a
head is a ridge regression, calibrated by a likelihood that allows for flipped stars.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.linear_model import RidgeCV

from mmreview.checks.wording import unit_rows
from mmreview.recommend.reliability.features import View

FOLDS = 5
_MAX_TRAINING_ROWS = 20_000
_PENALTIES = np.geomspace(1, 1000, 7)  # times the features' total variance
_ANCHOR_STRETCH = 30


@dataclass(frozen=True)
class Verdict:
    """``features @ weight + bias`` is the log likelihood ratio of positive to negative."""

    weight: np.ndarray
    bias: float


def liking(places: np.ndarray) -> np.ndarray:
    """0 in the lowest quarter of [0, 1], 1 in the highest, and linear between."""
    return (2 * places - 0.5).clip(0, 1)


def cross_fit(
    view: View, targets: np.ndarray, items: np.ndarray, anchors: np.ndarray | None
) -> tuple[Verdict, np.ndarray]:
    """A head fitted on all reviews, and each review's log ratio from one that never saw it.

    That head saw no copy of the text either and, where there are enough items, no other review of the
    item, so that a campaign can't vouch for itself. In training, copies of a text count once.

    Args:
        view: The N reviews' features.
        targets: ``[N]``, from 0 (disliked) to 1 (liked), and NaN without stars.
        items: ``[N]``, numbered from 0.
        anchors: ``[2, A, dim]``, the features of made-up negative and positive texts.
    """
    present = view.weights > 0
    rated = np.flatnonzero(present & ~np.isnan(targets))
    keys, first, copies = np.unique(view.keys[rated], return_index=True, return_inverse=True)
    labels = np.bincount(copies, targets[rated]) / np.bincount(copies)
    sample = slice(_MAX_TRAINING_ROWS)  # keys are hashes, so the lowest are a random sample
    keys, labels, features = keys[sample], labels[sample], view.features[rated[first[sample]]]

    spread_out = np.bincount(items).max() < len(items) / FOLDS
    folds = (items if spread_out else view.keys) % FOLDS
    ratios = np.zeros(len(targets), np.float32)
    for fold in range(FOLDS):
        unseen = present & (folds == fold)
        training = ~np.isin(keys, view.keys[unseen])
        verdict = fit_verdict(features[training], labels[training], anchors)
        ratios[unseen] = view.features[unseen] @ verdict.weight + verdict.bias
    return fit_verdict(features, labels, anchors), ratios


def fit_verdict(features: np.ndarray, targets: np.ndarray, anchors: np.ndarray | None) -> Verdict:
    dim = features.shape[1]
    stretch = np.eye(dim, dtype=np.float32)
    if anchors is not None:
        features = np.concatenate([features, *anchors])
        targets = np.concatenate([targets, np.repeat([0, 1], anchors.shape[1])])
        # Stretched, the anchors' direction escapes the penalty, so few or noisy stars still give a good head.
        direction = unit_rows(np.diff(anchors.mean(1), axis=0))
        stretch += _ANCHOR_STRETCH * direction.T @ direction
    if len(targets) < 3 or np.ptp(targets) == 0 or not np.ptp(features, axis=0).any():
        return Verdict(np.zeros(dim, np.float32), 0.0)

    mean = features.mean(0)
    penalties = _PENALTIES * features.var(0).sum()
    weight, left_out = _ridge((features - mean) @ stretch, targets - targets.mean(), penalties)
    spread, clear = float(left_out.std()) or 1.0, targets != 0.5
    slope, offset = _calibrate(left_out[clear] / spread, targets[clear])
    weight = (stretch @ weight * slope / spread).astype(np.float32)
    return Verdict(weight, float(offset - mean @ weight))


def _ridge(points: np.ndarray, targets: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights and the leave-one-out predictions, for the penalty under which those are best."""
    # With a scorer, the stored results are predictions and not errors.
    ridge = RidgeCV(penalties, fit_intercept=False, scoring="neg_mean_squared_error", store_cv_results=True)
    ridge.fit(points, targets)
    return ridge.coef_, ridge.cv_results_[:, np.abs(penalties - ridge.alpha_).argmin()]


def _calibrate(scores: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """The slope and offset that make log likelihood ratios of scores, though some stars are false."""

    def loss(parameters: np.ndarray) -> float:
        slope, offset, raised, lowered = parameters
        liked = raised + (1 - raised) * (1 - lowered) * expit(slope * scores + offset)
        likelihood = targets @ np.log(liked) + (1 - targets) @ np.log1p(-liked)
        return -likelihood + (slope**2 + offset**2) / 8 + 5 * (raised + lowered)

    bounds = [(0, None), (None, None), (1e-4, 0.9), (1e-4, 0.6)]
    slope, offset = minimize(loss, np.array([2.0, 2.0, 0.1, 0.1]), bounds=bounds).x[:2]
    share_liked = np.clip(expit(slope * scores + offset).mean(), 1e-4, 1 - 1e-4)
    return float(slope), float(offset - logit(share_liked))
