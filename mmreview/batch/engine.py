"""What scan and audit share: score a table batch by batch, here or on Ray, and join results to its rows."""

import contextlib
import errno
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Generic

from mmreview.batch.batches import Cells, Facts, Item, Rows, Scorer
from mmreview.checks.models import Models
from mmreview.data.columns.headings import column_key, free_name
from mmreview.data.replacing import sole_writer
from mmreview.data.tables import Table
from mmreview.data.writing import (
    check_fits,
    check_heading,
    check_output,
    check_writable,
    write_table,
)
from mmreview.model.errors import InputError

ENGINES = ("local", "ray")
BATCH_SIZE = 32
# Batches are scored together up to either number, so that texts of like length meet, and the few rows of a
# later stage still fill the threads.
_BATCHES, _PHOTOS = 16, 128
_OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

Progress = Callable[[int, int], object]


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

    def report(self, done: int, total: int) -> None:
        if self.progress:
            self.progress(done, total)


@dataclass(frozen=True)
class Scoring(Generic[Facts]):
    """A scorer that is ready: what it says of itself, and what gives each batch's results, in order."""

    facts: Facts
    score_all: Callable[[Iterable[list[Item]]], Iterator[list[Cells]]]


@contextlib.contextmanager
def scoring(
    make_scorer: Callable[[Models], Scorer[Facts]], models: Models, running: Running
) -> Iterator[Scoring[Facts]]:
    if running.engine == "ray":
        from mmreview.batch.cluster import ClusterScorer, connected

        with connected():
            cluster = ClusterScorer(make_scorer, models, running.workers)
            yield Scoring(cluster.facts, cluster.score_all)
    else:
        scorer = make_scorer(models)
        yield Scoring(scorer.facts, partial(_score_together, scorer))


def _score_together(scorer: Scorer, batches: Iterable[list[Item]]) -> Iterator[list[Cells]]:
    for group in _groups(batches):
        cells = iter(scorer.score([item for batch in group for item in batch]))
        for batch in group:
            yield list(islice(cells, len(batch)))


def _groups(batches: Iterable[list[Item]]) -> Iterator[list[list[Item]]]:
    group, photos = [], 0
    for batch in batches:
        group.append(batch)
        photos += sum(len(item.each_photo()) for item in batch)
        if len(group) == _BATCHES or photos >= _PHOTOS:
            yield group
            group, photos = [], 0
    if group:
        yield group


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


@contextlib.contextmanager
def writing(tables: Sequence[Table], output: Path | None, added: Iterable[str] = ()) -> Iterator[None]:
    """A run's hold on its output. Any fault in a table shows here, before a model is loaded.

    ``added`` are the columns that the output has beside the tables'.
    """
    if output is not None:
        check_heading([*{name for table in tables for name in table.columns}, *added], output)
    for table in tables:
        len(table)
        if output is not None:
            check_fits(table, output)
    try:
        with contextlib.nullcontext() if output is None else sole_writer(output):
            yield
    except OSError as error:
        if error.errno not in _OUT_OF_ROOM or "free some space" in str(error):
            raise
        raise OSError(error.errno, f"{error.strerror}; free some space and run it again to resume") from error


class JoinedRows:
    """Each input row with its results. Unlike a generator, this can be read twice, as Parquet needs.

    Args:
        types: The added columns in order, each with its Arrow type.

    Attributes:
        names: What each added column is called. An input column keeps its name, and ours gives way.
    """

    def __init__(self, rows: Rows, results: Callable[[], Iterable[Cells]], types: Mapping[str, str]) -> None:
        self._rows, self._results, self._types = rows, results, types
        self.names = output_names(types, rows.columns)
        self.columns = [*rows.columns, *self.names.values()]

    def __iter__(self) -> Iterator[Cells]:
        for row, cells in zip(self._rows, self._results(), strict=True):
            yield row | {real: cells.get(name) for name, real in self.names.items()}

    def write(self, output: Path) -> None:
        types = {self.names[name]: kind for name, kind in self._types.items()}
        write_table(self, output, columns=self.columns, types=self._rows.types | types)


def output_names(names: Iterable[str], input_columns: Sequence[str]) -> dict[str, str]:
    taken = {column_key(column) for column in input_columns}
    return {
        name: free_name(f"mmreview_{name}", taken) if column_key(name) in taken else name for name in names
    }
