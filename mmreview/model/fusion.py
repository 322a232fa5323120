"""Fusion rules: the views' evidence ``[..., V, K]`` in, joint evidence ``[..., K]`` out.

A rule also gets ``present`` ``[..., V]``, and evidence that is zero for the views that are missing.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from .errors import InputError
from .opinion import full_precision, pairwise_degrees

_MAX_LOG_EVIDENCE = 60.0  # keeps a product over many views, and its sum over classes, inside float32
_DOUBT = 0.1  # the prior odds that a certain view is about something else


def _average(evidence: Tensor, present: Tensor) -> Tensor:
    """ECML's Proposition 1 for any number of views: the mean, whatever their order."""
    return evidence.sum(-2) / present.sum(-1, keepdim=True).clamp_min(1)


def _chain(evidence: Tensor, present: Tensor) -> Tensor:
    """ECML's equation 9 as written: pair by pair, so the last view weighs 1/2, the one before 1/4."""
    count = present.sum(-1, keepdim=True)
    position = present.cumsum(-1)
    halvings = (count - position + (position > 1).long()).to(evidence.dtype)
    return (evidence * torch.exp2(-halvings)[..., None]).sum(-2)


def _sum(evidence: Tensor, present: Tensor) -> Tensor:
    """RMDPC's Definition 1."""
    return evidence.sum(-2)


def _dempster(evidence: Tensor, present: Tensor) -> Tensor:
    """TMC's reduced Dempster rule, under which the views' ``1 + e/K`` multiply."""
    classes = evidence.shape[-1]
    return classes * torch.log1p(evidence / classes).sum(-2).clamp_max(_MAX_LOG_EVIDENCE).expm1()


def _discounted(evidence: Tensor, present: Tensor) -> Tensor:
    """Discounted belief fusion (Bezirganyan et al., 2025) at lambda = 1.

    A view is trusted as far as it agrees with all others; the rest of its belief becomes uncertainty.
    """
    trust = (1 - pairwise_degrees(evidence)).clamp_min(0).prod(-1, keepdim=True)
    # K b' / u', with b' = trust * b and u' = 1 - trust + trust * u, multiplied through by S / K.
    discounted = trust * evidence / (1 + (1 - trust) * evidence.mean(-1, keepdim=True))
    return _average(discounted, present)


def _robust(evidence: Tensor, present: Tensor, overlap: float = 0.0) -> Tensor:
    """The product of the views' probabilities, allowing for any one view being about something else.

    Each view adds a case in which its Dirichlet parameters are flat, so no single view can veto what
    the others agree on. That case counts as far as the others have something to say.

    ``overlap`` is the share of one view's information that each further view is taken to repeat. It
    tempers the product, and changes no decision.
    """
    mean = evidence.mean(-1, keepdim=True)
    log_uncertainty = -mean.log1p()
    others_speak = 1 - (log_uncertainty.sum(-2, keepdim=True) - log_uncertainty).exp()
    doubt = _DOUBT * mean * others_speak
    cases = (doubt / (1 + evidence)).sum(-2).log1p() - doubt.sum(-2).log1p()
    certainty = mean / (1 + mean)
    repetition = 1 + overlap * (certainty.sum(-2) - certainty.amax(-2))
    log_alpha = (evidence.log1p().sum(-2) + cases) / repetition
    overflow = (log_alpha.amax(-1, keepdim=True) - _MAX_LOG_EVIDENCE).clamp_min(0)
    return (log_alpha - overflow).clamp_min(0).expm1()


FUSION_RULES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "average": _average,
    "chain": _chain,
    "sum": _sum,
    "dempster": _dempster,
    "discounted": _discounted,
    "robust": _robust,
    "tempered": partial(_robust, overlap=0.2),
}


def check_rule(rule: str) -> None:
    if rule not in FUSION_RULES:
        raise InputError(f"There is no fusion rule {rule!r}; use one of {', '.join(FUSION_RULES)}.")


def fuse(evidence: Tensor, present: Tensor | None = None, *, rule: str = "average") -> Tensor:
    """Fuse any number of views. A missing view leaves the others' result unchanged.

    Args:
        evidence: ``[..., V, K]``, not negative.
        present: ``[..., V]``, false for a missing view. By default all are there.
        rule: The name of a fusion rule.

    Returns:
        The joint evidence, ``[..., K]``.
    """
    check_rule(rule)
    evidence, present = mask_missing(evidence, present)
    return FUSION_RULES[rule](evidence, present)


def mask_missing(evidence: Tensor, present: Tensor | None) -> tuple[Tensor, Tensor]:
    """Evidence in full precision and zero for missing views, with the mask spelt out."""
    present = torch.ones_like(evidence[..., 0], dtype=torch.bool) if present is None else present.bool()
    return torch.where(present[..., None], full_precision(evidence), 0), present
