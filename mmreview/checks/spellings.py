"""TF-IDF of the character n-grams within words. An export repeats its words, so each is hashed once."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils import murmurhash3_32

_WORDS_KEPT, _LONGEST_KEPT = 30_000, 30

T = TypeVar("T")


def remembering(of_word: Callable[[str], T]) -> Callable[[str], T]:
    """A cache that a script without spaces can't swell."""
    cached = lru_cache(_WORDS_KEPT)(of_word)
    return lambda word: (cached if len(word) <= _LONGEST_KEPT else of_word)(word)


class Spellings:
    """Counts n-grams from the ``shortest`` to the ``longest`` in ``size`` hashed columns."""

    def __init__(self, shortest: int, longest: int, size: int) -> None:
        grams = CountVectorizer(analyzer="char_wb", ngram_range=(shortest, longest)).build_analyzer()
        self._size = size
        self._columns = remembering(
            lambda word: np.array([abs(murmurhash3_32(gram)) % size for gram in grams(word)], np.int32)
        )

    def __call__(self, texts: Sequence[str]) -> sparse.csr_matrix:
        rows = [np.concatenate([np.zeros(0, np.int32), *map(self._columns, one.split())]) for one in texts]
        columns, starts = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
        counts = sparse.csr_matrix(
            (np.ones(len(columns), np.float32), columns, starts), (len(rows), self._size)
        )
        counts.sum_duplicates()
        return counts


class Rarity:
    """Weighs counts by their logarithm and by how few of these rows have them, to a length of 1."""

    def __init__(self, counts: sparse.csr_matrix) -> None:
        having = np.bincount(counts.indices, minlength=counts.shape[1])
        self._weights = (1 + np.log((1 + counts.shape[0]) / (1 + having))).astype(np.float32)

    def __call__(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        values = (1 + np.log(counts.data)) * self._weights[counts.indices]
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        values /= np.sqrt(np.bincount(rows, np.square(values)))[rows]
        return sparse.csr_matrix((values, counts.indices, counts.indptr), counts.shape)
