"""Choices made on held-out rows: which rows those are, the fusion rule and the flag threshold."""

import math
from fractions import Fraction

import torch
from torch import Tensor

from mmreview.data.corruptions import SWAP_SHARE, plan_corruption
from mmreview.model.fusion import FUSION_RULES, fuse
from mmreview.model.opinion import Opinion

PREFERRED_FUSION = "robust"
ROBUST_RULES = (PREFERRED_FUSION, "tempered")
_HELD_OUT_SHARE = 0.15


def hold_out(targets: Tensor, seed: int) -> Tensor:
    """``[N]``, true for about 15% of each class: at least one row, if that leaves one to train on."""
    order = torch.randperm(len(targets), generator=torch.Generator().manual_seed(seed))
    held = torch.zeros(len(targets), dtype=torch.bool)
    for target in targets.unique():
        rows = order[targets[order] == target]
        held[rows[: min(len(rows) - 1, math.ceil(_HELD_OUT_SHARE * len(rows)))]] = True
    return held


def choose_fusion(evidence: Tensor, present: Tensor, targets: Tensor, seed: int) -> str:
    """The order-free rule that is most accurate on held-out rows, as they are and with swapped views.

    A rule must beat the preferred one by more than chance would, two standard errors. The preferred
    rule and its tempered form always decide alike, so the likelihood of the labels chooses between them.
    """
    generator = torch.Generator().manual_seed(seed)
    sources = plan_corruption(targets, present, generator, noise_share=0, swap_share=1).sources
    swapped = evidence[sources, torch.arange(evidence.shape[1])]

    def hits(rule: str) -> Tensor:
        normal, conflictive = (
            (fuse(rows, present, rule=rule).argmax(-1) == targets).float() for rows in (evidence, swapped)
        )
        # The mean of the accuracies on a normal and on a conflictive test set.
        return torch.lerp(normal, conflictive, SWAP_SHARE / 2)

    preferred = hits(PREFERRED_FUSION)
    gains = {rule: hits(rule) - preferred for rule in FUSION_RULES if rule != "chain"}
    clear = {
        rule: float(gain.mean())
        for rule, gain in gains.items()
        if gain.mean() > 2 * gain.std(correction=0) / math.sqrt(len(gain))
    }
    if clear:
        return max(clear, key=clear.__getitem__)
    return min(ROBUST_RULES, key=lambda rule: log_loss(evidence, present, targets, rule))


def log_loss(evidence: Tensor, present: Tensor, targets: Tensor, rule: str) -> float:
    """The mean negative log probability that the fused opinion gives the true class."""
    probability = Opinion.from_evidence(fuse(evidence, present, rule=rule)).probability
    return float(-probability.gather(1, targets[:, None]).log().mean())


def rows_needed(rate: float) -> int:
    """The fewest honest rows from which split conformal prediction can promise a false-flag rate."""
    return math.ceil(1 / Fraction(str(rate))) - 1


def conformal_threshold(conflicts: Tensor, rate: float) -> float:
    """The conflict that a new row like these exceeds with a probability of at most ``rate``."""
    rank = math.ceil((len(conflicts) + 1) * (1 - Fraction(str(rate))))
    return float(conflicts.kthvalue(rank).values)
