import csv
import html
import tracemalloc
from datetime import date, timedelta

import pytest
from playwright.sync_api import sync_playwright

import mmreview
from mmreview import cli, read_table, summarize_reviews, write_table
from mmreview.checks.features import RecentFeatures
from mmreview.checks.models import Models
from mmreview.model.encoders.store import FeatureStore
from mmreview.summarize import items as sorting
from mmreview.summarize import page as paging

COPY = "I bought these for my long daily commute and every one of my friends has asked where they came from."
MARKUP = "The <script>x()</script> strap is terrible."
REVIEWS = [
    {"id": f"r{number + 1}", "item": item, "user": f"u{number}", "rating": rating, "text": text}
    for number, (item, rating, text) in enumerate(
        [
            ("h", 5, "The sound is excellent."),
            ("h", 5, "The sound is wonderful."),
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
    assert {line["kind"] for line in lines} == {
        "praise",
        "complaint",
        "left_out",
        "silent",
        "all_praise",
        "all_complaint",
    }
    for line in lines:
        rows = [int(row) for row in line["rows"].split(",")]
        assert len(rows) == int(line["count"])
        assert line["ids"].split(", ") == [REVIEWS[row - 1]["id"] for row in rows]
        assert line["kind"].startswith("all_") or {REVIEWS[row - 1]["item"] for row in rows} == {line["item"]}
        if line["kind"] not in ("left_out", "silent"):
            assert int(line["quote_row"]) in rows and line["quote_id"] == f"r{line['quote_row']}"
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
    found = summarize_reviews(REVIEWS, only="mute")
    assert list(found.items) == ["mute"] and found.export.rating == 3
    assert [(line["item"], line["topic"], line["count"]) for line in found] == [
        ("mute", "no words", 1),
        (None, "of an item that was not asked for", 7),
    ]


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
        (["in.csv", "-o", "out.csv", "--topics", "price, size"], "name each topic apart"),
        (["in.csv", "-o", "out.csv", "--topics", "price", "Price "], "'Price' is named twice"),
        (["in.csv", "-o", "out.csv", "--topics", "price", "Other"], "'Other' can't be a topic"),
        (["in.csv", "-o", "out.csv", "--topics", "overall"], "'overall' can't be a topic"),
        (["in.csv", "-o", "out.csv", "--topics", " "], "use words"),
        (["in.csv", "-o", "out.csv", "--topics", *(f"t{n}" for n in range(51))], "name up to 50"),
    ],
)
def test_a_mistake_gives_one_line_and_writes_nothing(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    write_table(REVIEWS, "in.csv")
    assert cli.main(["summarize", *arguments]) == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_the_page_fits_a_phone_and_keeps_markup_as_text(chromium, tmp_path):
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
        for part in ("3.7 of 5", "4.3 from all", "2 of 3", "2 for, 1 against", "2 left out: copied"):
            assert part in first
        assert page.locator("#contents tr").nth(1).locator(".cell").first.inner_text().split() == [
            "+67%",
            "−33%",
        ]
        praise, copied = page.locator("#item-1 .statement").first, page.locator("#item-1 .rows details").last
        assert not praise.locator(".reviews").is_visible()
        for line in (praise, copied):
            line.locator("summary").click()
        assert praise.locator("li").all_inner_texts() == [f"{one['id']} {one['text']}" for one in REVIEWS[:2]]
        assert praise.locator("li mark").all_inner_texts() == ["sound", "sound"]
        assert copied.locator(".ids").inner_text() == "r5 r6"


def test_the_platforms_words_are_never_quoted():
    reviews = [{"rating": 5, "title": "Five Stars", "text": "<p>The sound is <b>excellent</b>.</p>"}]
    assert [line["quote"] for line in mmreview.summarize_reviews(reviews)] == ["The sound is excellent."]


def test_a_short_row_is_left_out_with_its_cause_and_the_page_has_the_notes(tmp_path):
    (source := tmp_path / "mugs.csv").write_text("body,rating\nThe sound is excellent.,5\nThe sound is awf")
    fault = list(read_table(source))[1].fault
    found = summarize_reviews(source, tmp_path / "page.html")
    assert (found.items["mugs"].left_out, found.items["mugs"].complaints) == (
        {"could not be read whole": [2]},
        [],
    )
    [table], page = found.tables, html.unescape((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert table.columns["text"] == "body" and "Columns: text=body" in str(found)
    unnamed, unread = table.notes
    assert "names no item" in unnamed.cause and fault in str(unread)
    assert all(str(note) in str(found) and str(note) in page for note in table.notes)


def test_every_row_is_counted_once_and_two_spellings_of_an_id_are_one_item(tmp_path):
    lines = (
        "item,text,rating",
        "70,The sound is good.,5",
        "70.0,I use it in the kitchen.,",
        "70,,4",
        "70,The sou",
    )
    (source := tmp_path / "a.csv").write_text("\n".join(lines))
    fault = "could not be read whole"
    found = summarize_reviews(source, tmp_path / "page.html", only="70.0")
    assert {name: one.reviews for name, one in found.items.items()} == {"70": 3}
    assert [(line["item"], line["kind"], line["topic"], line["ids"]) for line in found] == [
        ("70", "praise", "sound", "row 1"),
        ("70", "silent", "no opinion found", "row 2"),
        ("70", "silent", "no words", "row 3"),
        (None, "left_out", fault, "row 4"),
    ]
    for told in (str(found), html.unescape((tmp_path / "page.html").read_text(encoding="utf-8"))):
        for part in ("1 gave an opinion", "1 in no statement: no words", f"1 left out: {fault}"):
            assert part in told


def audited(tmp_path, rows):
    """The arguments for an export whose audit, which is quick, finds nothing."""
    source, store = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv", tmp_path / "shop.db"
    write_table([{"item": "h", "rating": None} | row for row in rows], source)
    mmreview.audit(source, store=store, checks="stars")
    return {"source": source, "store": store}


def test_ids_survive_commas_and_one_that_is_missing_or_repeated_gives_way_to_the_row(tmp_path):
    ids = ['a, "b"', "007", None, "x", "x"]
    rows = [{"id": id, "user": f"u{n}", "text": "The sound is awful."} for n, id in enumerate(ids)]
    found = summarize_reviews(**audited(tmp_path, rows))
    [complaint], [line] = found.items["h"].complaints, found
    assert complaint.ids == ('a, "b"', "007", "row 3", "row 4", "row 5")
    assert next(csv.reader([line["ids"]], skipinitialspace=True)) == list(complaint.ids)


def test_a_review_that_was_exported_twice_counts_once(tmp_path):
    rows = [{"id": id, "text": "The sound is awful."} for id in "aba"]
    item = summarize_reviews(**audited(tmp_path, rows)).items["h"]
    assert (item.complaints[0].ids, item.left_out) == (("a", "b"), {"repeats a row": [3]})


def test_no_id_is_lost_to_a_full_cell_or_a_full_page(tmp_path, monkeypatch):
    ids = [f"{n}-{'x' * 200}" for n in range(200)]
    rows = [{"id": id, "user": f"u{n}", "text": "The sound is awful."} for n, id in enumerate(ids)]
    monkeypatch.setattr(paging, "MAX_BYTES", 60_000)
    found = summarize_reviews(
        **audited(tmp_path, rows), output=tmp_path / "out.xlsx", report=tmp_path / "p.html"
    )
    lines, page = list(read_table(tmp_path / "out.xlsx")), (tmp_path / "p.html").read_text(encoding="utf-8")
    assert [(line["kind"], line["count"]) for line in lines] == [("complaint", 200), ("continued", None)]
    assert [id for line in lines for id in line["ids"].split(", ")] == ids and len(list(found)) == 1
    assert all(id in page for id in ids) and page.count("is awful") == page.count("<html") == 1
    assert "ids alone" in page


def test_memory_does_not_grow_with_the_texts(tmp_path, monkeypatch):
    monkeypatch.setattr(sorting, "_BATCH", 2)
    peaks = []
    for reviews, figures in ((1, 0), (400, 0), (400, 120)):  # The first run loads what is needed.
        text = "The sound is awful.\n" + f"{'1234567890' * 9} " * figures
        arguments = audited(tmp_path, [{"user": f"u{len(peaks)}-{n}", "text": text} for n in range(reviews)])
        tracemalloc.start()
        found = summarize_reviews(**arguments, output=tmp_path / "page.html")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert found.export.stating_reviews == reviews
    assert peaks[2] - peaks[1] < reviews * len(text) / 2


def test_a_named_authors_remarks_are_not_cached_as_anyones(tmp_path, monkeypatch):
    features = RecentFeatures(cache := FeatureStore(tmp_path))
    monkeypatch.setattr(Models, "features", property(lambda self: features))
    rows = [{"user": "ana", "text": "The hinge is awful."}, {"user": None, "text": "The clasp is great."}]
    summarize_reviews(**audited(tmp_path, rows))
    assert cache.forget("bo") > 0 and cache.forget("ana") > 0


@pytest.mark.parametrize("topics", ["price", [], [1], 5])
def test_topics_must_be_a_list_of_names(topics):
    with pytest.raises(mmreview.InputError, match="name each topic apart"):
        summarize_reviews(REVIEWS, topics=topics)


def test_a_users_topics_replace_the_found_ones_and_the_rest_never_ranks(tmp_path):
    texts = ["The sound is awful."] + ["The waiter was rude."] * 2 + ["I love it."] * 3
    rows = [{"user": f"u{n}", "text": text} for n, text in enumerate(texts)]
    found = summarize_reviews(**audited(tmp_path, rows), topics=["Sound", "Battery"])
    assert [(one.topic, one.rows) for one in found.items["h"].complaints] == [
        ("Sound", (1,)),
        ("other", (2, 3)),
    ]
    assert found.topics == {"Sound": (0, 1)} and "Most complained of" not in str(found)


@pytest.mark.parametrize(("policy", "reliable"), [(None, 4), ({"codes": {"incentive": "flag"}}, 2)])
def test_ratings_are_given_with_and_without_incentives_whatever_the_policy(tmp_path, policy, reliable):
    rows = [
        ("h", 5, "I received this product for free in exchange for my review. The sound is excellent."),
        ("h", 5, "The brand sent me these for free to review. The strap is great."),
        ("h", 2, "The sound is awful."),
        ("free", 4, "I got a free sample in return for an honest review. The lid is good."),
        ("bought", 1, "The lid is awful."),
    ]
    rows = [dict(zip(("item", "rating", "text"), row, strict=True)) for row in rows]
    found = summarize_reviews(rows, tmp_path / "page.html", policy=policy)
    line = next(iter(found))
    assert (found.items["h"].incentivised, line["incentivised_reviews"]) == ([1, 2], 2)
    assert [line[f"rating_{how}_incentives"] for how in ("with", "without")] == [4, 2]
    assert line["reliable_rating"] == reliable
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    for part in (
        "4.00 with 2 incentivised reviews, and 2.00 without",
        "no other reliable review has a rating",
    ):
        assert part in str(found) and part in page
    assert "No review was found to be incentivised." in page


def test_a_change_is_told_with_both_periods_and_their_reviews(tmp_path):
    texts = ["The sound is awful."] + ["The screen is great."] * 59 + ["The sound is awful."] * 15
    days = [date(2023, 1, 1) + timedelta(7 * n) for n in range(75)] + [date(1970, 1, 2), None]
    rows = [
        {"id": f"r{n}", "user": f"u{n}", "time": day, "text": text}
        for n, (day, text) in enumerate(zip(days, texts + texts[:1] * 2, strict=True), 1)
    ]
    found = summarize_reviews(**audited(tmp_path, rows), output=tmp_path / "page.html")
    [change] = [one for one in found.items["h"].changes if one.topic == "sound"]
    assert (change.recent.rows, change.before.ids, found.dated) == (tuple(range(61, 76)), ("r1",), 75)
    told = (
        "complained of in 15 of 15 (100%) from 2024-02-25 to 2024-06-02, against 1 of 60 (2%) from 2023-01-01"
    )
    assert f"h: sound is getting worse: {told}" in str(found)
    table = found.to_pandas()
    assert table.query("side == 'praise'")["count"].tolist() == [0, 59]
    lines = table.query("side == 'complaint'")[["kind", "count", "among", "first_day"]]
    assert lines.values.tolist() == [["worse", 15, 15, "2024-02-25"], ["before", 1, 60, "2023-01-01"]]
    assert "15 of 15, 25 Feb 2024 to 2 Jun 2024" in (tmp_path / "page.html").read_text(encoding="utf-8")
