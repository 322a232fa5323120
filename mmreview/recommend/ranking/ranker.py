"""An item's score: what its reviews say, what tends to follow the user's items, and its description."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mmreview.recommend.ranking.ease import Ease
from mmreview.recommend.ranking.likeness import Likeness
from mmreview.recommend.ranking.sequels import Sequels

LEAST_SCORE = 1e-7  # below this, a score is rounding error
_FOR_LACK_OF_REVIEWS = 0.5  # added to the item weight, in place of the score that reviews would give
_SCORES_AT_ONCE = 10_000_000


@dataclass(frozen=True)
class Settings:
    """What validation chooses, each at the value that it starts from.

    Attributes:
        penalty: EASE's.
        content_weight: How many shared users it is worth that two items' reviews say the same.
        dislikes: How far a disliked item steers its reviewer's list, beside a loved one.
        later, following: The weights of the two kinds of `Sequels`.
        item_weight: That of the items' descriptions. At 1 they count about as much as the reviews.
        item_penalty, photo_weight, crowd_weight: Those of `Likeness`.
    """

    penalty: float = 1000.0
    content_weight: float = 12.0
    dislikes: float = 0.5
    later: float = 0.0
    following: float = 0.5
    item_weight: float = 0.25
    item_penalty: float = 20.0
    photo_weight: float = 1.0
    crowd_weight: float = 0.0


@dataclass(frozen=True)
class Profiles:
    """``[B, I]`` each: how far each item steers B users' lists, through reviews and through descriptions."""

    interest: sparse.csr_array
    taste: sparse.csr_array

    def of(self, users: np.ndarray | list[int]) -> "Profiles":
        return Profiles(self.interest[users], self.taste[users])


@dataclass(frozen=True)
class Ranker:
    """Scores I items. ``ease`` and ``sequels`` hold the first of them, and none that was added later.

    Attributes:
        known: ``[I]``, whether the item has reviews.
        unit: What brings the scores of ``likeness`` to the size of the others.
    """

    ease: Ease
    known: np.ndarray
    settings: Settings
    sequels: Sequels | None = None
    likeness: Likeness | None = None
    unit: float = 1.0

    @property
    def batch_size(self) -> int:
        return max(1, _SCORES_AT_ONCE // max(len(self.known), self.ease.links.shape[1]))

    @property
    def new_item_weight(self) -> float:
        return self.unit * (self.settings.item_weight + _FOR_LACK_OF_REVIEWS)

    def scores(self, profiles: Profiles) -> np.ndarray:
        """``[B, I]``. Those of seen items mean nothing."""
        size = len(self.ease.vectors)
        scores, interest = np.zeros(profiles.interest.shape, np.float32), profiles.interest[:, :size]
        scores[:, :size] = self.ease.scores(interest)
        if self.sequels:
            scores[:, :size] += self.sequels.scores(self.ease, interest)
        if self.likeness:
            for kind in (True, False):
                taste = sparse.csr_array(profiles.taste * (self.known == kind))
                if taste.count_nonzero():
                    scores += self.likeness.scores(taste) * self._item_weights(self.known & kind)
        return scores

    def shares(
        self, seen: np.ndarray, interest: np.ndarray, taste: np.ndarray, items: np.ndarray
    ) -> np.ndarray:
        """``[S, T]``: what each of one user's items adds to the score of each of the other ``items``."""
        shares, size = np.zeros((len(seen), len(items)), np.float32), len(self.ease.vectors)
        sources, targets = seen[seen < size], items[items < size]
        block = self.ease.between(sources, targets)
        if self.sequels:
            block += self.sequels.between(self.ease, sources, targets)
        shares[np.ix_(seen < size, items < size)] = interest[seen < size, None] * block
        if self.likeness:
            weights = self._item_weights(self.known[seen, None] & self.known[items])
            shares += taste[:, None] * self.likeness.between(seen, items) * weights
        return shares

    def _item_weights(self, both_known: np.ndarray) -> np.ndarray:
        return np.where(both_known, self.unit * self.settings.item_weight, self.new_item_weight).astype("f")
