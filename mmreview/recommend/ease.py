"""EASE (Steck, 2019) with item features, without a matrix of items by items.

Describe each item by a row of Z: the weights of its users, then its features. With G = Z Z', EASE
scores an unseen item j as ``(x H)_j / (1 - H_jj)``, where ``H = G (G + penalty)^-1`` scales each
eigenvector of G by ``s / (s + penalty)``. Here the leading eigenvectors get exactly that. The others
get ``s / (s_last + penalty)``, which is a product with Z and so needs no storage.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

_RANK = 128


@dataclass(frozen=True)
class Ease:
    """``H = (Z Z' - corrections corrections') / divisor``, for I items.

    Attributes:
        links: ``[I, *]``, the sparse columns of Z.
        vectors: ``[I, *]``, its dense columns.
        corrections: ``[I, rank]``.
    """

    links: sparse.csr_array
    vectors: np.ndarray
    corrections: np.ndarray
    divisor: float

    @classmethod
    def fit(cls, links: sparse.csr_array, vectors: np.ndarray, penalty: float, rank: int = _RANK) -> "Ease":
        """With at most twice ``rank`` items, the result is exact."""
        items = links.shape[0]

        def times_gram(columns: np.ndarray) -> np.ndarray:
            return links @ (links.T @ columns) + vectors @ (vectors.T @ columns)

        if items <= 2 * rank:
            values, basis = np.linalg.eigh(times_gram(np.eye(items)))
        elif links.nnz or vectors.any():
            gram = LinearOperator((items, items), times_gram, dtype=np.float32)
            start = np.random.default_rng(0).random(items, np.float32)
            values, basis = eigsh(gram, rank, v0=start, tol=1e-4)
        else:
            values, basis = np.zeros(1), np.zeros((items, 1))
        values = values.clip(0)
        divisor = float(values.min() + penalty)
        excess = (values - values * divisor / (values + penalty)).clip(0)
        return cls(links, vectors, (basis * np.sqrt(excess)).astype(np.float32), divisor)

    def scores(self, profiles: sparse.csr_array) -> np.ndarray:
        """``[B, I]`` from the weights ``[B, I]`` that B users give to items. Seen items' mean nothing."""
        scores = (profiles @ self.links @ self._transposed).toarray()
        scores += profiles @ self.vectors @ self.vectors.T
        scores -= profiles @ self.corrections @ self.corrections.T
        return scores * self._scales

    def between(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """``[S, T]``: what a weight of 1 on each source item adds to each target item's score."""
        block = (self.links[sources] @ self.links[targets].T).toarray()
        block += self.vectors[sources] @ self.vectors[targets].T
        block -= self.corrections[sources] @ self.corrections[targets].T
        return block * self._scales[targets]

    @cached_property
    def _transposed(self) -> sparse.csr_array:
        return self.links.T.tocsr()

    @cached_property
    def _scales(self) -> np.ndarray:
        diagonal = self.links.power(2).sum(1) + np.square(self.vectors).sum(1)
        diagonal -= np.square(self.corrections).sum(1)
        return 1 / (self.divisor - diagonal).clip(self.divisor * 1e-4)
