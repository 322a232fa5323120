"""The stored reviews: what each says and shows."""

import contextlib
import io
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
from sqlalchemy import func, insert, select, update

from mmreview.checks.interface import BODY, Review
from mmreview.model.encoders.photos import MAX_PHOTOS, load_photo, photo_digest
from mmreview.model.errors import InputError
from mmreview.store.database import Store
from mmreview.store.identity import FIELDS, MARK, item_key, name_mark
from mmreview.store.schema import former_names, reviews

_ONLY_COPY_SIDE = 800  # of a customer's photo that has no file
_SPARE_COPY_SIDE = 320  # enough to recognise it, at about 15 kB
LOOKED_UP = {name: FIELDS.index(name) for name in ("id", "text", "user")}  # marks with a column of their own


@dataclass(frozen=True)
class Photo:
    """A photo's ``name`` in its cell, and its file, a small copy of it, or why there is neither.

    With both, the ``digest`` tells whether the file is still that photo: next week's export may replace it.
    """

    name: str | None = None
    path: str | None = None
    jpeg: bytes | None = None
    error: str | None = None
    digest: bytes | None = None

    def source(self, store: Store) -> object:
        """As ``load_photo`` takes it."""
        with contextlib.suppress(InputError):
            if self.path and (not self.jpeg or photo_digest(store.absolute(self.path)) == self.digest):
                return store.absolute(self.path)
        return self.jpeg or InputError(self.error)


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
    pros: str | None = None
    cons: str | None = None
    image: tuple[Photo, ...] = ()
    item_image: tuple[Photo, ...] = ()

    @classmethod
    def of(
        cls, review: Review, names: Mapping[str, Sequence[str | None]], store: Store, *, lasting: bool = False
    ) -> "Content":
        """``names`` has, by view, what the cells call the photos. If ``lasting``, it outlives their files."""

        def photos(view: str, most: int) -> tuple[Photo, ...]:
            named = zip(getattr(review, view)[:most], names.get(view, itertools.repeat(None)), strict=False)
            return tuple(_photo(source, name, store, view == "image", lasting) for source, name in named)

        rating = f"{review.rating:g}" if isinstance(review.rating, float) else review.rating
        return cls(
            *(review.id, review.user, review.item, review.item_title, review.item_category, review.time),
            *(None if rating is None else str(rating).replace("\0", ""), review.title, review.apart().text),
            *(review.pros, review.cons),
            *(photos("image", MAX_PHOTOS), photos("item_image", 1)),
        )


def jpeg(source: object, side: int, quality: int = 85) -> bytes:
    """The photo, upright, reduced to ``side`` and without its metadata. Raises InputError if unreadable."""
    photo = load_photo(source, min_side=side)
    photo.thumbnail((side, side))
    photo.save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()


def add_review(
    store: Store, marks: np.ndarray, content: Content, arrival: int, replaces: int | None = None
) -> int:
    values = _row(marks, _sparse(content)) | {"since": content.time, "arrival": arrival, "replaces": replaces}
    with store.writing() as database:
        return database.execute(insert(reviews).returning(reviews.c.id), values).scalar_one()


def update_review(store: Store, number: int, marks: np.ndarray, content: Content) -> None:
    """A field that was known stays so."""
    own, fields, image = reviews.c.id == number, _sparse(content), FIELDS.index("image")
    with store.writing() as database:
        before = database.execute(select(*reviews.c["marks", "content", "user", "since"]).where(own)).one()
        known = np.frombuffer(before.marks, MARK)
        if known[image] and not marks[image]:
            fields.pop("image", None)  # They could be read then, and can't now.
        marks = np.where(marks == 0, known, marks).astype(MARK)
        if before.user and before.user != content.user:
            marks[FIELDS.index("user")] = name_mark(content.user or before.user)
            if content.user:
                database.execute(insert(former_names), {"review": number, "user": before.user})
        since = min((time for time in (before.since, content.time) if time is not None), default=None)
        fields = before.content | fields
        fields["text"] = Review(**{name: fields.get(name) for name in BODY}).apart().text
        database.execute(update(reviews).where(own), _row(marks, fields) | {"since": since})


def with_id(store: Store, id: str) -> list[int]:
    """The reviews that an export called so, in all their versions, newest first."""
    query = select(reviews.c.id).where(reviews.c.id_mark == stored_mark(id))
    return [number for (number,) in store.select(query.order_by(reviews.c.id.desc()))]


def is_current(store: Store, number: int) -> bool:
    """Whether it has been audited, and has no later version."""
    query = select(reviews.c.id).where(reviews.c.id == number, reviews.c.audited, ~reviews.c.superseded)
    return bool(store.select(query))


def last_number(store: Store) -> int:
    return store.select(select(func.max(reviews.c.id)))[0][0] or 0


def stored_mark(name: str) -> int:
    """What an id or an account is looked up by."""
    return signed([name_mark(name)])[0]


def signed(marks: Iterable[int]) -> list[int]:
    """As SQL holds them."""
    return np.fromiter(marks, MARK).view("<i8").tolist()


def contents(store: Store, numbers: Sequence[int]) -> dict[int, Content]:
    rows = store.select_among(select(reviews.c.id, reviews.c.content), reviews.c.id, numbers)
    return {number: msgspec.convert(content, Content) for number, content in rows}


def _sparse(content: Content) -> dict[str, object]:
    return {name: one for name, one in msgspec.to_builtins(content).items() if one not in (None, ())}


def _row(marks: np.ndarray, fields: dict[str, object]) -> dict[str, object]:
    looked_up = signed(marks[list(LOOKED_UP.values())])
    return {
        "marks": marks.tobytes(),
        "content": fields,
        **{f"{name}_mark": mark for name, mark in zip(LOOKED_UP, looked_up, strict=True)},
        **{name: fields.get(name) for name in ("user", "item", "time", "rating")},
        "item_key": item_key(str(fields["item"])) if "item" in fields else None,
    }


def _photo(source: object, name: str | None, store: Store, own: bool, lasting: bool) -> Photo:
    """A photo is the customer's ``own``, or else the listing's."""
    try:
        if not isinstance(source, str):
            return Photo(name, jpeg=jpeg(source, _ONLY_COPY_SIDE if own else _SPARE_COPY_SIDE))
        path = store.relative(source)
    except (OSError, ValueError) as error:
        return Photo(name, error=str(error))
    with contextlib.suppress(InputError):
        if own and lasting:
            return Photo(name, path, jpeg(source, _SPARE_COPY_SIDE), digest=photo_digest(source))
    return Photo(name, path)
