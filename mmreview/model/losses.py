"""ECML's losses, equations 13 to 17. ``alpha`` is evidence + 1, ``[..., K]``; ``target`` holds class ids."""

import math

from torch import Tensor
from torch.nn.functional import one_hot

from .fusion import fuse, mask_missing
from .opinion import pairwise_degrees


def expected_cross_entropy(alpha: Tensor, target: Tensor) -> Tensor:
    """Equation 13: the cross-entropy expected under the Dirichlet."""
    return alpha.sum(-1).digamma() - alpha.gather(-1, target[..., None])[..., 0].digamma()


def misleading_evidence(alpha: Tensor, target: Tensor) -> Tensor:
    """Equation 14: the KL divergence from the flat Dirichlet, once the true class's evidence is removed."""
    classes = alpha.shape[-1]
    alpha = alpha.masked_fill(one_hot(target, classes).bool(), 1)
    strength = alpha.sum(-1, keepdim=True)
    normaliser = strength[..., 0].lgamma() - math.lgamma(classes) - alpha.lgamma().sum(-1)
    return normaliser + ((alpha - 1) * (alpha.digamma() - strength.digamma())).sum(-1)


def accuracy_loss(alpha: Tensor, target: Tensor, kl_weight: float) -> Tensor:
    """Equation 15, with ``kl_weight`` for its annealing coefficient."""
    return expected_cross_entropy(alpha, target) + kl_weight * misleading_evidence(alpha, target)


def annealing_coefficient(epoch: float, annealing_epochs: float) -> float:
    """Equation 15's ``min(1, t / T)``."""
    return min(1.0, epoch / annealing_epochs) if annealing_epochs > 0 else 1.0


def consistency_loss(evidence: Tensor, present: Tensor) -> Tensor:
    """Equation 16, over the views that are present. Evidence is ``[..., V, K]``, zero where missing."""
    return pairwise_degrees(evidence).sum((-1, -2)) / (present.sum(-1) - 1).clamp_min(1)


def ecml_loss(
    evidence: Tensor,
    target: Tensor,
    present: Tensor | None = None,
    *,
    fusion: str = "average",
    beta: float = 1.0,
    gamma: float = 1.0,
    kl_weight: float = 1.0,
) -> Tensor:
    """The whole loss of Xu et al., "Reliable Conflictive Multi-View Learning" (2024), equation 17.

    Use it on rows whose views agree. With ``fusion="sum"`` and ``beta = gamma = 0`` it is RMDPC's
    loss; with ``fusion="dempster"`` and ``gamma = 0``, TMC's.

    Args:
        evidence: ``[B, V, K]``, each view's evidence.
        target: ``[B]``, class ids.
        present: ``[B, V]``, false for a missing view.
        fusion: The rule that gives the joint opinion.
        beta: The weight of the single views' losses.
        gamma: The weight of the conflict between views.
        kl_weight: The weight of misleading evidence; raise it from 0 over the first epochs.

    Returns:
        The mean over the rows.
    """
    evidence, present = mask_missing(evidence, present)
    joint = accuracy_loss(fuse(evidence, present, rule=fusion) + 1, target, kl_weight)
    views = accuracy_loss(evidence + 1, target[..., None].expand_as(present), kl_weight)
    return (joint + beta * (views * present).sum(-1) + gamma * consistency_loss(evidence, present)).mean()
