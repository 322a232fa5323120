"""The short names by which stores and profiles know the models that gave their scores."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias

from mmreview.model.signatures import short_hash, weights_of

if TYPE_CHECKING:
    from mmreview.model.pipeline import ConflictivePipeline

Role: TypeAlias = Literal["photo", "text", "stars"]  # of a model
# Of the revisions in `mmreview.model.pinned`, so that a default model need not be loaded to be named.
DEFAULT_WEIGHTS: dict[Role, str] = {"photo": "534fdd6eaea7", "text": "7e45a3d390fd", "stars": "c5a7fde1b9e8"}


def photo_weights(pipeline: "ConflictivePipeline", labels: Sequence[str] | None) -> str:
    """A zero-shot model is its photo tower, its kind and its labels. ``labels`` stand in for its own."""
    model, config = pipeline.model, pipeline.model.config
    if not config.is_zero_shot:
        return weights_of(model)
    tower = weights_of(model.encoders[config.view_names.index("image")])
    return short_hash(ascii([tower, config.detector["kind"], list(labels or config.labels)]).encode())
