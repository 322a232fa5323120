"""EASE (Steck, 2019) with item features, without a matrix of items by items.

Describe each item by a row of Z: the weights of its users, then its features. With G = Z Z', EASE
scores an unseen item j as ``(x H)_j / (1 - H_jj)``, where ``H = G (G + penalty)^-1`` scales each
eigenvector of G by ``s / (s + penalty)``. Here the leading eigenvectors get exactly that. The others
get ``s / (s_last + penalty)``, which is a product with Z and so needs no storage.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

_RANK = 128
_PASSES, _SPARE_COLUMNS = 4, 32


@dataclass(frozen=True)
class Ease:
    """``H = (Z Z' - corrections corrections') / divisor``, for I items.

    Attributes:
        links: ``[I, *]``, the sparse columns of Z.
        vectors: ``[I, *]``, its dense columns.
        corrections: ``[I, rank]``.
        appended: How many of the last items came after the fit.
    """

    links: sparse.csr_array
    vectors: np.ndarray
    corrections: np.ndarray
    divisor: float
    appended: int = 0

    @classmethod
    def fit(cls, links: sparse.csr_array, vectors: np.ndarray, penalty: float, rank: int = _RANK) -> "Ease":
        return Spectrum(links, vectors, rank).ease(penalty)

    def scores(self, profiles: sparse.csr_array) -> np.ndarray:
        """``[B, I]`` from the weights ``[B, I]`` that B users give to items. Seen items' mean nothing."""
        scores = (profiles @ self.links @ self._transposed).toarray()
        scores += profiles @ self.vectors @ self.vectors.T
        scores -= profiles @ self.corrections @ self.corrections.T
        return scores * self.scales

    def between(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """``[S, T]``: what a weight of 1 on each source item adds to each target item's score."""
        block = (self.links[sources] @ self.links[targets].T).toarray()
        block += self.vectors[sources] @ self.vectors[targets].T
        block -= self.corrections[sources] @ self.corrections[targets].T
        return block * self.scales[targets]

    def left_out_scores(self, profiles: sparse.csr_array) -> np.ndarray:
        """`scores`, but each item's is what a fit without that item would give it."""
        return self.scores(profiles) - (profiles * (self.divisor * self.scales - 1)).toarray()

    def with_rows(self, links: sparse.csr_array, vectors: np.ndarray) -> "Ease":
        """With more items, which are scored by the same regression and do not change it."""
        fitted = slice(len(self.vectors) - self.appended)
        basis = self.basis[fitted]
        corrections = links @ (self.links[fitted].T @ basis) + vectors @ (self.vectors[fitted].T @ basis)
        return Ease(
            sparse.vstack([self.links, links], "csr"),
            np.vstack([self.vectors, vectors]),
            np.vstack([self.corrections, corrections]),
            self.divisor,
            self.appended + len(vectors),
        )

    @cached_property
    def basis(self) -> np.ndarray:
        """``[I, rank]``: each column of the corrections, divided by its eigenvalue."""
        fitted = slice(len(self.vectors) - self.appended)
        columns = self.corrections[fitted]
        stretched = sum(np.square(part[fitted].T @ columns).sum(0) for part in (self.links, self.vectors))
        return self.corrections * (np.square(columns).sum(0) / np.maximum(stretched, 1e-12))

    @cached_property
    def scales(self) -> np.ndarray:
        diagonal = self.links.power(2).sum(1) + np.square(self.vectors).sum(1)
        diagonal -= np.square(self.corrections).sum(1)
        diagonal[len(diagonal) - self.appended :] = 0
        return 1 / (self.divisor - diagonal).clip(self.divisor * 1e-4)

    @cached_property
    def _transposed(self) -> sparse.csr_array:
        return self.links.T.tocsr()


class Spectrum:
    """The leading eigenvectors of G, which serve every penalty. With at most twice ``rank`` items, all.

    They come from a fixed number of passes (Halko et al., 2011). A solver that waits for each to settle
    takes long where items have few reviews, as the eigenvalues are then nearly equal and any mix will do.
    """

    def __init__(self, links: sparse.csr_array, vectors: np.ndarray, rank: int = _RANK) -> None:
        self._links, self._vectors, items = links, vectors, links.shape[0]

        def times_gram(columns: np.ndarray) -> np.ndarray:
            return links @ (links.T @ columns) + vectors @ (vectors.T @ columns)

        if items <= 2 * rank:
            values, self._basis = np.linalg.eigh(times_gram(np.eye(items)))
        else:
            basis = np.random.default_rng(0).standard_normal((items, rank + _SPARE_COLUMNS), np.float32)
            for _ in range(_PASSES):
                basis = linalg.qr(times_gram(basis), mode="economic", overwrite_a=True)[0]
            values, turn = np.linalg.eigh(basis.T @ times_gram(basis))
            values, self._basis = values[-rank:], basis @ turn[:, -rank:]
        self._values = values.clip(0)

    def ease(self, penalty: float) -> Ease:
        values = self._values
        divisor = float(values.min() + penalty)
        excess = values * (values - values.min()) / (values + penalty)
        return Ease(self._links, self._vectors, (self._basis * np.sqrt(excess)).astype(np.float32), divisor)

    def factors(self, rank: int) -> np.ndarray:
        """``[I, rank]``, whose products are H without its other eigenvectors. The penalty is their last."""
        values = self._values[-rank:]
        return (self._basis[:, -rank:] * np.sqrt(values / (values + max(values[0], 1)))).astype(np.float32)
