"""The ``conflictive-multiview-classification`` pipeline."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, cast

import torch
from transformers import Pipeline

from .configuration import ConflictiveConfig
from .devices import checked_device
from .errors import InputError, checked_threshold
from .extraction import Extraction, Extractor, Store, fingerprint
from .fast.cascade import read_in_stages
from .fast.stand_ins import first_look
from .matching.detector import CatalogueDetector
from .matching.labelling import with_labels
from .matching.presets import Labels, resolve_labels
from .matching.zero_shot import wrap_siglip
from .modeling import ConflictiveModel, ConflictiveOutput
from .processing import Part, Review
from .results import Result, build_results

_BATCH_SIZE = 32
_KEPT_LABEL_LISTS = 8


@dataclass(frozen=True)
class _Judged:
    output: ConflictiveOutput
    parts: dict[str, list[Part]]
    config: ConflictiveConfig  # with the labels of this call


class ConflictivePipeline(Pipeline):
    """Says what a review is about, whether its views conflict, and how far to trust that.

    One review (a mapping from view name to value) gives one result, and a list gives a list. Any
    other iterable, such as a generator or a ``datasets.Dataset``, gives an iterator.

    The options ``candidate_labels``, ``threshold`` and ``batch_size`` can be given to ``pipeline()``
    or to a call. ``fast=False`` goes to ``pipeline()``, and has the zero-shot model read every review in
    full, where it otherwise reads in stages.
    """

    _load_processor = True
    _load_tokenizer = False
    _load_image_processor = False
    _load_video_processor = False
    _load_feature_extractor = False

    def __init__(
        self,
        model: Any,
        processor: Any,
        *,
        candidate_labels: Labels | None = None,
        threshold: float | None = None,
        fast: bool = True,
        local_files_only: bool = False,
        **kwargs: Any,
    ) -> None:
        if model.config.model_type != ConflictiveConfig.model_type:
            labels = "any" if candidate_labels is None else candidate_labels
            model, processor = wrap_siglip(model, processor, labels, local_files_only)
        elif candidate_labels is not None:
            model = with_labels(model, processor, candidate_labels)
        if kwargs.get("device") is None and getattr(model, "hf_device_map", None) is None:
            kwargs["device"] = checked_device(None)
        if threshold is not None:  # the weights are shared, and the caller's model keeps its own threshold
            model = copy.copy(model)
            model.config = copy.deepcopy(model.config)
            model.config.threshold = checked_threshold(threshold)
        super().__init__(model=model.eval(), processor=processor, **kwargs)
        self.model.processor = processor  # so that the model alone can be saved and pushed whole
        self.extractor = Extractor(self.processor, self.model.encoders, self.device)
        # The stages are fitted to the default checkpoint, which alone has a glance.
        detector = self.model.config.detector
        self.fast = fast and detector["kind"] == "catalogue" and "glance" in detector
        self._relabelled = lru_cache(_KEPT_LABEL_LISTS)(partial(with_labels, model, processor))

    @cached_property
    def first_look(self) -> Extractor:
        """What reads a review first: a cheaper stand-in for ``extractor``, or that itself."""
        if not self.fast:
            return self.extractor
        return first_look(self.extractor, self.model.encoders, self.model.config.detector["glance"])

    def exactly(self) -> "ConflictivePipeline":
        """A twin with ``fast=False``, which shares all that is loaded."""
        twin = copy.copy(self)
        twin.fast, twin.first_look = False, self.extractor
        return twin

    @property
    def fingerprint(self) -> str:
        """A hash that changes with the weights, the labels and the settings."""
        config = self.model.config
        settings = [
            self.extractor.fingerprints,
            self.first_look.fingerprints,
            config.labels,
            config.fusion,
            config.detector,
            config.threshold,
        ]
        return fingerprint(self.model, settings)

    def __call__(
        self,
        inputs: Any,
        *,
        candidate_labels: Labels | None = None,
        threshold: float | None = None,
        batch_size: int | None = None,
    ) -> Any:
        options = {"candidate_labels": candidate_labels, "threshold": threshold}
        size = next(size for size in (batch_size, self._batch_size, _BATCH_SIZE) if size is not None)
        if size < 1:
            raise InputError(f"The batch size must be at least 1, not {size}.")
        if hasattr(inputs, "iterrows"):  # a DataFrame
            inputs = inputs.to_dict("records")
        iterable = isinstance(inputs, Iterable) or hasattr(inputs, "__getitem__")
        if isinstance(inputs, Mapping | str | bytes) or not iterable:
            return next(self._stream(iter([inputs]), 1, options))
        results = self._stream(iter(inputs), size, options)
        return list(results) if isinstance(inputs, list | tuple) else results

    def _stream(self, reviews: Iterator[Any], size: int, options: dict[str, Any]) -> Iterator[Result]:
        done = 0
        while batch := list(islice(reviews, size)):
            results, errors = self.score(batch, **options)
            for number, messages in enumerate(errors, done + 1):
                if messages:
                    raise InputError(f"Review {number}, {messages[0]}")
            done += len(batch)
            yield from results

    def score(
        self,
        reviews: Sequence[Review],
        *,
        store: Store | None = None,
        candidate_labels: Labels | None = None,
        threshold: float | None = None,
    ) -> tuple[list[Result], list[list[str]]]:
        """Score one batch, going on where a call would raise.

        Returns:
            For each review its result, from the parts that could be read, and a message about each
            part that could not.
        """
        model = self._labelled(candidate_labels)
        threshold = model.config.threshold if threshold is None else checked_threshold(threshold)
        extraction = self.preprocess(reviews, store, model, threshold)
        return self.postprocess(self.forward(extraction, model=model), threshold), extraction.errors

    def _labelled(self, labels: Labels | None) -> ConflictiveModel:
        if labels is None:
            return self.model
        with self.extractor.lock:
            return self._relabelled(tuple(resolve_labels(labels, self.model.config.detector.get("presets"))))

    def _sanitize_parameters(self) -> tuple[dict[str, Any], ...]:
        """Takes nothing, so that an option which the constructor doesn't know is an error."""
        return {}, {}, {}

    def preprocess(
        self,
        reviews: Sequence[Review],
        store: Store | None = None,
        model: ConflictiveModel | None = None,
        threshold: float | None = None,
    ) -> Extraction:
        """The stages are for the labels of ``model`` and for ``threshold``: by default, its own."""
        if not self.fast:
            return self.extractor(reviews, store)
        detector = cast(CatalogueDetector, (model or self.model).detector)
        threshold = self.model.config.threshold if threshold is None else threshold
        return read_in_stages(reviews, self.first_look, self.extractor, detector, threshold, store)

    def _forward(self, extraction: Extraction, model: ConflictiveModel) -> _Judged:
        views = self._ensure_tensor_on_device(extraction.views, self.device)
        return _Judged(model(views, len(extraction.errors)), extraction.parts, model.config)

    def postprocess(self, judged: _Judged, threshold: float) -> list[Result]:
        return build_results(
            self._ensure_tensor_on_device(judged.output, torch.device("cpu")),
            judged.parts,
            quoted=[name for name, preparer in self.processor.preparers.items() if preparer.quoted],
            config=judged.config,
            threshold=threshold,
        )

    def save_pretrained(self, save_directory: str | Path, **kwargs: Any) -> None:
        """Write a complete folder: weights, processor, settings, code and model card."""
        self.model.save_pretrained(save_directory, **kwargs)

    def push_to_hub(self, repo_id: str, **kwargs: Any) -> Any:
        """Publish a complete repository; see `ConflictiveModel.push_to_hub`."""
        return self.model.push_to_hub(repo_id, **kwargs)
