"""Tell a model by its weights, and not by the name or the folder that it was loaded from."""

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias

from mmreview.model.matching.presets import resolve_labels

if TYPE_CHECKING:
    from torch import nn

    from mmreview.model.pipeline import ConflictivePipeline

Role: TypeAlias = Literal["photo", "text", "stars"]  # of a model
# Of the revisions in `mmreview.model.pinned`, so that a default model need not be loaded to be named.
DEFAULT_WEIGHTS: dict[Role, str] = {"photo": "cdd299be8bca", "text": "7e45a3d390fd", "stars": "c5a7fde1b9e8"}
_SAMPLE = 4096  # of a matrix's numbers


def weights_of(network: "nn.Module") -> str:
    """A hash of signs, which every precision keeps and any training changes."""
    matrices = [one.flatten() for one in network.parameters() if one.dim() > 1]
    samples = (one[max(0, len(one) - _SAMPLE) // 2 :][:_SAMPLE] for one in matrices)
    return _digest(b"".join(one.signbit().cpu().numpy().tobytes() for one in samples))


def photo_weights(pipeline: "ConflictivePipeline", labels: Sequence[str] | None) -> str:
    """A zero-shot model is its photo tower and its labels. ``labels`` stand in for the pipeline's own."""
    model = pipeline.model
    if not model.config.is_zero_shot:
        return weights_of(model)
    tower = weights_of(model.encoders[model.config.view_names.index("image")])
    labels = list(labels or model.config.labels)
    return tower if labels == resolve_labels("any") else _digest(ascii([tower, labels]).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
