import contextlib

import pytest
from playwright.sync_api import expect, sync_playwright

import mmreview
from mmreview.demo.desks import Desks
from tests.demo.waiting import settle


@pytest.fixture(scope="module")
def browser(chromium):
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        quiet = [
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-smooth-scrolling",
        ]
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def visit(browser):
    """Opens an address as a new visitor. A request to anywhere else is stopped, and fails the test."""
    contexts, outside = [], []

    def open_page(url, **options):
        contexts.append(browser.new_context(**options))
        contexts[-1].set_default_timeout(60_000)
        contexts[-1].route(
            lambda address: not address.startswith(url),
            lambda route: (outside.append(route.request.url), route.abort()),
        )
        page = contexts[-1].new_page()
        page.goto(url)
        if url.startswith("http"):
            settle(page.get_by_role("button", name="Check the review"))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert outside == []


@pytest.fixture(scope="session")
def models(tiny_pipeline, tiny_bert, tiny_stars):
    return mmreview.Models(tiny_pipeline, text_model=tiny_bert, stars_model=tiny_stars, cache=False)


@pytest.fixture
def desks(tmp_path_factory):
    with contextlib.closing(Desks(tmp_path_factory.mktemp("desks"))) as desks:
        yield desks


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    """Starts a demo on loopback, and gives it."""
    demos = []

    def start(model, **options):
        demos.append(mmreview.launch_demo(model, block=False, **options))
        return demos[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADIO_TEMP_DIR", str(tmp_path_factory.mktemp("gradio")))
        yield start
        for demo in demos:
            demo.close()
