"""Sort an export's reviews by item, and into the reliable and the rest, as the audit's records have it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from statistics import fmean

from mmreview.batch.audit.input import AuditInput, review_of
from mmreview.batch.audit.opening import Auditor
from mmreview.batch.batches import Item
from mmreview.batch.engine import Progress
from mmreview.batch.pages import PHOTOS_SHOWN
from mmreview.checks.interface import Review, whole_id
from mmreview.checks.stars.scales import Scale, readable_rating
from mmreview.data.hints import note_look_alike
from mmreview.data.notes import Note
from mmreview.model.errors import InputError
from mmreview.store.records import Record
from mmreview.summarize.remarks import Voice

NO_ITEM = "(no item)"
_DOUBT = 0.25  # the listing check's conflict from which a review is not quoted
_MAX_PHOTOS = 24  # of an item, among which the best are chosen


@dataclass(frozen=True)
class PostedPhoto:
    """A reliable review's photo that is not at fault. ``fits`` says that it was matched with the review."""

    row: int
    index: int
    name: str | None
    source: object
    fits: bool


@dataclass
class ItemReviews:
    """One item.

    Attributes:
        ratings: By row, for all its reviews: the rating on the export's scale, or None.
        voices: By row, the reliable reviews.
        authors: Their users.
        left_out: By cause, the other rows.
        notes: By code, the reliable reviews that have that note.
        listed: The listing's photos.
    """

    title: str | None = None
    listed: tuple[object, ...] = ()
    ratings: dict[int, float | None] = field(default_factory=dict)
    voices: dict[int, Voice] = field(default_factory=dict)
    authors: set[str | None] = field(default_factory=set)
    left_out: dict[str, list[int]] = field(default_factory=dict)
    notes: dict[str, list[int]] = field(default_factory=dict)
    photos: list[PostedPhoto] = field(default_factory=list)
    warning: str | None = None

    def mean_rating(self, rows: Iterable[int]) -> float | None:
        given = [rating for row in rows if (rating := self.ratings[row]) is not None]
        return float(f"{fmean(given):.6g}") if given else None

    def add(self, item: Item, review: Review, record: Record, rating: float | None, scale: Scale) -> None:
        row, listing = record.result.row, record.result.listing
        self.title, self.listed = review.item_title or self.title, review.item_image or self.listed
        self.ratings[row], self.warning = rating, listing.reason if listing and listing.flagged else None
        if cause := item.fault or record.cause:
            self.left_out.setdefault(cause, []).append(row)
            return
        stars = 0.0 if rating is None else scale.side(rating)
        self.voices[row] = Voice(review.words, stars, record.doubt("listing") > _DOUBT)
        self.authors.add(review.user)
        wrong, fitting = record.wrong_photos, record.result.fitting_photos
        for note in record.result.notes:
            self.notes.setdefault(note.finding.code, []).append(row)
            wrong.update(note.finding.photos)
        for index, name in enumerate(item.photos.get("image", [])[:PHOTOS_SHOWN]):
            if index not in wrong and len(self.photos) < _MAX_PHOTOS:
                self.photos.append(PostedPhoto(row, index, name, review.image[index], index in fitting))


def by_item(
    source: AuditInput, only: Collection[str] | None, auditor: Auditor, progress: Progress | None
) -> tuple[dict[str, ItemReviews], Scale]:
    """The items, or ``only`` these, and the ratings' scale."""
    table, unnamed = source.table, _unnamed(source)

    def name_of(item: Item) -> str | None:
        """A row that can't be read whole is of no known item. A note counts those."""
        return None if item.fault and unnamed == NO_ITEM else review_of(item.review).item or unnamed

    names = dict.fromkeys(filter(None, map(name_of, source)))
    only = [whole_id(name) or name for name in only or ()]
    if not names:
        raise InputError(f"{table.name} has no rows")
    if unknown := [item for item in only if item not in names]:
        raise InputError(f"{table.name} has no item {unknown[0]!r}; its first is {next(iter(names))!r}")
    scale = source.scale or Scale.up_to(5)
    items, unusable = {name: ItemReviews() for name in only or names}, []
    for item, record in zip(source, auditor.records(source, progress), strict=True):
        review = source.review(item)
        rating = scale.place(given) if (given := readable_rating(review.rating)) else None
        if rating is None and review.rating is not None and not (given and given.value == 0):
            unusable.append(record.result.row)
        if own := items.get(name_of(item) or ""):
            own.add(item, review, record, rating, scale)
    if unusable:
        cause = f"Ratings that are not on the scale of {scale} count as none: {len(unusable)}"
        table.notes.add(Note(f"{cause}, the first in row {unusable[0]}"))
    return items, scale


def _unnamed(source: AuditInput) -> str:
    """The item of reviews that name none. If no review can, it is called after the file."""
    table = source.table
    if source.columns & {"item", "item_title"}:
        return NO_ITEM
    loss = "It names no item, so all its reviews are taken to be of one"
    note_look_alike(table, ["item", "item_title"], loss, otherwise="; name its column with --item-column")
    return table.path.name.partition(".")[0] or table.path.name if table.path else "all"
