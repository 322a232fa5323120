"""The closed-form part of fitting a kernel head: its centres, its gate and a ridge regression.

Ridge regression says exactly what each row would score had it been left out. So every row serves both
to fit and to validate, which is what lets a few rows a class give a calibrated model.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from mmreview.model.encoders.networks import Group
from mmreview.model.evidence.detectors import mean_by_review
from mmreview.model.evidence.heads import KernelHead, gaussian_kernel, squared_distances

_MAX_CENTRES = 2048
_CENTRES_A_ROOT_ROW = 22
_NEIGHBOURS = 3  # a centre is the mean of this many rows
_MAX_AXES = 48
_WHITENING = 0.6  # 0 leaves the principal axes as they are, and 1 makes them equally long
_PENALTIES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
LEAST_SHARPNESS = 0.5  # chosen where the scores are no better than chance
_SHARPNESSES = (LEAST_SHARPNESS, 1.0, 2.0, 3.0, 4.5, 6.5, 9.0, 13.0, 18.0, 26.0, 40.0)
_COMMON = 10  # a vector that occurs more often than this is a common value, not a copy
_CHUNK = 8192
_WITHIN, _WITHIN_GROUPS = 0.9, 0.97  # the gate's reach; in spelling, far rows are often clear spam
_TRIAL_ROWS, _TRIAL_PENALTY = 2048, 0.3  # for choosing how much each group of features counts


@dataclass(frozen=True)
class Ridge:
    """A head that lacks only its last layer, and what that layer is made from.

    Attributes:
        weights: ``[M, K]``, from the centres' kernels to class scores.
        scores: ``[N, K]``, each part's scores with the part and its copies left out.
        familiarity: ``[N, 1]``, likewise.
        sharpness: The factor that makes the best logits of the scores.
    """

    head: KernelHead
    weights: Tensor
    scores: Tensor
    familiarity: Tensor
    sharpness: float


def fit_ridge(features: Tensor, targets: Tensor, classes: int, groups: Sequence[Group] = ()) -> Ridge:
    """Fit on parts ``[N, dim]`` with class ids ``[N]``, drawing on torch's global random numbers."""
    copies = _group_copies(features, targets)
    size = int(copies.max()) + 1
    features = mean_by_review(copies, features, size)[0]
    shares = mean_by_review(copies, one_hot(targets, classes).float(), size)[0]
    # The penalty shrinks a small class's scores most, so its targets are raised.
    wanted = shares / (classes * shares.mean(0)).clamp_min(0.01).sqrt()
    wanted -= wanted.mean(0)

    head = _placing_head(features, classes, _group_scales(features, wanted, groups) if groups else None)
    points = head.place(features)
    members = _place_centres(head, points)

    # Nystroem's method: in this basis, the products of rows approximate the kernel between them.
    between = gaussian_kernel(squared_distances(head.centres, head.centres)).double()
    root = torch.linalg.cholesky(between + 1e-3 * torch.eye(len(between))).float()
    gram, moments = torch.zeros_like(root), torch.zeros(len(root), classes)
    chunks = torch.arange(size).split(_CHUNK)
    for chunk in chunks:
        kernels = gaussian_kernel(squared_distances(head.centres, points[chunk]))
        coordinates = torch.linalg.solve_triangular(root, kernels, upper=False)
        gram += coordinates @ coordinates.T
        moments += coordinates @ wanted[chunk]
    variances, rotation = torch.linalg.eigh(gram)
    basis, moments = torch.linalg.solve_triangular(root.T, rotation, upper=True), rotation.T @ moments

    def leave_out(coordinates: Tensor, chunk: Tensor, penalty: float) -> Tensor:
        gains = 1 / (variances.clamp_min(0) + penalty)
        leverage = (coordinates.square() @ gains).clamp_max(0.9999)[:, None]
        return (coordinates @ (gains[:, None] * moments) - leverage * wanted[chunk]) / (1 - leverage)

    scores: list[Tensor] = []
    nearest = []
    for chunk in chunks:
        squared = squared_distances(points[chunk], head.centres)
        coordinates = gaussian_kernel(squared) @ basis
        if not scores:  # the rows are in random order, so the first chunk is a sample
            _, sharpness, penalty = min(
                (*_best_sharpness(leave_out(coordinates, chunk, penalty), shares[chunk]), penalty)
                for penalty in _PENALTIES
            )
        scores.append(leave_out(coordinates, chunk, penalty))
        own = (members[:, None] == chunk[:, None]).any(0)
        nearest.append(squared.masked_fill(own, squared.max()).amin(-1))

    distances = torch.cat(nearest)
    _set_gate(head, distances.sqrt(), _WITHIN_GROUPS if groups else _WITHIN)
    weights = basis @ (moments / (variances.clamp_min(0) + penalty)[:, None])
    return Ridge(
        head, weights, torch.cat(scores)[copies], head.familiarity(distances)[copies, None], sharpness
    )


def _group_copies(features: Tensor, targets: Tensor) -> Tensor:
    """``[N]`` shuffled group numbers. Copies share one, or each would vouch for the other when left out.

    Copies stay apart where they are a common value, or all that their class has.
    """
    direction = torch.randn(features.shape[1], 1, dtype=torch.float64)
    signatures = (features.double() @ torch.cat([direction, direction.flip(0)], 1)).float()
    _, groups, counts = signatures.unique(dim=0, return_inverse=True, return_counts=True)
    apart = (counts[groups] > _COMMON) | (counts[groups] >= targets.bincount()[targets])
    alone = len(features) + torch.arange(len(features))
    numbers, groups = torch.where(apart, alone, groups).unique(return_inverse=True)
    return torch.randperm(len(numbers))[groups]


def _group_scales(features: Tensor, wanted: Tensor, groups: Sequence[Group]) -> Tensor:
    """``[dim]``: what to divide by, for the groups to have the weights that best predict left-out rows."""
    features, wanted = features[:_TRIAL_ROWS], wanted[:_TRIAL_ROWS]
    scales, distances = [], []
    for group, values in zip(groups, features.split([group.dim for group in groups], 1), strict=True):
        deviation = values.std(0, correction=0)
        own = torch.ones_like(deviation) if group.alike else torch.where(deviation > 1e-6, deviation, 1)
        scales.append(own * (deviation / own).norm().clamp_min(1e-3))
        points = (values - values.mean(0)) / scales[-1]
        distances.append(squared_distances(points, points))

    def error(weights: Sequence[float]) -> float:
        kernel = gaussian_kernel(torch.stack(distances, -1) @ torch.tensor(weights).float() / sum(weights))
        inverse = torch.linalg.inv(kernel + _TRIAL_PENALTY * torch.eye(len(kernel)))
        return float((inverse @ wanted / inverse.diagonal()[:, None]).square().sum())

    weights = min(zip(*(group.weights for group in groups), strict=True), key=error)
    share = sum(weights) / features.shape[1]
    return torch.cat(
        [scale * math.sqrt(share / weight) for scale, weight in zip(scales, weights, strict=True)]
    )


def _placing_head(features: Tensor, classes: int, scale: Tensor | None) -> KernelHead:
    """A head that standardises these features, damps their main axes and gives a mean squared norm of 1.

    A ``scale`` stands in for the features' deviations.
    """
    size, dim = features.shape
    # Counts, histograms and ReLU outputs have long tails, which a root shortens.
    root = scale is None and bool(features.min() >= 0) and _skew(features.sqrt()) < _skew(features)
    centres = min(size, _MAX_CENTRES, int(_CENTRES_A_ROOT_ROW * math.sqrt(size)))
    axes = max(1, min(dim, size // 8, _MAX_AXES))
    head = KernelHead({"kind": "kernel", "root": root, "axes": axes, "centres": centres}, dim, classes)

    values = features.sqrt() if root else features
    deviation = values.std(0, correction=0)
    varies = deviation > 1e-6 * values.abs().amax(0)
    head.mean = values.mean(0)
    usual = torch.where(varies, deviation, deviation[varies].median() if varies.any() else 1)
    head.scale = usual if scale is None else scale
    sample = head.place(features[:_CHUNK])
    _, lengths, directions = torch.svd_lowrank(sample, q=axes)
    variances = lengths.square() / len(sample) + 0.1
    head.axes, head.damping = directions.contiguous(), 1 - (variances[-1] / variances) ** (_WHITENING / 2)
    if varies.any():
        head.scale *= head.place(features[:_CHUNK]).square().sum(1).mean().sqrt().clamp_min(1e-3)
    return head.eval()


def _skew(values: Tensor) -> float:
    centred = values - values.mean(0)
    return float((centred / centred.square().mean(0).sqrt()).pow(3).mean(0).abs().nanmean())


def _place_centres(head: KernelHead, points: Tensor) -> Tensor:
    """Put each centre amid a row and its neighbours, and return those rows' numbers, ``[3, M]``."""
    squared = squared_distances(points[: len(head.centres)], points[:_CHUNK])
    squared.fill_diagonal_(-1)
    members = squared.topk(min(_NEIGHBOURS, len(points)), largest=False).indices.T
    # The row itself weighs most, or rows that are each other's neighbours would share one centre.
    head.centres = (points[members].sum(0) + points[members[0]]) / (len(members) + 1)
    return members


def _best_sharpness(scores: Tensor, shares: Tensor) -> tuple[float, float]:
    """The lowest cross-entropy of a multiple of the scores, and that multiple."""
    doubt = 1 / (len(scores) + 1)  # so few rows without a mistake don't prove certainty
    return min(
        (float(cross_entropy(factor * scores, shares, label_smoothing=doubt)), factor)
        for factor in _SHARPNESSES
    )


def _set_gate(head: KernelHead, distances: Tensor, within: float) -> None:
    """Evidence starts to fade at a distance that this share of the rows stay ``within``."""
    typical, reach = distances.quantile(torch.tensor([0.5, within]))
    head.reach, head.falloff = reach[None].clone(), (reach - typical).clamp_min(0.05)[None]
