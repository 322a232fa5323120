"""How likely each column is to be each input, and which are still free."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from mmreview.data.columns.fields import BOXES, Column
from mmreview.data.columns.headings import column_key, roles
from mmreview.data.columns.samples import Sample
from mmreview.data.columns.shapes import Shape
from mmreview.data.columns.signs import read_signs
from mmreview.data.columns.weighing import Weights

# In log odds. A wrong column costs more than a missing one, which a run can point to.
SURE, LIKELY, POSSIBLE = 2.0, 0.4, -2.0
SHARED = {"item", "item_title"}  # An item may be known by its name alone.
_NAMING: dict[str | None, int] = {"id": 0, "code": 0, "email": 1, "link": 2}
_PLAIN_KINDS = ("text", "title", "rating", "image", "time", "email", *BOXES)
_TELLING: dict[str, Shape] = {"rating": "stars", "image": "photo", "time": "date", "user": "email"}
_PROSE_WORDS = 3


class Standings:
    """A table's columns, as they compete for the inputs.

    Attributes:
        odds: For each of the ``samples``, its log odds of being each input that its content allows.
    """

    def __init__(self, samples: Sequence[Sample], rows: int, weights: Weights) -> None:
        self.samples, self.rows = samples, rows
        each = weights(read_signs(samples, rows)) if samples else []
        self.odds = {
            sample: {role: odds[role] for role in sample.may_be}
            for sample, odds in zip(samples, each, strict=True)
        }
        for sample in samples:  # A link that no two rows share is as likely the review's own.
            if sample.name.kind == "link" and sample.name.owner != "item" and not sample.repeats:
                self.odds[sample].pop("item", None)
        self._taken = defaultdict[Sample, set[str]](set)

    def take(self, role: str, samples: Iterable[Sample]) -> None:
        """A column that is called `item` or `item_title` is not also the other."""
        for sample in samples:
            is_alone = column_key(Column.of([sample.keys])) == role
            self._taken[sample] |= {role, "its name"} if is_alone else {role}

    def is_free(self, role: str, sample: Sample) -> bool:
        return {role, *self._taken[sample]} in ({role}, SHARED)

    def free(self, role: str) -> list[Sample]:
        """Those whose content allows it, in the table's order."""
        return [one for one in self.samples if role in self.odds[one] and self.is_free(role, one)]

    def likely(self, role: str, least: float = LIKELY) -> list[Sample]:
        """The free columns with higher odds, best first. One that plainly fits need only be possible."""
        found = [
            one
            for one in self.free(role)
            if self.odds[one][role] > (POSSIBLE if self._fits_plainly(role, one) else least)
        ]
        return sorted(found, key=lambda one: (self.preference(role, one), -self.odds[one][role]))

    def _fits_plainly(self, role: str, sample: Sample) -> bool:
        return (
            _is_named(role, sample) or _shows(role, sample) or (role == "rating" and self._stars == [sample])
        )

    @cached_property
    def _stars(self) -> list[Sample]:
        """The columns from 1 to 5, where no heading is understood."""
        if any(one.name.unknown < len(one.name.words) for one in self.samples):
            return []
        return [
            one for one in self.samples if one.ratings and min(one.ratings) >= 1 and max(one.ratings) == 5
        ]

    def is_sure(self, role: str, sample: Sample) -> bool:
        named = POSSIBLE if sample.name.kind in ("id", "code") else LIKELY  # An id has no shape of its own.
        return self.odds[sample][role] > (named if _is_named(role, sample) else SURE)

    def preference(self, role: str, sample: Sample) -> tuple[int, ...]:
        """Lower is better. Of sure columns, stars say more than thumbs, and an id more than a name."""
        if not self.is_sure(role, sample):
            return (1,)
        if role in ("user", "item"):
            filled = len(sample.values)
            return 0, 2 * filled < self.rows, _NAMING.get(sample.name.kind, len(_NAMING)), -filled
        return 0, role == "rating" and sample.holds_thumbs

    def compare_with(self, item: Sample) -> None:
        """What varies within an item does not describe it, and what never does gives way to what does."""
        varying = [sample for sample in self.samples if _varies_within(item, sample)]
        for sample in varying:
            odds = self.odds[sample]
            if "image" in odds and not sample.repeats:  # Such photos of an item are its customers'.
                odds["image"] = max(odds["image"], odds["item_image"])
            self.odds[sample] = {role: odds[role] for role in odds if not role.startswith("item_")}
        steady = [one for one in self.samples if one.distinct > 1 and (one.follows(item) or 0) > 1]
        for role in ("rating", "user", "image"):
            if any(one in varying and not one.holds_thumbs for one in self.likely(role)):
                for sample in steady:
                    self.odds[sample].pop(role, None)


def _varies_within(item: Sample, sample: Sample) -> bool:
    """Mostly, since a listing may be edited."""
    rows = item.groups.keys() & sample.groups.keys()
    items = len({item.groups[row] for row in rows})
    pairs = len({(item.groups[row], sample.groups[row]) for row in rows})
    return 2 * (pairs - items) > len(rows) - items


def _is_named(role: str, sample: Sample) -> bool:
    """A `name` that repeats may be an item's, an `author` a book's, and a `store` is seldom the item."""
    name, is_one_word = sample.name, len(sample.name.words) == 1
    if name.owner is not None:
        is_plain = name.owner_tier < (2 if name.kind == "id" else 1) and (
            name.kind is not None or is_one_word
        )
    elif name.kind == "name":
        is_plain = name.tier == 0 or not sample.repeats
    else:
        is_plain = name.kind in _PLAIN_KINDS or (name.kind in ("code", "category") and is_one_word)
    return is_plain and role in roles(name) and not name.unknown


def _shows(role: str, sample: Sample) -> bool:
    """Whether its content is like no other input's, under a heading that says nothing against it."""
    if sample.name.owner not in (None, "review") or sample.name.kind not in (None, "link", role):
        return False
    if role == "text":
        return sample.is_varied and sample.words >= _PROSE_WORDS
    is_told = role in _TELLING and 2 * sample.shapes[_TELLING[role]] > len(sample.some)
    return is_told and (sample.is_varied or role == "rating")
