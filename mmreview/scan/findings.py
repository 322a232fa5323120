"""One pass over a finished scan, in memory that does not grow with it."""

import contextlib
import heapq
import json
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mmreview.data.cells import ReviewReader, is_missing
from mmreview.data.tables import Table
from mmreview.scan.columns import result_column
from mmreview.scan.pages import Case, clip, describe
from mmreview.scan.summary import STATUSES

BINS = 20
_GROUPS = {"item": ("item", "item_id", "product_id"), "user": ("user", "user_id")}
_GROUPS_SHOWN = 15
_FAILURES_SHOWN = 100


@dataclass(frozen=True)
class Row:
    """One row of a scan: its number, its review, what was found, and its item and user."""

    number: int
    review: dict[str, Any]
    result: dict[str, Any]
    error: str | None
    groups: dict[str, str]


@dataclass
class Findings:
    """What a scan found.

    Attributes:
        counts: The number of rows of each status.
        bins: For each of `BINS` equal ranges of conflict, the numbers of other and of conflictive rows.
        worst: The rows with most conflict, worst first.
        failures: The first rows with a part that could not be read, as number and message.
        failed: How many such rows there are.
        rates: For items and users, the name, rows and conflictive rows of those that stand out most.
    """

    modalities: Mapping[str, str]
    threshold: float
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(STATUSES, 0))
    bins: list[list[int]] = field(default_factory=lambda: [[0, 0] for _ in range(BINS)])
    worst: list[Row] = field(default_factory=list)
    failures: list[tuple[int, str]] = field(default_factory=list)
    failed: int = 0
    rates: dict[str, list[tuple[str, int, int]]] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return sum(self.counts.values())

    def case(self, row: Row) -> Case:
        return describe(row.result, row.review, self.modalities, self.threshold)


def gather(table: Table, modalities: Mapping[str, str], threshold: float, *, keep: int) -> Findings:
    """Read a scan's output, and keep its ``keep`` worst rows."""
    findings = Findings(modalities, threshold)
    ours = {name: result_column(table.columns, name) for name in ("status", "conflict", "error", "views")}
    columns = {kind: next(filter(None, map(table.find, names)), None) for kind, names in _GROUPS.items()}
    groups = {kind: column for kind, column in columns.items() if column}
    worst: list[tuple[float, int, dict[str, Any]]] = []
    # There may be as many users as rows, so they are counted on disk.
    with contextlib.closing(sqlite3.connect("")) as tally:
        tally.execute("CREATE TABLE tally (kind, name, flagged)")
        for number, cells in enumerate(table, start=1):
            status, conflict = cells[ours["status"]], float(cells[ours["conflict"]] or 0)
            flagged = status == "conflictive"
            findings.counts[status] += 1
            findings.bins[min(int(conflict * BINS), BINS - 1)][flagged] += 1
            if error := cells[ours["error"]]:
                findings.failed += 1
                if len(findings.failures) < _FAILURES_SHOWN:
                    findings.failures.append((number, clip(error, 400)))
            (heapq.heappush if len(worst) < keep else heapq.heappushpop)(worst, (conflict, -number, cells))
            tally.executemany(
                "INSERT INTO tally VALUES (?, ?, ?)",
                [(kind, name, flagged) for kind, name in _names(cells, groups).items()],
            )
        usual = findings.counts["conflictive"] / max(findings.rows, 1)
        findings.rates = {kind: _outliers(tally, kind, usual) for kind in groups}

    reader = ReviewReader(table, {name: kind for name, kind in modalities.items() if table.find(name)})
    for conflict, place, cells in sorted(worst, reverse=True):
        views = cells[ours["views"]] or []
        result = {
            "status": cells[ours["status"]],
            "conflict": conflict,
            "views": json.loads(views) if isinstance(views, str) else views,
        }
        review = reader.lenient(cells)[0]
        findings.worst.append(Row(-place, review, result, cells[ours["error"]], _names(cells, groups)))
    return findings


def _names(cells: Mapping[str, Any], groups: Mapping[str, str]) -> dict[str, str]:
    return {
        kind: str(cells[column]).encode(errors="replace").decode()
        for kind, column in groups.items()
        if not is_missing(cells[column])
    }


def _outliers(tally: sqlite3.Connection, kind: str, usual: float) -> list[tuple[str, int, int]]:
    """Those with most flags beyond the usual rate. By rate alone, every single bad review would lead."""
    return tally.execute(
        "SELECT name, count(*), sum(flagged) FROM tally WHERE kind = ? GROUP BY name HAVING sum(flagged) "
        "ORDER BY sum(flagged) - count(*) * ? DESC, count(*) DESC, name LIMIT ?",
        (kind, usual, _GROUPS_SHOWN),
    ).fetchall()
