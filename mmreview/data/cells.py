"""Turn a row's cells into a review that the model can read."""

import ast
import base64
import binascii
import html
import json
import math
import os
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mmreview.data.tables import Table
from mmreview.model.errors import InputError

# A record's keys, best first. Amazon's three addresses are sizes of one photo, and 800 pixels is enough.
_PHOTO_KEYS = (
    *("bytes", "path", "file_name", "file", "medium_image_url", "large_image_url", "small_image_url"),
    *("url", "image_url", "src", "image", "photo"),
)
_NOTHING = frozenset({"", "na", "n/a", "#n/a", "nan", "none", "null", "\\n", "-"})
_MAX_NESTING = 10
_MAX_LITERAL_CHARACTERS = 1_000_000
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_PHOTO_NAME = re.compile(r".+\.(jpe?g|png|webp|gif|avif|hei[cf]|tiff?|bmp)", re.IGNORECASE)
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00\ufeff]")  # Colour codes, padding and byte-order marks.
_LINE_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
NOT_FETCHED = "is a URL, and photos are not downloaded here; run `mmreview fetch-photos` first"


class ReviewReader:
    """Makes a review (view name to value) of each row of a table. It can be sent to another process.

    Args:
        table: The rows' table, which knows the columns' real names and the image folder.
        views: Each view's name and modality: ``text``, ``image``, ``vector`` or ``rating``. A view reads
            the column that answers to its name, and a missing column is an error.
    """

    def __init__(self, table: Table, views: Mapping[str, str]) -> None:
        self.views = dict(views)
        self.columns = {name: table.column(name) for name in views}
        self.image_folder, self.export = table.image_folder, table.export
        self._title = table.find("title") if table.export.titled_html and "title" not in views else None

    def __call__(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """The review, without the views that are empty. Raises InputError for a cell that can't be used."""
        review, problems = self.lenient(row)
        photos = (photo for name in review if self.views[name] == "image" for photo in review[name])
        problems += [str(photo) for photo in photos if isinstance(photo, InputError)]
        if problems:
            raise InputError(problems[0])
        return review

    def lenient(self, row: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """The review from the cells that can be used, and a message for each other cell.

        A photo that is refused keeps its place in its list, as an ``InputError`` that loading it raises.
        """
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

    def _value(self, name: str, row: Mapping[str, Any]) -> Any:
        cell, modality = row[self.columns[name]], self.views[name]
        if modality == "image":
            return [self.photo(source) for source in photo_sources(cell)] or None
        if modality == "text" and self.export.titled_html:
            parts = [text_cell(row[self._title]) if self._title and name == "text" else None, text_cell(cell)]
            return html.unescape(_LINE_BREAK.sub("\n", "\n".join(filter(None, parts)))) or None
        return {"text": text_cell, "vector": vector_cell, "rating": rating_cell}[modality](cell)

    def photo(self, source: Any) -> Any:
        """One of ``photo_sources`` as something safe to load, or the ``InputError`` that refuses it."""
        if not isinstance(source, str):
            return source
        if is_url(source):
            return InputError(f"{source[:200]} {NOT_FETCHED}")
        if source.startswith("data:"):
            try:
                return base64.b64decode(source.partition(";base64,")[2])
            except (binascii.Error, ValueError):
                return InputError("the photo's data: URI is not valid base64")
        if not source.endswith(self.export.photo_suffix):
            source += self.export.photo_suffix
        if self.image_folder is None:
            return source
        try:
            path = (self.image_folder / source.replace("\\", "/")).resolve()
        except (OSError, RuntimeError, ValueError):
            return InputError(f"{source[:200]!r} is not a usable path")
        if not path.is_relative_to(self.image_folder):
            return InputError(
                f"{source[:200]} is outside the image folder; name its folder with --image-folder"
            )
        return str(path)


def is_url(source: Any) -> bool:
    """Whether a photo is named by an address of any scheme."""
    return isinstance(source, str) and re.match(r"[A-Za-z][A-Za-z0-9+.-]{1,15}://", source) is not None


def is_missing(cell: Any) -> bool:
    """Whether a cell holds nothing: None, NaN or blank text."""
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or (isinstance(cell, float | np.floating) and math.isnan(cell))


def _is_blank(cell: Any) -> bool:
    """Like ``is_missing``, for cells in which a word such as NULL can't be a real value."""
    return is_missing(cell) or (isinstance(cell, str) and len(cell) < 20 and cell.strip().lower() in _NOTHING)


def text_cell(cell: Any) -> str | None:
    if is_missing(cell):
        return None
    if isinstance(cell, list | tuple) and all(isinstance(part, str) for part in cell):
        return text_cell("\n".join(cell))
    if isinstance(cell, Mapping | list | tuple | bytes | np.ndarray):
        raise InputError(f"expected text but found {type(cell).__name__}")
    text = _INVISIBLE.sub("", str(cell)).replace("\r\n", "\n").replace("\xa0", " ")
    return text.strip() or None


def rating_cell(cell: Any) -> Any:
    """The cell as it is, such as "4/5": only the view knows its scale."""
    return None if _is_blank(cell) else cell


def vector_cell(cell: Any) -> np.ndarray | None:
    if _is_blank(cell):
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


def photo_sources(cell: Any, depth: int = 0) -> list[Any]:
    """Each photo that a cell names: a path or URL as text, bytes, an image or an array."""
    if depth > _MAX_NESTING:
        raise InputError("the list of photos is nested too deeply")
    if isinstance(cell, os.PathLike):
        return [str(Path(cell))]
    if _is_blank(cell):
        return []
    if isinstance(cell, str):
        cell = cell.strip()
        return (
            photo_sources(_written_list(cell), depth + 1)
            if cell[0] + cell[-1] in ("[]", "{}")
            else _separated(cell)
        )
    if isinstance(cell, Mapping):
        return _record_photo(cell, depth)
    if isinstance(cell, list | tuple) or (isinstance(cell, np.ndarray) and cell.ndim == 1):
        return [source for part in cell for source in photo_sources(part, depth + 1)]
    if isinstance(cell, int | float):
        return [str(cell)]
    return [cell]


def _record_photo(record: Mapping[str, Any], depth: int) -> list[Any]:
    if record.get("attachment_type") not in (None, "IMAGE"):
        return []
    for key in _PHOTO_KEYS:
        if sources := photo_sources(record.get(key), depth + 1):
            return sources[:1]
    if record and record.keys().isdisjoint(_PHOTO_KEYS):
        raise InputError(
            f"a photo's record needs a path, url or bytes, but has {', '.join(map(str, record))}"
        )
    return []


def _separated(text: str) -> list[str]:
    """Split "a.jpg; b.jpg". Names and URLs may hold separators too, so each part must look whole."""
    if text.startswith("data:"):
        return [text]
    if is_url(text):
        return re.split(r"[\s,;|]+(?=https?://)", text)
    parts = [part.strip() for part in re.split(r"[,;|\n]", text) if part.strip()]
    return parts if parts and all(map(_PHOTO_NAME.fullmatch, parts)) else [text]


def _written_list(text: str) -> Any:
    """A list or record as JSON, Python or NumPy writes it, or without quotes as Spark and PostgreSQL do."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    inside = text[1:-1].strip()
    if is_url(inside) or _PHOTO_NAME.fullmatch(inside):
        return inside
    try:
        if len(text) > _MAX_LITERAL_CHARACTERS:
            raise ValueError
        with warnings.catch_warnings(action="ignore"):  # About backslashes in Windows paths.
            # NumPy writes no commas, and Python would join its neighbouring strings into one.
            if not _QUOTED.sub("", text).strip("[] \r\n"):
                return [ast.literal_eval(part) for part in _QUOTED.findall(text)]
            text = re.sub(r"array\(|,\s+dtype=object\)", "", text)
            return ast.literal_eval(re.sub(r"\}\s+\{", "}, {", text))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise InputError(f'{text[:60]!r} is not a list of photos; write it as ["a.jpg", "b.jpg"]') from None
