"""What a command shows: results on stdout, and notices on stderr."""

import contextlib
import io
import logging
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, TextIO

from mmreview.data.notes import notes_log
from mmreview.model.errors import printable


class _Inert:
    """A stream that passes on no control codes but tabs and line breaks."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return self._stream.write(printable(text, keep="\t\n"))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _InertFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record), keep="\n")


@contextlib.contextmanager
def terminal() -> Iterator[None]:
    """Print mmreview's notices on stderr, and let nothing that is printed steer the terminal."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # reviews hold characters that a terminal may lack
        sys.stdout.reconfigure(errors="backslashreplace")
    log, handler = logging.getLogger("mmreview"), logging.StreamHandler()
    handler.setFormatter(_InertFormatter())
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        with contextlib.redirect_stdout(_Inert(sys.stdout)):
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextlib.contextmanager
def notes_once() -> Iterator[Callable[[object], None]]:
    """Gives what prints a result that has its tables' notes, which a terminal is then not shown on stderr.

    A warning that the result lacks, or that a failure kept from being printed, still is.
    """
    held: list[logging.LogRecord] = []

    def hold(record: logging.LogRecord) -> bool:
        held.append(record)
        return False

    def release(shown: str = "") -> None:
        notes_log.removeFilter(hold)
        for record in held:
            if record.levelno > logging.INFO and record.getMessage() not in shown:
                notes_log.handle(record)
        held.clear()

    def show(result: object) -> None:
        release(text := str(result))
        print(text)

    if _is_read_with_results():
        notes_log.addFilter(hold)
    try:
        yield show
    finally:
        release()


def _is_read_with_results() -> bool:
    """Whether stderr is a terminal, or goes where stdout does."""
    try:
        return sys.stderr.isatty() or os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except (OSError, ValueError):
        return False
