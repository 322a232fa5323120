"""The stored reviews: what each says and shows, and what the checks have read in it."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np
from sqlalchemy import delete, insert, select, update

from mmreview.checks.interface import Review
from mmreview.checks.runner import Read
from mmreview.model.encoders.photos import MAX_PHOTOS, load_photo
from mmreview.model.errors import InputError
from mmreview.store.database import Store
from mmreview.store.identity import FIELDS, MARK, earlier_versions, matched
from mmreview.store.schema import readings, reviews

_KEPT_SIDE = 800  # of a photo that has no file


@dataclass(frozen=True)
class Photo:
    """A photo's ``name`` in its cell, and its file, a small copy of it, or why there is neither."""

    name: str | None = None
    path: str | None = None
    jpeg: bytes | None = None
    error: str | None = None

    def source(self, store: Store) -> object:
        """As ``load_photo`` takes it."""
        return self.jpeg or (store.absolute(self.path) if self.path else InputError(self.error))


@dataclass(frozen=True)
class Content:
    """A `Review` as it is kept for people to look at."""

    id: str | None = None
    user: str | None = None
    item: str | None = None
    item_title: str | None = None
    item_category: str | None = None
    time: float | None = None
    rating: str | None = None
    title: str | None = None
    text: str | None = None
    image: tuple[Photo, ...] = ()
    item_image: tuple[Photo, ...] = ()

    @classmethod
    def of(cls, review: Review, names: Mapping[str, Sequence[str | None]], store: Store) -> "Content":
        """``names`` has, by view, what the cells call the photos."""

        def photos(view: str, most: int) -> tuple[Photo, ...]:
            named = zip(getattr(review, view)[:most], names.get(view, ()), strict=False)
            return tuple(_photo(source, name, store) for source, name in named)

        rating = f"{review.rating:g}" if isinstance(review.rating, float | int) else review.rating
        return cls(
            *(review.id, review.user, review.item, review.item_title, review.item_category, review.time),
            *(rating and str(rating), review.title, review.text),
            *(photos("image", MAX_PHOTOS), photos("item_image", 1)),
        )


class Known(NamedTuple):
    """For each review of an export its number in the store, if it has one, and those that it has replaced."""

    reviews: list[int | None]
    edited: list[int]


def jpeg(source: object, side: int, quality: int = 85) -> bytes:
    """The photo, upright, reduced to ``side`` and without its metadata. Raises InputError if unreadable."""
    photo = load_photo(source, min_side=side)
    photo.thumbnail((side, side))
    photo.save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()


def all_marks(store: Store) -> tuple[np.ndarray, np.ndarray]:
    """Every review's number, and its marks."""
    rows = store.select(select(reviews.c.id, reviews.c.marks).order_by(reviews.c.id))
    marks = np.frombuffer(b"".join(row.marks for row in rows), MARK).reshape(-1, len(FIELDS))
    return np.array([row.id for row in rows], int), marks


def recognise(store: Store, marks: np.ndarray) -> Known:
    """``marks`` are those of an export's reviews."""
    numbers, stored = all_marks(store)
    found = matched(marks, stored)
    others = np.setdiff1d(np.arange(len(stored)), found)
    edited = numbers[others[earlier_versions(marks, stored[others])]]
    return Known([int(numbers[place]) if place >= 0 else None for place in found], edited.tolist())


def keep_review(store: Store, number: int | None, marks: np.ndarray, content: Content) -> int:
    """Add a review or, given its ``number``, bring it up to date. A field that was known stays so."""
    values = {"item": content.item, "content": _sparse(content)}
    with store.writing() as database:
        if number is None:
            return database.execute(insert(reviews), {"marks": marks.tobytes(), **values}).lastrowid
        own = reviews.c.id == number
        before = np.frombuffer(database.execute(select(reviews.c.marks).where(own)).scalar_one(), MARK)
        merged = np.where(marks == 0, before, marks).astype(MARK)
        database.execute(update(reviews).where(own), {"marks": merged.tobytes(), **values})
    return number


def contents(store: Store, numbers: Sequence[int]) -> dict[int, Content]:
    rows = store.select_among(select(reviews.c.id, reviews.c.content), reviews.c.id, numbers)
    return {number: msgspec.convert(content, Content) for number, content in rows}


def recipes(store: Store, numbers: Sequence[int]) -> dict[tuple[int, str], str]:
    """By review and check, what its reading was made from."""
    query = select(readings.c.review, readings.c.check_name, readings.c.recipe)
    return {
        (review, check): one for review, check, one in store.select_among(query, readings.c.review, numbers)
    }


def keep_readings(store: Store, check: str, read: Iterable[tuple[int, str, Read]]) -> None:
    """Each comes after its review and its recipe."""
    rows = [
        {
            "review": review,
            "check_name": check,
            "recipe": recipe,
            "errors": errors or None,
            "reading": reading,
        }
        for review, recipe, (reading, errors) in read
    ]
    own = readings.c.review.in_([row["review"] for row in rows]) & (readings.c.check_name == check)
    with store.writing() as database:
        database.execute(delete(readings).where(own))
        database.execute(insert(readings), rows)


def outcomes(store: Store, check: str, numbers: Sequence[int]) -> tuple[set[int], dict[int, tuple[str, ...]]]:
    """Which of these reviews have a reading, and the errors of those that have any."""
    query = select(readings.c.review, readings.c.reading.is_not(None), readings.c.errors)
    read, errors = set(), {}
    for review, has_reading, faults in store.select_among(
        query.where(readings.c.check_name == check), readings.c.review, numbers
    ):
        if has_reading:
            read.add(review)
        if faults:
            errors[review] = tuple(faults)
    return read, errors


def fetch_readings(store: Store, check: str, numbers: Sequence[int]) -> list[str]:
    query = select(readings.c.review, readings.c.reading).where(readings.c.check_name == check)
    found = dict(store.select_among(query, readings.c.review, numbers))
    return [found[number] for number in numbers]


def _sparse(content: Content) -> dict[str, object]:
    return {name: value for name, value in msgspec.to_builtins(content).items() if value not in (None, ())}


def _photo(source: object, name: str | None, store: Store) -> Photo:
    try:
        if isinstance(source, str):
            return Photo(name, store.relative(source))
        return Photo(name, jpeg=jpeg(source, _KEPT_SIDE))
    except (OSError, ValueError) as error:
        return Photo(name, error=str(error))
