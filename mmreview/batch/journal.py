"""What a scan or an audit has done so far, kept beside its output until that is complete.

The file is JSON Lines: the settings, then one line for each batch, each as ``[CRC-32, record]``. It is only
ever appended to or cut back, so whatever stops a run leaves whole batches and at most one torn line.
"""

import contextlib
import itertools
import json
import logging
import os
import zlib
from collections.abc import Generator, Iterator, Mapping
from pathlib import Path

from mmreview.batch.batches import Batch, Cells

_FORMAT_VERSION = 2
_log = logging.getLogger(__name__)


class Journal:
    """The scored batches of one output, in order."""

    def __init__(self, output: Path, settings: Mapping[str, object]) -> None:
        self.path = self.path_of(output)
        self.rows = 0
        self._settings = {"format_version": _FORMAT_VERSION, **settings}

    @staticmethod
    def path_of(output: Path) -> Path:
        return output.with_name(f"{output.name}.progress")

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
                    _log.warning("The unfinished run had other settings (%s); starting again.", changed)
                os.truncate(self.path, 0)
                self._write(self._settings)
                return batches
            for (record, position), batch in zip(records, batches, strict=False):
                if record["digest"] != batch.digest:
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

    def _write(self, record: Mapping[str, object]) -> None:
        with self.path.open("ab") as file:
            file.write(_line(json.dumps(record, separators=(",", ":")).encode()))

    def _records(self) -> Generator[tuple[Cells, int], None, None]:
        """Each whole line up to the first damaged one, with the position of its end."""
        with self.path.open("rb") as file:
            for line in file:
                content = line.partition(b",")[2][:-2]
                if line != _line(content):
                    return
                yield json.loads(content), file.tell()


def _line(content: bytes) -> bytes:
    return b"[%d,%b]\n" % (zlib.crc32(content), content)
