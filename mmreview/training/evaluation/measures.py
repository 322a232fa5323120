"""The figures of an evaluation."""

from typing import NotRequired, TypedDict

import torch
from torch import Tensor

from mmreview.model.configuration import ConflictiveConfig
from mmreview.model.opinion import Opinion
from mmreview.training.evaluation.trials import Marked, Trials
from mmreview.training.inference import Judged
from mmreview.training.metrics import Classification, Risk, auroc, classification_metrics, risk_metrics


class Quality(Classification, Risk):
    rows: int


class Detection(TypedDict):
    conflict_auroc: float | None
    caught: float | None
    false_flags: float | None


class NormalResults(Quality):
    false_flags: float | None


class ConflictiveResults(Quality, Detection):
    pass


class MismatchResults(Detection):
    rows: int


class ViewResults(TypedDict):
    rows: int
    accuracy: float | None
    uncertainty: float
    noise_auroc: float | None


class FusionResults(TypedDict):
    normal: Quality
    conflictive: Quality


class LabelledResults(TypedDict, total=False):
    normal: NormalResults
    conflictive: ConflictiveResults
    views: dict[str, ViewResults]


class Report(LabelledResults):
    rows: int
    threshold: float
    mismatch: NotRequired[MismatchResults]
    fusion: NotRequired[dict[str, FusionResults]]
    plots: NotRequired[list[str]]
    notes: NotRequired[list[str]]
    warning: NotRequired[str]


def against_labels(trials: Trials, config: ConflictiveConfig) -> LabelledResults:
    quality, whole = with_rule(trials, config.fusion), trials.normal.comparable
    detection = _detection(trials.swapped.any(1)[whole], trials.conflictive.conflict[whole], config.threshold)
    return {
        "normal": {
            **quality["normal"],
            "false_flags": _share(trials.normal.conflict[whole] > config.threshold),
        },
        "conflictive": {**quality["conflictive"], **detection},
        "views": {
            name: _view_alone(trials, position)
            for position, name in enumerate(config.view_names)
            if trials.normal.present[:, position].any()
        },
    }


def against_marks(marked: Marked, threshold: float) -> MismatchResults:
    return {
        "rows": len(marked.mismatches),
        **_detection(marked.mismatches, marked.judged.conflict, threshold),
    }


def with_rule(trials: Trials, rule: str) -> FusionResults:
    return {
        "normal": _quality(trials.normal, trials.targets, rule),
        "conflictive": _quality(trials.conflictive, trials.targets, rule),
    }


def _view_alone(trials: Trials, position: int) -> ViewResults:
    has = trials.normal.present[:, position]
    evidence = torch.stack([rows.evidence[has, position] for rows in (trials.normal, trials.noisy)])
    both = Opinion.from_evidence(evidence).uncertainty
    return {
        "rows": int(has.sum()),
        "accuracy": _share(evidence[0].argmax(-1) == trials.targets[has]),
        "uncertainty": float(both[0].mean()),
        "noise_auroc": auroc(torch.arange(both.numel()) >= has.sum(), both.flatten()),
    }


def _quality(judged: Judged, targets: Tensor, rule: str) -> Quality:
    probabilities = judged.fused(rule).probability
    return {
        "rows": len(targets),
        **classification_metrics(probabilities.numpy(), targets.numpy()),
        **risk_metrics((probabilities.argmax(-1) == targets).numpy(), judged.reliability(rule).numpy()),
    }


def _detection(mismatches: Tensor, conflicts: Tensor, threshold: float) -> Detection:
    flagged = conflicts > threshold
    return {
        "conflict_auroc": auroc(mismatches, conflicts),
        "caught": _share(flagged[mismatches]),
        "false_flags": _share(flagged[~mismatches]),
    }


def _share(truths: Tensor) -> float | None:
    return float(truths.double().mean()) if len(truths) else None
