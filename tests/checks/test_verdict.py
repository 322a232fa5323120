import pytest

from mmreview.checks.verdict import explain

MODALITIES = {"rating": "rating", "title": "text", "text": "text", "image": "image", "fou": "vector"}
KEYS = ("name", "index", "label", "uncertainty", "conflict")


def result(status, *views):
    return {"status": status, "views": [dict(zip(KEYS, view, strict=True), score=0.9) for view in views]}


CASES = {
    "The text is about sauce, but photo 2 shows a burger.": result(
        "conflictive",
        ("text", 0, "sauce", 0.1, 0.9),
        ("image", 0, "sauce", 0.1, 0.0),
        ("image", 1, "burger", 0.1, 0.9),
    ),
    "The text is about a pizza, but the photo shows rice.": result(
        "conflictive", ("text", 0, "pizza", 0.1, 0.9), ("image", 0, "rice", 0.1, 0.9)
    ),
    "The text is about a pizza, but the photo shows something else.": result(
        "conflictive", ("text", 0, "pizza", 0.1, 0.9), ("image", 0, "tea", 0.9, 0.9)
    ),
    "The photo shows an omelette, but the text is about something else.": result(
        "conflictive", ("text", 0, "tea", 0.8, 0.9), ("image", 0, "omelette", 0.1, 0.9)
    ),
    "The photo does not match the text.": result(
        "conflictive", ("text", 0, "soup", 0.1, 0.9), ("image", 0, "soup", 0.1, 0.9)
    ),
    "The text is about tea, but the view fou points to 7.": result(
        "conflictive", ("text", 0, "tea", 0.1, 0.9), ("fou", 0, "7", 0.1, 0.9)
    ),
    "The text and photo 2 are both about a cake.": result(
        "consistent", ("text", 0, "cake", 0.1, 0), ("image", 0, "tea", 0.9, 0), ("image", 1, "cake", 0.1, 0)
    ),
    "The rating, the title and the text are all positive.": result(
        "consistent", *[(name, 0, "positive", 0.1, 0) for name in ("rating", "title", "text")]
    ),
    "No conflict was found between the text and the photo.": result(
        "consistent", ("text", 0, "pie", 0.1, 0.2), ("image", 0, "tart", 0.1, 0.2)
    ),
    "The photo shows a cake, but the text says too little to check that.": result(
        "unverified", ("text", 0, "tea", 1, 0), ("image", 0, "cake", 0.1, 0)
    ),
    "The text and the photo say too little to be compared.": result(
        "unverified", ("text", 0, "tea", 1, 0), ("image", 0, "cake", 1, 0)
    ),
    "The text is about tea, and there is nothing to check it against.": result(
        "unverified", ("text", 0, "tea", 0.1, 0)
    ),
    "There is nothing to check the text against.": result("unverified", ("text", 0, "tea", 1, 0)),
    "The review has nothing that could be read.": result("unverified"),
}


@pytest.mark.parametrize("sentence", CASES)
def test_each_kind_of_result_reads_as_one_plain_sentence(sentence):
    assert explain(CASES[sentence], MODALITIES) == sentence


@pytest.mark.parametrize("stars", [5, 5.0, "5", "5,0"])
def test_the_review_gives_the_number_of_stars(stars):
    flagged = result("conflictive", ("rating", 0, "positive", 0.1, 0.9), ("text", 0, "negative", 0.1, 0.9))
    sentence = explain(flagged, MODALITIES, {"rating": stars})
    assert sentence == "The 5-star rating is positive, but the text is negative."


def test_a_label_that_is_only_the_nearest_is_not_repeated():
    flagged = result("conflictive", ("text", 0, "burger", 0.35, 0.9), ("image", 0, "rice", 0.1, 0.9))
    flagged["views"][0]["score"] = 0.4
    assert explain(flagged, MODALITIES) == "The photo shows rice, but the text is about something else."


def test_the_only_readable_photo_of_several_keeps_its_number():
    flagged = result("conflictive", ("text", 0, "tea", 0.1, 0.9), ("image", 0, "rice", 0.1, 0.9))
    assert "photo 1 shows" in explain(flagged, MODALITIES, {"image": ["a.jpg", "broken.jpg"]})


def zero_shot(*views):
    """A conflictive result from each view's name, conflict, sure label and sure trade."""
    entries = [
        {"name": name, "index": max(place - 1, 0), "label": subject or "vitamins", "conflict": conflict}
        | {"score": 0.9, "uncertainty": 0.1, "subject": subject, "trade": trade}
        for place, (name, conflict, subject, trade) in enumerate(views)
    ]
    return {"status": "conflictive", "views": entries}


CLOTHING, BURGER = ("text", 0.9, None, "clothing"), ("image", 0.9, "burger", "food")
UNKNOWN = ("image", 0.8, None, None)


@pytest.mark.parametrize(
    ("views", "reason"),
    [
        ([CLOTHING, BURGER], "The text is about clothing, but the photo shows a burger."),
        (
            [CLOTHING, ("image", 0.9, None, None)],
            "The photo does not match the text.",
        ),
        ([("text", 0.9, None, "food"), BURGER], "The photo does not match the text."),
        (
            [CLOTHING, BURGER, ("image", 0.1, None, None), UNKNOWN],
            "Photo 1 and photo 3 do not match the text.",
        ),
    ],
)
def test_the_zero_shot_model_is_quoted_only_where_it_is_sure(views, reason):
    assert explain(zero_shot(*views), MODALITIES, threshold=0.6) == reason


JACKET, VAGUE, HAT = (
    ("text", 0.9, "jacket", "clothing"),
    ("text", 0.1, None, None),
    ("image", 0.9, "hat", None),
)


@pytest.mark.parametrize(
    ("status", "views", "reason"),
    [
        ("conflictive", [VAGUE, HAT], "The listing is for a jacket, but the photo shows a hat."),
        ("conflictive", [JACKET, HAT], "The text is about a jacket, but the photo shows a hat."),
        ("unverified", [VAGUE], "There is no photo to check the text and the listing against."),
        (
            "unverified",
            [VAGUE, UNKNOWN],
            "The listing is for a jacket, but it is unclear what the photo shows.",
        ),
        (
            "unverified",
            [VAGUE, HAT],
            "The listing is for a jacket and the photo shows a hat, which is not enough for a flag.",
        ),
    ],
)
def test_a_listing_has_its_say_in_the_reason(status, views, reason):
    [listing] = zero_shot(("listing", 0.9, "jacket", "clothing"))["views"]
    result = zero_shot(*views) | {"status": status, "listing": listing}
    assert explain(result, MODALITIES, threshold=0.5) == reason


def test_a_result_without_the_listings_opinion_still_blames_no_silent_text():
    reason = explain(zero_shot(VAGUE, HAT), MODALITIES, {"item_title": "Parka"}, 0.5)
    assert reason == "The photo shows a hat, and does not match the listing."
