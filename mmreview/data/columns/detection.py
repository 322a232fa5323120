"""Choose the column for each of a review's parts."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mmreview.data.columns.fields import BOXES, INPUT_COLUMNS, Column, Keys, is_guest
from mmreview.data.columns.headings import column_key, heading, roles
from mmreview.data.columns.samples import Sample

SOURCE_SUFFIX = "_source"  # `fetch_photos` keeps a photo column's URLs under its name plus this.
# Items come first, as what never varies within an item is the listing's and not the review's.
_ORDER = ("item", "text", *BOXES, "title", "rating", "image", "time", "user", "id")
_LISTING = {"item_title": ("title", "name"), "item_image": ("image",), "item_category": ()}
_IDENTIFIERS = ("id", "code", "email", None, "link", "name", "title")  # from the surest to the least
_BY_CONTENT = ("text", "rating", "image", "time", "user")
# Scrapers that repeat a place's details on each of its reviews write these too.
_PLACE_SCORE = re.compile(r"(total|average|avg)_?(score|rating)|reviews_?count")
_PLACE_DETAIL = re.compile(r"(full_)?address|category_?name")
_THUMBS = re.compile(  # not their opposite, nor what readers think of the review
    r"(?i)(?!.*(count|num|by$|ations$|not|nicht|不|비추))"
    r"(.*(recomm?[ae]nd|empf|推荐|추천|おすすめ|рекоменд).*|(is.?)?(voted.?up|positive)|liked|thumbs?)"
)
_NUMBER = re.compile(r"[-\d.,]+")
_PACKAGE = re.compile(r"\w+(\.\w+){2,}")
_CONVINCING_REPEATS = 10


@dataclass(frozen=True)
class Tie:
    """Columns that are equally likely."""

    columns: tuple[Column, ...]


Choice = Column | Tie


def detect(
    samples: Mapping[Keys, Sample], rows: int, named: Mapping[str, Column], given: Mapping[str, Column | None]
) -> dict[str, Choice]:
    """The choice for each input column that the table has.

    Args:
        rows: The number of rows that every sample covers.
        named: The columns that have an input column's own name. They give way only to clear evidence.
        given: What options have settled.
    """
    detector = _Detector(samples, rows, named, given)
    for role in (*_ORDER, *_LISTING):
        detector.choose(role)
    for role in _BY_CONTENT:
        detector.choose_by_content(role)
    detector.choose_thumbs()
    return {role: detector.chosen[role] for role in INPUT_COLUMNS if role in detector.chosen}


class _Detector:
    def __init__(
        self,
        samples: Mapping[Keys, Sample],
        rows: int,
        named: Mapping[str, Column],
        given: Mapping[str, Column | None],
    ) -> None:
        self.samples, self.rows, self.named, self.given = samples, rows, named, given
        self.chosen: dict[str, Choice] = {
            role: column for role, column in given.items() if column is not None
        }
        names = [str(keys[0]) for keys in samples if len(keys) == 1]
        kept = re.compile(rf"(.*){SOURCE_SUFFIX}(_\d+)?")
        left_out = {(name,) for name in names if (copy := kept.fullmatch(name)) and (copy[1],) in samples}
        taken = {keys for column in given.values() if column is not None for keys in column.places}
        if (text := given.get("text")) and len(text.places) > 1:  # It may join a form's boxes.
            taken -= {keys for keys in text.places if BOXES.keys() & roles(samples[keys].name)}
        self.free = [
            sample for keys, sample in samples.items() if keys[:1] not in left_out and keys not in taken
        ]
        self.has_place_score, self.has_place_detail = (
            any(pattern.fullmatch(column_key(name)) for name in names)
            for pattern in (_PLACE_SCORE, _PLACE_DETAIL)
        )
        self.listings: list[Sample] = []  # Columns that turned out to describe the item.

    def choose(self, role: str) -> None:
        if role in self.given:
            return
        own = self.samples[self.named[role].places[0]] if role in self.named else None
        if role in BOXES and own and own not in self.free:  # An option has made it the text.
            return
        others = {column.places[0] for name, column in self.named.items() if name != role}
        found = [s for s in self.free if role in roles(s.name) and s.keys not in others and s is not own]
        if role in _LISTING:
            found += [
                s for s in self.listings if s.name.kind in _LISTING[role] and s.keys not in self._taken()
            ]
        rivals = [sample for sample in found if sample.name.owner in ("review", "user")]
        found = [
            sample for sample in found if sample.holds(role) and not self._is_listings(sample, role, rivals)
        ]
        if role == "item_title":
            found = [sample for sample in found if _is_title(sample)]
        if own and self._keeps_its_name(own, role, found, rivals):
            numbered = [s for s in found if role == "image" and s.name.stem == own.name.stem and _numbers(s)]
            self.chosen[role] = _photos([own, *numbered]) if numbered else self.named[role]
        elif found:
            self.chosen[role] = self._best(role, found)

    def choose_by_content(self, role: str) -> None:
        if role in self.chosen or role in self.given or (role == "text" and self.chosen.keys() & BOXES):
            return
        taken = self._taken()
        found = [
            sample
            for sample in self.free
            if sample.keys not in taken
            and sample.name.owner in (None, "review")
            and sample.name.kind in (None, "link")
            and sample.name.size < 4
            and sample.shows(role)
            and not self._repeats(sample)
        ]
        if role == "text":
            found = [sample for sample in found if 3 * sample.words > max(other.words for other in found)]
        if found:
            self.chosen[role] = _photos(found) if role == "image" else _one_of(role, found)

    def choose_thumbs(self) -> None:
        """They are the rating of a table that has no stars."""
        stars = self.chosen.get("rating")
        if (
            "rating" in self.given
            or isinstance(stars, Tie)
            or (stars and self.samples[stars.places[0]].values)
        ):
            return
        named = (s for s in self.free if "rating" in roles(s.name) or _THUMBS.fullmatch(str(s.keys[-1])))
        if found := [sample for sample in named if sample.holds_thumbs]:
            self.chosen["rating"] = Column.of([max(found, key=lambda sample: len(sample.values)).keys])

    def _taken(self) -> set[Keys]:
        used = [choice.columns if isinstance(choice, Tie) else [choice] for choice in self.chosen.values()]
        return {keys for columns in used for column in columns for keys in column.places}

    def _keeps_its_name(self, own: Sample, role: str, found: list[Sample], rivals: list[Sample]) -> bool:
        if not own.values:
            return not found
        if role not in ("image", "item_image") and all(value.is_record for value in own.values.values()):
            return not found
        if role in ("rating", "time") and not (own.holds(role) or own.mostly(_NUMBER.fullmatch)):
            return not found and not own.holds_thumbs  # Those are taken last.
        may_give_way = found or role == "title" or (role == "image" and rivals)
        return not (may_give_way and self._is_listings(own, role, rivals))

    def _is_listings(self, sample: Sample, role: str, rivals: Sequence[Sample]) -> bool:
        """Whether a column whose name does not say so describes the item. If so, it is noted."""
        name = sample.name
        if role == "rating" and name.owner in (None, "item") and sample.holds_averages:
            return bool(rivals) or self._repeats(sample) is not None
        if role in ("item", "time", "id", *_LISTING) or name.owner not in (None, "item") or _numbers(sample):
            return False
        repeats = self._repeats(sample)
        has_items = isinstance(self.chosen.get("item"), Column)
        if repeats is None:
            verdict = bool(rivals) and role == "title" and not has_items and len(sample.values) >= self.rows
        elif name.kind in ("title", "name", "image"):
            has_rival = any(rival.name.kind in (name.kind, "title") for rival in rivals)
            has_rival &= has_items or repeats > 0 or name.kind != "image"
            verdict = has_rival or self._is_shown_by(repeats, sample, role)
        else:
            is_doubtful = name.owner == "item" or name.tier > 0
            verdict = repeats > 1 and (bool(rivals) or (is_doubtful and has_items))
        if verdict:
            self.listings.append(sample)
        return verdict

    def _is_shown_by(self, repeats: int, sample: Sample, role: str) -> bool:
        """Whether so many repeats show a name or photo to be the item's. Other signs lower the number."""
        if "item" in self.named:
            return False
        text = self.chosen.get("text") or self.chosen.get("pros")
        has_items = isinstance(self.chosen.get("item"), Column)
        if self.has_place_score or (self.has_place_detail and repeats > 1):
            return True
        # Where the text is called `review_text`, a column without that word may well be no review's.
        is_unmarked = isinstance(text, Column) and heading(text.places[0]).owner == "review"
        enough = 2 if is_unmarked and role not in self.named else _CONVINCING_REPEATS
        return has_items and repeats >= enough and len(set(sample.values.values())) > 1

    def _repeats(self, sample: Sample) -> int | None:
        """How many rows repeat their item's value, or None if the value varies within an item."""
        item = self.chosen.get("item")
        items = self.samples.get(item.places[0]) if isinstance(item, Column) else None
        groups = defaultdict(list)
        for row in range(self.rows):
            if items is None or row in items.values:
                groups[items.values[row] if items else None].append(sample.values.get(row))
        filled = [values for values in groups.values() if any(values)]
        if 2 * len(filled) <= len(groups) or any(len(set(values)) > 1 for values in filled):
            return None
        return sum(len(values) - 1 for values in filled)

    def _best(self, role: str, found: list[Sample]) -> Choice:
        ranks = [self._rank(role, sample) for sample in found]
        best = [sample for sample, rank in zip(found, ranks, strict=True) if rank == min(ranks)]
        if role == "image":
            return _photos(best)
        if role in BOXES:
            return Column.of([sample.keys for sample in best], "lines")
        if role == "user":
            return self._person(best, sorted(found, key=lambda sample: self._rank(role, sample)))
        return _one_of(role, best)

    def _rank(self, role: str, sample: Sample) -> tuple[int, ...]:
        """Lower for a likelier column."""
        name, is_sparse = sample.name, 2 * len(sample.values) < self.rows
        if role in ("user", "item"):
            kind = _IDENTIFIERS.index("id" if name.kind == "code" else name.kind)
            is_link = name.kind == "link" and role == "item"
            return (
                is_sparse,
                name.owner_tier > 1,
                is_link,
                kind,
                name.owner_tier,
                name.tier,
                name.owner is None,
            )
        if role == "image":
            return name.owner != "review", name.owner == "user", name.unknown > 0
        if role in _LISTING:
            return name.unknown, name.owner_tier, name.owner is None, name.size, name.kind != "title"
        # Beside a review's own columns, a `comment` is the shop's.
        owner = {"review": 2 * name.owner_tier, "user": 0, None: 1}.get(name.owner, 3)
        if role == "time":
            return name.unknown, is_sparse, name.tier > 1, owner, name.tier, len(sample.keys), name.fillers
        return (
            name.unknown,
            role != "text" and is_sparse,
            name.tier,
            owner,
            len(sample.keys),
            name.fillers,
        )

    def _person(self, best: list[Sample], ranked: list[Sample]) -> Choice:
        """Guests share one id or have none, so their e-mail address or name stands in for it."""
        if isinstance(tie := _one_of("user", best), Tie):
            return tie
        first = best[0]
        guests = [
            row for row in range(self.rows) if row not in first.values or is_guest(first.values[row].text)
        ]
        stand_ins = [s for s in ranked if s is not first and s.name.kind in ("email", "name", None)]
        # An id of 0 that always has the same address is somebody's real id.
        is_one = all(row in first.values for row in guests) and len(guests) > 0
        is_one = is_one and all(len({s.values.get(row) for row in guests}) == 1 for s in stand_ins)
        may_have_guests = guests or self.rows >= len(first.values) > 100
        stand_ins = stand_ins[:2] if may_have_guests and not is_one else []
        return Column.of([sample.keys for sample in (first, *stand_ins)], "person")


def _is_title(sample: Sample) -> bool:
    """A `product` may be an id, and so is the name of an app's package."""
    return (sample.name.kind is not None or sample.words > 1) and not sample.mostly(_PACKAGE.fullmatch)


def _numbers(sample: Sample) -> tuple[int, ...]:
    """Which photo of several a column holds. A size in pixels is no such number."""
    numbers = re.findall(r"(?<![\dx])\d{1,2}(?![\dx])", ".".join(map(str, sample.keys)))
    return tuple(map(int, numbers))


def _photos(found: Sequence[Sample]) -> Column:
    """All the photos' columns, but only one of those that hold the same photos in other sizes or forms."""
    if any(not sample.name.unknown for sample in found):
        found = [sample for sample in found if not sample.name.unknown]
    groups = defaultdict(list)
    for sample in found:
        groups[sample.name.stem, _numbers(sample)].append(sample)

    def rank(sample: Sample) -> tuple[int, int, bool]:
        photos = [photo for value in sample.values.values() for photo in value.photos]
        return sample.name.size, -len(photos), any("//" in photo for photo in photos)

    stems = [stem for stem, _ in groups]
    order = sorted(groups, key=lambda key: (stems.index(key[0]), key[1]))
    places = [min(groups[key], key=rank).keys for key in order]
    return Column.of(places, "list" if len(places) > 1 or len(places[0]) > 1 else "first")


def _one_of(role: str, best: Sequence[Sample]) -> Choice:
    """The first, if it does not matter which is taken."""
    if role in ("id", "item_image", "item_category") or len({_gist(role, sample) for sample in best}) == 1:
        return Column.of([best[0].keys])
    return Tie(tuple(Column.of([sample.keys]) for sample in best))


def _gist(role: str, sample: Sample) -> tuple[object, ...]:
    """Ids that group the rows alike are as good as each other, and so are times written in two ways."""
    if role in ("user", "item"):
        firsts: dict[object, int] = {}
        return tuple((row, firsts.setdefault(value, row)) for row, value in sample.values.items())
    if role == "time":
        return tuple(word for word in sample.name.stem if heading((word,)).kind != "time")
    return tuple(sample.values.items())
