"""The server with a store."""

import contextlib
import errno
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

import mmreview
from mmreview.cli import main
from mmreview.serve import keeping
from mmreview.store import schema
from mmreview.store.database import Store, StoreError
from tests.moderation.queues import name, served, step
from tests.serve.calling import LONG, call, check, metric, until

pytestmark = pytest.mark.slow


@pytest.fixture
def serve(store, models):
    with contextlib.ExitStack() as stack:
        yield lambda checks="reuse": stack.enter_context(
            mmreview.launch_server(store=store, port=0, checks=checks, block=False, **models)
        )


def stored(store):
    with Store(store) as opened:
        return opened.select(select(func.count()).select_from(schema.reviews))[0][0]


def review(user, **more):
    return {"id": user, "user": user, "item": f"{user}'s item", "text": LONG, **more}


def health(url):
    code, answer = call(url, "/health")
    return code, answer["status"]


def test_a_review_is_kept_once_and_its_copy_is_flagged_after_a_restart(serve, store, pizza):
    original = review("ana", image=[pizza], rating=5)
    with serve(None) as service:
        assert stored(store) == 0
        [first] = check(service.url, original)
        assert "reuse" not in first["flags"] and check(service.url, original) == [first]
    url = serve(None).url
    [copy] = check(url, review("bo", text="Lovely", image=[pizza]))
    assert "reuse" in copy["flags"] and copy["checks"]["reuse"]["photo"] == 0
    assert check(url, original) == [first] and stored(store) == 2


def test_without_a_store_no_copy_is_remembered(url):
    assert ["reuse" in check(url, review(user))[0]["flags"] for user in ("ana", "bo")] == [False, False]


def test_posted_times_say_who_was_first(serve):
    url = serve().url
    assert not check(url, review("bo", time="2024-05-01T10:00Z"))[0]["flags"]
    assert not check(url, review("ana", time="2024-03-01T10:00Z"))[0]["flags"]
    assert check(url, review("bo", time="2024-05-01T10:00Z"))[0]["flags"] == ["reuse"]


def test_the_history_and_the_scale_of_an_audit_are_taken(serve, store, models):
    mmreview.audit([review("ana", rating=4)], store=store, scale=(0, 10), cache=False, **models)
    [copy] = check(serve("stars,reuse").url, review("bo", rating=4))
    assert "reuse" in copy["flags"] and copy["scale"] == [0, 10]


def test_a_posted_flag_appears_in_an_open_queue(serve, store):
    url = serve().url
    check(url, review("ana"))
    queue = served(store=store)
    check(url, review("bo"))
    until(lambda: (screen := step(queue))["card"] and name(screen) == "bo")


def test_two_servers_that_get_the_same_and_copied_reviews_at_once_agree_on_one_original(serve, store):
    urls, users = [serve().url, serve().url], ["ana", "bo", "cy", "dee"]
    together = threading.Barrier(len(urls) * len(users))

    def post(url, user):
        together.wait(60)
        return check(url, review(user))[0]["flags"]

    with ThreadPoolExecutor(together.parties) as pool:
        posted = [[pool.submit(post, url, user) for user in users] for url in urls]
    first, second = ([flags.result() for flags in some] for some in posted)
    assert first == second and sorted(first) == [[]] + [["reuse"]] * 3 and stored(store) == 4


def test_odd_values_are_kept_too(serve, store):
    long = "".join(f"{number * 7919:x}" for number in range(3000))
    odd = [{key: value} for key in ("id", "user", "item", "text", "rating") for value in ("a\0\ud83d", long)]
    odd += [{"time": -1e300}, {"image": ["!"]}, {"text": "x" * 100_001}]
    reviews = [review(f"u{number}") | one for number, one in enumerate(odd)]
    assert len(check(serve(None).url, *reviews)) == stored(store) == len(odd)


@pytest.mark.parametrize("error", [StoreError("it is down"), OSError(errno.ENOSPC, "it is full")])
def test_a_failing_store_gives_503_and_shows_in_health_until_it_is_back(serve, store, monkeypatch, error):
    def failing(self):
        raise error

    monkeypatch.setattr(keeping, "_SECONDS_A_PROBE", 0.05)
    url = serve().url
    with monkeypatch.context() as patch:
        patch.setattr(Store, "writing", failing)
        code, answer = call(url, body={"reviews": [review("ana"), review("bo")]})
        assert (code, "store" in answer["detail"]) == (503, True) and health(url) == (503, "store-failing")
    monkeypatch.setattr(keeping, "_SECONDS_A_SIGN", 0.3)
    until(lambda: health(url) == (200, "ready"))
    assert stored(store) == 0 and check(url, review("ana")) and stored(store) == 1


def test_a_store_that_stays_locked_shows_in_health_without_a_request(serve, store, monkeypatch):
    monkeypatch.setattr(keeping, "_SECONDS_A_PROBE", 0.05)
    monkeypatch.setattr(keeping, "_SECONDS_A_SIGN", 0.3)
    url = serve().url
    with Store(store) as other, other.writing():
        until(lambda: health(url) == (503, "store-failing"))
    until(lambda: health(url) == (200, "ready"))


@pytest.mark.parametrize(("error", "code"), [(StoreError, 503), (RuntimeError, 500)])
def test_a_review_that_is_not_kept_gets_no_200_and_costs_no_other_request(
    serve, store, monkeypatch, error, code
):
    sizes, go_on = [], threading.Event()

    def choosy(posts, reviews, real=keeping.Posts.check):
        sizes.append(len(reviews))
        assert go_on.wait(60)
        if any(one.user == "bad" for one in reviews):
            raise error("not this one")
        return real(posts, reviews)

    def post(user):
        return call(url, body={"reviews": [review(user)]})[0]

    monkeypatch.setattr(keeping.Posts, "check", choosy)
    url = serve().url
    with ThreadPoolExecutor(3) as pool:
        codes = [pool.submit(post, "ana")]
        until(lambda: sizes)
        codes += [pool.submit(post, user) for user in ("bad", "bo")]
        until(lambda: metric(url, "mmreview_waiting_reviews") == 2)
        go_on.set()
    assert [one.result() for one in codes] == [200, code, 200] and stored(store) == 2


def test_a_file_that_is_no_store_gives_one_line(tmp_path, capsys):
    (tmp_path / "shop.db").write_text("id,text\n" * 100)
    assert main(["serve", "--port", "0", "--store", str(tmp_path / "shop.db")]) == 2
    assert "shop.db" in capsys.readouterr().err
