"""What the checks that read a review's words have in common."""

import textwrap
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

_QUOTED_CHARACTERS = 100
_ENDS = 300
_LANGUAGES_KEPT = 2048  # texts: a batch, which several checks ask about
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


@lru_cache(_LANGUAGES_KEPT)
def languages(text: str) -> Mapping[str, float]:
    """The probability of each language, by its code."""
    codes, scores = zip(*_identifier().rank(text.lower()), strict=True)
    likelihoods = np.exp(np.subtract(scores, max(scores))) * [_PRIORS.get(code, 1) for code in codes]
    return dict(zip(codes, (likelihoods / likelihoods.sum()).tolist(), strict=True))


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
