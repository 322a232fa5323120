"""What scan and audit share: score a table batch by batch into a journal, and join results to its rows."""

import contextlib
import errno
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Generic

from mmreview import __version__
from mmreview.batch.batches import Batch, Cells, Facts, ItemReader, Scorer, read_batches
from mmreview.batch.columns import output_names
from mmreview.batch.journal import Journal
from mmreview.checks.shared_models import ModelChoice
from mmreview.data.tables import Table
from mmreview.data.writing import batched, check_fits, check_output, check_writable, sole_writer, write_table
from mmreview.model.errors import InputError

ENGINES = ("local", "ray")
BATCH_SIZE = 32
_FAST_BATCHES = 4  # at a time, so that the few rows of a later stage still fill the threads
_OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

Progress = Callable[[int, int], object]
ScoreAll = Callable[[Iterable[Batch]], Iterator[tuple[str, list[Cells]]]]


@dataclass(frozen=True)
class Running:
    """How a run is carried out. See ``scan_file``."""

    batch_size: int = BATCH_SIZE
    engine: str = "local"
    workers: int | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.batch_size < 1 or (self.workers is not None and self.workers < 1):
            raise InputError("the batch size and the number of workers must be at least 1")
        if self.engine not in ENGINES:
            raise InputError(f"unknown engine {self.engine!r}; choose {' or '.join(ENGINES)}")
        if self.workers is not None and self.engine != "ray":
            raise InputError("workers are Ray's; add --engine ray")


def check_targets(
    table: Table, output: str | os.PathLike[str] | None, report: str | os.PathLike[str] | None
) -> None:
    """Refuse, before any long work, an output or a report that could not be written."""
    if output is not None:
        check_output(output, source=table.path)
    if report is not None:
        if Path(report).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{report}: a report's name must end in .html")
        check_writable(report)


@dataclass(frozen=True)
class JoinedRows:
    """Each input row with its results. Unlike a generator, this can be read twice, as Parquet needs."""

    table: Table
    stamp: tuple[int, int] | None
    results: Callable[[], Iterable[Cells]]
    names: Mapping[str, str]

    def __iter__(self) -> Iterator[Cells]:
        self._check_unchanged()
        for row, cells in zip(self.table, self.results(), strict=True):
            yield row | {real: cells.get(name) for name, real in self.names.items()}
        self._check_unchanged()

    def _check_unchanged(self) -> None:
        if _stamp(self.table) != self.stamp:
            raise InputError(f"{self.table.name} changed during the scan; run it again to score what is new")


@dataclass
class Run(Generic[Facts]):
    """A run that holds its output's lock and has its scorer ready.

    Attributes:
        facts: What the scorer says of itself.
        resumed: The number of rows that `score` took over from an unfinished run.
    """

    table: Table
    output: Path
    facts: Facts
    _running: Running
    _stamp: tuple[int, int] | None
    _score_all: ScoreAll
    resumed: int = 0

    def score(self, read: ItemReader, settings: Mapping[str, object]) -> Journal:
        """Score the rows that no run with the same ``settings`` has scored. The journal then holds all."""
        size, progress = self._running.batch_size, self._running.progress or (lambda done, total: None)
        journal = Journal(self.output, {"mmreview": __version__, **settings, "batch size": size})
        batches = journal.resume(read_batches(self.table, read, size))
        self.resumed = journal.rows
        progress(journal.rows, len(self.table))
        for digest, cells in self._score_all(batches):
            journal.append(digest, cells)
            progress(journal.rows, len(self.table))
        return journal

    def joined(self, results: Callable[[], Iterable[Cells]], added: Iterable[str]) -> JoinedRows:
        return JoinedRows(self.table, self._stamp, results, output_names(list(added), self.table.columns))

    def write(self, rows: JoinedRows, types: Mapping[str, str]) -> None:
        """``types`` has the Arrow type of each added column."""
        write_table(
            rows,
            self.output,
            columns=[*self.table.columns, *rows.names.values()],
            types=self.table.types | {rows.names[name]: kind for name, kind in types.items()},
        )


@contextlib.contextmanager
def started(
    table: Table,
    output: Path,
    make_scorer: Callable[[ModelChoice], Scorer[Facts]],
    choice: ModelChoice,
    running: Running,
) -> Iterator[Run[Facts]]:
    """A run whose journal is removed if the block ends well, and else kept for the next run to resume."""
    stamp = _stamp(table)
    len(table)  # This finds any fault in the file before a model is loaded.
    check_fits(table, output)
    with sole_writer(output), _resumable(), contextlib.ExitStack() as stack:
        if running.engine == "ray":
            from mmreview.batch.cluster import ClusterScorer, connected

            stack.enter_context(connected())
            cluster = ClusterScorer(make_scorer, choice, running.workers)
            yield Run(table, output, cluster.facts, running, stamp, cluster.score_all)
        else:
            scorer = make_scorer(choice)
            score_all = partial(_score_together, scorer, _FAST_BATCHES if choice.fast else 1)
            yield Run(table, output, scorer.facts, running, stamp, score_all)
        Journal.path_of(output).unlink()


def _score_together(
    scorer: Scorer, count: int, batches: Iterable[Batch]
) -> Iterator[tuple[str, list[Cells]]]:
    """Each batch's digest and cells, from ``count`` batches at a time."""
    for group in batched(batches, count):
        cells = iter(scorer.score(replace(group[0], items=[item for batch in group for item in batch.items])))
        for batch in group:
            yield batch.digest, list(islice(cells, len(batch.items)))


def _stamp(table: Table) -> tuple[int, int] | None:
    return (table.path.stat().st_size, table.path.stat().st_mtime_ns) if table.path else None


@contextlib.contextmanager
def _resumable() -> Iterator[None]:
    advice = "free some space and run it again to resume"
    try:
        yield
    except OSError as error:
        if error.errno not in _OUT_OF_ROOM:
            raise
        raise OSError(error.errno, f"{error.strerror}; {advice}") from error
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise
        raise OSError(errno.ENOSPC, f"{error}; {advice}") from error
