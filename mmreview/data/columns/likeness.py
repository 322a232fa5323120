"""How much a run of records is like reviews: by what their cells hold, and by the names that are known."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import regex

from mmreview.data.columns.fields import BOXES, Keys, Record
from mmreview.data.columns.headings import heading, names_reviews, roles
from mmreview.data.columns.times import as_number, is_time
from mmreview.data.replies import is_about_the_reply
from mmreview.model.errors import InputError
from mmreview.model.ratings import Rating, read_rating
from mmreview.model.scripts import UNSPACED

# The keys that lead from a value to records, with None for each member of an object keyed by id.
# A list on the way stands for each of its members, so one record may be where a list is usual.
Route = tuple[str | None, ...]

_WORD = regex.compile(rf"[{UNSPACED}]{{1,2}}|\p{{L}}[^\s{UNSPACED}]*")
_COUNT = re.compile(r"\(?\d[\d.,]*\)? ?\w*")  # as "1,204 reviews"
_PROSE_WORDS = 3


@dataclass(frozen=True)
class Group:
    """The records at the end of a route.

    Attributes:
        lists: How many lists the route passes through.
        cells: A sample of the plain values at each place in the records, outside their lists of records.
        known: Those of the `parts` that an inner record has shown.
    """

    route: Route
    lists: int
    records: Sequence[Record]
    cells: Mapping[Keys, Sequence[str]]
    known: Mapping[Keys, str] = field(default_factory=dict)

    @cached_property
    def parts(self) -> dict[Keys, str]:
        """The places that seem to hold a review's ``text``, ``rating``, ``user`` or ``time``."""
        return {
            keys: part
            for keys, texts in self.cells.items()
            if (part := self.known.get(keys) or _part(keys, texts))
        }

    @cached_property
    def has(self) -> set[str]:
        return set(self.parts.values())

    def places(self, *parts: str) -> list[Keys]:
        return [keys for keys, part in self.parts.items() if part in parts]

    @property
    def key(self) -> str:
        return next((key for key in reversed(self.route) if key is not None), "")

    @property
    def is_named(self) -> bool:
        """Whether they lie under a key such as ``reviews``, or ``reviews.edges``."""
        return any(names_reviews(key) for key in self.route[-2:] if key is not None) and not self.is_aside

    @property
    def is_aside(self) -> bool:
        """Whether their key is one for replies, questions or photos."""
        name = heading((self.key,))
        is_other = name.owner == "other" and not (name.unknown or names_reviews(self.key))
        return is_other or name.kind == "image"

    @property
    def names_text(self) -> bool:
        """Whether a text has a name such as ``body``, which a ``description`` or a ``message`` has not."""
        return any(heading(keys).kind and not heading(keys).tier for keys in self.places("text"))

    @property
    def names_rating(self) -> bool:
        return any(heading(keys).kind for keys in self.places("rating"))

    @cached_property
    def is_averaged(self) -> bool:
        """Whether they have ratings, and none in whole stars."""
        ratings = [_ratings(self.cells[keys]) for keys in self.places("rating")]
        return bool(ratings) and all(any(rating.value % 1 for rating in column) for column in ratings)

    @property
    def may_be_reviews(self) -> bool:
        is_marked = self.is_named or len(self.has) > 1
        return self.names_text or (is_marked and ("text" in self.has or self.names_rating))

    @property
    def are_reviews(self) -> bool:
        """Whether they are reviews beyond doubt, and no places or products."""
        if self.names_text:
            return "user" in self.has or not self.is_averaged
        return "rating" in self.has and len(self.has) > 2 and not self.is_averaged

    @property
    def rank(self) -> tuple[int, ...]:
        """Higher for the likelier reviews."""
        has, size = self.has, len(self.records)
        return (
            self.is_named,
            not self.is_aside,
            "text" in has,
            self.names_rating,
            len(has),
            "rating" in has,
            size,
        )

    def gives_way_to(self, inner: "Group") -> bool:
        """Whether these are places or pages that hold the ``inner`` reviews, and no reviews themselves."""
        own = self.has - {"rating"} if self.is_averaged else self.has
        if "text" not in own and not self.names_rating:
            return True
        if self.names_text and own & {"rating", "user"}:
            return False
        if inner.is_named or (len(self.records) == 1 and not self.may_be_reviews):
            return True
        if inner.is_aside:
            return False
        if self.names_text:
            return inner.names_rating and len(inner.has) > 2
        if inner.has >= {"text", "rating"}:
            return "rating" not in own or (inner.has >= own and len(inner.records) >= len(self.records))
        return inner.has > own

    def is_like(self, other: "Group") -> bool:
        """Whether the two keep their texts and ratings under the same names, so that one table holds both."""
        return all(
            set(self.places(part)) & set(other.places(part)) or part not in self.has & other.has
            for part in ("text", "rating")
        ) and not set(self.places("text", "rating")).isdisjoint(other.parts)


def _part(keys: Keys, texts: Sequence[str]) -> str | None:
    name = heading(keys)
    named = roles(name)
    if name.owner == "user" and "user" in named:
        return "user"
    if "rating" in named:
        return "rating" if name.owner != "item" and 2 * len(_ratings(texts)) > len(texts) else None
    is_unknown = name.kind is None and name.owner is None and not is_about_the_reply(keys[-1])
    dates = (text for text in texts if "time" in named or (is_unknown and as_number(text) is None))
    if 2 * sum(map(is_time, dates)) > len(texts):
        return "time"
    is_notice = len(texts) > 1 and len(set(texts)) == 1
    words = [
        len(_WORD.findall(text)) for text in texts if not _COUNT.fullmatch(text) and "://" not in text[:9]
    ]
    if {"text", *BOXES}.intersection(named):
        return "text" if any(words) and not (is_notice and name.tier) else None
    if not is_unknown:
        return None
    if _are_stars(texts):
        return "rating"
    return "text" if sum(words) >= _PROSE_WORDS * len(texts) and not is_notice else None


def _are_stars(texts: Sequence[str]) -> bool:
    """Whether all are from 1 to 5 or name their top, and do not just number the records."""
    numbers = [as_number(text) for text in texts]
    if len(numbers) > 1 and numbers == list(range(1, len(numbers) + 1)):
        return False
    topped = [rating for rating in _ratings(texts) if rating.top in (5, 10)]
    return len(topped) == len(texts) or all(number and 1 <= number <= 5 for number in numbers)


def _ratings(texts: Sequence[str]) -> list[Rating]:
    ratings = []
    for text in texts:
        try:
            ratings.append(read_rating(text))
        except InputError:
            continue
    return ratings
