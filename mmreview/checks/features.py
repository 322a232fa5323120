"""The latest features, kept in memory so that what one check has encoded serves the next."""

import contextlib
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar

import numpy as np

from mmreview.model.encoders.store import FeatureStore

_RECENT_BYTES = 64_000_000
_BYTES_AN_ENTRY = 300  # Python's own, for a key and an array
_authors: ContextVar[frozenset[str]] = ContextVar("authors", default=frozenset())


class RecentFeatures:
    """A feature store that keeps the latest vectors in memory, in front of the cache if there is one."""

    def __init__(self, cache: FeatureStore | None) -> None:
        self._cache = cache
        self._recent: OrderedDict[bytes, np.ndarray] = OrderedDict()
        self._size = 0

    @contextlib.contextmanager
    def by(self, users: Iterable[str | None]) -> Iterator[None]:
        """What this thread encodes in the block comes from these authors' reviews, for `FeatureStore.forget`.

        If one of them is unknown, it may come from anyone.
        """
        names = frozenset(user or "" for user in users)
        before = _authors.set(frozenset() if "" in names else names)
        try:
            yield
        finally:
            _authors.reset(before)

    def get_many(self, keys: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        found = {key: self._recent[key] for key in keys if key in self._recent}
        if self._cache and (others := [key for key in keys if key not in found]):
            found |= self._cache.get_many(others)
        self._remember(found)
        return found

    def put_many(self, items: Mapping[bytes, np.ndarray]) -> None:
        if self._cache and items:
            self._cache.put_many(items, _authors.get())
        self._remember({key: np.array(vector, np.float32).ravel() for key, vector in items.items()})

    def _remember(self, items: Mapping[bytes, np.ndarray]) -> None:
        for key, vector in items.items():
            if key not in self._recent:
                self._recent[key] = vector
                self._size += vector.nbytes + _BYTES_AN_ENTRY
            self._recent.move_to_end(key)
        while self._size > _RECENT_BYTES:
            self._size -= self._recent.popitem(last=False)[1].nbytes + _BYTES_AN_ENTRY
