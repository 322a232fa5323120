"""Ratings as people and platforms write them."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from .errors import InputError

_MAX_CHARACTERS = 60
_NUMBER = (
    r"\d{1,9}(?:[.,]\d{0,20})?(?:e[-+]?0?\d\d?)?"  # a rating has no thousands, so a comma is a decimal one
)
_WORDS = r"[^\d.,/+\-\[\]]*"
_OUT_OF = rf"{_WORDS}(?:/|[^\W\d_]){_WORDS}"
_RATING = re.compile(rf"{_WORDS}([-+]?{_NUMBER})(?:({_OUT_OF})({_NUMBER}))?{_WORDS}\.?")
_OTHER_NOTATION = re.compile(r"\b0x|\d[a-df-z]\d|\de0*[1-9]\d\d|^\([\d.,]+\)$")  # as 0x4, 5D0 or (1)
_RESPELT = {r"[−‐-―](?=[\d.,])": "-", "٫": ".", r"^([-+]?)(?=[.,]\d)": r"\g<1>0"}
_SYMBOLS = re.compile(r"([★⭐]+)(½?)(☆*)")
_NAMES = ("one", "two", "three", "four", "five")

_NOT = r"(?:not?|non|n[aã]o|nicht|niet?|(?:do|does|would) ?n[o'’]?t|не|不|비) ?"
_RECOMMENDED = (
    r"(?:recomm?[ae]nd(?!ation)\w*|empfohlen|consigliat\w|aanbevolen|polec\w+|рекоменд\w+|推[荐薦]|추천)"
)
# By their place from 0 to 1. True and false are as spreadsheets translate them.
_THUMBS = {
    1.0: rf"👍|(?:thumbs? ?)?up|liked?|pos|po[sz]it[ií][vf]\w*|好[评評]|おすすめ|{_RECOMMENDED}"
    "|t|true|wahr|vrai|verdadei?ro|vero|waar|истина|y|yes|ja|oui|s[iíì]|sim|да|是|はい",
    0.5: r"neutr\w+|mixed|中[评評]",
    0.0: rf"👎|(?:thumbs? ?)?down|disliked?|neg|negat[ií][vf]\w*|差[评評]|{_NOT}{_RECOMMENDED}"
    "|おすすめしません|f|false|falsch|faux|falso|onwaar|ложь|n|no|nein|nee|non|n[aã]o|нет|否|いいえ",
}
_ORNAMENTS = re.compile(r"[\s_\-\ufe0f\U0001f3fb-\U0001f3ff]+")  # the last are skin tones


@dataclass(frozen=True)
class Rating:
    """A number and, if the rating names it, the top of its scale. A thumb is 0 or 1 out of 1."""

    value: float
    top: float | None = None


def read_rating(written: object) -> Rating:
    """From ``4``, ``4,0``, ``4/5``, ``80%``, ``★★★★☆``, ``FOUR``, ``4 de 5 estrellas`` or a thumb."""
    text = str(written).strip()
    if symbols := _SYMBOLS.fullmatch(re.sub(r"[\s\ufe0f]", "", text)):
        full, half, empty = map(len, symbols.groups())
        return Rating(full + half / 2, full + half + empty if empty else None)
    text = unicodedata.normalize("NFKC", re.sub(" ?½", ".5", text)).lower()
    rating = (_numbered(text) or _worded(text)) if len(text) <= _MAX_CHARACTERS else None
    if rating is None:
        raise InputError(f"{str(written)[:40]!r} is not a rating; write it as 4, 4.0, 4,0 or 4/5.")
    return rating


def _numbered(text: str) -> Rating | None:
    for spelling, plain in _RESPELT.items():
        text = re.sub(spelling, plain, text)
    if (found := _RATING.fullmatch(text)) is None or _OTHER_NOTATION.search(text):
        return None
    numbers = [float(number.replace(",", ".")) for number in found.group(1, 3) if number]
    if len(numbers) == 1:
        return Rating(numbers[0], 100 if "%" in text else None)
    # Japanese, Korean, Hindi and Turkish, among others, name the top first.
    return Rating(*(numbers if "/" in found[2] or "of" in found[2] else sorted(numbers)))


def _worded(text: str) -> Rating | None:
    if (name := re.sub(r"\s*stars?$", "", text)) in _NAMES:
        return Rating(_NAMES.index(name) + 1)
    text = _ORNAMENTS.sub(" ", text).strip()
    return next((Rating(place, 1) for place, words in _THUMBS.items() if re.fullmatch(words, text)), None)


def parse_rating(written: object, scale: Sequence[float]) -> float:
    """The number of a rating, checked against the scale's two ends."""
    low, high = scale
    rating = read_rating(written)
    if not (low <= rating.value <= high and (rating.top is None or math.isclose(rating.top, high))):
        raise InputError(
            f"The rating {str(written).strip()} is not on the scale of {low:g} to {high:g}; "
            "correct it, or fit with another scale."
        )
    return rating.value
