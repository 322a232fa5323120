"""A client of the service."""

import json
import time
import urllib.error
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

TOKEN = "open-sesame"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
LONG = "We ordered the large pizza on a wet Friday evening, and it came hot within twenty minutes of calling."


def call(url, path="/v1/check", body=None, headers=BEARER):
    """Like most clients, urllib sends all of a request before it reads the answer."""
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    request = urllib.request.Request(url + path, data, {"Content-Type": "application/json", **headers})
    try:
        response = urllib.request.urlopen(request, timeout=120)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        text = response.read().decode()
    return response.status, json.loads(text) if "json" in response.headers["Content-Type"] else text


def check(url, *reviews):
    status, answer = call(url, body={"reviews": reviews})
    assert status == 200, answer
    return answer["results"]


def metric(url, name, **labels):
    families = text_string_to_metric_families(call(url, "/metrics")[1])
    return sum(s.value for one in families for s in one.samples if (s.name, s.labels) == (name, labels))


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
