"""How a review's title and listing travel through the zero-shot model, with tiny encoders."""

import numpy as np
import pytest
import torch

import mmreview
from mmreview.model.encoders.store import FeatureStore

pytestmark = pytest.mark.slow

PHOTOS = list(np.random.default_rng(0).integers(0, 256, (3, 32, 32, 3), dtype="uint8"))
REVIEWS = [
    {"text": "Hot sauce. " * 12, "title": "Spicy", "image": PHOTOS[:2], "item_title": "Chili sauce"},
    {"text": "Cold pizza.", "item_title": "Pizza", "item_image": PHOTOS[2]},
    {"image": PHOTOS[0], "item_category": "Food", "item_image": PHOTOS[1]},
    {"title": "Five Stars"},
    {},
]


@pytest.fixture(scope="module")
def classify(tiny_zero_shot):
    return mmreview.load_pipeline(tiny_zero_shot)


def test_results_depend_neither_on_the_batch_nor_on_the_cache(classify, assert_same, tmp_path):
    alone, store = [classify(review) for review in REVIEWS], FeatureStore(tmp_path)
    assert_same(classify(REVIEWS), alone)
    for _ in range(2):
        assert_same(classify.score(REVIEWS, store=store)[0], alone)


def test_the_processor_and_the_model_give_what_the_pipeline_gives(classify):
    with torch.no_grad():
        output = classify.model(**classify.processor(REVIEWS))
    assert output.conflict.tolist() == pytest.approx([r["conflict"] for r in classify(REVIEWS)], abs=1e-4)


def test_a_listing_has_an_opinion_of_its_own_beside_the_views(classify):
    results = classify(REVIEWS)
    views = [[view["name"] for view in result["views"]] for result in results]
    assert views == [["text", "image", "image"], ["text"], ["image"], [], []]
    assert [bool(result["listing"]) for result in results] == [True, True, True, False, False]
    assert results[1]["scores"] != classify({"text": "Cold pizza."})["scores"]
    assert results[2]["conflict"] > classify({"image": PHOTOS[0]})["conflict"] == 0


def test_a_bad_listing_is_named_and_costs_the_review_nothing_else(classify, assert_same):
    review = {"text": "Cold pizza.", "image": PHOTOS[0]}
    (result,), (errors,) = classify.score([review | {"item_image": b"no photo", "item_title": ["a"]}])
    assert [error.split(":")[0] for error in errors] == ["item_title", "item_image 1"]
    assert_same(result, classify(review))


def test_every_word_is_in_a_passage_that_fits_the_tower(classify):
    preparer, text = classify.processor.preparers["text"], " ".join(f"w{number}" for number in range(100))
    passages = [part for part in preparer.split(text) if part.endswith("\n")]
    assert "".join("".join(passages).split()) == text.replace(" ", "")
    assert len(passages) > 1 and preparer.collate(passages)["passage_lengths"].max() <= 63


def test_other_models_ignore_the_listing(tiny_pipeline):
    review = {"text": "Cold pizza.", "image": PHOTOS[0]}
    assert tiny_pipeline(review | {"title": "Hot", "item_image": b"no photo"}) == tiny_pipeline(review)


def test_features_with_noise_added_as_evaluate_does_give_a_finite_conflict(classify):
    views = classify.extractor(REVIEWS * 20).views
    torch.manual_seed(0)
    noisy = {name: view | {"features": torch.randn_like(view["features"])} for name, view in views.items()}
    assert classify.model(noisy, len(REVIEWS) * 20).conflict.isfinite().all()
