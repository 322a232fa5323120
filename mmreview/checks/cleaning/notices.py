"""Find the platform's notices among what an export repeats most.

Repeats alone can't tell "This user wrote nothing" from "Terrible, do not buy", so the text model is asked.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from mmreview.checks.cleaning.examples import NOTICES, VERDICTS, listed
from mmreview.checks.cleaning.pieces import key, sentences, words
from mmreview.checks.models import Models
from mmreview.checks.wording import unit_rows

_SHARE = 0.002  # of a box's texts, at least
_MOST = 25  # candidates in each box
_LONGEST = 30  # words
# Cosines with the nearest example. Far from all of them, the head only guesses.
_NEAR, _SAME = 0.6, 0.97
_SURE = 0.7  # A complaint that is removed costs more than a notice that is left.
_FREEDOM = 30  # the head's inverse penalty


def commonest(texts: Sequence[str]) -> dict[int, str]:
    """By key, what one box most often holds, or begins or ends with, letter for letter."""
    counts = Counter[str]()
    for text, count in Counter(texts).items():
        pieces = [*filter(None, map(str.strip, sentences(text)))]
        counts.update(dict.fromkeys((text, *pieces[:2], *pieces[-2:]), count))
    common = (piece for piece, count in counts.most_common() if count >= max(2, _SHARE * len(texts)))
    return {key(piece): piece for piece in [one for one in common if 0 < len(words(one)) <= _LONGEST][:_MOST]}


def notices_among(texts: Mapping[int, str], models: Models) -> frozenset[int]:
    from sklearn.linear_model import LogisticRegression

    def embed(some: Iterable[str]) -> np.ndarray:
        with models.lock:
            return unit_rows(np.array(models.texts(list(some))))

    notices, verdicts = embed(listed(NOTICES)), embed(listed(VERDICTS))
    head = LogisticRegression(C=_FREEDOM).fit(
        np.concatenate([notices, verdicts]), np.repeat([True, False], [len(notices), len(verdicts)])
    )
    vectors = embed(texts.values())
    nearest = (vectors @ notices.T).max(1)
    found = (nearest >= _SAME) | ((nearest >= _NEAR) & (head.predict_proba(vectors)[:, 1] >= _SURE))
    return frozenset(own for own, is_notice in zip(texts, found, strict=True) if is_notice)
