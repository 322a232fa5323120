"""Turn an audit's results into the records that the report takes."""

import functools
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from mmreview.batch.audit.input import AuditInput, review_of
from mmreview.batch.audit.summary import Audit
from mmreview.batch.overview import GROUPS_SHOWN, ReportRow, gather, names_of
from mmreview.batch.pages import PHOTOS_SHOWN, Case, Photo, quote, thumbnail
from mmreview.batch.report import REVIEWS_SHOWN, AuditSections, Copy, CopyGroup, write_report
from mmreview.checks.interface import THRESHOLD
from mmreview.checks.results import ReviewResult
from mmreview.store.records import Record

_COPY_GROUPS_SHOWN = 12
_COPIES_SHOWN = 6


def write_audit_report(
    path: str | os.PathLike[str],
    source: AuditInput,
    records: Iterable[Record],
    audit: Audit,
    settings: Mapping[str, str],
    remembers: bool,
) -> None:
    copies = Counter(
        name for record in records for one in record.result.flagged for name in one.finding.sources
    )
    groups = {name: CopyGroup(size) for name, size in copies.most_common(_COPY_GROUPS_SHOWN)}
    titles: dict[str, str] = {}

    def rows() -> Iterator[ReportRow]:
        for row, record in zip(source.rows, records, strict=True):
            result, shown = record.result, report_row(source, row, record.result)
            if result.item and result.item not in titles and (result.flags or result.item in listings):
                titles[result.item] = source(row).review.get("item_title", result.item)
            for name, place in (
                pair
                for one in result.flagged
                for pair in zip(one.finding.sources, one.finding.photos, strict=False)
            ):
                if name in groups and len(groups[name].shown) < _COPIES_SHOWN:
                    photo = Photo("image", place, thumbnail(source(row).review["image"][place]), True)
                    groups[name].shown.append(Copy(result.row, shown.names, photo))
            yield shown

    listings = {listing.item: listing for listing in audit.listings}
    overview = gather(rows(), THRESHOLD, keep=REVIEWS_SHOWN, items=list(listings)[:GROUPS_SHOWN])
    sections = AuditSections(
        checks=audit.checks,
        compares={check.name: check.wording.compares for check in source.checks},
        skipped=audit.skipped,
        listings=listings,
        titles=titles,
        copies=list(groups.values()),
        copy_groups=len(copies),
    )
    write_report(overview, path, settings, sections)


def report_row(source: AuditInput, row: Mapping[str, object], result: ReviewResult) -> ReportRow:
    names = names_of(source.table, row) | ({"item": result.item} if result.item else {})
    case = functools.partial(_case, source, row, result)
    return ReportRow(result.row, result.status, result.conflict, result.error, names, case, (*result.flags,))


def _case(source: AuditInput, row: Mapping[str, object], result: ReviewResult) -> Case:
    review = review_of(source(row).review)
    suspects = result.suspect_photos
    listed = [Photo("item_image", 0, thumbnail(photo), False) for photo in review.item_image[:1]]
    places = sorted(range(len(review.image)), key=lambda place: place not in suspects)
    places = sorted(places[: PHOTOS_SHOWN - len(listed)])
    own = [Photo("image", place, thumbnail(review.image[place]), place in suspects) for place in places]
    context = {"Rating": review.rating, "Listing": review.item_title, "Category": review.item_category}
    return Case(
        status=result.status,
        conflict=result.conflict,
        verdict=result.reason or f"Not flagged; the {result.nearest} check came nearest.",
        quotes=[quote(text, None) for text in (review.title, review.text) if text],
        photos=own + listed,
        more_photos=len(review.image) - len(own),
        context=tuple(f"{name}: {value}" for name, value in context.items() if value is not None),
    )
