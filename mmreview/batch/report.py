"""The report of a scan or an audit: one HTML file that needs nothing else."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from mmreview import __version__
from mmreview.batch.overview import Names, Overview
from mmreview.batch.pages import STYLE, Photo, templates
from mmreview.batch.trends.summary import Trends
from mmreview.checks.interface import ListingFinding
from mmreview.data.replacing import replacing
from mmreview.data.summary import TableSummary

REVIEWS_SHOWN = 100
_NEAREST_SHOWN = 5


@dataclass(frozen=True)
class Copy:
    """One posting of a reused photo.

    Attributes:
        number: Its row, or None if only the store has the review.
        day: That of the review, if it is known.
        is_original: Whether it is known to have been first.
    """

    number: int | None
    names: Names
    day: date | None
    photo: Photo
    is_original: bool


@dataclass(frozen=True)
class CopyGroup:
    """The number of the export's reviews that are flagged for one photo, and its first few postings."""

    flagged: int
    shown: list[Copy]
    more: int


@dataclass
class AuditSections:
    """What only an audit's report has.

    Attributes:
        checks: By check, the number of rows of each status.
        compares: By check, what it compares.
        skipped: By check, the columns that it needs.
        flag_codes, notes, scale_note: As in `Audit`.
        listings, titles: By item, the opinion of a listing that is flagged as a whole, and its title.
        copies: The largest groups of reused photos, of ``copy_groups`` in all.
        remembers: Whether the ``trends`` and the overview's accounts are the store's, and not the export's.
    """

    checks: Mapping[str, Mapping[str, int]]
    compares: Mapping[str, str]
    flag_codes: Counter[str]
    notes: Counter[str]
    skipped: Mapping[str, str]
    scale_note: str | None
    listings: Mapping[str, ListingFinding]
    titles: dict[str, str]
    copies: list[CopyGroup]
    copy_groups: int
    trends: Trends
    remembers: bool


def write_report(
    overview: Overview,
    path: str | os.PathLike[str],
    tables: Sequence[TableSummary],
    settings: Mapping[str, str | Sequence[str]],
    audit: AuditSections | None = None,
) -> None:
    """Write the page, from an overview with `REVIEWS_SHOWN` rows.

    Every list and text on it is cut to a length, which keeps it under 20 MB.
    """
    flagged = [record for record in overview.worst if record.status == "conflictive"]
    nearest = [record for record in overview.worst[:_NEAREST_SHOWN] if record.conflict > 0]
    html = (
        templates()
        .get_template("report.html")
        .render(
            overview=overview,
            shown=flagged or nearest,
            tables=tables,
            settings=settings,
            audit=audit,
            style=STYLE,
            version=__version__,
        )
    )
    with replacing(Path(path)) as file:
        file.write(html.encode(errors="replace"))
