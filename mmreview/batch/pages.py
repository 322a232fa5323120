"""What the report and the demo both show: a scored review, with its verdict and thumbnails, as HTML."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import resources
from typing import Any

import jinja2

from mmreview.batch.batches import Cells
from mmreview.batch.summary import plural
from mmreview.checks.interface import WORDS, Review
from mmreview.checks.results import ReviewResult, Scored
from mmreview.checks.verdict import explain
from mmreview.data.columns.fields import BOXES
from mmreview.model.context import LISTING
from mmreview.model.errors import InputError
from mmreview.model.matching.sentences import split_sentences
from mmreview.store.reviews import jpeg

# These bound the size of one review on a page, whatever the review holds.
THUMBNAIL_SIDE = 192
PHOTOS_SHOWN = 4
_TEXTS_SHOWN = 3
_TEXT_CHARACTERS = 500

_ORIGINAL = "original"  # the view of another review's photo, from which one of this review's was copied
_LABELS = {"title": "Title", **BOXES}

# What every page calls a status. Finding no conflict is no approval.
STATUS_NAMES = {
    "conflictive": "Conflictive",
    "consistent": "No conflict found",
    "unverified": "Cannot tell",
    "error": "Error",
}

STYLE: str = (resources.files("mmreview.batch") / "templates" / "style.css").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Photo:
    """A photo by its view and position. ``source`` is a data URI, or None if it can't be read."""

    view: str
    index: int
    source: str | None
    suspect: bool


@dataclass(frozen=True)
class Quote:
    """A text, split around any sentence that is marked. A title or a form's box has a ``label``."""

    before: str
    excerpt: str
    after: str
    label: str | None = None


@dataclass(frozen=True)
class Case:
    """A scored review as a page shows it. Of several ``reasons``, the ``verdict`` is the headline."""

    status: str
    conflict: float
    reasons: Sequence[str]
    quotes: list[Quote]
    photos: list[Photo]
    more_photos: int
    context: tuple[str, ...] = ()  # such as its stars, and what is sold
    notes: Sequence[Scored] = ()

    @property
    def verdict(self) -> str:
        if len(self.reasons) == 1:
            return self.reasons[0]
        found = {
            "conflictive": f"{len(self.reasons)} conflicts were found.",
            "unverified": "No check can tell.",
        }
        return found.get(self.status, "No check found a conflict.")


def describe(
    result: Mapping[str, Any],
    review: Cells,
    modalities: Mapping[str, str],
    threshold: float,
    *,
    photos_shown: int = PHOTOS_SHOWN,
) -> Case:
    """A review with a pipeline's result, to be shown. Of many photos, those in most conflict are kept."""
    entries = {(entry["name"], entry["index"]): entry for entry in result["views"]}
    # A trained model may have a view with the name of a listing's column.
    listing = [name for name in LISTING if name in review and (name, 0) not in entries]
    texts = [name for name in review if modalities[name] == "text" and name not in listing]
    conflicts = {
        (name, index): entries.get((name, index), {}).get("conflict", 0.0)
        for name in review
        if modalities[name] == "image" and name not in listing
        for index in range(len(review[name]))
    }
    shown = sorted(conflicts, key=conflicts.__getitem__, reverse=True)[:photos_shown]
    failed = result["status"] == "error"
    return Case(
        status=result["status"],
        conflict=result["conflict"],
        reasons=[
            "Part of this review could not be read."
            if failed
            else explain(result, modalities, review, threshold)
        ],
        quotes=_quotes(
            {name: review[name] for name in texts[:_TEXTS_SHOWN]},
            [entry["excerpt"] for entry in result["views"] if entry["conflict"] > threshold],
        ),
        photos=[
            Photo(name, index, thumbnail(review[name][index]), conflict > threshold)
            for (name, index), conflict in conflicts.items()
            if (name, index) in shown
        ],
        more_photos=len(conflicts) - len(shown),
        context=tuple(clip(review[name]) for name in listing if modalities[name] == "text"),
    )


def describe_checked(
    review: Review,
    result: ReviewResult,
    originals: Mapping[int, str | None],
    *,
    photos_shown: int = PHOTOS_SHOWN,
) -> Case:
    """The same for the checks' result. ``originals`` are thumbnails, by the position of their copy."""
    photos = _photos(review, result.suspect_photos, originals, photos_shown)
    context = {"Rating": review.rating, "Listing": review.item_title, "Category": review.item_category}
    nearest = f"Not flagged; the {result.nearest} check came nearest."
    return Case(
        status=result.status,
        conflict=result.conflict,
        reasons=result.reasons or ["Not flagged." if result.notes else nearest],
        quotes=_quotes(
            {name: text for name in WORDS if (text := getattr(review, name))},
            [one.finding.quote for one in (*result.flagged, *result.notes)],
        ),
        photos=photos,
        more_photos=len(review.image) - sum(photo.view == "image" for photo in photos),
        context=tuple(f"{name}: {value}" for name, value in context.items() if value is not None),
        notes=result.notes,
    )


def _photos(
    review: Review, suspects: set[int], originals: Mapping[int, str | None], most: int
) -> list[Photo]:
    """There is room first for those at fault, then for their originals, the listing's and the others."""
    own = [("image", place) for place in range(len(review.image))]
    wanted = [one for one in own if one[1] in suspects] + [(_ORIGINAL, place) for place in sorted(originals)]
    wanted += [("item_image", 0)] * bool(review.item_image) + own
    chosen = list(dict.fromkeys(wanted))[:most]
    chosen.sort(key=lambda one: (one[0] == "item_image", one[1], one[0] == _ORIGINAL))
    return [
        Photo(
            view,
            place,
            originals[place] if view == _ORIGINAL else thumbnail(getattr(review, view)[place]),
            view == "image" and place in suspects,
        )
        for view, place in chosen
    ]


def _quotes(texts: Mapping[str, str], blamed: Sequence[str | None]) -> list[Quote]:
    """Only a single sentence of the ``blamed`` is marked, as a longer passage may hold innocent ones."""
    sentences = [one for one in blamed if one and len(split_sentences(one)) == 1]
    return [replace(quote(text, *sentences), label=_LABELS.get(name)) for name, text in texts.items()]


def thumbnail(source: object) -> str | None:
    """A small upright JPEG as a data URI, without the photo's metadata."""
    try:
        return "data:image/jpeg;base64," + base64.b64encode(jpeg(source, THUMBNAIL_SIDE, quality=75)).decode()
    except InputError:
        return None


def clip(value: object, length: int = 200) -> str:
    text = str(value)
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def quote(text: str, *excerpts: str) -> Quote:
    """Around the first of the excerpts that it holds, if any."""
    half = _TEXT_CHARACTERS // 2
    for excerpt in filter(str.strip, excerpts):
        before, found, after = " ".join(text.split()).partition(" ".join(excerpt.split()))
        if found:
            return Quote(clip(before[::-1], half)[::-1], clip(found, _TEXT_CHARACTERS), clip(after, half))
    return Quote(clip(text, _TEXT_CHARACTERS), "", "")


def templates(*packages: str) -> jinja2.Environment:
    """The templates of these packages and of this one. Every value is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (*packages, "mmreview.batch")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["status_names"] = STATUS_NAMES
    environment.filters |= {
        "clip": clip,
        "count": "{:,}".format,
        "percent": lambda share: f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}",
        "plural": plural,
        "day": lambda day: f"{day.day} {day:%b %Y}",
        "number": "{:.2f}".format,
    }
    return environment
