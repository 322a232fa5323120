"""Erase one customer's reviews, and what other rows say of them."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, delete, select, update

from mmreview.data.writing import batched
from mmreview.store.audits import places_of, revise
from mmreview.store.database import AT_ONCE, Store
from mmreview.store.decisions import ANY_CODE
from mmreview.store.identity import name_key
from mmreview.store.outputs import keep_output, outputs_of
from mmreview.store.reviews import contents
from mmreview.store.schema import decisions, files, filings, findings, places, readings, reviews

_REASON = "It was flagged for what it has in common with a review that has since been erased."
_NAME = "[erased]"


@dataclass(frozen=True)
class Erased:
    """``files`` are the customer's photos, and all that was read or written since their first review came."""

    reviews: int
    decisions: int
    files: list[Path]


def reviews_by(store: Store, user: str) -> dict[int, float | None]:
    """In all their versions, each with its arrival."""
    query = select(reviews.c.id, reviews.c.arrival).where(reviews.c.user_key == name_key(user))
    return dict(map(tuple, store.select(query.where(reviews.c.user == user))))


def erase(store: Store, user: str) -> Erased:
    """Other customers' flags and decisions stay. The bytes are gone only after `Store.scrub`."""
    with store.writing() as database:
        gone = reviews_by(store, user)
        since = min((int(arrival or 0) for arrival in gone.values()), default=0)
        paths = [
            *database.scalars(select(files.c.path).where(files.c.revision >= since).order_by(files.c.path))
        ]
        paths += [
            photo.path for one in contents(store, list(gone)).values() for photo in one.image if photo.path
        ]
        _mark_in_outputs(store, gone)
        decided = 0
        for some in batched(gone, AT_ONCE):
            decided += database.execute(delete(decisions).where(decisions.c.review.in_(some))).rowcount
            for column in (
                filings.c.review,
                findings.c.review,
                places.c.review,
                readings.c.review,
                reviews.c.id,
            ):
                database.execute(delete(column.table).where(column.in_(some)))
        _remove_mentions(database, gone, user)
        revise(database)
    return Erased(len(gone), decided, list(map(store.absolute, dict.fromkeys(paths))))


def _mark_in_outputs(store: Store, gone: Collection[int]) -> None:
    for output in outputs_of(store).values():
        if numbers := [one.number for one in places_of(store, output.audit) if one.review in gone]:
            cells = {review: own for review, own in output.cells.items() if review not in gone}
            keep_output(store, replace(output, cells=cells, erased=(*output.erased, *numbers)))


def _remove_mentions(database: Connection, gone: Collection[int], user: str) -> None:
    """A reason that names other reviews lists them. Notes, and reasons read from a table, are searched."""
    name = re.compile(
        rf"(?<!\w){'user ' * user.isdigit()}{re.escape(user[:40])}({re.escape(user[40:])})?(?!\w)", re.I
    )

    def cleaned(fields: dict[str, Any], code: str) -> dict[str, Any]:
        if any(other in gone for other in fields.get("others", ())):
            others = [other for other in fields["others"] if other not in gone]
            fields = fields | {"reason": _REASON, "others": others}
        if any(source in gone for source, _ in fields.get("sources", ())):
            fields = fields | {"sources": []}
        if code == ANY_CODE and fields.get("reason"):
            fields = fields | {"reason": name.sub(_NAME, fields["reason"])}
        return fields

    for table, column in ((findings, findings.c.details), (decisions, decisions.c.grounds)):
        for row in database.execute(
            select(*table.primary_key, table.c.code.label("kind"), column).where(column.is_not(None))
        ).all():
            if (fields := cleaned(row[-1], row.kind)) != row[-1]:
                own = (key == value for key, value in zip(table.primary_key, row, strict=False))
                database.execute(update(table).where(*own).values({column: fields}))
    for number, note in database.execute(
        select(decisions.c.id, decisions.c.note).where(decisions.c.note != "")
    ).all():
        if name.search(note):
            database.execute(
                update(decisions).where(decisions.c.id == number).values(note=name.sub(_NAME, note))
            )
