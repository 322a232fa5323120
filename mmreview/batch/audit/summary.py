"""What a finished audit found."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from mmreview.batch.audit.input import AuditInput
from mmreview.batch.batches import Cells
from mmreview.batch.summary import STATUSES, closing_lines, counted, paragraph, plural
from mmreview.checks.interface import ListingFinding
from mmreview.data.cells import NOT_FETCHED
from mmreview.data.summary import TableSummary, table_lines
from mmreview.data.tables import read_table
from mmreview.model.errors import printable
from mmreview.store.records import Record

if TYPE_CHECKING:
    import pandas

_ROWS_SHOWN = 5
_LISTINGS_SHOWN = 3
_MEANINGS = STATUSES | {
    "conflictive": "a check found a conflict",
    "consistent": "what could be checked agrees",
    "unverified": "no check could tell",
}


@dataclass(frozen=True)
class Flag:
    """A flagged review: its row's number from 1, its ``conflict``, the checks that flag it, and why."""

    row: int
    conflict: float
    flags: list[str]
    reason: str


@dataclass
class Audit:
    """The result of ``audit``. It iterates over the output's rows, and prints as the command's summary.

    Attributes:
        output: The file that was written, if one was named.
        counts: The number of rows of each status.
        checks: The same, for each check that ran.
        skipped: For each check that the columns did not allow, what it needs.
        tables: For each file, and then for the items' table, the chosen columns and the notes on it.
        flag_codes: The number of rows that are flagged with each code, for the checks that list theirs.
        notes: The number of rows that have each note.
        worst: The five most conflictive rows.
        listings: The listings that are flagged as a whole, worst first.
        errors: The number of rows with a part that could not be read, conflictive ones included.
        first_error: The first such row's number and message.
        unfetched: The number of rows with a photo that is a URL.
        resumed: The number of rows that the store had read before.
        decided: The number of rows that have a decision.
        repeated: The number of rows that were left out, as another of the files has the same review.
        reopened: The number of stored reviews, outside the export, that now have a new flag.
        column_changes: How the columns were read otherwise than in the store's earlier audits.
        scale: The lowest and the highest rating, if there are ratings and their scale is not in doubt.
        scale_note: A sentence with that scale, and the grounds on which it was taken.
        store: The file or the URL that keeps its record, if it has one.
        columns: What each added column is called in the output.
    """

    output: Path | None
    counts: dict[str, int]
    checks: dict[str, dict[str, int]]
    skipped: dict[str, str]
    tables: list[TableSummary]
    flag_codes: Counter[str] = field(default_factory=Counter)
    notes: Counter[str] = field(default_factory=Counter)
    worst: list[Flag] = field(default_factory=list)
    listings: list[ListingFinding] = field(default_factory=list)
    errors: int = 0
    first_error: tuple[int, str] | None = None
    unfetched: int = 0
    resumed: int = 0
    decided: int = 0
    repeated: int = 0
    reopened: int = 0
    column_changes: list[str] = field(default_factory=list)
    scale: tuple[float, float] | None = None
    scale_note: str | None = None
    store: Path | str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    _rows: list[Cells] = field(default_factory=list, repr=False)

    def __len__(self) -> int:
        return sum(self.counts.values())

    def __iter__(self) -> Iterator[Cells]:
        """The input's rows with the results added. An output is read back, with its format's types."""
        return iter(read_table(self.output) if self.output and len(self) else self._rows)

    def to_pandas(self) -> "pandas.DataFrame":
        """The rows as a DataFrame, with the scores as numbers."""
        import pandas

        frame = pandas.DataFrame(list(self), columns=None if len(self) else list(self.columns.values()))
        for name, column in self.columns.items():
            if name == "row" or name.endswith("conflict"):
                frame[column] = pandas.to_numeric(frame[column])
        return frame

    def __str__(self) -> str:
        rows, width = plural(len(self), "row"), len(f"{len(self):,}")
        lines = [f"Wrote {rows} to {self.output}." if self.output else f"Checked {rows}."]
        lines += [f"  {count:{width},} {name:11}  {_MEANINGS[name]}" for name, count in self.counts.items()]
        if self.repeated:
            lines += [f"Left out {plural(self.repeated, 'row')} whose review another of the files has too."]
        lines += paragraph(table_lines(self.tables))
        lines += ["", "Checks:"]
        for name, counts in self.checks.items():
            flagged, consistent, unverified, failed = (f"{count:{width},}" for count in counts.values())
            lines += [f"  {name:8} {flagged} flagged, {consistent} consistent, {unverified} cannot tell"]
            lines[-1] += f", {failed} failed" if counts["error"] else ""
        lines += [f"  {name:8} skipped: it needs {needs}" for name, needs in self.skipped.items()]
        lines += [f"Flags by code: {counted(self.flag_codes)}."] if self.flag_codes else []
        lines += [f"Notes, which change no status: {counted(self.notes)}."] if self.notes else []
        lines += [self.scale_note] if self.scale_note else []
        if self.worst:
            lines += ["", "Most conflictive:"]
            lines += [f"  row {flag.row}, conflict {flag.conflict:.2f}: {flag.reason}" for flag in self.worst]
        if self.listings:
            lines += ["", f"{plural(len(self.listings), 'listing')} flagged as a whole:"]
            for listing in self.listings[:_LISTINGS_SHOWN]:
                lines += [f"  {listing.item[:60]}, conflict {listing.conflict:.2f}: {listing.reason}"]
        if self.reopened:
            lines += ["", f"The queue also has new flags on {plural(self.reopened, 'earlier review')}."]
        if self.store:
            decided = f", with decisions on {plural(self.decided, 'row')}" if self.decided else ""
            lines += ["", f"The record is in {self.store}{decided}."]
        lines += closing_lines(self.errors, self.first_error, self.columns)
        return "\n".join(printable(line) for line in lines)


def summarise_audit(records: Iterable[Record], source: AuditInput, output: Path | None) -> Audit:
    """The results counted in one pass."""
    checks = {check.name: dict.fromkeys(STATUSES, 0) for check in source.checks}
    audit = Audit(output, dict.fromkeys(STATUSES, 0), checks, source.skipped, source.summaries())
    if source.scale:
        audit.scale, audit.scale_note = source.scale.ends, source.scale.note
    listings: dict[str, ListingFinding] = {}
    for record in records:
        result = record.result
        audit.decided += record.verdict is not None
        audit.counts[result.status] += 1
        for name, check in result.checks.items():
            audit.checks[name][check.status] += 1
        coded = (one for one in result.flagged if source.wording[one.check].lists_codes)
        audit.flag_codes.update(one.finding.code for one in coded)
        audit.notes.update(one.finding.code for one in result.notes)
        if result.error:
            audit.errors += 1
            audit.unfetched += NOT_FETCHED in result.error
            audit.first_error = audit.first_error or (result.row, result.error)
        if result.flags:
            flag = Flag(result.row, result.conflict, result.flags, result.reason or "")
            audit.worst = heapq.nlargest(_ROWS_SHOWN, [*audit.worst, flag], key=lambda flag: flag.conflict)
        if result.listing and result.listing.flagged:
            listings[result.listing.item] = result.listing
    audit.listings = sorted(listings.values(), key=lambda listing: -listing.conflict)
    return audit
