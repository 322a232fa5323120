"""What a finished scan found."""

import errno
import heapq
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from mmreview.batch.batches import Cells
from mmreview.data.cells import NOT_FETCHED
from mmreview.data.summary import TableSummary, table_lines
from mmreview.model.errors import printable

STATUSES = {
    "conflictive": "the parts disagree",
    "consistent": "the parts agree",
    "unverified": "fewer than two parts had something to say",
    "error": "a part could not be read",
}
_ROWS_SHOWN = 5


@dataclass(frozen=True)
class ScanSummary:
    """The result of ``scan_file``. Printing it gives the command's closing summary.

    Attributes:
        output: The file that was written.
        counts: The number of rows of each status.
        errors: The number of rows with a part that could not be read, conflictive ones included.
        unfetched: The number of rows with a photo that is a URL.
        worst: The added cells of the five most conflictive rows.
        first_error: The added cells of the first row that has an error.
        resumed: The number of rows taken over from an unfinished scan.
        columns: What each added column is called in the output.
        threshold: The ``conflict`` above which a row is conflictive.
        tables: The input's chosen columns, and the notes on it.
    """

    output: Path
    counts: dict[str, int]
    errors: int
    unfetched: int
    worst: list[Cells]
    first_error: Cells | None
    resumed: int
    columns: dict[str, str]
    threshold: float
    tables: list[TableSummary]

    @property
    def rows(self) -> int:
        return sum(self.counts.values())

    def __str__(self) -> str:
        lines = [f"Wrote {plural(self.rows, 'row')} to {self.output} (threshold {self.threshold:.3g})."]
        width = len(f"{self.rows:,}")
        lines += [
            f"  {count:{width},} {status:11}  {STATUSES[status]}" for status, count in self.counts.items()
        ]
        lines += paragraph(table_lines(self.tables))
        if self.worst:
            lines += ["", "Most conflictive:", *(line for row in self.worst for line in _flagged_lines(row))]
        first = self.first_error and (self.first_error["row"], self.first_error["error"])
        lines += closing_lines(self.errors, first or None, self.columns)
        return "\n".join(printable(line) for line in lines)


def _flagged_lines(row: Cells) -> list[str]:
    sentences = [
        f'"{text[:70]}{"..." if text[70:] else ""}"' for view in row["views"] if (text := view["excerpt"])
    ]
    evidence = ", ".join(filter(None, [*sentences, row.get("suspect_photo")]))
    heading = f"  row {row['row']}, conflict {row['conflict']:.2f}: {row['reason']}"
    return [heading, f"    {evidence}"] if evidence else [heading]


def summarise(
    results: Iterable[Cells],
    table: TableSummary,
    output: Path,
    resumed: int,
    columns: dict[str, str],
    threshold: float,
) -> ScanSummary:
    """Count rows' added cells in one pass."""
    counts: Counter[str] = Counter()
    worst: list[Cells] = []
    first_error = None
    for number, cells in enumerate(results, start=1):
        counts[cells["status"]] += 1
        if "error" in cells:
            counts.update(errors=1, unfetched=int(NOT_FETCHED in cells["error"]))
            first_error = first_error or {**cells, "row": number}
        if cells["status"] == "conflictive":
            worst = heapq.nlargest(
                _ROWS_SHOWN, [*worst, {**cells, "row": number}], key=lambda row: row["conflict"]
            )
    return ScanSummary(
        counts={status: counts[status] for status in STATUSES},
        errors=counts["errors"],
        unfetched=counts["unfetched"],
        worst=worst,
        first_error=first_error,
        output=output,
        resumed=resumed,
        columns=columns,
        threshold=threshold,
        tables=[table],
    )


def closing_lines(errors: int, first_error: tuple[int, str] | None, columns: Mapping[str, str]) -> list[str]:
    """About the rows that could not be read, and the added columns that had to take another name."""
    lines = []
    if first_error:
        row, message = first_error
        lines += ["", f"{plural(errors, 'row')} had a part that could not be read. The first:"]
        lines += [f"  row {row}: {message[:300]}", *folder_hint([message])]
    if moved := [real for name, real in columns.items() if name != real]:
        lines += ["", f"The input's columns kept their names, so results are in {', '.join(moved)}."]
    return lines


def folder_hint(faults: Iterable[str]) -> list[str]:
    """A line about the usual cause, if a photo was not found."""
    if any(os.strerror(errno.ENOENT) in fault for fault in faults):
        return ["Photo paths start from the file's folder, or from the one that --image-folder names."]
    return []


def paragraph(lines: list[str]) -> list[str]:
    return ["", *lines] if lines else []


def counted(codes: Counter[str]) -> str:
    """As in "12 incentive, 3 screenshot"."""
    return ", ".join(f"{count:,} {code}" for code, count in codes.most_common())


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
