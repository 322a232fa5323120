"""What audits have learnt to be the platform's. It is kept as hashes, without words or names."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import delete, insert, select

from mmreview.checks.cleaning.stock import Stock
from mmreview.data.writing import batched
from mmreview.store.database import AT_ONCE, Store
from mmreview.store.schema import stock


def stock_of(store: Store) -> Stock:
    keys = defaultdict(list)
    for kind, key in store.select(select(stock)):
        keys[kind].append(key)
    return Stock(**{kind: frozenset(own) for kind, own in keys.items()})


def keep_stock(store: Store, learnt: Stock) -> None:
    """In place of what was kept."""
    rows = [{"kind": kind, "key": key} for kind, keys in vars(learnt).items() for key in sorted(keys)]
    with store.writing() as database:
        database.execute(delete(stock))
        if rows:
            database.execute(insert(stock), rows)


def drop_stock(store: Store, keys: Collection[int]) -> None:
    with store.writing() as database:
        for some in batched(keys, AT_ONCE):
            database.execute(delete(stock).where(stock.c.key.in_(some)))
