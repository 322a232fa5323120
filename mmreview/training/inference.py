"""What calibrating and evaluating share: a model by name, and its verdicts on many rows' features."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from mmreview.model.errors import InputError
from mmreview.model.fusion import fuse
from mmreview.model.loading import load_pipeline
from mmreview.model.opinion import Opinion
from mmreview.model.pipeline import ConflictivePipeline

Model = ConflictivePipeline | str | os.PathLike[str] | None
Views = Mapping[str, Mapping[str, Tensor]]

_CHUNK = 1024


@dataclass(frozen=True)
class Judged:
    """What fusion starts from, for N rows: ``evidence`` ``[N, V, K]``, ``present`` and ``conflict``.

    ``listing`` ``[N, K]`` is the evidence of one more source, or zeros. The conflict does not depend on the
    fusion rule, so any rule can be tried on it.
    """

    evidence: Tensor
    present: Tensor
    conflict: Tensor
    listing: Tensor

    def __getitem__(self, rows: Tensor) -> "Judged":
        return Judged(self.evidence[rows], self.present[rows], self.conflict[rows], self.listing[rows])

    @property
    def comparable(self) -> Tensor:
        """``[N]``: true for a row with two views or more."""
        return self.present.sum(1) >= 2

    def fused(self, rule: str) -> Opinion:
        evidence = torch.cat([self.evidence, self.listing[:, None]], 1)
        present = torch.cat([self.present, self.listing.any(1, keepdim=True)], 1)
        return Opinion.from_evidence(fuse(evidence, present, rule=rule))

    def reliability(self, rule: str) -> Tensor:
        return (1 - self.fused(rule).uncertainty) * (1 - self.conflict)


def as_pipeline(model: Model, *, fast: bool = True, **options: Any) -> ConflictivePipeline:
    """A pipeline as it is, or a model by name."""
    if model is None or isinstance(model, str | os.PathLike):
        return load_pipeline(None if model is None else str(model), fast=fast, **options)
    if given := [name for name, value in options.items() if value]:
        raise InputError(f"{given[0]} applies to loading a model by name; give it to the pipeline instead.")
    return model if fast else model.exactly()


@torch.no_grad()
def judge(pipeline: ConflictivePipeline, views: Views, size: int) -> Judged:
    """The views' evidence and the conflict of ``size`` reviews, from their features, on the CPU."""
    outputs = []
    for start in range(0, size, _CHUNK):
        chunk = {}
        for name, view in views.items():
            inside = (view["rows"] >= start) & (view["rows"] < start + _CHUNK)
            tensors = {key: tensor[inside] for key, tensor in view.items()}
            tensors["rows"] -= start
            chunk[name] = {key: tensor.to(pipeline.device) for key, tensor in tensors.items()}
        output = pipeline.model(chunk, min(_CHUNK, size - start))
        listing = torch.zeros_like(output.probabilities)
        if output.listing is not None:
            listing[: len(output.listing["evidence"])] = output.listing["evidence"]
        outputs.append([one.cpu() for one in (output.evidence, output.present, output.conflict, listing)])
    return Judged(*map(torch.cat, zip(*outputs, strict=True)))
