"""A pass over an export: what each review is known by, and whether it has changed."""

import functools
import hashlib
from array import array
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mmreview.checks.cleaning.stock import Stock
from mmreview.checks.interface import Review
from mmreview.checks.readings import Posting
from mmreview.model.encoders.photos import MAX_PHOTOS, photo_digest
from mmreview.model.errors import InputError
from mmreview.store.identity import FIELDS, MARK, Marked, marks_of

_FILES_REMEMBERED = 10_000  # A listing's photo is named by each of its reviews.


class Incoming(NamedTuple):
    """A review, the fields that its ``file`` has, and the problems with its cells."""

    review: Review
    columns: Collection[str]
    problems: Sequence[str] = ()
    file: int = 0


@dataclass(frozen=True)
class Intake:
    """An export's reviews, without their words.

    Attributes:
        marked: As the store knows reviews.
        digests: Of all that a check may read in each.
        postings: Their ``arrival`` is the number of their file.
        features: The length of the ready vectors that stand for the words, or 0.
        stock: What they are cleaned of. Their marks don't depend on it.
    """

    marked: Marked
    digests: list[bytes]
    postings: list[Posting]
    features: int
    stock: Stock

    @classmethod
    def of(cls, incoming: Iterable[Incoming], stock: Stock, *, paths: bool = True) -> "Intake":
        """Without ``paths``, a photo that has only moved is no change."""
        of_file = functools.lru_cache(_FILES_REMEMBERED)(_photo_digest)
        marks, digests, postings, features = array("Q"), [], [], 0

        def photos(sources: Sequence[object]) -> list[bytes | None]:
            return [
                of_file(one) if isinstance(one, str) else _photo_digest(one) for one in sources[:MAX_PHOTOS]
            ]

        for review, columns, problems, file in incoming:
            own = photos(review.image)
            marks.extend(marks_of(review, columns, own))
            listed = photos(review.item_image)
            # An error gives the name of a photo that can't be read.
            shown = zip((*review.image[:MAX_PHOTOS], *review.item_image), own + listed, strict=False)
            names = [
                one for one, digest in shown if isinstance(one, str | InputError) and (paths or not digest)
            ]
            clean = stock.clean(review)
            digests.append(_review_digest([review, clean], [own, listed, names, len(review.image)], problems))
            postings.append(Posting(clean.user, review.item, review.time, file))
            features = features if review.features is None else review.features.size
        times = np.array([one.time for one in postings], float)
        nobody = np.array([one.user is None for one in postings], bool)
        marked = Marked(np.array(marks, MARK).reshape(-1, len(FIELDS)), times, nobody)
        return cls(marked, digests, postings, features, stock)


def _review_digest(forms: Sequence[Review], photos: object, problems: Sequence[str]) -> bytes:
    """Of a review as it was written and as it is read. ``photos`` has the digests of their contents."""
    plain = [replace(one, image=(), item_image=(), features=None) for one in forms]
    vector = b"" if forms[0].features is None else forms[0].features.tobytes()
    return hashlib.sha256(ascii([plain, photos, problems]).encode() + vector).digest()[:16]


def _photo_digest(photo: object) -> bytes | None:
    try:
        return photo_digest(photo)
    except InputError:
        return None
