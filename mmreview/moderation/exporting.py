"""Write an audit's reviews again, with their decisions."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from mmreview.batch.audit.columns import audit_cells, decision_cells, decision_types
from mmreview.batch.audit.opening import Audited, open_audited
from mmreview.batch.audit.origin import layout_of, link, take_over
from mmreview.batch.audit.sheet import Sheet
from mmreview.batch.audit.typed import open_sheet, reviews_of, save_typed
from mmreview.batch.batches import Cells
from mmreview.data.replacing import sole_writer, stamp_of
from mmreview.data.tables import Source, file_type
from mmreview.data.writing import batched, check_output, write_table
from mmreview.model.errors import InputError
from mmreview.moderation.trail import TRAIL, Trail
from mmreview.store.audits import Place, number_anew
from mmreview.store.database import AT_ONCE, Store, StorePath
from mmreview.store.decisions import histories
from mmreview.store.outputs import Layout, Output, keep_output
from mmreview.store.records import Records
from mmreview.store.reviews import contents

_SHOWN = ("id", "user", "item", "item_title", "rating", "title", "text")


def export_decisions(
    source: "Source | None",
    output: str | os.PathLike[str],
    *,
    store: StorePath | None = None,
    encoding: str | None = None,
) -> int:
    """Write an audit's output with a column ``decision``, and return the number of rows that have one.

    Further columns say who decided and when, with their notes, the flags' codes, the models' version, and
    each review's whole history.

    Args:
        source: The audit's output, or None for all the reviews in ``store``.
        output: Another file, whose extension names its format. It knows the same store.
        store: The store, if it is not the one that ``source`` knows.
        encoding: A text file's encoding, if not UTF-8.
    """
    path = check_output(output, source=Path(source) if isinstance(source, str | os.PathLike) else None)
    with sole_writer(path), open_audited(source, store, encoding) as audited:
        kept = audited.store
        save_typed(path, kept)
        take_over(path, kept)
        written = write_decided(audited, path)
        if kept.durable:
            keep_output(kept, written)
            link(path, kept)
    return len(written.cells)


def write_decided(audited: Audited, path: Path) -> Output:
    trail = Trail(histories(audited.store), bare=file_type(path) in ("csv", "tsv"))
    if audited.source is None or (audit := audited.latest_audit()) is None:
        return _write_store(audited, trail, path)
    return _write_sheet(
        audited.store, open_sheet(audited.store, audited.source, audited.encoding), audit, trail, path
    )


def _write_store(audited: Audited, trail: Trail, path: Path) -> Output:
    """After the current reviews come the others that have a history, such as those that were edited since."""
    records = audited.records()
    others = trail.histories.keys() - {one.review for one in records.places}
    records = replace(records, places=[*records.places, *(Place(review, 0) for review in sorted(others))])
    if not len(records):
        raise InputError(f"{audited.name} holds no audit")
    cells, audit = decision_cells(records), number_anew(audited.store, [one.review for one in records.places])
    types = decision_types(cells.values()) | dict.fromkeys(TRAIL, "string")
    write_table(_StoredRows(records, cells, trail, others), path, types=types)
    return Output(path, audit, Layout(reserved=[]), stamp_of(path), cells)


def _write_sheet(store: Store, sheet: Sheet, audit: int, trail: Trail, path: Path) -> Output:
    """A table's own columns are kept, with whatever else was typed into it."""
    reviews = reviews_of(store, sheet, audit).tolist()
    records = Records(store, [Place(review, 0) for review in reviews if review])
    cells, trails = decision_cells(records), {one.review: trail.cells(one) for one in records}
    names = {name: sheet.name_for(name) for name in (*decision_types(cells.values()), *TRAIL)}
    if "decision_history" in sheet.added:  # It is an export itself. In any other table they are the user's.
        names |= {name: sheet.added[name] for name in TRAIL if name in sheet.added}
    emptied = dict.fromkeys([*sum(sheet.decision_columns.values(), []), *names.values()])
    decided = [
        row.cells
        | row.numbers()
        | emptied
        | {names[name]: cell for own in (cells, trails) for name, cell in own.get(review, {}).items()}
        for row, review in zip(sheet, reviews, strict=True)
    ]
    columns = list(dict.fromkeys([*sheet.table.columns, *names.values()]))
    write_table(decided, path, columns=columns, types=sheet.table.types | dict.fromkeys(emptied, "string"))
    return Output(path, audit, layout_of([sheet.reviews], store), stamp_of(path), cells)


@dataclass(frozen=True)
class _StoredRows:
    """Unlike a generator, this can be read twice."""

    records: Records
    cells: dict[int, dict[str, str]]
    trail: Trail
    superseded: set[int]

    def __iter__(self) -> Iterator[Cells]:
        empty = dict.fromkeys(decision_types(self.cells.values()))
        for some in batched(enumerate(self.records, 1), AT_ONCE):
            shown = contents(self.records.store, [record.review for _, record in some])
            for number, record in some:
                if content := shown.get(record.review):  # It may just have been erased.
                    own = {name: getattr(content, name) for name in _SHOWN} | audit_cells(record)
                    own |= {"row": number, "superseded": record.review in self.superseded}
                    yield own | empty | self.cells.get(record.review, {}) | self.trail.cells(record)
