"""Summarise an export, item by item."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Unpack

from mmreview.batch.audit.choices import as_before
from mmreview.batch.audit.opening import note_results, open_auditor
from mmreview.batch.audit.typed import save_typed
from mmreview.batch.engine import check_targets
from mmreview.checks.models import ModelOptions, Models
from mmreview.checks.policy_file import PolicySource
from mmreview.checks.profile import ProfileSource
from mmreview.data.tables import Source, read_table
from mmreview.data.writing import write_table
from mmreview.model.errors import InputError
from mmreview.store.database import StorePath
from mmreview.summarize.items import by_item
from mmreview.summarize.page import write_page
from mmreview.summarize.showcase import choose_photos
from mmreview.summarize.statements import statements_of
from mmreview.summarize.summaries import COLUMNS, ItemSummary, Summaries

_log = logging.getLogger(__name__)

_Path = str | os.PathLike[str]


def summarize_reviews(
    source: Source,
    output: _Path | None = None,
    *,
    store: StorePath | None = None,
    profile: ProfileSource = None,
    policy: PolicySource = None,
    items: "Source | None" = None,
    only: str | Sequence[str] | None = None,
    report: _Path | None = None,
    scale: Sequence[float] | None = None,
    progress: Callable[[int, int], None] | None = None,
    models: Models | None = None,
    **options: Unpack[ModelOptions],
) -> Summaries:
    """Say what each item's reliable reviews praise and complain of, with counts, quotations and rows.

    Also where they disagree, which customers' photos best show the item, and its plain and reliable rating.
    The arguments that are not described here are those of ``audit``.

    Args:
        source: Anything that ``read_table`` reads. It needs ``text`` or ``title``.
        output: A table, whose extension names its format, or the page if it ends in ``.html``.
        store: An audit's store, whose findings and decisions say which reviews are reliable. Those that it
            lacks are audited first.
        profile: It moves the findings' scores, in place of the one that they were found with.
        policy: By default that of the store's latest audit. Reviews that had another are audited again.
        only: The ids of the items to summarise. The whole export is still what they are judged against.
        report: The page, beside a table.
        progress: Called with the reviews that are done and their number: as they are audited, and again from
            0 as they are summarised.
    """
    [table] = as_before([read_table(source)], store).tables
    if output is not None and Path(output).suffix.lower() in (".html", ".htm"):
        if report is not None:
            raise InputError(f"{output} is the page already; leave out the report, or name a table")
        output, report = None, output
    check_targets(table, output, report)
    if not (table.find("text") or table.find("title")):
        raise table.lacks("text")
    models = Models.of(models, options)
    with open_auditor(store, profile, policy, scale, models) as auditor:
        reviews = auditor.source(table, items)
        if reviews.items is not None:
            check_targets(reviews.items, output, None)
        wanted = None if only is None else [only] if isinstance(only, str) else [*map(str, only)]
        sorted_out, taken = by_item(reviews, wanted, auditor, progress)
        reviews.note_unread()
    photos = choose_photos(list(sorted_out.values()), models, table.notes)
    _log.info("Reading what the reliable reviews say.")
    progress = progress or (lambda done, total: None)
    found, done, total = {}, 0, sum(len(one.voices) for one in sorted_out.values())
    progress(done, total)
    for (item, one), shown in zip(sorted_out.items(), photos, strict=True):
        with models.features.by(one.authors):
            praise, complaints = statements_of(one.voices, one.title, models)
        found[item] = ItemSummary(
            item=item,
            title=one.title,
            reviews=len(one.ratings),
            reliable_reviews=len(one.voices),
            rating=one.mean_rating(one.ratings),
            reliable_rating=one.mean_rating(one.voices),
            praise=praise,
            complaints=complaints,
            photos=shown,
            left_out=one.left_out,
            warning=one.warning,
            notes=one.notes,
        )
        progress(done := done + len(one.voices), total)

    rated = any(one.rating is not None for one in found.values())
    ends, note = (taken.ends, taken.note) if rated else (None, None)
    written = [Path(one) for one in (output, report) if one]
    summaries = Summaries(found, ends, written, note, reviews.summaries())
    if output is not None:
        save_typed(Path(output))
        write_table(summaries, output, columns=list(COLUMNS), types=COLUMNS)
    if report is not None:
        write_page(
            summaries,
            Path(report),
            Path(table.name).name,
            {item: one.listed for item, one in sorted_out.items()},
        )
    note_results(store, [output, report])
    return summaries
