"""Features on disk, keyed by content, so that nothing is encoded twice."""

import contextlib
import os
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

_FILE_NAME = "features-v1.sqlite"
_KEYS_A_QUERY = 500
_INSERT = (
    "INSERT INTO features VALUES (?, ?) ON CONFLICT (key) "
    "DO UPDATE SET vector = excluded.vector WHERE length(vector) != length(excluded.vector)"
)


def cache_folder() -> Path:
    """The folder named by ``MMREVIEW_CACHE``, else ``~/.cache/mmreview``."""
    return Path(os.environ.get("MMREVIEW_CACHE") or Path.home() / ".cache" / "mmreview").expanduser()


def _is_whole(vector: bytes, crc: int | None) -> bool:
    if crc is not None:
        return zlib.crc32(vector) == crc
    return len(vector) % 4 == 0 and bool(np.isfinite(np.frombuffer(vector, dtype="<f4")).all())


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
            # A table of its own, because the first files of version 1 have no checksums, and still open.
            database.execute("CREATE TABLE IF NOT EXISTS checksums (key BLOB PRIMARY KEY, crc) WITHOUT ROWID")

    def get_many(self, keys: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        """The stored vectors; keys that have none are left out. A damaged vector is removed."""
        found, damaged = {}, []
        with self._transaction() as database:
            for start in range(0, len(keys), _KEYS_A_QUERY):
                some = keys[start : start + _KEYS_A_QUERY]
                query = (
                    "SELECT key, CAST(vector AS BLOB), crc FROM features LEFT JOIN checksums USING (key) "
                    f"WHERE key IN ({','.join('?' * len(some))})"
                )
                for key, vector, crc in database.execute(query, some):
                    if _is_whole(vector, crc):
                        found[key] = np.frombuffer(vector, dtype="<f4").copy()
                    else:
                        damaged.append((key,))
            if damaged:
                database.executemany("DELETE FROM features WHERE key = ?", damaged)
        return found

    def put_many(self, items: Mapping[bytes, np.ndarray]) -> None:
        """Store all of the vectors, flattened, or none. A key keeps its first vector of the same size."""
        rows = [(key, np.asarray(vector, dtype="<f4").tobytes()) for key, vector in items.items()]
        with self._transaction() as database:
            for key, vector in rows:
                if database.execute(_INSERT, (key, vector)).rowcount:
                    database.execute("REPLACE INTO checksums VALUES (?, ?)", (key, zlib.crc32(vector)))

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
