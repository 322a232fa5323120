import html
import shutil

import pytest
from playwright.sync_api import sync_playwright

import mmreview
from mmreview import cli, read_table, summarize_reviews, write_table
from mmreview.checks.models import Models

COPY = "I bought these for my long daily commute and every one of my friends has asked where they came from."
MARKUP = "The <script>x()</script> strap is terrible."
REVIEWS = [
    {"item": item, "user": f"u{number}", "rating": rating, "text": text}
    for number, (item, rating, text) in enumerate(
        [
            ("h", 5, "The sound is excellent."),
            ("h", 5, "Wonderful sound, I love it."),
            ("h", 1, "The sound is awful."),
            ("h", 5, "Terrible. It broke after one day and I want a refund."),
            ("h", 5, COPY),
            ("h", 5, COPY),
            ("<b>" + "w" * 80, 2, MARKUP),
            ("mute", 3, None),
        ]
    )
]


@pytest.fixture(autouse=True)
def no_photo_model(loaded, monkeypatch):
    monkeypatch.setattr(Models, "pipeline", property(lambda self: pytest.fail("it loaded the photo model")))


def test_an_item_is_told_from_its_reliable_reviews_with_the_recommenders_ratings(models):
    found = summarize_reviews(REVIEWS)
    item = found.items["h"]
    assert item.left_out == {"stars and words disagree": [4], "copied": [5, 6]}
    [(praise, complaint)] = item.disagreements
    assert (praise.topic, praise.rows, complaint.rows) == ("sound", (1, 2), (3,))
    assert item.complaints == [complaint]
    assert (item.rating, item.reliable_rating) == pytest.approx((26 / 6, 11 / 3), abs=1e-4)
    for rated in mmreview.fit_recommender(REVIEWS, models=models).ratings():
        assert found.items[rated["item"]].reliable_rating == rated["reliable_rating"]


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet", "out.xlsx"])
def test_every_line_of_the_table_leads_to_its_rows(tmp_path, capsys, name):
    write_table(REVIEWS, tmp_path / "in.csv")
    assert cli.main(["summarize", str(tmp_path / "in.csv"), "-o", str(tmp_path / name)]) == 0
    said = capsys.readouterr().out
    assert said.startswith("Summarised 3 items from 5 reliable reviews of 8.") and "scale of 1 to 5" in said
    lines = list(read_table(tmp_path / name))
    assert {line["kind"] for line in lines} == {"praise", "complaint", "left_out", "none"}
    for line in lines[:-1]:
        rows = [int(row) for row in line["rows"].split(",")]
        assert len(rows) == int(line["count"])
        assert {REVIEWS[row - 1]["item"] for row in rows} == {line["item"]}
        if line["kind"] != "left_out":
            assert int(line["quote_row"]) in rows
            assert line["quote"] in REVIEWS[int(line["quote_row"]) - 1]["text"]


def test_texts_alone_are_the_reviews_of_one_item(tmp_path):
    write_table([{"body": row["text"]} for row in REVIEWS[:3]], tmp_path / "headphones.csv")
    found = summarize_reviews(tmp_path / "headphones.csv")
    item = found.items["headphones"]
    assert (item.praise[0].rows, item.rating, item.reliable_rating, found.scale) == ((1, 2), None, None, None)
    assert found.to_pandas()["count"].tolist() == [2, 1]


def test_another_products_reviews_are_left_out_by_the_table_of_items(examples):
    rows = [row for row in read_table(examples / "export.csv") if row["item"] == "i5"]
    reviews = [{name: row[name] for name in ("item", "time", "rating", "text")} for row in rows]
    items = [{"item": "i5", "item_title": "Electric kettle", "item_image": str(examples / "coffee.png")}]
    item = summarize_reviews(reviews, items=items).items["i5"]
    assert item.left_out == {"about something else": [1, 2, 3, 4, 5, 6]}
    assert (item.title, item.rating, item.reliable_rating, item.praise) == ("Electric kettle", 4, 1.5, [])
    assert item.warning.startswith("6 of its 8 reviews")


def test_the_commonest_complaints_are_those_that_reviews_share():
    assert "Most complained of" not in str(summarize_reviews(REVIEWS))
    more = [*REVIEWS, {"item": "h", "user": "last", "rating": 1, "text": "Terrible sound."}]
    assert "Most complained of:\n  h: sound, in 2 of 4" in str(summarize_reviews(more))


def test_people_of_one_name_are_each_counted():
    said = [(1, "The sound is awful.")] * 4 + [(5, "The sound is excellent.")]
    item = summarize_reviews([{"item": "h", "user": "John", "rating": r, "text": t} for r, t in said]).items[
        "h"
    ]
    assert (item.reviews, item.reliable_rating, item.complaints[0].rows) == (5, 1.8, (1, 2, 3, 4))


def test_a_review_with_no_usable_rating_or_no_item_is_still_counted(tmp_path, caplog):
    faults = [{"rating": 0}, {"rating": "great"}, {"rating": 50}, {"item": None}, {"rating": "10/10"}]
    rows = [REVIEWS[0] | {"user": f"a{n}"} for n in range(48)] + [REVIEWS[2] | fault for fault in faults]
    rows[-1]["text"] = REVIEWS[0]["text"]
    found = summarize_reviews(rows, tmp_path / "page.html")
    assert (found.items["h"].complaints[0].rows, found.items["h"].rating) == ((49, 50, 51), 5)
    assert found.items["(no item)"].reviews == 1
    assert "From 53 of 53 reviews" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "count as none: 2, the first in row 50" in caplog.text


def test_only_some_items_are_summarised():
    assert list(summarize_reviews(REVIEWS, only="mute").items) == ["mute"]


def test_photos_that_are_urls_are_named_and_cost_no_statement(caplog):
    item = summarize_reviews([REVIEWS[0] | {"image": "https://example.com/1.jpg"}]).items["h"]
    assert (item.praise[0].topic, item.photos) == ("sound", [])
    assert "fetch-photos" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in.csv", "-o", "in.csv"], "is the input file"),
        (["in.csv", "-o", "out.txt"], "must end in .csv"),
        (["in.csv", "-o", "a.html", "--report", "b.html"], "is the page already"),
        (["in.csv", "-o", "out.csv", "--only", "nope"], "no item 'nope'"),
        (["in.csv", "-o", "out.csv", "--column", "text="], "--text-column"),
        (["in.csv", "-o", "out.csv", "--scale", "3", "1"], "as in 1 5"),
    ],
)
def test_a_mistake_gives_one_line_and_writes_nothing(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    write_table(REVIEWS, "in.csv")
    assert cli.main(["summarize", *arguments]) == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_the_page_fits_a_phone_and_keeps_markup_as_text(tmp_path):
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("install Chromium: apt-get install chromium")
    mmreview.summarize_reviews(REVIEWS, tmp_path / "page.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 360, "height": 700})
        page.goto((tmp_path / "page.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.locator("script, img").count() == 0
        assert "<script>" in page.inner_text("#item-2") and "<b>w" in page.inner_text("#item-2 h2")
        first = " ".join(page.inner_text("#item-1").split())
        for part in ("3.7 of 5", "4.3 from all", "2 of 3", "2 for, 1 against", "rows 5, 6 (copied)"):
            assert part in first


def test_the_platforms_words_are_never_quoted():
    reviews = [{"rating": 5, "title": "Five Stars", "text": "<p>The sound is <b>excellent</b>.</p>"}]
    assert [line["quote"] for line in mmreview.summarize_reviews(reviews)] == ["The sound is excellent."]


def test_a_short_row_is_left_out_with_its_cause_and_the_page_has_the_notes(tmp_path):
    (source := tmp_path / "mugs.csv").write_text("body,rating\nThe sound is excellent.,5\nThe sound is awf")
    fault = list(read_table(source))[1].fault
    found = summarize_reviews(source, tmp_path / "page.html")
    assert (found.items["mugs"].left_out, found.items["mugs"].complaints) == ({fault: [2]}, [])
    [table], page = found.tables, html.unescape((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert table.columns["text"] == "body" and "Columns: text=body" in str(found)
    unnamed, unread = table.notes
    assert "names no item" in unnamed.cause and fault in str(unread)
    assert all(str(note) in str(found) and str(note) in page for note in table.notes)


def test_a_cut_row_is_no_item_and_two_spellings_of_an_id_are_one(tmp_path):
    (source := tmp_path / "a.csv").write_text("item,text,rating\n70,Good sound.,5\n70.0,Fine.,4\n70,The sou")
    found = summarize_reviews(source, only="70.0")
    assert {name: one.reviews for name, one in found.items.items()} == {"70": 2}
    assert list(summarize_reviews(source).items) == ["70"] and "1 of 3 rows" in str(found)
