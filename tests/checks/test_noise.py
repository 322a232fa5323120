import csv
import logging
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mmreview
from mmreview import Models, Review
from mmreview.checks.catalog import chosen_checks
from mmreview.checks.content.head import shipped
from mmreview.checks.content.noise import Noise, Sign, prior_odds, read_noise
from mmreview.checks.content.padding import padding_in, said
from mmreview.checks.policy_file import load_policy
from tests.checks.running import check_reviews

EXAMPLE = Path(mmreview.__file__).parent / "examples" / "export.csv"
MASH = "hdjsksksnsbsbsjsjdjdjd"
LONG = "The fabric is soft and the colour is as shown. I wear a medium and it fits. It has not shrunk."


def alone(text, models, policy=None):
    review = text if isinstance(text, Review) else Review(text)
    return check_reviews([review], chosen_checks("content", load_policy(policy)), models)[0]


@pytest.mark.parametrize(
    ("text", "code", "quote"),
    [
        (f"Good product {MASH}", "non-review", MASH),
        ("фывапролдж", "non-review", "фывапролдж"),
        ("a" * 12, "non-review", "a" * 12),
        ("Nice. This text is just filler to get my reward points.", "non-review", "just filler"),
        ("Ich schreibe das nur, um die Punkte zu bekommen.", "non-review", "Punkte"),
        ("Lorem ipsum dolor sit amet, consectetur adipiscing elit.", "non-review", "ipsum"),
        ("Gana dinero desde casa, escríbeme por privado.", "advert", "Gana dinero"),
        (f"{LONG} Follow me on Instagram for discount codes!", "advert", '"Follow me on Instagram'),
    ],
)
def test_junk_is_flagged_with_its_code_and_evidence(text_models, text, code, quote):
    result = alone(text, text_models)
    assert (result.status, result.codes("content")) == ("conflictive", [code])
    assert quote in result.reason


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("My parcel never arrived.", ["service-only"]),
        ("Das Paket ist nie angekommen, der Verkäufer antwortet nicht.", ["service-only"]),
        (f"Never arrived {MASH}", ["service-only"]),
        (f"{LONG} The brand sent it to me for free to review.", ["incentive"]),
        ("J'ai reçu ce produit gratuitement en échange de mon avis.", ["incentive"]),
        ("Fast delivery and the shoes fit perfectly.", []),
        ("My husband gave me this as a gift and I love it.", []),
        ("I was not paid for this review, it is simply great.", []),
        (f"Broken {MASH}", []),
        (f"{LONG} {MASH}", []),
        ("Broke after two days, typing more to reach the minimum length.", []),
        ("WORST PURCHASE EVERRRRRRRRRRRRRRRRRRRRRRRRRRR!!!!!!!!!!!!!!", []),
        ("brg nya bgs bgt tp pngrmn lm", []),
        ("สินค้าดีมากค่ะใช้งานง่ายคุ้มราคา", []),
        ("😍" * 15, []),
        ("ok", []),
        ("No comment", []),
        ("This review has no text.", []),
    ],
)
def test_an_honest_review_gets_at_most_a_note(text_models, text, codes):
    result = alone(text, text_models)
    assert (result.status, result.codes("content")) == ("consistent", codes)


def test_no_lost_parcel_is_flagged_even_among_adverts(text_models):
    lost = [
        "NEVER CAME!!! Scam. Do not buy from them, go elsewhere.",
        "Tracking says delivered, but nothing here. Order 112-4839201-5573920. Call me back!",
        "Paid on 3 May and still waiting. I want my £49.99 back.",
        "El paquete nunca llegó y nadie contesta.",
        "快递一直没到，客服也不回复。",
    ]
    adverts = [f"Win £{amount} now! Text WIN to claim your prize." for amount in range(100, 130)]
    results = check_reviews([*map(Review, lost + adverts)], chosen_checks("content"), text_models)
    assert [one.status for one in results] == ["consistent"] * len(lost) + ["conflictive"] * len(adverts)


def test_sending_readers_to_the_shops_own_site_is_no_advert(text_models):
    text = "Visit my shop at www.shop.example for cheap deals and free gifts!"
    assert "advert" in alone(text, text_models).codes("content")
    assert alone(text, text_models, {"own": ["shop.example"]}).codes("content") == []


def test_a_platforms_notice_is_an_incentive_only_if_it_declares_one(text_models):
    notices = ["[This review was collected as part of a promotion.]", "This user did not write a review."]
    declared, empty = read_noise([Review(notices=(one,)) for one in notices], text_models)
    assert [(sign.name, sign.quote) for sign in declared.signs] == [("incentive", notices[0])]
    assert empty is None


def test_doubtful_evidence_is_a_flag_only_where_its_kind_is_common():
    def belief(others):
        doubtful = Noise([Sign("advert", 4, "")], 0)
        return max(one.conflict for one in doubtful.findings(prior_odds([doubtful, *others])))

    clean = [Noise([], 0)] * 900
    assert belief(clean) < belief([]) < 0.5 < belief(clean + [Noise([Sign("advert", 9, "")], 0)] * 100)
    assert belief(clean + [Noise([Sign("padding", 9, "")], 0)] * 100) < 0.5


def test_few_honest_reviews_are_encoded_beyond_what_the_other_checks_need(text_models, monkeypatch):
    with EXAMPLE.open(encoding="utf-8") as file:
        texts = [f"{row['text']} {LONG}" for row in csv.DictReader(file)][:31]
    asked, encode = set(), Models.texts
    monkeypatch.setattr(Models, "texts", lambda *call, **how: asked.update(call[1]) or encode(*call, **how))
    read_noise([*map(Review, texts)], text_models)
    assert asked >= {*texts} and len(asked) < 1.3 * len(texts)


def test_another_encoder_finds_no_noise_and_says_so_once(tiny_bert, caplog):
    models = Models(text_model=tiny_bert)
    with caplog.at_level(logging.WARNING):
        assert read_noise([Review(MASH)], models) == read_noise([Review(MASH)], models) == [None]
    assert caplog.text.count("Only the default text model") == 1


@pytest.mark.models
def test_the_example_has_a_row_for_each_code():
    found = {row["id"]: row["content_codes"] for row in mmreview.audit(EXAMPLE, checks="content")}
    assert {name: codes.split(",")[0] for name, codes in found.items() if codes} == {
        "e11": "screenshot",
        "e32": "advert",
        "e33": "contact",
        "e34": "non-review",
        "e35": "incentive",
        "e36": "service-only",
    }


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(
        st.sampled_from([MASH, "good", "ą", "!", " ", "\n", "7", "好"]) | st.text(max_size=4), max_size=20
    )
)
def test_padding_is_quoted_from_the_text_and_adds_no_words(pieces):
    text = "".join(pieces)
    padding = padding_in(text, shipped().mash)
    assert padding.quote in text
    assert bool(padding.quote) == bool(padding.mash or padding.repeats)
    assert said(padding.rest) <= said(text)
