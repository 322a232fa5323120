"""The verdict on one review, as HTML."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmreview.batch.audit.input import review_of
from mmreview.batch.batches import Cells
from mmreview.batch.pages import Case, Photo, describe, quote, thumbnail
from mmreview.checks.catalog import CHECKS
from mmreview.checks.models import Models
from mmreview.checks.profile import Profile
from mmreview.checks.results import ReviewResult
from mmreview.checks.runner import Runner
from mmreview.checks.stars.scales import Scale, readable_rating
from mmreview.checks.verdict import explain, voices
from mmreview.data.cells import text_cell, vector_cell
from mmreview.demo.page import chosen_labels, render, runs_checks
from mmreview.model.context import CONTEXT
from mmreview.model.errors import InputError

MAX_PHOTOS = 10
MAX_CHARACTERS = 10_000
# What the checks read beside a model's text and photos, each with its modality.
OTHER_FIELDS = {"rating": "rating", "item_title": "text", "title": "text", "item_image": "image"}


def answer(models: Models, values: Sequence[object], labels: str | None) -> str:
    """``values`` are the inputs' of the model's views, and then of any `OTHER_FIELDS`."""
    config = models.pipeline.model.config
    modalities = config.view_modalities
    fields = _fields(modalities | (OTHER_FIELDS if runs_checks(models) else {}), values)
    own = {name: value for name, value in fields.items() if name in modalities}
    if not own and "title" not in fields:
        photos = "image" in modalities.values()
        raise InputError("Write a review or add a photo first." if photos else "Fill in the review first.")
    models = models.relabelled(chosen_labels(models.pipeline, labels))
    review = review_of(fields) if runs_checks(models) else None
    checked = Runner(list(CHECKS.values()), models).check_each([review], Profile())[0] if review else None
    scored = {name: value for name, value in fields.items() if name in own or name in CONTEXT}
    (result,), (errors,) = models.score([scored])
    if error := (errors[0] if errors else checked and checked.error):
        raise InputError(re.sub(r"^image ", "Photo ", error))

    case = describe(result, own, modalities, config.threshold, photos_shown=MAX_PHOTOS * len(modalities))
    opinions = voices(result, modalities, own)
    if review is None or checked is None:
        return render("answer", case, result, opinions, config.threshold, {}, {})
    case = _with_checks(
        replace(case, verdict=explain(result, modalities, scored, config.threshold)), checked, fields
    )
    needs = {name: check.wording.needs for name, check in CHECKS.items() if check.lacks(review.columns)}
    if not (review.image and review.item_image):
        needs["reuse"] = CHECKS["reuse"].wording.needs
    return render(
        "answer", case, result, opinions if review.image else [], config.threshold, checked.checks, needs
    )


def _with_checks(case: Case, result: ReviewResult, fields: Cells) -> Case:
    """``case`` is the photo model's, whose sentence stands unless another check has more to say."""
    agreeing = [name for name, check in result.checks.items() if check.status == "consistent"]
    verdict = case.verdict
    if agreeing and agreeing != ["photo"]:
        verdict = "No check found a conflict."
    elif result.status == "unverified" and "image" not in fields and len(fields) > 1:
        verdict = "The review says too little to be checked."
    suspects = result.suspect_photos
    photos = [replace(photo, suspect=photo.suspect or photo.index in suspects) for photo in case.photos]
    photos += [Photo("item_image", 0, thumbnail(photo), False) for photo in fields.get("item_image", ())[:1]]
    quotes = [quote(fields["title"], None)] if "title" in fields else []
    rating = readable_rating(fields.get("rating"))
    notes = (Scale.of_all([rating]).note,) if rating else ()
    return Case(
        result.status, result.conflict, result.reason or verdict, quotes + case.quotes, photos, 0, notes
    )


def _fields(modalities: Mapping[str, str], values: Sequence[object]) -> Cells:
    read = {name: _value(modalities[name], value) for name, value in zip(modalities, values, strict=False)}
    return {name: value for name, value in read.items() if value is not None}


def _value(modality: str, value: Any) -> object:
    if modality == "image":
        if len(value or ()) > MAX_PHOTOS:
            raise InputError(f"The review has {len(value)} photos; keep at most {MAX_PHOTOS}.")
        return [Path(path) for path, _caption in value or ()] or None
    if modality == "vector":
        return vector_cell(value)
    if len(value or "") > MAX_CHARACTERS:
        raise InputError(f"The text has {len(value):,} characters; shorten it to {MAX_CHARACTERS:,}.")
    return text_cell(value)
