"""Stars as a view: a rating is an opinion on whether the reviewer liked the item."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .encoders.preparers import Preparer, TextPreparer
from .errors import checked_text
from .evidence.detectors import DegreeDetector
from .opinion import Opinion
from .ratings import parse_rating

LABELS = ("negative", "positive")

_EVIDENCE_A_RATIO = 0.3
_MAX_LOG_RATIO = 5.0


class RatingPreparer(Preparer):
    """A rating as one feature: its place on ``spec["scale"]``, from 0 to 1."""

    cached = False
    parts_per_step = 1024

    def split(self, value: Any) -> list[Any]:
        low, high = self.spec["scale"]
        return [(parse_rating(value, (low, high)) - low) / (high - low)]

    def collate(self, parts: Sequence[Any]) -> dict[str, Tensor]:
        return {"vectors": torch.tensor(parts, dtype=torch.float32)[:, None]}


class RatingHead(nn.Module):
    """Evidence for one of `LABELS`: ``spec["strength"]`` at the scale's ends, and none in its middle."""

    def __init__(self, spec: dict[str, Any], dim: int, classes: int) -> None:
        super().__init__()
        # A weight, because transformers can't save a model of stars alone that has none.
        self.strength = nn.Parameter(torch.tensor(float(spec["strength"])), requires_grad=False)

    def forward(self, places: Tensor) -> Tensor:
        lean = 2 * places - 1
        return self.strength * torch.cat([-lean, lean], -1).clamp_min(0).square()


class VerdictHead(nn.Module):
    """Evidence for one of `LABELS` from a linear log likelihood ratio, and none where that is 0."""

    def __init__(self, spec: dict[str, Any], dim: int, classes: int) -> None:
        super().__init__()
        self.layer = nn.Linear(dim, 1)

    def forward(self, features: Tensor) -> Tensor:
        return verdict_evidence(self.layer(features))


def verdict_evidence(log_ratios: Tensor) -> Tensor:
    """``[N, 2]`` from ``[N, 1]``. A ratio of about 8 to 1 is in conflict with the opposite stars."""
    return _EVIDENCE_A_RATIO * torch.cat([-log_ratios, log_ratios], -1).clamp(0.0, _MAX_LOG_RATIO).expm1()


def opposition(first: Opinion, second: Opinion) -> Tensor:
    """``[...]``: the joint belief in opposite verdicts, which is Dempster's conflict.

    Unlike the conflictive degree, it is 0 for five stars over mild praise.
    """
    return (first.belief * second.belief.flip(-1)).sum(-1)


class OppositionDetector(DegreeDetector):
    """A part's conflict is its largest `opposition` to a part of another view."""

    measure = staticmethod(opposition)


class TextEndsPreparer(TextPreparer):
    """Of a long text, the ``spec["words"]`` words at each end, where reviewers give their verdict."""

    def split(self, value: Any) -> list[Any]:
        words, kept = checked_text(value).split(), self.spec["words"]
        return [" ".join(words if len(words) <= 2 * kept else words[:kept] + words[-kept:])]
