"""The demo and the report as a visitor meets them, in headless Chromium."""

import csv
import os
import re
import signal
import threading
from pathlib import Path
from types import SimpleNamespace

import pillow_heif
import pytest
from PIL import Image
from playwright.sync_api import expect

import mmreview
from mmreview.cli import main
from mmreview.demo.visits import Visit
from tests.demo.waiting import reveal, settle, until

MARKUP = "<img src=x onerror=\"document.title='ran'\"> ${7*7} {{7}} <b>bold</b>"
PHONE = {
    "viewport": {"width": 375, "height": 740},
    "color_scheme": "dark",
    "has_touch": True,
    "is_mobile": True,
}


@pytest.fixture(scope="module")
def demo(serve, tiny_pipeline, tiny_bert, tiny_stars, tmp_path_factory):
    """It looks for old uploads every second, and keeps all of them under its `folders`."""
    folder = tmp_path_factory.mktemp("uploads")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mmreview.demo.desks.SWEEP_SECONDS", 1)
        patch.setattr("tempfile.tempdir", str(folder))
        demo = serve(tiny_pipeline, text_model=tiny_bert, stars_model=tiny_stars)
    demo.folders = [folder, Path(demo.GRADIO_CACHE)]
    return demo


def copies(folders, name):
    return [root for folder in folders for root, _, files in os.walk(folder) if name in files]


def check(page, text, *photos):
    page.get_by_label("Review", exact=True).fill(text)
    if photos:
        page.locator(".mm-photos input[type=file]").set_input_files(photos)
        expect(page.locator(".mm-photos .gallery-item")).to_have_count(len(photos))
    page.get_by_role("button", name="Check the review").click()
    return page.locator("#answer")


def scan(page, *files):
    reveal(page.get_by_role("tab", name="A file"), page.locator("#files"))
    page.locator("#files input[type=file]").set_input_files(files)
    expect(page.locator("#files .file-preview tr")).to_have_count(len(files))
    page.get_by_role("button", name="Scan the file").click()
    return page.locator("#listing .review")


def fits_the_screen(page):
    """Waits for the layout, and raises if it stays too wide."""
    return page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth").json_value()


def decoded_widths(images):
    return images.evaluate_all(
        "all => Promise.all(all.map(one => one.decode().then(() => one.naturalWidth)))"
    )


def luminance(colour):
    """As WCAG's contrast ratio takes it, with its 0.05 for flare."""
    shares = (int(value) / 255 for value in re.findall(r"\d+", colour))
    red, green, blue = (one / 12.92 if one <= 0.04045 else ((one + 0.055) / 1.055) ** 2.4 for one in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05


def test_the_default_model_tells_sauce_from_a_burger(serve, visit, default_pipeline, examples):
    page = visit(serve(default_pipeline).local_url)
    answer = check(page, "We came at noon. The sauce is too salty.", examples / "burger.png")
    expect(answer.locator("h2")).to_have_text("The text is about sauce, but the photo shows a burger.")
    expect(answer.locator("mark")).to_have_text("The sauce is too salty.")

    for example, verdict in {
        "A review that agrees": "The text and the photo are both about a pizza.",
        "A vague review": "The photo shows a cake, but it is unclear from the text what is reviewed.",
        "One wrong photo": "The text is about a burger, but photo 2 shows ice cream.",
        "Sauce against burger": "The text is about sauce, but the photo shows a burger.",
    }.items():
        page.get_by_role("button", name=example).click()
        expect(answer.locator("h2")).to_have_text(verdict)

    labels = reveal(page.get_by_role("button", name="Labels"), page.get_by_role("textbox", name="Labels"))
    labels.fill("Products")
    page.get_by_role("button", name="Check the review").click()
    expect(answer.locator("h2")).to_have_text("The photo does not match the text.")
    labels.fill("sauce, burger, tea")
    page.get_by_role("button", name="Check the review").click()
    expect(answer.locator("h2")).to_contain_text("shows a burger")


def test_empty_input_and_a_broken_photo_get_a_plain_message(demo, visit, tmp_path):
    page = visit(demo.local_url)
    expect(check(page, " ")).to_contain_text("Write a review or add a photo first.")
    (tmp_path / "broken.jpg").write_bytes(b"no picture")
    expect(check(page, "Good", tmp_path / "broken.jpg")).to_contain_text("Photo 1: broken.jpg can't be read")


def test_a_heic_photo_scores_as_in_an_audit_and_markup_stays_text(demo, visit, models, examples, tmp_path):
    pillow_heif.from_pillow(Image.open(examples / "pizza.png")).save(tmp_path / "IMG_1.HEIC")
    page = visit(demo.local_url, **PHONE)
    answer = check(page, MARKUP, tmp_path / "IMG_1.HEIC")
    expect(answer.locator("blockquote")).to_have_text(MARKUP)
    [row] = mmreview.audit(
        mmreview.read_table([{"text": MARKUP, "image": "IMG_1.HEIC"}], image_folder=tmp_path), models=models
    )
    expect(answer.locator(".score b")).to_have_text(f"{row['conflict']:.2f}")
    assert decoded_widths(answer.locator("img"))[0] > 0
    assert page.title() == "mmreview" and fits_the_screen(page)


def test_two_visitors_browse_threshold_and_download_only_their_own_files(demo, visit, examples, tmp_path):
    (tmp_path / "reviews.csv").write_text("text,image\nA private remark,cake.png\n")
    first, second = visit(demo.local_url), visit(demo.local_url, **PHONE)
    rows = scan(first, examples / "reviews.csv", *examples.glob("*.png"))
    expect(rows).to_have_count(10)
    other_rows = scan(second, tmp_path / "reviews.csv")
    expect(other_rows).to_contain_text(["A private remark"])
    expect(other_rows).to_contain_text(
        ["cake.png is not among the uploaded files"]
    )  # though the first visitor has one
    assert fits_the_screen(second)

    conflicts = [float(text) for text in rows.locator(".facts b").all_inner_texts()]
    assert conflicts == sorted(conflicts, reverse=True)
    first.get_by_role("button", name="Next").click()
    expect(first.locator("#listing h2")).to_contain_text("11 to 20 of 24")

    first.get_by_label("number input for Threshold").fill("0.03")
    with first.expect_download() as download:  # at once, before the page has the new threshold's rows
        first.get_by_text("Download the results").click()
    expect(first.locator("#summary")).to_contain_text("Threshold 0.03")
    expect(first.locator("#checks [data-check] b")).to_have_text(
        ["Photo", "Stars", "Listing", "Reuse", "Content"]
    )
    with download.value.path().open(encoding="utf-8-sig") as file:
        results = list(csv.DictReader(file))
    assert [row["id"] for row in results] == [f"r{number}" for number in range(1, 25)]
    flagged = [row["status"] == "conflictive" for row in results]
    assert any(flagged) and flagged == [float(row["conflict"]) > 0.03 for row in results]
    expect(first.locator("[data-status=conflictive] b")).to_have_text(str(sum(flagged)))
    assert "private remark" not in first.content()
    with first.expect_download() as download:
        first.get_by_text("Download as xlsx").click()
    assert download.value.suggested_filename == "scanned-reviews.xlsx"


def test_on_a_phone_a_verdict_is_in_view_for_as_long_as_it_is_true(demo, visit, examples):
    page = visit(demo.local_url, **PHONE)
    answer, photos = check(page, "Good", examples / "cake.png"), page.locator(".mm-photos")
    verdict, button = answer.locator("h2"), page.get_by_role("button", name="Check the review")
    remove = photos.get_by_role("button", name="Delete image")

    def add_a_photo():
        photos.locator(".thumbnail-item").tap()
        with page.expect_file_chooser() as chooser:
            settle(photos.get_by_label("Click to upload or drop files")).tap()
        chooser.value.set_files(examples / "room.png")
        expect(remove).to_have_count(2)

    expect(remove).to_have_css("opacity", "1")
    add, clear = (photos.get_by_label(name).bounding_box() for name in ("Click to upload or drop", "Clear"))
    assert min(box[side] for box in (add, clear, remove.bounding_box()) for side in ("width", "height")) >= 44
    assert clear["x"] - add["x"] - add["width"] >= 8
    for change in (
        lambda: page.get_by_label("Review", exact=True).fill("Bad"),
        add_a_photo,
        lambda: remove.last.tap(),
    ):
        expect(verdict).to_be_in_viewport()
        change()
        expect(answer).to_contain_text("The verdict appears here.")
        button.tap()
    expect(answer.locator("img")).to_have_count(1)
    page.get_by_role("button", name="Clear", exact=True).last.tap()
    expect(answer).to_contain_text("The verdict appears here.")


def test_a_review_cannot_be_checked_until_its_upload_has_ended(demo, visit, examples):
    page, held = visit(demo.local_url), []
    page.route(re.compile(r"/upload\b"), lambda route: held.append(route))
    button = page.get_by_role("button", name="Check the review")
    page.get_by_label("Review", exact=True).fill("Good")
    for name, end, photos in (("cake", "continue_", 1), ("room", "continue_", 2), ("salad", "abort", 2)):
        page.locator(".mm-photos input[type=file]").set_input_files(examples / f"{name}.png")
        until(lambda: settle(button) and held)
        expect(button).to_be_disabled()
        getattr(held.pop(), end)()
        button.click()
        expect(page.locator("#answer img")).to_have_count(photos)


def test_every_buttons_words_have_contrast_in_light_and_dark(demo, visit):
    page = visit(demo.local_url)
    colours = """buttons => buttons.filter(one => one.innerText.trim()).map(one => {
        let under = one;
        while (getComputedStyle(under).backgroundColor.startsWith("rgba")) under = under.parentElement;
        return [one.innerText, getComputedStyle(one).color, getComputedStyle(under).backgroundColor];
    })"""
    page.add_style_tag(content="* { transition: none !important; }")
    for dark in (False, True):
        page.evaluate("dark => document.body.classList.toggle('dark', dark)", dark)
        found = page.locator("button:visible").evaluate_all(colours)
        ratios = {words: max(map(luminance, pair)) / min(map(luminance, pair)) for words, *pair in found}
        assert "Check the review" in ratios and min(ratios.values()) >= 4.5, ratios


def test_the_form_outlasts_a_dropped_connection(demo, visit, examples):
    page = visit(demo.local_url)
    expect(check(page, "Good cake", examples / "cake.png").locator("h2")).to_be_visible()
    page.get_by_label("Stars").fill("4")
    page.context.set_offline(True)
    page.get_by_role("button", name="Check the review").click()
    expect(page.get_by_text("Connection to the server was lost")).to_be_visible()
    with page.expect_event("load"):
        page.context.set_offline(False)
    expect(page.get_by_label("Review", exact=True)).to_have_value("Good cake")
    expect(settle(page.get_by_label("Stars"))).to_have_value("4")
    page.get_by_role("button", name="Check the review").click()
    expect(page.locator("#answer img")).to_have_count(1)


def test_an_upload_is_refused_past_a_limit_and_deleted_after_an_hour(demo, visit, tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(100_000_001)
    (tmp_path / "long.csv").write_text("text\n" + "Good\n" * 2001)
    (tmp_path / "hourly.csv").write_text("text\nGood\n")
    page = visit(demo.local_url)
    reveal(page.get_by_role("tab", name="A file"), page.locator("#files"))
    page.locator("#files input[type=file]").set_input_files(tmp_path / "huge.csv")
    expect(page.locator(".toast-body")).to_contain_text(re.compile("size", re.IGNORECASE))
    assert copies(demo.folders, "huge.csv") == []
    page = visit(demo.local_url)
    scan(page, tmp_path / "long.csv")
    expect(page.locator("#summary")).to_contain_text("more than 2,000 rows")
    page.locator("#files").get_by_role("button", name="Clear").click()
    expect(page.locator("#summary")).to_contain_text("Upload a table of reviews")
    expect(scan(page, tmp_path / "hourly.csv")).to_have_count(1)
    with page.expect_download() as download:
        settle(page.get_by_text("Download the results")).click()
    assert len(copies(demo.folders, "hourly.csv")) == 2 and page.request.get(download.value.url).ok

    with monkeypatch.context() as patch:
        patch.setattr("mmreview.demo.desks.KEPT_SECONDS", 0)
        until(lambda: not any(copies(demo.folders, name) for name in ("hourly.csv", "scanned-hourly.csv")))
    assert not page.request.get(download.value.url).ok
    page.get_by_text("Download the results").click()
    expect(page.locator("#summary")).to_contain_text("The upload has expired")
    expect(page.locator("#files .file-preview tr")).to_have_count(0)
    expect(scan(page, tmp_path / "hourly.csv")).to_have_count(1)


def test_a_new_upload_gets_neither_the_options_nor_the_late_results_of_the_last(
    demo, visit, tmp_path, monkeypatch
):
    (tmp_path / "old.csv").write_text("text,other\nGood,Crème\n", encoding="cp1252")
    (tmp_path / "new.csv").write_text("text,other\nBrûlée,Good\n", encoding="utf-8")
    page, scanned, go_on, real = visit(demo.local_url), [], threading.Event(), Visit.of
    summary = page.locator("#summary")

    def held(*arguments):
        scanned.append(real(*arguments))
        go_on.wait(120)
        return scanned[-1]

    monkeypatch.setattr(Visit, "of", held)
    rows = scan(page, tmp_path / "old.csv")
    expect(summary).to_contain_text("choose its encoding under Table options")
    for label, option, shown in (("Encoding", "cp1252", "text"), ("Column for text", "other", "other")):
        settle(page.get_by_label(label, exact=True).first).click()
        page.get_by_role("option", name=option, exact=True).click()
        expect(summary.locator(".taken")).to_contain_text(f"text: {shown}")
    page.get_by_role("button", name="Scan the file").click()
    until(lambda: settle(summary) and scanned)
    page.locator("#files").get_by_role("button", name="Clear").click()
    page.locator("#files input[type=file]").set_input_files(tmp_path / "new.csv")
    expect(summary.locator(".taken")).to_contain_text("new.csv")
    go_on.set()
    until(lambda: not Path(scanned[0].folder.name).exists())
    expect(settle(summary).locator(".tiles")).to_have_count(0)
    page.get_by_role("button", name="Scan the file").click()
    expect(rows.locator("blockquote")).to_have_text(["Brûlée"])
    assert copies(demo.folders, "old.csv") == []


@pytest.mark.models
def test_sigterm_deletes_the_uploads_and_the_results(visit, tiny_pipeline, tmp_path, monkeypatch, capsys):
    """The visitor acts where the command would first sleep, as the signal goes to the main thread."""
    (tmp_path / "last.csv").write_text("text\nGood\n")
    (kept := tmp_path / "kept").mkdir()
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(kept))
    monkeypatch.setattr("tempfile.tempdir", str(kept))
    usual = signal.getsignal(signal.SIGTERM)

    def scan_and_stop(seconds):
        url = re.search(r"http\S+", capsys.readouterr().out)[0]
        expect(scan(page := visit(url), tmp_path / "last.csv")).to_have_count(1)
        with page.expect_download():
            settle(page.get_by_text("Download the results")).click()
        assert len(copies([kept], "last.csv")) == 2 and signal.getsignal(signal.SIGTERM) != usual
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr("mmreview.demo.server.time", SimpleNamespace(sleep=scan_and_stop))
    assert not mmreview.launch_demo(tiny_pipeline).is_running
    assert not [*kept.rglob("*last.csv"), *kept.rglob("*.store")]
    assert signal.getsignal(signal.SIGTERM) == usual


def test_the_server_is_on_loopback_and_keeps_its_files(demo, visit, tiny_model):
    assert demo.local_url.startswith("http://127.0.0.1:") and not demo.analytics_enabled
    page = visit(demo.local_url)
    assert page.request.get(f"{demo.local_url}gradio_api/file={tiny_model}/config.json").status == 403
    (left := Path(demo.GRADIO_CACHE, "of-a-killed-demo.csv")).write_text("text\nGood\n")
    assert page.request.get(f"{demo.local_url}gradio_api/file={left}").status == 403
    assert page.request.get(f"{demo.local_url}gradio_api/deep_link?session_hash=a").status == 404


def test_a_report_opens_alone_with_thumbnails_and_escaped_text(visit, tiny_model, examples, tmp_path):
    with (tmp_path / "in.csv").open("w", newline="") as file:
        rows = [(MARKUP, MARKUP, "burger.png"), ("u2", "Good " * 300, "receipt.png"), ("u2", "Ok", "no.png")]
        csv.writer(file).writerows([("user", "text", "image"), *rows])
    report = tmp_path / "report.html"
    options = ["--model", tiny_model, "--image-folder", examples, "--threshold", 0, "--report", report]
    assert main(list(map(str, ["scan", tmp_path / "in.csv", "-o", tmp_path / "out.csv", *options]))) == 0

    page = visit(report.as_uri(), **PHONE)
    expect(page.locator("h1")).to_have_text("2 of 3 reviews have parts that disagree")
    expect(page.locator("#worst")).to_contain_text(MARKUP)
    expect(page.locator("#users")).to_contain_text("No account has clearly more flags")
    expect(page.locator("#failures")).to_contain_text("no.png")
    assert decoded_widths(page.locator("img")) == [192, 192]
    assert page.title() == "mmreview report" and fits_the_screen(page)


@pytest.mark.models
def test_an_audits_report_shows_copies_side_by_side_and_the_files_numbers(visit, examples, tmp_path):
    photos = {MARKUP: "pizza.png", "u2": "pizza-copy.jpg", "u3": "cake.png", "u4": "no.png"}
    rows = [
        {"id": f"r-{user}", "user": user, "item": MARKUP, "image": photo} for user, photo in photos.items()
    ]
    report = tmp_path / "report.html"
    mmreview.audit(mmreview.read_table(rows, image_folder=examples), report=report)

    page = visit(report.as_uri(), **PHONE)
    expect(page.locator("h1")).to_have_text("2 of 4 reviews have a conflict")
    expect(page.locator("[data-check=reuse] .figure")).to_have_text(["2", "1", "0", "1"])
    expect(page.locator("#checks")).to_contain_text("Photo needs a column text")
    for names in (page.locator(".tiles .badge"), page.locator("#checks th.figure")):
        expect(names).to_have_text(["Conflictive", "No conflict found", "Cannot tell", "Error"])
    expect(page.locator("#items")).to_contain_text("No listing has clearly more flags")
    expect(page.locator("#worst")).to_contain_text("Id r-u2")
    expect(page.locator("[data-status=error] b")).to_have_text("1")
    expect(page.locator("#failures td.figure")).to_have_text(["4"])
    first, second = (photo.bounding_box() for photo in page.locator("#copies img").all())
    assert first["y"] == second["y"] and fits_the_screen(page)


@pytest.mark.models
def test_a_recommenders_folder_gives_a_stars_box_and_its_own_tab(serve, visit, tiny_bert, examples, tmp_path):
    folder = tmp_path / "fitted"
    mmreview.fit_recommender(
        examples / "reviews.csv", output=folder, text_encoder=str(tiny_bert), photos=False
    )
    page = visit(serve(folder).local_url)
    page.get_by_label("Stars").fill("4/5")
    answer = check(page, "")
    expect(answer.locator(".opinion").nth(1)).to_contain_text(re.compile(r"4-star rating\s+positive"))
    expect(page.locator(".mm-photos")).to_have_count(0)
    page.get_by_label("Stars").fill("7")
    expect(check(page, "Good")).to_contain_text('from 1 to 5, not "7"')
    page.get_by_role("tab", name="Recommend").click()
    expect(page.get_by_label("User", exact=True)).to_have_value("u1")
