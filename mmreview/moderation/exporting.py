"""Write an audit's reviews again, with their decisions."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from mmreview.batch.audit.columns import audit_cells, decision_cells, decision_types
from mmreview.batch.audit.opening import Audited, open_audited
from mmreview.batch.audit.origin import layout_of, link, take_over
from mmreview.batch.audit.sheet import Sheet, SheetRow
from mmreview.batch.audit.typed import open_sheet, reviews_of, save_typed, without_erased
from mmreview.batch.batches import Cells
from mmreview.checks.interface import WORDS
from mmreview.checks.results import Scored
from mmreview.data.replacing import sole_writer, stamp_of
from mmreview.data.tables import Source
from mmreview.data.writing import batched, check_output, write_table
from mmreview.model.errors import InputError
from mmreview.moderation.cards import moment
from mmreview.moderation.trail import TRAIL, Trail
from mmreview.store.audits import Place, number_anew
from mmreview.store.database import AT_ONCE, Store, StorePath
from mmreview.store.decisions import histories, in_force
from mmreview.store.outputs import Layout, Output, keep_output
from mmreview.store.records import Records
from mmreview.store.reviews import contents

_SHOWN = ("id", "user", "item", "item_title", "rating", *WORDS)
_Decided = dict[int, dict[str, str]]  # what `decision_cells` gives


def export_decisions(
    source: "Source | None",
    output: str | os.PathLike[str],
    *,
    store: StorePath | None = None,
    encoding: str | None = None,
) -> int:
    """Write an audit's output with its decisions and marks, and return the number of rows that have any.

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
        save_typed(path, audited.store)
        take_over(path, audited.store)
        return write_decided(audited, path, linked=audited.store.durable)


def write_decided(audited: Audited, path: Path, *, linked: bool = False) -> int:
    """Returns the number of rows with a decision or mark. What is typed in a ``linked`` file is taken in."""
    store, trail = audited.store, Trail(histories(audited.store))
    if audited.source is None or (audit := audited.latest_audit()) is None:
        reviews, cells = _write_store(audited, trail, path)
        audit, layout = number_anew(store, reviews) if linked else 0, Layout(reserved=[])
    else:
        sheet = open_sheet(store, audited.source, audited.encoding)
        layout = replace(layout_of([sheet.reviews], store), mixed=sheet.mixed)
        numbers = reviews_of(store, sheet, audit).tolist()
        kept = [(row, numbers[row.place - 1]) for row in without_erased(store, sheet, list(sheet))]
        reviews, cells = [review for _, review in kept], _write_sheet(store, sheet, kept, trail, path)
    if linked:
        keep_output(store, Output(path, audit, layout, stamp_of(path), cells))
        link(path, store)
    marked = (
        one for one in reviews if any(d.is_mark for d in in_force(trail.histories.get(one, ())).values())
    )
    return len({*cells, *marked})


def _write_store(audited: Audited, trail: Trail, path: Path) -> tuple[list[int], _Decided]:
    """After the current reviews come the others that have a history, such as those that were edited since."""
    records = audited.records()
    others = trail.histories.keys() - {one.review for one in records.places}
    records = replace(records, places=[*records.places, *(Place(review, 0) for review in sorted(others))])
    if not len(records):
        raise InputError(f"{audited.name} holds no audit")
    cells = decision_cells(records)
    types = decision_types(cells.values()) | dict.fromkeys(TRAIL, "string")
    write_table(_StoredRows(records, cells, trail, others), path, types=types)
    return [one.review for one in records.places], cells


def _write_sheet(
    store: Store, sheet: Sheet, rows: list[tuple[SheetRow, int]], trail: Trail, path: Path
) -> _Decided:
    """Each row comes with its review, or 0. Its own columns are kept, and whatever else was typed."""
    records = Records(store, [Place(review, 0) for _, review in rows if review])
    cells, trails, flags = decision_cells(records), {}, {}
    for record in records:
        trails[record.review], flags[record.review] = trail.cells(record), record.result.flagged
    names = {name: sheet.name_for(name) for name in (*decision_types(cells.values()), *TRAIL)}
    if "decision_history" in sheet.added:  # It is an export itself. In any other table they are the user's.
        names |= {name: sheet.added[name] for name in TRAIL if name in sheet.added}
    emptied = dict.fromkeys([*sum(sheet.decision_columns.values(), []), *names.values()])
    decided = [
        row.cells
        | row.numbers()
        | (_reason(row, flags[review]) if review in flags else {})
        | emptied
        | {names[name]: cell for own in (cells, trails) for name, cell in own.get(review, {}).items()}
        for row, review in rows
    ]
    columns = list(dict.fromkeys([*sheet.table.columns, *names.values()]))
    write_table(decided, path, columns=columns, types=sheet.table.types | dict.fromkeys(emptied, "string"))
    return cells


def _reason(row: SheetRow, flags: list[Scored]) -> Cells:
    """As the store has it now, since the table's may name a customer who has been erased."""
    if not row.cell("reason"):
        return {}
    reasons = (one.reason for one in flags if row.flags is None or one.check in row.flags)
    return {row.sheet.added["reason"]: " ".join(dict.fromkeys(reasons)) or None}


@dataclass(frozen=True)
class _StoredRows:
    """Unlike a generator, this can be read twice."""

    records: Records
    cells: _Decided
    trail: Trail
    superseded: set[int]

    def __iter__(self) -> Iterator[Cells]:
        empty = dict.fromkeys(decision_types(self.cells.values()))
        for some in batched(enumerate(self.records, 1), AT_ONCE):
            shown = contents(self.records.store, [record.review for _, record in some])
            for number, record in some:
                if content := shown.get(record.review):  # It may just have been erased.
                    own = {name: getattr(content, name) for name in _SHOWN}
                    own |= {"time": at.isoformat() if (at := moment(content.time)) else None} | audit_cells(
                        record
                    )
                    own |= {"row": number, "superseded": record.review in self.superseded}
                    yield own | empty | self.cells.get(record.review, {}) | self.trail.cells(record)
