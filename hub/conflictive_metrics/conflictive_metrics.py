"""mmreview's measures as an ``evaluate`` module. measures.py is the package's own file."""

import datasets
import evaluate
import numpy as np

from .measures import auroc, classification_metrics, risk_metrics

_INPUTS = """
Args:
    predictions: For each row, its class probabilities.
    references: For each row, its class id.
    reliability: Optional, for each row; higher is trusted more. By default, the top probability.
    conflict: Optional, for each row, the score that should find mismatches.
    mismatch: Optional, for each row, whether its views truly conflict.
Returns:
    accuracy, macro_f1, calibration_error, aurc, risk_coverage and, given conflict and mismatch,
    conflict_auroc (None unless there are rows of both kinds).
"""


class ConflictiveMetrics(evaluate.Metric):
    def _info(self):
        return evaluate.MetricInfo(
            description="Accuracy, calibration, risk against coverage and conflict detection.",
            citation="",
            inputs_description=_INPUTS,
            features=datasets.Features(
                {
                    "predictions": datasets.List(datasets.Value("float64")),
                    "references": datasets.Value("int64"),
                }
            ),
        )

    def _compute(self, predictions, references, reliability=None, conflict=None, mismatch=None):
        if (conflict is None) != (mismatch is None):
            raise ValueError("Give conflict and mismatch together.")
        for name, values in {"reliability": reliability, "conflict": conflict, "mismatch": mismatch}.items():
            if values is not None and len(values) != len(references):
                raise ValueError(f"There are {len(references)} rows, but {len(values)} values of {name}.")
        probabilities, targets = np.array(list(predictions)), np.array(list(references))
        if probabilities.min() < 0 or not np.allclose(probabilities.sum(1), 1, atol=0.02):
            raise ValueError("Each prediction must be probabilities that add up to 1.")
        if targets.min() < 0 or targets.max() >= probabilities.shape[1]:
            raise ValueError(f"Each reference must be a class id from 0 to {probabilities.shape[1] - 1}.")
        trust = probabilities.max(1) if reliability is None else reliability
        return {
            **classification_metrics(probabilities, targets),
            **risk_metrics(probabilities.argmax(1) == targets, trust),
            **({} if conflict is None else {"conflict_auroc": auroc(mismatch, conflict)}),
        }
