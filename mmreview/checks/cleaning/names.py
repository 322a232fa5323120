"""Names that stand for nobody: masked ones, and those that do what no one person does."""

from array import array

import numpy as np
import regex

from mmreview.checks.cleaning.pieces import hashed
from mmreview.checks.interface import Review, plain_id
from mmreview.checks.readings import DAY

_MASKED = regex.compile(
    r"^[^*]{1,4}\*\*|^\*{2,}[^*]*$|\w\*{3}|^\w\*\w{0,2}$|^(?=.*\*)[*\s\p{Han}\p{Hangul}]+$"
)
_HANDLE = regex.compile(r"[\d@]")
# Further reviews of items that the name has reviewed already. It takes ample evidence to doubt an id or an
# address, rows without words, which may be orders, and rows that name no item.
_RETURNS, _AMPLE_RETURNS, _RETURNS_SHARE = 2, 20, 0.1  # the last, of the name's reviews
_CROWD, _CROWD_SHARE = 50, 0.1  # different reviews; the last, of the export's
_TIMES_THE_USUAL = 5  # Where customers order again and again, nine names in ten show what a person does.


def is_masked(name: str) -> bool:
    return _MASKED.search(name.replace("＊", "*")) is not None


def name_key(name: str) -> int:
    return hashed(f"@{plain_id(name)}")


class Names:
    """What each name has reviewed. Two posts are one review if they have the same day and words."""

    def __init__(self) -> None:
        self._rows, self._plain = array("q"), set[int]()

    def add(self, review: Review, file: int = 0) -> None:
        """A later ``file`` may have a later version of a review, so items are counted in each apart."""
        if review.user:
            name = name_key(review.user)
            day = None if review.time is None else review.time // DAY
            self._rows.extend((name, hash((file, review.item)), hash((day, review.words))))
            if review.item and review.words and not _HANDLE.search(review.user):
                self._plain.add(name)

    def shared(self) -> frozenset[int]:
        """The keys of those that keep coming back to items, or have more reviews than a person writes."""
        rows = np.array(self._rows, np.int64).reshape(-1, 3)
        if not len(rows):
            return frozenset()

        def distinct(*columns: int) -> np.ndarray:
            return np.unique(np.unique(rows[:, [0, *columns]], axis=0)[:, 0], return_counts=True)[1]

        def unusual(counts: np.ndarray, least: np.ndarray | float) -> np.ndarray:
            usual = np.quantile(counts, 0.9, method="lower") if len(counts) > 1 else 0
            return (counts >= least) & (counts > _TIMES_THE_USUAL * usual)

        names, posts, reviews = np.unique(rows[:, 0]), distinct(1, 2), distinct(2)
        plain = np.isin(names, list(self._plain))
        least = np.maximum(np.where(plain, _RETURNS, _AMPLE_RETURNS), _RETURNS_SHARE * posts)
        crowds = plain & unusual(reviews, max(_CROWD, _CROWD_SHARE * reviews.sum())) & (len(names) > 1)
        return frozenset(names[unusual(posts - distinct(1), least) | crowds].tolist())
