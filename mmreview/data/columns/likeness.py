"""How much a run of records is like reviews, by what the column detector makes of their fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from mmreview.data.columns.fields import BOXES, Keys, Record
from mmreview.data.columns.headings import heading, names_reviews, roles
from mmreview.data.columns.samples import Sample, take_samples
from mmreview.data.columns.shapes import rating_of
from mmreview.data.columns.signs import read_signs
from mmreview.data.columns.weighing import fitted

# The keys that lead from a value to records, with None for each member of an object keyed by id.
# A list on the way stands for each of its members, so one record may be where a list is usual.
Route = tuple[str | None, ...]

_PLACES = 200
_LEAST = {"text": -1, "rating": -1}  # In log odds, which are low under unknown keys.


@dataclass(frozen=True, eq=False)
class Group:
    """A sample of the records at the end of a route.

    Attributes:
        lists: How many lists the route passes through.
        way: The route's keys since the list before theirs.
        records: Without the lists of records that they hold.
    """

    route: Route
    lists: int
    way: tuple[str, ...]
    records: Sequence[Record]

    @cached_property
    def samples(self) -> dict[Keys, Sample]:
        filled = [one for one in take_samples(self.records, ())[0].values() if one.texts]
        return {one.keys: one for one in sorted(filled, key=lambda one: len(one.keys))[:_PLACES]}

    @cached_property
    def parts(self) -> dict[Keys, str]:
        """The input column that each place is likeliest to be. Pros and cons count as text."""
        samples, parts = list(self.samples.values()), {}
        each = fitted()(read_signs(samples, len(self.records))) if samples else []
        for sample, odds in zip(samples, each, strict=True):
            named = {"text", "rating", *BOXES}.intersection(roles(sample.name))
            shown = named | {"time"} if sample.shapes["date"] else named
            likely = [role for role in sample.may_be if role in shown or odds[role] > _LEAST.get(role, 0)]
            if role := max(likely, key=odds.__getitem__, default=None):
                parts[sample.keys] = "text" if role in BOXES else role
        return parts

    @cached_property
    def has(self) -> set[str]:
        return {"text", "rating", "user", "time"}.intersection(self.parts.values())

    def places(self, *parts: str) -> list[Keys]:
        return [keys for keys, part in self.parts.items() if part in parts]

    @cached_property
    def item_name(self) -> Keys | None:
        """Where no key is known to name each of these places: the first with a few words of its own."""
        if any(heading(keys).kind in ("name", "title") for keys in self.samples):
            return None
        unknown = (one for one in self.samples.values() if one.name.kind is one.name.owner is None)
        return next((one.keys for one in unknown if one.shapes["words"] > 1 and not one.repeats), None)

    @property
    def is_named(self) -> bool:
        """Whether they lie under a key such as ``reviews``, or ``reviews.edges``."""
        return any(map(names_reviews, self.way[-2:])) and not self.is_aside

    @property
    def is_aside(self) -> bool:
        """Whether they lie under a key for replies, questions or photos. A ``response`` may hold reviews."""
        names = (heading((key,)) for key in self.way if not names_reviews(self.way[-1]))
        return any((name.owner == "other" and not name.unknown) or name.kind == "image" for name in names)

    @property
    def names_text(self) -> bool:
        """Whether a text has a name such as ``body``, which a ``description`` or a ``message`` has not."""
        return any(heading(keys).kind and not heading(keys).tier for keys in self.places("text"))

    @cached_property
    def has_stars(self) -> bool:
        """Whether they have ratings that are whole numbers, as an item's average seldom is."""
        columns = (map(rating_of, self.samples[keys].texts) for keys in self.places("rating"))
        return any(all(rating.value % 1 == 0 for rating in column if rating) for column in columns)

    @property
    def may_be_reviews(self) -> bool:
        is_told = self.is_named and any({"text", "rating"} & {*roles(heading((k,)))} for k in self.records[0])
        is_plain = is_told or {"text", "rating"} <= self.records[0].keys() or self.names_text
        return is_plain or ((self.is_named or len(self.has) > 1) and bool(self.has - {"user", "time"}))

    @property
    def are_reviews(self) -> bool:
        """Whether they are reviews beyond doubt, and no places or products."""
        if self.names_text:
            return self.has_stars or "user" in self.has
        return self.has_stars and len(self.has) > 2

    @property
    def rank(self) -> tuple[int, ...]:
        """Higher for the likelier reviews."""
        return self.is_named, not self.is_aside, "text" in self.has, len(self.has), len(self.records)

    def gives_way_to(self, inner: "Group") -> bool:
        """Whether these are places or pages that hold the ``inner`` reviews, and no reviews themselves."""
        if "text" not in self.has:
            is_signed = any(heading(keys).owner == "user" for keys in self.places("user"))
            return not (self.has_stars and (inner.is_aside or (is_signed and "user" not in inner.has)))
        if inner.is_aside or (self.names_text and self.has_stars):
            return False
        if self.names_text:
            return (inner.is_named and not self.are_reviews) or ("rating" in inner.has and len(inner.has) > 2)
        if inner.is_named or (len(self.records) == 1 and not self.may_be_reviews):
            return True
        return inner.has > self.has or (inner.has >= {"text", "rating"} and not self.are_reviews)

    def is_like(self, other: "Group") -> bool:
        """Whether these are more of the other's reviews. Questions may share keys, but have no ratings."""
        mine, theirs = self.samples.keys(), other.samples.keys()
        fits = all(
            not theirs.isdisjoint(self.places(part)) for part in self.has & other.has - {"user", "time"}
        )
        is_as_full = 2 * len(mine & theirs) > len(mine | theirs) and "rating" not in other.has - self.has
        return fits and (is_as_full or self.is_named)

    def repeats(self, other: "Group") -> bool:
        """Whether they only quote the other's texts, as a top review does."""
        quoted = {text for sample in other.samples.values() for text in sample.texts}
        return any(quoted.issuperset(self.samples[keys].texts) for keys in self.places("text"))
