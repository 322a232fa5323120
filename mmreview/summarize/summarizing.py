"""Summarise an export, item by item."""

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Unpack

from mmreview.batch.audit.choices import as_before
from mmreview.batch.audit.opening import note_results, open_auditor
from mmreview.batch.audit.typed import save_typed
from mmreview.batch.engine import check_targets
from mmreview.checks.interface import valid_text
from mmreview.checks.models import ModelOptions, Models
from mmreview.checks.policy_file import PolicySource
from mmreview.checks.profile import ProfileSource
from mmreview.data.tables import Source, output_type, read_table
from mmreview.data.writing import write_table
from mmreview.model.errors import InputError
from mmreview.store.database import StorePath
from mmreview.summarize.items import Sorting
from mmreview.summarize.page import write_page
from mmreview.summarize.showcase import choose_photos
from mmreview.summarize.spool import open_spool
from mmreview.summarize.statements import summaries_of
from mmreview.summarize.summaries import Summaries
from mmreview.summarize.table import COLUMNS, lines_of
from mmreview.summarize.tagger import OVERALL
from mmreview.summarize.topics import MAX_TARGETS, OTHER, Topics

_MAX_TOPICS, _MAX_NAME = 50, 60  # of a user's own, and the characters of each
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
    topics: Sequence[str] | None = None,
    report: _Path | None = None,
    scale: Sequence[float] | None = None,
    progress: Callable[[int, int], None] | None = None,
    models: Models | None = None,
    **options: Unpack[ModelOptions],
) -> Summaries:
    """Say what each item's reliable reviews praise and complain of, with counts, quotations and ids.

    Also where they disagree, what is changing, which customers' photos best show the item, and its ratings.
    The arguments that are not described here are those of ``audit``.

    Args:
        source: Anything that ``read_table`` reads. It needs ``text`` or ``title``.
        output: A table, whose extension names its format, or the page if it ends in ``.html``.
        store: An audit's store, whose findings and decisions say which reviews are reliable. Those that it
            lacks are audited first.
        profile: It moves the findings' scores, in place of the one that they were found with.
        policy: By default that of the store's latest audit. Reviews that had another are audited again.
        only: The ids of the items to summarise. The whole export is still what they are judged against.
        topics: Names to sort the opinions under, in place of those that would be found in the export.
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
    models, given = Models.of(models, options), None if topics is None else _checked(topics)
    with open_spool() as spool:
        with open_auditor(store, profile, policy, scale, models) as auditor:
            reviews = auditor.source(table, items)
            if reviews.items is not None:
                check_targets(reviews.items, output, None)
            wanted = None if only is None else [only] if isinstance(only, str) else [*map(str, only)]
            sorting = Sorting(reviews, wanted, spool)
            records = auditor.records(reviews, progress)
            _log.info("Reading what the reliable reviews say.")
            sorting.read(records, models, progress or (lambda done, total: None))
            reviews.note_unread()
        with models.features.by(sorting.authors):
            spool.sort(Topics(spool.targets(MAX_TARGETS), given, models).of)
        photos = choose_photos(list(sorting.items.values()), spool, models, table.notes)
        export, *found = summaries_of(sorting, spool, photos)
        summaries = Summaries(
            items={one.item: one for one in found},
            export=export,
            ids=sorting.ids,
            dated=len(sorting.export.dated),
            scale=None if export.rating is None else sorting.scale.ends,
            written=[Path(one) for one in (output, report) if one],
            scale_note=None if export.rating is None else sorting.scale.note,
            tables=reviews.summaries(),
        )
        if output is not None:
            save_typed(Path(output))
            is_xlsx = output_type(Path(output)) == "xlsx"
            lines = lines_of(found, export, sorting.ids, xlsx=True) if is_xlsx else summaries
            write_table(lines, output, columns=list(COLUMNS), types=COLUMNS)
        if report is not None:
            listed = {item: one.listed for item, one in sorting.items.items()}
            write_page(summaries, Path(report), Path(table.name).name, listed, spool)
    note_results(store, [output, report])
    return summaries


def _checked(topics: Sequence[str]) -> list[str]:
    names = [] if isinstance(topics, str) or not isinstance(topics, Iterable) else list(topics)
    if not names or not all(isinstance(one, str) for one in names) or (len(names) == 1 and "," in names[0]):
        raise InputError("name each topic apart, as in --topics price size, or topics=['price', 'size']")
    if len(names) > _MAX_TOPICS:
        raise InputError(f"{len(names):,} topics are too many; name up to {_MAX_TOPICS}")
    seen: dict[str, str] = {}
    for name in (" ".join(valid_text(one).split()) for one in names):
        if len(name) > _MAX_NAME or not any(map(str.isalnum, name)):
            raise InputError(
                f"{name[:_MAX_NAME]!r} can't be a topic; use words, of up to {_MAX_NAME} characters"
            )
        if name.casefold() in (OVERALL, OTHER):
            raise InputError(
                f"{name!r} can't be a topic, as opinions without one are listed under it; leave it out"
            )
        if name.casefold() in seen:
            raise InputError(f"the topic {name!r} is named twice; name it once")
        seen[name.casefold()] = name
    return list(seen.values())
