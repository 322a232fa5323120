"""The photos that a cell names, however it lists them."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeGuard

import numpy as np

from mmreview.data.columns.fields import is_blank
from mmreview.data.columns.headings import heading, photo_size, without_size
from mmreview.data.columns.literals import parsed
from mmreview.model.errors import InputError

# A record's keys, best first. Amazon's three addresses are sizes of one photo, and 800 pixels is enough.
_PHOTO_KEYS = (
    *("bytes", "path", "file_name", "file", "medium_image_url", "large_image_url", "small_image_url"),
    *("url", "image_url", "src", "image", "photo"),
)
_TYPE_KEYS = ("type", "media_type", "mediaType", "content_type", "contentType", "mediaFormat", "kind")
_OF_ANOTHER = re.compile(r"(?i)video|avatar|profile|author|user|icon|logo|badge|product|listing|place|shop")
_ENOUGH_PIXELS = 500
_MAX_NESTING = 10
_PHOTO_NAME = re.compile(r".+\.(jpe?g|png|webp|gif|avif|hei[cf]|tiff?|bmp|jfif|jp2|ppm)", re.IGNORECASE)
_NO_SCHEME = r"//[\w-]+(?:\.[\w-]+|:\d+)"  # as a web page may name a photo
_URL = re.compile(rf"[A-Za-z][A-Za-z0-9+.-]{{1,15}}://|{_NO_SCHEME}")
_BETWEEN_URLS = re.compile(rf"(?<![\s,;|])[\s,;|]++(?=https?://|{_NO_SCHEME})", re.IGNORECASE)


def is_url(source: object) -> TypeGuard[str]:
    """Whether a photo is named by an address of any scheme, or of none as in ``//host/path``."""
    return isinstance(source, str) and _URL.match(source) is not None


def is_photo_name(text: str) -> bool:
    """Whether a path or an address ends as a photo's file does."""
    return _PHOTO_NAME.fullmatch(text.partition("?")[0]) is not None


def photo_sources(cell: object, depth: int = 0) -> list[object]:
    """Each photo that a cell names: a path or URL as text, bytes, an image or an array."""
    if depth > _MAX_NESTING:
        raise InputError("the list of photos is nested too deeply")
    if isinstance(cell, os.PathLike):
        return [str(Path(cell))]
    if is_blank(cell):
        return []
    if isinstance(cell, str):
        cell = cell.strip()
        is_written = cell[0] + cell[-1] in ("[]", "{}")
        return photo_sources(_written_list(cell), depth + 1) if is_written else [*_separated(cell)]
    if isinstance(cell, Mapping):
        return _record_photos(cell, depth)
    if isinstance(cell, list | tuple) or (isinstance(cell, np.ndarray) and cell.ndim == 1):
        parts = [_one_size(part) if isinstance(part, list | tuple) else part for part in cell]
        return [source for part in parts for source in photo_sources(part, depth + 1)]
    if isinstance(cell, int | float):
        return [str(cell)]
    return [cell]


def _record_photos(record: Mapping[str, object], depth: int) -> list[object]:
    is_video = any("video" in str(record.get(key, "")).lower() for key in _TYPE_KEYS)
    if is_video or record.get("attachment_type") not in (None, "IMAGE"):
        return []
    for key in _PHOTO_KEYS:
        if sources := photo_sources(record.get(key), depth + 1):
            return sources[:1]
    for key in sorted(record, key=lambda key: (not _is_unowned(key), _key_rank(str(key)))):
        value = record[key]
        may_be_it = _is_unowned(key) or (heading((key,)).kind == "image" and not _OF_ANOTHER.search(key))
        if may_be_it and isinstance(value, str | Mapping | list | tuple):
            try:
                sources = photo_sources([value] if depth or "size" in str(key).lower() else value, depth + 1)
            except InputError:
                continue  # A caption, or a record of something else.
            if sources and all(not isinstance(s, str) or is_url(s) or is_photo_name(s) for s in sources):
                return sources
    is_promising = any(key in _PHOTO_KEYS or heading((key,)).kind in ("image", "link") for key in record)
    if not is_promising and any(not isinstance(part, list) or part for part in record.values()):
        names = ", ".join(map(str, record))[:200]
        raise InputError(f"a photo's record needs a path, url or bytes, but has {names}")
    return []


def _is_unowned(key: str) -> bool:
    return heading((key,)).owner in (None, "review")


def _key_rank(key: str) -> tuple[int, int]:
    pixels = re.search(r"\d{2,5}", key)
    return photo_size(key), _pixel_rank(int(pixels[0])) if pixels else 0


def _pixel_rank(pixels: float) -> int:
    """Lowest for the smallest size that is enough, then for the largest of the others."""
    return int(pixels) if pixels >= _ENOUGH_PIXELS else 10**6 - int(pixels)


def _one_size(parts: Sequence[object]) -> object:
    """The best of an inner list that holds sizes of one photo. Any other list is returned whole."""
    ranks: list[tuple[int, int]] = []
    for part in parts:
        if isinstance(part, Mapping):
            width, size = part.get("width"), part.get("size", part.get("type", part.get("name")))
            if isinstance(width, int | float) and 0 <= width < 10**5:
                ranks.append((0, _pixel_rank(width)))
            elif isinstance(size, str) and not without_size(size):
                ranks.append(_key_rank(size))
        elif isinstance(part, str) and isinstance(parts[0], str):
            pair = [re.sub(r"\d+x\d*|(?<=[=_,-][wsh])=?\d+|(?<=width=)\d+", "", p) for p in (part, parts[0])]
            if len({(*without_size(name), *re.findall(r"\d+", name)) for name in pair}) == 1:
                pixels = re.search(r"\d+(?=x)|(?<=[=_,-][wsh])\d+|(?<=[wh]=)\d+", part[-200:])
                ranks.append((photo_size(part), _pixel_rank(int(pixels[0][:5])) if pixels else 0))
    are_sizes = len(parts) == len(ranks) == len(set(ranks)) > 1
    return parts[ranks.index(min(ranks))] if are_sizes else parts


def _separated(text: str) -> list[str]:
    """Split "a.jpg; b.jpg". Names and URLs may hold separators too, so each part must look whole."""
    if text.startswith("data:"):
        return [text]
    if is_url(text):
        return _BETWEEN_URLS.split(text.rstrip(",;| "))
    parts = [part.strip() for part in re.split(r"[,;|\n]", text) if part.strip()]
    return parts if parts and all(map(_PHOTO_NAME.fullmatch, parts)) else [text]


def _written_list(text: str) -> object:
    """A list or record as JSON, Python or NumPy writes it, or without quotes as Spark and PostgreSQL do."""
    if (value := parsed(text)) is not text:
        return value
    if is_url(inside := text[1:-1].strip()) or _PHOTO_NAME.fullmatch(inside):
        return inside
    raise InputError(f'{text[:60]!r} is not a list of photos; write it as ["a.jpg", "b.jpg"]')
