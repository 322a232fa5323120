"""What photos say of whether a review is about its listing, as log ratios like those of the words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from mmreview.checks.interface import Review
from mmreview.checks.listing.odds import CLEAR_EVIDENCE
from mmreview.checks.models import Models, any_opened
from mmreview.checks.results import recentred
from mmreview.checks.wording import unit_rows
from mmreview.model.errors import InputError

# Honest photos show parts, parcels and faults, and a wrong one is the photo check's. So photos alone flag no
# review here: they add to its words, and to the listing's score.
_PHOTO_RANGE = (-1.5, 2.0)
_WORDS_RANGE = (-3.5, 2.0)
_EVEN_LIKENESS, _LIKENESS_SLOPE = 0.55, 15.0  # of the cosine between two photos
_LEAST_BY_LIKENESS = -0.5  # a close-up at home looks little like a catalogue
_MIN_OTHER_PHOTOS = 3


@dataclass(frozen=True)
class Pictures:
    """A review's evidence from the photo model. What was not compared is None.

    Attributes:
        vector: The mean direction of its photos.
        photos: Of its best photo, against the listing's title and photos.
        words: Of its words, against the photos of a listing that has no title.
    """

    vector: np.ndarray | None = None
    photos: float | None = None
    words: float | None = None
    errors: tuple[str, ...] = ()


def read_pictures(reviews: Sequence[Review], models: Models) -> list[Pictures]:
    """The photo model is loaded only if a review has photos, or its listing has nothing else."""
    described = [", ".join(filter(None, (one.item_title, one.item_category))) for one in reviews]
    words = ["" if one.item_title else one.words for one in reviews]
    by_photos = _by_match([(text, one.image) for text, one in zip(described, reviews, strict=True)], models)
    by_words = _by_match([(text, one.item_image) for text, one in zip(words, reviews, strict=True)], models)
    return [
        _pictures(review, photos, said, models)
        if review.image or (text and review.item_image)
        else Pictures()
        for review, text, photos, said in zip(reviews, words, by_photos, by_words, strict=True)
    ]


def _pictures(review: Review, by_photos: list[float], by_words: list[float], models: Models) -> Pictures:
    vectors = models.photos(review.image, skim=True)
    errors = [f"image {place}: {one}" for place, one in enumerate(vectors, 1) if isinstance(one, InputError)]
    own, listed = _directions(vectors), _directions(models.photos(review.item_image, skim=True))
    found = sorted(by_photos)[-1:]
    # Photos that all conflict with the title are not cleared by having the style of the listing's.
    if len(own) and len(listed) and not (found and found[0] < CLEAR_EVIDENCE):
        found.append(_by_likeness(float((own @ listed.T).max())))
    return Pictures(
        unit_rows(own.mean(0)).astype(np.float16) if len(own) else None,
        float(np.clip(np.mean(found), *_PHOTO_RANGE)) if found else None,
        float(np.clip(max(by_words), *_WORDS_RANGE)) if by_words else None,
        tuple(errors),
    )


def photo_evidence(pictures: Pictures, others: Sequence[np.ndarray]) -> float:
    """By the listing's title and photos or, without those, by the photos of its ``others`` reviews."""
    if pictures.photos is not None or pictures.vector is None or len(others) < _MIN_OTHER_PHOTOS:
        return pictures.photos or 0.0
    likeness = np.array(others, np.float32) @ pictures.vector.astype(np.float32)
    return float(np.clip(_by_likeness(float(np.quantile(likeness, 0.75))), *_PHOTO_RANGE))


def _directions(found: Sequence[np.ndarray | InputError]) -> np.ndarray:
    return unit_rows(np.array([one for one in found if isinstance(one, np.ndarray)]))


def _by_likeness(cosine: float) -> float:
    return max(_LEAST_BY_LIKENESS, _LIKENESS_SLOPE * (cosine - _EVEN_LIKENESS))


def _by_match(pairs: Sequence[tuple[str, Sequence[object]]], models: Models) -> list[list[float]]:
    """For each text, its photos' matches, on a scale where the photo model's threshold is this check's.

    There are none where that model can't tell.
    """
    asked = {
        place: {"text": text, "image": list(photos)}
        for place, (text, photos) in enumerate(pairs)
        if text and any_opened(photos)
    }
    results = models.score(list(asked.values()))[0] if asked else []
    matches: list[list[float]] = [[] for _ in pairs]
    for place, result in zip(asked, results, strict=True):
        if result["status"] != "unverified":
            threshold = models.pipeline.model.config.threshold
            conflicts = [view["conflict"] for view in result["views"] if view["name"] == "image"]
            matches[place] = [CLEAR_EVIDENCE - logit(recentred(one, threshold)) for one in conflicts]
    return matches
