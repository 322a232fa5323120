from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from scipy.special import logit

from mmreview.checks.interface import Review
from mmreview.checks.listing import check as listing_check
from mmreview.checks.listing.check import ListingCheck
from mmreview.checks.listing.hijacking import weigh
from mmreview.checks.models import Models
from tests.checks.running import check_reviews

KETTLE = [
    "Boils a full litre of water in three minutes and switches itself off.",
    "The lid rattles and the spout drips hot water when I pour my tea.",
    "A quiet kettle, though the steel body gets too hot to touch.",
    "It stopped boiling after a month and water leaks from the base.",
    "Just the right size for two mugs of tea, and easy to descale.",
    "The water tasted of plastic until I had boiled it several times.",
]
SHOES = [
    "These running shoes gave me blisters, and the soles wore out in a month.",
    "Comfortable trainers for long walks, but order half a size up for wide feet.",
    "The laces are too short and my heel slips out of the left shoe.",
    "Great arch support, and my feet no longer hurt after a day of walking.",
    "The sole grips well on wet paths and my toes have plenty of room.",
    "Light sneakers that fit true to size. I ran ten miles in them.",
]
NOVEL = [
    "A gripping plot and believable characters, though the author rushes the ending.",
    "I could not put this novel down, and the last chapter made me cry.",
    "The story drags and the heroine is dull, so I gave up reading halfway.",
]
TITLE = "Electric kettle, 1.5 litres, stainless steel"


@pytest.fixture
def check(text_models):
    return lambda reviews: check_reviews(reviews, [ListingCheck()], text_models)


def listing(texts, title=TITLE, item="k", dated=False):
    """One review on each day of March."""
    times = [
        datetime(2024, 3, 1 + day, tzinfo=UTC).timestamp() if dated else None for day in range(len(texts))
    ]
    return [
        Review(text, item=item, item_title=title, time=time) for text, time in zip(texts, times, strict=True)
    ]


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (KETTLE[0], "consistent"),
        (KETTLE[3], "consistent"),
        ("Das Wasser kocht sehr schnell, aber der Deckel klemmt.", "consistent"),
        (SHOES[0], "conflictive"),
        ("Estos zapatos me hicieron ampollas en los pies y la suela se despegó al caminar.", "conflictive"),
        ("Good product", "unverified"),
        ("It arrived late and damaged, and the seller never answered my messages.", "unverified"),
    ],
)
def test_one_review_is_compared_with_its_title(check, text, status):
    assert check(listing([text]))[0].status == status


@pytest.mark.parametrize(
    ("title", "text"),
    [
        (TITLE, "Absolutely wonderful, beyond all my expectations. I recommend it to everyone I know!"),
        (TITLE, "The website crashed at checkout and the app would not let me log in to track my order."),
        ("Running shoes", "I was left on hold for an hour, and then a rude agent hung up on me."),
        (
            "Running shoes",
            "Livraison catastrophique, le livreur n'a même pas sonné et le colis était ouvert.",
        ),
        ("Pizzeria Napoli", "The coffee was excellent, a smooth espresso with a rich crema."),
        ("Grand Hotel", "The wifi kept dropping and the TV remote had no batteries."),
        ("55 inch television", "The remote control is flimsy and eats batteries."),
        ("Maison Noor vanilla", "Smells like warm cookies and brown sugar, so delicious I want to eat it."),
    ],
)
def test_praise_service_and_what_a_thing_comes_with_are_not_flagged(check, title, text):
    assert not check(listing([text], title))[0].flags


def test_a_doubtful_review_is_flagged_only_where_strays_are_common(check):
    doubtful = "The printer jams on every second page and the ink is expensive."
    rare, common = (check(listing([doubtful, *KETTLE * 50, *more]))[0] for more in ([], NOVEL * 4))
    assert not rare.flags and common.flags


@pytest.mark.parametrize("name", ["Le Petit Jardin", "Bean There Coffee"])
def test_a_restaurant_may_be_named_after_anything(check, name):
    meals = [
        "The starters were tasty, but the main courses came cold and the waiter forgot our wine.",
        "Our favourite place for dinner, with a short menu and wonderful desserts.",
        "We had booked a table and still waited an hour. The steak was overcooked.",
        "A cosy dining room, and the chef's set lunch is a bargain.",
    ]
    *own, stray = check(listing([*meals * 3, SHOES[0]], name))
    assert not any(one.flags or one.listing.flagged for one in own) and stray.conflict > own[0].conflict


def test_a_subject_is_named_only_if_one_stands_out(check):
    [result] = check(listing(["The stitching came undone and the colour faded in the sun."]))
    assert "about something other than what is sold" in result.checks["listing"].finding.reason


def test_a_review_that_is_not_flagged_is_told_whether_it_fits(check):
    fitting, vague = (check(listing([text], "Running shoes"))[0] for text in (SHOES[0], "Lovely. Thanks!"))
    assert fitting.checks["listing"].finding.note == "The words fit what is sold."
    assert vague.status == "unverified" and "too little evidence" in vague.checks["listing"].finding.note


def test_the_boxes_of_a_form_are_read(check):
    assert check([Review(cons=SHOES[0], item="k", item_title="Electric kettle")])[0].flags


def test_a_stray_review_is_flagged_and_its_listing_is_not(check):
    results = check(listing([*KETTLE, SHOES[0]]))
    assert [bool(result.flags) for result in results] == [False] * 6 + [True]
    assert results[-1].reason == (
        f'The words "{SHOES[0]}" seem to be about something else (shoes), not what is sold, "{TITLE}".'
    )
    assert results[0].listing.conflict < 0.1


def test_without_a_title_the_other_reviews_show_what_is_sold(check):
    results = check(listing([*KETTLE, SHOES[0]], title=None))
    assert [bool(result.flags) for result in results] == [False] * 6 + [True]
    assert "other reviews" in results[-1].reason


def test_a_hijacked_listing_is_found_and_its_vague_reviews_are_not_flagged(check):
    results = check([*listing([*SHOES, "Good product", KETTLE[0]]), *listing(SHOES, "Running shoes", "s")])
    assert [bool(result.flags) for result in results] == [True] * 6 + [False] * 8
    assert results[0].listing.conflict > 0.9 and results[-1].listing.conflict < 0.1
    assert results[0].listing.reason.startswith("6 of its 8 reviews seem to be about something else (shoes)")
    assert "changed" not in results[0].reason


@pytest.mark.parametrize("title", [TITLE, None])
def test_with_times_the_change_of_subject_is_dated(check, title):
    results = check(listing([*SHOES, *KETTLE], title, dated=True)[::-1])
    assert [bool(result.flags) for result in results] == [False] * 6 + [True] * 6
    assert results[0].listing.conflict > 0.5
    assert "2024-03-06 and 2024-03-07" in results[0].listing.reason
    assert "2024-03-06 and 2024-03-07" in results[-1].reason


def test_a_few_old_reviews_of_another_product_show_among_many_new_ones():
    evidence = np.array([-3.0] * 10 + [1.0] * 500)
    assert weigh(evidence, 0).evidence > 0
    assert weigh(evidence, 510).evidence < -4 and weigh(evidence, 510).change == 10


def test_a_recent_change_is_dated_and_none_is_made_up():
    assert weigh(np.array([-2.0] * 6 + [3.0]), 7).change == 6
    assert weigh(np.array([3.0] * 5 + [-3.0] * 4), 9).foreign == slice(5, None)
    assert weigh(np.array([-2.0] * 6 + [0.0] * 3), 9).change is None


def test_many_slightly_odd_reviews_make_no_hijacking():
    assert weigh(np.full(5000, -0.05), 5000).evidence > -2


def test_a_name_that_suggests_another_thing_flags_nothing(check):
    titles = ["The Glass Kettle", "A Pair of Red Shoes", "The Blue Door", "Toy Soldiers"]
    shop = [review for title in titles for review in listing(NOVEL, title, title)]
    shelved = Review(NOVEL[0], item="b", item_title=titles[0], item_category="Books|Fiction")
    results = [*check(shop), *check([shelved])]
    assert not any(result.flags or result.listing.conflict > 0.5 for result in results)


def test_a_category_alone_shows_a_swap_only_if_the_subject_changes(check):
    def conflict(reviews):
        shelved = [replace(one, item_title=None, item_category="Kettles") for one in reviews]
        return check(shelved)[0].listing.conflict

    assert conflict(listing(SHOES)) < 0.5 < conflict(listing(SHOES + KETTLE, dated=True))
    assert check(listing(SHOES))[0].listing.conflict > 0.5


def test_a_listing_too_large_to_hold_gives_the_same_flags(check, monkeypatch):
    monkeypatch.setattr(listing_check, "_MAX_REVIEWS", 9)
    monkeypatch.setattr(listing_check, "_ROWS_AT_ONCE", 5)
    results = check(listing([*KETTLE * 3, SHOES[0], *KETTLE], title=None))
    assert [result.row for result in results if result.flags] == [19]


def test_photos_add_to_the_evidence(default_pipeline, examples):
    models = Models(default_pipeline)
    pizza, coffee = ((str(examples / f"{name}.png"),) for name in ("pizza", "coffee"))
    reviews = [
        *(Review(image=coffee, item="a", item_title="Pizza", item_image=pizza) for _ in range(5)),
        *(Review(image=pizza, item="b", item_title="Pizza", item_image=pizza) for _ in range(5)),
        Review("The pizza had a crisp crust and plenty of cheese.", item_image=coffee),
        Review("The pizza had a crisp crust and plenty of cheese.", item_image=pizza),
    ]
    results = check_reviews(reviews, [ListingCheck()], models)
    assert results[0].listing.conflict > 0.5 > results[5].listing.conflict
    assert results[5].status == "consistent" and logit(results[10].conflict) > logit(results[11].conflict) + 2
