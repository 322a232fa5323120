"""The seeded faults of ECML's conflictive test set: noisy views and swapped views."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

NOISE_SHARE, NOISE_SIGMA, SWAP_SHARE = 0.1, 0.5, 0.4


@dataclass(frozen=True)
class Corruption:
    """What happens to N rows of V views.

    Attributes:
        sources: ``[N, V]``, the row that each view is taken from; its own, unless it is swapped.
        noisy: ``[N, V]``, true for the views that get noise.
    """

    sources: Tensor
    noisy: Tensor

    @property
    def swapped(self) -> Tensor:
        """``[N, V]``, true for a view that is another row's."""
        return self.sources != torch.arange(len(self.sources))[:, None]


def plan_corruption(
    targets: Tensor, present: Tensor, generator: torch.Generator, *, noise_share: float, swap_share: float
) -> Corruption:
    """Choose rows for noise in 0 to V - 1 views and, independently, rows for one swapped view.

    A swapped view comes from a row of another class. Only rows with two or more views are swapped.
    """
    size, views = present.shape
    noisy = torch.zeros_like(present)
    rows = torch.randperm(size, generator=generator)[: round(noise_share * size)]
    ranks = torch.rand(len(rows), views, generator=generator).argsort(1)
    noisy[rows] = ranks < torch.randint(views, (len(rows), 1), generator=generator)

    sources = torch.arange(size)[:, None].repeat(1, views)
    whole = (present.sum(1) >= 2).nonzero()[:, 0]
    rows = whole[torch.randperm(len(whole), generator=generator)[: round(swap_share * len(whole))]]
    chosen = (torch.rand(len(rows), views, generator=generator) - (~present[rows]).float()).argmax(1)
    for view in range(views):
        for target in targets[rows].unique():
            takers = rows[(chosen == view) & (targets[rows] == target)]
            givers = (present[:, view] & (targets != target)).nonzero()[:, 0]
            if len(givers):
                sources[takers, view] = givers[torch.randint(len(givers), takers.shape, generator=generator)]
    return Corruption(sources, noisy & present)


def corrupt(
    features: Sequence[Tensor],
    targets: Tensor,
    *,
    noise_share: float = NOISE_SHARE,
    sigma: float = NOISE_SIGMA,
    swap_share: float = SWAP_SHARE,
    seed: int = 0,
) -> tuple[list[Tensor], Tensor, Tensor]:
    """ECML's conflictive test set, from each view's features ``[N, dim]`` and class ids ``[N]``.

    Args:
        noise_share: The share of rows that get Gaussian noise, in a random 0 to V - 1 of their views.
        sigma: The noise's standard deviation, in the features' units. ECML scales them to [0, 1] first.
        swap_share: The share of rows in which one view is taken from a row of another class.

    Returns:
        The views' new features, and masks ``[N, V]`` of the swapped and of the noisy views.
    """
    generator = torch.Generator().manual_seed(seed)
    present = torch.ones(len(targets), len(features), dtype=torch.bool)
    plan = plan_corruption(targets, present, generator, noise_share=noise_share, swap_share=swap_share)
    changed = [
        view[sources] + sigma * noisy[:, None] * torch.randn(view.shape, generator=generator)
        for view, sources, noisy in zip(features, plan.sources.T, plan.noisy.T, strict=True)
    ]
    return changed, plan.swapped, plan.noisy
