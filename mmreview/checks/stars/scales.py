"""The scale that an export's ratings are on."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode

import numpy as np

from mmreview.model.errors import InputError
from mmreview.model.ratings import Rating, read_rating

_USUAL_TOPS = (5, 10, 100)
_RARE_TOPS = (7, 20, 50)  # believed only if many ratings reach it and none is above
_MANY = 50
_MAX_STRAY_SHARE = 0.05  # of ratings above the top, which are taken for mistakes
_MIN_SHARE_BELOW_ONE = 0.1  # on a scale that ends at 1; fewer are one-star reviews among unrated ones


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    @classmethod
    def given(cls, ends: Sequence[float] | None) -> "Scale | None":
        """The one that a user named, if any."""
        if ends is not None and (len(ends) != 2 or not -math.inf < ends[0] < ends[1] < math.inf):
            raise InputError(
                f"a scale is its lowest and its highest rating, as in 1 5, not {' '.join(map(str, ends))}"
            )
        return None if ends is None else cls(float(ends[0]), float(ends[1]))

    @classmethod
    def of(cls, values: np.ndarray) -> "Scale":
        """The likeliest scale of ratings that don't name theirs."""
        if not len(values):
            return cls(1, 5)
        top = float(np.quantile(values, 1 - _MAX_STRAY_SHARE, method="higher"))
        if top > 0 and (values < 0).mean() > _MAX_STRAY_SHARE and values.min() == -top:
            return cls(-top, top)
        if 0 < top <= 1 and (values < 1).mean() >= _MIN_SHARE_BELOW_ONE:
            return cls(0, 1)
        if len(values) >= _MANY and top == values.max() and top in _RARE_TOPS:
            return cls.up_to(top)
        return cls.up_to(next((usual for usual in _USUAL_TOPS if top <= usual), _USUAL_TOPS[-1]))

    @classmethod
    def of_all(cls, ratings: Sequence[Rating]) -> "Scale":
        """One for a whole export: that of its bare ratings or, with none, the one that most name."""
        bare = [rating.value for rating in ratings if rating.top is None]
        tops = [rating.top for rating in ratings if rating.top is not None]
        return cls.up_to(mode(tops)) if tops and not bare else cls.of(np.array(bare))

    @classmethod
    def up_to(cls, top: float) -> "Scale":
        return cls(1 if 1 < top <= 10 else top / 5 if top == 50 else 0, top)

    def of_rating(self, rating: Rating) -> "Scale":
        """This scale, unless the rating names another."""
        return self if rating.top in (None, self.high) else Scale.up_to(rating.top or 0)

    def holds(self, value: float) -> bool:
        return min(self.low, 0) <= value <= self.high and self.low < self.high

    def place(self, rating: Rating) -> float | None:
        """Its value on this scale, or None if it is not on its own, or means "not rated"."""
        own = self.of_rating(rating)
        if not own.holds(rating.value) or own._is_unrated(rating.value):
            return None
        return (
            rating.value
            if own == self
            else self.low + (own.side(rating.value) + 1) / 2 * (self.high - self.low)
        )

    def side(self, value: float) -> float:
        """From -1 at the bottom to 1 at the top."""
        if not self.holds(value) or self._is_unrated(value):
            return 0.0
        return max(-1.0, 2 * (value - self.low) / (self.high - self.low) - 1)

    def _is_unrated(self, value: float) -> bool:
        """No stars out of five is how platforms write that."""
        return value == 0 and self == Scale(1, 5)


def scale_taken(own: Counter[Rating], earlier: Counter[Rating]) -> tuple[float, float] | None:
    """The ends of the scale that an export's ``own`` ratings show with the store's, if any leaves it open."""
    if all(rating.top is not None for rating in own):
        return None
    scale = Scale.of_all(list((own + earlier).elements()))
    return float(scale.low), float(scale.high)


def readable_rating(written: object) -> Rating | None:
    """None also for one that can't be read, which the stars check reports."""
    try:
        return None if written is None else read_rating(written)
    except InputError:
        return None
