"""Turn a row's cells into a review that the model can read."""

import base64
import binascii
import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mmreview.data.columns.fields import INPUT_COLUMNS, Record, is_blank
from mmreview.data.columns.photos import is_url, photo_sources
from mmreview.data.faults import fault_of
from mmreview.data.tables import Table
from mmreview.model.errors import InputError, OptionError, is_missing
from mmreview.model.matching.sentences import clean_text

# Colour codes, padding, byte-order marks, and the half of an emoji that a platform's length limit leaves.
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00\ufeff\ud800-\udfff]")
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d\d")  # what a spreadsheet saves of a barcode
NOT_FETCHED = "is a URL, and photos are not downloaded here; run `mmreview fetch-photos` first"
_IN_MEMORY = "mmreview.read_table(table, image_folder=FOLDER), or --image-folder"

Review = dict[str, Any]  # By view: a text, an id, a rating, a time, a vector or a list of photos.


class ReviewReader:
    """Makes a review (view name to value) of each row of a table. It can be sent to another process.

    Args:
        table: The rows' table, which knows the columns' real names and the image folder.
        views: Each view's name and modality: ``text``, ``image``, ``vector``, ``rating``, ``id`` (read as
            text) or ``time`` (seconds since 1970). A view reads the column that ``table.find`` gives for
            its name, and a missing column is an error. The default is each of ``INPUT_COLUMNS`` that the
            table has.
    """

    def __init__(self, table: Table, views: Mapping[str, str] | None = None) -> None:
        if views is None:
            views = {name: modality for name, modality in INPUT_COLUMNS.items() if table.find(name)}
        self.views = dict(views)
        self.columns = {name: table.column(name) for name in views}
        self.image_folder, self.export = table.image_folder, table.export
        self._find_photo = table.find_photo
        self._folder_option = "--image-folder" if table.path else _IN_MEMORY
        self._title = table.find("title") if table.export.titled_html and "title" not in views else None
        self._times = {name: table.times(name) for name in views if views[name] == "time"}

    def __call__(self, row: Record) -> Review:
        """The review, without the views that are empty. Raises InputError for a cell that can't be used."""
        review, problems = self.lenient(row)
        photos = (photo for name in review if self.views[name] == "image" for photo in review[name])
        problems += [str(photo) for photo in photos if isinstance(photo, InputError)]
        if problems:
            raise InputError(problems[0])
        return review

    def lenient(self, row: Record) -> tuple[Review, list[str]]:
        """The review from the cells that can be used, and a message for each other cell.

        A photo that is refused keeps its place in its list, as an ``InputError`` that loading it raises.
        """
        if fault := fault_of(row):
            return {}, [fault]
        review, problems = {}, []
        for name, column in self.columns.items():
            try:
                value = self._value(name, row)
            except InputError as error:
                problems.append(f"{column}: {error}")
            else:
                if value is not None:
                    review[name] = value
        return review, problems

    def _value(self, name: str, row: Record) -> object:
        cell, modality = self.columns[name].read(row), self.views[name]
        if modality == "time":
            return self._times[name](cell)
        if modality == "image":
            return [self.photo(source) for source in photo_sources(cell)] or None
        if modality == "text" and self.export.titled_html:
            title = self._title.read(row) if self._title and name == "text" else None
            parts = [text_cell(title), text_cell(cell)]
            return clean_text("\n".join(filter(None, parts))) or None
        return _CELL_READERS[modality](cell)

    def photo(self, source: object) -> object:
        """One of ``photo_sources`` as something safe to load, or the ``InputError`` that refuses it."""
        if not isinstance(source, str):
            return source
        if self._find_photo and not source.startswith("data:"):
            return self._find_photo(source)
        if is_url(source):
            return InputError(f"{source[:200]} {NOT_FETCHED}")
        if source.startswith("data:"):
            try:
                return base64.b64decode(source.partition(";base64,")[2])
            except (binascii.Error, ValueError):
                return InputError("the photo's data: URI is not valid base64")
        if not source.endswith(self.export.photo_suffix):
            source += self.export.photo_suffix
        folder = self.image_folder
        try:
            path = folder and (folder / source.replace("\\", "/")).resolve()
        except (OSError, RuntimeError, ValueError):
            return InputError(f"{source[:200]!r} is not a usable path")
        if not (folder and path and path.is_relative_to(folder)):
            cause = f"{source[:200]} is outside the image folder"
            return OptionError(cause, f"; name its folder with {self._folder_option}", "image_folder")
        return str(path)


def text_cell(cell: object) -> str | None:
    """A cell's words. Accents are composed, since a tokenizer may read the other form differently."""
    return (text := _as_text(cell)) and unicodedata.normalize("NFC", text)


def _as_text(cell: object) -> str | None:
    if is_missing(cell):
        return None
    if isinstance(cell, list | tuple) and all(isinstance(part, str) for part in cell):
        return _as_text("\n".join(cell))
    if isinstance(cell, Mapping | list | tuple | bytes | np.ndarray):
        raise InputError(f"expected text but found {type(cell).__name__}")
    text = _INVISIBLE.sub("", str(cell)).replace("\r\n", "\n").replace("\xa0", " ")
    return text.strip() or None


def rating_cell(cell: object) -> object:
    """The cell as it is, such as "4/5": only the view knows its scale."""
    return None if is_blank(cell) else cell


def id_cell(cell: object) -> str | None:
    """An id as text. The 7.0 that a spreadsheet or a data frame makes of 7 is ``7``."""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        name, is_rounded = _as_text(int(cell)), abs(float(cell)) > 2**53
    else:
        name = _as_text(cell)
        is_rounded = _ROUNDED_NUMBER.fullmatch(name or "") is not None
    if is_rounded:
        raise InputError(f"the id {cell} has lost digits as a number; save the column as text")
    return name


def vector_cell(cell: object) -> np.ndarray | None:
    if is_blank(cell):
        return None
    numbers = cell.strip().strip("[]()").replace(",", " ").split() if isinstance(cell, str) else cell
    try:
        with np.errstate(over="ignore"):
            vector = np.atleast_1d(np.asarray(numbers, dtype=np.float32))
    except (TypeError, ValueError, OverflowError):
        vector = np.array([np.nan])
    if vector.ndim != 1 or not np.isfinite(vector).all():
        raise InputError(
            f"{str(cell)[:40]!r} is not a vector; give a list of finite numbers such as [0.1, 2]"
        )
    return vector if vector.size else None


_CELL_READERS: Mapping[str, Callable[[object], object]] = {
    "text": text_cell,
    "vector": vector_cell,
    "rating": rating_cell,
    "id": id_cell,
}
