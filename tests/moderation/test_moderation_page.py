"""The page in a real browser."""

import contextlib
import re
import shutil
import threading

import pytest
import uvicorn
from playwright.sync_api import expect

from mmreview import forget, learn, read_table, write_table
from mmreview.data.listening import listen, url_of
from tests.demo.conftest import browser  # noqa: F401
from tests.moderation.audits import reviews
from tests.moderation.browsers import give_name, press, running
from tests.moderation.queues import served

PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
LAST_CARD = "#check=reuse&item=kettle"


@contextlib.contextmanager
def serving(client):
    """A server in this process, which starts sooner than the command."""
    listener = listen("127.0.0.1", [0], None)
    server = uvicorn.Server(uvicorn.Config(client.app, ws="none", lifespan="off", log_config=None))
    (thread := threading.Thread(target=server.run, args=([listener],))).start()
    yield f"{url_of(listener)}/"
    server.should_exit = server.force_exit = True
    thread.join()


@pytest.fixture
def address(flags):
    with serving(served(flags)) as address:
        yield address


@pytest.fixture
def visit(browser):  # noqa: F811
    """Opens an address in a new browser, whose clock can be moved on. A script's error fails the test."""
    contexts, errors = [], []

    def open_page(address, who="ana", **options):
        contexts.append(context := browser.new_context(**options))
        context.on("weberror", lambda error: errors.append(error.error))
        context.clock.install()
        (page := context.new_page()).goto(address)
        return give_name(page, who) if who else page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


def expect_decided(page, count):
    expect(page.locator("#count")).to_have_text(re.compile(f"^{count} of"))


def expect_notice(page, text):
    expect(page.get_by_role("status")).to_contain_text(text)


def poll(page):
    page.clock.fast_forward(3000)


def hold_polls(page):
    """So that it does not learn what others do before its moderator decides."""
    page.route("**/step", lambda one: one.request.post_data_json["action"] == "show" or one.continue_())


def test_a_moderators_work_survives_a_reload_and_a_kill(visit, flags, tmp_path):
    with running(flags) as (process, address):
        page = visit(address)
        review = page.locator("#review")
        expect(review).to_contain_text("Review number 3 <b>é</b>")
        expect(review).to_contain_text("A kettle")
        expect(page.locator("#reason")).to_have_text("The text is repeated in review r8.")
        expect(review.get_by_role("img")).not_to_have_js_property("naturalWidth", 0)

        press(page, "d")
        expect_decided(page, 1)
        page.reload()
        press(page, "u")
        expect(review).to_contain_text("Review number 3")
        press(page, "c")
        expect_decided(page, 1)
        with page.expect_download() as download:
            page.get_by_role("link", name="csv").click()
        assert download.value.suggested_filename == "flags-decided.csv"
        download.value.save_as(saved := tmp_path / "decided.csv")
        assert [(row["id"], row["decided_by"]) for row in read_table(saved) if row["decision"]] == [
            ("r3", "ana")
        ]

        process.kill(), process.wait()
        shown = review.text_content()
        press(page, "c")
        expect_notice(page, "Not saved")
        assert review.text_content() == shown and learn(flags).flags.decided == 1


def test_nothing_is_decided_without_a_name_which_is_asked_once_and_can_be_changed(visit, address, flags):
    page = visit(address, None)
    page.keyboard.type(" \n")
    expect(page.locator("#confirm")).to_be_hidden()
    give_name(page, "Dusc <b>")
    (second := page.context.new_page()).goto(address)
    second.get_by_role("button", name="Dusc <b>").click()
    give_name(second, "bo")
    press(second, "c")
    expect_decided(second, 1)
    second.locator("#to-record").click()
    expect(second.locator("#found li")).to_have_text([re.compile("Confirmed by .bo")])


def test_two_moderators_on_the_last_card_are_told_and_undone_means_undecided(visit, address, flags):
    ana, bo = visit(address + LAST_CARD), visit(address + LAST_CARD, "bo")
    poll(ana)
    expect(bo.locator("#company")).to_contain_text("ana")
    expect(ana.locator("#company")).to_contain_text("bo")
    hold_polls(bo)
    press(ana, "c")
    expect_decided(ana, 1)
    press(bo, "d")
    expect_notice(bo, "Not saved. ana confirmed")
    expect(bo.locator("#undo")).to_be_disabled()
    press(ana, "u")
    expect_notice(ana, "Undone.")
    expect_decided(ana, 0)
    bo.get_by_role("button", name="See its history").click()
    expect(bo.locator(".history .badge")).to_have_text(["Confirmed", "Taken back"])


def test_a_duplicated_tab_can_neither_overwrite_nor_undo_the_others_decision(visit, address, flags):
    first = visit(address)
    press(first, "c")
    expect_decided(first, 1)
    with first.expect_popup() as opened:  # As a duplicate does, it starts with a copy of the tab's storage.
        first.evaluate("open(location.href)")
    second = opened.value
    expect_decided(second, 1)
    expect(second.locator("#undo")).to_be_disabled()
    assert first.locator("#review").text_content() != second.locator("#review").text_content()

    for page in (first, second):
        page.get_by_label("Check").select_option("stars")
        page.get_by_label("Item").select_option("socks")
        expect(page.locator("#review")).to_contain_text("lost.png")
    expect(second.locator("#company")).to_contain_text("you, in another tab")
    hold_polls(second)
    press(first, "c")
    expect_notice(first, "Confirmed.")
    press(second, "d")
    expect_notice(second, "Not saved. ana confirmed")
    assert learn(flags).flags.confirmed == 2


def test_a_double_tap_decides_one_review(visit, address, flags):
    phone = visit(f"{address}#check=stars", **PHONE)
    expect(phone.locator("#undo")).to_be_in_viewport(ratio=1)
    assert phone.evaluate("document.documentElement.scrollWidth") == 360
    expect(phone.locator("#dismiss")).to_be_enabled()
    phone.clock.pause_at(phone.evaluate("Date.now()") / 1000 + 1)
    box, decisions = phone.locator("#dismiss").bounding_box(), []
    phone.on("request", lambda one: one.method == "POST" and decisions.append(one.post_data_json["action"]))
    for _ in range(2):
        phone.touchscreen.tap(box["x"] + 20, box["y"] + 20)
        expect_decided(phone, 1)
        phone.clock.run_for(300)
    phone.locator("#to-record").tap()
    expect(phone.locator("#found li")).to_have_count(1)
    assert decisions.count("dismiss") == 1


def test_a_hung_server_and_a_failed_export_are_reported(visit, address, flags):
    page, held = visit(address), []
    page.route("**/step", lambda route: held.append(route))
    press(page, "c")
    page.clock.fast_forward(1000)
    expect_notice(page, "Waiting for the server")
    page.clock.fast_forward(10_000)
    expect_notice(page, "Not saved, as far as is known. The server has not answered in 10 seconds")
    page.unroute("**/step")
    press(page, "c")
    expect_decided(page, 1)

    flags.unlink()
    page.get_by_role("link", name="xlsx").click()
    expect_notice(page, re.compile("The export failed.*flags.csv"))


def test_keys_work_on_a_cyrillic_layout_and_never_while_typing(visit, address, flags):
    page = visit(address)
    keyboard = page.context.new_cdp_session(page)

    def strike(key, code):
        expect(page.locator("#confirm")).to_be_enabled()
        keyboard.send("Input.dispatchKeyEvent", {"type": "keyDown", "key": key, "code": code, "text": key})

    strike("j", "KeyC")  # Dvorak
    strike("т", "KeyN")
    strike("с", "KeyC"), strike("d", "KeyD")
    page.keyboard.press("Enter")
    strike("в", "KeyD")
    expect_notice(page, "Dismissed.")
    expect(page.locator("#note")).to_have_value("")
    page.locator("#to-record").click()
    expect(page.locator("#found blockquote")).to_have_text("сd")
    page.locator("#id").press_sequentially("cud", delay=200)
    page.locator("#id").blur()
    page.keyboard.press("c")
    page.locator("#to-record").click()
    expect(page.locator("#found li")).to_have_count(1)


def test_a_decision_is_found_by_id_and_corrected(visit, address, flags):
    ana = visit(address)
    press(ana, "c")
    expect_decided(ana, 1)
    bo = visit(address, "bo", **PHONE)
    bo.locator("#to-record").tap()
    bo.get_by_label("Review id").fill("r3")
    bo.get_by_role("button", name="Find").tap()
    bo.locator(".matter").get_by_label("Note").fill("Appeal <i>upheld</i>")
    bo.locator(".matter .row .dismiss").tap()
    expect(bo.locator(".history li")).to_contain_text(["ana", "Appeal <i>upheld</i>"])
    assert bo.evaluate("document.documentElement.scrollWidth") == 360
    press(ana, "u")
    expect_notice(ana, "Nothing was undone. bo dismissed")
    assert (learn(flags).flags.decided, learn(flags).flags.confirmed) == (1, 0)


def test_a_review_is_marked_by_keyboard_and_notes_are_reached_by_their_code(visit, teashop):
    with serving(served(store=teashop())) as address:
        page = visit(address, **PHONE)
        marks = page.locator("#marks span")
        press(page, "m")
        page.keyboard.type("Cold cup\n")
        expect(marks).to_have_text(["Marked “cold-cup” by ana"])
        page.keyboard.type("mrival")
        expect(page.locator("#codes option").first).to_have_text("cold-cup")
        page.keyboard.press("Shift+Enter")
        expect(marks).to_contain_text(["cold-cup", "not rival"])
        press(page, "u")
        expect(marks).to_have_count(1)
        expect(page.locator("#question")).to_have_text("Does it claim a cure?")
        expect(page.locator("#count")).to_have_text("0 of 1 decided")
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        page.locator("[name=code]").select_option(label="rival (1)")
        expect(page.locator("#reason")).to_contain_text('"Acme"')
        press(page, "c")
        expect_decided(page, 1)
        page.locator("#to-record").tap()
        page.get_by_role("button", name="Review rival").tap()
        page.locator("#found").get_by_label("Mark with a code").fill("cold-cup")
        page.locator("#found").get_by_role("button", name="Not this").tap()
        expect(page.locator(".history .badge")).to_have_text(["Marked", "Not this code"])


def test_an_open_page_follows_new_flags_and_what_others_decide(visit, address, flags):
    page = visit(f"{address}#item=toaster")
    expect(page.get_by_text("Nothing is left")).to_be_visible()
    toaster = reviews()[0] | {"id": "r9", "item": "toaster", "item_title": "A toaster", "row": 9}
    write_table([*reviews(), toaster], flags)
    poll(page)
    expect(page.locator("#review")).to_contain_text("Review r9")
    expect(page.get_by_label("Item").locator(":checked")).to_have_text("A toaster (1)")
    write_table([*reviews(), toaster | {"decision": "dismiss"}], flags)
    poll(page)
    expect_notice(page, "in flags.csv, dismissed")
    expect(page.locator("#card")).to_be_hidden()


def test_an_erased_review_leaves_an_open_page(visit, address, flags):
    write_table([reviews()[2] | {"id": "v", "user": "vera", "row": 1}], flags)
    page = visit(address)
    expect(page.locator("#review")).to_contain_text("by vera")
    forget("vera", store=f"{flags}.store")
    poll(page)
    expect_notice(page, "has been erased")
    assert "vera" not in page.content()


def test_a_team_signs_in_over_plain_http(browser, flags):  # noqa: F811
    """Under a name, which only this browser knows, loopback is as little trusted as a shop's network."""
    rules = "--host-resolver-rules=MAP shop.test 127.0.0.1, MAP * ~NOTFOUND"
    options = {"executable_path": shutil.which("chromium"), "args": [rules, "--no-proxy-server"]}
    with (
        running(flags, MMREVIEW_TOKEN="s3cret") as (_, address),
        browser.browser_type.launch(**options) as own,
    ):
        page, asked = own.new_page(), []
        page.on("request", lambda request: asked.append(f"{request.url} {request.headers}"))
        page.goto(address.replace("127.0.0.1", "shop.test"))
        for token in ("wrong", "s3cret"):
            page.get_by_label("Token").fill(token)
            page.get_by_role("button", name="Sign in").click()
        give_name(page, "ana")
        expect(page.locator("#review").get_by_role("img")).not_to_have_js_property("naturalWidth", 0)
        press(page, "c")
        expect_decided(page, 1)
        with page.expect_download():
            page.get_by_role("link", name="csv").click()
        assert not page.evaluate("isSecureContext") and "s3cret" not in str(asked)
