import contextlib
import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from mmreview import InputError, read_table, scan_file
from mmreview.batch.batches import Item
from mmreview.batch.scan.journal import Batch, Journal
from mmreview.model.encoders.store import FeatureStore

pytestmark = pytest.mark.slow


class Stop(Exception):
    pass


@pytest.fixture
def scan(export, tiny_pipeline):
    def scan(name="out.csv", stop_at=None, **options):
        def progress(done, total):
            if done == stop_at:
                raise Stop

        options = {"model": tiny_pipeline, "batch_size": 8, "progress": progress, **options}
        return scan_file(export, export.with_name(name), **options)

    return scan


@pytest.fixture
def unbroken(scan, export):
    """The bytes of a scan that starts with an empty cache, and leaves it empty."""

    def unbroken(suffix="csv", **options):
        content = scan(f"unbroken.{suffix}", **options).output.read_bytes()
        shutil.rmtree(export.with_name("cache"))
        return content

    return unbroken


@pytest.fixture
def journal(scan, export):
    """The progress file of a scan that was stopped after 24 of 40 rows."""
    with pytest.raises(Stop):
        scan(stop_at=24)
    return export.with_name("out.csv.progress")


@pytest.mark.parametrize("suffix", ["csv", "jsonl.gz", "parquet", "xlsx"])
def test_a_scan_stopped_again_and_again_gives_the_bytes_of_an_unbroken_one(scan, unbroken, export, suffix):
    expected = unbroken(suffix)
    for row in (0, 8, 32, 40):
        with pytest.raises(Stop):
            scan(f"out.{suffix}", stop_at=row)
        assert not export.with_name(f"out.{suffix}").exists()
    summary = scan(f"out.{suffix}")
    assert (summary.resumed, summary.output.read_bytes()) == (40, expected)


def test_a_killed_process_resumes_to_the_same_bytes(scan, unbroken, export, tiny_model):
    expected = unbroken()
    script = (
        "import os, sys, mmreview\n"
        "die = lambda done, total: done == 16 and os.kill(os.getpid(), 9)\n"
        "mmreview.scan_file(*sys.argv[1:3], model=sys.argv[3], batch_size=8, progress=die)"
    )
    process = subprocess.run([sys.executable, "-c", script, export, export.with_name("out.csv"), tiny_model])
    assert process.returncode and not export.with_name("out.csv").exists()
    summary = scan()
    assert (summary.resumed, summary.output.read_bytes()) == (16, expected)
    assert [path.name for path in export.parent.glob("out*")] == ["out.csv"]


def test_a_journal_torn_at_any_byte_keeps_its_whole_batches(scan, journal):
    written = journal.read_bytes()
    expected = scan().output.read_bytes()
    ends = [position + 1 for position, byte in enumerate(written) if byte == ord("\n")]
    for size, rows in [(0, 0), (9, 0), (ends[0], 0), (ends[1] - 1, 0), (ends[1], 8), (ends[2] + 99, 16)]:
        journal.write_bytes(written[:size])
        summary = scan()
        assert (summary.resumed, summary.output.read_bytes()) == (rows, expected)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("stage", ["scoring", "writing"])
def test_a_full_disk_is_reported_and_the_scan_resumes(scan, export, suffix, stage):
    resource = pytest.importorskip("resource")
    expected = scan(f"unbroken.{suffix}", cache=False).output.read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_disk(done, total):
        if stage == "scoring" or done == total:
            resource.setrlimit(resource.RLIMIT_FSIZE, (7000, limits[1]))

    with pytest.raises(OSError, match="free some space"):
        try:
            scan(f"out.{suffix}", cache=False, progress=fill_disk)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.name for path in export.parent.glob("out*")] == [f"out.{suffix}.progress"]
    summary = scan(f"out.{suffix}", cache=False)
    assert summary.resumed > 0 and summary.output.read_bytes() == expected


def test_other_settings_start_the_scan_again(scan, journal, caplog):
    summary = scan(threshold=0)
    assert (summary.resumed, summary.counts["conflictive"]) == (0, 26)
    assert "other settings (threshold)" in caplog.text


def test_a_changed_review_is_scored_again(scan, journal, export, caplog):
    export.write_text(export.read_text().replace("Dish 20.", "Fish 20."))
    summary = scan()
    assert (summary.resumed, summary.output.read_bytes()) == (16, scan("fresh.csv").output.read_bytes())
    assert "input has changed" in caplog.text


def test_a_replaced_photo_is_scored_again(scan, journal, export):
    shutil.copy(export.with_name("burger.png"), export.with_name("pizza.png"))
    assert scan().resumed == 0


def test_a_shortened_input_drops_the_results_of_its_lost_rows(scan, journal, export):
    export.write_text("".join(export.read_text().splitlines(keepends=True)[:17]))
    summary = scan()
    assert summary.resumed == len(read_table(summary.output)) == 16


def test_an_input_that_changes_during_the_scan_gives_no_output(scan, export):
    with pytest.raises(InputError, match="changed during the run"):
        scan(progress=lambda done, total: os.utime(export, (1, 1)))
    assert not export.with_name("out.csv").exists()


def test_two_scans_can_not_share_an_output(scan):
    with pytest.raises(InputError, match="another command is writing"):
        scan(progress=lambda done, total: scan())


@pytest.mark.parametrize("key", [b'"cells"', b'"status"', b'"digest"', b'"conflict":0'])
def test_a_damaged_batch_is_scored_again(scan, journal, key):
    *lines, last = journal.read_bytes().splitlines(keepends=True)
    journal.write_bytes(b"".join(lines) + last.replace(key, key[:-2] + b"x" + key[-1:], 1))
    summary = scan()
    assert (summary.resumed, summary.output.read_bytes()) == (16, scan("fresh.csv").output.read_bytes())


@pytest.mark.parametrize(
    ("damage", "checksums"),
    [
        ("zeroblob(length(vector))", True),
        ("x'00'", False),
        ("x'0000803f'", False),
        ("'text'", False),
        ("x''", False),
    ],
)
def test_a_damaged_cached_vector_is_computed_again(scan, export, damage, checksums):
    expected = [row["conflict"] for row in read_table(scan("first.jsonl").output)]
    with contextlib.closing(sqlite3.connect(FeatureStore().path)) as database, database:
        database.execute(f"UPDATE features SET vector = {damage}")
        database.execute(f"DELETE FROM checksums WHERE NOT {checksums}")
    again = [row["conflict"] for row in read_table(scan("again.jsonl").output)]
    assert again == pytest.approx(expected, abs=1e-5)


def test_a_journal_of_version_2_is_read(tmp_path):
    journal = Journal(tmp_path / "out.csv", {"model": "m"})
    shutil.copy(Path(__file__).parents[1] / "formats" / "journal-2.jsonl", journal.path)
    assert list(journal.resume(iter([Batch([Item({}, [], {})], "d")]))) == []
    assert list(journal) == [{"status": "unverified"}]
