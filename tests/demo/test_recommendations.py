"""The recommendations tab, in headless Chromium."""

import pytest
from playwright.sync_api import expect

import mmreview
from mmreview.demo.app import build_demo
from tests.demo.waiting import reveal, settle

MARKUP = "<b>${7*7}</b>"


def choose(page, label, name):
    page.get_by_label(label, exact=True).fill(name)
    page.get_by_label(label, exact=True).press("Enter")


def test_a_fitted_folder_checks_stars_and_recommends(serve, visit, examples, tmp_path):
    liar = {"user": "liar", "item": MARKUP, "rating": 5, "text": "Terrible, it broke after a day."}
    mmreview.fit_recommender([*mmreview.read_table(examples / "reviews.csv"), liar], tmp_path, photos=False)
    page = visit(serve(tmp_path).local_url)
    reveal(page.get_by_role("tab", name="Recommend"), page.get_by_label("User", exact=True))
    expect(page.locator("#for-user")).to_contain_text("Because of")
    choose(page, "User", "liar")
    expect(page.locator("#for-user tr", has_text="unreliable")).to_contain_text(MARKUP)
    choose(page, "User", "a stranger")
    expect(page.locator("#for-user .badge")).to_have_text(["popular"] * 7)
    choose(page, "Item", "nothing")
    expect(page.locator("#for-item")).to_contain_text("There is no item 'nothing'")


def test_a_visitor_fits_on_an_upload_after_mending_the_scale(serve, visit, tiny_pipeline, tmp_path):
    (tmp_path / "ratings.csv").write_text("user,item,rating\nann,strings,9\nbo,strings,10\nbo,capo,8\n")
    page = visit(serve(tiny_pipeline).local_url)
    reveal(page.get_by_role("tab", name="Recommend"), page.locator("#ratings-file"))
    page.locator("#ratings-file input[type=file]").set_input_files(tmp_path / "ratings.csv")
    expect(page.locator("#ratings-file .file-preview tr")).to_have_count(1)
    page.get_by_role("button", name="Fit a recommender").click()
    expect(page.locator("#fitted")).to_contain_text("not on the scale of 1 to 5")
    settle(page.get_by_label("Highest rating")).fill("10")
    page.get_by_role("button", name="Fit a recommender").click()
    expect(page.locator("#for-user tr", has_text="capo")).to_contain_text("strings")


@pytest.mark.parametrize(
    ("table", "mend"), [("user,item\nZoë,x\n", "save it as UTF-8"), ("who,item\na,x\n", "rename one")]
)
def test_a_visitor_is_told_a_mend_that_needs_no_command_line(tiny_pipeline, tmp_path, table, mend):
    (tmp_path / "a.csv").write_text(table, encoding="cp1252")
    fit = next(event.fn for event in build_demo(tiny_pipeline).fns.values() if event.name == "fit")
    shown = str(list(fit([tmp_path / "a.csv"], 1, 5).values()))
    assert mend in shown and "--" not in shown
