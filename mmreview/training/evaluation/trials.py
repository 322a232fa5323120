"""A model's verdicts on labelled rows: as they are, with ECML's corruptions, and with noise alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from mmreview.data.corruptions import NOISE_SHARE, NOISE_SIGMA, SWAP_SHARE, Corruption, plan_corruption
from mmreview.model.evidence.detectors import pair_up
from mmreview.model.pipeline import ConflictivePipeline
from mmreview.model.processing import Review
from mmreview.training.inference import Judged, Views, judge
from mmreview.training.rows import features_of


@dataclass(frozen=True)
class Trials:
    """The same N rows three times over, and their class ids.

    Attributes:
        noisy: With noise of sigma 1 in every view.
        swapped: ``[N, V]``, true where a view of ``conflictive`` is another row's.
    """

    targets: Tensor
    normal: Judged
    conflictive: Judged
    noisy: Judged
    swapped: Tensor

    @property
    def sets(self) -> dict[str, Judged]:
        return {"normal": self.normal, "conflictive": self.conflictive}


@dataclass(frozen=True)
class Marked:
    """The rows with a ``mismatch`` cell, and ``[N]`` whether it is true."""

    judged: Judged
    mismatches: Tensor


def run_trials(
    pipeline: ConflictivePipeline,
    reviews: Sequence[Review],
    views: Views,
    judged: Judged,
    targets: Tensor,
    seed: int,
) -> Trials | None:
    """The trials of the rows that have a view and a target other than -1, if there are any."""
    chosen = ((targets >= 0) & judged.present.any(1)).nonzero()[:, 0]
    if not len(chosen):
        return None
    views = {name: _take(view, chosen) for name, view in views.items()}
    normal, targets, names = judged[chosen], targets[chosen], pipeline.model.config.view_names
    generator = torch.Generator().manual_seed(seed)
    plan = plan_corruption(targets, normal.present, generator, noise_share=NOISE_SHARE, swap_share=SWAP_SHARE)
    swapped = _swapped(pipeline, [reviews[row] for row in chosen.tolist()], views, plan)
    # Sigma is a share of each feature's range over these rows, as if they were scaled to [0, 1].
    ranges = {
        name: features.amax(0) - features.amin(0)
        for name, view in views.items()
        if len(features := view["features"])
    }

    def with_noise(clean: Views, noisy: Tensor, sigma: float) -> Judged:
        changed = {}
        for position, name in enumerate(names):
            if name in ranges:
                view = clean[name]
                noise = sigma * ranges[name] * torch.randn(view["features"].shape, generator=generator)
                changed[name] = {
                    **view,
                    "features": view["features"] + noise * noisy[view["rows"], position, None],
                }
        return judge(pipeline, changed, len(targets))

    conflictive = with_noise(swapped, plan.noisy, NOISE_SIGMA)
    return Trials(targets, normal, conflictive, with_noise(views, normal.present, 1.0), plan.swapped)


def _take(view: Mapping[str, Tensor], sources: Tensor) -> dict[str, Tensor]:
    """The view of new reviews, each with the parts of the old review that ``sources`` names."""
    rows, parts = pair_up(sources.contiguous(), view["rows"])
    return {key: tensor[parts] for key, tensor in view.items()} | {"rows": rows}


def _swapped(
    pipeline: ConflictivePipeline, reviews: Sequence[Review], views: Views, plan: Corruption
) -> Views:
    """Stages choose what to read of one view by the others, so they read a changed review anew."""
    names, changed = pipeline.model.config.view_names, plan.swapped.any(1).nonzero()[:, 0]
    if not pipeline.fast:
        return {name: _take(view, plan.sources[:, names.index(name)]) for name, view in views.items()}
    new = []
    for row in changed.tolist():
        review = {key: value for key, value in reviews[row].items() if key not in (*names, "title")}
        for name, source in zip(names, plan.sources[row].tolist(), strict=True):
            own = (name, "title") if name == "text" else (name,)
            review |= {key: reviews[source][key] for key in own if key in reviews[source]}
        new.append(review)
    read, sources = features_of(pipeline.preprocess, new).views, torch.arange(len(reviews))
    sources[changed] = len(reviews) + torch.arange(len(changed))
    return {
        name: _take(_joined(view, read[name], len(reviews)) if name in read else view, sources)
        for name, view in views.items()
    }


def _joined(first: Mapping[str, Tensor], second: Mapping[str, Tensor], size: int) -> dict[str, Tensor]:
    """One view of ``size`` reviews and then of others. Only one of them may have parts of a ``listing``."""
    both = (first, {**second, "rows": second["rows"] + size})
    return {
        key: torch.cat([one.get(key, torch.zeros_like(one["rows"], dtype=torch.bool)) for one in both])
        for key in first.keys() | second.keys()
    }
