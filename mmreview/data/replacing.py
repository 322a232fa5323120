"""Replace files and folders whole or not at all, with one writer of each at a time."""

import contextlib
import errno
import itertools
import os
import shutil
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import filelock

from mmreview.data.notes import quoting_log
from mmreview.model.errors import InputError
from mmreview.model.swapping import finish_swap, staged, swap

_NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP)  # Some network disks have none, and are written without.
_log = quoting_log(__name__)


class _Claim(NamedTuple):
    lock_file: Path
    process: int
    thread: int


_held: set[_Claim] = set()


@contextlib.contextmanager
def sole_writer(path: Path, *, wait: bool = False) -> Iterator[None]:
    """Keep other threads and processes from writing ``path``. The system frees a killed process's lock.

    A second writer is refused, or with ``wait`` it is told so once and waits. One in the same thread is
    always refused, as it would wait for ever; `replacing` and `writer_turn` may be used inside the block.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    claim = _claim(path)
    lock = filelock.FileLock(claim.lock_file)
    busy = InputError(f"another command is writing {path}; wait for it, or name another output")
    if claim in _held:
        raise busy
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        if not wait:
            raise busy from None
        _log.warning("Another command is writing %s; waiting for it.", path)
        lock.acquire()
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
    try:
        _held.add(claim)
        yield
    finally:
        _held.discard(claim)
        # The file goes while it is still locked. filelock lets go of a file that has no name and tries
        # again, so a waiter can't hold the old one while a newcomer holds the next.
        with contextlib.suppress(OSError):  # Windows can't remove an open file, and does so on release.
            claim.lock_file.unlink()
        lock.release()


def writer_turn(path: Path) -> contextlib.AbstractContextManager[None]:
    """Wait to be the `sole_writer` of ``path``, unless this thread already is."""
    return contextlib.nullcontext() if _claim(path) in _held else sole_writer(path, wait=True)


def _claim(path: Path) -> _Claim:
    return _Claim(path.parent.resolve() / f".{path.name}.lock", os.getpid(), threading.get_ident())


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of ``path`` once the block has ended well and the bytes are on disk.

    Writers of one path take turns, so scratch files can have fixed names and a killed writer's are cleared.
    """
    partial = path.with_name(f"{path.name}.partial")
    with writer_turn(path):
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            with _keeping(partial, path):
                partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextlib.contextmanager
def replacing_files(*paths: Path) -> Iterator[list[IO[bytes]]]:
    """`replacing`, for files that belong together in a folder that is not ours to replace.

    Old and new ones are never there side by side, and the first path is there only when all are.
    """
    for path in paths:
        check_closed(path)
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(replacing(path)) for path in paths]
        yield files
        for file in files:
            file.flush()
            os.fsync(file.fileno())
        for path in paths:
            path.unlink(missing_ok=True)


@contextlib.contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """An empty folder that takes the place of ``folder`` once the block has ended well."""
    new = staged(folder)

    def clear() -> None:
        finish_swap(folder)
        if folder.exists() or not new.with_name("old").exists():  # Else these are the only copies.
            _remove_folder(new.parent)

    with writer_turn(folder):
        clear()
        try:
            new.mkdir(parents=True)
            yield new
            with _keeping(new, folder):
                swap(folder)
        finally:
            clear()


def check_closed(path: Path) -> None:
    """Refuse a file that Windows would not replace, as when Excel has it open.

    Not for a SQLite file: closing one frees all of this process's locks on it.
    """
    if path.is_file() and (os.access(path, os.W_OK) or sys.platform == "win32"):
        try:
            path.open("r+b").close()
        except PermissionError as error:
            raise InputError(
                f"{path} is open in another program, or is read-only; close it, or name another output"
            ) from error


@contextlib.contextmanager
def _keeping(finished: Path, path: Path) -> Iterator[None]:
    """If ``path`` was opened meanwhile and can't be replaced, the finished work gets a name beside it."""
    try:
        yield
    except PermissionError as error:
        stem, dot, suffixes = path.name.partition(".")
        names = (path.with_name(f"{stem}-{number}{dot}{suffixes}") for number in itertools.count(2))
        kept = finished.rename(next(name for name in names if not os.path.lexists(name)))
        raise InputError(
            f"{path} is open in another program, so the new one is saved as {kept}; "
            "to replace it, close it and run the command again"
        ) from error


def _remove_folder(folder: Path) -> None:
    """Also where it holds copies of read-only folders."""
    for inner, _, _ in os.walk(folder):
        with contextlib.suppress(OSError):
            Path(inner).chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


def stamp_of(path: Path) -> str:
    """It changes whenever the file is saved, and is empty if the file is missing or empty."""
    facts = path.stat() if path.is_file() else None
    return f"{facts.st_size} {facts.st_mtime_ns}" if facts and facts.st_size else ""
