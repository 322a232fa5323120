"""The reuse check: a review's photos and text against other accounts', and against the listing's photo."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from mmreview.checks.interface import Check, Finding, Review, Wording
from mmreview.checks.models import Models
from mmreview.checks.readings import Entry, Readings
from mmreview.checks.reuse import photo_copies, text_copies
from mmreview.checks.reuse.photo_copies import Thumbnail
from mmreview.model.encoders.photos import MAX_PHOTOS
from mmreview.model.errors import InputError

# A copy is nearly certain; these are the beliefs that it is also a fault. A customer may show the listing's
# photo to say what was promised, and without accounts one author may be behind both reviews.
_OTHER_ACCOUNTS, _LISTINGS_PHOTO, _UNKNOWN_ACCOUNTS = 0.9, 0.75, 0.65
_UNIQUE = 0.8
_OTHERS_NAMED = 3
_NAME_CHARACTERS = 40
_READERS = 2


@dataclass(frozen=True)
class ReuseReading:
    """What is kept of a review in order to find its copies.

    Attributes:
        photos: A thumbnail of each, or None for one that is blank or can't be read.
        listings_photo: The position of a photo that is the listing's own.
        words, sketch: The text, if it is long.
        wording: A hash of its title and text, or None if it has neither.
    """

    id: str | None
    photos: list[Thumbnail | None]
    listings_photo: int | None
    words: str | None
    sketch: np.ndarray | None
    wording: str | None
    errors: tuple[str, ...]


Member = tuple[int, int | None]  # a row, and its photo's position or None for its text


class ReuseCheck(Check[ReuseReading]):
    name = "reuse"
    wording = Wording(
        compares="its photos and text with other accounts'",
        question="Is the text or a photo someone else's?",
        doubt="The text or a photo may come from elsewhere.",
        cause="copied",
        needs="the listing's photo, or a file of reviews",
    )
    needs = (("image", "text"),)
    reads = ("text", "image", "user", "item_image")
    reading = ReuseReading
    uses = ()

    def read(self, reviews: Sequence[Review], models: Models) -> list[ReuseReading | None]:
        photos = [photo for review in reviews if review.image for photo in _photos_of(review)]
        distinct = {_key(photo): photo for photo in photos}
        with ThreadPoolExecutor(_READERS) as pool:
            thumbnails = dict(zip(distinct, pool.map(_thumbnail, distinct.values()), strict=True))
        words = [text_copies.plain_words(review.text or "") for review in reviews]
        sketches = iter(text_copies.sketches([text for text in words if text]))
        return [
            _reading(review, thumbnails, text, next(sketches) if text else None)
            for review, text in zip(reviews, words, strict=True)
        ]

    def judge(self, readings: Readings[ReuseReading]) -> Iterator[Finding]:
        copied: dict[int, dict[str, Finding]] = {}  # by row and code
        for group in itertools.chain(_photo_groups(readings), _text_groups(readings)):
            for finding in _copies(group, readings):
                own = copied.setdefault(finding.row, {})
                own[finding.code] = _joined(own.get(finding.code), finding)
        alone = len(readings) < 2
        for entry in readings:
            found, findings = entry.reading, list(copied.get(entry.row, {}).values())
            if (photo := found.listings_photo) is not None:
                reason = f"{_photo_name(found, photo)} is the listing's own photo."
                findings.append(
                    Finding(entry.row, 0, _LISTINGS_PHOTO, reason, "listing-photo", photos=(photo,))
                )
            compared = not alone and (found.words or any(found.photos))
            for finding in findings or [Finding(entry.row, _UNIQUE if compared else 0)]:
                yield replace(finding, errors=found.errors)


def _joined(earlier: Finding | None, later: Finding) -> Finding:
    """A review with several copied photos has one finding, which tells of the worst."""
    if earlier is None:
        return later
    worst, other = sorted((earlier, later), key=lambda one: -one.conflict)
    return replace(worst, photos=worst.photos + other.photos) if other.conflict else worst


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
    words: str | None,
    sketch: np.ndarray | None,
) -> ReuseReading | None:
    if not review.image and not words:
        return None
    read = [thumbnails[_key(photo)] for photo in review.image[:MAX_PHOTOS]]
    faults = [
        f"image {place}: {fault}" for place, fault in enumerate(read, 1) if isinstance(fault, InputError)
    ]
    if len(review.image) > MAX_PHOTOS:
        faults.append(f"image: The review has {len(review.image)} photos; keep at most {MAX_PHOTOS}.")
    photos = [photo if isinstance(photo, Thumbnail) else None for photo in read]
    listed = [thumbnails.get(_key(photo)) for photo in review.item_image]
    taken = (
        place
        for (place, photo), original in itertools.product(enumerate(photos), listed)
        if photo and isinstance(original, Thumbnail) and photo_copies.are_copies(photo, original)
    )
    wording = hashlib.sha256(ascii(review.words).encode()).hexdigest()[:16] if review.words else None
    return ReuseReading(review.id, photos, next(taken, None), words, sketch, wording, tuple(faults))


def _photo_groups(readings: Readings[ReuseReading]) -> Iterable[list[Member]]:
    equal: dict[bytes, list[Member]] = {}  # However often a file is posted, it is looked up once.
    for entry in readings:
        for place, photo in enumerate(entry.reading.photos):
            if photo:
                equal.setdefault(hashlib.sha256(photo.jpeg).digest(), []).append((entry.row, place))
    posts = list(equal.values())

    def thumbnail(number: int) -> Thumbnail:
        row, place = posts[number][0]
        photo = readings[row].reading.photos[place or 0]
        assert photo is not None
        return photo

    for numbers in photo_copies.copy_groups(len(posts), thumbnail).subsets():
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


def _copies(group: list[Member], readings: Readings[ReuseReading]) -> Iterator[Finding]:
    """A finding for each review in a group of copies, unless one author is behind them all."""
    if len(group) < 2:
        return
    places = dict(reversed(group))
    seen: Counter[Hashable] = Counter()
    authors, times = {}, {}
    for entry in map(readings.__getitem__, sorted(places)):
        authors[entry.row], times[entry.row] = _author(entry, seen), entry.time
    first_rows = sorted({author: row for row, author in reversed(authors.items())}.values())
    if len(first_rows) < 2:
        return
    original = _first_author(authors, times)
    first_rows.sort(key=lambda row: authors[row] != original)
    named = [readings[row] for row in first_rows[: _OTHERS_NAMED + 1]]
    name = f"{'text' if group[0][1] is None else f'photo {group[0][1] + 1}'} of row {group[0][0]}"
    for row, author in authors.items():
        entry, place = readings[row], places[row]
        others = [other for other in named if authors[other.row] != author][:_OTHERS_NAMED]
        known = entry.user is not None and others[0].user is not None
        if place is None:
            same = all(other.reading.words == entry.reading.words for other in others)
            claim = f"The text is repeated {'' if same else 'nearly '}word for word"
        else:
            claim = f"{_photo_name(entry.reading, place)} is also posted"
        finding = Finding(
            row,
            conflict=_OTHER_ACCOUNTS if known else _UNKNOWN_ACCOUNTS,
            reason=f"{claim} {_where(others, len(first_rows) - 1 - len(others))}.",
            code="copied-text" if place is None else "copied-photo",
            photos=() if place is None else (place,),
            others=tuple(other.row for other in others),
            group=name,
        )
        # Otherwise anyone could silence a review by copying it.
        yield replace(finding, agree=_UNIQUE, conflict=0, reason=None) if author == original else finding


def _first_author(authors: Mapping[int, Hashable], times: Mapping[int, float | None]) -> Hashable | None:
    """Whoever posted before all the others, if every copy has a time. Both are by row."""
    dated = {row: time for row, time in times.items() if time is not None}
    if len(dated) < len(times):
        return None
    earliest = min(dated.values())
    first = {authors[row] for row, time in dated.items() if time == earliest}
    return first.pop() if len(first) == 1 else None


def _author(entry: Entry[ReuseReading], seen: Counter[Hashable]) -> Hashable:
    """Equal for reviews by one person.

    Without an account, that is guessed: shops show one review under each variant of a product, so the very
    same words are one review if their time is the same or, with no times, if their items differ.
    """
    if entry.user is not None:
        return entry.user
    if entry.time is not None:
        return entry.reading.wording, entry.time
    if entry.reading.wording is None:
        return entry.row
    seen[entry.reading.wording, entry.item] += 1
    return entry.reading.wording, None, seen[entry.reading.wording, entry.item]


def _photo_name(reading: ReuseReading, place: int) -> str:
    return f"Photo {place + 1}" if len(reading.photos) > 1 else "The photo"


def _where(others: Sequence[Entry[ReuseReading]], more: int) -> str:
    names = []
    for other in others:
        review = f"review {other.reading.id[:_NAME_CHARACTERS]}" if other.reading.id else f"row {other.row}"
        user = other.user and ("user " * other.user.isdigit() + other.user[:_NAME_CHARACTERS])
        names.append(f"by {user} ({review})" if user else f"in {review}")
    names += [f"in {more:,} more review{'s' * (more > 1)}"] if more else []
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
