"""What a report shows, gathered in one pass over the results, in memory that does not grow with them."""

import contextlib
import heapq
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from mmreview.batch.pages import Case, clip
from mmreview.batch.summary import STATUSES
from mmreview.data.cells import id_cell
from mmreview.data.tables import Table
from mmreview.model.errors import InputError

BINS = 20
GROUPS_SHOWN = 15
_NAMES = ("id", "item", "user")
_LARGEST_SHOWN = 5
_FAILURES_SHOWN = 100


@dataclass(frozen=True)
class ReportRow:
    """One row's result.

    Attributes:
        names: Its ``id``, ``item`` and ``user``, where it has them.
        case: Makes what a page shows of it, which takes opening its photos.
        flags: The checks that flag it.
    """

    number: int
    status: str
    conflict: float
    error: str | None
    names: Mapping[str, str]
    case: Callable[[], Case]
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rate:
    """How many of an item's or a user's rows are flagged."""

    name: str
    rows: int
    flagged: int


@dataclass
class Overview:
    """What a run found.

    Attributes:
        counts: The number of rows of each status.
        bins: For each of `BINS` equal ranges of conflict, the numbers of other and of conflictive rows.
        worst: The rows with most conflict, worst first.
        failures: The first rows whose status is ``error``, as number and message.
        flagged_with_errors: The number of conflictive rows with a part that could not be read.
        rates: For items and users, those that stand out most.
    """

    threshold: float
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(STATUSES, 0))
    bins: list[list[int]] = field(default_factory=lambda: [[0, 0] for _ in range(BINS)])
    worst: list[ReportRow] = field(default_factory=list)
    failures: list[tuple[int, str]] = field(default_factory=list)
    flagged_with_errors: int = 0
    rates: dict[str, list[Rate]] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return sum(self.counts.values())


def names_of(table: Table, row: Mapping[str, object]) -> dict[str, str]:
    """A row's ``id``, ``item`` and ``user``, where it has them."""
    names, columns = {}, table.found
    for kind in filter(columns.get, _NAMES):
        with contextlib.suppress(InputError):
            if name := id_cell(columns[kind].read(row)):
                names[kind] = name
    return names


def gather(rows: Iterable[ReportRow], threshold: float, *, keep: int, items: Iterable[str] = ()) -> Overview:
    """Count the rows and keep the ``keep`` worst. The rates of ``items`` come first, whatever they are."""
    overview = Overview(threshold)
    worst: list[tuple[float, int, ReportRow]] = []
    # There may be as many users as rows, so they are counted on disk.
    with contextlib.closing(sqlite3.connect("")) as tally:
        tally.execute("CREATE TABLE rows (kind, name, flagged)")
        for row in rows:
            flagged = row.status == "conflictive"
            overview.counts[row.status] += 1
            overview.bins[min(int(row.conflict * BINS), BINS - 1)][flagged] += 1
            overview.flagged_with_errors += bool(flagged and row.error)
            if row.status == "error" and len(overview.failures) < _FAILURES_SHOWN:
                overview.failures.append((row.number, clip(row.error, 400)))
            push = heapq.heappush if len(worst) < keep else heapq.heappushpop
            push(worst, (row.conflict, -row.number, row))
            tally.executemany(
                "INSERT INTO rows VALUES (?, ?, ?)",
                [(kind, name, flagged) for kind, name in row.names.items() if kind != "id"],
            )
        tally.execute(
            "CREATE TABLE rates AS "
            "SELECT kind, name, count(*) AS size, sum(flagged) AS flags FROM rows GROUP BY kind, name"
        )
        usual = overview.counts["conflictive"] / max(overview.rows, 1)
        for (kind,) in tally.execute("SELECT DISTINCT kind FROM rates ORDER BY kind"):
            overview.rates[kind] = _outliers(tally, kind, usual, items if kind == "item" else ())
    overview.worst = [row for _, _, row in sorted(worst, reverse=True)]
    return overview


def _outliers(tally: sqlite3.Connection, kind: str, usual: float, first: Iterable[str]) -> list[Rate]:
    """Those with most flags, and those with most beyond the usual rate. By rate, lone reviews would lead."""

    def select(clause: str, *values: object) -> list[Rate]:
        query = f"SELECT name, size, flags FROM rates WHERE kind = ? AND {clause}"
        return [Rate(*found) for found in tally.execute(query, (kind, *values))]

    largest = select("flags ORDER BY flags DESC, size, name LIMIT ?", _LARGEST_SHOWN)
    beyond = select("flags ORDER BY flags - size * ? DESC, size DESC, name LIMIT ?", usual, GROUPS_SHOWN)
    chosen = list(dict.fromkeys(largest + beyond))[:GROUPS_SHOWN]
    chosen.sort(key=lambda rate: (-rate.flagged, rate.rows))
    return list(dict.fromkeys([rate for name in first for rate in select("name = ?", name)] + chosen))
