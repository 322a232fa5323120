"""The pipeline's contract, on a tiny trained-style model and a tiny zero-shot one."""

import io
import json

import datasets
import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from PIL import Image

import mmreview
from mmreview import InputError
from mmreview.model.encoders.store import FeatureStore

TASK = "conflictive-multiview-classification"
PHOTOS = list(
    np.random.default_rng(0).integers(0, 256, (5, 4, 4, 3), dtype="uint8").repeat(12, 1).repeat(12, 2)
)
REVIEWS = [
    {"text": "No photo here."},
    {"text": "The sauce is too salty. " * 12 + "Never again", "image": PHOTOS[0]},
    {"text": "Five photos.", "image": PHOTOS},
    {"text": None, "image": PHOTOS[1]},
    {},
]


@pytest.fixture(scope="module", params=["tiny_model", "tiny_zero_shot"])
def folder(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def classify(folder):
    return transformers.pipeline(TASK, model=folder)


def test_every_result_has_the_same_plain_json_shape(classify):
    results = classify(REVIEWS)
    assert json.loads(json.dumps(results, allow_nan=False)) == results
    keys = "label score scores uncertainty conflictive_degree conflict reliability status views"
    view_keys = ["name", "index", "label", "score", "uncertainty", "conflict", "excerpt"]
    keys += " listing" if classify.model.config.is_zero_shot else ""
    view_keys += ["subject", "trade"] if classify.model.config.is_zero_shot else []
    for result in results:
        assert list(result) == keys.split()
        assert sum(result["scores"].values()) == pytest.approx(1, abs=1e-5)
        assert result["reliability"] == pytest.approx(
            (1 - result["uncertainty"]) * (1 - result["conflict"]), abs=1e-6
        )
        assert all(list(view) == view_keys for view in result["views"])
    assert [(view["name"], view["index"]) for view in results[2]["views"]] == [("text", 0)] + [
        ("image", index) for index in range(5)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("batch_size", [2, 32])
def test_batches_of_0_1_and_5_photos_equal_single_calls(classify, batch_size, assert_same):
    assert_same(classify(REVIEWS, batch_size=batch_size), [classify(review) for review in REVIEWS])


def test_the_model_on_the_processors_tensors_agrees_with_the_pipeline(classify, assert_same):
    with torch.no_grad():
        output = classify.model(**classify.processor(REVIEWS))
    assert_same(output.probabilities.tolist(), [list(r["scores"].values()) for r in classify(REVIEWS)])


@pytest.mark.parametrize("nothing", [None, [], "", float("nan"), [None]])
def test_a_missing_view_is_no_evidence(classify, nothing):
    result = classify({"text": "Good soup.", "image": nothing})
    assert result == classify({"text": "Good soup."})
    assert (result["status"], result["conflict"]) == ("unverified", 0)
    assert result["uncertainty"] == pytest.approx(result["views"][0]["uncertainty"])


def test_an_empty_review_has_no_label_and_no_reliability(classify):
    result = classify({})
    assert (result["label"], result["uncertainty"], result["reliability"], result["views"]) == (
        None,
        1,
        0,
        [],
    )


@pytest.mark.slow
def test_lists_give_lists_and_other_iterables_stream(classify, assert_same):
    reviews = [{"text": f"Review {number}", "id": number} for number in range(3)]
    expected = classify(reviews)
    assert classify([]) == [] and classify(tuple(reviews)) == classify(pd.DataFrame(reviews)) == expected
    assert list(classify(datasets.Dataset.from_list(reviews))) == expected
    source = iter(reviews)
    assert_same(next(classify(source, batch_size=1)), expected[0])
    assert list(source) == reviews[1:]


def test_a_photo_scores_the_same_in_every_form(classify, tmp_path, assert_same):
    picture, buffer = Image.fromarray(PHOTOS[0]), io.BytesIO()
    picture.save(buffer, "png")
    (path := tmp_path / "photo.png").write_bytes(buffer.getvalue())
    results = classify([{"image": form} for form in (PHOTOS[0], picture, buffer.getvalue(), path, str(path))])
    assert_same(results, results[:1] * 5)


def test_saving_and_reloading_gives_the_same_outputs(classify, tmp_path):
    classify.save_pretrained(tmp_path)
    model, processor = (
        auto.from_pretrained(tmp_path) for auto in (transformers.AutoModel, transformers.AutoProcessor)
    )
    reloaded = transformers.pipeline(TASK, model=model, processor=processor)
    assert reloaded(REVIEWS) == classify(REVIEWS)
    assert reloaded.fingerprint == classify.fingerprint


def test_half_precision_encoders_leave_the_opinions_in_float32(folder):
    model = (half := transformers.pipeline(TASK, model=folder, dtype="bfloat16", device="cpu")).model
    assert next(model.encoders.parameters()).dtype == torch.bfloat16
    weights = [*model.heads.state_dict().values(), *model.detector.state_dict().values()]
    assert {tensor.dtype for tensor in weights} == {torch.float32}
    assert all(sum(result["scores"].values()) == pytest.approx(1, abs=1e-5) for result in half(REVIEWS))


def test_stored_features_give_the_same_results_without_the_encoders(classify, tmp_path, monkeypatch):
    first = classify.score(REVIEWS, store=FeatureStore(tmp_path))
    for encoder in classify.model.encoders:
        monkeypatch.setattr(encoder, "forward", None)
    assert classify.score(REVIEWS, store=FeatureStore(tmp_path)) == first


def test_an_unreadable_photo_raises_in_a_call_and_is_reported_by_score(classify):
    review = {"text": "Good soup.", "image": [b"not a photo", PHOTOS[0]]}
    with pytest.raises(InputError, match="Review 2, image 1"):
        classify([{}, review])
    (result,), (errors,) = classify.score([review])
    assert [view["index"] for view in result["views"] if view["name"] == "image"] == [1]
    assert len(errors) == 1


def test_the_threshold_decides_the_status(tiny_pipeline):
    conflict = tiny_pipeline(REVIEWS[2])["conflict"]
    assert tiny_pipeline(REVIEWS[2], threshold=conflict - 0.01)["status"] == "conflictive"
    assert tiny_pipeline(REVIEWS[2], threshold=conflict)["status"] != "conflictive"


@pytest.mark.parametrize(
    ("review", "options", "cause"),
    [
        ("Good soup.", {}, "is a mapping"),
        ({"body": "Good soup."}, {}, "views are text, image"),
        ({"text": "Good soup.", "photos": []}, {}, "named 'image'"),
        ({"text": "a" * 100_001}, {}, "100,000"),
        ({"text": ["a"]}, {}, "must be a string"),
        ({"image": [b""] * 101}, {}, "at most 100"),
        ({}, {"threshold": 2}, "between 0 and 1"),
        ({}, {"batch_size": 0}, "at least 1"),
        ({}, {"candidate_labels": ["a", "b"]}, "trained for the labels"),
    ],
)
def test_bad_input_gets_a_clear_error(tiny_pipeline, review, options, cause):
    with pytest.raises(InputError, match=cause):
        tiny_pipeline(review, **options)


def test_an_unknown_option_is_not_ignored(tiny_model):
    with pytest.raises(TypeError, match="labels"):
        transformers.pipeline(TASK, model=tiny_model, labels=["a", "b"])


@pytest.mark.parametrize(
    ("options", "cause"), [({"dtype": "half-ish"}, "dtype"), ({"device": "abacus"}, "device")]
)
def test_a_wrong_device_or_dtype_is_named(tiny_model, options, cause):
    with pytest.raises(InputError, match=cause):
        mmreview.load_pipeline(tiny_model, **options)


def test_a_model_that_is_not_ours_or_is_too_new_is_refused(tiny_bert):
    with pytest.raises(InputError, match="no mmreview model"):
        mmreview.load_pipeline(tiny_bert)
    with pytest.raises(InputError, match="upgrade mmreview"):
        mmreview.ConflictiveConfig(format_version=99)
