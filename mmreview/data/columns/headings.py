"""Read a column's name as a phrase: whose value it holds, and of what kind.

Platforms build their names from a small stock of words, so ``reviewerPhotoUrl`` is a user's image and
``comment_post_ID`` an item's id, whichever platform wrote them.
"""

import functools
import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from mmreview.data.columns.fields import BOXES, Keys
from mmreview.data.columns.words import Word, words_of

_UNSIZED = 3
_WRAPPED_VALUE = re.compile(r"[./]label$")  # Atom feeds as JSON, such as the App Store's.
# Of several kinds in one name, the first here decides: a `comment_date` is a time.
_KINDS = ("image", "time", "email", "category", "code", "id", "title", "name", "rating", *BOXES, "text")
_BUYERS = ("customer", "buyer", "guest", "shopper", "traveler", "traveller")


def column_key(name: str) -> str:
    """What is left of a column's name when letter case, spaces and separators are ignored."""
    return "_".join(str(name).casefold().replace("_", " ").replace("-", " ").split())


def free_name(name: str, taken: Collection[str]) -> str:
    """``name``, or the first of ``name_2``, ``name_3`` ... that is not taken."""
    candidates = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


@dataclass(frozen=True)
class Heading:
    """What a name says.

    Attributes:
        owner: ``review``, ``user``, ``item``, ``other`` (a reply, a count, an avatar ...) or None.
        kind: One of ``_KINDS``, ``link``, or None.
        unknown: How many of the ``words`` are.
        size: Of a photo; 0 suits a model best.
        stem: Equal for names that differ only in a size, a plural, a number or words that say nothing.
    """

    words: tuple[Word, ...]
    owner: str | None
    kind: str | None
    unknown: int
    size: int
    stem: tuple[str, ...]

    @property
    def owner_tier(self) -> int:
        """0 for the plainest words of its owner, such as ``product``, and 2 or more for ``store``."""
        return max((word.tier for word in self.words if word.group == self.owner), default=0)

    @property
    def tier(self) -> int:
        """0 for the plainest words of its kind, such as ``body`` and not ``message``."""
        return min((word.tier for word in self.words if word.group == self.kind), default=0)


def photo_size(name: str) -> int:
    """How well the size that a key or an address names suits a model; 0 is best."""
    return max((word.tier for word in words_of(name) if word.group == "size"), default=_UNSIZED)


def without_size(name: str) -> list[str]:
    return [word.text for word in words_of(name) if word.group != "size"]


@functools.lru_cache(maxsize=4096)
def heading(keys: Keys) -> Heading:
    """What the name of a column, or the keys that lead to a nested value, say."""
    name = _WRAPPED_VALUE.sub("", ".".join(map(str, keys)))
    words = words_of(name)
    groups = {word.group for word in words}
    kind = next((kind for kind in _KINDS if kind in groups), None)
    if kind is None:
        kind = "time" if "event" in groups else "link" if "link" in groups else None
    if kind == "pros" and "cons" in groups:
        kind = "text"
    elif kind == "pros" and "not" in groups:
        kind = "cons"
    owner = _owner(words, kind, name)
    if kind is None and owner == "review":  # A `review` or a `comment` is the text itself.
        owner, kind = None, "text"
    return Heading(
        words=words,
        owner=owner,
        kind=kind,
        unknown=sum(word.group == "unknown" for word in words),
        size=photo_size(name),
        stem=tuple(word.text for word in words if word.group not in ("filler", "size", "link")),
    )


def _owner(words: Sequence[Word], kind: str | None, name: str) -> str | None:
    groups = [word.group for word in words]
    owners = [group for group in groups if group in ("review", "user", "item")]
    describes_the_scale = "rating" in groups and (kind in ("image", "category") or "extreme" in groups)
    if "other" in groups or describes_the_scale:
        return "other"
    if "user" not in owners:
        is_reply = kind in (None, "text") and any(word.group == "item" and word.tier > 1 for word in words)
        return "other" if is_reply else owners[-1] if owners else None
    last = len(owners) - 1 - owners[::-1].index("user")
    if "item" in owners[last:]:  # Where the user lives, or what else they bought.
        return "other"
    if owners[-1] == "review":
        return "review"
    if kind == "image":  # `customer_photos` are the review's, but `user_photo` is an avatar.
        texts = {word.text for word in words}
        if "profile" not in texts and re.search(r"(?i)(image|photo|picture|pic)(s|\W?_?\d)", name):
            return None
        return (
            "other" if texts.isdisjoint(_BUYERS) or "profile" in texts or re.search("[./]", name) else "user"
        )
    return "user"


def roles(name: Heading) -> list[str]:
    """The input columns that a name may stand for. Its content, and the other columns, decide."""
    if name.owner == "other" or (
        name.unknown and name.kind not in ("text", *BOXES, "rating", "image", "time")
    ):
        return []
    if name.owner == "item":
        return _ITEMS.get(name.kind, [])
    if name.owner == "user":
        return [name.kind] if name.kind in ("rating", "image") else ["user"] if name.kind in _PERSONAL else []
    return _UNOWNED.get(name.kind or "", [])


_PERSONAL = (None, "id", "code", "email", "link", "name", "title")
_ITEMS: dict[str | None, list[str]] = {
    **dict.fromkeys((None, "title", "name"), ["item_title", "item"]),
    **dict.fromkeys(("id", "code", "link"), ["item"]),
    "image": ["item_image"],
    "category": ["item_category"],
    "rating": ["rating"],
}
_UNOWNED = {
    "text": ["text"],
    "pros": ["pros"],
    "cons": ["cons"],
    "title": ["title"],
    "rating": ["rating"],
    "image": ["image"],
    "time": ["time"],
    "email": ["user"],
    "name": ["user"],
    "code": ["item"],
    "category": ["item_category"],
    "id": ["id"],
}


def is_usual(name: object) -> bool:
    """Whether a cell reads as the usual name of an input column."""
    if not isinstance(name, str) or len(name) > 60:
        return False
    return bool(roles(heading((name,)))) and not heading((name,)).unknown


def names_reviews(key: str) -> bool:
    """Whether a key is one such as ``reviews`` or ``customerReviewList``, and says nothing else."""
    words = words_of(key)
    is_plain = all(word.group in ("review", "user", "item", "filler") for word in words)
    return is_plain and any(word.group == "review" and not word.tier for word in words)
