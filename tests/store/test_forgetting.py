"""`forget` leaves no byte of a customer in the store or the cache, and all of everyone else's."""

import base64
import contextlib
import shutil
import sqlite3
import threading
from pathlib import Path

import pytest
import sqlalchemy

from mmreview import InputError, audit, cli, export_decisions, forget, learn, read_table, write_table
from mmreview.store.database import Store
from mmreview.store.decisions import history
from mmreview.store.reviews import contents, with_id
from tests.moderation.queues import name, served, step, work_through
from tests.store.conftest import COPIED

pytestmark = pytest.mark.slow

SECRET = "my cardiologist zbigniew told me to buy this"
ROWS = [
    {"id": "v1", "user": "vera.quist", "text": COPIED, "rating": 5},
    {"id": "v2", "user": "vera.quist", "text": SECRET.upper(), "rating": 4, "image": "cake.png"},
]
THIEF = {"id": "t", "user": "theo", "text": COPIED, "rating": 5}


def bytes_of(store):
    """Of every table and index, and of PostgreSQL's statistics."""
    with Store(store) as opened:
        if opened.path:
            return b"".join(path.read_bytes() for path in opened.path.parent.glob(f"{opened.path.name}*"))
        with opened._connection() as database:
            database.exec_driver_sql("CHECKPOINT")
            ours = "oid >= 16384 OR relname ~ 'statistic|2619'"
            files = f"SELECT pg_relation_filepath(oid) FROM pg_class WHERE {ours}"
            query = f"SELECT pg_read_binary_file(path) FROM ({files}) AS files (path) WHERE path IS NOT NULL"
            return b"".join(database.scalars(sqlalchemy.text(query)))


@pytest.fixture
def audited(shop, store, examples, monkeypatch):
    monkeypatch.setenv("MMREVIEW_CACHE", "cache")
    shutil.copy(examples / "cake.png", ".")
    for number, rows in enumerate([[{"id": "o", "user": "olga", "text": "EARLIER"}], ROWS, [THIEF]]):
        write_table(rows, f"week{number}.csv")
        audit(f"week{number}.csv", f"flags{number}.csv", store=store, checks="reuse,shouting")
    return store


def test_nothing_of_the_customer_is_left_and_others_decisions_stay(audited, capsys):
    edited = [{"id": "v2", "user": "vera.quist", "text": f"{SECRET} again"}]
    audit(edited, store=audited, checks="reuse", report="report.html")
    audit([{"id": "v1", "text": COPIED}], store=audited, checks="reuse")  # an export without the names
    client = served(store=audited)
    while (screen := step(client))["card"]:
        step(client, "confirm", screen, note="Vera.Quist wrote in")
    with Store(audited) as opened:
        [photo] = contents(opened, with_id(opened, "v2"))[with_id(opened, "v2")[-1]].image
        if not opened.path:
            with opened._connection() as database:
                database.exec_driver_sql("ANALYZE")
    traces = [b"vera.quist", b"zbigniew", base64.b64encode(photo.jpeg)[2001:2031].lower()]
    assert all(trace in bytes_of(audited).lower() for trace in traces)

    assert cli.main(["forget", "--store", audited, "--user", "vera.quist"]) == 0
    left, said = bytes_of(audited).lower(), capsys.readouterr().out
    assert [trace for trace in traces if trace in left] == [] and b"theo" in left
    assert said.startswith("Erased 3 reviews") and "vera" not in said
    named = {Path(line.strip()).name for line in said.splitlines() if line.startswith("  ")}
    assert named == {"week1.csv", "flags1.csv", "week2.csv", "flags2.csv", "report.html", "cake.png"}
    assert learn(store=audited).flags.confirmed == 2 == export_decisions(None, "all.csv", store=audited)


def test_an_open_queue_no_longer_shows_the_customer(audited):
    client = served(store=audited)
    assert "vera.quist" in str(step(client, check="reuse"))
    forget("vera.quist", store=audited)
    screens = work_through(client)
    assert sorted(map(name, screens)) == ["o", "t"] and "vera" not in str(screens)
    assert "since been erased" in str(screens)


def test_an_old_output_that_is_saved_again_does_not_bring_them_back(audited):
    forget("vera.quist", store=audited)
    write_table([row | {"decision": "dismiss"} for row in read_table("flags1.csv")], "flags1.csv")
    work_through(served(store=audited))
    export_decisions("flags1.csv", "again.csv")
    assert b"vera" not in bytes_of(audited) + Path("again.csv").read_bytes()


@pytest.mark.parametrize("how", ["saved over the new output", "without its row numbers", "a copy"])
def test_no_old_sheet_brings_them_back_or_costs_another_decision(shop, store, how):
    old = list(audit([ROWS[0], THIEF], "flags.csv", store=store, checks="reuse"))[::-1]
    forget("vera.quist", store=store)
    if how == "saved over the new output":
        audit([THIEF], "flags.csv", store=store, checks="reuse")
    path, dropped = "copy.csv" if how == "a copy" else "flags.csv", "row" * (how == "without its row numbers")
    write_table(
        [{key: one for key, one in row.items() if key != dropped} | {"decision": "dismiss"} for row in old],
        path,
    )
    export_decisions(path, "out.csv", store=store)
    assert [row["decision"] for row in read_table("out.csv")] == ["dismiss"]
    with Store(store) as opened:
        assert with_id(opened, "v1") == []


@pytest.mark.parametrize(
    ("weeks", "user"),
    [
        ([{"text": SECRET}, {"text": "edited", "user": "vera"}], "vera"),
        ([{"text": SECRET, "user": "004711"}, {"text": "edited", "user": "4711"}], "4711"),
        ([{"text": SECRET, "user": "vera"}, {"text": SECRET, "user": "Deleted user"}], "vera"),
        ([{"text": SECRET, "user": "vera"}, {"text": SECRET, "user": ""}], "vera"),
        (
            [{"text": SECRET, "user": "vera"}, {"text": SECRET, "user": "v.q"}, {"text": "x", "user": "v.q"}],
            "v.q",
        ),
    ],
)
def test_every_version_goes_under_whichever_name_it_had(shop, store, weeks, user):
    for row in weeks:
        audit([row | {"id": "r1"}], store=store, checks="shouting")
    forget(user, store=store)
    assert b"zbigniew" not in (left := bytes_of(store)) and b"vera" not in left


@pytest.mark.parametrize(
    ("user", "note", "expected"),
    [("47", "from customer 47", "from customer [erased]"), ("Will", "WILL was first", "[erased] was first")],
)
def test_a_note_loses_the_name_and_an_unrelated_one_no_word(shop, store, user, note, expected):
    for row in (THIEF | {"id": "v", "user": user}, THIEF, {"id": "o", "user": "olga", "text": "LOUD"}):
        audit([row], store=store, checks="reuse,shouting")
    client, unrelated = served(store=store), "I will count 47 capitals"
    for check, own in (("reuse", note), ("shouting", unrelated)):
        step(client, "confirm", step(client, check=check), note=own)
    forget(user, store=store)
    with Store(store) as opened:
        assert [one.note for one in history(opened)] == [expected, unrelated]


def test_their_vectors_leave_the_cache_and_another_batchs_stay(
    shop, store, tiny_bert, tiny_stars, monkeypatch
):
    def vectors():
        with contextlib.closing(sqlite3.connect(cache)) as database:
            return {vector for (vector,) in database.execute("SELECT vector FROM features")}

    monkeypatch.setenv("MMREVIEW_CACHE", "cache")
    cache, options = Path("cache/features-v1.sqlite"), {"text_model": tiny_bert, "stars_model": tiny_stars}
    audit([THIEF | {"text": "other words"}], store=store, checks="stars", **options)
    others = vectors()
    audit(ROWS[:1], store=store, checks="stars", **options)
    hers = vectors() - others
    assert forget("vera.quist", store=store).vectors == len(hers) > 0
    assert vectors() == others and not any(vector in cache.read_bytes() for vector in hers)


@pytest.mark.parametrize("user", ["vera", "VERA.QUIST", " "])
def test_a_name_that_the_store_lacks_is_an_error_and_erases_nothing(audited, user):
    with pytest.raises(InputError, match="column user"):
        forget(user, store=audited)
    assert b"vera.quist" in bytes_of(audited)


def test_no_store_is_made_to_forget_in(shop):
    with pytest.raises(InputError, match="there is no store shpo.db"):
        forget("vera", store="shpo.db")


def test_a_transaction_in_another_database_keeps_nothing_on_disk(shop, postgres):
    server = sqlalchemy.make_url(postgres).set(drivername="postgresql+psycopg", database="postgres")
    audit([{"text": SECRET, "user": "vera"}], store=postgres, checks="shouting")
    with sqlalchemy.create_engine(server, poolclass=sqlalchemy.NullPool).connect() as other:
        other.exec_driver_sql("SELECT pg_current_xact_id()")
        (ending := threading.Timer(2, other.commit)).start()
        forget("vera", store=postgres)
        ending.join()
    assert b"zbigniew" not in bytes_of(postgres)
