"""What the checks that read a review's words have in common."""

import textwrap
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from mmreview.checks.interface import Review
from mmreview.checks.models import Models
from mmreview.model.errors import InputError

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

_QUOTED_CHARACTERS = 100
_ENDS = 300
# How much likelier than a rare language each is, to the order of its share of the web's pages. The identifier
# takes its 140 for equally likely, and a word or two can't overcome that.
_LIKELIER = {
    1000: "en",
    100: "de es fr it ja nl pt ru zh",
    30: "ar cs da el fa fi he hi hu id ko ms no pl ro sv th tl tr uk vi",
}
_PRIORS = {code: times for times, codes in _LIKELIER.items() for code in codes.split()}


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-6)


def embed_words(
    reviews: Sequence[Review], models: Models, encoder: str | None = None
) -> list[np.ndarray | InputError | None]:
    """For each review, one unit vector of its words, or None if it has none.

    Its boxes are encoded apart, since titles repeat, and each counts by the square root of its length.
    """
    boxes = ((review.title, review.text, review.pros, review.cons) for review in reviews)
    parts = [[part for part in some if part and part.strip()] for some in boxes]
    features = iter(models.texts([part for some in parts for part in some], encoder))
    embedded: list[np.ndarray | InputError | None] = []
    for some in parts:
        found = [next(features) for _ in some]
        errors = [error for error in found if isinstance(error, InputError)]
        if errors or not some:
            embedded.append(errors[0] if errors else None)
        else:
            weights = np.sqrt([len(part) for part in some], dtype=np.float32)
            embedded.append(unit_rows(weights @ unit_rows(np.array(found))))
    return embedded


def languages(text: str) -> dict[str, float]:
    """The probability of each language, by its code."""
    codes, scores = zip(*_identifier().rank(text.lower()), strict=True)
    likelihoods = np.subtract(scores, max(scores))
    shares = softmax(likelihoods + np.log([_PRIORS.get(code, 1) for code in codes]))
    return dict(zip(codes, shares.tolist(), strict=True))


@cache
def _identifier() -> "LanguageIdentifier":
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


def ends(text: str, size: int = _ENDS) -> str:
    """A long text's start and end, which is what is kept of it for comparing spellings."""
    return text if len(text) <= 2 * size else f"{text[:size]} {text[-size:]}"


def quoted(text: str, width: int = _QUOTED_CHARACTERS) -> str:
    """The start of a text, on one line and in quotation marks."""
    first, *rest = textwrap.wrap(" ".join(text[: 4 * width].split()), width) or [""]
    return f'"{first}{"…" if rest else ""}"'
