"""What `summarize_reviews` returns: each item's summary, and the same as a table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from mmreview.batch.batches import Cells
from mmreview.batch.pages import clip
from mmreview.batch.summary import counted, paragraph, plural
from mmreview.data.summary import TableSummary, table_lines
from mmreview.model.errors import printable

if TYPE_CHECKING:
    import pandas

# With their Arrow types.
COLUMNS = {
    "item": "string",
    "item_title": "string",
    "kind": "string",
    "topic": "string",
    "count": "int64",
    "quote": "string",
    "quote_row": "int64",
    "rows": "string",
    "disagreeing": "int64",
    "disagreeing_rows": "string",
    "image": "string",
    "reviews": "int64",
    "reliable_reviews": "int64",
    "rating": "float64",
    "reliable_rating": "float64",
}
OVERALL = "overall"
_LINES_SHOWN = 5  # of complaints, and of notes


@dataclass(frozen=True)
class Statement:
    """Some reviews praise one thing, or complain of it. Rows are numbered from 1, as in an audit.

    Attributes:
        topic: Words of the reviews, or None for the item as a whole.
        quote: A clause of the review in ``quote_row``, as it was written.
        sentence: The sentence that holds it.
        disagreeing_rows: Other reviews, which take the opposite side on this topic.
    """

    topic: str | None
    rows: tuple[int, ...]
    quote: str
    quote_row: int
    sentence: str
    disagreeing_rows: tuple[int, ...] = ()

    @property
    def count(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class CustomerPhoto:
    """A photo by its row, its position there, and its name if it has one. The thumbnail is a data URI."""

    row: int
    index: int
    name: str | None
    thumbnail: str | None = field(repr=False)


@dataclass(frozen=True)
class ItemSummary:
    """One item. Statements that more reviews make come first, and the better photos.

    Attributes:
        rating, reliable_rating: The mean of all its reviews, and of the reliable ones.
        left_out: By cause, the rows that are not reliable.
        warning: Why the listing as a whole is at odds with its reviews, if it is.
        notes: By code, the rows that are counted and have that note, such as that the product was free.
    """

    item: str
    title: str | None
    reviews: int
    reliable_reviews: int
    rating: float | None
    reliable_rating: float | None
    praise: list[Statement]
    complaints: list[Statement]
    photos: list[CustomerPhoto]
    left_out: dict[str, list[int]]
    warning: str | None = None
    notes: dict[str, list[int]] = field(default_factory=dict)

    @property
    def disagreements(self) -> list[tuple[Statement, Statement]]:
        """The praise and the complaint of each topic on which different reviews take different sides."""
        against = {one.topic: one for one in self.complaints if one.disagreeing_rows}
        return [(one, against[one.topic]) for one in self.praise if one.disagreeing_rows]


@dataclass
class Summaries:
    """The result of ``summarize_reviews``. It iterates over the table's rows, and prints as the command does.

    Attributes:
        items: By id, in the order of the export.
        scale: The lowest and the highest rating, if there are ratings.
        written: The table and the page.
        scale_note: A sentence with the scale, and the grounds on which it was taken.
        tables: For the reviews' table and the items', the chosen columns and the notes on it.
    """

    items: dict[str, ItemSummary]
    scale: tuple[float, float] | None
    written: list[Path] = field(default_factory=list)
    scale_note: str | None = None
    tables: list[TableSummary] = field(default_factory=list)

    def __iter__(self) -> Iterator[Cells]:
        for one in self.items.values():
            own = {name: getattr(one, name) for name in COLUMNS if hasattr(one, name)}
            for cells in list(_lines(one)) or [{"kind": "none"}]:
                yield dict.fromkeys(COLUMNS) | own | {"item_title": one.title} | cells

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        counts = {name: "Int64" for name, kind in COLUMNS.items() if kind == "int64"}
        return pandas.DataFrame(list(self), columns=list(COLUMNS)).astype(counts)

    @property
    def reviews(self) -> int:
        return sum(one.reviews for one in self.items.values())

    @property
    def reliable_reviews(self) -> int:
        return sum(one.reliable_reviews for one in self.items.values())

    @property
    def notes(self) -> Counter[str]:
        """How many of the reliable reviews have each note."""
        return Counter(code for one in self.items.values() for code, rows in one.notes.items() for _ in rows)

    def commonest_complaints(self, most: int) -> list[tuple[ItemSummary, Statement]]:
        """Those with a topic that the most reviews of one item make. One review alone is no pattern."""
        named = [(item, one) for item in self.items.values() for one in item.complaints if one.topic]
        shared = [pair for pair in named if pair[1].count > 1]
        return sorted(shared, key=lambda pair: (-pair[1].count, pair[0].reliable_reviews))[:most]

    def __str__(self) -> str:
        items = self.items.values()
        counts = {
            "praised": sum(len(one.praise) for one in items),
            "complained of": sum(len(one.complaints) for one in items),
            "that reviewers disagree on": sum(len(one.disagreements) for one in items),
        }
        lines = [
            f"Summarised {plural(len(items), 'item')} from "
            f"{plural(self.reliable_reviews, 'reliable review')} of {self.reviews:,}.",
            *(f"  {plural(count, 'topic')} {what}" for what, count in counts.items()),
        ]
        if notes := self.notes:
            lines += [f"Notes on the reliable reviews: {counted(notes)}."]
            noted = [(item, code, len(rows)) for item in items for code, rows in item.notes.items()]
            lines += [
                f"  {clip(item.title or item.item, 40)}: {code}, in {count} of {item.reliable_reviews}"
                for item, code, count in sorted(noted, key=lambda one: -one[2])[:_LINES_SHOWN]
                if count > 1
            ]
        lines += [self.scale_note] if self.scale_note else []
        lines += paragraph(table_lines(self.tables))
        if commonest := self.commonest_complaints(_LINES_SHOWN):
            lines += ["", "Most complained of:"]
            lines += [
                f"  {clip(item.title or item.item, 40)}: {one.topic}, in {one.count} of "
                f'{item.reliable_reviews}: "{clip(one.quote, 100)}" (row {one.quote_row})'
                for item, one in commonest
            ]
        if self.written:
            lines += ["", f"Wrote {' and '.join(map(str, self.written))}."]
        return "\n".join(printable(line) for line in lines)


def _lines(item: ItemSummary) -> Iterator[Cells]:
    for kind, statements in (("praise", item.praise), ("complaint", item.complaints)):
        for one in statements:
            yield {
                "kind": kind,
                "topic": one.topic or OVERALL,
                "count": one.count,
                "quote": one.quote,
                "quote_row": one.quote_row,
                "rows": _listed(one.rows),
                "disagreeing": len(one.disagreeing_rows),
                "disagreeing_rows": _listed(one.disagreeing_rows),
            }
    for photo in item.photos:
        yield {
            "kind": "photo",
            "count": 1,
            "rows": str(photo.row),
            "image": photo.name or f"photo {photo.index + 1}",
        }
    for kind, groups in (("note", item.notes), ("left_out", item.left_out)):
        for topic, rows in groups.items():
            yield {"kind": kind, "topic": topic, "count": len(rows), "rows": _listed(rows)}


def _listed(rows: tuple[int, ...] | list[int]) -> str | None:
    """With spaces, or a spreadsheet would take "3,125" for one number."""
    return ", ".join(map(str, rows)) or None
