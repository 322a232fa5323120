"""How an output knows its store: that is ``OUT.store``, unless ``OUT.origin`` names another."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from mmreview.data.columns.fields import is_blank
from mmreview.data.columns.headings import column_key
from mmreview.data.exports import EXPORTS
from mmreview.data.replacing import replacing
from mmreview.data.tables import Table
from mmreview.model.errors import InputError
from mmreview.store.audits import places_of
from mmreview.store.database import Store, relative
from mmreview.store.decisions import carry_over
from mmreview.store.outputs import Layout, outputs_of


@dataclass(frozen=True)
class Origin:
    """Paths start from the output's folder. Version 2 has only ``store``, and version 1 all the rest.

    Attributes:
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


def store_of(output: Path) -> Path:
    """It may not exist."""
    named = Origin.beside(output).store
    return (own_store(output) if named is None else output.parent / named).resolve()


def link(output: Path, store: Store) -> None:
    """Have the output know this store."""
    if store.path == own_store(output).resolve():
        _path(output).unlink(missing_ok=True)
    else:
        with replacing(_path(output)) as file:
            file.write(
                msgspec.json.encode({"version": 2, "store": relative(store.path, output.parent)}) + b"\n"
            )


def take_over(output: Path, store: Store) -> None:
    """Copy the decisions that were made on the output while it knew another store."""
    if (before := store_of(output)) != store.path and before.is_file():
        with Store(before) as earlier:
            # A shared store may hold reviews that have nothing to do with this output.
            known = outputs_of(earlier).get(output.resolve())
            shown = {place.review for place in places_of(earlier, known.audit)} if known else set()
            carry_over(earlier, store, None if before == own_store(output).resolve() else shown)


def layout_of(table: Table, store: Store) -> Layout:
    """For an output that has this table's reviews and columns."""
    like_ours = [name for name in table.columns if "decision" in column_key(name)]
    return Layout(
        next((name for name, export in EXPORTS.items() if export is table.export), None),
        table.renames,
        store.relative(table.image_folder) if table.image_folder else None,
        [name for name in like_ours if not all(is_blank(row[name]) for row in table)],
    )


def _path(output: Path) -> Path:
    return output.with_name(f"{output.name}.origin")
