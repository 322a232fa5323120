"""ECML's losses, equations 13 to 17. ``alpha`` is evidence + 1, ``[..., K]``; ``target`` holds class ids."""

import math
from typing import Any

import torch
from torch import Tensor

from ..fusion import fuse, mask_missing


def expected_cross_entropy(alpha: Tensor, target: Tensor) -> Tensor:
    """Equation 13: the cross-entropy expected under the Dirichlet."""
    return alpha.sum(-1).digamma() - alpha.gather(-1, target[..., None])[..., 0].digamma()


class _DivergenceFromFlat(torch.autograd.Function):
    """KL from the flat Dirichlet. Its gradient's digamma terms cancel, which autograd would not know."""

    @staticmethod
    def forward(context: Any, alpha: Tensor) -> Tensor:
        strength, classes = alpha.sum(-1, keepdim=True), alpha.shape[-1]
        context.save_for_backward(alpha)
        terms = (alpha - 1) * (alpha.digamma() - strength.digamma()) - alpha.lgamma()
        return strength[..., 0].lgamma() - math.lgamma(classes) + terms.sum(-1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        (alpha,) = context.saved_tensors
        strength = alpha.sum(-1, keepdim=True)
        shared = (strength - alpha.shape[-1]) * strength.polygamma(1)
        return gradient[..., None] * ((alpha - 1) * alpha.polygamma(1) - shared)


def misleading_evidence(alpha: Tensor, target: Tensor) -> Tensor:
    """Equation 14: the KL divergence from the flat Dirichlet, once the true class's evidence is removed."""
    return _DivergenceFromFlat.apply(alpha.scatter(-1, target[..., None], 1))


def accuracy_loss(alpha: Tensor, target: Tensor, kl_weight: float) -> Tensor:
    """Equation 15, with ``kl_weight`` for its annealing coefficient."""
    return expected_cross_entropy(alpha, target) + kl_weight * misleading_evidence(alpha, target)


def annealing_coefficient(epoch: float, annealing_epochs: float) -> float:
    """Equation 15's ``min(1, t / T)``."""
    return min(1.0, epoch / annealing_epochs) if annealing_epochs > 0 else 1.0


def consistency_loss(evidence: Tensor, present: Tensor) -> Tensor:
    """Equation 16, over the views that are present. Evidence is ``[..., V, K]``, zero where missing."""
    # Equations 10 to 12 for each pair once, with the views in front: this is most of a training step.
    alpha = evidence.movedim(-2, 0).contiguous() + 1
    inverse = alpha.sum(-1).reciprocal()
    probability, certainty = alpha * inverse[..., None], 1 - alpha.shape[-1] * inverse
    first, second = torch.triu_indices(len(alpha), len(alpha), 1, device=alpha.device)
    distance = (probability.index_select(0, first) - probability.index_select(0, second)).abs().sum(-1)
    degrees = distance * certainty.index_select(0, first) * certainty.index_select(0, second)
    return degrees.sum(0) / (present.sum(-1) - 1).clamp_min(1)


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
    opinions = torch.cat([fuse(evidence, present, rule=fusion)[..., None, :], evidence], -2)
    weights = torch.nn.functional.pad(beta * present.to(evidence.dtype), (1, 0), value=1)
    loss = (weights * accuracy_loss(opinions + 1, target[..., None].expand_as(weights), kl_weight)).sum(-1)
    return (loss + gamma * consistency_loss(evidence, present) if gamma else loss).mean()
