"""What the checks that read a review's words have in common."""

import textwrap
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from mmreview.checks.interface import Review
from mmreview.checks.models import Models
from mmreview.model.errors import InputError

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

_QUOTED_CHARACTERS = 100
_ENDS = 300


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-6)


def embed_words(
    reviews: Sequence[Review], models: Models, encoder: str | None = None
) -> list[np.ndarray | InputError | None]:
    """For each review, one unit vector of its title and its text, or None if it has neither.

    The two are encoded apart, since titles repeat, and each counts by the square root of its length.
    """
    parts = [[part for part in (review.title, review.text) if part and part.strip()] for review in reviews]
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
    return {code: float(share) for code, share in _identifier().rank(text)}


@cache
def _identifier() -> "LanguageIdentifier":
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def ends(text: str) -> str:
    """A long text's start and end, which is what is kept of it for comparing spellings."""
    return text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]} {text[-_ENDS:]}"


def quoted(text: str, width: int = _QUOTED_CHARACTERS) -> str:
    """The start of a text, on one line and in quotation marks."""
    first, *rest = textwrap.wrap(" ".join(text[: 4 * width].split()), width) or [""]
    return f'"{first}{"…" if rest else ""}"'
