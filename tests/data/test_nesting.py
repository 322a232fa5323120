"""Tables whose rows are places, each with its reviews in a cell."""

import json
import re
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from mmreview import InputError, read_table, write_table
from mmreview.data.cells import ReviewReader
from mmreview.data.columns.photos import photo_sources

REVIEWS = [
    {"Name": name, "Rating": stars, "Description": text, "Images": photos, "When": "2025-2-10"}
    for name, stars, text, photos in [
        ("Ada", 5, "Lovely soup, and we'd come again.", ["a.jpg"]),
        ("Bo", 1, 'Cold food and a "busy" waiter.', ["b.jpg", "c.jpg"]),
        ("Chen", 4, "Good coffee on a calm terrace.", None),
        ("Dee", 2, "Overpriced and rather bland.", None),
    ]
]


def place(number, reviews, extended=None):
    return {
        "title": f"Cafe {number}",
        "category": "Cafe",
        "review_rating": 4.4,
        "descriptions": f"A cosy corner with {number} tables",
        "thumbnail": f"place{number}.jpg",
        "place_id": f"p{number}",
        "images": [{"title": "All", "image": "inside.jpg"}],
        "user_reviews": reviews,
        "user_reviews_extended": extended,
    }


def listed(number, reviews):
    names = {"listing.title": f"Cafe {number}", "listing.category": "Cafe", "place_id": f"p{number}"}
    return [{**review, **names, "listing.image": f"place{number}.jpg"} for review in reviews]


PLACES = [place(0, REVIEWS[:2], REVIEWS[1:3]), place(1, None), place(2, [], REVIEWS[1::2])]
ROWS = listed(0, REVIEWS[:3]) + listed(2, REVIEWS[1::2])


def read(table):
    return [{name: str(part) for name, part in ReviewReader(table)(row).items()} for row in table]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "json", "jsonl"])
def test_each_review_in_a_places_cells_is_a_row_once(tmp_path, suffix):
    write_table(PLACES, path := tmp_path / f"places.{suffix}")
    assert list(read_table(path)) == list(read_table(pd.DataFrame(PLACES))) == ROWS


def test_python_may_have_printed_the_lists(tmp_path):
    frame = pd.DataFrame(PLACES)
    frame.to_csv(tmp_path / "lists.csv", index=False)
    frame.to_parquet(tmp_path / "places.parquet")
    pd.read_parquet(tmp_path / "places.parquet").to_csv(tmp_path / "arrays.csv", index=False)
    assert list(read_table(tmp_path / "lists.csv")) == list(read_table(tmp_path / "arrays.csv")) == ROWS
    printed = repr(
        [{"text": "Good", "rating": np.int64(5), "at": datetime(2024, 5, 3), "title": float("nan")}]
    )
    assert list(read_table([{"reviews": printed}])) == [
        {"text": "Good", "rating": 5, "at": "2024-05-03T00:00:00", "title": None}
    ]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_the_reviews_have_their_own_ratings_and_read_back_the_same(tmp_path, suffix):
    write_table(PLACES, tmp_path / "places.csv")
    table = read_table(tmp_path / "places.csv")
    write_table(table, tmp_path / f"reviews.{suffix}")
    assert read(table) == read(read_table(tmp_path / f"reviews.{suffix}"))
    assert [(one["rating"], one["item"], one["item_title"]) for one in read(table)] == [
        (str(row["Rating"]), row["place_id"], row["listing.title"]) for row in ROWS
    ]


def test_a_list_that_is_filled_only_far_down_is_read():
    places = [place(number, REVIEWS[:1]) for number in range(200)] + [place(200, REVIEWS[:1], REVIEWS)]
    assert list(read_table(places))[200:] == listed(200, REVIEWS)
    assert list(read_table([place(0, [])] * 200 + [place(1, REVIEWS)])) == listed(1, REVIEWS)


def test_a_cell_that_is_cut_short_is_a_row_that_says_so():
    table = read_table([place(0, json.dumps(REVIEWS)), place(1, json.dumps(REVIEWS)[:150])])
    problems = [ReviewReader(table).lenient(row)[1] for row in table]
    assert problems == [[]] * 4 + [["the list of reviews at 'user_reviews' is cut short or damaged"]]
    with pytest.raises(InputError, match="'user_reviews' is cut short"):
        read_table([place(1, json.dumps(REVIEWS)[:150])])


def test_places_without_reviews_are_no_reviews():
    with pytest.raises(InputError, match="it has no reviews"):
        read_table([place(0, "[]"), place(1, "null")])


@pytest.mark.parametrize("key", ["replies", "comments", "aspects", "productReviews"])
def test_rows_that_are_reviews_keep_their_lists_in_their_cells(key):
    inner = json.dumps([{"text": "Thank you so much", "score": 3, "date": "2025-02-11"}] * 2)
    rows = [{"review": one["Description"], "stars": one["Rating"], key: inner} for one in REVIEWS]
    assert list(read_table(rows)) == rows


@pytest.mark.parametrize("key", ["thumbnailUrl", "mediaItemUrl", "customerImageUrl"])
def test_a_photos_record_gives_its_only_address_but_no_avatar_or_video(key):
    others = {"userPhotoUrl": "https://photos.test/face", "label": "pizza"}
    records = [
        {**others, key: "https://photos.test/1"},
        {key: "https://photos.test/2", "mediaFormat": "VIDEO"},
    ]
    assert photo_sources(records) == ["https://photos.test/1"]


@pytest.mark.parametrize("written", [repr, json.dumps])
def test_photos_records_may_be_joined_by_semicolons(written):
    records = [{"url": name, "caption": "}; {", "hidden": False} for name in ("a.jpg", "b.jpg")]
    assert photo_sources("; ".join(map(written, records))) == ["a.jpg", "b.jpg"]


def test_a_cell_may_list_a_places_reviews_as_bare_texts():
    rows = read_table([{"name": "Cafe", "reviews": repr(["Lovely soup.", "Cold food."])}])
    assert [row["text"] for row in rows] == ["Lovely soup.", "Cold food."]


def test_a_cell_may_list_rated_texts_and_says_when_it_is_cut_short():
    pairs = repr([("Rated 5.0", "Lovely soup."), (None, "Cold food.")])
    table = read_table(
        [{"name": "Cafe", "rate": "4.1/5", "reviews_list": cell} for cell in (pairs, pairs[:40])]
    )
    assert [(row["rating"], row["text"], bool(row.fault)) for row in table] == [
        ("Rated 5.0", "Lovely soup.", False),
        (None, "Cold food.", False),
        (None, None, True),
    ]


def test_ratings_may_be_listed_beside_the_texts():
    rows = read_table([{"name": "Cafe", "reviews": '["Lovely.", "", "Cold."]', "ratings": "[5, 3, 1]"}])
    assert [(row["text"], row["ratings"]) for row in rows] == [("Lovely.", 5), ("", 3), ("Cold.", 1)]


TEXTS = [review["Description"] for review in REVIEWS]


@pytest.mark.parametrize("name", ["reviews/{}/text", "comments[{}].body", "Review {}"])
def test_numbered_reviews_in_a_row_are_refused_unless_one_is_named(name):
    rows = [{"Product": item, name.format(1): TEXTS[0], name.format(2): TEXTS[1]} for item in ("Mug", "Lamp")]
    with pytest.raises(InputError, match=f"several texts in one row, as at '{re.escape(name.format(2))}'"):
        read_table(rows)
    assert list(read_table(rows, columns={"text": name.format(2)})) == rows


@pytest.mark.parametrize(
    "row",
    [
        {"title": "Kettle", "features": TEXTS, "description": TEXTS},
        {"image": "a.jpg", "captions": TEXTS},
        {"review": TEXTS},
        {"body": "Good", "comments": [["Shop", text] for text in TEXTS]},
        {"name": "Kettle", "review_5_stars": 12, "review_4_stars": 3},
    ],
)
def test_a_row_may_list_its_own_features_paragraphs_or_replies(row):
    assert list(read_table([row, row])) == [row, row]


def test_captions_in_a_cell_are_no_reviews():
    rows = [{"image": f"{n}.jpg", "label": n, "ocr": [{"text": "Open all day"}]} for n in range(2)]
    assert list(read_table(rows)) == rows


def test_a_text_that_happens_to_be_json_stays_a_text():
    rows = [{"review": text} for text in ("Good", json.dumps(REVIEWS), "Bad")]
    assert list(read_table(rows)) == rows


def test_as_a_table_of_items_the_places_are_the_rows():
    table = read_table(PLACES).holders()
    assert [row[table.column("item")] for row in table] == ["p0", "p1", "p2"]
