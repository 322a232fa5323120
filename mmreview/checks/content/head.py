"""What a text or a sentence is, from two views of it whose log odds are averaged.

Its meaning is the shared sentence embedding, which carries over to other languages. Its wording is its words
and their pairs, which catch the "for free" or "my channel" that an embedding of a paragraph loses.
"""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex
from safetensors.numpy import load_file

from mmreview.checks.cleaning.pieces import words
from mmreview.checks.models import Models
from mmreview.checks.wording import unit_rows

FITTED_FILE = Path(__file__).with_name("fitted.safetensors")
TERMS = 2**17
_STEM, _FEWEST_TERMS = 5, 12
_DIGIT, _MARK = regex.compile(r"\d"), regex.compile(r"[^\w\s]|0+")


class Odds(NamedTuple):
    """Log odds of what a text holds. `junk` is all that people have called no review, such as a bare "ok"."""

    advert: float
    unrelated: float
    filler: float
    incentive: float
    service: float
    contact: float
    junk: float


@dataclass(frozen=True)
class Fitted:
    """The content check's weights, which `recipes/fit/content.py` fits. Each array ends with its bias.

    Attributes:
        hidden, meaning: The two layers on the embedding.
        wording: Of a text's `terms`.
        mash: Of a word's `spellings`.
        screen: For each label, the odds of a whole review from which its sentences are read.
        signs: Of each of the `SIGNS`, from its features.
    """

    hidden: np.ndarray
    meaning: np.ndarray
    wording: np.ndarray
    mash: np.ndarray
    screen: np.ndarray
    signs: np.ndarray

    def odds(self, texts: Sequence[str], vectors: Iterable[np.ndarray]) -> list[Odds]:
        found = []
        for text, vector in zip(texts, vectors, strict=True):
            hidden = (unit_rows(vector) @ self.hidden[:-1] + self.hidden[-1]).clip(0)
            meaning = hidden @ self.meaning[:-1] + self.meaning[-1]
            found.append(Odds(*((meaning + self.wording_odds(text)) / 2).tolist()))
        return found

    def wording_odds(self, text: str) -> Odds:
        """By that view alone, which takes no encoder."""
        places, weight = terms(text)
        return Odds(*(weight * self.wording[places].sum(0) + self.wording[-1]))


@cache
def shipped() -> Fitted:
    return Fitted(**{name: value.astype(np.float32) for name, value in load_file(FITTED_FILE).items()})


def terms(text: str) -> tuple[list[int], float]:
    """A number for each word, stem, pair of words, mark and length of number, and the weight of each."""
    own = words(text)
    found = {*own, *(f"{one[:_STEM]}~" for one in own if len(one) > _STEM), *map(" ".join, pairwise(own))}
    found.update(_MARK.findall(_DIGIT.sub("0", text)))
    return sorted(zlib.crc32(one.encode()) % TERMS for one in found), max(len(found), _FEWEST_TERMS) ** -0.5


def read_odds(
    texts: Sequence[str], models: Models, fitted: Fitted | None = None, *, skim: bool = False
) -> list[Odds]:
    """For texts that are not blank, and the default encoder."""
    return (fitted or shipped()).odds(texts, np.array(models.texts(texts, skim=skim)))
