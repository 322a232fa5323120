"""JSON that would swell when it is parsed."""

import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmreview.serve import schemas
from mmreview.serve.bodies import ValueCounter
from tests.serve.calling import call, check

TEXTS = st.text('"\\,[{é', max_size=6)
VALUES = st.recursive(TEXTS | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner))
MANY = 1_000_000


def marks(value):
    if not isinstance(value, list | dict):
        return 0
    return max(1, len(value)) + sum(map(marks, value.values() if isinstance(value, dict) else value))


@pytest.mark.slow
@given(st.lists(VALUES, min_size=2), st.integers(1, 9))
def test_values_are_counted_wherever_the_chunks_end(value, size):
    body, counter = json.dumps(value, ensure_ascii=False).encode(), ValueCounter()
    for start in range(0, len(body), size):
        counter.add(body[start : start + size])
    assert counter.count == marks(value)


def keys(count):
    return b",".join(b'"%d":0' % number for number in range(count))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("write", "code"),
    [
        pytest.param(lambda: b'{"reviews":[%s{}]}' % (b"{}," * MANY), 422, id="empty reviews"),
        pytest.param(lambda: b'{"reviews":[{"image":[%s""]}]}' % (b'"ab",' * MANY), 422, id="photos"),
        pytest.param(lambda: b'{"reviews":[{"tags":[%s0]}]}' % (b"[]," * MANY), 422, id="an unknown key"),
        pytest.param(lambda: b'{"reviews":[{%s}]}' % keys(MANY), 422, id="a review's keys"),
        pytest.param(lambda: b"{%s}" % keys(schemas.MAX_VALUES - 1), 422, id="the body's keys"),
        pytest.param(lambda: b"[" * MANY, 422, id="very deep"),
        pytest.param(lambda: b"[" * (schemas.MAX_VALUES - 1), 400, id="deep"),
        pytest.param(lambda: ('["\u2200",' + "{}," * MANY + "0]").encode("utf-16"), 400, id="UTF-16"),
    ],
)
def test_a_body_that_would_swell_is_refused_in_little_memory(url, write, code):
    body = write()
    tracemalloc.start()
    try:
        assert call(url, body=body)[0] == code
        assert tracemalloc.get_traced_memory()[1] < 25_000_000
    finally:
        tracemalloc.stop()


def test_punctuation_in_a_text_and_a_shops_own_keys_are_taken(url):
    review = {"note": '\\"[{,' * schemas.MAX_VALUES, "vector": [0.5] * 768}
    assert check(url, review)[0]["ignored"] == ["note", "vector"]
