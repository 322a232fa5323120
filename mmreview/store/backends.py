"""All that differs between SQLite and PostgreSQL: connecting, locking, and leaving no deleted bytes."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import sqlalchemy
from sqlalchemy import Connection, Engine
from sqlalchemy.dialects import postgresql, sqlite

from mmreview.data.notes import quoting_log
from mmreview.data.replacing import sole_writer
from mmreview.data.writing import check_writable
from mmreview.model.errors import InputError
from mmreview.store.schema import metadata

_SECONDS_TO_WAIT = 600
_SECONDS_TO_CONNECT = 10
_WRITING_LOCK, _TURN_LOCK = 0x6D6D7201, 0x6D6D7202  # advisory locks, which hold within one database
# A transaction begins only where the store says so, to take its lock before it reads.
_OPTIONS = {"isolation_level": "AUTOCOMMIT", "max_overflow": -1, "hide_parameters": True}
_log = quoting_log(__name__)

StorePath: TypeAlias = str | os.PathLike[str]


class Sqlite:
    """``location`` is equal for two names of one store."""

    begin = "BEGIN IMMEDIATE"
    insert = staticmethod(sqlite.insert)
    unreached = "backups, and blocks that the file system has freed"

    def __init__(self, path: StorePath) -> None:
        self.name = os.fspath(path)
        self.location = self.path = Path(path).resolve()

    def exists(self) -> bool:
        return self.path.is_file()

    def engine(self, durable: bool) -> Engine:
        if not self.exists():
            check_writable(self.name).parent.mkdir(parents=True, exist_ok=True)
        url = sqlalchemy.URL.create("sqlite", database=str(self.path))
        engine = sqlalchemy.create_engine(url, connect_args={"timeout": _SECONDS_TO_WAIT}, **_OPTIONS)

        @sqlalchemy.event.listens_for(engine, "connect")
        def configure(connection: sqlite3.Connection, _: object) -> None:
            connection.execute(f"PRAGMA synchronous = {'EXTRA' if durable else 'OFF'}")
            connection.execute("PRAGMA foreign_keys = ON")

        return engine

    def turn(self, database: Connection) -> contextlib.AbstractContextManager[None]:
        return sole_writer(self.path, wait=True)

    def scrub(self, database: Connection) -> None:
        database.exec_driver_sql("VACUUM")


class Postgres:
    """``location`` is the URL without its password."""

    begin = f"BEGIN; SELECT pg_advisory_xact_lock({_WRITING_LOCK})"
    insert = staticmethod(postgresql.insert)
    unreached = "backups, replicas, and PostgreSQL's write-ahead log until that is recycled"
    path = None

    def __init__(self, url: str) -> None:
        try:
            self._url = given = sqlalchemy.make_url(url)
        except (sqlalchemy.exc.ArgumentError, ValueError):
            raise InputError("the store's URL can't be read; write postgresql://USER@HOST/DATABASE") from None
        if given.get_backend_name() not in ("postgresql", "postgres"):
            raise InputError("a store is a SQLite file, as in --store shop.db, or a postgresql:// URL")
        query = given.difference_update_query(["password", "sslpassword"]).query
        public = sqlalchemy.URL.create(
            "postgresql", given.username, None, given.host, given.port, given.database, query
        )
        self.location = self.name = public.render_as_string()

    def exists(self) -> bool:
        """Opening it says so if it does not."""
        return True

    def engine(self, durable: bool) -> Engine:
        query = {"connect_timeout": str(_SECONDS_TO_CONNECT), "client_encoding": "utf8", **self._url.query}
        try:
            return sqlalchemy.create_engine(
                self._url.set(drivername="postgresql+psycopg", query=query), pool_pre_ping=True, **_OPTIONS
            )
        except ImportError:
            raise InputError(
                "a store in PostgreSQL needs its driver; run `pip install '.[postgres]'` in the checkout"
            ) from None

    @contextlib.contextmanager
    def turn(self, database: Connection) -> Iterator[None]:
        if not database.exec_driver_sql(f"SELECT pg_try_advisory_lock({_TURN_LOCK})").scalar():
            _log.warning("Another command is writing %s; waiting for it.", self.name)
            database.exec_driver_sql(f"SELECT pg_advisory_lock({_TURN_LOCK})")
        try:
            yield
        finally:
            database.exec_driver_sql(f"SELECT pg_advisory_unlock({_TURN_LOCK})")

    def scrub(self, database: Connection) -> None:
        """Old rows are copied too while a transaction may still see them, so those are waited for.

        So is one that writes to another of the server's databases, as it holds the vacuum back too.
        """
        older = (
            "SELECT count(*) FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND age(CAST(%s AS xid)) < "
            "GREATEST(age(backend_xid), CASE WHEN datname = current_database() THEN age(backend_xmin) END)"
        )
        now = database.exec_driver_sql("SELECT CAST(xid(pg_current_xact_id()) AS text)").scalar()
        for waited in range(_SECONDS_TO_WAIT):
            if not database.exec_driver_sql(older, (now,)).scalar():
                break
            if waited == 1:
                _log.warning("Waiting for an older transaction on the server of %s to end.", self.name)
            database.exec_driver_sql("SELECT pg_sleep(1)")
        else:
            raise InputError(
                f"a transaction on the server of {self.name} holds erased rows; end it and run this again"
            )
        database.exec_driver_sql(f"VACUUM (FULL) {', '.join(metadata.tables)}")


@sqlalchemy.event.listens_for(metadata, "after_create")
def _keep_no_samples(made: sqlalchemy.MetaData, database: Connection, **_: object) -> None:
    """PostgreSQL's statistics would hold some of the texts and names, out of an erasure's reach."""
    for table in made.sorted_tables if database.dialect.name == "postgresql" else ():
        for column in table.columns:
            if isinstance(column.type, sqlalchemy.Text) and not (column.primary_key or column.index):
                database.exec_driver_sql(f'ALTER TABLE {table} ALTER "{column.name}" SET STATISTICS 0')


def backend_at(location: StorePath) -> Sqlite | Postgres:
    """It opens nothing."""
    if not os.fspath(location):
        raise InputError("the store's name is empty; give one, as in --store shop.db")
    return Postgres(location) if isinstance(location, str) and "://" in location else Sqlite(location)
