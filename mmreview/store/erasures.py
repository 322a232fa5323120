"""Which rows of an old file are erased reviews. All that is kept of one is a hash of its name and text."""

import hashlib

import numpy as np
from sqlalchemy import delete, select

from mmreview.data.writing import batched
from mmreview.store.database import AT_ONCE, Store
from mmreview.store.identity import FIELDS
from mmreview.store.schema import erasures


def note_erased(store: Store, marks: np.ndarray) -> None:
    with store.writing() as database:
        put = store.backend.insert(erasures).on_conflict_do_nothing()
        database.execute(put, [{"digest": digest} for digest in _digests(marks)])


def note_returned(store: Store, marks: np.ndarray) -> None:
    """An export or a request has these reviews, so they are stored like any other."""
    with store.writing() as database:
        for some in batched(_digests(marks), AT_ONCE):
            database.execute(delete(erasures).where(erasures.c.digest.in_(some)))


def has_erased(store: Store) -> bool:
    return bool(store.select(select(erasures).limit(1)))


def are_erased(store: Store, marks: np.ndarray) -> np.ndarray:
    return np.isin(_digests(marks), [digest for (digest,) in store.select(select(erasures))])


def _digests(marks: np.ndarray) -> list[int]:
    pairs = marks[:, [FIELDS.index("user"), FIELDS.index("text")]]
    return [int.from_bytes(hashlib.sha256(pair.tobytes()).digest()[:8], signed=True) for pair in pairs]
