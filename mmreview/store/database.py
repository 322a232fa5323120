"""Open a store, bring it to today's format, and run transactions on it."""

import contextlib
import errno
import os
import sqlite3
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import sqlalchemy
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Column, Connection, Select, insert

from mmreview.data.writing import batched
from mmreview.model.errors import InputError
from mmreview.store.backends import Postgres, Sqlite, StorePath, backend_at
from mmreview.store.schema import metadata, revisions

AT_ONCE = 500  # values in one query


class StoreError(InputError):
    """The database can't be reached, or refuses what it is asked."""


class Store:
    """A SQLite file, which is made if it is missing, or a PostgreSQL database. Many processes may share one.

    A change is on disk when its transaction ends. Those take turns and are short, so that moderators can
    decide, and reviews can be posted, while an audit runs.

    Attributes:
        name: As it was given, but for a password.
        path: The file, if it is one.
    """

    def __init__(self, path: StorePath, *, durable: bool = True) -> None:
        self.backend: Sqlite | Postgres = backend_at(path)
        self.name, self.path, self.durable = self.backend.name, self.backend.path, durable
        self._engine, self._open = self.backend.engine(durable), threading.local()
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._migrate()
            on_failure.pop_all()

    @classmethod
    def existing(cls, path: StorePath) -> Self:
        if not backend_at(path).exists():
            raise InputError(f"there is no store {path}; `mmreview audit --store` makes one")
        return cls(path)

    @classmethod
    @contextlib.contextmanager
    def at(cls, path: StorePath | None) -> Iterator["Store"]:
        """The store at ``path``, or else one that ends with the block."""
        if path is not None:
            with cls(path) as store:
                yield store
            return
        with (
            tempfile.TemporaryDirectory(prefix="mmreview-") as folder,
            cls(Path(folder, "temporary.store"), durable=False) as store,
        ):
            yield store

    def close(self) -> None:
        self._engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def relative(self, path: StorePath) -> str:
        """A path as it is stored: from a file's folder, so that the two can be moved together."""
        return relative(Path(path), self.path.parent) if self.path else Path(path).resolve().as_posix()

    def absolute(self, path: str) -> Path:
        return Path(os.path.normpath(self.path.parent / path if self.path else path))

    def select(self, query: Select) -> Sequence[Any]:
        with self._connection() as database:
            return database.execute(query).all()

    def select_among(self, query: Select, column: Column, values: Sequence[object]) -> Iterator[Any]:
        """The rows whose ``column`` is one of any number of ``values``."""
        for some in batched(values, AT_ONCE):
            yield from self.select(query.where(column.in_(some)))

    @contextlib.contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction. What the same thread reads and writes meanwhile is a part of it."""
        if outer := getattr(self._open, "connection", None):
            yield outer
            return
        with self._connection() as database:
            self._open.connection = database
            try:
                database.exec_driver_sql(self.backend.begin)
                yield database
                database.exec_driver_sql("COMMIT")
            finally:
                self._open.connection = None
                if not database.invalidated:
                    database.connection.rollback()

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """Audits of exports and erasures take long, and wait for one another. Others go on meanwhile."""
        with self._connection() as database, self.backend.turn(database):
            yield

    def scrub(self) -> None:
        """Write the tables anew, so that no byte of what was deleted is left in their files."""
        with self._connection() as database:
            self.backend.scrub(database)

    @contextlib.contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            outer = getattr(self._open, "connection", None)
            with contextlib.nullcontext(outer) if outer else self._engine.connect() as database:
                yield database
        except sqlalchemy.exc.DBAPIError as error:
            if getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in (
                sqlite3.SQLITE_FULL,
                sqlite3.SQLITE_IOERR,
            ):
                advice = (
                    f"free some space{' and run it again to resume' if self.durable else ', or set TMPDIR'}"
                )
                raise OSError(
                    errno.ENOSPC, f"{self.name} can't be written ({error.orig}); {advice}"
                ) from error
            cause = str(error.orig).partition("\n")[0]
            raise StoreError(f"{self.name}, which keeps the decisions, can't be used: {cause}") from error

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "mmreview.store:migrations")
        known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
        with self._connection() as database:
            if MigrationContext.configure(database).get_current_revision() == known[0]:
                return
        with self.writing() as database:
            config.attributes["connection"] = database
            version = MigrationContext.configure(database).get_current_revision()
            if not sqlalchemy.inspect(database).get_table_names():
                metadata.create_all(database)
                database.execute(insert(revisions), {"number": 0})
                command.stamp(config, "head")
            elif version in known:
                command.upgrade(config, "head")
            elif version and version.isdecimal():
                raise InputError(f"{self.name} is a store of format {version}; upgrade mmreview")
            else:
                raise InputError(f"{self.name} is a database, but no store of mmreview; name another")


def relative(path: Path, folder: Path) -> str:
    path, folder = path.resolve(), folder.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
