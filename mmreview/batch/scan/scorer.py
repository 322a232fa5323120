"""Score a scan's batches with one pipeline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mmreview.batch.batches import Cells, Item
from mmreview.batch.scan.columns import result_cells
from mmreview.checks.models import Models
from mmreview.model.context import context_of
from mmreview.model.errors import InputError


@dataclass(frozen=True)
class ModelFacts:
    """What a scan needs to know of its model, wherever that runs."""

    views: dict[str, str]
    context: Mapping[str, str]
    fingerprint: str
    threshold: float
    labels: list[str]


class PipelineScorer:
    """A model and its threshold. ``remember`` is as in `Models.score`."""

    def __init__(self, models: Models, threshold: float | None = None, remember: bool = False) -> None:
        self._models, self._remember = models, remember
        config = models.pipeline.model.config
        self.facts = ModelFacts(
            views=config.view_modalities,
            context=context_of(config.detector),
            fingerprint=models.fingerprint,
            threshold=config.threshold if threshold is None else threshold,
            labels=list(config.labels),
        )

    def score(self, items: Sequence[Item]) -> list[Cells]:
        reviews = [_without_refused_listing(item.review) for item in items]
        results, errors = self._models.score(reviews, self.facts.threshold, remember=self._remember)
        return [
            result_cells(result, item.problems + messages, item, self.facts.views, self.facts.threshold)
            for item, result, messages in zip(items, results, errors, strict=True)
        ]


def _without_refused_listing(review: Cells) -> Cells:
    """A review can be judged without its listing's photo."""
    if not isinstance(photos := review.get("item_image"), list):
        return review
    return review | {"item_image": [photo for photo in photos if not isinstance(photo, InputError)]}
