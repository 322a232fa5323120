"""The results of one visitor's table."""

import json
import math
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gradio_client.utils import strip_invalid_filename_characters

from mmreview.batch.audit.columns import audit_cells, audit_types
from mmreview.batch.audit.input import AuditInput
from mmreview.batch.audit.recording import record_audit
from mmreview.batch.audit.report import report_row
from mmreview.batch.audit.summary import summarise_audit
from mmreview.batch.batches import Cells, Watched
from mmreview.batch.engine import JoinedRows, Progress, Running
from mmreview.batch.overview import Overview, gather
from mmreview.batch.scan.columns import result_types
from mmreview.batch.scan.scanning import scan_table
from mmreview.checks.interface import THRESHOLD
from mmreview.checks.models import Models
from mmreview.checks.policy import NO_POLICY, Policy
from mmreview.checks.profile import Profile
from mmreview.data.summary import TableSummary, with_own_notes
from mmreview.data.tables import WORKBOOKS, Table, file_type
from mmreview.data.writing import write_like
from mmreview.demo.advice import advised_row
from mmreview.demo.page import render, runs_checks
from mmreview.demo.uploads import MAX_ROWS
from mmreview.store.database import Store

_ROWS_A_PAGE = 10
_BATCH_SIZE = 8  # Visitors take turns at the models, a batch at a time.


class Visit(ABC):
    """It keeps what the models found in a new folder under ``root``, until it is closed."""

    overview: Overview
    tables: list[TableSummary]

    def __init__(
        self, models: Models, table: Table, root: Path | None, scale: Sequence[float] | None, policy: Policy
    ) -> None:
        self._models, self.table, self._scale, self._policy, self.page = models, table, scale, policy, 0
        self.folder = tempfile.TemporaryDirectory(prefix="mmreview-", dir=root)

    @staticmethod
    def of(
        models: Models,
        table: Table,
        root: Path | None = None,
        progress: Progress | None = None,
        scale: Sequence[float] | None = None,
        policy: Policy = NO_POLICY,
    ) -> "Visit":
        """The table, checked at the usual threshold."""
        visit = (_Audited if runs_checks(models) else _Scanned)(models, table, root, scale, policy)
        try:
            visit._read(progress)
        except BaseException:
            visit.close()
            raise
        return visit

    @abstractmethod
    def _read(self, progress: Progress | None) -> None:
        """Run the models, and judge at the usual threshold."""

    @abstractmethod
    def judge(self, threshold: float) -> None:
        """Set `overview`. Nothing is encoded again."""

    @abstractmethod
    def _rows(self) -> JoinedRows:
        """The table's, with their results."""

    @abstractmethod
    def summary(self) -> str:
        """What was found, as HTML."""

    def close(self) -> None:
        self.folder.cleanup()

    def download(self, folder: Path, as_xlsx: bool = False) -> Path:
        """The rows with their results, in the upload's format unless ``as_xlsx`` or it is a workbook."""
        assert self.table.path is not None
        name = f"scanned-{strip_invalid_filename_characters(self.table.name)}"
        if as_xlsx or file_type(self.table.path) in WORKBOOKS:
            name = f"{Path(name.removesuffix('.gz')).stem}.xlsx"
        write_like(self.table, list(rows := self._rows()), folder / name, rows.columns)
        return folder / name

    @property
    def pages(self) -> int:
        return max(1, math.ceil(self.overview.rows / _ROWS_A_PAGE))

    def listing(self) -> str:
        start = self.page * _ROWS_A_PAGE
        return render("listing", self.overview, self.overview.worst[start : start + _ROWS_A_PAGE], start)


class _Audited(Visit):
    """Every check that the table's columns allow, with a store of its own."""

    _store: Store | None = None

    def _read(self, progress: Progress | None) -> None:
        self._source = AuditInput.to_audit(
            [with_own_notes(self.table)], None, None, self._scale, policy=self._policy
        )
        self._store = Store(Path(self.folder.name, "audit.store"), durable=False)
        running = Running(_BATCH_SIZE, progress=progress)
        self._records = record_audit(self._store, self._source, self._models, Profile(), running).records
        self.judge(THRESHOLD)
        self.tables = self._source.summaries()

    def judge(self, threshold: float) -> None:
        self._records = replace(self._records, threshold=threshold)
        rows = zip(self.table, self._records, strict=True)
        shown = (report_row(self._source, row, record.result) for row, record in rows)
        self.overview = _advised(gather(shown, threshold, keep=MAX_ROWS))

    def _rows(self) -> JoinedRows:
        types = audit_types(self._source.checks, Profile(), sampled=False)
        return JoinedRows(self._source.rows, lambda: map(audit_cells, self._records), types)

    def summary(self) -> str:
        compares = {check.name: check.wording.compares for check in self._source.checks}
        audit = summarise_audit(self._records, self._source, None)
        return render("summary", self.overview, {**vars(audit), "compares": compares})

    def close(self) -> None:
        if self._store:
            self._store.close()
        super().close()


class _Scanned(Visit):
    """One model with views of its own."""

    def _read(self, progress: Progress | None) -> None:
        self._output = Path(self.folder.name, "results.jsonl")
        self.judge(self._models.pipeline.model.config.threshold, progress)

    def judge(self, threshold: float, progress: Progress | None = None) -> None:
        running = Running(_BATCH_SIZE, progress=progress)
        summary, overview = scan_table(
            self.table, self._output, self._models, running, threshold, keep=MAX_ROWS, remember=True
        )
        self.overview, self.tables, self._added = _advised(overview), summary.tables, summary.columns

    def summary(self) -> str:
        return render("summary", self.overview, None)

    def _rows(self) -> JoinedRows:
        def results() -> Iterator[Cells]:
            for row in map(json.loads, self._output.read_bytes().splitlines()):
                yield {name: row[real] for name, real in self._added.items()}

        return JoinedRows(
            Watched(self.table), results, result_types(self._models.pipeline.model.config.view_modalities)
        )


def _advised(overview: Overview) -> Overview:
    worst = [replace(row, error=advised_row(row.error)) if row.error else row for row in overview.worst]
    failures = [(number, advised_row(error)) for number, error in overview.failures]
    return replace(overview, worst=worst, failures=failures)
