import os
import shutil
import subprocess
import sys

import pytest

from mmreview import InputError, audit, read_table, scan_file, survey_audit, write_table
from mmreview.checks.catalog import CHECKS
from mmreview.cli import main

pytestmark = pytest.mark.slow
LONG = "We ordered the large pizza on a wet Friday evening, and it came hot within twenty minutes of calling."
RESULTS = ["status", "conflict", "flags", "reason", "error"]


class Stop(Exception):
    pass


@pytest.fixture
def quick(tiny_pipeline):
    return {"model": tiny_pipeline, "checks": ["photo", "reuse"]}


def test_the_bundled_export_trips_every_check(examples, default_pipeline, tmp_path):
    found = audit(examples / "export.csv", model=default_pipeline, report=tmp_path / "r.html")
    rows = {row["id"]: row for row in found}
    flags = {"e4": "photo", "e22": "stars", "e24": "listing", "e10": "reuse", "e15": "reuse", "e17": "reuse"}
    assert all(name in rows[row]["flags"] for row, name in flags.items())
    assert not any(rows[row]["flags"] for row in ("e1", "e2", "e6", "e11", "e18", "e23", "e30", "e31"))
    assert [listing.item for listing in found.listings] == ["i5"]
    assert {row["item"] for row in rows.values() if row["item_conflict"] > 0.5} == {"i5"}
    assert rows["e31"]["item_reason"] == found.listings[0].reason and rows["e1"]["item_reason"] is None
    assert "Whole listing" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_scale_says_what_the_ratings_mean(tiny_bert, tiny_stars):
    def errors(**options):
        rows = [{"text": "Good", "rating": 9}]
        return audit(rows, checks="stars", text_model=tiny_bert, stars_model=tiny_stars, **options).errors

    assert (errors(), errors(scale=(1, 5))) == (0, 1)


def test_every_row_comes_back_in_order_with_its_columns(export, quick):
    found = audit(export, export.with_name("out.jsonl"), **quick)
    rows = list(read_table(found.output))
    own = ["photo_status", "photo_conflict", "reuse_status", "reuse_conflict"]
    assert list(rows[0]) == ["id", "text", "image", *RESULTS, *own, "row"]
    assert [row["id"] for row in rows] == [row["id"] for row in read_table(export)]
    assert rows == list(found) == list(audit(export, **quick)) and len(found) == 40
    assert found.counts == {name: sum(row["status"] == name for row in rows) for name in found.counts}
    for row in rows:
        assert row["conflict"] == max(row["photo_conflict"], row["reuse_conflict"])
        assert (
            (row["status"] == "conflictive")
            == (row["conflict"] > 0.5)
            == bool(row["flags"])
            == bool(row["reason"])
        )
    assert [path.name for path in export.parent.glob("out.jsonl?*")] == ["out.jsonl.store"]


def test_the_photo_check_flags_what_scan_flags_at_any_threshold(export, tiny_pipeline):
    scanned = list(read_table(scan_file(export, export.with_name("s.jsonl"), model=tiny_pipeline).output))
    conflicts = sorted({row["conflict"] for row in scanned})
    middle = sum(conflicts[len(conflicts) // 2 :][:2]) / 2
    flagged = [row["conflict"] > middle for row in scanned]
    assert flagged != [row["conflict"] > 0.5 for row in scanned]
    calibrated = type(tiny_pipeline)(tiny_pipeline.model, tiny_pipeline.processor, threshold=middle)
    for options in ({"model": tiny_pipeline, "thresholds": {"photo": middle}}, {"model": calibrated}):
        found = list(audit(export, checks="photo", **options))
        assert [bool(row["flags"]) for row in found] == flagged == [row["conflict"] > 0.5 for row in found]


@pytest.mark.models
def test_skipped_checks_are_named_with_the_columns_that_they_need():
    found = audit([{"text": LONG, "user": "a"}, {"text": LONG, "user": "b"}], model="/no/model/is/loaded")
    assert list(found.checks) == ["reuse", "content"] and found.skipped.keys() == CHECKS.keys() - {
        *found.checks
    }
    assert "photo    skipped: it needs a column image" in str(found)
    assert list(found.to_pandas()["flags"]) == ["reuse", "reuse"]


def test_a_bad_cell_costs_only_the_checks_that_read_it(examples, quick):
    cake = str(examples / "cake.png")
    rows = [
        {"text": LONG, "title": {"not": "text"}, "image": cake},
        {"text": "Good", "title": "Yes", "image": "lost.png"},
    ]
    first, second = audit(read_table(rows, columns={"title": "title"}), **quick, thresholds={"photo": 0.999})
    assert (first["status"], first["photo_status"], first["reuse_status"]) == ("error", "error", "consistent")
    assert first["error"] == "title: expected text but found dict"
    assert second["error"].count("lost.png") == 1


@pytest.mark.models
def test_a_time_that_can_not_be_read_gets_one_warning(caplog):
    found = audit([{"text": LONG, "time": time} for time in ("2024-01-02", "soon", "later")])
    assert found.errors == 0 and caplog.text.count("is not a time") == 1


@pytest.mark.models
def test_dates_in_two_orders_do_not_stop_the_run(caplog):
    found = audit([{"text": LONG, "time": time} for time in ("25/12/2024", "12/25/2024")])
    assert len(found) == 2 and "The times are left out" in caplog.text


@pytest.mark.parametrize("columns", [("item_title", "item_image"), ("title", "image")])
def test_items_are_joined_by_id_with_photos_from_their_own_folder(examples, tmp_path, columns, caplog):
    (tmp_path / "listing.png").write_bytes((examples / "cake.png").read_bytes())
    write_table(
        [{"item": "7", **dict(zip(columns, ["Cake", "listing.png"], strict=True))}], tmp_path / "items.csv"
    )
    rows = read_table(
        [{"item": 7.0, "image": "cake.png"}, {"item": 8, "image": "room.png"}], image_folder=examples
    )
    found = audit(rows, items=tmp_path / "items.csv", checks="reuse")
    assert [row["reason"] for row in found] == ["The photo is the listing's own photo.", None]
    assert "lacks 1 of the 2 items, such as '8'" in caplog.text
    with pytest.raises(InputError, match="is the input file"):
        audit(rows, tmp_path / "items.csv", items=tmp_path / "items.csv", checks="reuse")


@pytest.mark.parametrize(("size", "expected"), [(5, 5), (1000, 14), (0, 0)])
def test_the_sample_is_of_unflagged_rows(export, size, expected):
    rows = list(audit(export, export.with_name("out.parquet"), checks="reuse", sample=size))
    assert [row["flags"] for row in rows if row["sample"]] == [None] * expected


def test_a_stopped_audit_resumes_to_the_same_bytes_also_with_fewer_checks(export, quick):
    def run(name, stop_at=None, **options):
        def progress(done, total):
            if done == stop_at:
                raise Stop

        return audit(
            export, export.with_name(name), batch_size=8, sample=3, progress=progress, **quick | options
        )

    expected = run("unbroken.csv").output.read_bytes()
    for name in ("out.csv", "other.csv"):
        with pytest.raises(Stop):
            run(name, stop_at=24)
    resumed = run("out.csv")
    assert (resumed.resumed, resumed.output.read_bytes()) == (24, expected)
    assert run("other.csv", checks="reuse").resumed == 24


@pytest.mark.parametrize(
    "moment",
    [
        "readings.keep_readings = counted(readings.keep_readings, 3)",
        "audits.finish = counted(audits.finish, 1)",
        "output.keep_output = counted(output.keep_output, 1)",
    ],
    ids=["reading", "judged", "written"],
)
def test_a_killed_audit_resumes_to_the_same_bytes(export, moment):
    script = f"""
import os, sys
from mmreview.batch.audit import auditing, output
from mmreview.store import audits, readings
def counted(real, fatal, calls=[]):
    return lambda *args: calls.append(1) or (os.kill(os.getpid(), 9) if len(calls) == fatal else real(*args))
{moment}
auditing.audit(*sys.argv[1:], checks="reuse", batch_size=8, sample=3)
"""
    output = export.with_name("out.csv")
    assert subprocess.run([sys.executable, "-c", script, export, output]).returncode == -9
    resumed = audit(export, output, checks="reuse", batch_size=8, sample=3)
    expected = audit(export, export.with_name("unbroken.csv"), checks="reuse", batch_size=8, sample=3)
    assert resumed.resumed >= 16 and output.read_bytes() == expected.output.read_bytes()


def test_only_what_has_changed_is_read_again(export, quick):
    output = export.with_name("out.csv")
    first = audit(export, output, **quick).output.read_bytes()
    assert (audit(export, output, **quick).resumed, output.read_bytes()) == (40, first)
    export.write_text(export.read_text().replace("Dish 20.", "Fish 20."))
    assert audit(export, output, **quick).resumed == 39
    shutil.copy(export.with_name("burger.png"), export.with_name("pizza.png"))
    assert audit(export, output, **quick).resumed == 40 - 13


@pytest.mark.models
def test_a_disk_that_fills_while_comparing_is_reported_and_the_audit_resumes(tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_disk(done, total):
        if done == total:
            resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))

    rows = [{"text": LONG}] * 3
    with pytest.raises(OSError, match="free some space"):
        try:
            audit(rows, tmp_path / "out.csv", cache=False, progress=fill_disk)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.listdir(tmp_path) == ["out.csv.store"]  # noqa: PTH208
    assert audit(rows, tmp_path / "out.csv", cache=False).resumed == 3


def test_a_file_without_rows_gives_a_header_and_a_report(tmp_path):
    (tmp_path / "in.csv").write_text("text,image,rating,item\n")
    found = audit(tmp_path / "in.csv", tmp_path / "out.csv", report=tmp_path / "r.html")
    assert list(found) == [] and found.output.read_text().startswith("text,image,rating,item,status,")
    assert "0 of 0 reviews" in (tmp_path / "r.html").read_text() and found.to_pandas().empty


@pytest.mark.models
def test_a_dry_run_names_the_checks_and_writes_nothing(export, tiny_pipeline):
    before = sorted(export.parent.iterdir())
    survey = survey_audit(export, model=tiny_pipeline)
    assert (survey.rows, survey.photos, survey.broken) == (40, 39, 0) and survey.seconds > 0
    assert (
        "Checks that would run: photo, reuse, content." in str(survey)
        and sorted(export.parent.iterdir()) == before
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "name the output with -o"),
        ("-o o.csv --checks photos", "there is no check 'photos'; choose from photo, "),
        ("-o o.csv --checks photo --column image=", "photo needs a column image. Its columns are 'id'"),
        ("-o o.csv --column image= --column text=", "reuse needs a column image or text"),
        ("-o o.csv --column body=text", "an audit reads no column 'body'"),
        ("-o o.csv --items lost.csv", "lost.csv does not exist"),
        ("-o o.csv --items reviews.csv", "has no column 'item'"),
        ("-o o.csv --scale 5 1", "as in 1 5, not 5.0 1.0"),
        ("-o reviews.csv", "is the input file"),
    ],
)
def test_a_mistake_gives_one_line(export, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(export.parent)
    assert main(["audit", "reviews.csv", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_reuse_alone_knows_the_listings_photo(examples):
    rows = {row["id"]: row for row in audit(examples / "export.csv", checks="reuse")}
    assert "listing" in rows["e15"]["reason"]
