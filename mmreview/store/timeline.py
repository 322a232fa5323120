"""Who posted what when, for the view over time. It reads no review's words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import exists, select

from mmreview.store.audits import Place
from mmreview.store.database import Store
from mmreview.store.decisions import Verdict
from mmreview.store.identity import FIELDS, MARK, item_key
from mmreview.store.records import Records
from mmreview.store.reviews import contents
from mmreview.store.schema import audits, decisions, findings, places, reviews
from mmreview.store.stock import stock_of

_TITLES_TRIED = 50  # reviews, since posted ones may come without their listing
_PAGE = (
    500  # reviews in one query; more are slower, as they live long enough to trouble the garbage collector
)
_CONTENT = slice(
    FIELDS.index("time") * MARK.itemsize, None
)  # The marks before it are the ids and the listing.


class Posted(NamedTuple):
    """A review, with its ``rating`` as it was written.

    Attributes:
        verdict: What moderators decided of its flags.
        content: It is the same for an account's review under each variant of a product.
    """

    review: int
    user: str | None
    item: str | None
    time: float | None
    rating: str | None
    flagged: bool
    verdict: Verdict | None
    content: bytes | None


def timeline(store: Store, among: Sequence[int] | None) -> Iterator[Posted]:
    """Of these reviews or, for None, of all that are current."""
    flags = select(findings.c.review).join(audits).where(findings.c.flagged, audits.c.finished).distinct()
    flagged = {review for (review,) in store.select(flags)}
    decided = store.select(flags.where(exists().where(decisions.c.review == findings.c.review)))
    verdicts = {
        one.review: one.verdict for one in Records(store, [Place(review, 0) for (review,) in decided])
    }
    account = stock_of(store).account
    for review, user, item, time, rating, marks in _rows(store, among):
        yield Posted(
            review,
            account(user),
            item,
            time,
            rating,
            review in flagged,
            verdicts.get(review),
            marks[_CONTENT],
        )


def _rows(store: Store, among: Sequence[int] | None) -> Iterator[tuple]:
    query = select(*reviews.c["id", "user", "item", "time", "rating", "marks"])
    if among is not None:
        yield from store.select_among(query, reviews.c.id, among)
        return
    is_current = exists().where(places.c.review == reviews.c.id, places.c.current)
    query, last = query.where(is_current).order_by(reviews.c.id).limit(_PAGE), 0
    while page := store.select(query.where(reviews.c.id > last)):
        yield from page
        last = page[-1].id


def item_title(store: Store, item: str) -> str | None:
    """The latest that its reviews give."""
    query = select(reviews.c.id).where(reviews.c.item_key == item_key(item)).order_by(reviews.c.id.desc())
    latest = contents(store, [review for (review,) in store.select(query.limit(_TITLES_TRIED))])
    return next(filter(None, (latest[review].item_title for review in sorted(latest, reverse=True))), None)
