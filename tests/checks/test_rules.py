"""Rules from trained models. The encoder is random, so what they learn comes from the spelling."""

import random
import shutil

import pytest
from PIL import Image

import mmreview
from mmreview import InputError, Models, Review
from mmreview.checks.content.rules import Rule

pytestmark = pytest.mark.slow

THINGS, VIEWS = ("kettle", "lamp", "chair", "jacket", "blender"), ("sturdy", "quiet", "too small", "flimsy")
HONEST, SPAM = "The lamp is quiet and I use it in the kitchen.", "WIN 7000$ NOW!!! CALL 555 0199!!!"


def labelled(honest="review", spam="cash prize"):
    draw = random.Random(0)
    places = ("kitchen", "office", "garden")
    good = [
        f"The {thing} is {view} and I use it in the {at}."
        for thing in THINGS
        for view in VIEWS
        for at in places
    ]
    bad = [f"WIN {draw.randrange(9999)}$ NOW!!! CALL 555 0{draw.randrange(999)}!!!" for _ in range(30)]
    bad += [f"{bad[n]} {good[n]}" for n in range(20)]
    return [
        {"text": text, "label": label} for texts, label in ((good, honest), (bad, spam)) for text in texts
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, tiny_bert):
    folder = tmp_path_factory.mktemp("rules") / "prizes"
    mmreview.train(labelled(), folder, views={"text": f"{tiny_bert}+spelling"})
    return folder


@pytest.fixture(scope="module")
def models(tiny_bert):
    return Models(text_model=tiny_bert, cache=False)


def test_a_rule_flags_its_code_and_quotes_the_sentence_that_carries_it(folder, models):
    reviews = [Review(HONEST), Review(title=SPAM, pros=HONEST), Review(rating=5)]
    (honest,), (spam,), wordless = Rule(str(folder)).read(reviews, models)
    assert honest.agree > 0.9
    assert spam.conflict > 0.5
    assert spam.quote in ("WIN 7000$ NOW!!!", "CALL 555 0199!!!")
    assert spam.reason == f'By the model "prizes", the code "cash-prize" fits "{spam.quote}".'
    assert wordless == []


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("Die Lampe ist ruhig, und ich nutze sie in der Kueche.", "in this language"),
        (HONEST * 40, "too little like this"),
    ],
)
def test_a_rule_cannot_tell_of_a_text_unlike_its_rows(folder, models, text, why):
    [[finding]] = Rule(str(folder)).read([Review(text)], models)
    assert not finding.tells
    assert finding.conflict == 0
    assert why in finding.note


@pytest.mark.parametrize(
    ("text", "foreign"),
    [
        ("Reuetjethtejetjtejtejtuetuehetjetjetjtehgenetnyrn", False),
        ("Die Lampe ist ruhig. Xnxkdlslajabskzlanakalwkzlzmzksmsbakawlzkxjsnakalskxnzk", True),
        ("Superpreisleistungsverhältnis", True),
        ("房间很干净服务员的态度也很好早餐种类丰富离地铁站很近下次还会再来这家酒店", True),
    ],
)
def test_keyboard_mash_is_no_other_language_and_hides_none(folder, models, text, foreign):
    [[finding]] = Rule(str(folder)).read([Review(text)], models)
    assert ("in this language" in (finding.note or "")) == foreign


def test_a_rule_reads_photos_and_cannot_tell_where_its_views_conflict(tmp_path, tiny_bert, tiny_vit, models):
    def photo(label, shade=20):
        return Image.new("RGB", (32, 32), (200, shade, 0) if label == "review" else (0, shade, 200))

    rows = [row | {"image": photo(row["label"], n % 40)} for n, row in enumerate(labelled())]
    mmreview.train(rows, tmp_path, views={"text": f"{tiny_bert}+spelling", "image": tiny_vit})
    reviews = [Review(image=(InputError("gone"), photo("spam"))), Review(HONEST, image=(photo("spam"),))]
    (alone,), (torn,) = Rule(str(tmp_path)).read(reviews, models)
    assert alone.conflict > 0.5
    assert not torn.tells
    assert "in conflict" in torn.note


def test_a_rule_encodes_no_text_that_the_audit_has_encoded(folder, tiny_bert):
    models, runs = Models(text_model=tiny_bert, cache=False), []
    models.texts([HONEST])
    models.text_reader().encoders["text"].network.register_forward_hook(lambda *_: runs.append(1))
    Rule(str(folder)).read([Review(HONEST)], models)
    assert not runs
    Rule(str(folder)).read([Review("The chair is sturdy.")], models)
    assert runs  # on the audit's own network


def test_a_model_that_is_trained_again_in_place_is_another_rule(folder, tmp_path, tiny_bert, models):
    def audit():
        policy = {"models": [{"model": str(copy)}]}
        return [row["content_codes"] for row in mmreview.audit([{"text": SPAM}], **options, policy=policy)]

    copy = shutil.copytree(folder, tmp_path / "copy")
    options = {"checks": "content", "models": models, "store": tmp_path / "shop.db"}
    assert Rule(str(copy)).fingerprint() == Rule(str(folder)).fingerprint()
    assert "cash-prize" in audit()[0]
    mmreview.train(labelled("cash prize", "review"), copy, views={"text": f"{tiny_bert}+spelling"})
    assert "cash-prize" not in (audit()[0] or "")


def test_what_can_be_no_rule_is_refused_in_one_line(folder, tmp_path, tiny_bert, tiny_zero_shot):
    rows = [{"shape": [n % 2, n], "label": "ab"[n % 2]} for n in range(10)]
    mmreview.train(rows, tmp_path / "shapes", views={"shape": "features"}, epochs=1)
    for rule, cause in (
        (Rule(str(tmp_path / "nothing")), "is no model"),
        (Rule(str(tiny_bert)), "not made by mmreview train"),
        (Rule(str(tiny_zero_shot)), "not made by mmreview train"),
        (Rule(str(tmp_path / "shapes")), "view 'shape', which a review lacks"),
        (Rule(str(folder), {"spam": "junk"}), "no label 'spam'"),
        (Rule(str(folder), {"review": "junk", "cash prize": "junk"}), "Every review would get a code"),
    ):
        with pytest.raises(InputError, match=cause) as refusal:
            rule.codes_given()
        assert "\n" not in str(refusal.value)
