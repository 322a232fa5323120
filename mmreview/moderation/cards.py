"""A question as a moderator sees it. Nothing on a card says whether its review was flagged or sampled."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from mmreview.batch.audit.input import Listings, review_of
from mmreview.batch.pages import clip
from mmreview.data.cells import ReviewReader
from mmreview.data.columns.fields import BOXES
from mmreview.data.tables import Table, read_table
from mmreview.model.errors import InputError
from mmreview.moderation.entries import marked_as
from mmreview.moderation.questions import Question
from mmreview.store.audits import row_numbers
from mmreview.store.database import Store
from mmreview.store.reviews import Content, contents, jpeg

_PHOTO_SIDE = 1200
_TEXT_CHARACTERS = 20_000


@dataclass(frozen=True)
class ShownReview:
    """``photos`` are addresses on the page's server, and ``facts`` are its id, its author and its time.

    ``boxes`` has what was written in a form's boxes, by their labels.
    """

    number: int
    title: str | None
    text: str | None
    boxes: dict[str, str]
    rating: str | None
    facts: list[str]
    photos: list[str]
    item: str | None
    item_title: str | None
    item_category: str | None
    item_photos: list[str]


@dataclass(frozen=True)
class Card:
    """``others`` are the reviews that the finding involves, such as the one that this may be a copy of.

    ``marks`` are those that stand on the review, after the ``seen`` entries of its history.
    """

    key: str
    question: str
    reason: str
    review: ShownReview
    others: list[ShownReview]
    marks: list[str]
    seen: int


class Cards:
    """``items`` and ``image_folder`` stand in for the listings and the photos' folder of the audit."""

    def __init__(
        self, store: Store, items: Table | None, image_folder: str | os.PathLike[str] | None
    ) -> None:
        self._store = store
        self._listings = None if items is None else Listings(items)
        self._folder = image_folder and ReviewReader(read_table([{"": None}], image_folder=image_folder), {})

    def card(self, question: Question) -> Card:
        record, found, wording = question.record, question.found, question.wording
        review = self.shown([record.review]).get(record.review) or self._shown(record.review, Content(), None)
        return Card(
            key=str(question.key),
            question=wording.question,
            reason=found.reason if found else wording.doubt,
            review=review,
            others=self.others(question),
            marks=[f"Marked “{marked_as(one)}” by {one.moderator}" for one in record.marks],
            seen=len(question.history),
        )

    def others(self, question: Question) -> list[ShownReview]:
        return list(self.shown(question.found.finding.others if question.found else ()).values())

    def shown(self, reviews: Sequence[int]) -> dict[int, ShownReview]:
        """In order, but for those that have been erased."""
        found, rows = self.contents(reviews), row_numbers(self._store, reviews)
        return {one: self._shown(one, found[one], rows.get(one)) for one in reviews if one in found}

    def contents(self, reviews: Sequence[int]) -> dict[int, Content]:
        return {review: self._listed(one) for review, one in contents(self._store, reviews).items()}

    def photo(self, review: int, view: str, place: int) -> bytes:
        """An upright JPEG without metadata. Raises InputError if there is none, or it can't be read."""
        content = self.contents([review]).get(review, Content())
        photos = {"image": content.image, "item_image": content.item_image}.get(view, ())
        if not 0 <= place < len(photos):
            raise InputError("there is no such photo")
        photo = photos[place]
        moved = self._folder.photo(photo.name) if self._folder and photo.name else None
        return jpeg(moved or photo.source(self._store), _PHOTO_SIDE)

    def _listed(self, content: Content) -> Content:
        if self._listings and (listing := self._listings.get(content.item)):
            given = Content.of(review_of(listing.review), listing.photos, self._store)
            return replace(content, **{name: getattr(given, name) for name in listing.review})
        return content

    def _shown(self, review: int, content: Content, row: int | None) -> ShownReview:
        name = f"Review {content.id}" if content.id else row and f"Row {row}"
        facts = [name, content.user and f"by {content.user}", when(content.time)]
        return ShownReview(
            number=review,
            title=_plain(content.title),
            text=_plain(content.text, _TEXT_CHARACTERS),
            boxes={
                label: clip(text, _TEXT_CHARACTERS)
                for name, label in BOXES.items()
                if (text := getattr(content, name))
            },
            rating=_plain(content.rating),
            facts=[clip(fact, 80) for fact in facts if fact],
            photos=[f"photos/{review}/image/{place}" for place in range(len(content.image))],
            item=_plain(content.item),
            item_title=_plain(content.item_title),
            item_category=_plain(content.item_category),
            item_photos=[f"photos/{review}/item_image/0"] if content.item_image else [],
        )


def moment(time: float | None) -> datetime | None:
    """None also for a time that no calendar holds."""
    with contextlib.suppress(OverflowError, ValueError, OSError):
        return None if time is None else datetime.fromtimestamp(time, UTC)
    return None


def when(time: float | None) -> str | None:
    return f"{at:%Y-%m-%d %H:%M} UTC".removesuffix(" 00:00 UTC") if (at := moment(time)) else None


def _plain(text: str | None, length: int = 500) -> str | None:
    return text and clip(text, length)
