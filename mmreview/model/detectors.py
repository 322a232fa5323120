"""Detectors compare the parts of different views and say how far each is in conflict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import torch
from torch import Tensor, nn

from .opinion import Opinion, conflictive_degree

MAX_SPEAKING_UNCERTAINTY = 0.5


@dataclass(frozen=True)
class Parts:
    """One view's N parts in a batch: ``rows`` ``[N]`` names the review that each belongs to."""

    rows: Tensor
    features: Tensor
    evidence: Tensor

    def __getitem__(self, index: Tensor) -> "Parts":
        return Parts(self.rows[index], self.features[index], self.evidence[index])


@dataclass(frozen=True)
class Finding:
    """What a detector says of one view's parts, each ``[N]``.

    Attributes:
        conflict: In [0, 1]. A review's conflict is the largest among its standing parts.
        speaks: Whether the part has something to say.
        stands: Whether the part's opinion is the view's. Every photo's is, but only one sentence's.
    """

    conflict: Tensor
    speaks: Tensor
    stands: Tensor


def pair_up(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """The indices of all pairs of parts that share a review, from two views' ascending ``rows``."""
    start = torch.searchsorted(second, first)
    counts = torch.searchsorted(second, first, right=True) - start
    left = torch.repeat_interleave(counts)
    return left, torch.arange(len(left), device=left.device) + (start - counts.cumsum(0) + counts)[left]


def largest(values: Tensor, groups: Tensor, size: int) -> Tensor:
    """``[size]``: each group's largest value, or 0 where that is more."""
    return values.new_zeros(size).scatter_reduce(0, groups, values, "amax")


def worst_conflicts(views: Sequence[Parts], measure: Callable[[Opinion, Opinion], Tensor]) -> list[Tensor]:
    """For each part, its largest conflict with a part of another view of the same review."""
    worst = [view.evidence.new_zeros(len(view.rows)) for view in views]
    for a, b in combinations(range(len(views)), 2):
        left, right = pair_up(views[a].rows, views[b].rows)
        conflict = measure(
            Opinion.from_evidence(views[a].evidence[left]), Opinion.from_evidence(views[b].evidence[right])
        )
        worst[a] = worst[a].scatter_reduce(0, left, conflict, "amax")
        worst[b] = worst[b].scatter_reduce(0, right, conflict, "amax")
    return worst


class DegreeDetector(nn.Module):
    """Conflict as ECML defines it: the conflictive degree."""

    def __init__(self, spec: dict[str, Any]) -> None:
        super().__init__()

    def forward(self, views: Sequence[Parts]) -> list[Finding]:
        findings = []
        for view, conflict in zip(views, worst_conflicts(views, conflictive_degree), strict=True):
            speaks = Opinion.from_evidence(view.evidence).uncertainty < MAX_SPEAKING_UNCERTAINTY
            findings.append(Finding(conflict, speaks, torch.ones_like(speaks)))
        return findings
