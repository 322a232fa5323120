"""Write an audit's rows over its earlier output, without losing a decision that was made on that."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from mmreview.batch.audit.columns import audit_cells, decision_cells, decision_types
from mmreview.batch.audit.input import AuditInput
from mmreview.batch.audit.origin import layout_of, link, take_over
from mmreview.batch.audit.released import add_released, released_decisions
from mmreview.batch.audit.typed import save_typed
from mmreview.batch.batches import Cells
from mmreview.batch.engine import JoinedRows
from mmreview.data.replacing import stamp_of
from mmreview.store.database import Store
from mmreview.store.outputs import Output, keep_output
from mmreview.store.records import Records


class AuditOutput:
    """A file, or None for rows that stay in memory. Make it before the audit, as a slip in it stops that."""

    def __init__(self, path: Path | None, store: Store) -> None:
        self._path, self._store, self._stamp = path, store, ""
        self._save_typed()

    def write(self, source: AuditInput, audit: int, records: Records, types: Mapping[str, str]) -> JoinedRows:
        """``types`` are those of the added columns, but for the decisions'."""
        path, store = self._path, self._store
        self._gather_decisions()
        entries = released_decisions(path, source.table) if path and len(source.tables) == 1 else {}
        theirs = replace(records, places=[records.places[place - 1] for place in entries])
        add_released(store, [(one.review, one.result.flags, entries[one.result.row]) for one in theirs])
        cells = decision_cells(records)

        def results() -> Iterator[Cells]:
            yield from (audit_cells(record) | cells.get(record.review, {}) for record in records)
            self._gather_decisions()  # Writing takes a while, and the old file is still there.

        rows = JoinedRows(
            source.rows, results, {**types, **(decision_types(cells.values()) if cells else {})}
        )
        if path:
            rows.write(path)
            keep_output(store, Output(path, audit, layout_of(source.tables, store), stamp_of(path), cells))
            link(path, store)
        return rows

    def _gather_decisions(self) -> None:
        self._save_typed()
        if self._path:
            take_over(self._path, self._store)

    def _save_typed(self) -> None:
        if self._path and (stamp := stamp_of(self._path)) != self._stamp:
            save_typed(self._path, self._store)
            self._stamp = stamp
