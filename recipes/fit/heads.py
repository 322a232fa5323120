"""Fitting the default model's heads, each by maximum likelihood on what it measures."""

import math
from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy, binary_cross_entropy_with_logits

from mmreview.model.matching.conflicts import MEASURES, ConflictHead
from mmreview.model.matching.heads import PhotoHead, TextHead
from mmreview.model.matching.space import Space

OPINION_PENALTY, CONFLICT_PENALTY = 1.5e-4, 4e-4  # on the weights of standardised measures
COMMON, RANKING = 100, 0.5


def minimise(
    parameters: Iterable[Tensor],
    loss: Callable[[], Tensor],
    penalty: float = OPINION_PENALTY,
    steps: int = 150,
) -> None:
    parameters = list(parameters)
    optimiser = torch.optim.LBFGS(parameters, max_iter=steps, history_size=30, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimiser.zero_grad()
        value = loss() + penalty * sum(one.square().sum() for one in parameters if one.dim() > 1)
        value.backward()
        return value

    with torch.enable_grad():
        optimiser.step(closure)


def standardised(measures: Tensor, least_spread: float) -> tuple[Tensor, Callable[[nn.Linear], None]]:
    """With a function that then makes a layer, whose first inputs these are, take them as they were."""
    flat = measures.flatten(0, -2)
    kept = flat > -50  # the log of nothing, as for the things of the trade that has none
    mean = (flat * kept).sum(0) / kept.sum(0)
    spread = (((flat - mean) * kept).square().sum(0) / kept.sum(0)).sqrt().clamp_min(least_spread)

    def restore(layer: nn.Linear) -> None:
        weight = layer.weight[:, : len(mean)]
        weight /= spread
        if layer.bias is not None:  # the others feed a softmax
            layer.bias -= weight @ mean

    return (measures - mean) / spread, restore


def fit_opinions(
    head: TextHead | PhotoHead,
    space: Space,
    measures: Sequence[Tensor],
    right: Tensor,
    vague: Tensor,
    weights: Tensor,
) -> None:
    """``right`` ``[N, T]`` is 1 at the things that each may be about. A ``vague`` one should name none."""
    count = 4 if isinstance(head, TextHead) else 1  # of its first layers, which read one of the measures each
    inputs, restorers = zip(*(standardised(one, 1) for one in measures[:count]), strict=True)
    for parameter in head.parameters():
        parameter.zero_()

    def loss() -> Tensor:
        masses = head(space, *inputs, *measures[count:])
        known = (masses.probability(space) * right).sum(1)
        if isinstance(head, PhotoHead):  # any scene will do
            broad = masses.broad.sum(1)
        else:  # its own trade, or nothing
            trades = (right @ space.members).clamp_max(1) * (right.amin(1, keepdim=True) == 0)
            broad = masses.broad[:, 0] + (masses.broad * trades).sum(1)
        return -(weights * (torch.where(vague, broad, known) + 1e-7).log()).sum()

    minimise(head.parameters(), loss)
    for restore, layer in zip(restorers, head.children(), strict=False):
        restore(layer)

    things = head(space, *measures).things
    is_right = right.gather(1, things.argmax(1, keepdim=True))[:, 0] * ~vague
    known = weights * (vague | (right.sum(1) <= 3))  # a whole trade can't tell a right thing from a wrong one
    minimise(
        head.calibration.parameters(),
        lambda: binary_cross_entropy(head.calibration(things).sum(1), is_right, known, reduction="sum"),
    )


def fit_conflicts(
    head: ConflictHead, measures: Tensor, wrong: Tensor, weights: Tensor, used: Sequence[str]
) -> None:
    """A weight whose sign is given is the square of what is fitted. Only the ``used`` measures get one."""
    standard, restore = standardised(measures, 1e-3)
    signs, kept = torch.tensor(list(MEASURES.values())), torch.tensor([name in used for name in MEASURES])
    roots = 0.2 * torch.randn(head.ways.weight.shape, generator=torch.Generator().manual_seed(0))
    roots.requires_grad_()
    head.ways.bias.fill_(-3)

    def weight() -> Tensor:
        return torch.where(signs == 0, roots, signs * roots.square()) * kept

    def loss() -> Tensor:
        odds = torch.func.functional_call(head, {"ways.weight": weight()}, standard)
        # Scored again as if wrong photos were far more common, which orders the reviews that aren't flagged.
        common = binary_cross_entropy_with_logits(
            odds + math.log(COMMON), wrong, weights * COMMON**wrong, reduction="sum"
        )
        return binary_cross_entropy_with_logits(odds, wrong, weights, reduction="sum") + RANKING * common

    minimise([roots, head.ways.bias], loss, CONFLICT_PENALTY, steps=300)
    head.ways.weight.copy_(weight())
    restore(head.ways)
