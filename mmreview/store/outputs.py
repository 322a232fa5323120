"""The files that were written from a store, and the decisions that stood in each when it was last read."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from sqlalchemy import delete, insert, select

from mmreview.checks.interface import valid_text
from mmreview.store.audits import revision
from mmreview.store.database import Store, StorePath
from mmreview.store.schema import files, outputs


@dataclass(frozen=True)
class Layout:
    """What ``read_table`` needs to find the reviews in a file. The folder is as `Store.relative` gives it.

    ``reserved`` are the export's own columns that only look like ours for decisions, if that is known.
    It is ``mixed`` if it has several files' rows, each of which fills only some of the columns.
    """

    format: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    image_folder: str | None = None
    reserved: list[str] | None = None
    mixed: bool = False


@dataclass(frozen=True)
class Output:
    """A file with an audit's rows.

    Attributes:
        stamp: What `stamp_of` gave when it was last written or read.
        cells: By review and by column of decisions, what the file held then. Anything else was typed since.
    """

    path: Path
    audit: int
    layout: Layout
    stamp: str
    cells: dict[int, dict[str, str]]


def outputs_of(store: Store) -> dict[Path, Output]:
    """By resolved path."""
    return {
        store.absolute(path): Output(
            store.absolute(path),
            audit,
            msgspec.convert(layout, Layout),
            stamp,
            {int(review): own for review, own in cells.items()},
        )
        for path, audit, layout, stamp, cells in store.select(select(outputs).order_by(outputs.c.audit))
    }


def keep_output(store: Store, output: Output) -> None:
    path = store.relative(output.path)
    with store.writing() as database:
        database.execute(delete(outputs).where(outputs.c.path == path))
        values = vars(output) | {"path": path, "layout": msgspec.to_builtins(output.layout)}
        database.execute(insert(outputs), values)
        note_files(store, [output.path])


def note_files(store: Store, paths: Iterable[StorePath | None]) -> None:
    """They have just been read or written with the store, so an erasure is to name them."""
    with store.writing() as database:
        for path in {valid_text(store.relative(path)) for path in paths if path}:
            database.execute(delete(files).where(files.c.path == path))
            database.execute(insert(files), {"path": path, "revision": revision(store)})
