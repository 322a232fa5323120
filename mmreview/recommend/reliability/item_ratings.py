"""Each item's rating, with and without its unreliable reviews."""

from collections.abc import Iterable, Mapping
from typing import TypedDict

import numpy as np

from mmreview.recommend.reviews import Reviews


class ItemRating(TypedDict):
    item: str
    reviews: int
    rating: float | None
    reliable_reviews: int
    reliable_rating: float | None
    reliability: float
    item_title: str | None


def item_ratings(
    reviews: Reviews, judged: Mapping[str, np.ndarray], titles: Mapping[str, str], items: Iterable[int]
) -> list[ItemRating]:
    """For the items at these positions."""
    reliable, size = judged["reliable"], len(reviews.item_ids)
    counts, reliable_counts = (
        np.bincount(some, minlength=size) for some in (reviews.items, reviews.items[reliable])
    )
    plain = item_means(reviews, reviews.ratings)
    trusted = item_means(reviews, np.where(reliable, reviews.ratings, np.nan))
    reliabilities = np.nan_to_num(item_means(reviews, judged["reliability"]))
    return [
        {
            "item": reviews.item_ids[item],
            "reviews": int(counts[item]),
            "rating": optional(plain[item]),
            "reliable_reviews": int(reliable_counts[item]),
            "reliable_rating": optional(trusted[item]),
            "reliability": rounded(reliabilities[item]),
            "item_title": titles.get(reviews.item_ids[item]),
        }
        for item in items
    ]


def item_means(reviews: Reviews, values: np.ndarray) -> np.ndarray:
    """``[I]`` from ``[N]``. NaN is left out, and is the mean of nothing."""
    counted = ~np.isnan(values)
    items, size = reviews.items[counted], len(reviews.item_ids)
    with np.errstate(invalid="ignore"):
        return np.bincount(items, values[counted], size) / np.bincount(items, minlength=size)


def rounded(value: float) -> float:
    """Without the digits that are noise."""
    return float(f"{value:.6g}")


def optional(value: float) -> float | None:
    return None if np.isnan(value) else rounded(value)
