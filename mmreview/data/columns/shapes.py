"""What a cell looks like, whatever its column is called."""

import contextlib
import functools
from typing import Literal, TypeAlias

import regex

from mmreview.data.columns.photos import is_photo_name, is_url
from mmreview.data.columns.times import as_number, is_time
from mmreview.model.errors import InputError
from mmreview.model.ratings import Rating, read_rating
from mmreview.model.scripts import UNSPACED

Shape: TypeAlias = (
    Literal["integer", "decimal", "amount", "stars", "truth", "thumb", "date", "photo", "link", "email"]
    | Literal["path", "code", "masked", "word", "words"]
)
WORDING: tuple[Shape, ...] = ("code", "masked", "word", "words")

_INTEGER = regex.compile(r"-?\d+([.,]0+)?")
_DECIMAL = regex.compile(r"-?\d*[.,]\d+")
_TRUTH = regex.compile(r"(?i)true|false|yes|no|[tfyn]")
_PATTERNS: dict[Shape, regex.Pattern[str]] = {
    "email": regex.compile(r"[^@\s]+@[^@\s]+\.\w+"),
    "path": regex.compile(r"[!-.0-~]+(/[!-.0-~]*){2,}|/[!-~]+|\w+(\.\w+){2,}", regex.ASCII),
    "amount": regex.compile(r"\d[\d.,]*([KkMm]|( \p{Ll}+){1,3})"),  # as "1.2K" or "3 people liked this"
    "masked": regex.compile(r"\S{0,12}\*\S{0,12}"),
    "code": regex.compile(r"(?=.*\d)[!-~]+"),
}
_UNSPACED_LETTER = regex.compile(f"[{UNSPACED}]")


def word_count(text: str) -> float:
    """With two letters to a word in scripts that have no spaces."""
    return max(len(text.split()), len(_UNSPACED_LETTER.findall(text)) / 2)


@functools.lru_cache(maxsize=4096)
def rating_of(text: str) -> Rating | None:
    with contextlib.suppress(InputError):
        return read_rating(text)
    return None


@functools.lru_cache(maxsize=4096)
def shape_of(text: str) -> Shape:
    if _INTEGER.fullmatch(text):
        return "integer"
    if _DECIMAL.fullmatch(text) or as_number(text) is not None:
        return "decimal"
    if _TRUTH.fullmatch(text):
        return "truth"
    if is_photo_name(text):
        return "photo"
    if is_url(text):
        return "link"
    if is_time(text):
        return "date"
    if (rating := rating_of(text)) and rating.top == 1:
        return "thumb"
    if rating and (rating.top in (5, 10, 100) or not any(map(str.isdigit, text))):
        return "stars"
    named = (shape for shape, pattern in _PATTERNS.items() if pattern.fullmatch(text))
    return next(named, "word" if word_count(text) <= 1 else "words")
