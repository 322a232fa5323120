import math
import random
import time
from datetime import date

import pytest

from mmreview.batch.trends.breaks import BREAKS_SHOWN
from mmreview.batch.trends.summary import trends_of
from tests.shops import posted, steady_shop


def usual(item="x", weekly=4, start=1, end=79):
    """An item's reviews, at a steady rate, with a mean rating of about 4.4."""
    draw = random.Random(item)
    stars = draw.choices([5, 4, 3, 1], [65, 20, 10, 5], k=round(weekly * (end - start)))
    return [posted(draw.uniform(start, end), rating, item) for rating in stars]


def breaks(reviews):
    return [(one.item, one.kind, one.rose) for one in trends_of(reviews).breaks.shown]


def test_weeks_run_from_monday_and_the_empty_ones_are_kept():
    periods = trends_of(
        [posted(0.5, 5), posted(0.999, 2, flagged=True), posted(1, None), posted(3.2, 4)]
    ).periods
    assert [(one.label, one.reviews, one.mean, one.flagged, one.partial) for one in periods.weeks] == [
        ("2020-01-06", 2, 3.5, 1, True),
        ("2020-01-13", 1, None, 0, False),
        ("2020-01-20", 0, None, 0, False),
        ("2020-01-27", 1, 4, 0, True),
    ]
    assert (periods.first, periods.last, periods.quarters) == (date(2020, 1, 9), date(2020, 1, 28), [])


def test_years_are_drawn_by_quarter_too():
    periods = trends_of([posted(week + 0.99) for week in range(260)]).periods
    assert len(periods.weeks) == 260 and periods.latest_weeks == periods.weeks[-104:]
    assert [(one.label, one.reviews) for one in periods.quarters[:2]] == [("2020 Q1", 12), ("2020 Q2", 13)]
    assert periods.quarters[-1].label == "2024 Q4" and sum(one.reviews for one in periods.quarters) == 260


@pytest.mark.parametrize(
    "when",
    [None, 0, 17, -6e10, 1e11, 1e300, math.inf, math.nan, pytest.param(time.time() + 1e7, id="future")],
)
def test_an_impossible_time_is_left_out_and_counted(when):
    odd = posted(0)._replace(time=when)
    trends = trends_of([posted(0), odd])
    assert (trends.undated, len(trends.periods.weeks), trends.levels[0].reviews) == (1, 1, 2)
    assert trends_of([odd]).periods is None


@pytest.mark.parametrize(
    ("ratings", "scale", "mean"),
    [
        (["4/5", "2 out of 5 stars", "★★★☆☆"], None, 3),
        (["3", "10/10"], None, 4),
        (["4", "0", "great", None, "44"], (1, 5), 4),
        (["9", "4"], None, 6.5),
        (["0", "1"], (0, 1), 0.5),
        (["-2", "1"], (-2, 2), -0.5),
        ([None], None, None),
    ],
)
def test_ratings_are_put_on_one_scale(ratings, scale, mean):
    assert trends_of([posted(0, rating) for rating in ratings], scale).periods.weeks[0].mean == mean


def test_flags_and_decisions_are_counted_by_stars():
    reviews = [
        posted(None, 1, flagged=True, verdict=verdict) for verdict in ("confirm", "dismiss", "dismiss")
    ]
    reviews += [posted(0, "1/5"), posted(0, 5, verdict="confirm"), posted(0, None, flagged=True)]
    levels = trends_of(reviews).levels
    assert [(one.label, one.reviews, one.flagged, one.confirmed, one.dismissed) for one in levels] == [
        ("1", 4, 3, 1, 2),
        ("5", 1, 0, 0, 0),
        (None, 1, 1, 0, 0),
    ]
    assert levels[0].interval == pytest.approx((0.301, 0.954), abs=0.001)
    assert trends_of([posted(0, None)]).levels == trends_of([]).levels == []


def test_fine_ratings_are_counted_in_bands():
    levels = trends_of([posted(0, rating) for rating in range(101)]).levels
    assert [(one.label, one.reviews) for one in levels[::4]] == [("0 to 20", 21), ("Above 80 to 100", 20)]


@pytest.mark.parametrize(
    "shop",
    [
        {},
        {"swing": 0.7},
        {"clump": 2},
        {"items": 300, "weekly": 0.3},
        {"items": 20, "weeks": 10, "weekly": 20},
    ],
    ids=str,
)
def test_a_steady_shop_lists_nothing(shop):
    for seed in range(5):
        found = trends_of(steady_shop(seed, **shop)).breaks
        assert found.items >= 10 and found.shown == []


def test_a_burst_is_listed_once_with_its_numbers():
    own = usual()
    (found,) = trends_of(steady_shop(0) + own + [posted(60.5, 5, "x")] * 40).breaks.shown
    assert (found.item, found.kind, found.rose) == ("x", "volume", True)
    assert (found.first, found.last) == (date(2021, 3, 1), date(2021, 3, 7))
    assert found.during.reviews == 40 + sum(posted(60).time <= one.time < posted(61).time for one in own)
    assert found.before.reviews == sum(posted(34).time <= one.time < posted(60).time for one in own)
    assert found.others_during.reviews == sum(
        posted(60).time <= one.time < posted(61).time for one in steady_shop(0)
    )


def test_a_burst_is_listed_on_a_dormant_item_in_a_partial_week_and_in_a_shop_of_one_item():
    burst = [posted(79.1, None, "x")] * 40
    assert breaks([*steady_shop(1), posted(2, 5, "x"), *burst]) == [("x", "volume", True)]
    assert breaks(usual() + burst) == [("x", "volume", True)]


def test_a_lasting_fall_in_rating_or_volume_is_listed_once():
    worse = [one._replace(rating=str(1 + number % 2)) for number, one in enumerate(usual(start=60))]
    assert breaks(steady_shop(2) + usual(end=60) + worse) == [("x", "rating", False)]
    assert breaks(usual("y", 50) + usual("x", 30, end=60)) == [("x", "volume", False)]


def test_what_the_whole_shop_shares_is_no_items_break():
    shop = [one for item in "abcdef" for one in usual(item, 20)]
    sale = [posted(50.5, 5, item) for item in "abcdef"] * 150
    strike = [
        one._replace(rating="1") if posted(60).time < one.time < posted(62).time else one for one in shop
    ]
    assert breaks(shop + sale) == breaks(strike) == []


def test_a_launch_is_no_break_and_makes_none_for_the_others():
    assert breaks(usual("a", 30) + usual("b", 30) + usual("new", 500, start=76)) == []


def test_partial_and_missing_weeks_are_no_breaks():
    reviews = usual(weekly=200, start=0.9, end=40) + usual(weekly=200, start=50, end=60.05)
    assert breaks(reviews) == []


def test_reviews_without_an_item_are_no_item():
    assert breaks(usual(None) + [posted(60, 1, None)] * 90) == []


def test_the_latest_breaks_come_first():
    reviews = usual("big", 100)
    for week in range(30, 60):
        reviews += usual(f"i{week}", 1) + [posted(week, None, f"i{week}")] * 60
    found = trends_of(reviews).breaks
    assert found.found == 30 and [one.item for one in found.shown] == [
        f"i{59 - n}" for n in range(BREAKS_SHOWN)
    ]
