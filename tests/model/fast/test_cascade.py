"""The default model's stages, with real weights."""

from collections import Counter

import pytest
import torch
from PIL import Image

import mmreview
from mmreview.model.encoders.store import FeatureStore
from mmreview.model.fast import cascade
from tests.model.matching.test_golden import PAIRS

GUITAR = "This electric guitar stays in tune. The neck plays well. The strap is thin. The amplifier hums."
MEAL = "We came on a Sunday. The waiter was kind. It took a while. The pizza was burnt."


def sentences_read(pipeline, review):
    parts = pipeline.preprocess([review], FeatureStore()).parts["text"]
    return len({part.value for part in parts if not part.value.endswith("\n")})


@pytest.fixture
def looked_at(monkeypatch):
    """For each review of a batch in which any is, whether its photos are seen in full."""
    seen, read_again = [], cascade._read_again

    def spy(reader, name, again, *rest):
        seen.extend(again if name == "image" else [])
        read_again(reader, name, again, *rest)

    monkeypatch.setattr(cascade, "_read_again", spy)
    return seen


def test_a_text_is_read_to_its_end_wherever_that_could_matter(default_pipeline, examples):
    cases = {
        "surely no meal, and cleared": ({"text": GUITAR, "image": examples / "receipt.png"}, 1),
        "in conflict": ({"text": GUITAR, "image": examples / "burger.png"}, 4),
        "a meal": ({"text": MEAL, "image": examples / "pizza.png"}, 4),
        "no photo": ({"text": GUITAR}, 4),
    }
    read = {name: sentences_read(default_pipeline, review) for name, (review, _) in cases.items()}
    assert read == {name: count for name, (_, count) in cases.items()}
    assert {sentences_read(default_pipeline.exactly(), review) for review, _ in cases.values()} == {4}


def test_a_phrase_is_embedded_once_however_many_batches_name_it(tiny_zero_shot):
    pipeline, seen = mmreview.load_pipeline(tiny_zero_shot), Counter()
    encoder = pipeline.extractor.encoders["text"]
    encoder.network.register_forward_pre_hook(
        lambda _, args, kwargs: seen.update(map(tuple, kwargs["input_ids"].tolist())), with_kwargs=True
    )
    with torch.no_grad():
        first, second = encoder.embed([(5,), (6, 7), (5,)]), encoder.embed([(8,), (6, 7)])
    assert sorted(seen.values()) == [1, 1, 1]
    assert first[1].equal(second[1]) and not first[0].equal(second[0])


def test_the_stages_flag_what_an_exact_reading_flags_and_look_closely_only_in_doubt(
    default_pipeline, examples, looked_at
):
    reviews = [{"text": text, "image": examples / f"{name}.png"} for text, *names in PAIRS for name in names]
    results = default_pipeline.score(reviews, store=FeatureStore())[0]
    statuses = [result["status"] for result in results]
    assert statuses[1::2] == ["conflictive"] * len(PAIRS) and "conflictive" not in statuses[::2]
    assert all(looked_at[1::2]) and sum(looked_at[::2]) <= len(PAIRS) // 2
    exact = default_pipeline.exactly().score(reviews[1::2], store=FeatureStore())[0]
    assert [one["conflict"] for one in results[1::2]] == pytest.approx(
        [one["conflict"] for one in exact], abs=1e-4
    )
    assert default_pipeline.fingerprint != default_pipeline.exactly().fingerprint


@pytest.mark.parametrize("options", [{"threshold": 0.001}, {"candidate_labels": ["pizza", "salad", "cake"]}])
def test_a_flag_by_a_calls_own_threshold_or_labels_is_read_in_full_too(default_pipeline, examples, options):
    reviews = [
        {"text": "The pizza was burnt.", "image": examples / f"{one}.png"} for one in ("pizza", "salad")
    ]
    staged, exact = (
        one.score(reviews, store=FeatureStore(), **options)[0]
        for one in (default_pipeline, default_pipeline.exactly())
    )
    flags = [(one, other) for one, other in zip(staged, exact, strict=True) if one["status"] == "conflictive"]
    assert flags and all(
        one["conflict"] == pytest.approx(other["conflict"], abs=1e-4) for one, other in flags
    )


def test_a_large_jpeg_that_is_flagged_was_decoded_whole(default_pipeline, examples, tmp_path):
    Image.open(examples / "burger.png").convert("RGB").resize((2000, 2000)).save(photo := tmp_path / "a.jpg")
    staged, exact = (
        one({"text": GUITAR, "image": photo}) for one in (default_pipeline, default_pipeline.exactly())
    )
    assert staged["status"] == "conflictive" and staged["conflict"] == pytest.approx(
        exact["conflict"], abs=1e-5
    )


def test_a_staged_result_does_not_depend_on_its_batch(default_pipeline, examples):
    reviews = [
        {"text": MEAL, "image": [examples / "pizza.png", examples / "missing.png"]},
        {"text": GUITAR, "image": examples / "burger.png"},
        {"image": examples / "cake.png"},
        {},
    ]
    results, errors = default_pipeline.score(reviews)
    assert [len(messages) for messages in errors] == [1, 0, 0, 0]
    for review, result in zip(reviews, results, strict=True):
        [alone], _ = default_pipeline.score([review])
        assert alone["status"] == result["status"]
        assert alone["conflict"] == pytest.approx(result["conflict"], abs=0.02)
