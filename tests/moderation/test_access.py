"""Who may use the queue."""

import re

import pytest

from mmreview import InputError, cli, moderate
from tests.moderation.queues import served, step

TOKEN = "a sécret & more"


@pytest.fixture
def guarded(flags):
    client = served(flags, token=TOKEN)
    client.base_url = "http://shop.test:7870"  # No socket is opened.
    return client


def test_every_route_needs_the_token(guarded):
    routes = [(*route.methods, re.sub(r"{\w+}", "1", route.path)) for route in guarded.app.routes]
    assert len(routes) > 8
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": "mmreview-7870=" + "0" * 64}):
        assert {guarded.request(*route, headers=headers).status_code for route in routes} == {401}
    assert "flags.csv" not in guarded.get("/").text
    assert guarded.post("/", data={"token": "wrong"}).status_code == 401 and not guarded.cookies


def test_the_token_is_given_once_and_is_not_in_the_cookie(guarded):
    answer = guarded.post("/", data={"token": TOKEN})
    cookie = answer.history[0].headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and "cret" not in cookie + str(answer.url)
    assert guarded.get(step(guarded)["card"]["review"]["photos"][0]).status_code == 200


def test_a_script_sends_the_token_as_a_bearer(flags):
    client = served(flags, token="secret")
    assert client.get("/export.csv", headers={"Authorization": "Bearer secret"}).status_code == 200


@pytest.mark.parametrize("token", [None, TOKEN])
def test_other_sites_pages_can_neither_read_nor_decide(flags, token):
    client = served(flags, token=token)
    client.post("/", data={"token": TOKEN})
    asked = {"moderator": "x", "action": "confirm", "key": step(client)["card"]["key"]}
    for headers in ({"Origin": "http://127.0.0.1:81"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert client.post("/step", json=asked, headers=headers).status_code == 403
        assert client.get("/export.csv", headers=headers).status_code == 403
    plain = client.post("/step", json=asked, headers={"Content-Type": "text/plain"})
    assert plain.status_code == 422 and step(client)["decided"] == 0


def test_without_a_token_only_this_machines_names_are_answered(flags):
    client = served(flags)
    hosts = ("localhost:1", "[::1]:1", "shop.test", "localhost.shop.test", "[")
    assert [client.get("/", headers={"Host": one}).status_code for one in hosts] == [200, 200, 400, 400, 400]


def test_a_long_body_is_not_read(guarded):
    assert guarded.post("/", data={"token": "x" * 30_000}).status_code == 413
    assert guarded.post("/", content=iter([b"token=x"])).status_code == 413


def test_it_stays_on_loopback_unless_it_has_a_token(flags, monkeypatch, capsys):
    monkeypatch.setattr("socket.create_server", lambda address, family: 1 / 0)  # so that nothing listens
    monkeypatch.delenv("MMREVIEW_TOKEN", raising=False)
    assert cli.main(["moderate", str(flags), "--host", "0.0.0.0"]) == 2
    assert "set MMREVIEW_TOKEN" in capsys.readouterr().err
    with pytest.raises(InputError, match="token is empty"):
        moderate(flags, host="0.0.0.0", token="")
    with pytest.raises(ZeroDivisionError):
        moderate(flags, host="0.0.0.0", token="secret")
