"""Heads that learn from an export's own stars whether a review's words or photos are positive.

The stars are poor labels: nine in ten are high, and the wrong ones are what we are looking for. So a
head is a heavily penalised ridge regression, calibrated by a likelihood that allows for flipped stars.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from mmreview.recommend.features import View

FOLDS = 5
_MAX_TRAINING_ROWS = 20_000
_PENALTY_A_FEATURE = 50
_ANCHOR_PENALTY_SHARE = 0.001


@dataclass(frozen=True)
class Verdict:
    """``features @ weight + bias`` is the log likelihood ratio of positive to negative."""

    weight: np.ndarray
    bias: float


def liking(places: np.ndarray) -> np.ndarray:
    """0 in the lowest quarter of [0, 1], 1 in the highest, and linear between."""
    return (2 * places - 0.5).clip(0, 1)


def cross_fit(view: View, targets: np.ndarray, anchors: np.ndarray | None) -> tuple[Verdict, np.ndarray]:
    """A head fitted on all reviews, and each review's log ratio from one that never saw it.

    Copies of a text count once and share a fold, so that a campaign can't vouch for itself.

    Args:
        view: The N reviews' features.
        targets: ``[N]``, from 0 (disliked) to 1 (liked), and NaN without stars.
        anchors: ``[2, A, dim]``, the features of made-up negative and positive texts.
    """
    rated = np.flatnonzero((view.weights > 0) & ~np.isnan(targets))
    keys, first, copies = np.unique(view.keys[rated], return_index=True, return_inverse=True)
    labels = (np.bincount(copies, targets[rated]) / np.bincount(copies))[:_MAX_TRAINING_ROWS]
    # Keys are hashes, so the lowest are a random sample.
    features, folds = view.features[rated[first[:_MAX_TRAINING_ROWS]]], keys[:_MAX_TRAINING_ROWS] % FOLDS

    ratios = np.zeros(len(targets), np.float32)
    for fold in range(FOLDS):
        verdict = fit_verdict(features[folds != fold], labels[folds != fold], anchors)
        unseen = (view.keys % FOLDS == fold) & (view.weights > 0)
        ratios[unseen] = view.features[unseen] @ verdict.weight + verdict.bias
    return fit_verdict(features, labels, anchors), ratios


def fit_verdict(features: np.ndarray, targets: np.ndarray, anchors: np.ndarray | None) -> Verdict:
    dim = features.shape[1]
    penalty = np.eye(dim)
    if anchors is not None:
        features = np.concatenate([features, *anchors])
        targets = np.concatenate([targets, np.repeat([0, 1], anchors.shape[1])])
        # The anchors' direction is nearly free, so few or noisy stars still give a good head.
        direction = anchors[1].mean(0) - anchors[0].mean(0)
        penalty -= (
            (1 - _ANCHOR_PENALTY_SHARE) * np.outer(direction, direction) / (direction @ direction + 1e-12)
        )
    if len(targets) < 3 or np.ptp(targets) == 0 or not np.ptp(features, axis=0).any():
        return Verdict(np.zeros(dim, np.float32), 0.0)

    mean = features.mean(0)
    points, centred = features - mean, (targets - targets.mean()).astype(np.float32)
    inverse = np.linalg.inv(points.T @ points + _PENALTY_A_FEATURE * dim * points.var() * penalty)
    influence = points @ inverse.astype(np.float32)
    weight, leverage = centred @ influence, np.einsum("nd,nd->n", influence, points)
    left_out = (points @ weight - leverage * centred) / (1 - leverage)

    spread = float(left_out.std()) or 1.0
    clear = targets != 0.5
    slope, offset = _calibrate(left_out[clear] / spread, targets[clear])
    weight = weight * (slope / spread)
    return Verdict(weight, float(offset - mean @ weight))


def _calibrate(scores: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """The slope and offset that make log likelihood ratios of scores, when some targets are flipped."""

    def loss(parameters: np.ndarray) -> float:
        slope, offset, flipped = parameters
        liked = flipped + (1 - 2 * flipped) * expit(slope * scores + offset)
        likelihood = targets @ np.log(liked) + (1 - targets) @ np.log1p(-liked)
        return -likelihood + (slope**2 + offset**2) / 8 + 10 * flipped

    bounds = [(0, None), (None, None), (1e-4, 0.4)]
    slope, offset, _ = minimize(loss, np.array([1.0, 1.0, 0.05]), bounds=bounds).x
    share_liked = np.clip(expit(slope * scores + offset).mean(), 1e-4, 1 - 1e-4)
    return float(slope), float(offset - logit(share_liked))
