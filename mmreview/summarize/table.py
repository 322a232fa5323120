"""Summaries as the lines of a table."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from mmreview.batch.batches import Cells
from mmreview.data.writing import XLSX_CELL_CHARACTERS
from mmreview.summarize.records import ItemSummary
from mmreview.summarize.tagger import OVERALL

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
    items: Collection[ItemSummary], export: ItemSummary, ids: Mapping[int, str], *, xlsx: bool = False
) -> Iterator[Cells]:
    """Each item's, then the export's, which have no item. Lists too long for an ``xlsx`` cell go on below."""
    for one in (*items, export):
        own = {name: getattr(one, name, None) for name in COLUMNS} | {"item": one.item or None}
        own |= {"item_title": one.title, "incentivised_reviews": len(one.incentivised)}
        for line in _of_export(export, items) if one is export else _of_item(one):
            lists = {name: [*map(str, line.get(name, ()))] for name in ("rows", "disagreeing_rows")}
            lists["ids"] = [_quoted(ids[row]) for row in line["rows"]]
            line = own | line | {"quote_id": ids.get(line.get("quote_row", 0))}
            for cells in _cells(lists, xlsx):
                yield line | cells
                line = own | {"kind": "continued", "topic": line["topic"]}


def _of_item(item: ItemSummary) -> Iterator[Cells]:
    yield from _statements(item)
    for photo in item.photos:
        name = photo.name or f"photo {photo.index + 1}"
        yield {"kind": "photo", "count": 1, "rows": [photo.row], "image": name}
    for kind, groups in (("note", item.notes), ("silent", item.silent), ("left_out", item.left_out)):
        for topic, rows in groups.items():
            yield {"kind": kind, "topic": topic, "count": len(rows), "rows": rows}


def _of_export(export: ItemSummary, items: Collection[ItemSummary]) -> Iterator[Cells]:
    """What the items' lines don't say."""
    for line in _statements(export) if len(items) > 1 else ():
        yield line | {"kind": f"all_{line['kind']}"}
    placed = {row for one in items for rows in one.left_out.values() for row in rows}
    for cause, rows in export.left_out.items():
        if others := [row for row in rows if row not in placed]:
            yield {"kind": "left_out", "topic": cause, "count": len(others), "rows": others}


def _statements(item: ItemSummary) -> Iterator[Cells]:
    for one in (*item.praise, *item.complaints):
        cells = {name: getattr(one, name) for name in COLUMNS if hasattr(one, name)}
        kind, topic = _SIDES[one.praises], one.topic or OVERALL
        yield cells | {"kind": kind, "topic": topic, "disagreeing": len(one.disagreeing_rows)}
    for change in item.changes:
        for kind, period in ((change.direction, change.recent), ("before", change.before)):
            cells = {"count": period.count, "among": period.among, "rows": period.rows}
            days = {"first_day": str(period.first), "last_day": str(period.last)}
            yield cells | days | {"kind": kind, "topic": change.topic, "side": _SIDES[change.praises]}


def _quoted(name: str) -> str:
    """As in a line of CSV."""
    return name if set(name).isdisjoint(',"\r\n') else '"{}"'.format(name.replace('"', '""'))


def _cells(lists: Mapping[str, Sequence[str]], xlsx: bool) -> Iterator[Cells]:
    """Joined with spaces, or a spreadsheet would take "3,125" for one number."""
    most = max(1, *map(len, lists.values()))
    widest = max((len(one) for some in lists.values() for one in some), default=0)
    size = max(1, XLSX_CELL_CHARACTERS // (widest + 2)) if xlsx else most
    for start in range(0, most, size):
        yield {name: ", ".join(some[start : start + size]) or None for name, some in lists.items()}
