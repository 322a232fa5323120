"""What the checks have read in the stored reviews, and the keys that those are filed under."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Text, cast, delete, false, func, insert, select, update

from mmreview.checks.interface import Check
from mmreview.checks.readings import from_json
from mmreview.checks.runner import Read
from mmreview.data.writing import batched
from mmreview.store.database import AT_ONCE, Store
from mmreview.store.schema import filings, places, readings, reviews

_SLOTS = 16  # of a key. With more, the copies of one text cost more to look up, and tell nothing new.
_FILED_AT_ONCE = 5000
_MIX = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing
# What follows the recipe of a reading from a first pass: that its check has yet to sift it, or that it
# doubts it. One that is cleared has `cleared`. A full reading has nothing.
SKIMMED, DOUBTED = " skimmed", " doubted"
RECIPE_SIZE = 24


class Outcomes(NamedTuple):
    """By review, the method of each reading that there is, and the errors of those that have any."""

    methods: dict[int, str]
    errors: dict[int, tuple[str, ...]]


class UnreadRow(NamedTuple):
    number: int
    review: int
    cause: str


def origins(store: Store, numbers: Sequence[int]) -> dict[tuple[int, str], tuple[str, str]]:
    """By review and check, its reading's method, and its recipe with any stage."""
    query = select(*readings.c["review", "check_name", "method", "recipe"])
    return {row[:2]: row[2:] for row in store.select_among(query, readings.c.review, numbers)}


def cleared(threshold: float) -> str:
    return f" below {threshold}"


def stages(store: Store, check: str, numbers: Sequence[int]) -> dict[int, str]:
    """Of those reviews whose reading is from a first pass."""
    query = select(readings.c.review, readings.c.recipe).where(readings.c.check_name == check)
    rows = store.select_among(query, readings.c.review, numbers)
    return {review: stage for review, recipe in rows if (stage := recipe[RECIPE_SIZE:])}


def set_stages(store: Store, check: str, reviews_by_stage: Mapping[str, Iterable[int]]) -> None:
    """All at once, so that a resumed audit reads again what an unbroken one does."""
    bare = func.substr(readings.c.recipe, 1, RECIPE_SIZE, type_=Text)
    with store.writing() as database:
        for stage, numbers in reviews_by_stage.items():
            for some in batched(numbers, AT_ONCE):
                own = (readings.c.check_name == check) & readings.c.review.in_(some)
                database.execute(update(readings).where(own).values(recipe=bare + stage))


def keep_readings(store: Store, check: str, method: str, read: Iterable[tuple[int, str, Read]]) -> None:
    """Each comes after its review and its recipe."""
    rows = [
        {"review": review, "recipe": recipe, "errors": errors or None, "reading": reading}
        | {"check_name": check, "method": method, "filed": reading is None}
        for review, recipe, (reading, errors) in read
    ]
    own = readings.c.review.in_([row["review"] for row in rows]) & (readings.c.check_name == check)
    with store.writing() as database:
        database.execute(delete(readings).where(own))
        database.execute(insert(readings), rows)


def unread_rows(store: Store, audit: int | None) -> list[UnreadRow]:
    """The rows of an audit, by default the latest of an export, of which nothing could be read."""
    latest = select(func.max(places.c.audit)).where(places.c.current, places.c.number > 0)
    query = (
        select(places.c.number, places.c.review, readings.c.errors)
        .select_from(places.join(reviews).join(readings))
        .where(places.c.audit == (audit or store.select(latest)[0][0]), readings.c.errors.is_not(None))
        .where(cast(reviews.c.content, Text) == "{}")
    )
    found = {number: UnreadRow(number, review, errors[0]) for number, review, errors in store.select(query)}
    return sorted(found.values())


def outcomes(store: Store, check: str, numbers: Sequence[int]) -> Outcomes:
    query = select(readings.c.review, readings.c.method, readings.c.reading.is_not(None), readings.c.errors)
    found = Outcomes({}, {})
    for review, method, has_reading, errors in store.select_among(
        query.where(readings.c.check_name == check), readings.c.review, numbers
    ):
        if has_reading:
            found.methods[review] = method
        if errors:
            found.errors[review] = tuple(errors)
    return found


def fetch_readings(store: Store, check: str, numbers: Sequence[int]) -> list[str]:
    query = select(readings.c.review, readings.c.reading).where(readings.c.check_name == check)
    found = dict(store.select_among(query, readings.c.review, numbers))
    return [found[number] for number in numbers]


def comparable(method: str, other: str) -> bool:
    return method.startswith(other) or other.startswith(method)


def unfiled(store: Store, check: str, method: str) -> list[int]:
    """The reviews that audits without memory have left so."""
    query = select(readings.c.review, readings.c.method).join(reviews).where(reviews.c.audited)
    rows = store.select(query.where(readings.c.check_name == check, readings.c.filed == false()))
    return [review for review, own in rows if comparable(method, own)]


def file_readings(store: Store, check: Check, numbers: Iterable[int]) -> None:
    """File these reviews under the check's keys, unless they are."""
    query = select(readings.c.review, readings.c.filed).where(readings.c.check_name == check.name)
    rows = store.select_among(query, readings.c.review, sorted(set(numbers)))
    put = store.backend.insert(filings).on_conflict_do_nothing()
    for some in batched(sorted(review for review, filed in rows if not filed), _FILED_AT_ONCE):
        texts = fetch_readings(store, check.name, some)
        each = [np.fromiter(check.keys(from_json(text, check.reading)), np.int64) for text in texts]
        keys, owners = np.concatenate(each), np.repeat(some, list(map(len, each)))
        slots = ((keys + owners).view(np.uint64) * _MIX >> np.uint64(32)) % _SLOTS
        order = keys.argsort(kind="stable")  # Each page of the table is then written once.
        filed = zip(keys[order].tolist(), slots[order].tolist(), owners[order].tolist(), strict=True)
        with store.writing() as database:
            for batch in batched(filed, _FILED_AT_ONCE):
                database.execute(put, [{"key": key, "slot": slot, "review": one} for key, slot, one in batch])
            for done in batched(some, AT_ONCE):
                own = (readings.c.check_name == check.name) & readings.c.review.in_(done)
                database.execute(update(readings).where(own).values(filed=True))
