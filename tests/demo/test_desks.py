"""When a visitor's files are deleted."""

import os

import pytest

import mmreview
from mmreview.demo.uploads import TableOptions
from mmreview.demo.visits import Visit


def kept(desks):
    return {path.name for path in desks.root.rglob("*") if path.is_file()}


def upload(desks, name):
    (desks.served / name).write_text("text,user\nGood,ana@example.com\n")
    return desks.served / name


@pytest.fixture
def desk(desks, models):
    """One with a table, its store and a download."""
    with desks.at("ana", "files") as desk:
        desks.put(desk, [upload(desks, "a.csv")])
        desk.read(TableOptions(), ())
        desk.finish(Visit.of(models, desk.table, desks.root))
        desk.result.download(desk.download_folder())
    assert kept(desks) >= {"a.csv", "audit.store", "scanned-a.csv"}
    return desk


def test_another_option_deletes_the_results_and_another_upload_everything(desks, desk):
    desks.put(desk, list(desk.files))
    desk.read(TableOptions(), ())
    assert "scanned-a.csv" in kept(desks)
    desk.read(TableOptions(dates="day-first"), ())
    assert kept(desks) == {"a.csv"} and desk.result is None
    desks.put(desk, [upload(desks, "b.csv")])
    assert kept(desks) == {"b.csv"} and desk.table is None


def test_everything_expires_also_an_upload_that_no_form_has(desks, desk):
    os.utime(upload(desks, "abandoned.csv"), (1, 1))
    os.utime(mine := desks.served / "a.csv", (1, 1))
    desks.sweep()
    assert "abandoned.csv" not in kept(desks) and mine.exists() and desk.result is not None
    desk.used -= 3601
    desks.sweep()
    assert kept(desks) == set()
    with desks.at("ana", "files") as again, pytest.raises(mmreview.InputError, match="upload it again"):
        desks.put(again, [mine])


def test_leaving_the_page_deletes_the_results_and_stopping_the_demo_the_rest(desks, desk):
    desks.leave("ana")
    assert kept(desks) == {"a.csv"}
    desks.close()
    assert not desks.root.exists()


def test_a_file_that_another_form_has_or_that_came_again_or_is_an_example_stays(desks):
    shared, again = upload(desks, "shared.csv"), upload(desks, "again.csv")
    example = upload(desks, "example.csv").rename(desks.root / "example.csv")
    os.utime(again, (1, 1))
    with desks.at("ana", "files") as mine, desks.at("bo", "files") as other:
        desks.put(mine, [shared, again, example])
        desks.put(other, [shared])
        upload(desks, "again.csv")
        desks.put(mine, [])
    assert kept(desks) == {"shared.csv", "again.csv", "example.csv"}
