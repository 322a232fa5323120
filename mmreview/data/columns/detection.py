"""Choose the column for each of a review's parts.

Its content says which parts a column may be, and fitted weights say how likely each is. The likeliest
pairs of part and column are then settled first.
"""

import re
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mmreview.data.columns.fields import ANY_LANGUAGE, BOXES, INPUT_COLUMNS, Column, Keys, Merge, is_guest
from mmreview.data.columns.headings import column_key, roles
from mmreview.data.columns.samples import LANGUAGE, Sample
from mmreview.data.columns.shapes import Shape, word_count
from mmreview.data.columns.signs import read_signs
from mmreview.data.columns.weighing import Weights

SOURCE_SUFFIX = "_source"  # `fetch_photos` keeps a photo column's URLs under its name plus this.
# In log odds. A wrong column costs more than a missing one, which the run can point to.
_SURE, _TAKEN, _POSSIBLE, _TIED = 2.0, 0.4, -2.0, 0.4
_WORTH_A_STOP = ("text", "rating", "user", "item")
_MAY_BE_THE_ITEMS = ("title", "image", "rating", "id")
_NAMING: dict[str | None, int] = {"id": 0, "code": 0, "email": 1, "link": 2}
_PLAIN_KINDS = ("text", "title", "rating", "image", "time", *BOXES)
_TELLING: dict[str, Shape] = {
    "text": "words",
    "rating": "stars",
    "image": "photo",
    "time": "date",
    "user": "email",
}
_PROSE_WORDS = 3
_SHARED = {"item", "item_title"}  # An item may be known by its name alone.
_LAST_LANGUAGE = re.compile(rf"[._/ -]{LANGUAGE.pattern}$")


@dataclass(frozen=True)
class Choice:
    """The ``column`` of an input, if any. Otherwise the ``others`` that look like it, which may be tied."""

    column: Column | None
    others: tuple[Column, ...] = ()
    is_tied: bool = False


def detect(
    samples: Mapping[Keys, Sample],
    rows: int,
    named: Mapping[str, Column],
    given: Mapping[str, Column | None],
    weights: Weights,
) -> dict[str, Choice]:
    """The choice for each of ``INPUT_COLUMNS``.

    Args:
        rows: The number of rows that every sample covers.
        named: The columns that have an input column's own name. They give way only to clear evidence.
        given: What options have settled.
    """
    table = _Table(samples, rows, weights)
    chosen = {role: Choice(column) for role, column in given.items() if role in INPUT_COLUMNS}
    for role, column in given.items():
        table.take(role, [samples[keys] for keys in (column.places if column else ())])
    own = {role: samples[column.places[0]] for role, column in named.items()}
    own = {
        role: one
        for role, one in own.items()
        if table.is_free(role, one) and not (role == "image" and one.holds_avatars)
    }
    if item := (given | named).get("item"):
        table.rule_out_listings(samples[item.places[0]])
    elif items := table.likely("item"):
        table.rule_out_listings(items[0])

    kept = {role: sample for role, sample in own.items() if table.keeps_its_name(role, own)}
    for role, sample in kept.items():
        table.take(role, [sample])
    chosen |= {role: Choice(table.whole(role, sample, [])) for role, sample in kept.items()}
    while role := table.likeliest([role for role in INPUT_COLUMNS if role not in chosen]):
        chosen[role] = table.choose(role)
    for role, sample in own.items():
        if role not in chosen and table.is_free(role, sample):  # Nothing better was found.
            table.take(role, [sample])
            chosen[role] = Choice(named[role])
    return {role: chosen.get(role) or Choice(None, table.passed_over(role)) for role in INPUT_COLUMNS}


class _Table:
    """The columns with their odds for each input that they may be, and what each is taken for."""

    def __init__(self, samples: Mapping[Keys, Sample], rows: int, weights: Weights) -> None:
        copy = re.compile(rf"(.*){SOURCE_SUFFIX}(_\d+)?")
        copies = {
            keys for keys in samples if (name := copy.fullmatch(str(keys[0]))) and (name[1],) in samples
        }
        translated = {
            keys[:-1] for keys, one in samples.items() if keys[-1] == ANY_LANGUAGE and one.shapes["words"]
        }
        self.rows, self.taken = rows, defaultdict[Sample, set[str]](set)
        self.filled = [
            sample
            for keys, sample in samples.items()
            if sample.texts and keys not in copies and (keys[-1] == ANY_LANGUAGE) == (keys[:-1] in translated)
        ]
        each = weights(read_signs(self.filled, rows)) if self.filled and rows else []
        self.odds = {
            sample: {role: odds[role] for role in sample.may_be}
            for sample, odds in zip(self.filled, each, strict=False)
        }

    def take(self, role: str, samples: Sequence[Sample]) -> None:
        if role != "text" or not any(BOXES.keys() & roles(one.name) for one in samples[1:]):
            for sample in samples:
                self.taken[sample].add(role)

    def is_free(self, role: str, sample: Sample) -> bool:
        return (others := self.taken[sample] - {role}) == set() or {role, *others} == _SHARED

    def rule_out_listings(self, item: Sample) -> None:
        """What mostly varies within an item does not describe it."""
        for sample, odds in self.odds.items():
            pairs = [
                (first, sample.groups[row]) for row, first in item.groups.items() if row in sample.groups
            ]
            items = len({first for first, _ in pairs})
            if 2 * (len(set(pairs)) - items) > len(pairs) - items:
                self.odds[sample] = {role: odds[role] for role in odds if not role.startswith("item_")}

    def likely(self, role: str, least: float = _TAKEN) -> list[Sample]:
        """The free columns with at least these odds, best first. One that plainly fits need only be possible."""
        found = [
            sample
            for sample, odds in self.odds.items()
            if role in odds
            and odds[role] > (_POSSIBLE if _is_named(role, sample) or _shows(role, sample) else least)
            and self.is_free(role, sample)
        ]
        return sorted(found, key=lambda sample: (self._preference(role, sample), -self.odds[sample][role]))

    def likeliest(self, roles: Sequence[str]) -> str | None:
        best = {role: self.odds[found[0]][role] for role in roles if (found := self.likely(role))}
        return max(best, key=best.__getitem__, default=None)

    def _is_sure(self, role: str, sample: Sample) -> bool:
        return self.odds[sample][role] > (_TAKEN if _is_named(role, sample) else _SURE)

    def _preference(self, role: str, sample: Sample) -> tuple[int, ...]:
        """Of columns that are surely right, stars say more than thumbs, and an id more than a name."""
        if not self._is_sure(role, sample):
            return (1,)
        if role in ("user", "item"):
            filled = len(sample.values)
            return 0, 2 * filled < self.rows, _NAMING.get(sample.name.kind, len(_NAMING)), -filled
        return 0, role == "rating" and _holds_thumbs(sample)

    def keeps_its_name(self, role: str, own: Mapping[str, Sample]) -> bool:
        """It competes with the others if it is empty or unreadable, or may describe the item."""
        sample = own[role]
        if role in ("rating", "time") and role not in sample.may_be:
            return sample.shapes["integer"] + sample.shapes["decimal"] > 0
        if all(value.is_record for value in sample.values.values()):
            return False
        if role == "rating" and _holds_thumbs(sample):
            return False
        odds = self.odds.get(sample, {})
        if role not in _MAY_BE_THE_ITEMS or "item" in own or odds.get(role, _SURE) > _TAKEN:
            return True
        if role in ("image", "rating"):
            return not any(self._is_sure(role, other) for other in self.likely(role))
        is_listing = max(odds.get(other, _TAKEN) for other in _SHARED) > _TAKEN
        return not (is_listing and any(map(self.likely, ("text", "rating", *BOXES))))

    def choose(self, role: str) -> Choice:
        best, *rest = self.likely(role)
        column, odds = self.whole(role, best, rest), self.odds[best][role]
        rivals = [
            one
            for one in (rest if role in _WORTH_A_STOP else ())
            if one.keys not in column.places
            and self._preference(role, one) == self._preference(role, best)
            and self.odds[one][role] > (_TAKEN if _named_alike(best, one) else max(odds - _TIED, _TAKEN))
            and _differ(role, best, one)
        ]
        if not rivals:
            return Choice(column)
        self.take(role, rivals)
        return Choice(None, tuple(Column.of([one.keys]) for one in self._in_order([best, *rivals])), True)

    def whole(self, role: str, best: Sample, others: Sequence[Sample]) -> Column:
        """Take a column, with those that complete it. The ``others`` are likely too."""
        merge: Merge = "first"
        if role == "image":
            parts = self._photos(
                best, [one for one in others if self.odds[one][role] > self.odds[best][role] - _TIED]
            )
            merge = "list" if parts[1:] or parts[0].keys[1:] else "first"
        elif role == "user" and (best.keys[1:] or column_key(best.keys[0]) != role):
            parts, merge = [best, *self._stand_ins(best, others)], "person"
        else:
            parts = self._alternatives(role, best, others)
        self.take(role, parts)
        return Column.of([sample.keys for sample in parts], merge)

    def passed_over(self, role: str) -> tuple[Column, ...]:
        """With those that have a rating's or a time's heading, but whose cells can't be read."""
        unread = [
            sample
            for sample in self.filled
            if role in ("rating", "time")
            and role not in sample.may_be
            and roles(sample.name) == [role]
            and self.is_free(role, sample)
        ]
        return tuple(Column.of([sample.keys]) for sample in (*self.likely(role, _POSSIBLE), *unread))

    def _in_order(self, samples: Sequence[Sample]) -> list[Sample]:
        return [sample for sample in self.filled if sample in samples] or list(samples)

    def _alternatives(self, role: str, best: Sample, likely: Sequence[Sample]) -> list[Sample]:
        """With the columns that rows fill in place of it, as for another language or on another sheet."""
        stem = _LAST_LANGUAGE.sub("", Column.of([best.keys]))
        kin = [one for one in self.filled if role in one.may_be and self.is_free(role, one)]
        kin = [one for one in kin if _LAST_LANGUAGE.sub("", Column.of([one.keys])) == stem]
        parts = [best]
        for sample in (*likely, *kin) if INPUT_COLUMNS[role] != "id" else ():
            if all(sample.values.keys().isdisjoint(part.values) for part in parts):
                parts.append(sample)
        return self._in_order(parts)

    def _photos(self, best: Sample, close: Sequence[Sample]) -> list[Sample]:
        """With the review's other photos, but only one of the columns that hold a photo in several sizes."""
        stems = list(dict.fromkeys(one.name.stem for one in self._in_order([best, *close])))
        forms = defaultdict(list)
        for one in dict.fromkeys([best, *self.filled]):
            if one is best or (
                one.name.stem in stems and "image" in one.may_be and self.is_free("image", one)
            ):
                forms[stems.index(one.name.stem), _numbers(one)].append(one)

        def rank(sample: Sample) -> tuple[int, int, bool]:
            photos = [photo for value in sample.values.values() for photo in value.photos]
            return sample.name.size, -len(photos), any("//" in photo for photo in photos)

        return [min(forms[key], key=rank) for key in sorted(forms)]

    def _stand_ins(self, best: Sample, others: Sequence[Sample]) -> list[Sample]:
        """Guests share one id or have none, so their e-mail address or name stands in for it."""
        guests = [
            row for row in range(self.rows) if row not in best.values or is_guest(best.values[row].text)
        ]
        others = [one for one in others if one.name.kind not in ("id", "code", "link")]
        # An id of 0 that always has the same address is somebody's real id.
        is_one = len(guests) > 0 and all(row in best.values for row in guests)
        is_one = is_one and all(len({one.values.get(row) for row in guests}) == 1 for one in others)
        may_have_guests = guests or self.rows >= len(best.values) > 100
        return others[:2] if may_have_guests and not is_one else []


def _is_named(role: str, sample: Sample) -> bool:
    """A bare `name` or `category` may be anything's, and a `store` is seldom what is reviewed."""
    name = sample.name
    is_plain = name.has_plain_owner if name.owner else name.kind in _PLAIN_KINDS
    return is_plain and role in roles(name) and not name.unknown


def _shows(role: str, sample: Sample) -> bool:
    """Whether its content is that of no other input, under a heading that says nothing else."""
    if sample.name.owner not in (None, "review") or sample.name.kind not in (None, "link", role):
        return False
    count = sample.shapes[_TELLING[role]] if role in _TELLING else 0
    is_told = role != "text" or statistics.fmean(map(word_count, sample.texts)) >= _PROSE_WORDS
    return (
        is_told
        and 2 * count > len(sample.some)
        and (role == "rating" or 2 * sample.repeats <= len(sample.values))
    )


def _holds_thumbs(sample: Sample) -> bool:
    return 2 * (sample.shapes["truth"] + sample.shapes["thumb"]) > len(sample.some)


def _numbers(sample: Sample) -> tuple[int, ...]:
    """Which photo of several a column holds. A size in pixels is no such number."""
    numbers = re.findall(r"(?<![\dx])\d{1,2}(?![\dx])", ".".join(map(str, sample.keys)))
    return tuple(map(int, numbers))


def _named_alike(first: Sample, second: Sample) -> bool:
    """Whether their headings are mere synonyms, which give no ground to prefer one."""
    names = {(one.owner, one.kind, len(one.words)) for one in (first.name, second.name)}
    return len(names) == 1 and not (first.name.unknown or second.name.unknown)


def _differ(role: str, first: Sample, second: Sample) -> bool:
    """Whether it matters which is taken. Of two ids it does not, if one only splits the other's groups."""
    if INPUT_COLUMNS[role] == "id":
        return first.follows(second) is None and second.follows(first) is None
    return any(first.values[row] != second.values[row] for row in first.values.keys() & second.values.keys())
