"""Many reviews as a few arrays, with their times as days and their ratings on one scale."""

import time
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from mmreview.checks.readings import DAY
from mmreview.checks.stars.scales import Scale, readable_rating
from mmreview.store.timeline import Posted

WEEK = 7
UNKNOWN = -1  # in place of an item or a day
_FIRST_DAY = date(1995, 1, 2)  # a Monday; online reviews are younger, and placeholders such as 1970 older
_START = (_FIRST_DAY - date(1970, 1, 1)).days * DAY


@dataclass(frozen=True)
class ReviewArrays:
    """Each array has one entry for each review.

    Attributes:
        items: Its item's position in ``names``, or `UNKNOWN`.
        days: Its day in UTC, counted from a Monday, or `UNKNOWN` if its time is missing or impossible.
        ratings: Its rating on ``scale``, or NaN.
        confirmed, dismissed: Whether it is flagged and a moderator said so.
    """

    names: list[str]
    scale: Scale
    items: np.ndarray
    days: np.ndarray
    ratings: np.ndarray
    flagged: np.ndarray
    confirmed: np.ndarray
    dismissed: np.ndarray

    @classmethod
    def of(cls, reviews: Iterable[Posted], scale: Sequence[float] | None = None) -> "ReviewArrays":
        """Without a ``scale``, it is told from the ratings."""
        names: dict[str, int] = {}
        written: dict[str | None, int] = {}
        numbers = array("d")
        for one in reviews:
            item = names.setdefault(one.item, len(names)) if one.item else UNKNOWN
            rating = written.setdefault(one.rating, len(written))
            verdicts = one.verdict == "confirm", one.verdict == "dismiss"
            numbers.extend((item, one.time or 0, rating, one.flagged, *verdicts))
        items, times, forms, flagged, confirmed, dismissed = np.array(numbers).reshape(-1, 6).T
        days = (np.where(is_plausible(times), times, _START + UNKNOWN * DAY) - _START) // DAY
        taken, ratings = _placed(list(written), forms.astype(int), Scale.given(scale))
        flags = flagged > 0, flagged * confirmed > 0, flagged * dismissed > 0
        return cls(list(names), taken, items.astype(int), days.astype(int), ratings, *flags)

    @property
    def dated(self) -> np.ndarray:
        return self.days != UNKNOWN


def is_plausible(times: np.ndarray | float) -> np.ndarray:
    """Whether reviews can have been written then. A local time that is taken for UTC is up to a day ahead."""
    return np.logical_and(times >= _START, times <= time.time() + DAY)


def date_of(day: int) -> date:
    return _FIRST_DAY + timedelta(int(day))


def day_of(when: date) -> int:
    return (when - _FIRST_DAY).days


def _placed(written: list[str | None], forms: np.ndarray, scale: Scale | None) -> tuple[Scale, np.ndarray]:
    """The scale, and each review's rating on it. ``forms`` are positions among the ``written`` ones."""
    read = [readable_rating(one) for one in written]
    scale = scale or Scale.of_all([rating for form in forms.tolist() if (rating := read[form])])
    return scale, np.array([rating and scale.place(rating) for rating in read], float)[forms]
