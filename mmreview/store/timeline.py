"""Who posted what when, for the view over time. It reads no review's words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import exists, select

from mmreview.store.database import Store
from mmreview.store.schema import audits, findings, places, reviews


class Posted(NamedTuple):
    """A review, with its ``rating`` as it was written."""

    review: int
    user: str | None
    item: str | None
    time: float | None
    rating: str | None
    flagged: bool


def timeline(store: Store, among: Sequence[int] | None) -> Iterator[Posted]:
    """Of these reviews or, for None, of all that are current."""
    flags = select(findings.c.review).join(audits).where(findings.c.flagged, audits.c.finished)
    flagged = {review for (review,) in store.select(flags)}
    query = select(reviews.c.id, reviews.c.user, reviews.c.item, reviews.c.time, reviews.c.rating)
    if among is None:
        rows = iter(
            store.select(query.where(exists().where(places.c.review == reviews.c.id, places.c.current)))
        )
    else:
        rows = store.select_among(query, reviews.c.id, among)
    return (Posted._make((*row, row.id in flagged)) for row in rows)
