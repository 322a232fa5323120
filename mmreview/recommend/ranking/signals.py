"""How judged reviews enter the ranking."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from mmreview.recommend.ranking.ease import Spectrum
from mmreview.recommend.reliability.judging import Judgement
from mmreview.recommend.reliability.pooling import membership, pool_vectors, pool_words
from mmreview.recommend.reliability.view_heads import liking
from mmreview.recommend.reviews import Reviews

_VECTOR_SHARE = 0.2  # of the content weight; dense vectors overlap far more than words do
_DISLIKES_IN_TASTE = 0.2
_STEPS_AHEAD = 2
_STARS_ALONE = 0.75  # Not tuned by a fit, in which fake accounts would have a vote.


@dataclass(frozen=True)
class Signals:
    """The n reviews at the positions ``chosen`` in a judgement. Arrays are ``[n]``, and matrices float32.

    Attributes:
        weighted: If false, every review counts the same.
    """

    judgement: Judgement
    chosen: np.ndarray
    weighted: bool = True

    @classmethod
    def of(cls, judgement: Judgement, weighted: bool = True) -> "Signals":
        return cls(judgement, np.arange(len(judgement.reviews)), weighted)

    def only(self, kept: np.ndarray) -> "Signals":
        return replace(self, chosen=self.chosen[kept])

    @cached_property
    def reviews(self) -> Reviews:
        return self.judgement.reviews.only(self.chosen)

    @cached_property
    def likes(self) -> np.ndarray:
        return self.reviews.likes(self.preference, self.judgement.scale)

    @property
    def preference(self) -> np.ndarray:
        return self.judgement.judged["preference"][self.chosen]

    @cached_property
    def belief(self) -> np.ndarray:
        """The reliability, or 0 for a review that is left out.

        It is less for bare stars in an export with words, as no check can doubt them.
        """
        if not self.weighted:
            return np.ones(len(self.chosen), "f")
        judgement, views = self.judgement, self.judgement.views
        belief = (judgement.reliability * judgement.judged["reliable"])[self.chosen]
        if not views.keys() & {"title", "text"}:
            return belief
        shown = np.any([view.weights[self.chosen] > 0 for view in views.values()], 0)
        return np.where(shown, belief, _STARS_ALONE * belief)

    @property
    def weights(self) -> np.ndarray:
        return self.belief * (liking(self.preference) if self.weighted else 1)

    def interest(self, dislikes: float) -> np.ndarray:
        """How far each review steers its own author's recommendations.

        A disliked item counts ``dislikes``, since it still shows what the user shops for. Older reviews count
        less, by the number of later times at which the user wrote one, so the unit of time does not matter.
        """
        steering = self.belief * (dislikes + (1 - dislikes) * self._enthusiasm)
        return (steering / np.sqrt(1 + self._ages)).astype(np.float32)

    @property
    def taste(self) -> np.ndarray:
        """The same for the items' descriptions, in which old reviews count as much as new ones."""
        return self.belief * (_DISLIKES_IN_TASTE + (1 - _DISLIKES_IN_TASTE) * self._enthusiasm)

    def by_user(self, values: np.ndarray) -> sparse.csr_array:
        """``[U, I]``"""
        reviews = self.reviews
        shape = (len(reviews.user_ids), len(reviews.item_ids))
        return sparse.csr_array((values.astype(np.float32), (reviews.users, reviews.items)), shape)

    @cached_property
    def vectors(self) -> dict[str, np.ndarray]:
        """The items' pooled ``text`` and ``image`` vectors, where the export has them."""
        views = self.judgement.views
        content = {"text": views.get("text") or views.get("title"), "image": views.get("image")}
        return {name: pool_vectors(view, self._members) for name, view in content.items() if view}

    def spectrum(self, content_weight: float) -> Spectrum:
        """Of the items' users, and of what their reviews say and show."""
        links = sparse.hstack([self._users, self._words * math.sqrt(content_weight)], "csr", np.float32)
        links.eliminate_zeros()
        # Where a text has words, they tell items apart better than its features do.
        ranked = [block for name, block in self.vectors.items() if name == "image" or not self._worded]
        dense = np.hstack([np.zeros((links.shape[0], 0), np.float32), *ranked])
        return Spectrum(links, dense * math.sqrt(content_weight * _VECTOR_SHARE))

    def order(self, later: float, following: float) -> tuple[sparse.csr_array, sparse.csr_array]:
        """The factors of `Sequels`: the items that come late in users' histories, and right after others."""
        each = sparse.eye_array(self._users.shape[0], dtype=np.float32)
        sources = sparse.hstack([self._users * bool(later), each], "csr", np.float32)
        targets = sparse.hstack([self._late * later, self._steps.T * following], "csr", np.float32)
        sources.eliminate_zeros(), targets.eliminate_zeros()
        return sources, targets

    @property
    def _worded(self) -> bool:
        return bool(self.judgement.words.nnz)

    @cached_property
    def _places(self) -> np.ndarray:
        low, high = self.judgement.scale
        return (self.reviews.ratings - low) / (high - low)

    @cached_property
    def _enthusiasm(self) -> np.ndarray:
        """Liking, graded so that five stars say more than four."""
        if not self.weighted:
            return np.ones(len(self.chosen), np.float32)
        grades = np.square(np.nan_to_num(self._places, nan=1))
        return (liking(self.preference) * grades).astype(np.float32)

    @cached_property
    def _strengths(self) -> np.ndarray:
        strengths = self.belief * self._enthusiasm
        # The settings keep their meaning when all are low, as in an export without stars.
        return strengths / (strengths @ strengths / strengths.sum() if strengths.any() else 1)

    @cached_property
    def _members(self) -> sparse.csc_array:
        weights = np.zeros(len(self.judgement.reviews))
        weights[self.chosen] = self.belief
        return membership(self.judgement.reviews.items, weights, len(self.reviews.item_ids))

    @cached_property
    def _words(self) -> sparse.csr_array:
        return pool_words(self.judgement.words, self._members)

    @cached_property
    def _users(self) -> sparse.csr_array:
        return self.by_user(self._strengths).T.tocsr()

    @cached_property
    def _ages(self) -> np.ndarray:
        order = self.reviews.in_order
        users, times = self.reviews.users[order], self.reviews.times[order]
        visits = np.concatenate([[0], np.cumsum(times[1:] != times[:-1])])
        ages = np.empty(len(order))
        ages[order] = visits[np.searchsorted(users, users, "right") - 1] - visits
        return ages

    @cached_property
    def _late(self) -> sparse.csr_array:
        """``[I, U]``: the strengths, times a number from -1/2 at a user's first visit to 1/2 at the last."""
        oldest = np.zeros(len(self.reviews.user_ids))
        np.maximum.at(oldest, self.reviews.users, self._ages)
        oldest = oldest[self.reviews.users]
        return self.by_user(self._strengths * (oldest / 2 - self._ages) / (oldest + 1)).T.tocsr()

    @cached_property
    def _steps(self) -> sparse.csr_array:
        """``[I, I]``: how strongly users liked the one item, and soon afterwards the other."""
        reviews, size = self.reviews, len(self.reviews.item_ids)
        order = reviews.in_order[np.isfinite(reviews.times[reviews.in_order])]
        pairs = np.hstack([[order[:-ahead], order[ahead:]] for ahead in range(1, _STEPS_AHEAD + 1)])
        first, then = pairs[:, reviews.users[pairs[0]] == reviews.users[pairs[1]]]
        strengths = self._strengths[first] * self._strengths[then]
        return sparse.csr_array((strengths, (reviews.items[first], reviews.items[then])), (size, size))
