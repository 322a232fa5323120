"""Fitting heads, fusion and a flag threshold on frozen features."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from mmreview.model.configuration import ConflictiveConfig
from mmreview.model.encoders.networks import Encoder, FeaturesEncoder, Group
from mmreview.model.errors import InputError
from mmreview.model.evidence.detectors import Parts, largest, mean_by_review, stack_views
from mmreview.model.fusion import fuse
from mmreview.model.matching.presets import SENTIMENTS
from mmreview.model.modeling import ConflictiveModel
from mmreview.model.opinion import Opinion
from mmreview.training.descent import fit_last_layers, fit_linear_heads
from mmreview.training.methods import Method, choose_method
from mmreview.training.metrics import classification_metrics
from mmreview.training.ridge import fit_ridge
from mmreview.training.selection import (
    PREFERRED_FUSION,
    ROBUST_RULES,
    choose_fusion,
    conformal_threshold,
    hold_out,
    log_loss,
    rows_needed,
)

Features = Mapping[str, Tensor]  # one view's ``rows`` and ``features``, as the model takes them

_FALSE_FLAG_RATE = 0.05
_LOWEST_THRESHOLD = 0.5


def fit_heads(
    features: Mapping[str, ArrayLike],
    targets: ArrayLike,
    *,
    labels: Sequence[str] | None = None,
    method: str = "default",
    fusion: str | None = None,
    seed: int = 0,
    beta: float | None = None,
    gamma: float | None = None,
    kl_weight: float | None = None,
    annealing_epochs: float | None = None,
    epochs: int | None = None,
) -> ConflictiveModel:
    """Fit a model on feature vectors that are already in memory. The options are those of `train`.

    Args:
        features: By view name, an array ``[N, dim]``. A row of nothing but NaN is a missing view.
        targets: ``[N]``, class ids from 0.
        labels: The classes' names. By default, their ids.
    """
    settings = choose_method(
        method,
        fusion=fusion,
        beta=beta,
        gamma=gamma,
        kl_weight=kl_weight,
        annealing_epochs=annealing_epochs,
        epochs=epochs,
    )
    return fit_model(features, targets, labels=labels, method=settings, seed=seed)


def fit_model(
    features: Mapping[str, ArrayLike | Features],
    targets: ArrayLike,
    *,
    labels: Sequence[str] | None = None,
    method: Method,
    seed: int = 0,
    validation: Tensor | None = None,
    encoders: Mapping[str, tuple[str, Encoder]] | None = None,
) -> ConflictiveModel:
    """`fit_heads`, with the settings chosen and for any encoders' features.

    Args:
        features: By view name, an array or `Features`.
        validation: ``[N]``, true for the rows to tune and measure on. Linear heads don't learn from them.
        encoders: By view name, the modality and the encoder that the features came from.
    """
    targets, labels = _checked_targets(targets, labels)
    views = {name: _checked_view(name, view, len(targets)) for name, view in features.items()}
    if not views:
        raise InputError("There is no view to train on; give at least one.")
    if validation is None and method.head == "kernel":
        validation = torch.ones_like(targets, dtype=torch.bool)
    elif validation is None:
        validation = hold_out(targets, seed) & (method.fusion == "auto")

    groups = {name: encoder.groups for name, (_, encoder) in (encoders or {}).items()}
    fit = partial(_fit_kernel, groups=groups) if method.head == "kernel" else _fit_linear
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        heads, held_out, fusion = fit(views, targets, len(labels), validation, method, seed)
        model = _assemble(views, heads, encoders, labels, replace(method, fusion=fusion))
    model.config.provenance = {
        "training": {"method": method.name, "seed": seed, "rows": len(targets)}
        | {key: value for key, value in asdict(method).items() if isinstance(value, int | float)}
    }
    tune_threshold(model, held_out, targets)
    return model


def _checked_targets(targets: ArrayLike, labels: Sequence[str] | None) -> tuple[Tensor, list[str]]:
    try:
        targets = torch.as_tensor(targets).cpu()
    except (TypeError, ValueError) as error:
        raise InputError("The targets must be class ids; give the classes' names as labels.") from error
    if targets.ndim != 1 or (targets != targets.long()).any() or (targets < 0).any():
        raise InputError("The targets must be one class id a row, counted from 0.")
    targets = targets.long()
    if len(targets.unique()) < 2:
        raise InputError("Training needs rows of at least two classes.")
    labels = [str(label) for label in (range(int(targets.max()) + 1) if labels is None else labels)]
    if targets.max() >= len(labels):
        raise InputError(f"The targets go up to {int(targets.max())}, but there are {len(labels)} labels.")
    return targets, labels


def _checked_view(name: str, view: ArrayLike | Features, size: int) -> Features:
    if not isinstance(view, Mapping):
        try:
            matrix = torch.as_tensor(view, dtype=torch.float32).detach().cpu()
        except (TypeError, ValueError) as error:
            raise InputError(f"The view {name!r} must be rows of numbers, all equally long.") from error
        if matrix.ndim != 2 or len(matrix) != size:
            raise InputError(f"The view {name!r} has shape {tuple(matrix.shape)}; give ({size}, dim).")
        rows = (~matrix.isnan().all(1)).nonzero()[:, 0]
        view = {"rows": rows, "features": matrix[rows]}
    if len(bad := view["rows"][~view["features"].isfinite().all(1)]):
        raise InputError(f"The view {name!r} holds NaN or infinity in row {int(bad[0]) + 1}; correct it.")
    if len(view["rows"]) < 2:
        raise InputError(f"Fewer than two rows have the view {name!r}; fill it in, or leave it out.")
    return view


_Heads = tuple[Sequence[nn.Module], list[Parts], str]


def _fit_kernel(
    views: Mapping[str, Features],
    targets: Tensor,
    classes: int,
    validation: Tensor,
    method: Method,
    seed: int,
    groups: Mapping[str, Sequence[Group]],
) -> _Heads:
    ridges = [
        fit_ridge(view["features"], targets[view["rows"]], classes, groups.get(name, ()))
        for name, view in views.items()
    ]
    rows = [view["rows"] for view in views.values()]

    def finish(fusion: str) -> list[Parts]:
        evidence = fit_last_layers(ridges, rows, targets, validation, replace(method, fusion=fusion))
        parts = (Parts(v["rows"], v["features"], e) for v, e in zip(views.values(), evidence, strict=True))
        return [view[validation[view.rows]] for view in parts]

    def loss(held_out: list[Parts], rule: str) -> float:
        evidence, present = stack_views(held_out, len(targets))
        return log_loss(evidence[validation], present[validation], targets[validation], rule)

    fusion = PREFERRED_FUSION if method.fusion == "auto" else method.fusion
    held_out = finish(fusion)
    if method.fusion == "auto" and (fusion := _best_fusion(held_out, targets, seed)) not in ROBUST_RULES:
        # A more accurate rule must also give good probabilities, once the last layers are fitted to it.
        fallback = min(ROBUST_RULES, key=lambda rule: loss(held_out, rule))
        refitted = finish(fusion)
        if loss(refitted, fusion) <= loss(held_out, fallback):
            held_out = refitted
        else:
            held_out, fusion = finish(PREFERRED_FUSION), fallback
    return [ridge.head for ridge in ridges], held_out, fusion


def _fit_linear(
    views: Mapping[str, Features],
    targets: Tensor,
    classes: int,
    validation: Tensor,
    method: Method,
    seed: int,
) -> _Heads:
    means = [mean_by_review(view["rows"], view["features"], len(targets)) for view in views.values()]
    present = torch.stack([has for _, has in means], 1)[~validation]
    for name, has in zip(views, present.T, strict=True):
        if has.sum() < 2:
            raise InputError(f"Too few rows have the view {name!r}; fill it in, or leave it out.")
    heads = fit_linear_heads(
        [mean[~validation] for mean, _ in means],
        present,
        targets[~validation],
        classes,
        replace(method, fusion="average") if method.fusion == "auto" else method,
    )
    held_out = weigh(heads, list(views.values()), validation)
    return (
        heads,
        held_out,
        _best_fusion(held_out, targets, seed) if method.fusion == "auto" else method.fusion,
    )


@torch.no_grad()
def weigh(heads: Sequence[nn.Module], views: Sequence[Features], chosen: Tensor) -> list[Parts]:
    """The evidence of the parts of the chosen reviews."""
    parts = []
    for head, view in zip(heads, views, strict=True):
        kept = chosen[view["rows"]]
        parts.append(Parts(view["rows"][kept], view["features"][kept], head(view["features"][kept])))
    return parts


def _best_fusion(held_out: Sequence[Parts], targets: Tensor, seed: int) -> str:
    evidence, present = stack_views(held_out, len(targets))
    kept = present.any(1)
    return (
        choose_fusion(evidence[kept], present[kept], targets[kept], seed) if kept.any() else PREFERRED_FUSION
    )


def _assemble(
    views: Mapping[str, Features],
    heads: Sequence[nn.Module],
    encoders: Mapping[str, tuple[str, Encoder]] | None,
    labels: Sequence[str],
    method: Method,
) -> ConflictiveModel:
    encoders = encoders or {
        name: ("vector", FeaturesEncoder({"kind": "features", "dim": view["features"].shape[1]}))
        for name, view in views.items()
    }
    config = ConflictiveConfig(
        views=[
            {"name": name, "modality": modality, "encoder": encoder.spec, "head": head.spec}
            for (name, (modality, encoder)), head in zip(encoders.items(), heads, strict=True)
        ],
        id2label=dict(enumerate(labels)),
        fusion=method.fusion,
        detector=_detector(method, labels),
    )
    model = ConflictiveModel(config, [encoder for _, encoder in encoders.values()])
    model.heads = nn.ModuleList(heads)
    return model.eval()


def _detector(method: Method, labels: Sequence[str]) -> dict[str, object]:
    """The detector's settings. Ours is told the order of labels that are sentiments."""
    places = [SENTIMENTS.get(label.lower().replace("_", " ")) for label in labels]
    ordered = method.detector == "odd-one-out" and None not in places and len(set(places)) > 2
    return {"kind": method.detector, **({"places": places} if ordered else {})}


@torch.no_grad()
def tune_threshold(model: ConflictiveModel, held_out: Sequence[Parts], targets: Tensor) -> None:
    """Set the flag threshold from held-out evidence, and note in the config how well that evidence did."""
    evidence, present = stack_views(held_out, len(targets))
    if not (kept := present.any(1)).any():
        return
    conflicts = torch.cat([finding.conflict for finding in model.detector(held_out)])
    conflicts = largest(conflicts, torch.cat([view.rows for view in held_out]), len(targets))
    conflicts = conflicts[present.sum(1) >= 2]
    if len(conflicts) >= rows_needed(_FALSE_FLAG_RATE):
        model.config.threshold = max(_LOWEST_THRESHOLD, conformal_threshold(conflicts, _FALSE_FLAG_RATE))
    fused = Opinion.from_evidence(fuse(evidence[kept], present[kept], rule=model.config.fusion))
    model.config.provenance["metrics"] = {
        **classification_metrics(fused.probability.numpy(), targets[kept].numpy()),
        "measured_on": f"{int(kept.sum()):,} held-out training rows, which also served for tuning",
    }
