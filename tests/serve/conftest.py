import base64
import threading

import pytest

import mmreview
from mmreview.serve import launching
from tests.serve.calling import TOKEN


@pytest.fixture(scope="module")
def models(tiny_pipeline, tiny_bert, tiny_stars):
    return {"model": tiny_pipeline, "text_model": tiny_bert, "stars_model": tiny_stars}


@pytest.fixture(scope="module")
def url(models):
    with mmreview.launch_server(port=0, token=TOKEN, block=False, **models) as service:
        yield service.url


@pytest.fixture(scope="module")
def pizza(examples):
    return base64.b64encode((examples / "pizza.png").read_bytes()).decode()


@pytest.fixture
def gate(monkeypatch):
    """Holds the checks while `open` is clear, and notes each batch's size. The text "crash" breaks them."""

    class Gate:
        open, sizes = threading.Event(), []

    def held(runner, reviews, profile, real=launching.Runner.check_each):
        Gate.sizes.append(len(reviews))
        assert Gate.open.wait(120)
        for review in reviews:
            if "crash" in review.words:
                raise RuntimeError(review.words)
        return real(runner, reviews, profile)

    monkeypatch.setattr(launching.Runner, "check_each", held)
    Gate.open.set()
    yield Gate
    Gate.open.set()
