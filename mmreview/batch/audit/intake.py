"""The first pass over an export: what each review is known by, and whether it has changed."""

import functools
import hashlib
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mmreview.checks.interface import Review
from mmreview.checks.readings import Posting
from mmreview.checks.stars.scales import readable_rating, scale_taken
from mmreview.model.encoders.photos import MAX_PHOTOS, photo_digest
from mmreview.model.errors import InputError
from mmreview.model.ratings import Rating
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
        ratings: How often each occurs.
        features: The length of the ready vectors that stand for the words, or 0.
    """

    marked: Marked
    digests: list[bytes]
    postings: list[Posting]
    ratings: Counter[Rating]
    features: int

    @classmethod
    def of(cls, incoming: Iterable[Incoming], *, paths: bool = True) -> "Intake":
        """Without ``paths``, a photo that has only moved is no change."""
        of_file = functools.lru_cache(_FILES_REMEMBERED)(_photo_digest)
        marks, digests, postings, ratings, features = array("Q"), [], [], Counter[Rating](), 0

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
            digests.append(_review_digest(review, [own, listed, names, len(review.image)], problems))
            postings.append(Posting(review.user, review.item, review.time, file))
            ratings.update(_readable([review.rating]))
            features = features if review.features is None else review.features.size
        times = np.array([one.time for one in postings], float)
        return cls(
            Marked(np.array(marks, MARK).reshape(-1, len(FIELDS)), times),
            digests,
            postings,
            ratings,
            features,
        )

    def scale(self, earlier: Iterable[object] = ()) -> tuple[float, float] | None:
        """The one that its ratings show, with the ``earlier`` ones, unless none leaves it open."""
        return scale_taken(self.ratings, Counter(_readable(earlier)))


def _readable(written: Iterable[object]) -> Iterable[Rating]:
    return filter(None, map(readable_rating, written))


def _review_digest(review: Review, photos: object, problems: Sequence[str]) -> bytes:
    """``photos`` has the digests of their contents."""
    plain = {
        name: one for name, one in vars(review).items() if name not in ("image", "item_image", "features")
    }
    vector = b"" if review.features is None else review.features.tobytes()
    return hashlib.sha256(ascii([plain, photos, problems]).encode() + vector).digest()[:16]


def _photo_digest(photo: object) -> bytes | None:
    try:
        return photo_digest(photo)
    except InputError:
        return None
