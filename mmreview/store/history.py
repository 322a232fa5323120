"""The reviews that a store holds beside an audit's own, as a check asks for them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import ColumnElement, exists, select

from mmreview.checks.cleaning.stock import Stock
from mmreview.checks.readings import Posting, Stored
from mmreview.store.audits import flags_of
from mmreview.store.database import Store
from mmreview.store.identity import item_key
from mmreview.store.reviews import stored_mark
from mmreview.store.schema import filings, findings, places, reviews


class StoredHistory:
    """A `History`, for one check. Each question takes a look into an index, whatever the store's size.

    Args:
        own: The reviews of the ``audit``.
        edited: Those that it has later versions of.
    """

    def __init__(
        self,
        store: Store,
        check: str,
        audit: int,
        own: Collection[int],
        edited: Collection[int],
        room: int,
        stock: Stock,
    ) -> None:
        self._account = stock.account
        self._store, self._check, self._own, self._edited, self.room = store, check, own, edited, room
        self._other = ~exists().where(places.c.audit == audit, places.c.review == reviews.c.id)

    def __bool__(self) -> bool:
        return bool(self._store.select(select(reviews.c.id).where(self._other).limit(1)))

    def latest(self, count: int) -> list[Stored]:
        return self._latest(count)

    def of_item(self, item: str, count: int) -> list[Stored]:
        return self._latest(count, reviews.c.item_key == item_key(item))

    def of_user(self, user: str, count: int) -> list[Stored]:
        return self._latest(count, reviews.c.user_mark == stored_mark(user))

    def doubts(self, users: Iterable[str]) -> dict[str, float]:
        query = select(reviews.c.user, findings.c.conflict, findings.c.check_name).join(findings)
        keys, found = list(map(stored_mark, users)), defaultdict[str, float](float)
        for user, conflict, check in self._store.select_among(query, reviews.c.user_mark, keys):
            found[user] = max(found[user], conflict * (check == self._check))
        return found

    def filed_under(self, keys: Iterable[int]) -> dict[int, list[int]]:
        query, found = select(filings.c.key, filings.c.review), defaultdict(list)
        for key, review in self._store.select_among(query, filings.c.key, sorted(set(keys))):
            if review not in self._own:
                found[key].append(review)
        return found

    def involved(self) -> set[int]:
        """Those that the check's flags on the audit's own reviews have named so far."""
        return set().union(*flags_of(self._store, self._check, sorted(self._own)).values())

    def _latest(self, count: int, *among: ColumnElement[bool]) -> list[Stored]:
        query = select(reviews.c.id, reviews.c.user, reviews.c.item).where(
            *among, reviews.c.audited, ~reviews.c.superseded, self._other
        )
        rows = self._store.select(query.order_by(reviews.c.id.desc()).limit(count))
        return [
            Stored(one.id, self._account(one.user), one.item) for one in rows if one.id not in self._edited
        ]


def postings_of(store: Store, numbers: Sequence[int], stock: Stock) -> dict[int, Posting]:
    query = select(*reviews.c["id", "user", "item", "since", "arrival", "replaces", "superseded"])
    return {
        row.id: Posting(
            stock.account(row.user),
            row.item,
            row.since,
            row.arrival,
            row.replaces is not None,
            row.superseded,
        )
        for row in store.select_among(query, reviews.c.id, numbers)
    }
