"""Which columns a new model reads, and with which encoders."""

from collections.abc import Mapping
from pathlib import Path

from PIL import Image

from mmreview.data.columns.photos import photo_sources
from mmreview.data.tables import Table
from mmreview.model.encoders.pretrained import WITH_SPELLING, encoder_modalities
from mmreview.model.errors import InputError, is_missing
from mmreview.model.pinned import PHOTO_MODEL, TEXT_MODEL

DEFAULT_ENCODERS = {"text": TEXT_MODEL, "image": PHOTO_MODEL}


def default_views(table: Table) -> dict[str, str]:
    """The default encoders of those of the columns ``text`` and ``image`` that are there and not empty.

    A text beside a photo is there for its subject. Alone, it is read for its spelling too.
    """
    views = {
        name: encoder
        for name, encoder in DEFAULT_ENCODERS.items()
        if (column := table.find(name)) and _first_cell(table, column) is not None
    }
    if not views:
        raise InputError(
            f"{table.name} has no text or image column with anything in it; its columns are "
            f"{', '.join(table.columns)}. Name the views with --view COLUMN=ENCODER."
        )
    return {"text": TEXT_MODEL + WITH_SPELLING} if list(views) == ["text"] else views


def view_modalities(table: Table, views: Mapping[str, str | Path], label_column: str) -> dict[str, str]:
    """Each view's modality, which its encoder decides or, where that has two towers, the column's cells."""
    columns = {name: table.column(name) for name in views}
    if label_column in columns.values():
        raise InputError(f"The column {label_column!r} holds the labels, so it can't also be a view.")
    modalities = {}
    for name, column in columns.items():
        if (cell := _first_cell(table, column)) is None:
            raise InputError(f"The column {column!r} of {table.name} is empty; fill it in, or leave it out.")
        readable = encoder_modalities(views[name])
        if len(readable) == 1:
            modalities[name] = readable[0]
        else:
            modalities[name] = name if name in readable else "image" if _is_photo(cell) else "text"
    return modalities


def _first_cell(table: Table, column: str) -> object:
    cells = (row[column] for row in table)
    return next((cell for cell in cells if not is_missing(cell) and str(cell)[:3] != "[]"), None)


def _is_photo(cell: object) -> bool:
    try:
        sources = photo_sources(cell)
    except InputError:
        return False
    return any(
        not isinstance(source, str)
        or source.startswith("data:")
        or Path(source).suffix.lower() in Image.registered_extensions()
        for source in sources
    )
