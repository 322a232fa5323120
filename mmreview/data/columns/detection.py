"""Choose the column for each of a review's parts.

Its content says which parts a column may be, and fitted weights say how likely each is. The likeliest
pair of part and column is then settled first.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from mmreview.data.columns.fields import ANY_LANGUAGE, BOXES, INPUT_COLUMNS, Column, Keys
from mmreview.data.columns.headings import roles
from mmreview.data.columns.joining import joined
from mmreview.data.columns.samples import Sample
from mmreview.data.columns.standings import LIKELY, POSSIBLE, SHARED, Standings
from mmreview.data.columns.weighing import Weights

SOURCE_SUFFIX = "_source"  # `fetch_photos` keeps a photo column's URLs under its name plus this.
_SOURCE = re.compile(rf"(.*){SOURCE_SUFFIX}(_\d+)?")
_WORTH_A_STOP = ("text", "rating", "user", "item")
_TIED, _CLEAR = 0.4, 1.0  # in log odds


@dataclass(frozen=True)
class Choice:
    """The ``column`` of an input, if any. Otherwise the ``others`` that look like it, which may be tied."""

    column: Column | None
    others: tuple[Column, ...] = ()
    is_tied: bool = False
    is_guess: bool = False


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
    standings, chosen = Standings(_contenders(samples), rows, weights), {}

    def settle(role: str, choice: Choice) -> None:
        chosen[role] = choice
        columns = filter(None, (choice.column, *choice.others))
        parts = [samples[keys] for column in columns for keys in column.places]
        if role != "text" or not any(BOXES.keys() & roles(one.name) for one in parts[1:]):
            standings.take(role, parts)  # Boxes that are joined as the text are still read apart.

    for role, column in given.items():
        settle(role, Choice(column))
    own = {role: samples[column.places[0]] for role, column in named.items()}
    own = {role: one for role, one in own.items() if standings.is_free(role, one) and not one.holds_avatars}
    if item := given.get("item") or named.get("item"):
        standings.compare_with(samples[item.places[0]])
    elif items := standings.likely("item"):
        standings.compare_with(items[0])

    for role in [role for role in own if _keeps_its_name(standings, role, own)]:
        settle(role, Choice(named[role]))
    if "image" in own and "image" in chosen:
        settle("image", Choice(joined(standings, "image", own["image"], [])))
    while first := _likeliest(standings, [role for role in INPUT_COLUMNS if role not in chosen]):
        settle(first, _choose(standings, first))
    for role in INPUT_COLUMNS:
        if role not in chosen and role in own and standings.is_free(role, own[role]):
            settle(role, Choice(named[role]))  # Nothing better was found.
    return {role: chosen.get(role) or _passed_over(standings, role) for role in INPUT_COLUMNS}


def _contenders(samples: Mapping[Keys, Sample]) -> list[Sample]:
    """Not the empty ones, the addresses of fetched photos, or a single language of a translated text."""
    sources = {
        keys for keys in samples if (name := _SOURCE.fullmatch(str(keys[0]))) and (name[1],) in samples
    }
    translated = {keys[:-1] for keys, one in samples.items() if keys[-1] == ANY_LANGUAGE and one.words > 1}
    return [
        sample
        for keys, sample in samples.items()
        if sample.texts and keys not in sources and (keys[-1] == ANY_LANGUAGE) == (keys[:-1] in translated)
    ]


def _keeps_its_name(standings: Standings, role: str, own: Mapping[str, Sample]) -> bool:
    """It competes with the others if it is empty or unreadable, or may describe the item."""
    sample = own[role]
    if role in ("rating", "time") and role not in sample.may_be:
        return sample.shapes["integer"] + sample.shapes["decimal"] > 0
    if all(value.is_record for value in sample.values.values()) or (role == "rating" and sample.holds_thumbs):
        return False
    odds = standings.odds.get(sample, {})
    if "item" in own or role not in sample.may_be or odds.get(role, POSSIBLE) > LIKELY:
        return True
    if role in ("image", "rating"):
        return not any(standings.is_sure(role, other) for other in standings.likely(role))
    may_give_way = role == "title" or (role == "id" and sample.repeats > 0)
    is_listing = may_give_way and any(odds.get(other, LIKELY) > LIKELY for other in SHARED)
    # A table that has our names for its other inputs means `title` and `id` as we do.
    found = [one for part in ("text", "rating", "item", *BOXES) for one in standings.likely(part)[:1]]
    return not (is_listing and any(one not in own.values() for one in found))


def _likeliest(standings: Standings, open_roles: list[str]) -> str | None:
    odds = {role: standings.odds[found[0]][role] for role in open_roles if (found := standings.likely(role))}
    return max(odds, key=odds.__getitem__, default=None)


def _choose(standings: Standings, role: str) -> Choice:
    best, *others = standings.likely(role)
    column = joined(standings, role, best, others)
    rivals = [
        one
        for one in (others if role in _WORTH_A_STOP else ())
        if one.keys not in column.places
        and _is_rival(standings, role, best, one)
        and _differ(role, best, one)
    ]
    if rivals:
        tied = [Column.of([one.keys]) for one in standings.samples if one is best or one in rivals]
        return Choice(None, tuple(tied), is_tied=True)
    is_clear = standings.is_sure(role, best) or (
        standings.odds[best][role] > _CLEAR and not best.name.unknown
    )
    return Choice(column, is_guess=not is_clear)


def _is_rival(standings: Standings, role: str, best: Sample, other: Sample) -> bool:
    if role == "text" and best.name.kind is None and other.name.kind is None:  # Two boxes of a form, perhaps.
        return 3 * other.words > best.words and 2 * len(other.values) > len(best.values)
    least = LIKELY if _are_synonyms(best, other) else max(standings.odds[best][role] - _TIED, LIKELY)
    is_equal = standings.preference(role, other) == standings.preference(role, best)
    return is_equal and standings.odds[other][role] > least


def _are_synonyms(first: Sample, second: Sample) -> bool:
    """Whether their headings give no ground to prefer one."""
    names = first.name, second.name
    forms = {(one.owner, one.owner_tier, one.kind, len(one.words)) for one in names}
    return len(forms) == 1 and not any(one.unknown for one in names)


def _differ(role: str, first: Sample, second: Sample) -> bool:
    """Whether it matters which is taken. Of two ids it does not, if one only splits the other's groups."""
    if INPUT_COLUMNS[role] == "id":
        return first.follows(second) is None and second.follows(first) is None
    return any(first.values[row] != second.values[row] for row in first.values.keys() & second.values.keys())


def _passed_over(standings: Standings, role: str) -> Choice:
    """Also those that have a rating's or a time's heading, but whose cells can't be read."""
    unread = [
        one
        for one in (standings.samples if role in ("rating", "time") else ())
        if role not in one.may_be and roles(one.name) == [role] and standings.is_free(role, one)
    ]
    return Choice(None, tuple(Column.of([one.keys]) for one in (*standings.likely(role, POSSIBLE), *unread)))
