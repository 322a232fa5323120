"""Features on disk, keyed by content, so that nothing is encoded twice."""

import contextlib
import hashlib
import os
import sqlite3
import unicodedata
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ..errors import InputError

_FILE_NAME = "features-v1.sqlite"
_DEFAULT_MEGABYTES = 5000
_FULL, _OVERSIZED = 0.9, 1.1  # shares of the limit: what is kept of a full cache, and a file to rewrite
_KEYS_A_QUERY = 500
_OLDEST_AT_ONCE = 32
# A file of version 1 may have only the first table, and saved models' own code writes to the first two.
_TABLES = (
    "features (key BLOB PRIMARY KEY, vector BLOB NOT NULL)",
    "checksums (key BLOB PRIMARY KEY, crc) WITHOUT ROWID",
    "origins (key BLOB PRIMARY KEY, batch BLOB NOT NULL) WITHOUT ROWID",
    "batches (batch BLOB PRIMARY KEY, authors BLOB NOT NULL)",  # their hashes, end to end
)
_INSERT = (
    "INSERT INTO features VALUES (?, ?) ON CONFLICT (key) "
    "DO UPDATE SET vector = excluded.vector WHERE length(vector) != length(excluded.vector)"
)


def cache_folder() -> Path:
    """The folder named by ``MMREVIEW_CACHE``, else ``~/.cache/mmreview``."""
    return Path(os.environ.get("MMREVIEW_CACHE") or Path.home() / ".cache" / "mmreview").expanduser()


def _size_limit() -> int:
    """In bytes."""
    megabytes = os.environ.get("MMREVIEW_CACHE_MB", "").strip() or str(_DEFAULT_MEGABYTES)
    if not megabytes.isdecimal() or not int(megabytes):
        raise InputError(
            f"MMREVIEW_CACHE_MB is {megabytes!r}; give the feature cache's limit as a whole number of "
            f"megabytes from 1, such as {_DEFAULT_MEGABYTES}"
        )
    return int(megabytes) * 1_000_000


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:8]


def _author(user: str) -> bytes:
    """Equal for the ways in which exports write one name, as removing too much only costs time."""
    name = "".join(unicodedata.normalize("NFKC", user).casefold().split()).lstrip("0")
    return _digest(name.encode(errors="replace"))


def _is_whole(vector: bytes, crc: int | None) -> bool:
    if crc is not None:
        return zlib.crc32(vector) == crc
    return len(vector) % 4 == 0 and bool(np.isfinite(np.frombuffer(vector, dtype="<f4")).all())


def _size(database: sqlite3.Connection) -> tuple[int, int]:
    """The bytes in use, and those of the file."""
    pages, free, page = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * page, pages * page


def _remove(database: sqlite3.Connection, keys: Iterable[tuple[bytes]]) -> int:
    rows = list(keys)
    for table in ("features", "checksums", "origins") if rows else ():
        database.executemany(f"DELETE FROM {table} WHERE key = ?", rows)
    return len(rows)


class FeatureStore:
    """Float32 vectors under keys of bytes. Threads and processes may share one, and it can be deleted.

    A key must cover all that its vector depends on: the content, and the encoder. When the file
    reaches ``MMREVIEW_CACHE_MB`` megabytes, the oldest vectors make room.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(folder or cache_folder()) / _FILE_NAME
        self._limit = _size_limit()
        with self._transaction() as database:
            for table in _TABLES:
                database.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            self._keep_to_limit(database)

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
            _remove(database, damaged)
        return found

    def put_many(self, items: Mapping[bytes, np.ndarray], authors: Collection[str] = ()) -> None:
        """Store all of the vectors, flattened, or none. A key keeps its first vector of the same size.

        ``authors`` are all those whose reviews the vectors may come from, if that is known.
        """
        rows = [(key, np.asarray(vector, dtype="<f4").tobytes()) for key, vector in items.items()]
        hashes = b"".join(sorted(map(_author, authors)))
        batch = _digest(hashes)
        with self._transaction() as database:
            if hashes:
                database.execute("INSERT OR IGNORE INTO batches VALUES (?, ?)", (batch, hashes))
            for key, vector in rows:
                if database.execute(_INSERT, (key, vector)).rowcount:
                    database.execute("REPLACE INTO checksums VALUES (?, ?)", (key, zlib.crc32(vector)))
                    if hashes:
                        database.execute("REPLACE INTO origins VALUES (?, ?)", (key, batch))
            self._keep_to_limit(database)

    def forget(self, user: str) -> int:
        """Erase the vectors that were put with this author, or with none, and return their number.

        The file is then written anew, so that nothing of them, or of the name's hash, stays in its pages.
        """
        with self._transaction() as database:
            database.execute("PRAGMA secure_delete = ON")
            database.execute("DELETE FROM batches WHERE instr(authors, ?)", (_author(user),))
            others = "SELECT key FROM origins JOIN batches USING (batch)"
            removed = database.execute(f"DELETE FROM features WHERE key NOT IN ({others})").rowcount
            for table in ("checksums", "origins"):
                database.execute(f"DELETE FROM {table} WHERE key NOT IN (SELECT key FROM features)")
            database.commit()
            database.execute("VACUUM")
        return removed

    def _keep_to_limit(self, database: sqlite3.Connection) -> None:
        """New vectors reuse the pages of removed ones, so the file is seldom written anew."""
        used, size = _size(database)
        if used > self._limit:
            oldest = f"SELECT key FROM features ORDER BY rowid LIMIT {_OLDEST_AT_ONCE}"
            while _size(database)[0] > _FULL * self._limit and _remove(database, database.execute(oldest)):
                pass
            database.execute("DELETE FROM batches WHERE batch NOT IN (SELECT batch FROM origins)")
        if size > _OVERSIZED * self._limit:
            database.commit()
            database.execute("VACUUM")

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
