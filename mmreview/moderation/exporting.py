"""Write an audit's reviews again, with their decisions."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mmreview.batch.audit.columns import audit_cells, decision_cells, decision_types
from mmreview.batch.audit.opening import Audited, open_audited
from mmreview.batch.audit.origin import layout_of, link, take_over
from mmreview.batch.audit.typed import open_sheet, reviews_of, save_typed
from mmreview.batch.batches import Cells
from mmreview.data.replacing import sole_writer, stamp_of
from mmreview.data.tables import Source
from mmreview.data.writing import batched, check_output, write_table
from mmreview.model.errors import InputError
from mmreview.store.audits import Place, number_anew
from mmreview.store.database import AT_ONCE, StorePath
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
    """A table's own columns are kept, with whatever else was typed into it."""
    store, audit = audited.store, audited.latest_audit()
    if audited.source is None or audit is None:
        records = audited.records()
        if not len(records):
            raise InputError(f"{audited.name} holds no audit")
        cells, audit = decision_cells(records), number_anew(store, [one.review for one in records.places])
        write_table(_StoredRows(records, cells), path, types=decision_types(cells.values()))
        return Output(path, audit, Layout(reserved=[]), stamp_of(path), cells)
    sheet = open_sheet(store, audited.source, audited.encoding)
    reviews = reviews_of(store, sheet, audit).tolist()
    cells = decision_cells(Records(store, [Place(review, 0) for review in reviews if review]))
    names = {name: sheet.name_for(name) for name in decision_types(cells.values())}
    emptied = dict.fromkeys(sum(sheet.decision_columns.values(), []))
    decided = [
        row.cells
        | row.numbers()
        | emptied
        | {names[name]: word for name, word in cells.get(review, {}).items()}
        for row, review in zip(sheet, reviews, strict=True)
    ]
    columns = list(dict.fromkeys([*sheet.table.columns, *names.values()]))
    types = sheet.table.types | dict.fromkeys([*emptied, *names.values()], "string")
    write_table(decided, path, columns=columns, types=types)
    return Output(path, audit, layout_of(sheet.reviews, store), stamp_of(path), cells)


@dataclass(frozen=True)
class _StoredRows:
    """Unlike a generator, this can be read twice."""

    records: Records
    cells: dict[int, dict[str, str]]

    def __iter__(self) -> Iterator[Cells]:
        empty = dict.fromkeys(decision_types(self.cells.values()))
        for some in batched(enumerate(self.records, 1), AT_ONCE):
            shown = contents(self.records.store, [record.review for _, record in some])
            for number, record in some:
                own = {name: getattr(shown[record.review], name) for name in _SHOWN}
                yield own | audit_cells(record) | {"row": number} | empty | self.cells.get(record.review, {})
