"""Features on disk, keyed by content, so that nothing is encoded twice."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

_FILE_NAME = "features-v1.sqlite"
_KEYS_A_QUERY = 500


def cache_folder() -> Path:
    """The folder named by ``MMREVIEW_CACHE``, else ``~/.cache/mmreview``."""
    return Path(os.environ.get("MMREVIEW_CACHE") or Path.home() / ".cache" / "mmreview").expanduser()


class FeatureStore:
    """Float32 vectors under keys of bytes. Threads and processes may share one, and it can be deleted.

    A key must cover all that its vector depends on: the content, and the encoder.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(folder or cache_folder()) / _FILE_NAME
        with self._transaction() as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, vector BLOB NOT NULL)"
            )

    def get_many(self, keys: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        """The stored vectors; keys that have none are left out."""
        found = {}
        with self._transaction() as database:
            for start in range(0, len(keys), _KEYS_A_QUERY):
                some = keys[start : start + _KEYS_A_QUERY]
                query = f"SELECT key, vector FROM features WHERE key IN ({','.join('?' * len(some))})"
                for key, vector in database.execute(query, some):
                    found[key] = np.frombuffer(vector, dtype="<f4").copy()
        return found

    def put_many(self, items: Mapping[bytes, np.ndarray]) -> None:
        """Store all of the vectors, flattened, or none. A key keeps the first vector that it was given."""
        rows = [(key, np.asarray(vector, dtype="<f4").tobytes()) for key, vector in items.items()]
        with self._transaction() as database:
            database.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", rows)

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.closing(sqlite3.connect(self.path, timeout=120)) as database, database:
                yield database
        except (OSError, sqlite3.DatabaseError) as error:
            raise OSError(
                f"the feature cache {self.path} can't be used ({error}); "
                "free some space, delete it, or set MMREVIEW_CACHE to another folder"
            ) from error
