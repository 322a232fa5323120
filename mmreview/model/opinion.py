"""Subjective-logic opinions and their conflict (ECML, equations 1 to 12).

Everything here is a pure function of tensors whose last axis holds the K classes, in float32 at
least, whatever precision the encoders use.
"""

from dataclasses import dataclass

import torch
from torch import Tensor


def full_precision(tensor: Tensor) -> Tensor:
    """Raise half precision and integers to float32; float64 stays."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


@dataclass(frozen=True)
class Opinion:
    """A multinomial opinion. Belief and uncertainty add up to one (equation 1).

    Attributes:
        belief: ``[..., K]``, the mass given to each class.
        uncertainty: ``[...]``, the mass given to none.
        base_rate: ``[..., K]``, the prior over the classes.
    """

    belief: Tensor
    uncertainty: Tensor
    base_rate: Tensor

    @classmethod
    def from_evidence(cls, evidence: Tensor, base_rate: Tensor | None = None) -> "Opinion":
        """Equation 5, from evidence ``[..., K]`` that is not negative. The base rate defaults to 1/K."""
        evidence = full_precision(evidence)
        classes = evidence.shape[-1]
        strength = evidence.sum(-1) + classes
        prior = evidence.new_full((classes,), 1 / classes) if base_rate is None else base_rate.to(evidence)
        return cls(evidence / strength[..., None], classes / strength, prior.expand_as(evidence))

    @property
    def evidence(self) -> Tensor:
        """``[..., K]``: equation 5 read backwards."""
        return self.belief * (self.belief.shape[-1] / self.uncertainty[..., None])

    @property
    def probability(self) -> Tensor:
        """``[..., K]``: the projected probability, equation 2."""
        return self.belief + self.base_rate * self.uncertainty[..., None]

    def dirichlet(self) -> torch.distributions.Dirichlet:
        """The density of equations 3 and 4. Its parameters are evidence + 1 at the uniform base rate."""
        return torch.distributions.Dirichlet(self.evidence + self.base_rate * self.belief.shape[-1])

    def aggregate(self, other: "Opinion") -> "Opinion":
        """Conflictive aggregation, equations 6 to 8. Two opinions without uncertainty weigh the same."""
        total = self.uncertainty + other.uncertainty
        weight = torch.where(
            total > 0, other.uncertainty / total.clamp_min(torch.finfo(total.dtype).tiny), 0.5
        )
        return Opinion(
            weight[..., None] * self.belief + (1 - weight[..., None]) * other.belief,
            2 * weight * self.uncertainty,
            (self.base_rate + other.base_rate) / 2,
        )


def conflictive_degree(first: Opinion, second: Opinion) -> Tensor:
    """``[...]``: projected distance times conjunctive certainty, equations 10 to 12."""
    distance = (first.probability - second.probability).abs().sum(-1) / 2
    return distance * (1 - first.uncertainty) * (1 - second.uncertainty)


def pairwise_degrees(evidence: Tensor) -> Tensor:
    """``[..., V, V]``: the conflictive degree of each pair of views, from evidence ``[..., V, K]``.

    A view without evidence conflicts with nothing.
    """
    return conflictive_degree(
        Opinion.from_evidence(evidence.unsqueeze(-2)), Opinion.from_evidence(evidence.unsqueeze(-3))
    )
