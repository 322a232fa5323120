"""From one user's scores to a list, with the reasons for each item and how sure it is."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from mmreview.recommend.ranking.ranker import LEAST_SCORE
from mmreview.recommend.reliability.item_ratings import item_means
from mmreview.recommend.reliability.view_heads import liking
from mmreview.recommend.reviews import Reviews
from mmreview.recommend.saving import Fitted
from mmreview.recommend.ties import Ties

_REASONS = 3
_OF_SCORE, _OF_LARGEST = 0.05, 0.1  # the least that a reason adds: of the score, and of the largest share
# Of an item's mean liking, below which it is recommended to no one, and fills no list.
DISLIKED, _UNLOVED = 0.25, 0.5 - 1e-3
Source = Literal["personal", "indirect", "popular", "new"]


@dataclass(frozen=True)
class History:
    """``[S]`` each: someone's items, how far they steer the list, their reliability, and the likes."""

    items: np.ndarray
    interest: np.ndarray
    taste: np.ndarray
    reliability: np.ndarray
    liked: np.ndarray

    @classmethod
    def of_basket(cls, items: np.ndarray) -> "History":
        return cls(items, ones := np.ones(len(items), np.float32), ones, ones, ones > 0)


@dataclass(frozen=True)
class Pick:
    item: int
    score: float
    reliability: float
    because: list[int]
    source: Source
    confidence: float | None = None


class Picker:
    def __init__(self, fitted: Fitted) -> None:
        self._fitted, self._ranker, self.ties = fitted, fitted.ranker, Ties(fitted)

    def __call__(self, own: History, scores: np.ndarray, k: int, among: np.ndarray | None) -> Iterator[Pick]:
        """Of the items ``among``, each that is unseen gets a place, however poor it is."""
        if among is None:
            personal = best(scores * (self._liking >= DISLIKED), own.items, k)
            fillers = self._most_popular[: k + len(own.items)]
        else:
            fillers = among[np.argsort(-self._popularity[among], kind="stable")]
            scored = fillers[(np.abs(scores[fillers]) >= LEAST_SCORE) & ~np.isin(fillers, own.items)]
            personal = scored[np.argsort(-scores[scored], kind="stable")[:k]]
        if len(personal):
            yield from self._explained(own, scores, personal)
        if len(personal) < k:
            taken = np.concatenate([own.items, personal])
            for item in fillers[~np.isin(fillers, taken)][: k - len(personal)]:
                yield Pick(item, self._popularity[item], self.reliabilities[item], [], "popular")

    def _explained(self, own: History, scores: np.ndarray, items: np.ndarray) -> Iterator[Pick]:
        shares = self._ranker.shares(own.items, own.interest, own.taste, items).clip(0)
        support = own.reliability @ shares / shares.sum(0).clip(1e-12)
        tied = self.ties.customers(own.items, items) | self.ties.listings(own.items, items)
        least = np.maximum(_OF_SCORE * scores[items], _OF_LARGEST * shares.max(0))
        shares *= own.liked[:, None] & tied & (shares > least) & (scores[items] > 0)
        for item, share, own_reliability in zip(items, shares.T, support, strict=True):
            reasons = [own.items[i] for i in np.argsort(-share)[:_REASONS] if share[i]]
            known = self._ranker.known[item]
            curve = self._fitted.confidence.get("known" if known else "new")
            score = scores[item] if known else scores[item] / self._ranker.new_item_weight
            yield Pick(
                item,
                scores[item],
                own_reliability * self.reliabilities[item],
                reasons,
                "new" if not known else "personal" if reasons else "indirect",
                curve(score, len(own.items)) if curve else None,
            )

    @cached_property
    def reliabilities(self) -> np.ndarray:
        """``[I]``: the mean of each item's reviews. One without any has none to doubt."""
        return np.nan_to_num(item_means(self._fitted.reviews, self._fitted.judged["reliability"]), nan=1)

    @cached_property
    def _liking(self) -> np.ndarray:
        judged = self._fitted.judged
        return mean_liking(self._fitted.reviews, judged["reliability"], judged["preference"])

    @cached_property
    def _popularity(self) -> np.ndarray:
        """``[I]``: each item's share of all weight."""
        reviews = self._fitted.reviews
        totals = np.bincount(reviews.items, self._fitted.judged["weight"], len(reviews.item_ids))
        return totals / max(totals.sum(), 1e-12)

    @cached_property
    def _most_popular(self) -> np.ndarray:
        order = np.argsort(-self._popularity, kind="stable")
        return order[(self._popularity[order] > 0) & (self._liking[order] >= _UNLOVED)]


def mean_liking(reviews: Reviews, reliability: np.ndarray, preference: np.ndarray) -> np.ndarray:
    """``[I]``, from 0 to 1, and 1 for an item without reviews."""
    liked = item_means(reviews, reliability * liking(preference))
    return np.nan_to_num(liked / item_means(reviews, reliability).clip(1e-12), nan=1)


def best(scores: np.ndarray, excluded: np.ndarray | int, k: int) -> np.ndarray:
    """Up to ``k`` items with a positive score, best first."""
    scores[excluded] = 0
    floor = np.partition(scores, -k)[-k] if k < len(scores) else 0
    candidates = np.flatnonzero(scores >= max(floor, LEAST_SCORE))
    return candidates[np.argsort(-scores[candidates], kind="stable")[:k]]
