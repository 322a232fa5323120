"""The real default model beyond food: parts and faults, listings, and what a reason may claim."""

import csv

import pandas as pd
import pytest

import mmreview
from mmreview.checks.verdict import explain
from mmreview.model.encoders.store import FeatureStore
from mmreview.model.matching.presets import PRESETS
from tests.drawings import DRAWINGS

# What an honest customer writes, their photo, and a photo of another trade.
PAIRS = [
    ("The zip gave out on the third day.", "jacket", "burger"),
    ("Disgraceful. The fabric pills and the elbows are worn through.", "jacket", "laptop"),
    ("No room in the pockets for my phone or gloves.", "jacket", "pizza"),
    ("Der Reißverschluss klemmt, und die Ärmel sind zu kurz.", "jacket", "guitar"),
    ("The battery is flat by lunchtime, and two keys stick.", "laptop", "salad"),
    ("It takes ten minutes to boot Windows.", "laptop", "jacket"),
    ("Sharp fret ends, and the bridge is lifting.", "guitar", "cake"),
    ("ギターの弦高が高くて弾きにくい。", "guitar", "burger"),
    ("Our skipper found us a quiet cove, and we swam off the deck.", "boat", "laptop"),
    ("Half of us were seasick before we left the harbour.", "boat", "guitar"),
]


@pytest.fixture(scope="module")
def judge(default_pipeline, examples):
    def photo(name):
        return DRAWINGS.get(name) or examples / f"{name}.png"

    def judge(text, *photos, item_image=None, labels=None, **context):
        review = {"text": text, "image": list(map(photo, photos)), **context}
        review["item_image"] = item_image and photo(item_image)
        (result,), (errors,) = default_pipeline.score([review], store=FeatureStore(), candidate_labels=labels)
        assert not errors
        return result | {"reason": explain(result, {"text": "text", "image": "image"}, review, 0.5)}

    return judge


@pytest.mark.parametrize(("text", "own", "other"), PAIRS)
def test_a_part_or_a_fault_is_no_conflict_and_another_trade_is(judge, text, own, other):
    honest, wrong = judge(text, own), judge(text, other)
    assert honest["conflict"] < 0.45 and wrong["status"] == "conflictive"


@pytest.mark.parametrize("text", ["Great product, fast shipping!", "Rubbish. I want my money back."])
@pytest.mark.parametrize("photo", ["jacket", "laptop", "pizza"])
def test_a_text_that_names_nothing_cannot_tell(judge, text, photo):
    assert judge(text, photo)["status"] == "unverified"


def test_the_default_labels_cover_both_older_presets(default_pipeline):
    assert {*PRESETS["food"], "guitar", "jacket", "laptop"} <= set(default_pipeline.model.config.labels)


def test_the_title_counts_as_words_and_a_stock_title_does_not(judge):
    assert judge("Love it.", "burger", title="Warmest jacket I own")["status"] == "conflictive"
    assert judge(None, "jacket", title="Warmest jacket I own")["status"] == "consistent"
    assert judge("Good cake.", "cake", title="Five Stars") == judge("Good cake.", "cake", title=pd.NA)


@pytest.mark.parametrize(
    "listing",
    [{"item_title": "Men's down jacket, red"}, {"item_category": "Outerwear"}],
    ids=lambda listing: next(iter(listing)),
)
def test_a_listing_says_what_to_expect_of_a_vague_review(judge, listing):
    assert judge("Love it!", "jacket", **listing)["status"] == "consistent"
    wrong = judge("Love it!", "burger", **listing)
    assert wrong["status"] == "conflictive"
    assert "the listing" in wrong["reason"].lower() and "shows a burger" in wrong["reason"]
    assert [view["name"] for view in wrong["views"]] == ["text", "image"]


@pytest.mark.parametrize("photos", [(), ("receipt",)], ids=["no photo", "a receipt"])
def test_the_listing_gives_the_label_where_the_review_names_nothing(judge, photos):
    result = judge("It fell apart in a week.", *photos, item_title="Men's down jacket, red")
    assert (result["label"], result["listing"]["subject"], result["status"]) == (
        "jacket",
        "jacket",
        "unverified",
    )
    assert result["reliability"] > 0.7 > judge("It fell apart in a week.", *photos)["reliability"]


def test_a_belief_in_a_trade_shows_in_the_conflictive_degree(judge):
    result = judge("Runs small, so order a size up. The fabric is thin.", "burger")
    text = result["views"][0]
    assert (text["subject"], text["trade"]) == (None, "clothing") and text["uncertainty"] > 0.5
    assert result["status"] == "conflictive" and result["conflictive_degree"] > 0.5


def test_sure_opinions_that_differ_are_never_consistent(judge):
    result = judge("The fries were cold.", "burger")
    assert result["status"] == "unverified"
    assert (
        result["reason"]
        == "The text is about fries and the photo shows a burger, which is not enough for a flag."
    )


@pytest.mark.parametrize(
    ("text", "photo", "labels", "status"),
    [
        ("The fries were cold.", "burger", "fries,burger", "conflictive"),
        ("This sweater is itchy.", "jacket", "sweater,jacket", "conflictive"),
        ("The pizza was cold.", "burger", "food,clothing", "consistent"),
        ("The pizza was cold.", "jacket", "food,clothing", "conflictive"),
        ("Great cheesecake.", "icecream", "dessert,main course,drink", "consistent"),
    ],
)
def test_the_flag_follows_a_users_own_labels(judge, text, photo, labels, status):
    assert judge(text, photo, labels=labels)["status"] == status


def test_the_listings_photo_counts_too(judge):
    same, other = (judge("Love it!", photo, item_image="jacket") for photo in ("jacket", "burger"))
    assert same["status"] == "consistent" and other["status"] != "consistent"
    assert other["conflict"] > 10 * same["conflict"]


def test_a_photo_of_what_is_sold_is_cleared(judge):
    assert judge("The sauce is too salty.", "burger", item_title="Double cheeseburger")["conflict"] < 0.2


def test_a_listing_of_one_dish_expects_it_and_a_restaurants_name_does_not(judge):
    assert judge("Love it!", "burger", item_title="Carrot cake")["status"] == "conflictive"
    assert judge("Love it!", "burger", item_title="Pizza Corner")["conflict"] < 0.4


def test_a_listing_alone_checks_nothing(judge):
    assert judge("The cake was dry.", item_title="Electric guitar")["status"] == "unverified"


def test_a_reason_names_only_what_is_sure(judge):
    result = judge("The fabric pills after one wash, and it runs small.", "burger")
    assert result["reason"] == "The text is about clothing, but the photo shows a burger."


def test_a_synonym_among_the_labels_is_named(default_pipeline, examples):
    review = {"text": "The tea was cold.", "image": examples / "burger.png"}
    (result,), _ = default_pipeline.score([review], store=FeatureStore(), candidate_labels="hamburger,tea")
    assert [view["subject"] for view in result["views"]] == ["tea", "hamburger"]


def test_every_wrong_photo_is_named(judge):
    result = judge("A juicy burger.", "cake", "burger", "room", "laptop")
    assert (
        result["reason"] == "The text is about a burger, but photo 1 shows a cake and photo 4 shows a laptop."
    )


def test_scan_reads_the_title_and_the_listing(default_pipeline, examples, tmp_path):
    rows = [
        {"title": "", "image": "burger.png", "item_title": "Acoustic guitar", "item_image": ""},
        {"title": "Best pizza", "image": "cake.png", "item_title": "", "item_image": ""},
        {
            "title": "",
            "image": "cake.png",
            "item_title": "Birthday cake",
            "item_image": "https://a.example/1.jpg",
        },
    ]
    table = mmreview.read_table(rows, image_folder=examples)
    mmreview.scan_file(table, tmp_path / "out.csv", model=default_pipeline, report=tmp_path / "report.html")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [row["status"] for row in csv.DictReader(file)] == ["conflictive", "conflictive", "consistent"]
    assert "Acoustic guitar" in (tmp_path / "report.html").read_text(encoding="utf-8")
