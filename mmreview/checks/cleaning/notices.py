"""Find the platform's notices among what an export repeats most.

Repeats alone can't tell "This user wrote nothing" from "Terrible, do not buy", so the text model is asked.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from mmreview.checks.cleaning import examples
from mmreview.checks.cleaning.pieces import key, sentences, words
from mmreview.checks.models import Models
from mmreview.checks.wording import unit_rows

_SHARE = 0.002  # of a box's texts, at least
_MOST = 25  # candidates in each box
_LONGEST = 30  # words
_NEAR = 0.6  # the cosine with the nearest example; far from all of them, the head only guesses
_FREEDOM = 30  # the head's inverse penalty


def commonest(texts: Sequence[str]) -> dict[int, str]:
    """By key, what one box most often holds, or begins or ends with."""
    counts, written = Counter[int](), dict[int, str]()
    for text, count in Counter(texts).items():
        pieces = [piece for piece in sentences(text) if piece.strip()]
        for own, piece in {key(one): one for one in (text, *pieces[:2], *pieces[-2:])}.items():
            counts[own] += count
            if own and counts[own] >= max(2, _SHARE * len(texts)) and len(words(piece)) <= _LONGEST:
                written.setdefault(own, piece.strip())
    return {own: written[own] for own in sorted(written, key=lambda own: -counts[own])[:_MOST]}


def notices_among(texts: Mapping[int, str], models: Models) -> frozenset[int]:
    from sklearn.linear_model import LogisticRegression

    def embed(some: Iterable[str]) -> np.ndarray:
        with models.lock:
            return unit_rows(np.array(models.texts(list(some))))

    notices, verdicts = (
        embed(re.split(r"\s*[|\n]\s*", listed.strip())) for listed in (examples.NOTICES, examples.VERDICTS)
    )
    head = LogisticRegression(C=_FREEDOM).fit(
        np.concatenate([notices, verdicts]), np.repeat([True, False], [len(notices), len(verdicts)])
    )
    vectors = embed(texts.values())
    found = head.predict(vectors) & ((vectors @ notices.T).max(1) >= _NEAR)
    return frozenset(own for own, is_notice in zip(texts, found, strict=True) if is_notice)
