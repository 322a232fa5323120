"""The photo check: the words, and what is sold, against each photo."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from mmreview.checks.interface import Check, Code, Finding, Review, Wording
from mmreview.checks.models import Models, any_opened
from mmreview.checks.readings import History, Readings
from mmreview.checks.results import recentred
from mmreview.checks.verdict import explain, voices
from mmreview.model.context import CONTEXT
from mmreview.model.errors import InputError

if TYPE_CHECKING:
    from mmreview.model.results import Result

_VIEWS = {"text": "text", "image": "image"}


class PhotoCheck(Check[Finding]):
    """A review is judged alone, so its reading is its finding, but for the row."""

    name = "photo"
    wording = Wording(
        compares="the words, and what is sold, with each photo",
        question="Do the photos show something other than the review is about?",
        doubt="A photo may not match the text.",
        cause="wrong photo",
        needs="a photo, and words or a listing",
        codes={"wrong-photo": Code()},
    )
    needs = (("image",), ("text", "title", "item_title", "item_image", "item_category"))
    reads = (*_VIEWS, *CONTEXT, "pros", "cons")
    reading = Finding
    uses = ("photo",)
    version = 2

    def read(self, reviews: Sequence[Review], models: Models) -> list[Finding | None]:
        readings = [_refused(one) if one.image and not any_opened(one.image) else None for one in reviews]
        inputs = {place: _input(review) for place, review in enumerate(reviews) if any_opened(review.image)}
        if not inputs:
            return readings
        config = models.pipeline.model.config
        if config.view_modalities != _VIEWS:
            raise InputError(
                f"the photo check needs a model whose views are text and image, not "
                f"{', '.join(config.view_names)}; use this one with `mmreview scan`"
            )
        results, errors = models.score(list(inputs.values()))
        for (place, review), result, messages in zip(inputs.items(), results, errors, strict=True):
            readings[place] = replace(_finding(result, review, config.threshold), errors=tuple(messages))
        return readings

    def judge(self, readings: Readings[Finding]) -> Iterator[Finding]:
        return (replace(entry.reading, row=entry.row) for entry in readings)

    def recall(self, readings: Readings[Finding], history: History) -> Iterable[int]:
        return ()


def _input(review: Review) -> dict[str, object]:
    fields = {name: getattr(review, name) for name in (*_VIEWS, *CONTEXT)} | {"text": review.body}
    fields["item_image"] = tuple(one for one in review.item_image if not isinstance(one, InputError))
    return {name: value for name, value in fields.items() if value}


def _refused(review: Review) -> Finding:
    """For a review whose photos are all errors, such as URLs, which takes no model."""
    return Finding(0, errors=tuple(f"image {place}: {one}" for place, one in enumerate(review.image, 1)))


def _finding(result: "Result", review: dict[str, object], threshold: float) -> Finding:
    """The conflict is the pipeline's, moved only where a model's threshold is not one half."""
    conflict, verified = recentred(result["conflict"], threshold), result["status"] != "unverified"
    photos = [voice for voice in voices(result, _VIEWS, review) if voice.modality == "image"]
    photos.sort(key=lambda voice: -voice.entry["conflict"])
    wrong = [voice for voice in photos if voice.entry["conflict"] > threshold]
    fitting = [voice for voice in photos[len(wrong) :] if verified and voice.topic]
    return Finding(
        row=0,
        agree=(1 - conflict) * verified,
        conflict=conflict,
        reason=explain({**result, "status": "conflictive"}, _VIEWS, review, threshold),
        code="wrong-photo",
        quote=next(
            (view["excerpt"] for view in result["views"] if view["excerpt"] and view["conflict"] > threshold),
            None,
        ),
        photos=tuple(voice.entry["index"] for voice in wrong or photos[:1]),
        fitting_photos=tuple(voice.entry["index"] for voice in fitting),
    )
