"""One vector for a review's words, which all checks share: in full, or from a cheap first pass.

The shared encoder knows some fifty languages. English is read first by one of half its depth, whose embedding
a fitted linear map turns into an estimate of the shared one. So most reviews take one pass of one encoder.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np
import regex
from safetensors.numpy import load_file

from mmreview.checks.interface import Review
from mmreview.checks.models import Models
from mmreview.checks.wording import ends, languages, unit_rows
from mmreview.model.errors import InputError
from mmreview.model.pinned import ENGLISH_MODEL

DISTILLED_FILE = Path(__file__).with_name("distilled.safetensors")  # from recipes/fit/distilled.py
_SURELY_ENGLISH = 0.9
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]", regex.VERSION1)

Embedded = np.ndarray | InputError | None
Embed = Callable[[Sequence[Review], Models], list[Embedded]]


def embed_words(
    reviews: Sequence[Review], models: Models, encoder: str | None = None, *, skim: bool = False
) -> list[Embedded]:
    """For each review, one unit vector of its words, or None if it has none. See `Models.texts`.

    Its boxes are encoded apart, since titles repeat, and each counts by the square root of its length.
    """
    boxes = ((review.title, review.text, review.pros, review.cons) for review in reviews)
    parts = [[part for part in some if part and part.strip()] for some in boxes]
    features = iter(models.texts([part for some in parts for part in some], encoder, skim=skim))
    embedded: list[Embedded] = []
    for some in parts:
        found = [next(features) for _ in some]
        errors = [error for error in found if isinstance(error, InputError)]
        if errors or not some:
            embedded.append(errors[0] if errors else None)
        else:
            weights = np.sqrt([len(part) for part in some], dtype=np.float32)
            embedded.append(unit_rows(weights @ unit_rows(np.array(found))))
    return embedded


def estimate_words(reviews: Sequence[Review], models: Models) -> list[Embedded]:
    """An estimate of `embed_words`, from the first pass."""
    english = [
        bool(review.words) and models.is_default("text") and is_english(review.words) for review in reviews
    ]
    small = embed_words([*compress(reviews, english)], models, ENGLISH_MODEL, skim=True)
    others = [review for review, own in zip(reviews, english, strict=True) if not own]
    distilled = (_distil(one) if isinstance(one, np.ndarray) else one for one in small)
    shared = iter(embed_words(others, models, skim=True))
    return [next(distilled if own else shared) for own in english]


def first_reading(reviews: Sequence[Review], models: Models) -> list[Embedded]:
    """`estimate_words` if reviews are read in stages, and otherwise `embed_words`."""
    return (estimate_words if models.fast else embed_words)(reviews, models)


def is_english(text: str) -> bool:
    """Whether the English encoder would miss nothing of it."""
    return not _OTHER_SCRIPT.search(text) and languages(ends(text))["en"] >= _SURELY_ENGLISH


def _distil(vector: np.ndarray) -> np.ndarray:
    return unit_rows(vector @ _distilled()[:-1] + _distilled()[-1])


@cache
def _distilled() -> np.ndarray:
    return load_file(DISTILLED_FILE)["map"].astype(np.float32)
