"""Items' own titles, categories and photos: reading them from a table, and encoding them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher

from mmreview.checks.interface import whole_id
from mmreview.checks.models import Models
from mmreview.checks.wording import unit_rows
from mmreview.data.cells import Review, ReviewReader
from mmreview.data.faults import whole_rows
from mmreview.data.listings import fields_of, key_of
from mmreview.data.notes import Note, Notes
from mmreview.data.tables import Table
from mmreview.model.errors import InputError
from mmreview.model.scripts import KANA_AND_HAN_BLOCKS, THAI_AND_LAO_BLOCKS

FIELDS = {"item_title": "text", "item_category": "text", "item_image": "image"}
_PHOTOS_AN_ITEM = 3
_ITEMS_AT_ONCE = 32
_CHARACTERS = 1000
_HASHER = FeatureHasher(2**16, input_type="string", alternate_sign=False, dtype=np.float32)
_PAIRED = THAI_AND_LAO_BLOCKS + KANA_AND_HAN_BLOCKS
_WORD = re.compile(rf"[{_PAIRED}]{{1,2}}|[^\W{_PAIRED}]+")
_NUMBER = re.compile(r"(?<!\d)\d{1,9}(?!\d)")
_CATEGORY_BREAK = re.compile(r"[|>/;,\n]")


@dataclass(frozen=True)
class Descriptions:
    """The views of D items. A row is all zeros where an item lacks the view.

    Attributes:
        items: ``[D]``, their positions among all items.
        terms: ``[D, *]`` each: hashed ``words`` and ``numbers`` of the title, and ``categories``.
        vectors: ``[D, *]`` each, if they were read: the features of the ``title`` and of the ``photo``.
    """

    items: np.ndarray
    terms: dict[str, sparse.csr_array]
    vectors: dict[str, np.ndarray]

    def only(self, kept: np.ndarray) -> "Descriptions":
        return Descriptions(
            self.items[kept],
            {name: block[kept] for name, block in self.terms.items()},
            {name: block[kept] for name, block in self.vectors.items()},
        )

    def placed(self, blocks: Mapping[str, np.ndarray], size: int) -> dict[str, np.ndarray]:
        """The ``blocks`` of all items' vectors, with these items' in ``item_title`` and ``item_photo``."""
        blocks = dict(blocks)
        for view, rows in self.vectors.items():
            block = blocks[f"item_{view}"] = padded(blocks.get(f"item_{view}", rows[:0]), size)
            block[self.items] = rows
        return blocks


@dataclass(frozen=True)
class Encoding:
    """Whether titles go through the sentence encoder, and whether photos are ``image`` or ``vector``."""

    titles: bool
    photos: str | None


def padded(block: np.ndarray, size: int) -> np.ndarray:
    """With rows of zeros for the items that came later."""
    return np.pad(block, ((0, size - len(block)), (0, 0)))


def read_item_ids(table: Table) -> list[str]:
    return list(dict.fromkeys(name for name, _ in _rows(table.holders(), {})))


def read_listings(table: Table, encoding: Encoding, *, of_reviews: bool = False) -> dict[str, Review]:
    """By item, the first value of each of its `FIELDS`. In a table of items, plain names mean the same."""
    table = table if of_reviews else table.holders()
    found = {field: field for field in FIELDS if table.find(field)} if of_reviews else fields_of(table)
    kinds = FIELDS | {"item_image": encoding.photos}
    views = {name: kind for field, name in found.items() if (kind := kinds[field])}
    listings: dict[str, Review] = {}
    for item, cells in _rows(table, views) if views else ():
        given = {field: cells[name] for field, name in found.items() if name in cells}
        listings[item] = given | listings.get(item, {})
    return {item: listing for item, listing in listings.items() if listing}


def respelt(listings: Mapping[str, Review], ids: Sequence[str]) -> dict[str, Review]:
    """Under these ids, where a listing's differs from one only as 1001.0 does from 1001."""
    known = {whole_id(name): name for name in ids if name not in listings}
    return {known.get(whole_id(name), name): listing for name, listing in listings.items()}


def describe(
    listings: Mapping[int, Review],
    encoding: Encoding,
    models: Models,
    notes: Notes,
    progress: Callable[[int, int], None],
) -> Descriptions:
    """From the listings by their items' positions. An item whose photo can't be read has none."""
    rows = list(listings.values())
    titles = [row.get("item_title", "")[:_CHARACTERS] for row in rows]
    categories = [row.get("item_category", "")[:_CHARACTERS] for row in rows]
    features: dict[str, dict[int, np.ndarray]] = {"title": {}, "photo": {}}
    faults: list[InputError] = []
    for start in range(0, len(rows), _ITEMS_AT_ONCE):
        batch = range(start, min(start + _ITEMS_AT_ONCE, len(rows)))
        titled = [row for row in batch if titles[row] and encoding.titles]
        for row, vector in zip(titled, models.texts([titles[row] for row in titled]), strict=True):
            if isinstance(vector, np.ndarray):
                features["title"][row] = vector
        shown = {row: rows[row]["item_image"] for row in batch if "item_image" in rows[row]}
        features["photo"] |= shown if encoding.photos == "vector" else _photos(shown, models, faults)
        progress(batch.stop, len(rows))
    if faults:
        notes.add(Note.of(faults[0], f"Left out {len(faults)} of the items' photos. The first:"))
    terms = {
        "words": [_WORD.findall(title.casefold()) for title in titles],
        "numbers": [_magnitudes(title) for title in titles],
        "categories": [_categories(category) for category in categories],
    }
    return Descriptions(
        np.fromiter(listings, np.int32),
        {name: sparse.csr_array(_HASHER.transform(lists)) for name, lists in terms.items()},
        {name: _stacked(found, len(rows)) for name, found in features.items() if found},
    )


def _rows(table: Table, views: Mapping[str, str]) -> Iterator[tuple[str, Review]]:
    key = key_of(table)
    reader = ReviewReader(table, {key: "id", **views})
    for number, row in whole_rows(table, table.notes):
        cells, problems = reader.lenient(row)
        if problems:
            raise InputError(f"{table.name}, row {number}, column {problems[0]}")
        if key in cells:
            yield cells.pop(key), cells


def _photos(
    shown: Mapping[int, Sequence[object]], models: Models, faults: list[InputError]
) -> dict[int, np.ndarray]:
    """By row, the sum of its photos' unit vectors."""
    faults += [photo for row in shown for photo in shown[row] if isinstance(photo, InputError)]
    usable = {row: [photo for photo in shown[row] if not isinstance(photo, InputError)] for row in shown}
    photos = [(row, photo) for row in usable for photo in usable[row][:_PHOTOS_AN_ITEM]]
    sums: dict[int, np.ndarray] = {}
    for (row, _), vector in zip(photos, models.photos([photo for _, photo in photos]), strict=True):
        if isinstance(vector, InputError):
            faults.append(vector)
        else:
            sums[row] = sums.get(row, 0) + unit_rows(vector)
    return sums


def _stacked(vectors: Mapping[int, np.ndarray], size: int) -> np.ndarray:
    widths = sorted({len(vector) for vector in vectors.values()})
    if len(widths) > 1:
        raise InputError(f"The items' vectors have {widths[0]} and {widths[1]} numbers; give each the same.")
    stacked = np.zeros((size, widths[0]), np.float32)
    stacked[list(vectors)] = unit_rows(np.array(list(vectors.values())))
    return stacked


def _magnitudes(title: str) -> list[str]:
    """Terms that nearby numbers share, such as years and sizes: the nearer, the more of them."""
    numbers = [int(number) for number in _NUMBER.findall(title)]
    return [
        f"#{width} {number // width}" for number in numbers for width in (2, 4, 8, 16, 32) if number >= width
    ]


def _categories(cell: str) -> list[str]:
    return [f"/{name}" for part in _CATEGORY_BREAK.split(cell.casefold()) if (name := part.strip(" []'\""))]
