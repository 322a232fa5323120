import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmreview.checks.interface import Review
from mmreview.summarize import remarks
from mmreview.summarize.remarks import read_remarks
from mmreview.summarize.sentences import boxed_sentences, share_of_name


def said(models, text=None, stars=0.0, **boxes):
    """Each opinion's subject, and whether it praises."""
    [found] = read_remarks([Review(text=text, **boxes)], [stars], models)
    return {(one.about.subject, one.praises) for one in found}


@pytest.mark.parametrize(
    "text",
    [
        "The staff were wonderful but the breakfast was awful.",
        "El personal es excelente, pero el desayuno es horrible.",
        "员工非常好，但是早餐太差了。",
        # Nothing was fitted on these three languages.
        "Le personnel est charmant mais le petit déjeuner est horrible.",
        "Het personeel was geweldig maar het ontbijt was vreselijk.",
        "Personel harikaydı ama kahvaltı berbattı.",
    ],
)
def test_one_sentence_gives_each_target_its_own_side(models, text):
    assert said(models, text) == {("service", True), ("breakfast", False)}


@pytest.mark.parametrize(
    ("text", "subject", "praises"),
    [
        ("It doesn't last.", "durability", False),
        ("I could still smell it the next morning, it lasts for hours.", "durability", True),
        ("Runs small.", "size", False),
        ("I had to go up two sizes.", "size", False),
        ("It arrived two weeks late.", "delivery", False),
        ("Way too expensive.", "price", False),
        ("Beaucoup trop cher.", "price", False),
    ],
)
def test_an_opinion_without_a_target_has_the_subject_that_it_means(models, text, subject, praises):
    assert said(models, text) == {(subject, praises)}


def test_bare_verdicts_are_overall_and_plain_facts_are_nothing(models):
    assert said(models, "Very good product. I loved it!") == {("overall", True)}
    assert said(models, "Terrible.") == {("overall", False)}
    assert said(models, "I bought it last week for my sister. 5/5 👍") == set()


@pytest.mark.parametrize(
    ("text", "listing"),
    [
        ("The jacket is awful.", {"item_category": "Jackets"}),
        ("This jacket is awful.", {"item_title": "Denim jacket"}),
        ("The camera is awful.", {"item_title": "Action camera"}),
        ("The kettle is awful.", {"item_title": "Acme 1.7 litre cordless steel kettle, black"}),
        ("The wallet is awful.", {"item_title": "Leather wallet (brown)"}),
        ("The food is awful.", {"item_title": "Purina dog food 10kg"}),
        ("The batteries are awful.", {"item_title": "Duracell AA batteries 8 pack"}),
        ("The bottle is awful.", {"item_title": "Steel water bottle 1L"}),
        ("The towels are awful.", {"item_title": "Cotton bath towels set of 4"}),
        ("Die Jacke ist furchtbar.", {"item_title": "Jacke"}),
    ],
)
def test_the_items_own_name_is_the_item(models, text, listing):
    assert said(models, text, **listing) == {(remarks.LISTED, False)}


@pytest.mark.parametrize(
    ("text", "title", "subject"),
    [
        ("The camera is awful.", "Pixel phone", "camera"),
        ("The fit is awful.", "Jeans slim fit", "size"),
        ("The pizza is awful.", "Joe's Pizza", "food"),
        ("The zipper is awful.", "Jacket with zipper", "*"),
        ("The breakfast is awful.", "Rose Bed and Breakfast", "breakfast"),
        ("The view is awful.", "Park View Hotel", "view"),
        ("The battery is awful.", "Earbuds with 40 hours of battery life", "battery"),
    ],
)
def test_a_part_stays_a_subject_though_the_title_may_name_it(models, text, title, subject):
    assert said(models, text, item_title=title) == {(subject, False)}


def test_a_forms_box_gives_the_side_of_a_bare_noun(models):
    assert said(models, pros="The location", cons="The breakfast") == {
        ("location", True),
        ("breakfast", False),
    }


@pytest.mark.parametrize("stars", [-1.0, 1.0])
def test_stars_overturn_no_clear_opinion(models, stars):
    assert said(models, "Excellent screen. The battery is terrible.", stars) == {
        ("screen", True),
        ("battery", False),
    }


@settings(max_examples=25, deadline=None)
@given(
    st.lists(st.sampled_from(["great fit", "but", "好", "ดี", ",", ".", " ", "\n", "(", "İ", "👍", "\u200d"]))
)
def test_an_opinion_is_always_a_piece_of_its_review(models, pieces):
    text = "".join(pieces)
    for one in read_remarks([Review(text=text)], [0.0], models)[0]:
        assert one.sentence in text and one.sentence[slice(*one.span)].lower() == one.about.words != ""


def test_a_sentence_is_read_once(models, monkeypatch):
    first = said(models, "The hinge is flimsy.")
    monkeypatch.setattr(remarks, "read_tokens", lambda *given: pytest.fail("it was read again"))
    assert said(models, "The hinge is flimsy.") == first != set()


@pytest.mark.parametrize(
    ("text", "count"),
    [("Шумно ночью, т.к. рядом бар.", 1), ("Es sind ca. 5 Minuten.", 1), ("love it. great fit.", 2)],
)
def test_an_abbreviation_ends_no_sentence(text, count):
    assert len(list(boxed_sentences(Review(text=text)))) == count


def test_a_repeated_sentence_is_one_and_figures_are_none():
    review = Review(title="Solid.", text="Solid.\nSolid. 10/10")
    assert list(boxed_sentences(review)) == [("title", "Solid."), ("text", "Solid.")]


@pytest.mark.parametrize(
    ("phrase", "share"), [("jacket", 1), ("dress", 0.5), ("summer dresses", 1), ("drape", 0), ("", 0)]
)
def test_a_phrase_makes_up_a_share_of_a_name(phrase, share):
    assert share_of_name(phrase, ["Jackets", None, "Summer dresses"]) == share
