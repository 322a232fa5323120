"""The recommendations tab, in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

import mmreview
from tests.demo.waiting import reveal, settle

pytestmark = pytest.mark.models

MARKUP = "<b>${7*7}</b>"


def choose(page, label, name):
    page.get_by_label(label, exact=True).fill(name)
    page.get_by_label(label, exact=True).press("Enter")


def test_a_fitted_folder_checks_stars_and_recommends(serve, visit, examples, tmp_path):
    liar = {
        "id": MARKUP,
        "user": "liar",
        "item": MARKUP,
        "rating": 5,
        "text": "Terrible, it broke after a day.",
    }
    rows = [*mmreview.read_table(examples / "reviews.csv"), liar]
    items = [{"item": f"i{n}", "item_title": f"{MARKUP} {n}"} for n in range(1, 7)]
    mmreview.fit_recommender(rows, tmp_path, items=items, photos=False)
    page = visit(serve(tmp_path).local_url)
    reveal(page.get_by_role("tab", name="Recommend"), page.get_by_label("User", exact=True))
    expect(page.locator("#for-user")).to_contain_text("Because of")
    expect(page.locator("#for-user tr").nth(1).locator("td").nth(1)).to_contain_text(MARKUP)
    expect(page.locator("#for-user tr").nth(1).locator("td").nth(2)).to_contain_text(MARKUP)
    expect(page.locator("#for-item td b").first).to_contain_text(MARKUP)
    page.locator("#fitted summary", has_text="left out: stars and words disagree").click()
    expect(page.locator("#fitted tr", has_text="liar").locator("td").first).to_have_text(
        f"{len(rows)} (id {MARKUP})"
    )
    choose(page, "User", "liar")
    expect(page.locator("#for-user tr", has_text="stars and words disagree")).to_contain_text(MARKUP)
    choose(page, "User", "a stranger")
    expect(page.locator("#for-user .badge").first).to_have_text("popular")
    choose(page, "Item", "nothing")
    expect(page.locator("#for-item")).to_contain_text("There is no item 'nothing'")


def test_a_visitor_fits_on_an_upload_after_giving_its_scale(serve, visit, tiny_pipeline, tmp_path):
    (tmp_path / "ratings.csv").write_text(
        "user,item,stars\nJoanna,12,20\nJoanna,2,18\nJoanna,hated,1\nAnna,12,18\n,2,5\n"
    )
    page = visit(serve(tiny_pipeline).local_url)
    reveal(page.get_by_role("tab", name="Recommend"), page.locator("#ratings-file"))
    page.locator("#ratings-file input[type=file]").set_input_files(tmp_path / "ratings.csv")
    expect(page.locator("#ratings-file .file-preview tr")).to_have_count(1)
    page.get_by_role("button", name="Fit a recommender").click()
    expect(page.locator("#fitted")).to_contain_text("0 to 100 or 0 to 20; give the scale under Table options")
    settle(page.get_by_label("Scale of the ratings").last).fill("0 to 20")
    page.get_by_role("button", name="Fit a recommender").click()
    expect(page.locator("#fitted")).to_contain_text("scale of 0 to 20, as was given")
    expect(page.locator("#fitted .source")).to_contain_text(re.compile("stars.*Left out", re.DOTALL))
    expect(page.locator("#fitted .left-out summary")).to_contain_text("1 row left out: no user")
    expect(page.get_by_label("User", exact=True)).to_have_value("Joanna")
    settle(page.locator("#for-item table").first)
    choose(page, "User", "Anna")
    expect(page.locator("#for-user table").first.locator("td b")).to_have_text(
        ["2"]
    )  # and not the item that nobody likes
    choose(page, "Item", "2")
    expect(page.locator("#for-item tr", has_text="All reviews").locator(".figure")).to_have_text(
        ["1", "18.00"]
    )
    expect(page.get_by_label("User", exact=True)).to_have_value("Anna")
    assert page.get_by_label("Item", exact=True).evaluate("box => box.list.options.length") == 3
