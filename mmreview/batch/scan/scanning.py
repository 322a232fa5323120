"""Scan a table with one model."""

import functools
import itertools
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Unpack

from mmreview import __version__
from mmreview.batch.audit.typed import save_typed
from mmreview.batch.batches import Cells, ItemReader, Watched, read_item
from mmreview.batch.engine import BATCH_SIZE, JoinedRows, Progress, Running, check_targets, scoring, writing
from mmreview.batch.noting import ListedPhotos, read_items
from mmreview.batch.overview import Overview, ReportRow, gather, names_of
from mmreview.batch.pages import Case, describe
from mmreview.batch.report import REVIEWS_SHOWN, write_report
from mmreview.batch.scan.columns import result_types
from mmreview.batch.scan.journal import Batch, Journal
from mmreview.batch.scan.scorer import ModelFacts, PipelineScorer
from mmreview.batch.scan.view_check import check_columns
from mmreview.batch.summary import ScanSummary, summarise
from mmreview.batch.survey import Survey, survey
from mmreview.checks.models import ModelOptions, Models
from mmreview.data.cells import ReviewReader
from mmreview.data.summary import TableSummary, with_own_notes
from mmreview.data.tables import Source, Table, read_table
from mmreview.data.views import present_views
from mmreview.data.writing import batched, check_heading
from mmreview.model.context import LISTING
from mmreview.model.errors import checked_threshold


def scan_file(
    source: Source,
    output: str | os.PathLike[str],
    *,
    threshold: float | None = None,
    report: str | os.PathLike[str] | None = None,
    batch_size: int = BATCH_SIZE,
    engine: str = "local",
    workers: int | None = None,
    progress: Progress | None = None,
    models: Models | None = None,
    **options: Unpack[ModelOptions],
) -> ScanSummary:
    """Write each row of ``source`` to ``output``, in order, with its columns kept and the results added.

    ``output`` appears only when it is complete. The same call resumes a scan that was stopped.

    Args:
        source: Anything that ``read_table`` reads, or the table that it returned.
        output: A file, whose extension names its format.
        threshold: A row whose ``conflict`` is above this is conflictive. The default is the model's.
        report: An HTML file to write as well, with the worst rows and their photos.
        batch_size: The number of rows scored and recorded at a time.
        engine: ``local``, or ``ray`` for the cluster at ``RAY_ADDRESS``.
        workers: With Ray, the number of models. The default is one a GPU, else one for every four CPUs.
        progress: Called with the number of rows done and the total.
        models: The ``Models`` whose ``model`` is run. Or give its fields, such as ``model`` and ``fast``.
    """
    running, models = Running(batch_size, engine, workers, progress), Models.of(models, options)
    if threshold is not None:
        checked_threshold(threshold)
    table = read_table(source)
    check_targets(table, output, report)
    keep = 0 if report is None else REVIEWS_SHOWN
    return scan_table(table, Path(output), models, running, threshold, report=report, keep=keep)[0]


def survey_file(
    source: Source,
    *,
    progress: Progress | None = None,
    models: Models | None = None,
    **options: Unpack[ModelOptions],
) -> Survey:
    """Count a table's rows, open every photo and time the model on a sample. Nothing is written.

    The arguments are those of ``scan_file``.
    """
    table, models = with_own_notes(read_table(source)), Models.of(models, options).uncached()
    check_columns(table, models.model)
    len(table)  # This finds any fault in the file before the model is loaded.
    scorer = PipelineScorer(models)
    reader = ReviewReader(table, present_views(table, scorer.facts.views, scorer.facts.context))
    texts = [name for name, modality in reader.views.items() if modality == "text" and name not in LISTING]
    return survey(table, _reading(table, reader), scorer, texts, models.pipeline.processor.split, progress)


def scan_table(
    table: Table,
    output: Path,
    models: Models,
    running: Running,
    threshold: float | None,
    *,
    report: str | os.PathLike[str] | None = None,
    keep: int = 0,
    remember: bool = False,
) -> tuple[ScanSummary, Overview]:
    """``scan_file``, with an overview that has the ``keep`` worst rows. It is empty if that is 0.

    ``remember`` is as in `Models.score`.
    """
    check_columns(table := with_own_notes(table), models.model)
    source, size = Watched(table), running.batch_size
    make_scorer = functools.partial(PipelineScorer, threshold=threshold, remember=remember)
    with writing([table], output, result_types({})), scoring(make_scorer, models, running) as scorer:
        facts = scorer.facts
        check_heading([*table.columns, *result_types(facts.views)], output)
        reader = ReviewReader(table, present_views(table, facts.views, facts.context))
        settings = {"model": facts.fingerprint, "threshold": facts.threshold, "batch size": size}
        journal = Journal(output, {"mmreview": __version__, **settings})
        # Batches start at multiples of their size, so a resumed scan does the same sums as an unbroken one.
        items = read_items(source, _reading(table, reader), table.notes)
        asked, answered = itertools.tee(journal.resume(map(Batch.of, batched(items, size))))
        running.report(resumed := journal.rows, len(table))
        for cells, batch in zip(scorer.score_all(batch.items for batch in asked), answered, strict=True):
            journal.append(batch.digest, cells)
            running.report(journal.rows, len(table))

        def results() -> Iterator[Cells]:
            for number, cells in enumerate(journal, start=1):
                yield cells | {"row": number, "model": facts.fingerprint[:12]}

        rows = JoinedRows(source, results, result_types(facts.views))
        save_typed(output)
        rows.write(output)
        summary = summarise(journal, TableSummary.of(table), output, resumed, rows.names, facts.threshold)
        overview = gather(
            _report_rows(table, journal, reader, facts) if keep else (), facts.threshold, keep=keep
        )
        if report is not None:
            shown = _report_settings(table, output, models, facts, reader)
            write_report(overview, report, summary.tables, shown)
        journal.path.unlink()
    return summary, overview


def _reading(table: Table, reader: ReviewReader) -> ItemReader:
    usable = ListedPhotos(table.notes)
    return lambda row: usable(read_item(reader, row))


def _report_rows(
    table: Table, journal: Journal, reader: ReviewReader, facts: ModelFacts
) -> Iterator[ReportRow]:
    def case(row: Cells, cells: Cells) -> Case:
        return describe(cells, reader.lenient(row)[0], facts.views | reader.views, facts.threshold)

    for number, (row, cells) in enumerate(zip(table, journal, strict=True), start=1):
        names = names_of(table, row)
        shown = functools.partial(case, row, cells)
        yield ReportRow(number, cells["status"], cells["conflict"], cells.get("error"), names, shown)


def _report_settings(
    table: Table, output: Path, models: Models, facts: ModelFacts, reader: ReviewReader
) -> Mapping[str, str | list[str]]:
    return {
        "Input": Path(table.name).name,
        "Output": output.name,
        "Model": "a loaded pipeline" if models.is_ready else Path(str(models.model or "zero-shot")).name,
        "Fingerprint": facts.fingerprint[:12],
        "Views": [name if name in reader.views else f"{name} (no column)" for name in facts.views],
        "Also read": [name for name in facts.context if name in reader.views] or "nothing",
        "Labels": facts.labels,
    }
