"""A shop's own codes, from a model that `train` made. Where its opinion is uncertain, it cannot tell."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import regex

from mmreview.checks.cleaning.pieces import sentences
from mmreview.checks.interface import FINE, THRESHOLD, WORDS, Finding, Review, checked_code
from mmreview.checks.models import Models
from mmreview.checks.wording import ends, languages, quoted
from mmreview.model.errors import InputError, check_hub_reached
from mmreview.model.signatures import short_hash, weights_of
from mmreview.model.swapping import finish_swap

if TYPE_CHECKING:
    from mmreview.model.configuration import ConflictiveConfig
    from mmreview.model.pipeline import ConflictivePipeline
    from mmreview.model.results import Result

# The fields of a review that a view may be named after, and what its encoder may take them for.
_FIELDS = {
    **dict.fromkeys((*WORDS, "item_title", "item_category"), ("text",)),
    **dict.fromkeys(("image", "item_image"), ("image",)),
    "rating": ("text", "vector"),
    "features": ("vector",),
}
_MAX_SENTENCES = 12  # that are tried alone, for the one to quote
_LEAST_SHARE = 0.02  # of the training rows, for a language to be known
_FOREIGN = 0.01  # a text is less likely than this to be in a known language
_NO_LANGUAGE = "zxx"
_REPEATS, _LEAST_UNREPEATED = regex.compile(r"([^\W\d]{1,4}?)\1{2,}"), 0.7
_MASH = regex.compile(r"[\p{Latin}\p{Cyrillic}]{30,}")  # too long for a word, in scripts that have spaces


@dataclass(frozen=True)
class Rule:
    """Making one loads nothing.

    Attributes:
        model: A folder or a Hub id.
        codes: By label, its code. Labels may share one. By default, each label but ``review`` is a code.
        version: Its `fingerprint`, if it may be trained again while its old weights are loaded.
    """

    model: str
    codes: Mapping[str, str] | None = None
    version: str = ""

    def codes_given(self) -> list[str]:
        return list(self._labels(self._config()))

    def reads(self) -> tuple[str, ...]:
        views = self._config().view_names
        return tuple(dict.fromkeys([*views, *(WORDS if "text" in views else ())]))

    def fingerprint(self) -> str:
        """Equal for a model's copies, and new when it is trained again, as its config holds a hash."""
        return short_hash(self._settings())

    def read(self, reviews: Sequence[Review], models: Models) -> list[list[Finding]]:
        """A finding for each code, or none for a review that has none of the model's views."""
        pipeline = models.once((Rule, self.model, self.version), lambda: _load(self.model, models))
        config = pipeline.model.config
        reader = _Reader(Path(self.model).name, self._labels(config), pipeline, models)
        views = [_views(review, config) for review in reviews]
        return [reader.findings(*one) for one in zip(views, reader.score(views), strict=True)]

    def _settings(self) -> bytes:
        from transformers.utils import cached_file

        finish_swap(self.model)
        try:
            return Path(cached_file(self.model, "config.json") or "").read_bytes()
        except (OSError, ValueError) as error:
            check_hub_reached(error, self.model)
            raise InputError(f"{self.model} is no model; name a folder that mmreview train wrote.") from error

    def _config(self) -> "ConflictiveConfig":
        from mmreview.model.configuration import ConflictiveConfig

        content = self._settings()
        try:
            settings = json.loads(content)
            trained = (
                settings["model_type"] == ConflictiveConfig.model_type and settings["provenance"]["training"]
            )
        except (ValueError, LookupError, TypeError):
            trained = False
        if not trained:
            raise InputError(f"{self.model} was not made by mmreview train; name a model that was.")
        config = ConflictiveConfig.from_dict(settings)
        for view, modality in config.view_modalities.items():
            if modality not in _FIELDS.get(view, ()):
                raise InputError(
                    f"{self.model} reads the {modality} view {view!r}, which a review lacks; "
                    f"train it with views among {', '.join(_FIELDS)}."
                )
        return config

    def _labels(self, config: "ConflictiveConfig") -> dict[str, list[str]]:
        """By code, the labels that give it."""
        codes = self.codes or {label: "-".join(label.split()) for label in config.labels if label != FINE}
        known = ", ".join(map(repr, config.labels))
        if unknown := [label for label in codes if label not in config.labels]:
            raise InputError(f"{self.model} has no label {unknown[0]!r}; its labels are {known}.")
        if len(codes) == len(config.labels):
            raise InputError(f"Every review would get a code; say which of the labels {known} are codes.")
        return {
            checked_code(code): [label for label in codes if codes[label] == code] for code in codes.values()
        }


@dataclass(frozen=True)
class _Reader:
    name: str
    labels: Mapping[str, Sequence[str]]  # by code
    pipeline: "ConflictivePipeline"
    models: Models

    def score(self, reviews: Sequence[Mapping[str, object]]) -> list["Result"]:
        with self.models.lock:
            return self.pipeline.score(reviews, store=self.models.features)[0] if reviews else []

    def findings(self, views: Mapping[str, object], result: "Result") -> list[Finding]:
        if not result["views"]:
            return []
        boxes = {name: str(views[name]) for name in WORDS if views.get(name)}
        words = "\n".join(boxes.values())
        if doubt := self._doubt(result, words):
            note = f'The model "{self.name}" {doubt}.'
            return [Finding(0, code=code, note=note) for code in self.labels]
        findings = []
        for code, labels in self.labels.items():
            chance = _chance(result, labels)
            quote = self._sentence(boxes, labels) if chance > THRESHOLD else None
            evidence = quoted(quote or words) if words else "the review"
            verb = "fits" if chance > THRESHOLD else "may fit"
            reason = f'By the model "{self.name}", the code "{code}" {verb} {evidence}.'
            findings.append(Finding(0, 1 - chance, chance, reason, code, quote))
        return findings

    def _doubt(self, result: "Result", words: str) -> str | None:
        """Why it cannot tell, if so."""
        readings = {ends(words), _MASH.sub("", ends(words)).strip()}
        if self._languages and all(_is_foreign(text, self._languages) for text in readings):
            return "has seen too few ordinary reviews in this language"
        if not Finding(0, agree=1 - result["uncertainty"]).tells:
            return "has seen too little like this review"
        if result["status"] == "conflictive":
            return "finds the review's views in conflict"
        return None

    @cached_property
    def _languages(self) -> list[str]:
        """Those of its rows without a code. In any other, a review would stand out for its language alone."""
        coded = {label for labels in self.labels.values() for label in labels}
        noted = self.pipeline.model.config.provenance.get("languages", {})
        counts = sum((Counter(own) for label, own in noted.items() if label not in coded), Counter())
        return [code for code, count in counts.items() if count >= _LEAST_SHARE * counts.total()]

    def _sentence(self, boxes: Mapping[str, str], labels: Sequence[str]) -> str | None:
        """The one that gets the code most surely when read alone, if any does."""
        pieces = [
            (name, one.strip()) for name, text in boxes.items() for one in sentences(text) if one.strip()
        ]
        if not 2 <= len(pieces) <= _MAX_SENTENCES:
            return None
        chances = [_chance(result, labels) for result in self.score([dict([one]) for one in pieces])]
        return pieces[chances.index(max(chances))][1] if max(chances) > THRESHOLD else None


def _is_foreign(text: str, known: Sequence[str]) -> bool:
    """The identifier may take keyboard mash for any language, so a text of many repeats is in none."""
    if len(_REPEATS.sub(r"\1", text)) <= _LEAST_UNREPEATED * len(text):
        return False
    chances = languages(ends(text))
    return sum(chances.get(code, 0) for code in {*known, _NO_LANGUAGE}) < _FOREIGN


def _chance(result: "Result", labels: Sequence[str]) -> float:
    return min(1.0, sum(result["scores"][label] for label in labels))


def _views(review: Review, config: "ConflictiveConfig") -> dict[str, object]:
    """``text`` takes in the boxes that have no view of their own. Photos that were refused are left out."""
    views = {name: getattr(review, name) for name in config.view_names}
    if "text" in views:
        boxes = (getattr(review, name) for name in WORDS if name == "text" or name not in views)
        views["text"] = "\n".join(filter(None, boxes))
    for name in views.keys() & {"image", "item_image"}:
        views[name] = [photo for photo in views[name] if not isinstance(photo, InputError)]
    return views


def _load(name: str, models: Models) -> "ConflictivePipeline":
    """An encoder that the audit runs too is held once, and what it has encoded serves both."""
    from mmreview.model.loading import load_pipeline

    pipeline = load_pipeline(name, device=models.device, dtype=models.dtype)
    for encoder in pipeline.extractor.encoders.values():
        if weights_of(encoder) == models.weights("text"):
            encoder.network = models.text_reader().encoders["text"].network
    return pipeline
