"""What the report and the demo both show: a scored review, with its verdict and thumbnails, as HTML."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any

import jinja2

from mmreview.batch.batches import Cells
from mmreview.batch.summary import plural
from mmreview.checks.verdict import explain
from mmreview.model.context import LISTING
from mmreview.model.errors import InputError
from mmreview.store.reviews import jpeg

# These bound the size of one review on a page, whatever the review holds.
THUMBNAIL_SIDE = 192
PHOTOS_SHOWN = 4
_TEXTS_SHOWN = 3
_TEXT_CHARACTERS = 500

ORIGINAL = "original"  # the view of another review's photo, from which one of this review's was copied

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
    """A text, split around the sentence that its opinion rests on. A form's box has a ``label``."""

    before: str
    excerpt: str
    after: str
    label: str | None = None


@dataclass(frozen=True)
class Case:
    """A scored review as a page shows it."""

    status: str
    conflict: float
    verdict: str
    quotes: list[Quote]
    photos: list[Photo]
    more_photos: int
    context: tuple[str, ...] = ()  # such as its stars, and what is sold


def describe(
    result: Mapping[str, Any],
    review: Cells,
    modalities: Mapping[str, str],
    threshold: float,
    *,
    photos_shown: int = PHOTOS_SHOWN,
) -> Case:
    """A review and its result, ready to be shown. Of many photos, those in most conflict are kept."""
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
        verdict="Part of this review could not be read."
        if failed
        else explain(result, modalities, review, threshold),
        quotes=[
            quote(review[name], entries.get((name, 0), {}).get("excerpt")) for name in texts[:_TEXTS_SHOWN]
        ],
        photos=[
            Photo(name, index, thumbnail(review[name][index]), conflict > threshold)
            for (name, index), conflict in conflicts.items()
            if (name, index) in shown
        ],
        more_photos=len(conflicts) - len(shown),
        context=tuple(clip(review[name]) for name in listing if modalities[name] == "text"),
    )


def thumbnail(source: object) -> str | None:
    """A small upright JPEG as a data URI, without the photo's metadata."""
    try:
        return "data:image/jpeg;base64," + base64.b64encode(jpeg(source, THUMBNAIL_SIDE, quality=75)).decode()
    except InputError:
        return None


def clip(value: object, length: int = 200) -> str:
    text = str(value)
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def quote(text: str, excerpt: str | None) -> Quote:
    if not excerpt:
        return Quote(clip(text, _TEXT_CHARACTERS), "", "")
    before, found, after = " ".join(text.split()).partition(" ".join(excerpt.split()))
    if not found:
        before, found = "", excerpt
    half = _TEXT_CHARACTERS // 2
    return Quote(clip(before[::-1], half)[::-1], clip(found, _TEXT_CHARACTERS), clip(after, half))


def templates(*packages: str) -> jinja2.Environment:
    """The templates of these packages and of this one. Every value is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (*packages, "mmreview.batch")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "clip": clip,
        "count": "{:,}".format,
        "percent": lambda share: f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}",
        "plural": plural,
        "day": lambda day: f"{day.day} {day:%b %Y}",
        "number": "{:.2f}".format,
    }
    return environment
