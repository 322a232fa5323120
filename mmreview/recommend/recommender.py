"""Asking a fitted recommender."""

import math
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from mmreview.data.writing import batched
from mmreview.model.errors import InputError
from mmreview.recommend.exporting import export
from mmreview.recommend.reviews import read_id
from mmreview.recommend.saving import Fitted, load

Row = dict[str, Any]

_SCORES_AT_ONCE = 10_000_000
_LEAST_SCORE = 1e-7  # below this, a score is rounding error
_REASONS = 3


class Recommender:
    """What `fit_recommender` returns. Its answers are lists of plain dicts, and ids are text."""

    def __init__(self, fitted: Fitted) -> None:
        self._fitted = fitted
        self._reviews, self._judged = fitted.reviews, fitted.judged

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Recommender":
        """Open a folder that `fit_recommender` wrote. The encoders are not loaded."""
        return cls(load(Path(folder)))

    @property
    def users(self) -> list[str]:
        return self._reviews.user_ids

    @property
    def items(self) -> list[str]:
        return self._reviews.item_ids

    @property
    def counts(self) -> dict[str, int]:
        """How many reviews were used, repeated, incomplete and unreliable."""
        return self._fitted.counts

    def top(self, users: Any = None, *, k: int = 10) -> list[Row]:
        """The best ``k`` unseen items for one user, several or, by default, all.

        Each row has ``user``, ``item``, ``rank``, ``score``, ``reliability``, ``because`` (the user's own
        items that add most to the score) and ``source``: ``personal``, or ``popular`` for an unknown user
        and where the user's reviews lead to too few items.
        """
        rows = []
        for batch in self._batches(_ids(users, self.users), k):
            positions = [self._user_positions.get(user, len(self.users)) for user in batch]
            scores = self._fitted.ease.scores(self._profiles[positions])
            for user, position, user_scores in zip(batch, positions, scores, strict=True):
                found = self._recommend(self._reviews_of(position), user_scores, k)
                rows += [
                    {"user": user, "item": self.items[item], "rank": rank, **details}
                    for rank, (item, details) in enumerate(found, 1)
                ]
        return rows

    def similar(self, items: Any = None, *, k: int = 10) -> list[Row]:
        """Up to ``k`` items that are most like one item, several or, by default, each."""
        rows = []
        for batch in self._batches(_ids(items, self.items), k):
            positions = [_position(self._item_positions, "item", item) for item in batch]
            alone = (np.ones(len(batch), np.float32), positions, np.arange(len(batch) + 1))
            scores = self._fitted.ease.scores(sparse.csr_array(alone, (len(batch), len(self.items))))
            for item, position, item_scores in zip(batch, positions, scores, strict=True):
                rows += [
                    {
                        "item": item,
                        "similar_item": self.items[other],
                        "rank": rank,
                        "score": _number(item_scores[other]),
                        "reliability": _number(self._reliabilities[position] * self._reliabilities[other]),
                    }
                    for rank, other in enumerate(_best(item_scores, position, k), 1)
                ]
        return rows

    def ratings(self, items: Any = None) -> list[Row]:
        """The mean rating, with and without the unreliable reviews, of one item, several or each."""
        stars, reliable = self._reviews.ratings, self._judged["reliable"]
        columns = {
            "reviews": np.bincount(self._reviews.items),
            "rating": self._item_means(stars, ~np.isnan(stars)),
            "reliable_reviews": np.bincount(self._reviews.items[reliable], minlength=len(self.items)),
            "reliable_rating": self._item_means(stars, ~np.isnan(stars) & reliable),
            "reliability": self._reliabilities,
        }
        positions = {item: _position(self._item_positions, "item", item) for item in _ids(items, self.items)}
        return [
            {"item": item, **{name: _number(values[position]) for name, values in columns.items()}}
            for item, position in positions.items()
        ]

    def reviews(self, user: Any = None) -> list[Row]:
        """What was made of each review, or of one user's. ``row`` counts the table's rows from 1."""
        reviews = self._reviews
        chosen: Any = range(len(reviews))
        if user is not None:
            chosen = self._reviews_of(_position(self._user_positions, "user", read_id(user)))
        names = ("preference", "conflict", "relevance", "reliability", "reliable", "weight")
        return [
            {
                "row": int(reviews.rows[review]),
                "user": self.users[reviews.users[review]],
                "item": self.items[reviews.items[review]],
                "rating": _number(reviews.ratings[review]),
                **{name: _number(self._judged[name][review]) for name in names},
            }
            for review in chosen
        ]

    def export(self, folder: str | os.PathLike[str]) -> None:
        """Write the interactions and a vector for every item, as cornac reads them."""
        export(self._fitted, Path(folder))

    def _recommend(self, own: np.ndarray, scores: np.ndarray, k: int) -> Iterator[tuple[int, Row]]:
        seen = self._reviews.items[own]
        personal = _best(scores, seen, k)
        if len(personal):
            shares = (self._judged["interest"][own, None] * self._fitted.ease.between(seen, personal)).clip(0)
            support = self._judged["reliability"][own] @ shares / shares.sum(0).clip(1e-12)
            for item, share, own_reliability in zip(personal, shares.T, support, strict=True):
                reasons = [i for i in np.argsort(-share)[:_REASONS] if share[i] > share.max() / 10]
                reliability = own_reliability * self._reliabilities[item]
                yield item, _details(scores[item], reliability, [self.items[seen[i]] for i in reasons])
        if len(personal) < k:
            taken = np.concatenate([seen, personal])
            candidates = self._most_popular[: k + len(seen)]
            for item in candidates[~np.isin(candidates, taken)][: k - len(personal)]:
                yield item, _details(self._popularity[item], self._reliabilities[item], None)

    def _batches(self, ids: list[str], k: int) -> Iterator[list[str]]:
        if not isinstance(k, int | np.integer) or k < 1:
            raise InputError(f"k must be a whole number of at least 1, not {k!r}.")
        return batched(ids, max(1, _SCORES_AT_ONCE // max(self._fitted.ease.links.shape)))

    def _reviews_of(self, user: int) -> np.ndarray:
        order, starts = self._by_user
        return order[starts[user] : starts[user + 1]]

    def _item_means(self, values: np.ndarray, counted: np.ndarray) -> np.ndarray:
        items, size = self._reviews.items[counted], len(self.items)
        with np.errstate(invalid="ignore"):
            return np.bincount(items, values[counted], size) / np.bincount(items, minlength=size)

    @cached_property
    def _user_positions(self) -> dict[str, int]:
        return {user: position for position, user in enumerate(self.users)}

    @cached_property
    def _item_positions(self) -> dict[str, int]:
        return {item: position for position, item in enumerate(self.items)}

    @cached_property
    def _by_user(self) -> tuple[np.ndarray, np.ndarray]:
        """The reviews in the order of their users, and where each user's start. The last user is unknown."""
        order = np.argsort(self._reviews.users, kind="stable")
        return order, np.searchsorted(self._reviews.users[order], np.arange(len(self.users) + 2))

    @cached_property
    def _profiles(self) -> sparse.csr_array:
        order, starts = self._by_user
        entries = (self._judged["interest"][order], self._reviews.items[order], starts)
        return sparse.csr_array(entries, (len(self.users) + 1, len(self.items)))

    @cached_property
    def _reliabilities(self) -> np.ndarray:
        return self._item_means(self._judged["reliability"], np.ones(len(self._reviews), bool))

    @cached_property
    def _popularity(self) -> np.ndarray:
        """``[I]``: each item's share of all weight."""
        totals = np.bincount(self._reviews.items, self._judged["weight"])
        return totals / max(totals.sum(), 1e-12)

    @cached_property
    def _most_popular(self) -> np.ndarray:
        return np.argsort(-self._popularity, kind="stable")


def _ids(given: Any, default: list[str]) -> list[str]:
    if given is None:
        return default
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [read_id(one) for one in (given if several else [given])]


def _position(positions: dict[str, int], kind: str, name: str) -> int:
    if name not in positions:
        raise InputError(
            f"There is no {kind} {name!r} in the reviews; its ids look like {next(iter(positions))!r}."
        )
    return positions[name]


def _best(scores: np.ndarray, excluded: Any, k: int) -> np.ndarray:
    """Up to ``k`` items with a positive score, best first."""
    scores[excluded] = 0
    floor = np.partition(scores, -k)[-k] if k < len(scores) else 0
    candidates = np.flatnonzero(scores >= max(floor, _LEAST_SCORE))
    return candidates[np.argsort(-scores[candidates], kind="stable")[:k]]


def _details(score: float, reliability: float, because: list[str] | None) -> Row:
    source = "popular" if because is None else "personal"
    return {
        "score": _number(score),
        "reliability": _number(reliability),
        "because": because or [],
        "source": source,
    }


def _number(value: Any) -> Any:
    """A NumPy scalar as JSON would hold it, without the digits that are noise."""
    value = value.item()
    if isinstance(value, float):
        return None if math.isnan(value) else float(f"{value:.6g}")
    return value
