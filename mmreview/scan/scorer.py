"""Score batches with one pipeline. Every engine runs this."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmreview.data.tables import DEFAULT_COLUMNS, Table
from mmreview.model.errors import InputError
from mmreview.model.store import FeatureStore
from mmreview.scan.batches import Batch
from mmreview.scan.columns import result_cells
from mmreview.scan.journal import Cells

_ZERO_SHOT_VIEWS = ("text", "image")


@dataclass(frozen=True)
class ModelFacts:
    """What a scan needs to know of its model, wherever that runs."""

    views: dict[str, str]
    fingerprint: str
    threshold: float
    labels: list[str]


def is_pipeline(model: Any) -> bool:
    return not isinstance(model, str | os.PathLike | None)


def check_columns(table: Table, model: Any) -> None:
    """Refuse a table that lacks one of the model's views, from the model's settings alone."""
    views = _view_names(model)
    for name in views:
        table.column(name)
    if views and (strays := sorted(table.renames.keys() - {*views, *DEFAULT_COLUMNS})):
        raise InputError(f"the model has no view {strays[0]!r}; its views are {', '.join(views)}")


def _view_names(model: Any) -> Iterable[str]:
    if model in (None, "default"):
        return _ZERO_SHOT_VIEWS
    if is_pipeline(model):
        return model.model.config.view_names
    try:
        path = Path(model, "config.json")
        if not Path(model).is_dir():
            from huggingface_hub import hf_hub_download

            path = Path(hf_hub_download(str(model), "config.json"))
        views = json.loads(path.read_bytes()).get("views")
    except (OSError, ValueError):
        return ()  # Loading the model says what is wrong with it.
    return [view["name"] for view in views] if views else _ZERO_SHOT_VIEWS


class Scorer:
    """A model, its threshold and the feature cache.

    Args:
        model: A pipeline, or the name of one for ``load_pipeline``.
        options: The other arguments of ``load_pipeline``.
    """

    def __init__(self, model: Any, options: Mapping[str, Any], threshold: float | None, cache: bool) -> None:
        if not is_pipeline(model):
            from mmreview.model.loading import load_pipeline

            model = load_pipeline(model, **options)
        elif given := [name for name, value in options.items() if value]:
            raise InputError(f"{given[0]} can't be changed on a ready pipeline; pass it to load_pipeline")
        self.pipeline = model
        self.store = FeatureStore() if cache else None
        config = model.model.config
        self.facts = ModelFacts(
            views={view["name"]: view["modality"] for view in config.views},
            fingerprint=model.fingerprint,
            threshold=config.threshold if threshold is None else threshold,
            labels=list(config.labels),
        )

    def score(self, batch: Batch) -> list[Cells]:
        reviews = [item.review for item in batch.items]
        results, errors = self.pipeline.score(reviews, store=self.store, threshold=self.facts.threshold)
        return [
            result_cells(result, item.problems + messages, item, self.facts.views, self.facts.threshold)
            for item, result, messages in zip(batch.items, results, errors, strict=True)
        ]

    def score_all(self, batches: Iterable[Batch]) -> Iterator[tuple[str, list[Cells]]]:
        """Each batch's digest and cells, in order."""
        return ((batch.digest, self.score(batch)) for batch in batches)
