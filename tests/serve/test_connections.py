"""Clients that stall, drip, idle or leave."""

import contextlib
import http.client
import json
import select
import socket

import pytest

import mmreview
from mmreview.serve import schemas
from tests.serve.calling import call, check, metric, until

HEAD = b"POST /v1/check HTTP/1.1\r\nHost: shop\r\nContent-Type: application/json\r\n"


@pytest.fixture
def serve():
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            mmreview.launch_server(port=0, checks="reuse", block=False, **options)
        )


def sent(service, data):
    client = socket.create_connection(("127.0.0.1", int(service.url.rpartition(":")[2])), timeout=20)
    client.sendall(data)
    return client


def request(*reviews):
    body = json.dumps({"reviews": reviews}).encode()
    return HEAD + b"Content-Length: %d\r\n\r\n" % len(body) + body


def status(client):
    with contextlib.closing(http.client.HTTPResponse(client)) as response:
        response.begin()
        response.read()
    return response.status


def is_closed(client):
    try:
        return client.recv(1) == b""
    except ConnectionError:
        return True


def drip(client, data):
    """Until the server answers or hangs up."""
    for _ in range(400):
        if select.select([client], [], [], 0.05)[0]:
            return
        client.sendall(data)
    pytest.fail("the server let it drip on")


def test_stalled_uploads_show_in_health_and_lose_their_room(serve, monkeypatch):
    monkeypatch.setattr(schemas, "MAX_BODY_BYTES", 1000)
    monkeypatch.setattr(schemas, "MAX_HELD_BYTES", 2000)
    service, stalled = serve(timeout=2), HEAD + b"Content-Length: 1000\r\n\r\n" + b" " * 999
    with sent(service, stalled) as first, sent(service, stalled) as second:
        until(lambda: service.state.held == 1998)
        code, health = call(service.url, "/health")
        assert (code, health["status"]) == (503, "full")
        assert call(service.url, body={"reviews": []})[0] == 503
        assert status(first) == status(second) == 408 and is_closed(first)
        assert call(service.url, "/health")[0] == 200 and check(service.url, {})


@pytest.mark.parametrize(
    ("length", "drop"), [(b"Content-Length: 9999", b" "), (b"Transfer-Encoding: chunked", b"1\r\n \r\n")]
)
def test_a_dripping_body_has_the_same_deadline(serve, length, drop):
    with sent(serve(timeout=0.3), HEAD + length + b"\r\n\r\n") as client:
        drip(client, drop)
        assert status(client) == 408


def test_a_head_that_never_ends_loses_its_connection(serve):
    service = serve(timeout=0.5)
    with sent(service, b"") as silent, sent(service, request({})) as second:
        assert status(second) == 200
        second.sendall(HEAD)
        with contextlib.suppress(ConnectionError):
            drip(second, b"More: 1\r\n")
        assert is_closed(silent) and is_closed(second)


def test_a_client_that_reads_no_answer_loses_its_room(serve):
    service = serve(timeout=2)
    with sent(service, request({"id": "x" * 20_000_000}) + request({})):
        until(lambda: metric(service.url, "mmreview_requests_total", code="200") == 2)
        until(lambda: service.state.held == 0)


def test_slow_checks_and_idle_connections_are_not_cut_off(serve, gate):
    usual, brief = serve(timeout=0.5), serve(keep_alive=1)
    assert usual._server.config.timeout_keep_alive > 600
    gate.open.clear()
    with sent(usual, request({})) as client:
        assert not select.select([client], [], [], 1)[0]
        gate.open.set()
        assert status(client) == 200
        with sent(brief, request({})) as other:
            assert status(other) == 200 and select.select([other], [], [], 4)[0] and is_closed(other)
        client.sendall(request({}))
        assert status(client) == 200


def test_the_reviews_of_a_client_that_left_give_up_their_places_unchecked(serve, gate):
    service = serve(max_queue=3)
    gate.open.clear()
    gate.sizes.clear()
    with sent(service, request({})) as patient:
        until(lambda: gate.sizes)
        with sent(service, request({}, {}, {})):
            until(lambda: call(service.url, "/health")[0] == 503)
        until(lambda: metric(service.url, "mmreview_requests_total", code="499") == 1)
        assert call(service.url, "/health")[0] == 200
        gate.open.set()
        assert status(patient) == 200
    assert check(service.url, {}, {}) and gate.sizes == [1, 2]
