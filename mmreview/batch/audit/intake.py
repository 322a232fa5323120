"""The first pass over an export: what each review is known by, and whether it has changed."""

import functools
import hashlib
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mmreview.batch.audit.input import review_of
from mmreview.batch.batches import Item
from mmreview.checks.interface import Review
from mmreview.checks.readings import Posting
from mmreview.checks.stars.scales import Scale, readable_rating
from mmreview.model.encoders.photos import MAX_PHOTOS, photo_digest
from mmreview.model.errors import InputError
from mmreview.store.identity import FIELDS, MARK, marks_of

_FILES_REMEMBERED = 10_000  # A listing's photo is named by each of its reviews.


@dataclass(frozen=True)
class Intake:
    """An export's reviews, without their words.

    Attributes:
        marks: ``[N, fields]``, as the store knows reviews.
        digests: Of all that a check may read in each.
        scale: The one that the ratings show, unless none leaves it open.
    """

    marks: np.ndarray
    digests: list[bytes]
    postings: list[Posting]
    scale: tuple[float, float] | None

    @classmethod
    def of(cls, items: Iterable[Item], columns: set[str]) -> "Intake":
        of_file = functools.lru_cache(_FILES_REMEMBERED)(_photo_digest)
        marks, digests, postings, ratings = array("Q"), [], [], array("d")

        def photos(sources: Sequence[object]) -> list[bytes | None]:
            return [
                of_file(one) if isinstance(one, str) else _photo_digest(one) for one in sources[:MAX_PHOTOS]
            ]

        for item in items:
            review = review_of(item.review)
            own = photos(review.image)
            marks.extend(marks_of(review, columns, own))
            digests.append(_review_digest(review, [own, photos(review.item_image)], item))
            postings.append(Posting(review.user, review.item, review.time))
            if (rating := readable_rating(review.rating)) and rating.top is None:
                ratings.append(rating.value)
        scale = Scale.of(np.array(ratings))
        ends = (float(scale.low), float(scale.high)) if ratings else None
        return cls(np.array(marks, MARK).reshape(-1, len(FIELDS)), digests, postings, ends)


def _review_digest(review: Review, photos: object, item: Item) -> bytes:
    """``photos`` has the digests of their contents. A file's name counts too, as errors give it."""
    plain = {name: one for name, one in vars(review).items() if name not in (*item.photos, "features")}
    files = [one if isinstance(one, str | InputError) else None for _, one in item.each_photo()]
    vector = b"" if review.features is None else review.features.tobytes()
    return hashlib.sha256(ascii([plain, photos, files, item.problems]).encode() + vector).digest()[:16]


def _photo_digest(photo: object) -> bytes | None:
    try:
        return photo_digest(photo)
    except InputError:
        return None
