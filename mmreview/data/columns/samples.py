"""What a table's columns hold, and the places inside its nested records, as far as a sample shows."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import regex

from mmreview.data.columns.fields import BOXES, Keys, Record, is_blank, unpacked
from mmreview.data.columns.headings import Heading, heading
from mmreview.data.columns.photos import is_photo_name, is_url, photo_sources
from mmreview.data.columns.times import is_time
from mmreview.model.errors import InputError, is_missing
from mmreview.model.ratings import Rating, read_rating
from mmreview.model.scripts import UNSPACED

SAMPLE_ROWS = 500
_DEPTH = 5
_KEYS_A_RECORD = 200
_CHARACTERS = 300
_RATING = re.compile(r"(?i)\D{0,12}?(\d{1,3}(?:[.,]\d+)?)\s*(\D{1,12}\d{1,3}(?:[.,]0)?)?[^\d.]{0,20}")
_STARS = re.compile(r"(?i)[★⭐][★⭐☆\ufe0f ]*|(one|two|three|four|five)( stars?)?")
_WORDED_RATING = re.compile(r"(?i)\d([.,]\d)? ?(out of \d+( stars)?|stars?)|[★⭐][★⭐☆\ufe0f]*")
_AVATAR = re.compile(r"(?i)avatar|profile[-_/]?(pic|photo|image)|googleusercontent\.com/a-?/")
_VIDEO = re.compile(r"(?i)\.(mp4|mov|webm|m3u8|pdf)(\?|$)")
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
_UNSPACED_LETTER = regex.compile(f"[{UNSPACED}]")
_LIKES = re.compile(r"\d[\d.,]*([KkMm]|( \w+){1,3})")  # "1.2K" and "3 people liked this" are counts
_TRUTHS = ("true", "false", "yes", "no")


@dataclass(frozen=True)
class Value:
    """A cell in brief: its text, or None for records and bytes, and the photos that it might name."""

    text: str | None
    photos: tuple[str, ...] = ()
    is_record: bool = False


@dataclass
class Sample:
    """The values at one place, by row number."""

    keys: Keys
    values: dict[int, Value] = field(default_factory=dict)

    @property
    def name(self) -> Heading:
        return heading(self.keys)

    @cached_property
    def texts(self) -> list[str]:
        return [value.text for value in self.values.values() if value.text is not None]

    @cached_property
    def words(self) -> float:
        """The mean number of words, with two letters to a word in scripts that have no spaces."""
        counts = [len(text.split()) + len(_UNSPACED_LETTER.findall(text)) / 2 for text in self.texts]
        return sum(counts) / max(len(counts), 1)

    def mostly(self, test: Callable[[str], object]) -> bool:
        return 2 * sum(bool(test(text)) for text in self.texts) > len(self.values)

    def holds(self, role: str) -> bool:
        """Whether the content suits an input column that the name suggests."""
        if role == "image" and self.name.owner == "user" and 4 * len(set(self.texts)) < 3 * len(self.texts):
            return False  # A `customer_photo` that comes again and again is an avatar.
        if role in ("image", "item_image"):
            return self._holds_photos(lambda photo: is_url(photo) or is_photo_name(photo))
        if role == "rating":
            return self._holds_ratings()
        if role == "time":
            return self.mostly(is_time)
        if role in ("user", "item", "id"):
            return self.mostly(lambda text: text.lower() not in _TRUTHS)
        if role in BOXES and self.mostly(_LIKES.fullmatch):
            return False
        return self.mostly(_is_wording) and (not self.name.unknown or self.words >= 3)

    def shows(self, role: str) -> bool:
        """Whether the content alone, under an unknown name, is that of an input column."""
        if role == "image":
            return self._holds_photos(is_photo_name)
        if role == "text":
            return self.words >= 3 and self.mostly(_is_wording) and 2 * len(set(self.texts)) > len(self.texts)
        if role == "time":
            return self.mostly(lambda text: not text.replace(".", "", 1).isdigit() and is_time(text))
        return self.mostly({"rating": _WORDED_RATING, "user": _EMAIL}[role].fullmatch)

    def _holds_photos(self, test: Callable[[str], bool]) -> bool:
        photos = [
            photo for value in self.values.values() for photo in value.photos if not _VIDEO.search(photo)
        ]
        return 2 * sum(not photo or (test(photo) and not _AVATAR.search(photo)) for photo in photos) > len(
            photos
        )

    def _holds_ratings(self) -> bool:
        numbers = [float(m[1].replace(",", ".")) for text in self.texts if (m := _RATING.fullmatch(text))]
        if 2 * len(numbers) <= len(self.values):
            return self.mostly(_STARS.fullmatch)
        # A model's scores lie below 1, and counts run past any scale.
        return 2 * sum(1 <= number <= 100 for number in numbers) > len(numbers)

    @property
    def holds_thumbs(self) -> bool:
        return 10 * sum(map(_is_thumb, self.texts)) > 9 * len(self.values)

    @property
    def holds_averages(self) -> bool:
        """Whether it has ratings such as 4.4, which nobody gives on a scale of five."""
        numbers = [float(m[1].replace(",", ".")) for text in self.texts if (m := _RATING.fullmatch(text))]
        return max(numbers, default=0) <= 5 and 2 * sum(number % 0.5 > 0 for number in numbers) > len(numbers)


def _is_thumb(text: str) -> bool:
    try:
        return (rating := read_rating(text)).top == 1 or rating in (Rating(0), Rating(1))
    except InputError:
        return False


def _is_wording(text: str) -> bool:
    is_address = " " not in text and (is_url(text) or is_photo_name(text) or _EMAIL.fullmatch(text))
    return any(map(str.isalpha, text)) and not (is_address or text.lower() in _TRUTHS or is_time(text))


def places(record: Mapping[str, object], keys: Keys = ()) -> Iterator[tuple[Keys, object]]:
    """Each place in a record with its value, outer ones first. A list stands for each of its records."""
    for key, cell in record.items():
        cell, here = unpacked(cell), (*keys, key)
        yield here, cell
        if len(here) < _DEPTH and heading(here).kind != "image":
            for inner in cell[:5] if isinstance(cell, list | tuple) else [cell]:
                if isinstance(inner, Mapping) and len(inner) <= _KEYS_A_RECORD:
                    yield from places(inner, here)


def _value(keys: Keys, cell: object) -> Value | None:
    is_list = isinstance(cell, list | tuple)
    if is_blank(cell) or (isinstance(cell, str) and cell in ("[]", "{}")) or (is_list and not cell):
        return None
    parts = cell if isinstance(cell, list | tuple) else [cell]
    is_record = isinstance(parts[0], Mapping)
    is_plain = isinstance(parts[0], str) or not (is_list or is_record or hasattr(cell, "__len__"))
    text = " ".join(str(part)[:_CHARACTERS] for part in parts[:10]).strip() if is_plain else None
    photos: tuple[str, ...] = ()
    if heading(keys).kind == "image" or (text and ("." in text and heading(keys).kind in (None, "link"))):
        try:  # A photo that the cell holds itself has no name.
            sources = photo_sources(cell)
            photos = tuple(s[:2000] if isinstance(s, str) and s[:5] != "data:" else "" for s in sources[:10])
        except InputError:
            photos = ()
    return Value(text, photos, is_record)


def take_samples(rows: Iterable[Record], columns: Sequence[str]) -> tuple[dict[Keys, Sample], int]:
    """The sample at each place, and the number of rows that all of them cover.

    Few reviews have photos, so a promising column is empty only if it is so to the table's end.
    """
    found: dict[Keys, dict[int, Value]] = defaultdict(dict, {(name,): {} for name in columns})
    awaited = [name for name in columns if heading((name,)).owner != "other"]
    awaited = [name for name in awaited if heading((name,)).kind or heading((name,)).owner]
    size = 0
    for number, row in enumerate(rows):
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
