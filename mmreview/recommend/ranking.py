"""How judged reviews enter the ranking."""

import math

import numpy as np
from scipy import sparse

from mmreview.recommend.ease import Ease
from mmreview.recommend.reviews import Reviews

_VECTOR_SHARE = 0.2  # of the content weight; dense vectors overlap far more than words do
_DECAY_A_VISIT = 0.7
_OLDEST_SHARE = 0.3


def fit_ranking(
    reviews: Reviews,
    weights: np.ndarray,
    words: sparse.csr_array,
    vectors: list[np.ndarray],
    penalty: float,
    content_weight: float,
) -> Ease:
    """EASE over the reviews' ``weights`` ``[N]`` and the items' words and vectors."""
    shape = (len(reviews.item_ids), len(reviews.user_ids))
    # The settings keep their meaning when all weights are low, as in an export without stars.
    typical = float(weights @ weights / weights.sum()) if weights.any() else 1.0
    users = sparse.csr_array((weights / typical, (reviews.items, reviews.users)), shape)
    links = sparse.hstack([users, words * math.sqrt(content_weight)], "csr", np.float32)
    links.eliminate_zeros()
    dense = np.hstack([np.zeros((shape[0], 0), np.float32), *vectors])
    return Ease.fit(links, dense * math.sqrt(content_weight * _VECTOR_SHARE), penalty)


def interest(reviews: Reviews, reliability: np.ndarray, liked: np.ndarray) -> np.ndarray:
    """``[N]``: how far each review steers its own author's recommendations.

    A disliked item counts half, since it still shows what the user shops for. Older reviews count less,
    by the number of later times at which the user wrote one, so the unit of time does not matter.
    """
    order = np.lexsort((-reviews.times, reviews.users))
    users, times = reviews.users[order], reviews.times[order]
    visits = np.concatenate([[0], np.cumsum(times[1:] != times[:-1])])
    age = np.empty(len(reviews))
    age[order] = visits - visits[np.searchsorted(users, users)]
    return reliability * (1 + liked) / 2 * (_OLDEST_SHARE + (1 - _OLDEST_SHARE) * _DECAY_A_VISIT**age)
