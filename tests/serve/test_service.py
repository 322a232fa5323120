"""The service over real HTTP, on loopback, with tiny models."""

import base64
import contextlib
import http.client
import io
import logging
import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from PIL import Image

import mmreview
from mmreview.checks.profile import Adjustment, Profile
from mmreview.cli import main
from mmreview.serve import schemas
from tests.serve.calling import BEARER, LONG, TOKEN, call, check, metric, until

pytestmark = pytest.mark.slow


def listens(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(url.rpartition(":")[2]))) == 0


def blank_png(side):
    Image.new("1", (side, side)).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


def test_a_review_gets_the_answer_of_an_audit_of_it_whatever_is_sent_with_it(url, models, pizza):
    photo = f"data:image/png;base64,{pizza}"
    reviews = [
        {"id": 7, "text": LONG, "image": [photo], "rating": "1/5", "user": "ana", "item_title": "Kettle"},
        {"id": "b", "text": LONG, "image": [photo], "user": "bo", "item": 3, "item_image": photo},
        {"id": "c", "title": "Cre\u0300me \ud83d", "rating": 4.0, "time": "2024-03-31"},
        {"id": "d", "pros": "The view", "cons": "The noise", "rating": False},
    ]
    results = check(url, *reviews)
    assert (results[3]["ignored"], results[3]["scale"]) == ([], [0, 1])
    assert [result["id"] for result in results] == ["7", "b", "c", "d"]
    assert results[0]["checks"]["reuse"]["status"] == "unverified" and "reuse" in results[1]["flags"]
    for review, result in zip(reviews, results, strict=True):
        [row] = mmreview.audit([review], cache=False, **models)
        assert (result["status"], result["reason"]) == (row["status"], row["reason"])
        assert ",".join(result["flags"]) == (row["flags"] or "")
        for name, answer in result["checks"].items():
            assert answer["status"] == row.get(f"{name}_status", "unverified")
            assert answer["conflict"] == pytest.approx(row.get(f"{name}_conflict", 0), abs=1e-3)


def test_a_profile_moves_the_flags_and_gives_the_scale(url, models, tmp_path):
    Profile({"stars": Adjustment(1e-6)}, scale=(1, 5)).save(tmp_path / "profile.json")
    reviews = [{"text": "Fine", "rating": 5}, {"text": "Fine", "rating": 9}]
    with mmreview.launch_server(
        port=0, profile=tmp_path / "profile.json", checks="stars", block=False, **models
    ) as service:
        moved, off_scale = check(service.url, *reviews)
    usual, out_of_ten = check(url, *reviews)
    assert moved["flags"] == ["stars"] == list(moved["checks"]) and moved["conflict"] > usual["conflict"]
    assert "not on the scale of 1 to 5" in off_scale["error"] and out_of_ten["error"] is None


def test_an_answer_names_the_scale_that_each_rating_was_read_on_and_the_models(url, models):
    ratings = [4, 8, 80, "4/10", "4/5", "many", None]
    reviews = [{"text": "Fine", "rating": rating} for rating in ratings]
    _, answer = call(url, body={"reviews": reviews})
    scales = [[1, 5], [1, 10], [0, 100], [1, 10], [1, 5], None, None]
    assert [result["scale"] for result in answer["results"]] == scales
    weights = mmreview.Models(**models, cache=False).weights
    assert answer["models"]["stars"] == {"text": weights("text"), "stars": weights("stars")}
    assert (
        answer["models"]["photo"] == {"photo": weights("photo")} and answer["version"] == mmreview.__version__
    )
    with mmreview.launch_server(port=0, scale=(0, 10), checks="stars", block=False, **models) as service:
        assert [one["scale"] for one in check(service.url, *reviews[:5])] == [[0, 10]] * 4 + [[1, 5]]
    with mmreview.launch_server(port=0, checks="reuse", block=False) as service:
        assert check(service.url, reviews[0])[0]["scale"] is None


def test_a_time_that_can_not_be_read_costs_only_itself(url):
    times = ["2024-03-31T18:30Z", 1711909800, "", "yesterday", "03/04/2024"]
    results = check(url, *({"text": "Fine", "rating": 5, "time": time} for time in times))
    assert [result["ignored"] for result in results] == [[]] * 3 + [["time"]] * 2
    assert {(result["status"], result["error"]) for result in results} == {(results[0]["status"], None)}


def test_a_bad_review_gets_its_own_error(url, pizza):
    good = {"text": "Good pizza", "image": [pizza]}
    bad = {
        "not base64": {"text": "Good", "image": ["é!"]},
        "image 2: the photo can't be read": {"text": "Good", "image": [pizza, pizza[:2000]]},
        "is not a rating": {"text": "Good", "rating": "many \ud83d"},
        "shorten it": {"text": "x" * 100_001, "rating": 5},
    }
    first, *failed, empty = check(url, good, *bad.values(), {"txt": "Good"})
    assert first["error"] is None and first["conflict"] == pytest.approx(
        check(url, good)[0]["conflict"], abs=1e-3
    )
    for message, result in zip(bad, failed, strict=True):
        assert message in result["error"] and result["status"] in ("error", "conflictive")
    assert (empty["status"], empty["ignored"]) == ("unverified", ["txt"])


def test_no_path_or_url_that_a_caller_names_is_opened(url, examples, tmp_path):
    requests = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        photo = examples / "burger.png"
        names = [str(photo), photo.as_uri(), f"http://127.0.0.1:{server.server_port}/a.png"]
        names += [base64.b64encode(name.encode()).decode() for name in names]
        results = check(url, *({"text": "Good", "image": [name], "item_image": name} for name in names))
        server.shutdown()
    assert [result["status"] for result in results] == ["error"] * 6 and requests == []
    assert call(url, body={"reviews": [{"image": [{"path": str(photo)}]}]})[0] == 422
    assert call(url, body={"reviews": [], "candidate_labels": str(tmp_path)})[0] == 422
    assert check(url, {"candidate_labels": str(tmp_path)})[0]["ignored"] == ["candidate_labels"]


def test_a_request_past_a_limit_is_refused_before_any_model_runs(url, gate, monkeypatch):
    large = blank_png(8000)
    for reviews, message in [
        ([{}] * 257, "reviews: List should have at most 256"),
        ([{}, {"image": [""] * 21}], "reviews.1.image: List should have at most 20"),
        ([{"image": [""] * 20}] * 26, "at most 512"),
        ([{}, {"item_image": blank_png(8100)}], "reviews.1.item_image.0: the photo has 65,610,000 pixels"),
        ([{"image": [large] * 16}] * 2, "pixels in all"),
        ([{"text": ["a secret"]}], "reviews.0.text: Input should be a valid string"),
    ]:
        status, answer = call(url, body={"reviews": reviews})
        assert status == 422 and message in answer["detail"] and "secret" not in answer["detail"]
    assert call(url, body=b"{")[0] == 422
    assert (
        "Content-Type" in call(url, body=b"{}", headers=BEARER | {"Content-Type": "text/plain"})[1]["detail"]
    )

    body = b" " * (schemas.MAX_BODY_BYTES + 1)
    assert call(url, body=body)[0] == call(url, body=iter([body]))[0] == 413
    with contextlib.closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=120)) as unsent:
        unsent.request("POST", "/v1/check", headers=BEARER | {"Content-Length": str(10**12)})
        assert unsent.getresponse().status == 413
    monkeypatch.setattr(schemas, "MAX_HELD_BYTES", 1000)
    assert call(url, body=b" " * 1001)[0] == 503
    assert gate.sizes == [] and check(url, {})


def test_only_health_and_the_description_need_no_token(url):
    assert url.startswith("http://127.0.0.1:")
    for headers in ({}, {"Authorization": "Bearer é"}, {"Authorization": f"Basic {TOKEN}"}):
        assert call(url, body={"reviews": []}, headers=headers)[0] == 401
        assert call(url, "/metrics", headers=headers)[0] == 401
    assert call(url, "/health", headers={})[1]["status"] == "ready"
    assert "/v1/check" in call(url, "/openapi.json", headers={})[1]["paths"]


def test_a_review_that_breaks_the_checks_costs_only_itself_and_is_not_logged(url, gate, caplog):
    before = metric(url, "mmreview_reviews_total", status="error")
    with caplog.at_level(logging.DEBUG):
        good, broken = check(url, {"text": "A secret", "rating": 5}, {"text": "A secret crash"})
    assert good["error"] is None and broken["status"] == "error"
    assert "RuntimeError" in caplog.text and "secret" not in caplog.text
    assert metric(url, "mmreview_reviews_total", status="error") == before + 1


def test_the_command_loads_batches_refuses_a_full_queue_and_finishes_on_sigterm(gate, capsys):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, usual = f"http://127.0.0.1:{port}", signal.getsignal(signal.SIGTERM)

    def visit():
        try:
            until(lambda: listens(url))
            assert call(url, "/health")[0] == call(url, body={"reviews": []})[0] == 503
            gate.open.set()
            until(lambda: signal.getsignal(signal.SIGTERM) != usual)
            gate.open.clear()
            gate.sizes.clear()
            answers = [pool.submit(check, url, {"id": 0})]
            until(lambda: gate.sizes)
            answers += [pool.submit(check, url, {"id": number}) for number in (1, 2, 3)]
            until(lambda: metric(url, "mmreview_waiting_reviews") == 3)
            assert call(url, body={"reviews": [{}]})[0] == call(url, "/health")[0] == 503
            assert metric(url, "mmreview_requests_total", code="503") == 2
        finally:
            os.kill(
                os.getpid(), signal.SIGINT if signal.getsignal(signal.SIGTERM) == usual else signal.SIGTERM
            )
            until(lambda: not listens(url))
            gate.open.set()
        return [answer.result()[0]["id"] for answer in answers]

    gate.open.clear()
    with ThreadPoolExecutor(5) as pool:
        visited = pool.submit(visit)
        assert main(["serve", "--port", str(port), "--checks", "reuse", "--max-queue", "3"]) == 0
        assert visited.result() == ["0", "1", "2", "3"] and gate.sizes == [1, 3]
    assert url in capsys.readouterr().out and signal.getsignal(signal.SIGTERM) == usual


def test_a_mistake_in_the_options_gives_one_line(url, capsys):
    for options, message in [
        (["--port", url.rpartition(":")[2]], "use another --port"),
        (["--port", "0", "--profile", "none.json"], "there is no profile"),
        (["--port", "0", "--token", ""], "the token is empty"),
        (["--port", "0", "--model", "/no/such/model"], "/no/such/model"),
    ]:
        assert main(["serve", *options]) == 2
        assert message in capsys.readouterr().err


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "0", "192.0.2.1"])
def test_it_listens_beyond_loopback_only_with_a_token_or_when_told_to(host, monkeypatch, capsys):
    def unbound(address, family):
        raise OSError("it got as far as binding")

    monkeypatch.setattr(socket, "create_server", unbound)
    monkeypatch.delenv("MMREVIEW_TOKEN", raising=False)
    for options, message in [
        ([], "set MMREVIEW_TOKEN to ask for a token, or add --allow-anyone"),
        (["--token", TOKEN], "as far as binding"),
        (["--allow-anyone"], "as far as binding"),
    ]:
        assert main(["serve", "--host", host, *options]) == 2
        assert message in capsys.readouterr().err


@pytest.mark.parametrize(("path", "method"), [("/v1/check", "POST"), ("/health", "GET"), ("/metrics", "GET")])
def test_the_service_keeps_to_its_own_openapi(url, path, method, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    operation = schemathesis.openapi.from_url(f"{url}/openapi.json")[path][method]
    modes = schemathesis.GenerationMode
    cases = operation.as_strategy(modes.POSITIVE)
    if method == "POST":
        cases |= operation.as_strategy(modes.NEGATIVE)

    @settings(max_examples=40 if method == "POST" else 1, suppress_health_check=list(HealthCheck))
    @given(cases)
    def conforms(case):
        case.call_and_validate(headers=BEARER)

    conforms()
