"""Scan a table: check, score batch by batch into a journal, then join the results to the input's rows."""

import contextlib
import errno
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmreview import __version__
from mmreview.data.tables import Table, read_table
from mmreview.data.views import present_views
from mmreview.data.writing import check_fits, check_output, check_writable, write_table
from mmreview.model.errors import InputError, checked_threshold
from mmreview.scan.batches import read_batches
from mmreview.scan.columns import output_names, result_types
from mmreview.scan.journal import Journal, sole_writer
from mmreview.scan.scorer import ModelFacts, Scorer
from mmreview.scan.summary import ScanSummary, summarise
from mmreview.scan.views import check_columns, is_pipeline

ENGINES = ("local", "ray")
BATCH_SIZE = 32
_OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

Progress = Callable[[int, int], object]


def scan_file(
    source: Any,
    output: str | os.PathLike[str],
    *,
    model: Any = None,
    labels: str | Sequence[str] | None = None,
    fast: bool = False,
    device: str | None = None,
    dtype: str | None = None,
    threshold: float | None = None,
    report: str | os.PathLike[str] | None = None,
    batch_size: int = BATCH_SIZE,
    cache: bool = True,
    engine: str = "local",
    workers: int | None = None,
    progress: Progress | None = None,
) -> ScanSummary:
    """Write each row of ``source`` to ``output``, in order, with its columns kept and the results added.

    ``output`` appears only when it is complete. The same call resumes a scan that was stopped.

    Args:
        source: Anything that ``read_table`` reads, or the table that it returned.
        output: A file, whose extension names its format.
        model: A ready pipeline, or a model for ``load_pipeline``, which also takes ``labels``, ``fast``,
            ``device`` and ``dtype``.
        threshold: A row whose ``conflict`` is above this is conflictive. The default is the model's.
        report: An HTML file to write as well, with the worst rows and their photos.
        batch_size: The number of rows scored and recorded at a time.
        cache: Whether features are looked up in, and added to, the cache under ``MMREVIEW_CACHE``.
        engine: ``local``, or ``ray`` for the cluster at ``RAY_ADDRESS``.
        workers: With Ray, the number of models. The default is one a GPU, else one for every four CPUs.
        progress: Called with the number of rows done and the total.
    """
    _check_settings(threshold, batch_size, engine, workers)
    table = read_table(source)
    output = check_output(output, source=table.path)
    if report is not None:
        _check_report(Path(report))
    check_columns(table, model)
    stamp = _stamp(table)
    total = len(table)
    check_fits(table, output)
    options = {"labels": labels, "fast": fast, "device": device, "dtype": dtype}

    with sole_writer(output), _resumable(), contextlib.ExitStack() as stack:
        scorer: Any
        if engine == "ray":
            from mmreview.scan.cluster import ClusterScorer, connected

            stack.enter_context(connected())
            scorer = ClusterScorer(model, options, threshold, cache, workers)
        else:
            scorer = Scorer(model, options, threshold, cache)
        facts = scorer.facts
        settings = {"model": facts.fingerprint, "threshold": facts.threshold, "batch size": batch_size}
        journal = Journal(output, {"mmreview": __version__, **settings})
        batches = journal.resume(read_batches(table, present_views(table, facts.views), batch_size))
        resumed = journal.rows
        progress = progress or (lambda done, total: None)
        progress(resumed, total)
        for digest, cells in scorer.score_all(batches):
            journal.append(digest, cells)
            progress(journal.rows, total)
        columns = _write_output(table, journal, facts, output, stamp)
        summary = summarise(
            journal, output=output, resumed=resumed, columns=columns, threshold=facts.threshold
        )
        if report is not None:
            _write_report(table, output, report, facts, model)
        journal.path.unlink()
    return summary


def _check_settings(threshold: float | None, batch_size: int, engine: str, workers: int | None) -> None:
    if threshold is not None:
        checked_threshold(threshold)
    if batch_size < 1 or (workers is not None and workers < 1):
        raise InputError("the batch size and the number of workers must be at least 1")
    if engine not in ENGINES:
        raise InputError(f"unknown engine {engine!r}; choose {' or '.join(ENGINES)}")
    if workers is not None and engine != "ray":
        raise InputError("workers are Ray's; add --engine ray")


def _check_report(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report's name must end in .html")
    check_writable(path)


def _write_report(
    table: Table, output: Path, path: str | os.PathLike[str], facts: ModelFacts, model: Any
) -> None:
    from mmreview.scan.findings import Findings, gather
    from mmreview.scan.report import REVIEWS_SHOWN, write_report

    present = present_views(table, facts.views)
    settings = {
        "Input": Path(table.name).name,
        "Output": output.name,
        "Model": "a loaded pipeline" if is_pipeline(model) else Path(model or "zero-shot").name,
        "Fingerprint": facts.fingerprint[:12],
        "Views": [name if name in present else f"{name} (no column)" for name in facts.views],
        "Labels": facts.labels,
    }
    if len(table):
        findings = gather(table.like(output), present, facts.threshold, keep=REVIEWS_SHOWN)
    else:  # JSON without rows has no columns either, and can't be read back.
        findings = Findings(present, facts.threshold)
    write_report(findings, path, settings)


def _stamp(table: Table) -> tuple[int, int] | None:
    return (table.path.stat().st_size, table.path.stat().st_mtime_ns) if table.path else None


@contextlib.contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _OUT_OF_ROOM:
            raise
        raise OSError(error.errno, f"{error.strerror}; free some space and scan again to resume") from error


@dataclass(frozen=True)
class _JoinedRows:
    """Each input row with its results. Unlike a generator, this can be read twice, as Parquet needs."""

    table: Table
    stamp: tuple[int, int] | None
    journal: Journal
    names: Mapping[str, str]
    model: str

    def __iter__(self) -> Iterator[dict[str, Any]]:
        self._check_unchanged()
        for number, (row, cells) in enumerate(zip(self.table, self.journal, strict=True), start=1):
            cells |= {"row": number, "model": self.model}
            yield row | {real: cells.get(name) for name, real in self.names.items()}
        self._check_unchanged()

    def _check_unchanged(self) -> None:
        if _stamp(self.table) != self.stamp:
            raise InputError(f"{self.table.name} changed during the scan; scan again to score what is new")


def _write_output(
    table: Table, journal: Journal, facts: ModelFacts, output: Path, stamp: tuple[int, int] | None
) -> dict[str, str]:
    added = result_types(facts.views)
    names = output_names(list(added), table.columns)
    write_table(
        _JoinedRows(table, stamp, journal, names, facts.fingerprint[:12]),
        output,
        columns=[*table.columns, *names.values()],
        types=table.types | {names[name]: kind for name, kind in added.items()},
    )
    return names
