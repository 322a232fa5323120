"""What a scan has done so far, kept beside its output until that is complete.

The file is JSON Lines: the settings, then one line for each batch. It is only ever appended to or cut
back, so whatever stops a scan leaves whole batches and at most one torn line.
"""

import contextlib
import itertools
import json
import logging
import os
from collections.abc import Generator, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from mmreview.model.errors import InputError
from mmreview.scan.batches import Batch

_FORMAT_VERSION = 1
_log = logging.getLogger(__name__)

Cells = dict[str, Any]


@contextlib.contextmanager
def sole_writer(output: Path) -> Iterator[None]:
    """Refuse a second scan into the same output. The system frees the lock of a process that is killed."""
    output.parent.mkdir(parents=True, exist_ok=True)
    path = output.with_name(f"{output.name}.lock")
    lock = filelock.FileLock(path, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"another scan is writing {output}; wait for it, or name another output") from None
    try:
        yield
    finally:
        with contextlib.suppress(OSError):  # Windows can't remove an open file, and does so on release.
            path.unlink()
        lock.release()


class Journal:
    """The scored batches of one output, in order."""

    def __init__(self, output: Path, settings: Mapping[str, Any]) -> None:
        self.path = output.with_name(f"{output.name}.progress")
        self.rows = 0
        self._settings = {"format_version": _FORMAT_VERSION, **settings}

    def resume(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Keep the recorded batches that still match the input and settings, and return the other batches."""
        self.path.touch()
        with contextlib.closing(self._records()) as records:
            saved, end = next(records, (None, 0))
            if saved != self._settings:
                if saved is not None:
                    changed = ", ".join(
                        key for key, value in self._settings.items() if saved.get(key) != value
                    )
                    _log.warning("The unfinished scan had other settings (%s); starting again.", changed)
                os.truncate(self.path, 0)
                self._write(self._settings)
                return batches
            for (record, position), batch in zip(records, batches, strict=False):
                if record.get("digest") != batch.digest:
                    _log.warning("The input has changed; scoring again from row %d.", self.rows + 1)
                    batches = itertools.chain([batch], batches)
                    break
                self.rows, end = self.rows + len(batch.items), position
        os.truncate(self.path, end)
        if self.rows:
            _log.info("Resuming after row %d.", self.rows)
        return batches

    def append(self, digest: str, cells: list[Cells]) -> None:
        self._write({"digest": digest, "cells": cells})
        self.rows += len(cells)

    def __iter__(self) -> Iterator[Cells]:
        for record, _ in itertools.islice(self._records(), 1, None):
            yield from record["cells"]

    def _write(self, record: Mapping[str, Any]) -> None:
        with self.path.open("ab") as file:
            file.write(json.dumps(record, separators=(",", ":")).encode() + b"\n")

    def _records(self) -> Generator[tuple[dict[str, Any], int], None, None]:
        """Each whole line up to the first damaged one, with the position of its end."""
        with self.path.open("rb") as file:
            for line in file:
                try:
                    record = json.loads(line)
                except ValueError:
                    return
                if not line.endswith(b"\n") or not isinstance(record, dict):
                    return
                yield record, file.tell()
