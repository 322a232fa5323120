"""Find photos that are copies of one another, though resized, recompressed, mirrored, cropped or framed.

A perceptual hash alone can't: one loose enough to survive a crop also joins any two shirts on a white
ground. So coarse signatures only propose a few neighbours for each photo, from an index. Each proposed pair
is then aligned, and counts as a copy if its fine detail agrees everywhere.
"""

import io
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PIL import Image
from scipy import fft
from scipy.cluster.hierarchy import DisjointSet

from mmreview.checks.reuse.photo_alignment import likeness
from mmreview.model.encoders.photos import load_photo

Box = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the photo's sides

_COPY = 0.9  # the likeness from which two photos are one
_SIDE = 112
_BORDER_TOLERANCE = 14  # grey levels
_MIN_CONTRAST = 3
_FREQUENCIES = 8
_MIRROR = np.tile(np.array([1, -1], np.float32), _FREQUENCIES**2 // 2)  # Mirroring negates the odd waves.
_NEIGHBOURS = 3
_PAIRS_A_PHOTO = 4
_MIN_COSINE = 0.7
_BOXES = 3  # at most, of a photo
# A key is some of a signature's strongest waves, with their signs. An edit reorders those, so a photo is
# filed under each choice among a few, and looked for under each choice among a few more.
_KEY_WAVES, _FILED_WAVES, _PROBED_WAVES = 6, 7, 8
_KEY_START = 2**53  # after the texts' keys
# A photo is looked up whole, and cut at all sides, at two sides that meet and at two that face.
_CROPS = np.array(
    [
        (0, 0, 1, 1),
        (0.07, 0.07, 0.93, 0.93),
        *((left, top, left + 0.88, top + 0.88) for left in (0, 0.12) for top in (0, 0.12)),
        (0.1, 0, 0.9, 1),
        (0, 0.1, 1, 0.9),
    ]
)


@dataclass(frozen=True)
class Thumbnail:
    """A photo as a small square JPEG, with its boxes: the whole, and what lies inside each plain border."""

    jpeg: bytes
    boxes: tuple[Box, ...]

    def open(self) -> Image.Image:
        return Image.open(io.BytesIO(self.jpeg))


def thumbnail_of(source: object) -> Thumbnail | None:
    """None for a blank photo, which is like every other blank one. Raises InputError if it is unreadable."""
    photo = load_photo(source, min_side=2 * _SIDE).resize((_SIDE, _SIDE), Image.Resampling.BICUBIC)
    pixels = np.asarray(photo, np.float32)
    if pixels.std((0, 1)).max() < _MIN_CONTRAST:
        return None
    photo.save(file := io.BytesIO(), "JPEG", quality=85)
    return Thumbnail(file.getvalue(), tuple(_boxes(pixels)))


def _boxes(pixels: np.ndarray) -> Iterator[Box]:
    left, top, right, bottom = 0, 0, _SIDE, _SIDE
    yield (0.0, 0.0, 1.0, 1.0)
    for _ in range(_BOXES - 1):  # A frame, and then the picture's own plain ground.
        part = pixels[top:bottom, left:right]
        across = part.transpose(1, 0, 2)
        cuts = [_plain_lines(lines) for lines in (across, part, across[::-1], part[::-1])]
        left, top, right, bottom = left + cuts[0], top + cuts[1], right - cuts[2], bottom - cuts[3]
        if sum(cuts) < 3 or min(right - left, bottom - top) < _SIDE // 6:
            return
        yield (left / _SIDE, top / _SIDE, right / _SIDE, bottom / _SIDE)
        left, top, right, bottom = left + 1, top + 1, right - 1, bottom - 1  # The edge is blurred.


def _plain_lines(lines: np.ndarray) -> int:
    """How many lines from the start have the first one's colour."""
    strays = np.abs(lines - np.median(lines[0], 0)).mean(-1) > _BORDER_TOLERANCE
    return int(np.argmax(strays.mean(1) > 0.05))


def _within(box: Box, crop: np.ndarray) -> np.ndarray:
    corner = np.tile(box[:2], 2)
    return corner + crop * (np.tile(box[2:], 2) - corner)


def _signatures(thumbnail: Thumbnail, boxes: np.ndarray) -> np.ndarray:
    """``[B, 64]``: the lowest frequencies of each box, as in pHash, but not rounded to bits."""
    grey = thumbnail.open().convert("L")
    areas = (boxes * _SIDE).clip(0, _SIDE).tolist()
    small = np.array([grey.resize((16, 16), Image.Resampling.BILINEAR, area) for area in areas], np.float32)
    waves = fft.dctn(small, axes=(1, 2), norm="ortho")[:, :_FREQUENCIES, :_FREQUENCIES]
    waves *= np.sqrt(np.hypot(*np.indices(waves.shape[1:])))  # Else the broadest shapes decide alone.
    waves = waves.reshape(len(boxes), -1)
    return waves / (np.linalg.norm(waves, axis=1, keepdims=True) + 1e-6)


def _queries(photo: Thumbnail) -> tuple[np.ndarray, np.ndarray]:
    """The boxes in which another photo may lie, and their signatures. A mirrored box runs from the right."""
    boxes = np.concatenate([_within(box, _CROPS) for box in photo.boxes])
    signatures = _signatures(photo, boxes)
    return np.concatenate([boxes, boxes[:, [2, 1, 0, 3]]]), np.concatenate([signatures, signatures * _MIRROR])


def keys(photo: Thumbnail) -> set[int]:
    """What a store files it under, whole and cropped."""
    signatures = _queries(photo)[1]
    return _keys(signatures[: len(signatures) // 2], _FILED_WAVES)


def probes(photo: Thumbnail) -> set[int]:
    """The keys that its copies, and what it is a copy of, are likely to have."""
    return _keys(_queries(photo)[1], _PROBED_WAVES)


def _keys(signatures: np.ndarray, among: int) -> set[int]:
    strongest = np.sort(np.argsort(-np.abs(signatures), kind="stable")[:, :among])
    waves = 2 * strongest + (np.take_along_axis(signatures, strongest, 1) > 0)
    chosen = waves[:, list(itertools.combinations(range(among), _KEY_WAVES))]
    return set((_KEY_START + chosen @ (2 * signatures.shape[1]) ** np.arange(_KEY_WAVES)).ravel().tolist())


def are_copies(first: Thumbnail, second: Thumbnail) -> bool:
    for photo, other in ((first, second), (second, first)):
        boxes, signatures = _queries(photo)
        cosines = signatures @ _signatures(other, np.array(other.boxes)).T
        for mirrored, half in enumerate(np.split(cosines, 2)):
            query, box = np.unravel_index(half.argmax(), half.shape)
            start = boxes[query + mirrored * len(half)]
            if half.max() >= _MIN_COSINE and _aligns(photo, start, other, int(box)):
                return True
    return False


def copy_groups(count: int, thumbnail: Callable[[int], Thumbnail], new: int) -> DisjointSet:
    """The photos numbered below ``count``, with copies joined. Each is compared with a few others only.

    Those from ``new`` on have been compared with one another before.
    """
    from usearch.index import BatchMatches, Index

    thumbnail, groups = lru_cache(256)(thumbnail), DisjointSet(range(count))
    index = Index(ndim=_FREQUENCIES**2, metric="cos", dtype="f16")
    for number in range(count):
        photo = thumbnail(number)
        keys = _BOXES * number + np.arange(len(photo.boxes))
        index.add(keys, _signatures(photo, np.array(photo.boxes)), threads=1)  # One thread is repeatable.
    for number in range(count):
        photo = thumbnail(number)
        boxes, signatures = _queries(photo)
        found = index.search(signatures, _NEIGHBOURS + len(photo.boxes), threads=1)
        assert isinstance(found, BatchMatches)
        tried: set[tuple[int, bool]] = set()
        for place in np.argsort(found.distances, axis=None, kind="stable"):
            query, rank = divmod(int(place), found.keys.shape[1])
            other, box = divmod(int(found.keys[query, rank]), _BOXES)
            pair = (other, 2 * query >= len(boxes))
            if rank >= found.counts[query] or pair in tried or groups.connected(number, other):
                continue
            if 1 - found.distances[query, rank] < _MIN_COSINE or len(tried) == _PAIRS_A_PHOTO:
                break
            if min(number, other) >= new:
                continue
            tried.add(pair)
            if _aligns(photo, boxes[query], thumbnail(other), box):
                groups.merge(number, other)
    return groups


def _aligns(photo: Thumbnail, start: np.ndarray, other: Thumbnail, box: int) -> bool:
    return likeness(photo.open(), start, other.open(), np.array(other.boxes[box])) >= _COPY
