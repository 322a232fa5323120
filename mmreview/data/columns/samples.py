"""What a table's columns hold, and the places inside its nested records, as far as a sample shows."""

import contextlib
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from mmreview.data.columns.fields import ANY_LANGUAGE, BOXES, Keys, Record, is_blank, unpacked, values_at
from mmreview.data.columns.headings import Heading, heading
from mmreview.data.columns.photos import is_photo_name, is_url, photo_sources
from mmreview.data.columns.shapes import WORDING, Shape, rating_of, shape_of, word_count
from mmreview.data.columns.times import is_time
from mmreview.data.columns.words import words_of
from mmreview.data.faults import fault_of
from mmreview.model.errors import InputError, is_missing

SAMPLE_ROWS = 500
LANGUAGE = re.compile(r"[a-z]{2}([-_][A-Za-z]{2,4})?")
_CELLS_READ = 40
_DEPTH = 5
_KEYS_A_RECORD = 200
_CHARACTERS = 300
_AVATAR = re.compile(r"(?i)avatar|profile[-_/]?(pic|photo|image)|googleusercontent\.com/a-?/")
_VIDEO = re.compile(r"(?i)\.(mp4|mov|webm|m3u8|pdf)(\?|$)")


@dataclass(frozen=True)
class Value:
    """A cell in brief: its text, or None for a record, and its photos. The first of those stands for it."""

    text: str | None
    photos: tuple[str, ...] = ()
    is_record: bool = False


@dataclass(eq=False)
class Sample:
    """The values at one place, by row number."""

    keys: Keys
    values: dict[int, Value] = field(default_factory=dict)

    @property
    def name(self) -> Heading:
        return heading(self.keys)

    @cached_property
    def some(self) -> list[Value]:
        """A few of the values, from all over the sample."""
        values = list(self.values.values())
        return values[:: len(values) // _CELLS_READ + 1]

    @cached_property
    def texts(self) -> list[str]:
        return [value.text for value in self.some if value.text]

    @cached_property
    def shapes(self) -> Counter[Shape]:
        return Counter(map(shape_of, self.texts))

    @cached_property
    def wording(self) -> list[str]:
        return [text for text in self.texts if shape_of(text) in WORDING and any(map(str.isalpha, text))]

    @cached_property
    def words(self) -> float:
        """The mean number in a cell."""
        return sum(map(word_count, self.wording)) / max(len(self.some), 1)

    @cached_property
    def ratings(self) -> list[float]:
        found = (rating_of(text) for text in self.texts if shape_of(text) != "date")
        return [rating.value for rating in found if rating]

    @property
    def holds_thumbs(self) -> bool:
        return 2 * (self.shapes["truth"] + self.shapes["thumb"]) > len(self.some)

    @property
    def holds_avatars(self) -> bool:
        return 2 * sum(is_url(text) and bool(_AVATAR.search(text)) for text in self.texts) > len(self.some)

    @cached_property
    def may_be(self) -> frozenset[str]:
        """The input columns that most of its cells could be read as. No heading makes it another."""
        times = (text for text in self.texts if shape_of(text) in ("integer", "decimal", "date"))
        names = len(self.texts) - sum(self.shapes[shape] for shape in ("truth", "thumb", "stars", "date"))
        counts = {
            ("text", "title", *BOXES, "item_title"): len(self.wording),
            ("item_category",): len(self.wording) + self.shapes["path"],
            # A model's scores lie below 1, and counts run past any scale.
            ("rating",): sum(one == 0 or 1 <= abs(one) <= 100 for one in self.ratings),
            ("time",): sum(map(is_time, times)),
            ("image", "item_image"): 0 if self.holds_avatars else sum(bool(one.photos) for one in self.some),
            ("item", "id"): names,
            ("user",): names - sum(map(_is_job, self.wording)),
        }
        return frozenset(role for roles in counts if 2 * counts[roles] > len(self.some) for role in roles)

    @cached_property
    def groups(self) -> dict[int, int]:
        """For each row, the first that has its value."""
        firsts: dict[Value, int] = {}
        return {row: firsts.setdefault(value, row) for row, value in self.values.items()}

    @cached_property
    def distinct(self) -> int:
        return len(set(self.groups.values()))

    @property
    def repeats(self) -> int:
        return len(self.values) - self.distinct

    @property
    def is_varied(self) -> bool:
        return self.distinct >= self.repeats

    def follows(self, other: "Sample") -> int | None:
        """How many rows repeat a value of ``other`` and with it this one's, or None if any has another."""
        seen: dict[int, int] = {}
        rows = self.groups.keys() & other.groups.keys()
        if any(seen.setdefault(other.groups[row], self.groups[row]) != self.groups[row] for row in rows):
            return None
        return len(rows) - len(seen)


def _is_job(text: str) -> bool:
    return len(text) < 80 and any(word.group == "job" for word in words_of(text))


def places(record: Mapping[str, object], keys: Keys = ()) -> Iterator[tuple[Keys, object]]:
    """Each place in a record with its value, outer ones first. A list stands for each of its records."""
    if keys and all(isinstance(key, str) and LANGUAGE.fullmatch(key) for key in record):
        yield (*keys, ANY_LANGUAGE), next(values_at(record, [ANY_LANGUAGE]))
    for key, cell in record.items():
        cell, here = unpacked(cell), (*keys, key)
        yield here, cell
        if len(here) < _DEPTH and heading(here).kind != "image":
            for inner in cell[:5] if isinstance(cell, list | tuple) else [cell]:
                if isinstance(inner, Mapping) and 0 < len(inner) <= _KEYS_A_RECORD:
                    yield from places(inner, here)


def _value(keys: Keys, cell: object) -> Value | None:
    is_list = isinstance(cell, list | tuple)
    if is_blank(cell) or (isinstance(cell, str) and cell in ("[]", "{}")) or (is_list and not cell):
        return None
    parts = cell if isinstance(cell, list | tuple) else [cell]
    is_record = isinstance(parts[0], Mapping)
    is_plain = isinstance(parts[0], str) or not (is_list or is_record or hasattr(cell, "__len__"))
    text = " ".join(str(part)[:_CHARACTERS] for part in parts[:10]).strip() if is_plain else None
    photos: list[str] = []
    if heading(keys).kind == "image" or (text and ("." in text or text.startswith("data:"))):
        with contextlib.suppress(InputError):
            photos = [name for name in map(_photo_name, photo_sources(cell)[:10]) if not _VIDEO.search(name)]
    if photos := [name for name in photos if is_url(name) or is_photo_name(name)]:
        return Value(photos[0], tuple(photos))
    return Value(text, (), is_record)


def _photo_name(source: object) -> str:
    """A photo that the cell holds itself is named after its last bytes."""
    if isinstance(source, str) and not source.startswith("data:"):
        return source[:2000]
    end = source[-200:] if isinstance(source, str | bytes) else id(source)
    return f"{zlib.crc32(ascii(end).encode()):08x}.jpg"


def take_samples(rows: Iterable[Record], columns: Sequence[str]) -> tuple[dict[Keys, Sample], int]:
    """The sample at each place, and the number of rows that all of them cover.

    Few reviews have photos, so a promising column is empty only if it is so to the table's end.
    """
    found: dict[Keys, dict[int, Value]] = defaultdict(dict, {(name,): {} for name in columns})
    awaited = [name for name in columns if heading((name,)).owner != "other"]
    awaited = [name for name in awaited if heading((name,)).kind or heading((name,)).owner]
    size = 0
    for number, row in enumerate(row for row in rows if not fault_of(row)):
        if number >= SAMPLE_ROWS:
            if not (awaited := [name for name in awaited if not found[name,]]):
                break
            row = {name: row[name] for name in awaited if not is_missing(row[name])}
        else:
            size += 1
        for keys, cell in places(row):
            if (value := _value(keys, cell)) is not None:
                found[keys].setdefault(number, value)
    return {keys: Sample(keys, values) for keys, values in found.items()}, size
