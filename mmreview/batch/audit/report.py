"""Turn an audit's results into the records that the report takes."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator, Mapping

from mmreview.batch.audit.copies import Copies
from mmreview.batch.audit.input import AuditInput, review_of
from mmreview.batch.audit.summary import Audit
from mmreview.batch.overview import Names, ReportRow, gather
from mmreview.batch.pages import Case, describe_checked
from mmreview.batch.rates import Standouts, Tally
from mmreview.batch.report import REVIEWS_SHOWN, AuditSections, write_report
from mmreview.batch.trends.summary import Trends, trends_of
from mmreview.checks.interface import THRESHOLD
from mmreview.checks.results import ReviewResult
from mmreview.store.records import Records
from mmreview.store.timeline import Posted, item_title, timeline

_Originals = Mapping[int, Mapping[int, str | None]]  # as `Copies.originals` gives them


def write_audit_report(
    path: str | os.PathLike[str],
    source: AuditInput,
    records: Records,
    audit: Audit,
    settings: Mapping[str, str],
    remembers: bool,
) -> None:
    """If the audit ``remembers``, the trends and the accounts are those of its whole store."""
    copies = Copies(records)
    originals: dict[int, Mapping[int, str | None]] = {}  # It is filled once the worst rows are known.

    def rows() -> Iterator[ReportRow]:
        for row, record in zip(source.rows, records, strict=True):
            copies.add(record)
            shown = report_row(source, row, record.result, originals)
            yield dataclasses.replace(shown, dismissed=bool(shown.flags) and record.verdict == "dismiss")

    among = None if remembers else [place.review for place in records.places]
    trends, users = _trends_and_accounts(timeline(records.store, among), audit.scale)
    listings = {listing.item: listing for listing in audit.listings}
    overview = gather(rows(), THRESHOLD, keep=REVIEWS_SHOWN, items=listings, users=users)
    originals |= copies.originals({row.number for row in overview.worst})
    named = {rate.name for rate in overview.items.rates} | {one.item for one in trends.breaks.shown}
    sections = AuditSections(
        checks=audit.checks,
        compares={check.name: check.wording.compares for check in source.checks},
        flag_codes=audit.flag_codes,
        notes=audit.notes,
        skipped=audit.skipped,
        scale_note=audit.scale_note,
        listings=listings,
        titles={item: item_title(records.store, item) or item for item in named},
        copies=copies.largest(),
        copy_groups=len(copies),
        trends=trends,
        remembers=remembers,
    )
    write_report(overview, path, audit.tables, settings, sections)


def report_row(
    source: AuditInput, row: Mapping[str, object], result: ReviewResult, originals: _Originals | None = None
) -> ReportRow:
    cells = source(row).review
    names = Names.of(cells | {"item": result.item})

    def case() -> Case:
        return describe_checked(review_of(cells).apart(), result, (originals or {}).get(result.row, {}))

    flags = dict.fromkeys(
        one.finding.code if source.wording[one.check].lists_codes else one.check for one in result.flagged
    )
    notes = tuple(one.finding.code for one in result.notes)
    return ReportRow(result.row, result.status, result.conflict, result.error, names, case, (*flags,), notes)


def _trends_and_accounts(
    reviews: Iterator[Posted], scale: tuple[float, float] | None
) -> tuple[Trends, Standouts]:
    def tallied(one: Posted) -> Posted:
        tally.add(one.user, one.content, one.flagged and one.verdict != "dismiss")
        return one

    with contextlib.closing(Tally()) as tally:
        return trends_of(map(tallied, reviews), scale), tally.standouts()
