"""The verdict on one review, as HTML."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mmreview.batch.audit.input import review_of
from mmreview.batch.batches import Cells
from mmreview.batch.pages import clip, describe, describe_checked
from mmreview.checks.catalog import chosen_checks, on_scale
from mmreview.checks.content.check import ContentCheck
from mmreview.checks.interface import THRESHOLD, Check, Review
from mmreview.checks.models import Models
from mmreview.checks.policy import NO_POLICY, Policy
from mmreview.checks.profile import Profile
from mmreview.checks.results import CheckResult
from mmreview.checks.runner import Runner
from mmreview.checks.stars.scales import Scale
from mmreview.checks.verdict import explain, voices
from mmreview.data.cells import text_cell, vector_cell
from mmreview.demo.page import chosen_labels, render, runs_checks
from mmreview.model.context import CONTEXT
from mmreview.model.encoders.preparers import Spec
from mmreview.model.errors import InputError
from mmreview.model.ratings import parse_rating
from mmreview.model.results import Result

MAX_PHOTOS = 10
MAX_CHARACTERS = 10_000
STARS: Spec = {"name": "rating", "modality": "rating", "encoder": {"scale": (1, 5)}}
# What the checks read beside a model's text and photos.
OTHER_FIELDS: Sequence[Spec] = (
    STARS,
    {"name": "item_title", "modality": "text"},
    {"name": "title", "modality": "text"},
    {"name": "item_image", "modality": "image"},
)
_PART_NAMES = {"image": "Photo", "item_image": "The listing's photo"}


@dataclass(frozen=True)
class _Opinion:
    """A ``label`` only if it is sure of one, and else perhaps a ``trade``."""

    name: str
    label: str | None
    trade: str | None
    belief: float
    uncertainty: float
    suspect: bool


@dataclass(frozen=True)
class _Opinions:
    """The model's: of each part, and of all together. The ``reliability`` is that of the last one's label."""

    each: list[_Opinion]
    reliability: float


@dataclass(frozen=True)
class _Line:
    """One check's answer. It has no ``conflict`` if the review lacks what it needs."""

    name: str
    status: str
    conflict: float | None
    note: str
    opinions: _Opinions | None = None


def answer(models: Models, values: Sequence[object], labels: str | None, policy: Policy = NO_POLICY) -> str:
    """``values`` are the inputs' of the model's views, and then of any `OTHER_FIELDS`."""
    config = models.pipeline.model.config
    views = [*config.views, *(OTHER_FIELDS if runs_checks(models) else ())]
    read = {view["name"]: _value(view, value) for view, value in zip(views, values, strict=False)}
    fields = {name: value for name, value in read.items() if value is not None}
    if fields.keys().isdisjoint([*config.view_names, "title"]):
        photos = "image" in config.view_modalities.values()
        raise InputError("Write a review or add a photo first." if photos else "Fill in the review first.")
    models = models.relabelled(chosen_labels(models.pipeline, labels))
    if runs_checks(models):
        return _by_checks(models, review_of(fields), policy)
    result, most = _scored(models, fields), MAX_PHOTOS * len(views)
    case = describe(result, fields, config.view_modalities, config.threshold, photos_shown=most)
    return render("by_model", case, config.threshold, _opinions(models, result, fields))


def _by_checks(models: Models, review: Review, policy: Policy) -> str:
    runner = Runner(on_scale(chosen_checks(None, policy), Scale.given(STARS["encoder"]["scale"])), models)
    (result,) = runner.check_each([review], Profile())
    _refuse(result.error)
    cleaned = runner.stock.clean(review)
    lines = [_line(check, result.checks[check.name], cleaned, models) for check in runner.checks]
    case = describe_checked(review, result, {}, photos_shown=MAX_PHOTOS + 1)
    if review.words and not cleaned.words:
        case = replace(case, context=(*case.context, "The words are only markup or a platform's notice."))
    if not result.flagged:
        ran = [line for line in lines if line.conflict is not None]
        # That check passes nearly every review.
        telling = [line for line in ran if line.name != ContentCheck.name] or ran
        notes = [one.note for one in [line for line in telling if line.status == result.status] or telling]
        case = replace(case, reasons=notes or ["No check has all that it needs."])
    return render("by_checks", case, THRESHOLD, lines)


def _line(check: Check, found: CheckResult, review: Review, models: Models) -> _Line:
    name, status = check.name, found.status
    # One review can be a copy only of the listing's photo.
    if check.lacks(review.columns) or (name == "reuse" and not (review.image and review.item_image)):
        return _Line(name, status, None, f"Needs {check.wording.needs}.")
    if name != "photo":
        plain = f"The {name} check {'found no conflict' if found.finding.tells else 'cannot tell'}."
        return _Line(name, status, found.conflict, found.finding.note or plain)
    config = models.pipeline.model.config
    fields = {key: value for key in (*config.view_names, *CONTEXT) if (value := getattr(review, key))}
    result = _scored(models, fields)
    note = explain(result, config.view_modalities, fields, config.threshold)
    return _Line(name, status, found.conflict, note, _opinions(models, result, fields))


def _scored(models: Models, fields: Cells) -> Result:
    (result,), (errors,) = models.score([fields])
    _refuse("; ".join(errors))
    return result


def _refuse(error: str | None) -> None:
    if error:
        raise InputError(
            re.sub(r"(?:^|(?<=; ))(item_)?image(?= \d)", lambda part: _PART_NAMES[part[0]], error)
        )


def _opinions(models: Models, result: Result, fields: Cells) -> _Opinions:
    config = models.pipeline.model.config

    def opinion(name: str, entry: Mapping[str, Any], sure: bool, suspect: bool) -> _Opinion:
        # The belief in a label is its probability less its share of the uncertainty.
        belief = max(0, entry["score"] - entry["uncertainty"] / len(result["scores"]))
        label = entry["label"] if sure else None
        return _Opinion(name, label, entry.get("trade"), belief, entry["uncertainty"], suspect)

    each = [
        opinion(
            one.subject.removeprefix("the "), one.entry, one.sure, one.entry["conflict"] > config.threshold
        )
        for one in voices(result, config.view_modalities, fields)
    ]
    unanimous = {one.label for one in each} - {None} == {result["label"]}
    sure = unanimous and min(result["score"], result["reliability"]) > THRESHOLD
    return _Opinions([*each, opinion("Fused", result, sure, False)], result["reliability"])


def _value(view: Spec, value: Any) -> object:
    if view["modality"] == "image":
        if len(value or ()) > MAX_PHOTOS:
            raise InputError(f"The review has {len(value)} photos; keep at most {MAX_PHOTOS}.")
        photos = [Path(path) for path, _caption in value or ()]
        if gone := [photo.name for photo in photos if not photo.exists()]:
            raise InputError(f"The upload of {gone[0]} has expired; remove it, and add it again.")
        return photos or None
    if view["modality"] == "vector":
        return vector_cell(value)
    if view["modality"] == "rating":
        return _stars((value or "").strip(), view["encoder"]["scale"])
    if len(value or "") > MAX_CHARACTERS:
        raise InputError(f"The text has {len(value):,} characters; shorten it to {MAX_CHARACTERS:,}.")
    return text_cell(value)


def _stars(typed: str, scale: Sequence[float]) -> str | None:
    try:
        return f"{parse_rating(typed, scale):g}" if typed else None
    except InputError as error:
        ends = f"{scale[0]:g} to {scale[1]:g}"
        raise InputError(f'Give the stars as a number from {ends}, not "{clip(typed, 40)}".') from error
