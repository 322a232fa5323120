"""A queue on a store that others are changing, of each kind."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from mmreview import Models, Profile, Review, audit, forget
from mmreview.batch.audit.posting import Posts
from mmreview.checks.catalog import chosen_checks
from mmreview.checks.runner import Runner
from mmreview.store import records
from mmreview.store.database import Store
from mmreview.store.decisions import history
from tests.moderation.queues import correct, look_up, name, served, step
from tests.store.conftest import COPIED

pytestmark = pytest.mark.slow


def row(user, text=COPIED):
    return {"id": user[0], "user": user, "item": "k", "text": text}


def post(store, *rows):
    with Store(store) as opened:
        runner = Runner(chosen_checks("reuse,shouting"), Models(cache=False))
        Posts(opened, runner, Profile()).check([Review(**one) for one in rows])


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch, shouting):
    monkeypatch.chdir(tmp_path)


def test_a_queue_on_an_empty_store_gets_posted_flags(store):
    Store(store).close()
    client = served(store=store)
    assert step(client)["card"] is None and client.get("/").status_code == 200
    post(store, row("vera"), row("theo"))
    assert name(step(client)) == "t" and look_up(client, "t")[0]["current"]


def test_a_new_flag_on_a_review_that_is_queued_and_decided_is_asked_about(store):
    rows = [row("vera"), row("theo", COPIED.upper())]
    audit(rows, "flags.csv", store=store, checks="shouting")
    client = served("flags.csv")
    assert step(client, "dismiss", step(client))["card"] is None
    audit(rows, "other.csv", store=store, checks="reuse")
    assert step(client, check="reuse")["total"] > 0
    assert [one["standing"] is None for one in look_up(client, "t")[0]["matters"]].count(True) == 1


def test_nothing_of_an_erased_review_is_shown_or_decided(store):
    audit([row("vera", COPIED.upper())], "first.csv", store=store, checks="reuse,shouting")
    audit([row("theo")], "second.csv", store=store, checks="reuse,shouting")
    clients = [served("first.csv"), client := served("second.csv")]
    hers = step(client, check="shouting")
    step(client, "confirm", step(client, check="reuse"))
    decided = step(client, "confirm", hers)
    assert "vera" in client.get("/export.csv").text and decided["decided"] == 2
    forget("vera", store=store)

    answers = [step(client, "dismiss", hers), step(client, "show", hers), step(client, "undo", decided)]
    assert all(one["warning"] and "erased" in one["notice"] and one["total"] == 1 for one in answers)
    pages = ("/", "/decisions", "/reviews?id=t", "/reviews?id=v", "/export.csv")
    shown = str(answers) + "".join(one.get(page).raise_for_status().text for one in clients for page in pages)
    assert "vera" not in shown and COPIED.upper() not in shown
    # The next entry may get the number that the erased one had.
    correct(client, "undo", look_up(client, "t")[0]["matters"][0])
    assert name(step(client)) == "t"


def test_of_simultaneous_decisions_through_two_servers_one_is_kept(store):
    audit([row("vera", "LOUD")], store=store, checks="shouting")
    clients = [served(store=store) for _ in range(2)]
    card = step(clients[0])
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda one, who: step(one, "confirm", card, who), clients * 3, "abcdef"))
    with Store(store) as opened:
        assert len(history(opened)) == [one["warning"] for one in answers].count(False) == 1


def test_a_step_reads_only_the_records_that_it_needs(store, monkeypatch):
    audit(
        [row(f"u{n}", f"LOUD {n}") | {"id": n} for n in range(40)],
        "flags.csv",
        store=store,
        checks="shouting",
    )
    client, read = served("flags.csv"), []
    screen = step(client)
    post(store, row("theo", "POSTED"))
    monkeypatch.setattr(
        records, "combine", lambda *given, real=records.combine: read.append(1) or real(*given)
    )
    monkeypatch.setattr("mmreview.batch.audit.typed.outputs_of", None)
    assert step(client, "confirm", screen)["total"] == 41 and len(read) == 3
