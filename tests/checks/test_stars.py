import json

import numpy as np
import pytest
import transformers
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from mmreview import InputError
from mmreview.checks.classifier import StarClassifier
from mmreview.checks.interface import Review
from mmreview.checks.models import Models
from mmreview.checks.rates import HIGHEST_RATE, LOWEST_RATE
from mmreview.checks.stars import sentiment
from mmreview.checks.stars.adaptation import Adaptation, Example
from mmreview.checks.stars.check import StarsCheck
from mmreview.checks.stars.fitted import shipped
from mmreview.checks.stars.odds import flag_features, prior_odds
from mmreview.checks.stars.sentiment import Tone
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


@pytest.mark.parametrize(
    ("rating", "text", "why"),
    [
        (5, PRAISE, "the words fit it"),
        (3, COMPLAINT, "near the middle"),
        (3.6, PRAISE, "near the middle"),
        (0, PRAISE, "stands for none"),
        (5, "It is a kettle.", "neither clear praise nor a clear complaint"),
        (4, "Pretty, but too boxy on me, so sadly it is going back.", "a complaint, but not clearly enough"),
    ],
)
def test_a_review_that_is_not_flagged_is_told_why(text_models, rating, text, why):
    [result] = check_reviews([Review(text, rating=rating)], [StarsCheck()], text_models)
    assert not result.flags and why in result.checks["stars"].finding.note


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


def test_a_word_or_two_is_read_in_its_language(statuses, text_models):
    known = [
        sentiment.familiarity(word, text_models)
        for word in ("Awful", "Schrott", "Pessimo", "Bagus", "太差了")
    ]
    assert min(known[:3]) > 0.6 and max(known[3:]) < 0.2
    assert statuses((5, "Awful")) == statuses((1, "Great")) == ["conflictive"]


def test_curt_complaints_and_ordinary_gripes_are_not_flagged(statuses):
    curt = [
        "你们就给我寄来这个",
        "才用两天就变成这样",
        "就这？",
        "Вот что мне пришло",
        "Mirad cómo ha llegado",
    ]
    gripes = [
        (2, "Thin and see-through, but I love the colour."),
        (4, "Pretty, but too boxy on me, so sadly it is going back."),
        (5, "The sleeves are a bit long."),
    ]
    assert "conflictive" not in statuses(*((1, one) for one in curt), *gripes)


@pytest.mark.parametrize(
    ("rating", "pros", "cons", "flagged"),
    [
        ("10/10", None, "nothing", False),
        ("10/10", "Die Lage", "Nichts", False),
        ("10/10", None, "The price of the car park", False),
        ("3/10", None, "the breakfast, the welcome", False),
        ("1/10", "Nothing", "Everything", False),
        ("1/10", "Dirty everywhere, with filthy toilets. I changed rooms three times.", None, False),
        ("10/10", "Nothing", "Filthy bathroom and rude staff. Never again.", True),
        ("1/10", "Lovely staff, a quiet room and a wonderful breakfast", "Nothing", True),
    ],
)
def test_a_box_gives_its_words_their_meaning(text_models, rating, pros, cons, flagged):
    [result] = check_reviews([Review(rating=rating, pros=pros, cons=cons)], [StarsCheck()], text_models)
    assert (result.status == "conflictive") == flagged
    assert not flagged or result.reason.endswith(f'"{max(pros, cons, key=len)}"')


def test_nothing_is_praise_among_the_dislikes_and_a_complaint_among_the_likes(text_models):
    reviews = [Review(cons="Nothing at all"), Review(pros="Nothing at all")]
    disliked, liked = sentiment.read_tones(reviews, [1, 1], text_models.exactly(), shipped())
    assert disliked.sentiment > 1 and liked.sentiment < -1


def test_a_reason_names_a_thumb(text_models):
    [result] = check_reviews([Review(COMPLAINT, rating="Recommended")], [StarsCheck()], text_models)
    assert result.reason.startswith("The rating is a thumbs up, but the words read as a complaint")


def test_two_and_four_stars_and_long_reviews_need_more_evidence():
    def ratio(side, size=50):
        example = Example(Tone(quick=-3 * side, familiar=1, size=size), side)
        return (flag_features([example], np.array([-4 * np.sign(side)])) @ shipped().upheld).item()

    assert ratio(1) > ratio(0.5) + 1 and ratio(-1) > ratio(-0.5) + 1 and ratio(1) > ratio(1, size=1000) + 1


@pytest.mark.parametrize(("rate", "found"), [(0, LOWEST_RATE), (0.04, 0.04), (0.4, HIGHEST_RATE)])
def test_each_side_of_an_export_shows_its_own_rate_of_conflicts(rate, found):
    random = np.random.default_rng(0)
    sides = random.choice([-1, 1], 8000)
    conflicts = (sides < 0) & (random.random(8000) < rate)
    ratios = random.normal(np.where(conflicts, 4.5, -4.5), 3)  # the true log likelihood ratios
    odds = prior_odds([Example(Tone(), side) for side in sides], ratios)
    assert expit([odds[False], odds[True]]) == pytest.approx([found, LOWEST_RATE], rel=0.2)


def test_plain_agreement_is_not_read_twice(statuses, monkeypatch):
    read, classify = [], sentiment.classify
    monkeypatch.setattr(
        sentiment, "classify", lambda texts, models: read.extend(texts) or classify(texts, models)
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
    return list(
        map(
            Example,
            [Tone(guess, first=guess, words=text) for text, guess in zip(texts, guesses, strict=True)],
            sides,
        )
    ), liked


def test_an_export_teaches_its_own_words_despite_wrong_stars(slang):
    examples, liked = slang
    before = [one.tone.sentiment for one in examples]
    assert (
        roc_auc_score(liked, before) < 0.75
        and roc_auc_score(liked, Adaptation(examples).sentiments(examples)) > 0.98
    )
    assert Adaptation(examples[:50]).sentiments(examples).tolist() == before


def test_copies_of_a_text_cannot_vouch_for_their_stars(slang):
    examples, _ = slang
    up, down = (Adaptation([*examples, *[Example(Tone(words="xyzzy"), side)] * 200]) for side in (1, -1))
    probe = [Example(Tone(words="xyzzy"), 1)]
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
