"""A model's verdicts on labelled rows: as they are, with ECML's corruptions, and with noise alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from mmreview.data.corruptions import NOISE_SHARE, NOISE_SIGMA, SWAP_SHARE, Corruption, plan_corruption
from mmreview.model.evidence.detectors import pair_up
from mmreview.model.pipeline import ConflictivePipeline
from mmreview.training.inference import Judged, Views, judge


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
    pipeline: ConflictivePipeline, views: Views, judged: Judged, targets: Tensor, seed: int
) -> Trials | None:
    """The trials of the rows that have a view and a target other than -1, if there are any."""
    chosen = ((targets >= 0) & judged.present.any(1)).nonzero()[:, 0]
    if not len(chosen):
        return None
    views = {name: _take(view, chosen) for name, view in views.items()}
    normal, targets, names = judged[chosen], targets[chosen], pipeline.model.config.view_names
    generator = torch.Generator().manual_seed(seed)
    plan = plan_corruption(targets, normal.present, generator, noise_share=NOISE_SHARE, swap_share=SWAP_SHARE)
    noise = Corruption(torch.arange(len(targets))[:, None].expand_as(normal.present), normal.present)
    conflictive, noisy = (
        judge(pipeline, _corrupted(views, names, corruption, sigma, generator), len(targets))
        for corruption, sigma in ((plan, NOISE_SIGMA), (noise, 1.0))
    )
    return Trials(targets, normal, conflictive, noisy, plan.swapped)


def _take(view: Mapping[str, Tensor], sources: Tensor) -> dict[str, Tensor]:
    """The view of new reviews, each with the parts of the old review that ``sources`` names."""
    rows, parts = pair_up(sources.contiguous(), view["rows"])
    return {key: tensor[parts] for key, tensor in view.items()} | {"rows": rows}


def _corrupted(
    views: Views, names: Sequence[str], plan: Corruption, sigma: float, generator: torch.Generator
) -> Views:
    """Sigma is a share of each feature's range over these rows, as if they were scaled to [0, 1]."""
    changed = {}
    for position, name in enumerate(names):
        if name in views and len(features := views[name]["features"]):
            view = changed[name] = _take(views[name], plan.sources[:, position])
            noise = torch.randn(view["features"].shape, generator=generator)
            view["features"] += (
                sigma
                * (features.amax(0) - features.amin(0))
                * noise
                * plan.noisy[view["rows"], position, None]
            )
    return changed
