import contextlib
import re
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from mmreview import Profile, audit, cli, export_decisions, learn, read_table
from mmreview.checks.profile import Adjustment
from mmreview.store.database import Store
from mmreview.store.schema import metadata
from tests.moderation.queues import name, served, work_through

pytestmark = pytest.mark.slow

FORMATS = Path(__file__).parent.parent / "formats"


def execute(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


@pytest.mark.parametrize("fixture", sorted(FORMATS.glob("store-*")), ids=lambda path: path.name)
def test_every_stored_format_is_migrated_to_todays_tables(fixture, tmp_path):
    path = shutil.copy(fixture / "shop.db", tmp_path)
    Store(path).close()
    with sqlalchemy.create_engine(f"sqlite:///{path}", poolclass=sqlalchemy.NullPool).connect() as database:
        assert compare_metadata(MigrationContext.configure(database), metadata) == []


def test_format_1_of_the_store_opens_whole(shop, tmp_path):
    shutil.copytree(FORMATS / "store-1", tmp_path, dirs_exist_ok=True)
    expected = Profile(
        {"shouting": Adjustment(0.6)}, (1, 5), 3, {"stars": {"text": "7e45a3d390fd", "stars": "c5a7fde1b9e8"}}
    )
    assert Profile.load("profile.json") == learn("flags.csv").profile == expected
    [screen] = work_through(served(store="shop.db"), check="shouting")
    assert (name(screen), screen["card"]["reason"]) == ("r2", "It is written in capitals.")
    shop.audit(store="shop.db")
    assert shop.decided() == {"u1": "confirm", "u2": "confirm", "u3": "dismiss"}


def test_format_1_of_the_store_still_finds_copies_of_its_texts_and_photos(shop, tmp_path, examples):
    shutil.copytree(FORMATS / "store-1", tmp_path, dirs_exist_ok=True)
    copy = {"user": "u9", "text": shop.rows[3]["text"], "image": "cake.png"}
    [row] = audit(read_table([copy], image_folder=examples), store="shop.db", checks="reuse")
    assert row["reason"].count("by u4 (review r4)") == 2


@pytest.fixture
def released(tmp_path, monkeypatch):
    """The export behind an output of the first release, in which r3 is confirmed and r2 dismissed."""
    shutil.copytree(FORMATS / "moderation-1", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    columns = ("id", "item", "item_title", "rating", "body", "image")
    rows = [{name: row[name] for name in columns} for row in read_table("flags.csv")]
    return read_table(rows, columns={"text": "body"})


@pytest.mark.parametrize("before", ["nothing", "moderated", "deleted"])
@pytest.mark.parametrize("store", [None, "shop.db"])
def test_released_decisions_outlive_an_audit(released, before, store):
    if before == "moderated":
        served("flags.csv")
    if before == "deleted":
        Path("flags.csv").unlink()
    for _ in range(2):
        found = audit(released, "flags.csv", checks="reuse", store=store)
        assert {row["id"]: row["decision"] for row in found if row["decision"]} == {
            "r3": "confirm",
            "r2": "dismiss",
        }
    entries = execute(found.store, "SELECT moderator, verdict FROM decisions WHERE time < 1798282189")
    assert sorted(entries) == [("first", "confirm"), ("first", "dismiss"), ("second", "dismiss")]


def test_reading_a_released_output_leaves_no_file(released, tmp_path):
    before = set(tmp_path.iterdir())
    assert learn("flags.csv").flags.confirmed == 1 and export_decisions("flags.csv", "out.csv") == 2
    assert set(tmp_path.iterdir()) - before == {tmp_path / "out.csv"}


def test_audits_into_one_store_take_turns(shop, store):
    def run(number):
        rows = [row | {"id": f"{number}{row['id']}"} for row in shop.rows]
        return audit(rows, f"{number}.csv", store=store, checks="shouting").counts["conflictive"]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(run, range(3))) == [2, 2, 2]
    assert len(work_through(served(store=store))) == 6


def test_auditing_again_and_again_does_not_grow_the_store(shop):
    def sizes():
        shop.audit()
        tables = ("reviews", "readings", "findings", "places")
        return [execute("flags.csv.store", f"SELECT count(*) FROM {table}") for table in tables]

    sizes()
    assert sizes() == sizes()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("audit export.csv -o o.csv --store other.db", "no store of mmreview"),
        ("audit export.csv -o o.csv --store later.db", "format 99; upgrade"),
        (
            "audit export.csv -o o.csv --store export.csv",
            "export.csv, which keeps the decisions, can't be used",
        ),
        ("audit export.csv -o o.csv --store o.csv", "both the store and an output"),
        ("audit export.csv -o o.csv --store .", "is a folder"),
        ("audit export.csv -o o.csv --store mysql:///shop", "a store is a SQLite file"),
        ("audit export.csv -o o.csv --store=", "name is empty"),
        ("learn", "name an audit's output, or its store"),
        ("learn --store lost.db", "there is no store lost.db"),
        ("learn flags.csv", "is no longer at .*shop.db; name it with --store"),
        ("learn --store moved.db -o moved.db", "is the input file"),
        ("learn --store moved.db -o flags.csv", "is the input file"),
    ],
)
def test_a_mistake_gives_one_line_and_changes_nothing(shop, tmp_path, capsys, arguments, cause):
    shop.audit(store="shop.db")
    shutil.copy("shop.db", "later.db"), shutil.move("shop.db", "moved.db")
    execute("later.db", "UPDATE alembic_version SET version_num = '99'")
    execute("other.db", "CREATE TABLE customers (name)")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cli.main([*arguments.split(), *["--checks", "reuse"] * arguments.startswith("audit")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert re.search(cause, line) and {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_no_step_of_a_second_audit_grows_faster_than_the_rows(shop, monkeypatch):
    """SQLite calls a handler after every so many of its instructions."""
    steps, connect = [], sqlite3.dbapi2.connect

    def counted(*arguments, **options):
        database = connect(*arguments, **options)
        database.set_progress_handler(lambda: steps.append(1), 1000)
        return database

    def work(size):
        rows = [{"id": n, "item": n, "text": f"text {n}"} for n in range(size)]
        for _ in range(2):
            steps.clear()
            audit(rows, f"{size}.csv", checks="shouting")
        return len(steps)

    monkeypatch.setattr(sqlite3.dbapi2, "connect", counted)
    assert 0 < work(2000) < 6 * work(500)
