"""The measures of a trusted classifier. This file is also the body of the ``evaluate`` module."""

from typing import Any

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

_BINS = 15
_COVERAGES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)


def classification_metrics(probabilities: Any, targets: Any) -> dict[str, float]:
    """Accuracy, macro F1 and expected calibration error, from ``[N, K]`` and class ids ``[N]``.

    The error is the mean gap between top probability and accuracy, over 15 bins of equal width.
    """
    probabilities, targets = np.asarray(probabilities, dtype=float), np.asarray(targets)
    choices, confidence = probabilities.argmax(1), probabilities.max(1)
    correct = choices == targets
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    classes = np.union1d(choices, targets)
    return {
        "accuracy": float(correct.mean()),
        "macro_f1": float(f1_score(targets, choices, labels=classes, average="macro", zero_division=0)),
        "calibration_error": float(np.abs(np.bincount(bins, confidence - correct)).sum() / len(targets)),
    }


def risk_metrics(correct: Any, reliability: Any) -> dict[str, Any]:
    """The error rate (risk) among the most reliable share (coverage) of the rows, and its mean, the AURC.

    Rows that are equally reliable share their errors, so the order of the rows doesn't matter.
    """
    _, levels, counts = np.unique(-np.asarray(reliability), return_inverse=True, return_counts=True)
    errors = np.repeat(np.bincount(levels, ~np.asarray(correct, dtype=bool)) / counts, counts)
    risks = errors.cumsum() / np.arange(1, len(errors) + 1)
    curve = [
        {"coverage": share, "risk": float(risks[max(1, round(share * len(risks))) - 1])}
        for share in _COVERAGES
    ]
    return {"aurc": float(risks.mean()), "risk_coverage": curve}


def auroc(positives: Any, scores: Any) -> float | None:
    """The chance that a positive row outscores a negative one, or None unless there are both kinds."""
    positives = np.asarray(positives, dtype=bool)
    return (
        float(roc_auc_score(positives, np.asarray(scores))) if 0 < positives.sum() < len(positives) else None
    )
