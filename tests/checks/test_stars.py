import json

import numpy as np
import pytest
import transformers
from sklearn.metrics import roc_auc_score

from mmreview import InputError
from mmreview.checks.classifier import StarClassifier
from mmreview.checks.interface import Review
from mmreview.checks.models import Models
from mmreview.checks.stars import check as star_check
from mmreview.checks.stars.adaptation import Adaptation, Example
from mmreview.checks.stars.check import StarsCheck
from mmreview.checks.stars.scales import Scale
from tests.checks.running import check_reviews

PRAISE, COMPLAINT = "Perfect, I love it. Highly recommended!", "Broke after a day. A waste of money."


@pytest.fixture
def statuses(text_models):
    def statuses(*pairs):
        reviews = [Review(text, rating=rating) for rating, text in pairs]
        return [result.status for result in check_reviews(reviews, [StarsCheck()], text_models)]

    return statuses


@pytest.mark.parametrize(
    ("praise", "complaint"),
    [
        (PRAISE, COMPLAINT),
        ("Hervorragende Qualität, sehr zu empfehlen.", "Nach zwei Tagen kaputt. Finger weg!"),
        ("Me encanta, funciona de maravilla.", "Pésimo, dejó de funcionar a la semana."),
        ("Отличный отель, всё очень понравилось.", "Ужасный отель, грязно и шумно."),
        ("质量很好，非常满意，推荐购买。", "质量太差了，用了一天就坏了。"),
        ("Barangnya bagus sekali, saya sangat puas.", "Barangnya rusak, saya sangat kecewa."),
    ],
)
def test_one_review_is_judged_in_many_languages(statuses, praise, complaint):
    alone = [statuses(pair)[0] for pair in [(5, praise), (1, complaint), (1, praise), (5, complaint)]]
    assert alone == ["consistent", "consistent", "conflictive", "conflictive"]


@pytest.mark.parametrize(
    "pair",
    [
        (3, PRAISE),
        (3, COMPLAINT),
        (0, PRAISE),
        (5, ""),
        (1, "It came on Tuesday in a brown box."),
        (4, "The sound is wonderful. The battery is poor. Comfortable, but overpriced."),
        (1, "Great, just great. What a wonderful way to lose fifty dollars. It died in an hour."),
    ],
    ids=["middle praise", "middle complaint", "not rated", "no words", "neutral", "mixed", "ironic"],
)
def test_what_cannot_be_told_is_not_flagged(statuses, pair):
    assert statuses(pair) != ["conflictive"]
    assert pair[0] in (1, 4) or statuses(pair) == ["unverified"]


def test_a_long_review_is_read_whole_and_the_reason_quotes_it(text_models):
    journey = "We drove up on Friday after work, parked behind the station and walked to the hotel. " * 8
    middle = "The room was filthy, the staff were rude, and it was the worst stay of my life. "
    text = (
        journey
        + middle
        + "Nobody cared, and we were refused a refund. Avoid this awful place. " * 14
        + journey
    )
    [result] = check_reviews([Review(text, rating="10/10")], [StarsCheck()], text_models)
    start, quote = result.reason.split(": ", 1)
    assert start == "The rating is 10 out of 10, but the words read as a complaint"
    assert quote.strip('"') in text and quote.strip('"') not in journey


def test_the_scale_is_told_from_the_export(statuses):
    assert statuses((5, COMPLAINT), (4, PRAISE)) == ["conflictive", "consistent"]
    assert statuses((5, COMPLAINT), (9, COMPLAINT), (2, PRAISE)) == ["unverified", *["conflictive"] * 2]
    assert statuses((0, PRAISE), (1, PRAISE), (1, COMPLAINT)) == ["conflictive", "consistent", "conflictive"]
    assert statuses(*[(5, PRAISE)] * 30, (50, PRAISE), ("many", PRAISE))[-3:] == [
        "consistent",
        "error",
        "error",
    ]


@pytest.mark.parametrize(
    ("values", "ends"),
    [
        ([1], (1, 5)),
        ([1] * 30 + [0], (1, 5)),
        ([1, 2, 2], (1, 5)),
        ([0.5, 4.5], (1, 5)),
        ([7, 3], (1, 10)),
        ([7, 3] * 30, (1, 7)),
        ([10, 40, 50] * 20, (10, 50)),
        ([20, 80], (0, 100)),
        ([-1, 1, 1], (-1, 1)),
    ],
)
def test_usual_scales_are_recognised(values, ends):
    assert Scale.of(np.array(values, float)) == Scale(*ends)


def test_plain_agreement_is_not_read_twice(statuses, monkeypatch):
    read, classify = [], star_check.classify
    monkeypatch.setattr(
        star_check, "classify", lambda texts, models: read.extend(texts) or classify(texts, models)
    )
    statuses((5, PRAISE), (1, COMPLAINT), (5, "Awful"))
    assert read == ["Awful"]


@pytest.fixture
def slang():
    """Reviews in a language of which the pretrained models know little, and whether each is praise."""
    random = np.random.default_rng(0)
    words = {True: ["zorp", "blint", "quav"], False: ["grush", "femp", "woln"]}
    liked = random.random(400) < 0.7
    texts = [f"{random.choice(words[side])} {number}" for number, side in enumerate(liked)]
    guesses = np.where(liked, 0.3, -0.3) + random.normal(size=400)
    sides = np.where(liked != (random.random(400) < 0.1), 1, -1)
    return [Example(*one, 0, side) for *one, side in zip(texts, guesses, sides, strict=True)], liked


def test_an_export_teaches_its_own_words_despite_wrong_stars(slang):
    examples, liked = slang
    before = [one.sentiment for one in examples]
    assert (
        roc_auc_score(liked, before) < 0.75
        and roc_auc_score(liked, Adaptation(examples).sentiments(examples)) > 0.98
    )
    assert Adaptation(examples[:50]).sentiments(examples).tolist() == before


def test_copies_of_a_text_cannot_vouch_for_their_stars(slang):
    examples, _ = slang
    up, down = (Adaptation([*examples, *[Example("xyzzy", 0, 0, side)] * 200]) for side in (1, -1))
    probe = [Example("xyzzy", 0, 0, 1)]
    assert up.sentiments(probe) == pytest.approx(down.sentiments(probe), abs=0.05)


def test_named_labels_are_put_in_order_and_windows_ignore_their_batch(tiny_stars, tmp_path):
    network = transformers.AutoModelForSequenceClassification.from_pretrained(tiny_stars)
    network.save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(tiny_stars).save_pretrained(tmp_path)
    names = ["Very Positive", "Positive", "Neutral", "Negative", "Very Negative"]
    config = json.loads((tmp_path / "config.json").read_text()) | {"id2label": dict(enumerate(names))}
    (tmp_path / "config.json").write_text(json.dumps(config))
    plain, named = (StarClassifier(str(folder), "cpu", None) for folder in (tiny_stars, tmp_path))
    texts = ["good " * 200, "bad"]
    assert named(texts) == pytest.approx(np.concatenate([plain([text]) for text in texts])[:, ::-1], abs=1e-5)


def test_a_stars_model_that_is_no_classifier_is_refused(tiny_bert):
    models = Models(text_model=tiny_bert, stars_model=tiny_bert, cache=False)
    with pytest.raises(InputError, match="no trained classifier"):
        check_reviews([Review("Fine", rating=5)], [StarsCheck()], models)
