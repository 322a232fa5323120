"""How an output knows its store: that is ``OUT.store``, unless ``OUT.origin`` names another."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from mmreview.data.columns.fields import is_blank
from mmreview.data.columns.headings import column_key
from mmreview.data.replacing import replacing
from mmreview.data.tables import Table
from mmreview.model.errors import InputError
from mmreview.store.audits import places_of
from mmreview.store.backends import Postgres, Sqlite, backend_at
from mmreview.store.database import Store, relative
from mmreview.store.outputs import Layout, note_files, outputs_of
from mmreview.store.recognising import carry_over


@dataclass(frozen=True)
class Origin:
    """Paths start from the output's folder. Version 2 has only ``store``, and version 1 all the rest.

    Attributes:
        store: A file, or a URL without its password.
        format, columns, image_folder: As ``read_table`` was given them.
        items: The table of listings, which has an encoding and an image folder of its own.
        scale: The ratings' scale, if the audit was told it.
    """

    version: Literal[1, 2] = 2
    store: str | None = None
    format: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    image_folder: str = "."
    items: str | None = None
    items_encoding: str | None = None
    items_image_folder: str | None = None
    scale: tuple[float, float] | None = None

    @classmethod
    def beside(cls, output: Path) -> "Origin":
        path = _path(output)
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls) if path.is_file() else cls()
        except msgspec.DecodeError as error:
            raise InputError(f"{path} can't be read ({error}); upgrade mmreview, or delete it") from None


def own_store(output: Path) -> Path:
    return output.with_name(f"{output.name}.store")


def store_of(output: Path) -> Sqlite | Postgres:
    """It may not exist."""
    named = Origin.beside(output).store
    if named is None:
        return Sqlite(own_store(output))
    return backend_at(named if "://" in named else output.parent / named)


def is_own(output: Path, store: Store) -> bool:
    """Whether it serves this output alone."""
    return store.path == own_store(output).resolve()


def opened(
    wanted: Sqlite | Postgres, at_hand: Store | None
) -> contextlib.AbstractContextManager[Store | None]:
    """None if there is no such store. The one ``at_hand`` may have been given a password."""
    if at_hand and at_hand.backend.location == wanted.location:
        return contextlib.nullcontext(at_hand)
    return Store(wanted.location) if wanted.exists() else contextlib.nullcontext()


def link(output: Path, store: Store) -> None:
    """Have the output know this store."""
    if is_own(output, store):
        _path(output).unlink(missing_ok=True)
    else:
        named = relative(store.path, output.parent) if store.path else store.backend.location
        with replacing(_path(output)) as file:
            file.write(msgspec.json.encode({"version": 2, "store": named}) + b"\n")


def take_over(output: Path, store: Store) -> None:
    """Copy the decisions that were made on the output while it knew another store."""
    with opened(store_of(output), store) as earlier:
        if earlier and earlier is not store:
            # A shared store may hold reviews that have nothing to do with this output.
            known = outputs_of(earlier).get(output.resolve())
            shown = {place.review for place in places_of(earlier, known.audit)} if known else set()
            carry_over(earlier, store, None if is_own(output, earlier) else shown)
            note_files(store, [earlier.path])


def layout_of(tables: Sequence[Table], store: Store) -> Layout:
    """For an output that has these tables' reviews and columns."""
    first, reserved = tables[0], []
    for table in tables:
        like_ours = [name for name in table.columns if "decision" in column_key(name)]
        reserved += [name for name in like_ours if not all(is_blank(row[name]) for row in table)]
    folder = store.relative(first.image_folder) if first.image_folder else None
    return Layout(first.format, first.renames, folder, reserved, mixed=len(tables) > 1)


def _path(output: Path) -> Path:
    return output.with_name(f"{output.name}.origin")
