"""The reuse check: a review's photos and text against other accounts', and against the listing's photo."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from mmreview.checks.interface import BODY, Check, Code, Finding, Review, Wording
from mmreview.checks.models import Models
from mmreview.checks.readings import History, Readings
from mmreview.checks.reuse import photo_copies, text_copies
from mmreview.checks.reuse.blaming import UNIQUE, Member, copies, joined, photo_name
from mmreview.checks.reuse.photo_copies import Thumbnail
from mmreview.checks.reuse.reading import ReuseReading
from mmreview.data.writing import batched
from mmreview.model.encoders.photos import MAX_PHOTOS
from mmreview.model.errors import InputError, checked_text

_LISTINGS_PHOTO = 0.75  # the belief that it is a fault: a customer may show it to say what was promised
_TEXTS_RECALLED, _PHOTOS_RECALLED = 12, 6  # for each of the export's; a photo costs more to compare
_LOOKED_UP_AT_ONCE = 200
_READERS = 2
_ALONE = "No copy was found, but there is no other review to compare this one with."


class ReuseCheck(Check[ReuseReading]):
    name = "reuse"
    wording = Wording(
        compares="its photos and text with other accounts'",
        question="Is the text or a photo someone else's?",
        doubt="The text or a photo may come from elsewhere.",
        cause="copied",
        needs="the listing's photo, or a file of reviews",
        codes=dict.fromkeys(("copied-text", "copied-photo", "listing-photo"), Code()),
    )
    needs = (("image", "text"),)
    reads = (*BODY, "image", "user", "item_image")
    reading = ReuseReading
    uses = ()

    def read(self, reviews: Sequence[Review], models: Models) -> list[ReuseReading | None]:
        photos = [photo for review in reviews if review.image for photo in _photos_of(review)]
        distinct = {_key(photo): photo for photo in photos}
        with ThreadPoolExecutor(_READERS) as pool:
            thumbnails = dict(zip(distinct, pool.map(_thumbnail, distinct.values()), strict=True))
        texts = [_plain_words(review) for review in reviews]
        sketches = iter(text_copies.sketches([text for text in texts if isinstance(text, str)]))
        return [
            _reading(review, thumbnails, text, next(sketches) if isinstance(text, str) else None)
            for review, text in zip(reviews, texts, strict=True)
        ]

    def judge(self, readings: Readings[ReuseReading]) -> Iterator[Finding]:
        copied: dict[int, dict[str, Finding]] = {}  # by row and code
        for group in itertools.chain(_photo_groups(readings), _text_groups(readings)):
            for finding in copies(group, readings):
                own = copied.setdefault(finding.row, {})
                own[finding.code] = joined(own.get(finding.code), finding)
        for entry in readings:
            found, findings = entry.reading, list(copied.get(entry.row, {}).values())
            if (photo := found.listings_photo) is not None:
                reason = f"{photo_name(found, photo)} is the listing's own photo."
                findings.append(
                    Finding(entry.row, 0, _LISTINGS_PHOTO, reason, "listing-photo", photos=(photo,))
                )
            compared = not readings.is_alone and (found.words or any(found.photos))
            note = _ALONE if readings.is_alone else None
            for finding in findings or [Finding(entry.row, UNIQUE if compared else 0, note=note)]:
                yield replace(finding, errors=found.errors)

    def keys(self, reading: ReuseReading) -> Iterable[int]:
        keys = set() if reading.sketch is None else text_copies.keys(reading.sketch)
        return keys.union(*(photo_copies.keys(photo) for photo in reading.photos if photo))

    def recall(self, readings: Readings[ReuseReading], history: History) -> Iterator[int]:
        """Those that share most keys with a text or a photo."""
        for some in batched(_lookups(readings), _LOOKED_UP_AT_ONCE):
            filed = history.filed_under(key for keys, _ in some for key in keys)
            for keys, most in some:
                yield from _likeliest(keys, filed)[:most]


def _lookups(readings: Readings[ReuseReading]) -> Iterator[tuple[set[int], int]]:
    """For each text and photo, the keys that a copy may have, and how many such reviews to look at."""
    for entry in readings:
        if entry.reading.sketch is not None:
            yield text_copies.keys(entry.reading.sketch), _TEXTS_RECALLED
        yield from ((photo_copies.probes(one), _PHOTOS_RECALLED) for one in entry.reading.photos if one)


def _likeliest(keys: Iterable[int], filed: Mapping[int, list[int]]) -> list[int]:
    """A key that many reviews have says less of each."""
    votes: Counter[int] = Counter()
    for key in sorted(keys):
        votes.update(dict.fromkeys(sharing := filed.get(key, ()), 1 / max(1, len(sharing))))
    return sorted(votes, key=lambda review: (-votes[review], review))


def _plain_words(review: Review) -> str | InputError | None:
    """Stock phrases and ticked lines are no sign of copying."""
    try:
        checked_text(review.body)
        return text_copies.plain_words(review.body if review.unprompted is None else review.unprompted)
    except InputError as error:
        return InputError(f"text: {error}")


def _photos_of(review: Review) -> tuple[object, ...]:
    return (*review.image[:MAX_PHOTOS], *review.item_image[:MAX_PHOTOS])


def _key(photo: object) -> Hashable:
    return photo if isinstance(photo, str) else id(photo)


def _thumbnail(photo: object) -> Thumbnail | InputError | None:
    try:
        return photo_copies.thumbnail_of(photo)
    except InputError as error:
        return InputError(str(error))  # Without the traceback, which holds the decoded photo.


def _reading(
    review: Review,
    thumbnails: dict[Hashable, Thumbnail | InputError | None],
    text: str | InputError | None,
    sketch: np.ndarray | None,
) -> ReuseReading | None:
    if not review.image and not text:
        return None
    read = [thumbnails[_key(photo)] for photo in review.image[:MAX_PHOTOS]]
    faults = [
        f"image {place}: {fault}" for place, fault in enumerate(read, 1) if isinstance(fault, InputError)
    ]
    if len(review.image) > MAX_PHOTOS:
        faults.append(f"image: The review has {len(review.image)} photos; keep at most {MAX_PHOTOS}.")
    faults += [str(text)] if isinstance(text, InputError) else []
    words = text if isinstance(text, str) else None
    photos = [photo if isinstance(photo, Thumbnail) else None for photo in read]
    listed = [thumbnails.get(_key(photo)) for photo in review.item_image]
    taken = (
        place
        for (place, photo), original in itertools.product(enumerate(photos), listed)
        if photo and isinstance(original, Thumbnail) and photo_copies.are_copies(photo, original)
    )
    wording = hashlib.sha256(ascii(review.words).encode()).hexdigest()[:16] if review.words else None
    return ReuseReading(
        review.id, photos, next(taken, None), words, sketch, wording, tuple(faults), review.alias
    )


def _photo_groups(readings: Readings[ReuseReading]) -> Iterable[list[Member]]:
    equal: dict[bytes, list[Member]] = {}  # However often a file is posted, it is looked up once.
    own = 0  # The export's come first.
    for entry in readings:
        for place, photo in enumerate(entry.reading.photos):
            if photo:
                equal.setdefault(hashlib.sha256(photo.jpeg).digest(), []).append((entry.row, place))
        own = own if entry.recalled else len(equal)
    posts = list(equal.values())

    def thumbnail(number: int) -> Thumbnail:
        row, place = posts[number][0]
        photo = readings[row].reading.photos[place or 0]
        assert photo is not None
        return photo

    for numbers in photo_copies.copy_groups(len(posts), thumbnail, own).subsets():
        yield sorted(member for number in numbers for member in posts[number])


def _text_groups(readings: Readings[ReuseReading]) -> Iterable[list[Member]]:
    rows: list[int] = []
    sketches = np.empty((len(readings), text_copies.SKETCH_SIZE), np.uint16)
    for entry in readings:
        if entry.reading.sketch is not None:
            sketches[len(rows)] = entry.reading.sketch
            rows.append(entry.row)
    groups = text_copies.copy_groups(
        sketches[: len(rows)], lambda number: readings[rows[number]].reading.words or ""
    )
    for numbers in groups.subsets():
        yield [(rows[number], None) for number in sorted(numbers)]
