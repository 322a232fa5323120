"""Cut a table into batches, the units in which a scan is scored, recorded and resumed."""

import hashlib
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmreview.data.cells import NOT_FETCHED, ReviewReader, photo_sources
from mmreview.data.tables import Table
from mmreview.data.writing import batched
from mmreview.model.errors import InputError
from mmreview.model.photos import photo_digest

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Item:
    """One row: its review, messages about the cells that could not be used, and its photos' names."""

    review: dict[str, Any]
    problems: list[str]
    # By view, each photo as its cell named it, or None for a photo that the cell holds itself.
    photos: dict[str, list[str | None]]

    def each_photo(self) -> list[tuple[str, Any]]:
        """Every photo, with its view's name."""
        return [(view, photo) for view in self.photos for photo in self.review[view]]


@dataclass(frozen=True)
class Batch:
    """Consecutive rows, and a hash that changes if their reviews or their photo files do."""

    items: list[Item]
    digest: str


def read_batches(table: Table, views: Mapping[str, str], size: int) -> Iterator[Batch]:
    """Batches start at multiples of ``size``, so a resumed scan does the same sums as an unbroken one."""
    reader = ReviewReader(table, views)
    warned = False
    for rows in batched(table, size):
        items = [read_item(reader, row) for row in rows]
        if not warned and any(is_unfetched(photo) for item in items for _, photo in item.each_photo()):
            _log.warning(
                "Some photos are URLs, which a scan does not open; `mmreview fetch-photos` gets them."
            )
            warned = True
        yield Batch(items, hashlib.sha256(ascii([_identity(item) for item in items]).encode()).hexdigest())


def read_item(reader: ReviewReader, row: Mapping[str, Any]) -> Item:
    review, problems = reader.lenient(row)
    photos = {
        name: [_name(source) for source in photo_sources(row[reader.columns[name]])]
        for name in review
        if reader.views[name] == "image"
    }
    return Item(review, problems, photos)


def is_unfetched(photo: Any) -> bool:
    return isinstance(photo, InputError) and NOT_FETCHED in str(photo)


def _name(source: Any) -> str | None:
    return source if isinstance(source, str) and not source.startswith("data:") else None


def _identity(item: Item) -> list[Any]:
    values = {
        name: [_photo_identity(photo) for photo in value] if name in item.photos else _listed(value)
        for name, value in item.review.items()
    }
    return [values, item.problems, item.photos]


def _listed(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _photo_identity(photo: Any) -> Any:
    try:
        if not isinstance(photo, str):
            return photo_digest(photo)
        facts = Path(photo).stat()
    except (OSError, ValueError) as error:
        return str(error)
    return facts.st_size, facts.st_mtime_ns
