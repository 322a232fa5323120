"""Score batches with one pipeline. Every engine runs this."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from mmreview.model.errors import InputError
from mmreview.model.store import FeatureStore
from mmreview.scan.batches import Batch
from mmreview.scan.columns import result_cells
from mmreview.scan.journal import Cells
from mmreview.scan.views import is_pipeline


@dataclass(frozen=True)
class ModelFacts:
    """What a scan needs to know of its model, wherever that runs."""

    views: dict[str, str]
    fingerprint: str
    threshold: float
    labels: list[str]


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
            views=config.view_modalities,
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
