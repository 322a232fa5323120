"""The listing check's evidence, pooled over accounts and listings, on an export with ids and no titles."""

from dataclasses import replace
from itertools import product

import pytest

from mmreview import audit
from mmreview.checks.interface import Review
from mmreview.checks.listing.check import ListingCheck
from mmreview.checks.profile import Profile
from mmreview.checks.runner import Runner

THINGS = {
    "kettle": ["It boils water fast", "The spout pours tea cleanly", "The kettle holds enough water"],
    "shoes": ["The soles grip when I run", "These shoes fit my wide feet", "The laces hold my heel"],
    "novel": ["The plot kept me reading", "The author writes real characters", "The novel ends well"],
    "guitar": ["The strings stay in tune", "The guitar has a warm tone", "The frets make chords easy"],
    "tent": ["The tent kept out the rain", "The poles pitch fast at camp", "It sleeps two campers"],
    "shampoo": ["It leaves my hair soft", "The shampoo lathers well", "My scalp has no dandruff"],
    "camera": ["The lens takes sharp photos", "The camera focuses fast", "The shutter and zoom are quiet"],
    "drill": ["The drill goes through brick", "The chuck holds the bits", "It drives long screws"],
}
ENDINGS = ["as promised", "after a month", "so I am happy", "for the price", "which surprised me"]


def texts(thing):
    pairs = [(first, second) for first, second in product(THINGS[thing], repeat=2) if first != second]
    return [f"{first}. {second}, {ending}." for ending, (first, second) in product(ENDINGS, pairs)]


HONEST = [
    Review(text, rating=5, user=f"u{number}", item=thing, time=number)
    for thing in THINGS
    for number, text in enumerate(texts(thing))
]


def misplaced(user, count, shift=1):
    """Reviews that are newer than the honest ones, each of the thing that is ``shift`` further on."""
    things = list(THINGS)
    return [
        Review(texts(things[(place + shift) % len(things)])[shift], rating=5, user=user, item=thing, time=99)
        for place, thing in enumerate(things[:count])
    ]


@pytest.fixture
def judged(text_models):
    def judged(reviews):
        runner = Runner([ListingCheck()], text_models)
        return runner.results(reviews, runner.read(reviews), Profile())

    return judged


def test_an_account_of_strays_casts_doubt_on_its_vague_review_and_names_the_others(judged):
    vague = Review("Good product, would buy again.", rating=5, item="drill")
    results = judged([*misplaced("fake", 6), replace(vague, user="fake"), replace(vague, user="u0"), *HONEST])
    finding = results[6].checks["listing"].finding
    assert finding.conflict > 0.4 and results[7].conflict < 0.25
    assert finding.code == "account" and finding.reason.startswith("6 other reviews by its account")
    assert len(finding.others) == 3 and set(finding.others) <= set(range(1, 7))
    assert all(one.conflict > 0.9 for one in results[:6]) and not any(one.flags for one in results[7:])


def test_an_accounts_strays_of_earlier_weeks_count_against_its_next_review(store, text_models):
    def week(reviews):
        names = ("text", "rating", "user", "item")
        rows = [{name: getattr(one, name) for name in names} for one in reviews]
        return [row["conflict"] for row in audit(rows, store=store, checks="listing", models=text_models)]

    week([*misplaced("fake", 6), *HONEST])
    vague = Review("Good product, would buy again.", rating=5, item="drill")
    doubted, honest = week([replace(vague, user="fake"), replace(vague, user="u0")])
    assert doubted > 0.4 > 0.25 > honest


def test_a_review_that_fits_is_not_flagged_for_its_account(judged):
    fitting = Review(texts("drill")[0], rating=5, user="fake", item="drill")
    assert not judged([fitting, *misplaced("fake", 6), *HONEST])[0].flags


def test_one_stray_costs_its_author_nothing_else(judged):
    vague = Review("Good product, would buy again.", rating=5, user="new", item="drill")
    same, other = (judged([*misplaced(user, 1), vague, *HONEST]) for user in ("new", "other"))
    assert same[0].flags and [one.conflict for one in same] == pytest.approx([one.conflict for one in other])


def test_a_shared_name_does_no_harm(judged):
    vague = [Review("Good product", rating=5, item=thing) for thing in THINGS]
    reviews = [*misplaced(None, 4), *vague, *HONEST]
    shared, nameless = (judged([replace(one, user=user) for one in reviews]) for user in ("Shopper", None))
    assert [one.row for one in shared if one.flags] == [one.row for one in nameless if one.flags]
    assert [one.conflict for one in shared] == pytest.approx([one.conflict for one in nameless], abs=0.01)


def test_late_reviews_from_another_trade_are_no_swap_of_the_product(judged):
    meals = ["The soup was hot and the waiter was kind", "We had pizza and a fine dessert for dinner"]
    fakes = [
        Review(f"{meal}, {ending}.", rating=5, user=f"{meal}{ending}", item=thing, time=99)
        for meal, ending, thing in product(meals, ENDINGS[:3], list(THINGS)[1:5])
    ]
    bought = [replace(one, title="A good purchase: this product is well made and works") for one in HONEST]
    results = judged([*bought, *fakes])
    assert [bool(one.flags) for one in results] == [False] * len(HONEST) + [True] * len(fakes)
    assert not any(one.listing.flagged for one in results)


def test_a_flood_of_unrelated_texts_is_flagged_and_the_real_reviews_are_not(judged):
    others = [text for thing in list(THINGS)[1:] for text in texts(thing)[:5]]
    flood = [Review(text, rating=5, item="kettle", time=99) for text in others]
    vague = Review("Good product, would buy again.", rating=5, item="kettle")
    *results, last = judged([*HONEST, *flood, vague])
    assert [bool(one.flags) for one in results] == [False] * len(HONEST) + [True] * len(flood)
    finding = last.checks["listing"].finding
    assert finding.code == "flood" and finding.reason.startswith("35 other reviews of its listing")
    assert all(len(HONEST) < row < last.row for row in finding.others)


def test_an_unreadable_rating_does_not_cost_a_review_this_check(judged):
    assert judged([replace(HONEST[0], rating="many"), *HONEST[1:]])[0].status == "consistent"
