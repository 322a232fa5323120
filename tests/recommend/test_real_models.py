"""The default text encoder and the default photo check, on the examples and on research data."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest
import transformers

import mmreview
from mmreview import InputError, fit_recommender
from mmreview.cli import main

pytestmark = pytest.mark.models

TASK = "conflictive-multiview-classification"


@pytest.fixture(scope="module")
def folder(tmp_path_factory, examples):
    folder = tmp_path_factory.mktemp("stars") / "fitted"
    assert main(["recommend", "fit", str(examples / "reviews.csv"), "-o", str(folder), "--no-photos"]) == 0
    return folder


def test_reviews_with_titles_are_saved_with_the_default_encoder(tmp_path):
    rows = [{"user": "a", "item": "x", "rating": 5, "title": "Superb", "text": "It works well."}]
    fit_recommender([*rows, {**rows[0], "user": "b", "item": "y"}], tmp_path / "out")
    assert mmreview.Recommender.load(tmp_path / "out").top("a")[0]["item"] == "y"


def test_in_a_small_shop_what_customers_liked_together_outranks_shared_words():
    baskets = {
        "ida": {"tent": "Great tent.", "stove": "Good stove."},
        "jo": {"tent": "Roomy.", "lamp": "Bright."},
        "kim": {"mug": "Great mug.", "vase": "Pretty."},
        "lee": {"mug": "Good mug.", "vase": "Elegant."},
    }
    rows = [
        {"user": user, "item": item, "rating": 5, "text": text}
        for user, basket in baskets.items()
        for item, text in basket.items()
    ]
    fitted = fit_recommender(rows)
    lamp, mug = fitted.top("ida", k=2)
    assert (lamp["item"], lamp["because"], mug["source"]) == ("lamp", ["tent"], "popular")
    assert [row["similar_item"] for row in fitted.similar("mug")] == ["vase"]
    lamp, mug = fit_recommender(rows, content_weight=12).top("ida", k=2)
    assert (lamp["item"], mug["item"], mug["source"]) == ("lamp", "mug", "indirect")


def test_an_items_photo_comes_from_the_image_folder_and_a_url_costs_only_itself(tmp_path, examples, capsys):
    rows = [{"user": user, "item": item, "rating": 5} for user in "ab" for item in "xy"]
    urls = [f"https://cdn.test/{number}.jpg" for number in range(3)]
    mmreview.write_table(rows, tmp_path / "reviews.csv")
    items = [{"item": "x", "image": [*urls, "cake.png"]}, {"item": "y", "image": urls[0]}]
    mmreview.write_table(items, tmp_path / "items.csv")
    files = [tmp_path / "reviews.csv", "--items", tmp_path / "items.csv", "-o", tmp_path / "out"]
    assert main(["recommend", "fit", *map(str, files), "--image-folder", str(examples)]) == 0
    assert "Left out 4 of the items' photos" in capsys.readouterr().out
    fitted = mmreview.Recommender.load(tmp_path / "out")
    fitted.export(tmp_path / "export")
    assert np.load(tmp_path / "export" / "item_vectors.npy").any(1).tolist() == [True, False]
    assert (fitted.counts["reviews"], fitted.counts["unreliable"]) == (4, 0)


def test_the_folder_is_a_model_that_checks_stars_against_text(folder):
    check = transformers.pipeline(TASK, model=str(folder))
    cases = [
        (5, "broke after a day"),
        ("1/5", "broke after a day"),
        ("1,0", "Perfect, I love it"),
        (None, "Awful"),
    ]
    results = check([{"rating": rating, "text": text} for rating, text in cases])
    assert [result["status"] for result in results] == [
        "conflictive",
        "consistent",
        "conflictive",
        "unverified",
    ]
    assert [(view["name"], view["label"]) for view in results[0]["views"]] == [
        ("rating", "positive"),
        ("text", "negative"),
    ]


def test_each_review_has_the_conflict_that_audit_gives_it():
    said = [
        (5, "Broke after a day"),
        (5, "Perfect, I love it"),
        (1, "Perfect, I love it"),
        (3, "Awful"),
        (4, ""),
    ]
    rows = [
        {"user": user, "item": "x", "rating": stars, "text": text} for user, (stars, text) in enumerate(said)
    ]
    audited, fitted = list(mmreview.audit(rows, checks="stars")), fit_recommender(rows)
    expected = [row["stars_conflict"] for row in audited]
    assert [review["conflict"] for review in fitted.reviews()] == pytest.approx(expected, abs=1e-4)
    assert fitted.counts["conflictive"] == sum(row["status"] == "conflictive" for row in audited) == 2


def test_scan_flags_the_stars_and_goes_on_past_a_bad_rating(folder, tmp_path):
    (tmp_path / "in.csv").write_text(
        "rating,text\n5/5,broke after a day\n5,Works well and looks great\n9,Fine\n"
    )
    assert (
        main(["scan", str(tmp_path / "in.csv"), "-o", str(tmp_path / "out.csv"), "--model", str(folder)]) == 0
    )
    rows = list(mmreview.read_table(tmp_path / "out.csv"))
    assert [row["status"] for row in rows] == ["conflictive", "consistent", "error"]
    assert "text is negative" in rows[0]["reason"]
    assert "scale of 1 to 5" in rows[2]["error"]


def test_the_folder_runs_without_the_package(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_MODULES_CACHE", str(tmp_path))
    code = f"""
import sys; sys.modules["mmreview"] = None
import torch
import transformers
check = transformers.pipeline({TASK!r}, model=sys.argv[1], trust_remote_code=True)
print(check(dict(rating="5/5", text="broke after a day"))["status"])
"""
    done = subprocess.run([sys.executable, "-c", code, folder], capture_output=True, text=True, cwd=tmp_path)
    assert done.stdout.strip() == "conflictive", done.stderr


def test_a_wrong_photo_costs_the_photo_and_not_the_rating(default_pipeline, examples, tmp_path):
    def fit(photos):
        rows = [
            {
                "user": user,
                "item": dish,
                "rating": 5,
                "text": f"The {dish} was very good.",
                "image": [str(examples / f"{name}.png") for name in names],
            }
            for user, dish, names in (
                ("a", "pizza", photos),
                ("b", "cake", ["cake"]),
                ("c", "burger", ["burger"]),
            )
        ]
        fitted = fit_recommender(rows, photo_model=default_pipeline)
        fitted.export(tmp_path)
        width = json.loads((tmp_path / "export.json").read_text())["vector_widths"]["image"]
        return fitted, np.load(tmp_path / "item_vectors.npy")[0, -width:]

    (right, vector), (mixed, mixed_vector), (wrong, no_vector) = map(
        fit, (["pizza"], ["icecream", "gone", "pizza"], ["icecream"])
    )
    assert [mixed.counts[f"photos_{name}"] for name in ("used", "wrong", "unreadable")] == [3, 1, 1]
    assert vector.any() and not no_vector.any()
    assert mixed_vector == pytest.approx(vector, abs=1e-3)
    assert wrong.reviews("a")[0]["reliability"] == right.reviews("a")[0]["reliability"] > 0.8
    assert wrong.reviews("a")[0]["weight"] == right.reviews("a")[0]["weight"]


def test_photos_of_dishes_bring_like_items_together_and_swapped_ones_are_dropped(
    default_pipeline, data_folder
):
    with (data_folder / "dishes" / "tune.csv").open(encoding="utf-8") as file:
        dishes = list(csv.DictReader(file))

    def some(kind, dish, count):
        return [row for row in dishes if row["kind"] == kind and row["dish"] == dish][:count]

    honest, swapped = some("title", "cake", 3) + some("title", "salad", 3), some("title-swap", "cake", 4)

    def fit(rows):
        table = [
            {"user": row["id"], "item": row["id"], "rating": 5, "text": row["text"], "image": row["image"]}
            for row in rows
        ]
        source = mmreview.read_table(table, image_folder=data_folder / "dishes")
        return fit_recommender(source, photo_model=default_pipeline, content_weight=1)

    assert fit(honest + swapped).counts["photos_wrong"] in (3, 4, 5)
    dish = {row["id"]: row["dish"] for row in honest}
    scores = {True: 0, False: 0}
    for row in fit([{**row, "text": ""} for row in honest]).similar():
        scores[dish[row["item"]] == dish[row["similar_item"]]] += row["score"]
    assert scores[True] > scores[False]


def test_photos_are_a_view_of_the_saved_model(tiny_model, tiny_bert, examples, tmp_path):
    check = mmreview.load_pipeline(tiny_model)
    check.model.config.threshold = 1
    fit_recommender(examples / "reviews.csv", tmp_path, text_encoder=str(tiny_bert), photo_model=check)
    result = mmreview.load_pipeline(tmp_path)({"rating": 4, "text": "Fine", "image": examples / "cake.png"})
    assert [view["name"] for view in result["views"]] == ["rating", "text", "image"]


def test_when_no_photo_can_be_read_the_fit_says_why(tiny_pipeline):
    with pytest.raises(InputError, match="no photo can be read .*row 1.*--no-photos"):
        fit_recommender([{"user": "a", "item": "b", "image": "gone.png"}], photo_model=tiny_pipeline)


def test_ready_photo_vectors_are_pooled():
    vectors = {"x": [1, 0, 0], "y": [0.9, 0.1, 0], "z": [0, 0, 1]}
    rows = [{"user": item, "item": item, "image": vector} for item, vector in vectors.items()]
    fitted = fit_recommender(rows, photo_model="features", content_weight=1)
    assert [row["similar_item"] for row in fitted.similar("x")] == ["y"]
