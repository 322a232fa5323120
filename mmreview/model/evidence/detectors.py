"""Detectors compare the parts of different views and say how far each is in conflict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import cast

import torch
from torch import Tensor, nn

from ..fusion import fuse
from ..opinion import Opinion, conflictive_degree
from .specs import DetectorSpec

MAX_SPEAKING_UNCERTAINTY = 0.5
_FADING_UNCERTAINTY = 0.35
_MISMATCH_ODDS = 0.5
_UNCLEARED_CONFLICT = 0.2


@dataclass(frozen=True)
class Parts:
    """One view's N parts in a batch: ``rows`` ``[N]`` names the review that each belongs to.

    ``listing`` ``[N]``, if given, is true for the parts that describe what is sold.
    """

    rows: Tensor
    features: Tensor
    evidence: Tensor
    listing: Tensor | None = None

    def __getitem__(self, index: Tensor) -> "Parts":
        listing = None if self.listing is None else self.listing[index]
        return Parts(self.rows[index], self.features[index], self.evidence[index], listing)

    @property
    def own(self) -> Tensor:
        """``[N]``: true for the parts that the reviewer wrote or posted."""
        return torch.ones_like(self.rows, dtype=torch.bool) if self.listing is None else ~self.listing


@dataclass(frozen=True)
class Finding:
    """What a detector says of one view's parts, each ``[N]``.

    Attributes:
        conflict: In [0, 1]. A review's conflict is the largest among its standing parts.
        speaks: Whether the part has something to say.
        stands: Whether the part's opinion is the view's. Every photo's is, but only one sentence's.
        evidence: ``[N, K]``, in place of the head's, where it rests on more than the part.
        broad: ``[N, R]``, its evidence on something broader than the labels.
        subject, trade: The label and the trade that the part is surely about, or -1.
        quoted: Whether a sentence that stands is one to quote. By default it is.
    """

    conflict: Tensor
    speaks: Tensor
    stands: Tensor
    evidence: Tensor | None = None
    subject: Tensor | None = None
    trade: Tensor | None = None
    broad: Tensor | None = None
    quoted: Tensor | None = None


def pair_up(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """The indices of all pairs of parts that share a review, from two views' ascending ``rows``."""
    start = torch.searchsorted(second, first)
    counts = torch.searchsorted(second, first, right=True) - start
    left = torch.repeat_interleave(counts)
    return left, torch.arange(left.shape[0], device=left.device) + (start - counts.cumsum(0) + counts)[left]


def largest(values: Tensor, groups: Tensor, size: int) -> Tensor:
    """``[size]``: each group's largest value, or 0 where that is more."""
    return values.new_zeros(size).scatter_reduce(0, groups, values, "amax")


def count_reviews(views: Sequence[Parts]) -> int:
    """One more than the last review that has a part."""
    last = torch.cat([*(view.rows for view in views), views[0].rows.new_zeros(1)]).max()
    return cast(int, last.item()) + 1  # `int()` would fix the number in an exported graph


def first_best(values: Tensor, groups: Tensor, size: int) -> Tensor:
    """``[N]``: true for the first of each group's largest values, which must not be negative."""
    countdown = torch.arange(values.shape[0], 0, -1, device=values.device).float()
    best = countdown * (values == largest(values, groups, size)[groups])
    return countdown == largest(best, groups, size)[groups]


def spread(values: Tensor, places: Tensor) -> Tensor:
    """``[N, ...]``: the rows of ``values`` at the true ``places``, and zeros between them."""
    return values.new_zeros(places.shape[0], *values.shape[1:]).index_put((places.nonzero()[:, 0],), values)


def mean_by_review(rows: Tensor, values: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Each review's mean ``[size, D]`` of its parts' values ``[N, D]``, and whether it has a part."""
    counts = rows.new_zeros(size).index_add(0, rows, torch.ones_like(rows))
    sums = values.new_zeros(size, values.shape[-1]).index_add(0, rows, values)
    return sums / counts.clamp_min(1)[:, None], counts > 0


def stack_views(views: Sequence[Parts], size: int) -> tuple[Tensor, Tensor]:
    """Evidence ``[size, V, K]`` and presence ``[size, V]``, as fusion takes them."""
    evidence, present = zip(*(mean_by_review(view.rows, view.evidence, size) for view in views), strict=True)
    return torch.stack(evidence, 1), torch.stack(present, 1)


def worst_conflicts(views: Sequence[Parts], measure: Callable[[Opinion, Opinion], Tensor]) -> list[Tensor]:
    """For each part, its largest conflict with a part of another view of the same review."""
    worst = [view.evidence.new_zeros(view.rows.shape[0]) for view in views]
    for a, b in combinations(range(len(views)), 2):
        left, right = pair_up(views[a].rows, views[b].rows)
        conflict = measure(
            Opinion.from_evidence(views[a].evidence[left]), Opinion.from_evidence(views[b].evidence[right])
        )
        worst[a] = worst[a].scatter_reduce(0, left, conflict, "amax")
        worst[b] = worst[b].scatter_reduce(0, right, conflict, "amax")
    return worst


class DegreeDetector(nn.Module):
    """Conflict as ECML defines it: the conflictive degree. A subclass may name another measure."""

    measure = staticmethod(conflictive_degree)

    def __init__(self, spec: DetectorSpec) -> None:
        super().__init__()

    def forward(self, views: Sequence[Parts]) -> list[Finding]:
        findings = []
        for view, conflict in zip(views, worst_conflicts(views, self.measure), strict=True):
            speaks = Opinion.from_evidence(view.evidence).uncertainty < MAX_SPEAKING_UNCERTAINTY
            findings.append(Finding(conflict, speaks, torch.ones_like(speaks)))
        return findings


class OddOneOutDetector(nn.Module):
    """The probability, at prior odds of 1 to 2, that a part is of another class than the other views.

    Unlike the conflictive degree, it tells "a different class" from "the same class, less surely", and
    among three or more views it singles out the one that the rest contradict. It is 0 unless two views
    speak, that is, have an uncertainty below one half. Where two do, a silent third keeps a small
    conflict, since nothing has cleared it.

    ``spec["places"]``, if given, puts each label on a scale. A mismatch is then expected mostly between
    far ends of it, so "negative" against "positive" counts for much more than against "neutral".
    """

    def __init__(self, spec: DetectorSpec) -> None:
        super().__init__()
        self.places = spec.get("places")

    def forward(self, views: Sequence[Parts]) -> list[Finding]:
        mismatches = self._mismatches(views[0].evidence)
        findings = []
        for view in views:
            others = torch.stack(
                [
                    torch.zeros_like(view.evidence) if other is view else _beside(view, other)
                    for other in views
                ],
                1,
            )
            own, rest = map(Opinion.from_evidence, (view.evidence, fuse(others, rule="robust")))
            same = (own.probability * rest.probability).sum(-1)
            different = _MISMATCH_ODDS * (own.probability @ mismatches * rest.probability).sum(-1)
            uncertainties = Opinion.from_evidence(others).uncertainty
            heard = _heard(torch.maximum(own.uncertainty, uncertainties.amin(1)))
            uncleared = _UNCLEARED_CONFLICT * (_heard(uncertainties).sum(1) - 1).clamp(0, 1)
            conflict = heard * different / (different + same) + (1 - heard) * uncleared
            speaks = own.uncertainty < MAX_SPEAKING_UNCERTAINTY
            findings.append(Finding(conflict, speaks, torch.ones_like(speaks)))
        return findings

    def _mismatches(self, evidence: Tensor) -> Tensor:
        """``[K, K]``: how likely each pair of labels is in a mismatch, with rows that sum to 1 on average."""
        if self.places is None:
            weights = 1 - torch.eye(evidence.shape[-1]).to(evidence)
        else:
            places = evidence.new_tensor(self.places)
            weights = (places[:, None] - places) ** 4
        return weights / weights.sum(1).mean()


def _heard(uncertainty: Tensor) -> Tensor:
    """1 for a sure opinion, fading to 0 at the uncertainty where a view stops speaking."""
    fading = MAX_SPEAKING_UNCERTAINTY - _FADING_UNCERTAINTY
    return ((MAX_SPEAKING_UNCERTAINTY - uncertainty) / fading).clamp(0, 1)


def _beside(view: Parts, other: Parts) -> Tensor:
    """For each part of a view, the other view's evidence in the same review; zero where that is missing."""
    left, right = pair_up(view.rows, other.rows)
    return mean_by_review(left, other.evidence[right], view.rows.shape[0])[0]
