"""Summaries as the lines of a table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from mmreview.batch.batches import Cells
from mmreview.data.writing import XLSX_CELL_CHARACTERS
from mmreview.summarize.records import OVERALL, ItemSummary

# With their Arrow types.
COLUMNS = {
    **dict.fromkeys(["item", "item_title", "kind", "topic"], "string"),
    "count": "int64",
    "quote": "string",
    "quote_row": "int64",
    "rows": "string",
    "disagreeing": "int64",
    **dict.fromkeys(["disagreeing_rows", "image"], "string"),
    **dict.fromkeys(["reviews", "reliable_reviews"], "int64"),
    **dict.fromkeys(["rating", "reliable_rating"], "float64"),
    "incentivised_reviews": "int64",
    **dict.fromkeys(["rating_with_incentives", "rating_without_incentives"], "float64"),
    **dict.fromkeys(["ids", "quote_id", "side", "first_day", "last_day"], "string"),
    "among": "int64",
}
_SIDES = {True: "praise", False: "complaint"}


def lines_of(
    items: Mapping[str, ItemSummary], export: ItemSummary, ids: Mapping[int, str], *, xlsx: bool = False
) -> Iterator[Cells]:
    """Each item's, then the export's, which have no item. Lists too long for an ``xlsx`` cell go on below."""
    for one, lines in _parts(items, export):
        own = {name: getattr(one, name, None) for name in COLUMNS}
        own |= {
            "item": one.item or None,
            "item_title": one.title,
            "incentivised_reviews": len(one.incentivised),
        }
        for line in lines:
            rows = line.get("rows", ())
            lists = {name: [*map(str, line.get(name, ()))] for name in ("rows", "disagreeing_rows")}
            lists["ids"] = [_quoted(ids[row]) for row in rows]
            line = own | line | {"quote_id": ids.get(line.get("quote_row", 0))}
            for cells in _cells(lists, xlsx):
                yield line | cells
                line = own | {"kind": "continued", "topic": line["topic"]}


def _parts(
    items: Mapping[str, ItemSummary], export: ItemSummary
) -> Iterator[tuple[ItemSummary, Iterable[Cells]]]:
    for one in items.values():
        lines = [*_statements(one), *_changes(one)]
        for photo in one.photos:
            name = photo.name or f"photo {photo.index + 1}"
            lines.append({"kind": "photo", "count": 1, "rows": [photo.row], "image": name})
        lines += [
            *_groups("note", one.notes),
            *_groups("silent", one.silent),
            *_groups("left_out", one.left_out),
        ]
        yield one, lines
    if len(items) > 1:
        yield (
            export,
            (line | {"kind": f"all_{line['kind']}"} for line in (*_statements(export), *_changes(export))),
        )
    placed = {row for one in items.values() for rows in one.left_out.values() for row in rows}
    others = {cause: [row for row in rows if row not in placed] for cause, rows in export.left_out.items()}
    yield export, _groups("left_out", others)


def _statements(item: ItemSummary) -> Iterator[Cells]:
    for one in (*item.praise, *item.complaints):
        cells = {
            name: getattr(one, name) for name in ("count", "quote", "quote_row", "rows", "disagreeing_rows")
        }
        kind, topic = _SIDES[one.praises], one.topic or OVERALL
        yield cells | {"kind": kind, "topic": topic, "disagreeing": len(one.disagreeing_rows)}


def _changes(item: ItemSummary) -> Iterator[Cells]:
    for one in item.changes:
        for kind, period in ((one.direction, one.recent), ("before", one.before)):
            cells = {name: getattr(period, name) for name in ("count", "among", "rows")}
            days = {"first_day": str(period.first), "last_day": str(period.last)}
            yield cells | days | {"kind": kind, "topic": one.topic, "side": _SIDES[one.praises]}


def _groups(kind: str, groups: Mapping[str, list[int]]) -> list[Cells]:
    return [
        {"kind": kind, "topic": name, "count": len(rows), "rows": rows}
        for name, rows in groups.items()
        if rows
    ]


def _quoted(name: str) -> str:
    """As in a line of CSV."""
    return name if set(name).isdisjoint(',"\r\n') else '"{}"'.format(name.replace('"', '""'))


def _cells(lists: Mapping[str, Sequence[str]], xlsx: bool) -> Iterator[Cells]:
    """Joined with spaces, or a spreadsheet would take "3,125" for one number."""
    most, widest = (
        max(1, *map(len, lists.values())),
        max((len(one) for some in lists.values() for one in some), default=0),
    )
    size = max(1, XLSX_CELL_CHARACTERS // (widest + 2)) if xlsx else most
    for start in range(0, most, size):
        yield {name: ", ".join(some[start : start + size]) or None for name, some in lists.items()}
