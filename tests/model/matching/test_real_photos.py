"""The real default model on people's photos from the evaluation sets, and on model-written reviews."""

import json

import pandas as pd
import pytest
from PIL import Image

from mmreview.checks.verdict import explain
from mmreview.model.encoders.store import FeatureStore

COMPLAINTS = [
    "The inner coating began to flake off after one season, and now the rain comes through at the shoulders.",
    "Second time the main zipper has split. The hood is fine and it is warm, but I can't close it.",
    "It pilled all over the sleeves within a month, and the cuffs have stretched out.",
    "I am 5'9\" and the medium is boxy in the body and short in the arms. No room for a sweater under it.",
]
TITLE = "Men's Ridgeline Insulated Jacket, Navy"


@pytest.fixture(scope="module")
def judge(default_pipeline):
    def judge(reviews, **options):
        results, errors = default_pipeline.score(reviews, store=FeatureStore(), **options)
        assert not any(errors)
        return pd.DataFrame(results)

    return judge


@pytest.fixture(scope="module")
def goods(data_folder):
    rows = pd.read_csv(data_folder / "goods" / "items.csv")
    return lambda category, count: [
        data_folder / "goods" / name for name in rows.image[rows.category == category].head(count)
    ]


def complaints(photos, **listing):
    return [{"text": text, "image": photo, **listing} for text in COMPLAINTS for photo in photos]


def middle(path):
    photo = Image.open(path)
    return photo.crop([round(share * side) for share in (0.35, 0.65) for side in photo.size])


@pytest.mark.parametrize(
    ("listing", "least"), [({"item_title": TITLE}, 0.75), ({}, 0.35)], ids=["title", "none"]
)
def test_shoes_or_a_hat_under_a_jackets_complaint_are_flagged_and_never_consistent(
    judge, goods, listing, least
):
    results = judge(complaints(goods("shoes", 3) + goods("hat", 3), **listing))
    assert (results.status == "conflictive").mean() >= least and "consistent" not in set(results.status)


@pytest.mark.parametrize("listing", [{"item_title": TITLE}, {}], ids=["title", "none"])
def test_any_jacket_or_a_close_up_of_one_is_not_flagged(judge, goods, listing):
    jackets = goods("outwear", 4)
    results = judge(complaints([*jackets, *map(middle, jackets)], **listing))
    assert "conflictive" not in set(results.status)
    assert set(results.label[results.reliability > 0.7]) == {"jacket"}
    assert not listing or set(results.label) == {"jacket"}


def test_a_close_up_is_less_sure_than_the_whole_thing(judge, goods):
    jackets = goods("outwear", 4)
    whole, close = (judge([{"image": one} for one in some]) for some in (jackets, list(map(middle, jackets))))
    assert whole.uncertainty.mean() < 0.3 < close.uncertainty.mean()


@pytest.mark.parametrize(
    ("text", "own", "other", "reason"),
    [
        (
            "The sauce is too salty.",
            "tomato-sauce",
            "burger",
            "The text is about sauce, but the photo shows a burger.",
        ),
        (
            "The pizza had plenty of cheese",
            "pizza",
            "burger",
            "The text is about a pizza, but the photo shows a burger.",
        ),
        ("My burger was dry.", "burger", "pasta", "The text is about a burger, but the photo shows pasta."),
    ],
)
def test_another_dish_is_flagged_with_its_reason(judge, data_folder, text, own, other, reason):
    results = judge(
        [{"text": text, "image": data_folder / "photos" / f"{name}.jpg"} for name in (own, other)]
    )
    assert list(results.status) == ["consistent", "conflictive"]
    assert explain(results.iloc[1], {"text": "text", "image": "image"}) == reason


def test_customers_own_photos_pass_and_another_trades_do_not(judge, data_folder):
    folder = data_folder / "customer-photos"
    rows = pd.read_csv(folder / "tune.csv").query("kind != 'same-shop'")
    rows = rows[rows.text.isin(rows.text[rows.text.str.len().between(100, 250)].unique()[:10])]
    photos = [[folder / name for name in json.loads(cell)] for cell in rows.image]
    results = judge([{"text": text, "image": some} for text, some in zip(rows.text, photos, strict=True)])
    flagged = (results.status == "conflictive").groupby(rows.kind.to_numpy()).sum()
    assert flagged["own"] == 0 and flagged["foreign"] >= 7
