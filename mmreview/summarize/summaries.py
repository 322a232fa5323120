"""What `summarize_reviews` returns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from mmreview.batch.batches import Cells
from mmreview.batch.pages import clip
from mmreview.batch.summary import counted, paragraph, plural
from mmreview.data.summary import TableSummary, table_lines
from mmreview.model.errors import printable
from mmreview.summarize.records import Change, ItemSummary, Statement
from mmreview.summarize.table import COLUMNS, lines_of

if TYPE_CHECKING:
    import pandas

_LINES_SHOWN = 8  # under each heading


@dataclass
class Summaries:
    """The result of ``summarize_reviews``. It iterates over the table's rows, and prints as the command does.

    Attributes:
        items: By id, in the order of the export.
        export: All of them together. Its ``left_out`` also has the rows that are of none of them.
        ids: By row, the review's id, or as in ``row 7`` if it has none of its own.
        dated: How many reliable reviews have words and a time, and so can show a change.
        scale: The lowest and the highest rating, if there are ratings.
        written: The table and the page.
        scale_note: A sentence with the scale, and the grounds on which it was taken.
        tables: For the reviews' table and the items', the chosen columns and the notes on it.
    """

    items: dict[str, ItemSummary]
    export: ItemSummary
    ids: dict[int, str] = field(repr=False)
    dated: int
    scale: tuple[float, float] | None
    written: list[Path]
    scale_note: str | None
    tables: list[TableSummary]

    def __iter__(self) -> Iterator[Cells]:
        return lines_of(self.items.values(), self.export, self.ids)

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        numbers = {name: kind.replace("int", "Int") for name, kind in COLUMNS.items() if kind != "string"}
        return pandas.DataFrame(list(self), columns=list(COLUMNS)).astype(numbers)

    @property
    def topics(self) -> dict[str, tuple[int, int]]:
        """How many of the export's reviews praise each and complain of it, the most spoken of first."""
        found: dict[str, tuple[int, int]] = {}
        for one in (*self.export.praise, *self.export.complaints):
            if one.topic and one.has_topic:
                praise, _ = found.get(one.topic, (0, 0))
                found[one.topic] = (one.count, 0) if one.praises else (praise, one.count)
        return dict(sorted(found.items(), key=lambda pair: -sum(pair[1])))

    @property
    def changes(self) -> list[tuple[ItemSummary, Change]]:
        """The export's if it has several items, then the items', the surest first."""
        parts = [*self.items.values(), *([self.export] if len(self.items) > 1 else [])]
        found = ((item, one) for item in parts for one in item.changes)
        return sorted(found, key=lambda pair: (pair[0] is not self.export, pair[1].chance))

    def commonest_complaints(self, most: int) -> list[tuple[ItemSummary, Statement]]:
        """Those with a topic that the most reviews of one item make. One review alone is no pattern."""
        named = [(item, one) for item in self.items.values() for one in item.complaints if one.has_topic]
        shared = [pair for pair in named if pair[1].count > 1]
        return sorted(shared, key=lambda pair: (-pair[1].count, pair[0].reliable_reviews))[:most]

    def __str__(self) -> str:
        items, export = self.items.values(), self.export
        lines = [
            f"Summarised {plural(len(items), 'item')} from "
            f"{plural(export.reliable_reviews, 'reliable review')} of {export.reviews:,}.",
            f"  {export.stating_reviews:,} gave an opinion",
            *(f"  {len(rows):,} in no statement: {cause}" for cause, rows in export.silent.items()),
            *(f"  {len(rows):,} left out: {cause}" for cause, rows in export.left_out.items()),
            *([self.scale_note, export.incentive_note] if self.scale_note else []),
            *paragraph(table_lines(self.tables)),
        ]
        topics = [
            f"{name}: praised in {praise:,}, complained of in {complaints:,}"
            for name, (praise, complaints) in self.topics.items()
        ]
        complaints = [
            f"{_name(item)}: {one.topic}, in {one.count:,} of {item.reliable_reviews:,}: "
            f'"{clip(" ".join(one.quote.split()), 100)}" ({self.ids[one.quote_row]})'
            for item, one in self.commonest_complaints(_LINES_SHOWN)
        ]
        changes = [
            f"{_name(item)}: {one.topic} is getting {one.direction}: "
            f"{'praised' if one.praises else 'complained of'} in {one.recent}, against {one.before}"
            for item, one in self.changes
        ]
        rewarded = sorted((one for one in items if one.incentivised), key=lambda one: -len(one.incentivised))
        ratings = [f"{_name(one)}: {one.incentive_note}" for one in rewarded if len(items) > 1 and self.scale]
        noted = [(item, code, len(rows)) for item in items for code, rows in item.notes.items()]
        notes = [
            f"{_name(item)}: {code}, in {count:,} of {item.reliable_reviews:,}"
            for item, code, count in sorted(noted, key=lambda one: -one[2])
        ]
        codes = counted(Counter({code: len(rows) for code, rows in export.notes.items()}))
        lines += _section("Topics", topics) + _section("Most complained of", complaints)
        lines += _section("Changes", changes or ["None that the counts support."] * bool(self.dated))
        lines += _section("Incentives", ratings) + _section(f"Notes on the reliable reviews ({codes})", notes)
        if self.written:
            lines += ["", f"Wrote {' and '.join(map(str, self.written))}."]
        return "\n".join(printable(line) for line in lines)


def _name(item: ItemSummary) -> str:
    return clip(item.title or item.item or "All items", 40)


def _section(heading: str, lines: Sequence[str]) -> list[str]:
    if len(lines) > _LINES_SHOWN:
        heading += f", the first {_LINES_SHOWN} of the table's {len(lines):,}"
    return ["", f"{heading}:", *(f"  {line}" for line in lines[:_LINES_SHOWN])] if lines else []
