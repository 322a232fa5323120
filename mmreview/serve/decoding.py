"""From posted reviews to what the checks read. A photo only ever becomes bytes, so nothing is opened."""

import base64
from collections.abc import Sequence

from mmreview.checks.interface import Review
from mmreview.data.cells import id_cell, rating_cell, text_cell
from mmreview.data.columns.times import TimeReader
from mmreview.model.encoders.photos import photo_pixels
from mmreview.model.errors import InputError
from mmreview.serve.schemas import MAX_PIXELS, MAX_REQUEST_PHOTOS, MAX_REQUEST_PIXELS, Name, PostedReview

_URL_SAFE = str.maketrans("-_", "+/", "\r\n")


def decoded(posted: Sequence[PostedReview]) -> list[Review]:
    """Raises InputError for photos past a limit. Any other fault stays with its review."""
    reviews = [_review(one) for one in posted]
    photos = [
        (f"reviews.{place}.{name}.{position}", photo)
        for place, review in enumerate(reviews)
        for name in ("image", "item_image")
        for position, photo in enumerate(getattr(review, name))
    ]
    if len(photos) > MAX_REQUEST_PHOTOS:
        raise InputError(f"the request has {len(photos):,} photos; send at most {MAX_REQUEST_PHOTOS} at once")
    total = 0
    for where, photo in photos:
        total += (pixels := photo_pixels(photo) if isinstance(photo, bytes) else 0)
        if pixels > MAX_PIXELS:
            raise InputError(f"{where}: the photo has {pixels:,} pixels; reduce it to {MAX_PIXELS:,}")
        if total > MAX_REQUEST_PIXELS:
            raise InputError(f"the photos have over {MAX_REQUEST_PIXELS:,} pixels in all; send fewer at once")
    return reviews


def _review(posted: PostedReview) -> Review:
    item_title = text_cell(posted.item_title)
    rating = text_cell(posted.rating) if isinstance(posted.rating, str) else posted.rating
    return Review(
        text=text_cell(posted.text),
        title=text_cell(posted.title),
        pros=text_cell(posted.pros),
        cons=text_cell(posted.cons),
        image=_photos(posted.image),
        rating=None if rating_cell(rating) is None else rating,
        user=_name(posted.user),
        item=_name(posted.item) or item_title,
        item_title=item_title,
        item_image=_photos(posted.item_image),
        item_category=text_cell(posted.item_category),
        time=_time(posted.time),
        id=_name(posted.id),
    )


def _name(value: Name) -> str | None:
    try:
        return id_cell(value)
    except InputError:  # It was rounded, which matters only where ids are compared.
        return str(value)


def _time(value: str | float | None) -> float | None:
    try:
        return TimeReader()(value)
    except InputError:  # The answer names it as ignored.
        return None


def _photos(value: list[str] | str | None) -> tuple[bytes | InputError, ...]:
    return tuple(map(_photo, [value] if isinstance(value, str) else value)) if value else ()


def _photo(text: str) -> bytes | InputError:
    digits = (text.partition(";base64,")[2] if text.startswith("data:") else text).translate(_URL_SAFE)
    try:
        return base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)
    except ValueError:
        return InputError("it is not base64; send the file's content, as no path or URL is opened")
