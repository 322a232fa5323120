"""One visitor's upload and its results."""

import functools
import json
import math
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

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
from mmreview.data.tables import Table
from mmreview.data.writing import has_formula, write_like
from mmreview.demo.page import render, runs_checks
from mmreview.demo.uploads import MAX_ROWS, TableOptions, open_upload
from mmreview.store.database import Store

_ROWS_A_PAGE = 10
_BATCH_SIZE = 8  # Visitors take turns at the models, a batch at a time.


class Visit(ABC):
    """It keeps a copy of the files, in a new folder under ``root``, until it is closed."""

    table: Table
    overview: Overview

    def __init__(
        self, models: Models, root: Path | None, scale: Sequence[float] | None, policy: Policy
    ) -> None:
        self._models, self._scale, self._policy, self.page = models, scale, policy, 0
        self.folder = tempfile.TemporaryDirectory(prefix="mmreview-", dir=root)

    @staticmethod
    def of(
        models: Models,
        files: Sequence[str] | None,
        labels: list[str] | None = None,
        options: TableOptions | None = None,
        root: Path | None = None,
        progress: Progress | None = None,
        scale: Sequence[float] | None = None,
        policy: Policy = NO_POLICY,
    ) -> "Visit":
        """The upload, checked at the usual threshold."""
        visit = (_Audited if runs_checks(models) else _Scanned)(
            models.relabelled(labels), root, scale, policy
        )
        views = models.pipeline.model.config.view_modalities
        photos = {"item_image", *(name for name, modality in views.items() if modality == "image")}
        try:
            (uploads := Path(visit.folder.name, "uploads")).mkdir()
            visit.table = open_upload(files, uploads, photos, options)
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

    def close(self) -> None:
        self.folder.cleanup()

    def download(self, as_xlsx: bool = False) -> Path:
        """The rows with their results, in the upload's format unless ``as_xlsx``."""
        name = f"scanned-{self.table.name}"
        if as_xlsx:
            name = f"{Path(name.removesuffix('.gz')).stem}.xlsx"
        path = Path(self.folder.name, name)
        write_like(self.table, list(rows := self._rows()), path, rows.columns)
        return path

    @functools.cached_property
    def has_formula(self) -> bool:
        cells = (cell for row in self.table for cell in row.values())
        return bool(self.table.delimiter) and (has_formula(self.table.columns) or has_formula(cells))

    @property
    def pages(self) -> int:
        return max(1, math.ceil(self.overview.rows / _ROWS_A_PAGE))

    def summary(self) -> str:
        return render("summary", self.overview, self.has_formula, None)

    def listing(self) -> str:
        start = self.page * _ROWS_A_PAGE
        return render("listing", self.overview, self.overview.worst[start : start + _ROWS_A_PAGE], start)


class _Audited(Visit):
    """Every check that the table's columns allow, with a store of its own."""

    _store: Store | None = None

    def _read(self, progress: Progress | None) -> None:
        self._source = AuditInput.to_audit([self.table], None, None, self._scale, policy=self._policy)
        self._store = Store(Path(self.folder.name, "audit.store"), durable=False)
        running = Running(_BATCH_SIZE, progress=progress)
        self._records = record_audit(self._store, self._source, self._models, Profile(), running).records
        self.judge(THRESHOLD)

    def judge(self, threshold: float) -> None:
        self._records = replace(self._records, threshold=threshold)
        rows = zip(self.table, self._records, strict=True)
        shown = (report_row(self._source, row, record.result) for row, record in rows)
        self.overview = gather(shown, threshold, keep=MAX_ROWS)

    def _rows(self) -> JoinedRows:
        types = audit_types(self._source.checks, Profile(), sampled=False)
        return JoinedRows(self._source.rows, lambda: map(audit_cells, self._records), types)

    def summary(self) -> str:
        compares = {check.name: check.wording.compares for check in self._source.checks}
        audit = summarise_audit(self._records, self._source, None)
        return render("summary", self.overview, self.has_formula, {**vars(audit), "compares": compares})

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
        summary, self.overview = scan_table(
            self.table, self._output, self._models, running, threshold, keep=MAX_ROWS, remember=True
        )
        self._added = summary.columns

    def _rows(self) -> JoinedRows:
        def results() -> Iterator[Cells]:
            for row in map(json.loads, self._output.read_bytes().splitlines()):
                yield {name: row[real] for name, real in self._added.items()}

        return JoinedRows(
            Watched(self.table), results, result_types(self._models.pipeline.model.config.view_modalities)
        )
