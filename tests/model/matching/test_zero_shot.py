"""What the default model is for, with its real weights, on the bundled drawings."""

import numpy as np
import pytest
import torch

import mmreview
from mmreview.model.matching.mentions import TAG_FEATURES, MentionEncoder
from mmreview.model.matching.presets import PRESETS
from tests.test_formats import FORMATS, STRIPES

NOISE = np.random.default_rng(0).integers(0, 256, (256, 256, 3), dtype="uint8")
FILLER = "We came on a rainy evening and the staff found us a seat at once. "


@pytest.fixture(scope="module")
def judge(default_pipeline, examples):
    store = mmreview.model.encoders.store.FeatureStore()

    def judge(text, *photos, classify=default_pipeline, **options):
        images = [examples / f"{photo}.png" if isinstance(photo, str) else photo for photo in photos]
        (result,), (errors,) = classify.score([{"text": text, "image": images}], store=store, **options)
        assert not errors
        return result

    return judge


def test_a_sauce_review_with_a_burger_photo_is_conflictive(judge):
    result = judge("Lovely staff. The sauce is too salty.", "burger")
    text, photo = result["views"]
    assert (result["status"], text["label"], photo["label"]) == ("conflictive", "sauce", "burger")
    assert text["excerpt"] == "The sauce is too salty."
    assert result["reliability"] < 0.5 < judge("The sauce is too salty.", "sauce")["reliability"]


@pytest.mark.parametrize(
    "text",
    [
        "Lovely staff",
        "The tables were dirty.",
        "We brought our dog.",
        "服务很好",
        "Great Thai food, and plenty of gluten-free options.",
        "The coffee shop has free wifi.",
        "They had run out of soup.",
    ],
)
def test_a_text_that_names_no_dish_is_uncertain(judge, text):
    result = judge(text, "pizza")
    assert result["status"] == "unverified" and result["views"][0]["uncertainty"] > 0.6


@pytest.mark.parametrize("photo", ["room", "receipt", NOISE, NOISE * 0, NOISE | 255], ids=range(5))
def test_a_photo_that_shows_no_dish_is_uncertain(judge, photo):
    result = judge("Great pizza.", photo)
    assert result["status"] == "unverified" and result["views"][1]["uncertainty"] > 0.8


@pytest.mark.parametrize("dish", ["pizza", "salad", "cake"])
@pytest.mark.parametrize("text", ["We had pizza, a salad and cake.", "Good pizza. Limp salad. Dry cake."])
def test_a_review_of_several_dishes_agrees_with_any_of_them_and_no_other(judge, text, dish):
    result = judge(text, dish)
    assert (result["status"], result["label"]) == ("consistent", dish)
    assert judge(text, "burger")["status"] != "consistent"


def test_a_burger_review_may_praise_the_sauce(judge):
    assert judge("The sauce was amazing, and so was the burger.", "burger")["status"] == "consistent"


def test_a_dish_named_in_passing_clears_a_photo_and_flags_none(judge):
    text = "Nice burger joint. The salad was limp."
    statuses = [judge(text, photo)["status"] for photo in ("burger", "salad", "cake")]
    assert statuses == ["consistent", "consistent", "conflictive"]
    assert judge(text, "cake")["views"][0]["excerpt"] == "The salad was limp."
    assert judge("Nice burger joint.", "cake")["status"] == "unverified"


@pytest.mark.parametrize("text", ["I did not like the soup.", "Never had a better burger."])
def test_a_negation_alone_is_no_mention_in_passing(judge, text):
    assert judge(text, "cake")["status"] == "conflictive"


@pytest.mark.parametrize(
    "start", [FILLER * 60, FILLER.replace(".", " and") * 30, *("so " * n for n in (58, 61, 64))], ids=range(5)
)
def test_a_dish_is_found_however_late_it_is_named(judge, start):
    text = start + "the pizza was cold."
    own, other = (judge(text, photo) for photo in ("pizza", "cake"))
    assert own["status"] == "consistent" != other["status"] and other["conflict"] > 10 * own["conflict"]


def test_letter_case_changes_nothing(judge):
    assert judge("THE BURGER WAS DRY", "cake")["scores"] == pytest.approx(
        judge("the burger was dry", "cake")["scores"], abs=1e-5
    )


@pytest.mark.parametrize(
    "text",
    [
        "La pizza llegó fría.",
        "La pizza était délicieuse.",
        "Die Pizza war kalt.",
        "Пицца была холодной.",
        "披萨很好吃。",
        "ピザが美味しかった。",
        "البيتزا كانت رائعة",
        "पिज़्ज़ा बहुत अच्छा था।",
    ],
)
def test_other_languages_are_read(judge, text):
    assert [judge(text, photo)["status"] for photo in ("pizza", "burger")] == ["consistent", "conflictive"]


def test_a_korean_name_is_read_apart_from_its_particle(judge):
    result = judge("피자가 맛있어요.", "pizza")
    assert (result["status"], result["views"][0]["label"]) == ("consistent", "pizza")


def test_a_foreign_name_clears_its_photo(judge):
    assert judge("Der Kuchen war saftig und frisch.", "cake")["conflict"] < 0.4


@pytest.mark.parametrize("template", ["The {} was very good.", "We ordered {}."])
def test_the_tagger_finds_every_food_label_in_a_plain_sentence(default_pipeline, monkeypatch, template):
    monkeypatch.setattr(
        MentionEncoder, "embed", lambda self, phrases, prompted=True: torch.ones(len(phrases), 768)
    )
    found = default_pipeline.extractor([{"text": template.format(name)} for name in PRESETS["food"]]).views[
        "text"
    ]
    tagged = set(found["rows"][found["features"][:, 0] > 0.5].tolist())
    assert [name for row, name in enumerate(PRESETS["food"]) if row not in tagged] == []


def test_one_wrong_photo_among_five_is_flagged_and_named(judge):
    result = judge("Juicy burger.", "burger", "burger", "room", "cake", "burger")
    assert result["status"] == "conflictive"
    assert [view["index"] for view in result["views"][1:] if view["conflict"] > 0.5] == [3]


def test_a_mismatch_outside_the_labels_is_caught_and_the_labels_hold_for_that_call_only(judge):
    labels = ["pizza", "burger"]
    result = judge("The coffee was bitter.", "salad", candidate_labels=labels)
    assert result["status"] == "conflictive" and list(result["scores"]) == labels
    assert all(view["uncertainty"] > 0.5 for view in result["views"])
    assert judge("The coffee was bitter.", "coffee", candidate_labels=labels)["status"] == "consistent"
    assert judge("The coffee was bitter.", "coffee")["label"] == "coffee"


@pytest.mark.parametrize("labels", ["products", ["headphones", "shoes", "mug"]])
def test_the_older_presets_and_own_labels_name_other_things(judge, labels):
    broken = judge("The headphones broke after a day.", "coffee", candidate_labels=labels)
    assert (broken["status"], broken["views"][0]["label"]) == ("conflictive", "headphones")
    assert judge("Fast delivery, thanks.", "coffee", candidate_labels=labels)["status"] == "unverified"
    in_passing = judge("It works well with my headphones.", "coffee", candidate_labels=labels)
    assert in_passing["views"][0]["subject"] is None


def test_a_phrase_is_embedded_as_siglip_embeds_it_at_full_padding(default_pipeline):
    encoder, tokenizer = (
        default_pipeline.model.encoders[0],
        default_pipeline.processor.preparers["text"].tokenizers["tower"],
    )
    padded = tokenizer("a photo of ice cream", padding="max_length", max_length=64, return_tensors="pt")
    expected = encoder.network(padded["input_ids"].to(encoder.network.device)).pooler_output[0].detach().cpu()
    features = default_pipeline.extractor([{"text": "Ice cream is what we came for."}]).views["text"][
        "features"
    ]
    assert float(features[0, TAG_FEATURES:] @ expected / expected.norm()) == pytest.approx(1, abs=1e-5)


def test_labels_are_not_encoded_again_at_the_next_start(tiny_zero_shot, monkeypatch):
    first = mmreview.load_pipeline(tiny_zero_shot, labels="tea,toast")
    monkeypatch.setattr(MentionEncoder, "embed", None)
    assert mmreview.load_pipeline(tiny_zero_shot, labels="tea,toast").fingerprint == first.fingerprint


@pytest.mark.parametrize("saved", [None, "1/zero-shot"])
def test_a_threshold_holds_for_any_labels_and_for_its_own_pipeline_only(tiny_zero_shot, saved):
    base = mmreview.load_pipeline(FORMATS / saved if saved else tiny_zero_shot)
    review = {"text": "The sauce is too salty.", "image": [STRIPES, 255 - STRIPES]}
    lax, strict = (mmreview.ConflictivePipeline(base.model, base.processor, threshold=t) for t in (1, 0))
    assert [each.model.config.threshold for each in (base, lax, strict)] == [0.6 if saved else 0.5, 1, 0]
    statuses = [each(review, candidate_labels="sauce,burger,pizza")["status"] for each in (lax, strict)]
    assert statuses[0] != "conflictive" == statuses[1]
    for labels in ("food", "products"):
        relabelled = mmreview.ConflictivePipeline(strict.model, strict.processor, candidate_labels=labels)
        assert relabelled.model.config.threshold == 0


def test_the_stages_give_a_flag_the_same_conflict_and_other_reviews_nearly_so(judge, default_pipeline):
    for text, photo in [("Too much sauce.", "burger"), ("Good cake.", "cake"), ("Good cake.", "room")]:
        quick, full = judge(text, photo), judge(text, photo, classify=default_pipeline.exactly())
        assert quick["status"] == full["status"]
        if full["status"] == "conflictive":
            assert quick["conflict"] == pytest.approx(full["conflict"], abs=1e-5)
        else:
            assert 0 < abs(quick["conflict"] - full["conflict"]) < 0.15
