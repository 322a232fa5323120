"""Join a chosen column with those that complete it: further photos, other languages, a guest's name."""

import re
from collections import defaultdict
from collections.abc import Sequence

from mmreview.data.columns.fields import INPUT_COLUMNS, Column, is_guest
from mmreview.data.columns.samples import LANGUAGE, Sample
from mmreview.data.columns.standings import SURE, Standings

_LAST_LANGUAGE = re.compile(rf"[._/ -]{LANGUAGE.pattern}$")
_STAND_INS = 2


def joined(standings: Standings, role: str, best: Sample, others: Sequence[Sample]) -> Column:
    """``others`` are the columns that are likely too."""
    if role == "image":
        places = [sample.keys for sample in _photos(standings, best, others)]
        return Column.of(places, "list" if places[1:] or places[0][1:] else "first")
    if role == "user":
        return Column.of([one.keys for one in (best, *_stand_ins(standings.rows, best, others))], "person")
    return Column.of([sample.keys for sample in _alternatives(standings, role, best, others)])


def _alternatives(standings: Standings, role: str, best: Sample, others: Sequence[Sample]) -> list[Sample]:
    """With the columns that some rows fill in its place, such as one for each language."""

    def stem(sample: Sample) -> str:
        return _LAST_LANGUAGE.sub("", Column.of([sample.keys]))

    parts, free = [best], standings.free(role) if INPUT_COLUMNS[role] != "id" else []
    for sample in (one for one in free if one in others or stem(one) == stem(best)):
        if all(sample.values.keys().isdisjoint(part.values) for part in parts):
            parts.append(sample)
    return [sample for sample in free if sample in parts] if parts[1:] else parts


def _photos(standings: Standings, best: Sample, others: Sequence[Sample]) -> list[Sample]:
    """With the review's other photos, but only one of the columns that hold a photo in several sizes."""
    free = standings.free("image")
    more = [one for one in others if standings.odds[one]["image"] > SURE and _are_other_photos(one, best)]
    stems = list(dict.fromkeys(one.name.stem for one in (*free, best) if one is best or one in more))
    forms = defaultdict(list)
    for sample in dict.fromkeys([best, *free]):
        if sample.name.stem in stems:
            forms[stems.index(sample.name.stem), _numbers(sample)].append(sample)

    def rank(sample: Sample) -> tuple[int, int, bool]:
        photos = [photo for value in sample.values.values() for photo in value.photos]
        return sample.name.size, -len(photos), any("//" in photo for photo in photos)

    return [min(forms[key], key=rank) for key in sorted(forms)]


def _are_other_photos(sample: Sample, best: Sample) -> bool:
    """Copies of the same photos, in another size or form, are in just the same rows."""
    return sample.values.keys() != best.values.keys()


def _numbers(sample: Sample) -> tuple[int, ...]:
    """Which photo of several a column holds. A size in pixels is no such number."""
    numbers = re.findall(r"(?<![\dx])\d{1,2}(?![\dx])", ".".join(map(str, sample.keys)))
    return tuple(map(int, numbers))


def _stand_ins(rows: int, best: Sample, others: Sequence[Sample]) -> list[Sample]:
    """Guests share one id or have none, so their e-mail address or name stands in for it."""
    guests = [row for row in range(rows) if row not in best.values or is_guest(best.values[row].text)]
    others = [one for one in others if one.name.kind not in ("id", "code", "link")]
    # An id of 0 that always has the same address is somebody's real id.
    is_one = len(guests) > 0 and all(row in best.values for row in guests)
    is_one = is_one and all(len({one.values.get(row) for row in guests}) == 1 for one in others)
    may_have_guests = guests or rows >= len(best.values) > 100
    return others[:_STAND_INS] if may_have_guests and not is_one else []
