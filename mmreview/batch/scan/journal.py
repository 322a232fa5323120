"""What a scan has done so far, kept beside its output until that is complete.

The file is JSON Lines: the settings, then one line for each batch, each as ``[CRC-32, record]``. It is only
ever appended to or cut back, so whatever stops a run leaves whole batches and at most one torn line.
"""

import contextlib
import hashlib
import itertools
import json
import logging
import os
import zlib
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from mmreview.batch.batches import Cells, Item
from mmreview.model.encoders.photos import photo_digest

_FORMAT_VERSION = 2
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Batch:
    """Consecutive rows, and a hash that changes if their reviews or their photo files do."""

    items: list[Item]
    digest: str

    @classmethod
    def of(cls, items: list[Item]) -> "Batch":
        return cls(items, hashlib.sha256(ascii([_identity(item) for item in items]).encode()).hexdigest())


class Journal:
    """The scored batches of one output, in order."""

    def __init__(self, output: Path, settings: Mapping[str, object]) -> None:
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


def _identity(item: Item) -> list[object]:
    values = {
        name: [_photo_identity(photo) for photo in value] if name in item.photos else _listed(value)
        for name, value in item.review.items()
    }
    return [values, item.problems, item.photos]


def _listed(value: object) -> object:
    return value.tolist() if hasattr(value, "tolist") else value


def _photo_identity(photo: object) -> object:
    try:
        if not isinstance(photo, str):
            return photo_digest(photo)
        facts = Path(photo).stat()
    except (OSError, ValueError) as error:
        return str(error)
    return facts.st_size, facts.st_mtime_ns
