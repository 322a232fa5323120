"""What may be told to a customer: who liked what, and which items are really tied."""

from functools import cached_property

import numpy as np
from scipy import sparse

from mmreview.recommend.saving import Fitted

_ALIKE = 0.25  # of the way from the shop's usual pair of listings to two that are the same
_CLEAR_LIKE = 0.75  # a preference halfway from none to the most
_SAMPLE = 300


class Ties:
    """Words that two items' reviews share add to a score, but are no tie: they may be "nice" alone."""

    def __init__(self, fitted: Fitted) -> None:
        self._fitted, self._likeness = fitted, fitted.ranker.likeness

    @cached_property
    def likes(self) -> np.ndarray:
        """``[N]``: the reliable likes. Each is clearly for its item, or is a bare purchase."""
        reviews, preference = self._fitted.reviews, self._fitted.judged["preference"]
        lukewarm = (preference != 0.5) & (preference < _CLEAR_LIKE)
        return reviews.likes(preference, self._fitted.scale) & self._fitted.judged["reliable"] & ~lukewarm

    def customers(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """``[S, T]``: whether anyone liked both items."""
        return (self._fans[sources] @ self._fans[targets].T).toarray()

    def listings(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """``[S, T]``: whether their descriptions are alike, beyond what most in the shop have in common."""
        alike = np.zeros((len(sources), len(targets)), bool)
        if likeness := self._likeness:
            (rows, own), (columns, other) = likeness.rows_of(sources), likeness.rows_of(targets)
            alike[np.ix_(rows, columns)] = self._cosines(own, other) > self._least_cosine
        return alike

    @cached_property
    def _fans(self) -> sparse.csr_array:
        reviews = self._fitted.reviews.only(self.likes)
        shape = (len(reviews.item_ids), len(reviews.user_ids))
        return sparse.csr_array((np.ones(len(reviews), bool), (reviews.items, reviews.users)), shape)

    @cached_property
    def _least_cosine(self) -> float:
        some = np.random.default_rng(0).permutation(len(self._lengths))[:_SAMPLE]
        pairs = self._cosines(some, some)[np.triu_indices(len(some), 1)]
        usual = max(0.0, float(np.median(pairs))) if len(pairs) else 0.0
        return usual + max(_ALIKE * (1 - usual), 1e-3)

    @cached_property
    def _lengths(self) -> np.ndarray:
        assert self._likeness
        ease = self._likeness.ease
        return np.sqrt(ease.links.power(2).sum(1) + np.square(ease.vectors).sum(1)).clip(1e-6)

    def _cosines(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        assert self._likeness
        terms, vectors = self._likeness.ease.links, self._likeness.ease.vectors
        products = (terms[own] @ terms[other].T).toarray() + vectors[own] @ vectors[other].T
        return products / np.outer(self._lengths[own], self._lengths[other])
