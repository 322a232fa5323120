from collections import Counter

import pytest

from mmreview.checks.interface import Review
from mmreview.summarize.remarks import LISTED, About, read_remarks
from mmreview.summarize.topics import Topics


def topics_of(models, *texts, given=None):
    """The topics of each text, in an export of them all."""
    found = read_remarks([Review(text=text) for text in texts], [0.0] * len(texts), models)
    topics = Topics(Counter(one.about for some in found for one in some if one.about.named), given, models)
    return [set(topics.of([one.about for one in some])) for some in found]


@pytest.mark.parametrize(
    ("topic", "texts"),
    [
        ("fit", ["The fit is awful.", "Great fit.", "Runs small.", "Too tight.", "The sizing is off."]),
        ("battery", ["The battery is terrible.", "Der Akku ist sehr schlecht.", "电池太差了。"]),
        ("longevity", ["The longevity is poor.", "It doesn't last.", "It fades within an hour."]),
        ("sound", ["The sound is excellent.", "The sound is awful.", "Terrible sound."]),
        ("price", ["Overpriced.", "Worth every penny."]),
        ("prix", ["Le prix est trop élevé.", "Beaucoup trop cher."]),
    ],
)
def test_one_subject_is_one_topic_under_the_exports_own_word(models, topic, texts):
    assert topics_of(models, *texts) == [{topic}] * len(texts)


@pytest.mark.parametrize(
    ("counts", "topics"), [((9, 1, 1), ["zimmer", "preis"]), ((4, 3, 3), ["room", "price"])]
)
def test_topics_are_named_in_one_language(models, counts, topics):
    words = {"room": ("zimmer", "комната", "room"), "price": ("preis", "цена", "price")}
    targets = {
        About(subject, word, True): count
        for subject, some in words.items()
        for word, count in zip(some, counts, strict=True)
    }
    assert Topics(targets, None, models).of([About(subject, "bad", False) for subject in words]) == topics


def test_a_target_of_no_known_subject_is_a_topic_with_its_other_forms(models):
    texts = "The zipper is awful.", "Terrible zipper.", "The zippers are awful.", "The hood is great."
    assert topics_of(models, *texts) == [{"zipper"}] * 3 + [{"hood"}]


def test_a_rare_target_joins_the_commoner_one_that_it_is_a_kind_of(models):
    targets = {About("packaging", "bottle", True): 5, About("overall", "laptop", True): 5}
    rare = [
        About("*", words, True) for words in ("bottles", "trianglular bottle", "dented cheap lid of laptop")
    ]
    found = Topics(targets | dict.fromkeys(rare, 1), None, models).of([*targets, *rare])
    assert found[2:] == [found[0], found[0], "dented cheap lid of laptop"]


@pytest.mark.parametrize(("as_the_item", "topic"), [(0, "poncho"), (1, "poncho"), (5, None)])
def test_a_word_that_the_export_often_uses_for_the_item_is_no_topic(models, as_the_item, topic):
    part, whole = About("*", "poncho", True), About("overall", "poncho", True)
    assert Topics({part: 5, whole: as_the_item}, None, models).of([part, whole]) == [topic, None]


def test_one_items_name_stays_a_part_of_another(models):
    part, whole = About("*", "strap", True), About(LISTED, "strap", True)
    assert Topics({part: 4, whole: 9}, None, models).of([part, whole]) == ["strap", None]


@pytest.mark.parametrize(("other", "topic"), [(("sound", "sound"), "picks"), (("food", "food"), "food")])
def test_a_subject_that_a_large_export_never_names_takes_no_target(models, other, topic):
    picks = About("food", "picks", True)
    assert Topics({picks: 3, About(*other, True): 300}, None, models).of([picks]) == [topic]


def test_a_users_narrow_topic_does_not_take_its_whole_subject(models):
    texts = (
        "The pool was dirty.",
        "The length is perfect.",
        "The gym was tiny.",
        "Great fit.",
        "Way too tight.",
    )
    assert topics_of(models, *texts, given=["pool", "length"]) == [{"pool"}, {"length"}] + [{"other"}] * 3


def test_a_subject_is_never_called_as_the_item_is(models):
    zoom, itself = About("camera", "zoom", True), About(LISTED, "camera", True)
    assert Topics({zoom: 5}, None, models).of([zoom]) == ["camera"]
    assert Topics({zoom: 5, itself: 5}, None, models).of([zoom, itself]) == ["picture quality", None]


def test_a_users_topics_take_what_they_mean_and_what_spells_them_out(models):
    wanted = {
        "Runs small.": "Sizing",
        "It arrived two weeks late.": "delivery time",
        "The zippers are awful.": "zipper",
        "Way too expensive.": "Preis",
        "The waiter was rude.": "other",
        "I love it.": None,
    }
    given = ["Sizing", "delivery time", "zipper", "Preis"]
    assert topics_of(models, *wanted, given=given) == [{topic} for topic in wanted.values()]


def test_an_export_without_opinions_has_no_topics(models):
    assert topics_of(models, "I bought it last week.") == topics_of(models, "2", given=["price"]) == [set()]
