"""The demo and the report as a visitor meets them, in headless Chromium."""

import csv
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

import mmreview
from mmreview.cli import main
from tests.demo.waiting import reveal, settle

MARKUP = "<img src=x onerror=\"document.title='ran'\"> ${7*7} {{7}} <b>bold</b>"
PHONE = {"viewport": {"width": 375, "height": 740}, "color_scheme": "dark"}


@pytest.fixture(scope="module")
def demo(serve, tiny_pipeline):
    return serve(tiny_pipeline)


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


def test_the_default_model_tells_sauce_from_a_burger(serve, visit, default_pipeline, examples):
    page = visit(serve(default_pipeline).local_url)
    answer = check(page, "We came at noon. The sauce is too salty.", examples / "burger.png")
    expect(answer.locator("h2")).to_have_text("The text is about sauce, but the photo shows a burger.")
    expect(answer.locator("mark")).to_have_text("The sauce is too salty.")

    for example, verdict in {
        "A review that agrees": "The text and the photo are both about a pizza.",
        "A vague review": "The photo shows a cake, but the text says too little to check that.",
        "One wrong photo": "The text is about a burger, but photo 2 shows ice cream.",
        "Sauce against burger": "The text is about sauce, but the photo shows a burger.",
    }.items():
        page.get_by_role("button", name=example).click()
        expect(answer.locator("h2")).to_have_text(verdict)

    labels = reveal(page.get_by_role("button", name="Labels"), page.get_by_role("textbox", name="Labels"))
    labels.fill("ketchup sauce, hamburger, tea")
    page.get_by_role("button", name="Check the review").click()
    expect(answer.locator("h2")).to_contain_text("shows a hamburger")


def test_empty_input_and_a_broken_photo_get_a_plain_message(demo, visit, tmp_path):
    page = visit(demo.local_url)
    expect(check(page, " ")).to_contain_text("Write a review or add a photo first.")
    (tmp_path / "broken.jpg").write_bytes(b"no picture")
    expect(check(page, "Good", tmp_path / "broken.jpg")).to_contain_text("Photo 1: broken.jpg can't be read")


def test_a_heic_photo_scores_as_in_the_pipeline_and_markup_stays_text(
    demo, visit, tiny_pipeline, examples, tmp_path
):
    Image.open(examples / "pizza.png").save(tmp_path / "IMG_1.HEIC", format="HEIF")
    page = visit(demo.local_url, **PHONE)
    answer = check(page, MARKUP, tmp_path / "IMG_1.HEIC")
    expect(answer.locator("blockquote")).to_have_text(MARKUP)
    expected = tiny_pipeline({"text": MARKUP, "image": tmp_path / "IMG_1.HEIC"})
    figures = [f"{expected[key]:.2f}" for key in ("conflict", "conflictive_degree", "reliability")]
    expect(answer.locator(".measures b")).to_have_text(figures)
    assert decoded_widths(answer.locator("img"))[0] > 0
    assert page.title() == "mmreview" and fits_the_screen(page)


def test_two_visitors_browse_threshold_and_download_only_their_own_files(demo, visit, examples, tmp_path):
    (tmp_path / "reviews.csv").write_text("text,image\nA private remark,cake.png\n")
    first, second = visit(demo.local_url), visit(demo.local_url, **PHONE)
    rows = scan(first, examples / "reviews.csv", *examples.glob("*.png"))
    expect(rows).to_have_count(10)
    other_rows = scan(second, tmp_path / "reviews.csv")
    expect(other_rows).to_contain_text(["A private remark"])
    expect(other_rows).to_contain_text(["cake.png can't be read"])  # though the first visitor has one
    assert fits_the_screen(second)

    conflicts = [float(text) for text in rows.locator(".facts b").all_inner_texts()]
    assert conflicts == sorted(conflicts, reverse=True)
    first.get_by_role("button", name="Next").click()
    expect(first.locator("#listing h2")).to_contain_text("11 to 20 of 24")

    first.get_by_label("number input for Threshold").fill("0.03")
    expect(first.locator("#summary")).to_contain_text("Threshold 0.03")
    with first.expect_download() as download:
        settle(first.get_by_text("Download the results")).click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        results = list(csv.DictReader(file))
    assert [row["id"] for row in results] == [f"r{number}" for number in range(1, 25)]
    flagged = [row["status"] == "conflictive" for row in results]
    assert any(flagged) and flagged == [float(row["conflict"]) > 0.03 for row in results]
    expect(first.locator("[data-status=conflictive] b")).to_have_text(str(sum(flagged)))
    assert "private remark" not in first.content()


def test_the_server_is_on_loopback_and_keeps_its_files(demo, visit, tiny_model):
    assert demo.local_url.startswith("http://127.0.0.1:") and not demo.analytics_enabled
    page = visit(demo.local_url)
    assert page.request.get(f"{demo.local_url}gradio_api/file={tiny_model}/config.json").status == 403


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
    expect(page.locator("#users")).to_contain_text(MARKUP)
    expect(page.locator("#failures")).to_contain_text("no.png")
    assert decoded_widths(page.locator("img")) == [192, 192]
    assert page.title() == "mmreview report" and fits_the_screen(page)


def test_a_recommenders_folder_gives_a_stars_box_and_its_own_tab(serve, visit, tiny_bert, examples, tmp_path):
    folder = tmp_path / "fitted"
    mmreview.fit_recommender(
        examples / "reviews.csv", output=folder, text_encoder=str(tiny_bert), photos=False
    )
    page = visit(serve(folder).local_url)
    page.get_by_label("Stars").fill("4/5")
    answer = check(page, "")
    expect(answer.locator(".opinion").nth(1)).to_contain_text(re.compile(r"Rating\s+positive"))
    expect(page.locator(".mm-photos")).to_have_count(0)
    page.get_by_label("Stars").fill("7")
    expect(check(page, "Good")).to_contain_text("not on the scale of 1 to 5")
    page.get_by_role("tab", name="Recommend").click()
    expect(page.get_by_label("User", exact=True)).to_have_value("u1")
