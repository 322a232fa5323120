"""Sort an export's rows by item, and as the audit's records have it, and read the reliable ones."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from statistics import fmean
from typing import NamedTuple

from mmreview.batch.audit.input import AuditInput, review_of
from mmreview.batch.batches import Item
from mmreview.batch.engine import Progress
from mmreview.batch.pages import PHOTOS_SHOWN
from mmreview.batch.trends.arrays import day_of, is_plausible
from mmreview.checks.interface import Review, whole_id
from mmreview.checks.models import Models
from mmreview.checks.stars.scales import Scale, readable_rating
from mmreview.data.hints import note_look_alike
from mmreview.data.notes import Note
from mmreview.data.writing import batched
from mmreview.model.errors import InputError
from mmreview.store.records import Record
from mmreview.summarize.changes import Dated
from mmreview.summarize.remarks import read_remarks
from mmreview.summarize.spool import Spool

NO_ITEM = "(no item)"
INCENTIVE = "incentive"  # the content check's code, which is a note or a cause
_CUT, _REPEAT, _NOT_ASKED = "could not be read whole", "repeats a row", "of an item that was not asked for"
NO_WORDS, _NO_OPINION, _DOUBTED = "no words", "no opinion found", "perhaps about something else"
_DOUBT = 0.25  # the listing check's conflict from which a review is not quoted
_MAX_PHOTOS = 24  # of an item, among which the best are chosen
_BATCH = 256


@dataclass(frozen=True)
class PostedPhoto:
    """A reliable review's photo that is not at fault. ``fits`` says that it was matched with the review."""

    row: int
    index: int
    name: str | None
    held: object
    fits: bool
    user: str | None


@dataclass
class ItemReviews:
    """One item, or the whole export, without any text. Photos are as the spool has them held.

    Attributes:
        ratings: By row, for all its reviews: the rating on the export's scale, or None.
        left_out: By cause, the rows that are not ``reliable``.
        notes: By code, the reliable reviews that have that note.
        listed: The listing's photos.
    """

    number: int = 0
    title: str | None = None
    listed: Sequence[object] = ()
    ratings: dict[int, float | None] = field(default_factory=dict)
    reliable: list[int] = field(default_factory=list)
    dated: list[Dated] = field(default_factory=list)
    left_out: dict[str, list[int]] = field(default_factory=dict)
    notes: dict[str, list[int]] = field(default_factory=dict)
    photos: list[PostedPhoto] = field(default_factory=list)
    warning: str | None = None

    def mean_rating(self, rows: Iterable[int]) -> float | None:
        given = [rating for row in rows if (rating := self.ratings[row]) is not None]
        return float(f"{fmean(given):.6g}") if given else None

    def add(self, review: Review, record: Record, rating: float | None, cause: str | None, item: int) -> None:
        row, codes = record.result.row, dict.fromkeys(note.finding.code for note in record.result.notes)
        self.ratings[row] = rating
        if cause:
            self.left_out.setdefault(cause, []).append(row)
            return
        self.reliable.append(row)
        for code in codes:
            self.notes.setdefault(code, []).append(row)
        if review.words and review.time and is_plausible(review.time):
            day = day_of(datetime.fromtimestamp(review.time, UTC).date())
            self.dated.append(Dated(row, day, len(review.words.encode()), 2 * item + (INCENTIVE in codes)))

    def describe(self, review: Review, record: Record, spool: Spool) -> None:
        self.title, listing = review.item_title or self.title, record.result.listing
        self.listed = self.listed or [*map(spool.put_photo, review.item_image)]
        self.warning = listing.reason if listing and listing.flagged else self.warning

    def add_photos(self, item: Item, review: Review, record: Record, spool: Spool) -> None:
        result = record.result
        wrong = record.wrong_photos.union(*(note.finding.photos for note in result.notes))
        for index, name in enumerate(item.photos.get("image", [])[:PHOTOS_SHOWN]):
            if index not in wrong and len(self.photos) < _MAX_PHOTOS:
                held, fits = spool.put_photo(review.image[index]), index in result.fitting_photos
                self.photos.append(PostedPhoto(result.row, index, name, held, fits, review.user))


class _Voice(NamedTuple):
    """A reliable review without its photos, and its words as they were ``written``."""

    item: str
    row: int
    doubted: bool
    review: Review
    stars: float
    written: str


class Sorting:
    """All the items of an export, or ``only`` these.

    Attributes:
        export: All rows together.
        ids: By row, the review's id, or its row where that is missing or another review has it.
        authors: Of the reviews that were read.
        silences: By row, why a reliable review would be in no statement.
    """

    def __init__(self, source: AuditInput, only: Collection[str] | None, spool: Spool) -> None:
        self._source, self._spool, self._unnamed = source, spool, _unnamed(source)
        names, ids, first, self._repeats = dict[str, None](), [], dict[int, int](), set[int]()
        for row, item in enumerate(source, 1):
            names |= dict.fromkeys(filter(None, [self._name_of(item)]))
            one = review_of(item.review)
            key = hash((one.id, one.user, one.item, one.rating, one.words))
            if one.id and first.setdefault(key, row) < row:
                self._repeats.add(row)
            ids.append(None if row in self._repeats else one.id)
        file, only = source.table.name, [whole_id(name) or name for name in only or ()]
        if not names:
            raise InputError(f"{file} has no rows")
        if unknown := [item for item in only if item not in names]:
            raise InputError(f"{file} has no item {unknown[0]!r}; its first is {next(iter(names))!r}")
        uses, self.authors = Counter(ids), set[str | None]()
        self.ids = {row: one if one and uses[one] == 1 else f"row {row}" for row, one in enumerate(ids, 1)}
        self.items = {name: ItemReviews(number) for number, name in enumerate(only or names)}
        self.export, self.silences = ItemReviews(), dict[int, str]()
        self.scale = source.scale or Scale.up_to(5)

    def read(self, records: Iterable[Record], models: Models, progress: Progress) -> None:
        """The remarks go into the spool."""
        progress(0, len(self.ids))
        for batch in batched(self._voices(records), _BATCH):
            # Apart, as `forget` erases for anyone what was cached along with an unknown author's.
            for is_known in {bool(one.review.user) for one in batch}:
                voices = [one for one in batch if bool(one.review.user) == is_known]
                reviews, stars = [one.review for one in voices], [one.stars for one in voices]
                with models.features.by(one.user for one in reviews):
                    found = read_remarks(reviews, stars, models)
                for one, remarks in zip(voices, found, strict=True):
                    self._spool.add(one.item, one.row, one.doubted, remarks, one.written)
                    self.silences[one.row] = _DOUBTED if remarks else _NO_OPINION
            self.authors.update(one.review.user for one in batch)
            progress(batch[-1].row, len(self.ids))
        progress(len(self.ids), len(self.ids))

    def _voices(self, records: Iterable[Record]) -> Iterator[_Voice]:
        """Every row is sorted on the way."""
        unusable = []
        for item, record in zip(self._source, records, strict=True):
            row, review, name = record.result.row, self._source.review(item), self._name_of(item) or ""
            rating = self.scale.place(given) if (given := readable_rating(review.rating)) else None
            if rating is None and review.rating is not None and not (given and given.value == 0):
                unusable.append(row)
            if not (own := self.items.get(name)):
                self.export.add(review, record, None, _CUT if item.fault else _NOT_ASKED, 0)
                continue
            cause = _CUT if item.fault else _REPEAT if row in self._repeats else record.cause
            own.describe(review, record, self._spool)
            for one in (own, self.export):
                one.add(review, record, rating, cause, own.number)
            if not cause:
                own.add_photos(item, review, record, self._spool)
                self.silences[row] = NO_WORDS
            if review.words and not cause:
                stars = 0.0 if rating is None else self.scale.side(rating)
                bare, written = replace(review, image=(), item_image=()), review_of(item.review).words
                yield _Voice(name, row, record.doubt("listing") > _DOUBT, bare, stars, written)
        if unusable:
            cause = f"Ratings that are not on the scale of {self.scale} count as none: {len(unusable)}"
            self._source.table.notes.add(Note(f"{cause}, the first in row {unusable[0]}"))

    def _name_of(self, item: Item) -> str | None:
        """A row that can't be read whole is of no known item."""
        is_unknown = item.fault and self._unnamed == NO_ITEM
        return None if is_unknown else review_of(item.review).item or self._unnamed


def _unnamed(source: AuditInput) -> str:
    """The item of reviews that name none. If no review can, it is called after the file."""
    table = source.table
    if source.columns & {"item", "item_title"}:
        return NO_ITEM
    loss = "It names no item, so all its reviews are taken to be of one"
    note_look_alike(table, ["item", "item_title"], loss, otherwise="; name its column with --item-column")
    return table.path.name.partition(".")[0] or table.path.name if table.path else "all"
