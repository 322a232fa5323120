"""The scale that an export's ratings are on: the one place that tells it."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from mmreview.model.errors import InputError, OptionError
from mmreview.model.ratings import Rating, read_rating

Grounds = Literal["given", "earlier", "named", "told", "assumed"]
_GROUNDS: Mapping[Grounds, str] = {
    "given": "as was given",
    "earlier": "as in the store's earlier audits",
    "named": "as the ratings say themselves",
    "told": "told from the ratings",
    "assumed": "which is assumed of so few",
}
_THUMBS = {0: "a thumbs down", 0.5: "neutral", 1: "a thumbs up"}

_STRAY_SHARE = 0.05  # of ratings beyond a scale, which are taken for mistakes
_FEW = 10  # Fewer ratings than this show little.
_MANY = 50  # Among so many, someone has given the top rating.
# By the highest rating, how many there must be before a scale may end there. A lone 1 is one star of five.
_ENOUGH = {1: 6, 2: _FEW, 3: 20, 4: _MANY, 6: 6, 7: _FEW}
# And the share that this rating must have. Labels for bad and good may be 1 and 2 in equal numbers.
_TOP_SHARE = {2: 0.45, 3: 0.3, 4: 0.2}
_RARE_TOPS = (7, 20, 50)


@dataclass(frozen=True)
class Scale:
    """Its two ends, and the ``grounds`` on which it was taken."""

    low: float
    high: float
    grounds: Grounds = field(default="told", compare=False, repr=False)

    @classmethod
    def given(cls, ends: Sequence[float] | None) -> "Scale | None":
        """The one that a user named, if any."""
        if ends is not None and (len(ends) != 2 or not -math.inf < ends[0] < ends[1] < math.inf):
            raise InputError(
                f"a scale is its lowest and its highest rating, as in 1 5, not {' '.join(map(str, ends))}"
            )
        return None if ends is None else cls(float(ends[0]), float(ends[1]), "given")

    @classmethod
    def of_all(cls, ratings: Iterable[Rating]) -> "Scale":
        """The likeliest one, however doubtful."""
        return _candidates(Counter(ratings))[0]

    @classmethod
    def up_to(cls, top: float) -> "Scale":
        return cls(1.0 if 1 < top <= 10 else top / 5 if top == 50 else 0.0, float(top))

    @property
    def ends(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def known(self) -> tuple[float, float] | None:
        """Its ends, unless it is too much of a guess for a later run to rely on."""
        return None if self.grounds == "assumed" else self.ends

    @property
    def note(self) -> str:
        """What a summary or a page says of it."""
        thumbs = " (thumbs down to up)" if self.ends == (0, 1) else ""
        return f"Ratings are read on the scale of {self}{thumbs}, {_GROUNDS[self.grounds]}."

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"

    def said(self, rating: Rating) -> str:
        """What follows "The rating is" in a reason."""
        own, value = self.of_rating(rating), rating.value
        if own.ends == (0, 1) and value in _THUMBS:
            return _THUMBS[value]
        return f"{value:g} on a scale of {own}" if own.low < 0 else f"{value:g} out of {own.high:g}"

    def of_rating(self, rating: Rating) -> "Scale":
        """This scale, unless the rating names another."""
        if rating.top is None:
            return self
        if rating.value == 0 and (rating.top == 1 or rating.top > 5):  # 0/10 is a verdict, and 0/5 is none.
            return Scale(0.0, rating.top)
        return self if rating.top == self.high else Scale.up_to(rating.top)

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
        """A 0 below the scale is how platforms write that."""
        return value == 0 < self.low


_FIVE = Scale.up_to(5)


def readable_rating(written: object) -> Rating | None:
    """None also for one that can't be read, which the stars check reports."""
    try:
        return None if written is None else read_rating(written)
    except InputError:
        return None


def count_ratings(cells: Iterable[object]) -> Counter[Rating]:
    """Those that can be read."""
    ratings = Counter[Rating]()
    for written, count in Counter(map(str, cells)).items():
        if rating := readable_rating(written):
            ratings[rating] += count
    return ratings


def tell_scale(files: Mapping[str, Counter[Rating]], earlier: Scale | None = None) -> Scale:
    """The scale of an export's ratings, by the name of their file. ``earlier`` is that of its store.

    Raises:
        OptionError: Several are likely.
    """
    ratings = sum(files.values(), Counter[Rating]())
    scale, *others = _settled(ratings, earlier)
    if others:
        values = _bare(ratings)
        span = " to ".join(dict.fromkeys(f"{value:g}" for value in values[[0, -1]]))
        are = f"from {span}" if values[0] < values[-1] else f"all {span}"
        raise _doubt(f"{', '.join(files)}: the ratings are {are}, so their scale may be", [scale, *others])
    for name, own in files.items() if len(files) > 1 else ():
        if len(rivals := _settled(own, scale)) > 1:
            raise _doubt(f"the files may have different scales, as that of {name} may be", rivals)
    return scale


def _doubt(cause: str, scales: Sequence[Scale]) -> OptionError:
    names = (f"{one} ({_GROUNDS['earlier']})" if one.grounds == "earlier" else str(one) for one in scales)
    example = f"--scale {scales[0].low:g} {scales[0].high:g}"
    advice = f"; name it, as in {example}, or write mixed ratings with their top, as in 4/5"
    return OptionError(f"{cause} {' or '.join(names)}", advice, "scale")


def _settled(ratings: Counter[Rating], known: Scale | None) -> list[Scale]:
    """A ``known`` scale settles any doubt, unless the ratings speak against it."""
    found, values = _candidates(ratings), _bare(ratings)
    if known is None or not len(values):
        return found
    beyond = sum(not known.holds(value) for value in values.tolist())
    if beyond > max(_STRAY_SHARE * len(values), 1):
        return found if len(values) >= _FEW else list(dict.fromkeys([*found, known]))
    is_own = len(found) == 1 and len(values) >= _FEW and found[0].high in values
    return [*found, known] if is_own and found[0].high < known.high else [known]


def _bare(ratings: Counter[Rating]) -> np.ndarray:
    """The values of those that name no scale, in order."""
    return np.sort([rating.value for rating in ratings.elements() if rating.top is None])


def _candidates(ratings: Counter[Rating]) -> list[Scale]:
    """The likely scales, the likeliest first. One that most ratings name is also that of the others."""
    values, tops = _bare(ratings), Counter(rating.top for rating in ratings.elements() if rating.top)
    for top, count in tops.most_common(1):
        if count > len(values) and (values <= top).all():
            return [replace(Scale.up_to(top), grounds="named")]
    if not len(values):
        return [replace(_FIVE, grounds="assumed")]
    above = values[values > 0]
    top = float(np.quantile(above, 1 - _STRAY_SHARE, method="higher")) if len(above) else 0
    # A negative value that mirrors nothing, such as -1 beside 5, is a platform's mark for no rating.
    end, mirror = math.ceil(max(top, 1)), math.ceil(-values[0])
    if end / 2 < mirror <= 2 * end and (end == 1 or (values < 0).mean() > _STRAY_SHARE):
        return [Scale(-float(max(end, mirror)), float(max(end, mirror)))]
    return _up_to_five(values, top) if top <= 5 else _above_five(values, top)


def _up_to_five(values: np.ndarray, top: float) -> list[Scale]:
    """Without a 5, they are either an export of complaints, or on a shorter scale."""
    if 0 < top <= 1 and ((values >= 0) & (values < 1) & (values != 0.5)).any():
        return [Scale.up_to(1)]
    end, has_zero = math.ceil(values[values <= 5].max()), 0 in values
    # People use the top of their scale often, and nobody picks out complaints with the unrated ones.
    is_top = has_zero or (values == end).mean() >= _TOP_SHARE.get(end, 0)
    if 1 <= end < 5 and is_top and len(values) >= _ENOUGH[max(1, end - has_zero)]:
        return [_FIVE, Scale(0.0 if has_zero or end == 1 else 1.0, float(end))]
    return [replace(_FIVE, grounds="assumed") if len(values) < _FEW else _FIVE]


def _above_five(values: np.ndarray, top: float) -> list[Scale]:
    if top == values[-1] and top in _RARE_TOPS and len(values) >= _MANY:
        tops = [top]
    elif top <= 10:
        is_top = top == values[-1] and len(values) >= _ENOUGH.get(int(top), math.inf) and top % 1 == 0
        tops = [10, top] if is_top else [10]
    else:
        tops = [100, 20] if top <= 20 else [100, 50] if top <= 50 else [100] if top <= 100 else [100, top]
    # Ratings that crowd at the top of a smaller scale are on that scale, among mistakes or another's ratings.
    tops += [lower for lower in (10, 5) if lower < tops[0] and _crowd(values, lower, tops[0])]
    # Zeros that outnumber the other low ratings are no ratings.
    zeros, lows = (values == 0).sum(), ((values > 0) & (values <= tops[0] / 5)).sum()
    scales = [Scale.up_to(one) for one in tops]
    return [replace(one, low=0.0 if zeros <= lows else one.low or 1.0) for one in scales] if zeros else scales


def _crowd(values: np.ndarray, lower: float, top: float) -> bool:
    """Whether they pile up at ``lower``, and are rare just above it."""

    def between(start: float, end: float) -> int:
        return int(((values > start) & (values <= end)).sum())

    if top <= 2 * lower:
        pile, after = between(0.9 * lower, lower), between(lower, 1.2 * lower)
        return pile > 2.5 * after + 2 * math.sqrt(pile + after)  # which allows for chance
    is_tens = not (values % 10).any()  # Then 10 is the lowest rating.
    return between(0.6 * lower, lower) > max(between(lower, 0.7 * top), 1) and not is_tens
