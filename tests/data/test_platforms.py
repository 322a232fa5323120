"""Each platform's export is read with no option, and still is once it has been written in another format."""

import pytest

from mmreview import read_table, write_table
from mmreview.data.cells import ReviewReader
from mmreview.data.columns.photos import photo_sources
from mmreview.model.ratings import read_rating
from tests.data.platforms import LAYOUTS, TEXTS, review

PARTS = {"text", "title", "rating", "image", "user", "item", "item_title", "item_image", "time"}


def groups(names):
    return [names.index(name) for name in names]


def assert_read_whole(table, layout):
    parts = PARTS - set(layout.absent.split())
    assert {name for name in PARTS if table.find(name)} == parts
    reader = ReviewReader(table)
    rows = sorted(table, key=lambda row: TEXTS.index(reader.lenient(row)[0]["text"]))
    read, problems = zip(*map(reader.lenient, rows), strict=True)
    written = [review(number) for number in range(len(TEXTS))]
    assert not any(problems)
    for name in parts & {"text", "title", "item_title"}:
        assert [one[name] for one in read] == [one[name] for one in written]
    for name in parts & {"user", "item"}:
        assert groups([one[name] for one in read]) == groups([one[name] for one in written])
    assert [read_rating(one["rating"]).value for one in read] == [one["rating"] for one in written]
    assert [one["time"] // 86_400 for one in read] == [one["seconds"] // 86_400 for one in written]
    for name in parts & {"image", "item_image"}:
        photos = [one["photos"] if name == "image" else [one[name]] for one in written]
        assert [photo_sources(row[table.find(name)]) for row in rows] == photos


@pytest.mark.parametrize("name", LAYOUTS)
def test_an_export_needs_no_option(tmp_path, name):
    table = read_table(LAYOUTS[name].write(tmp_path / name))
    assert_read_whole(table, LAYOUTS[name])
    for suffix in ("csv", "jsonl", "parquet", "xlsx"):
        write_table(table, tmp_path / f"copy.{suffix}")
        assert_read_whole(read_table(tmp_path / f"copy.{suffix}"), LAYOUTS[name])


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_order_of_the_columns_changes_nothing(tmp_path, name):
    rows = [dict(reversed(row.items())) for row in read_table(LAYOUTS[name].write(tmp_path / name))]
    assert_read_whole(read_table(rows), LAYOUTS[name])
