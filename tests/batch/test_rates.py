import contextlib
import random

import pytest

from mmreview.batch.rates import RATES_SHOWN, Rate, Tally

CROWD = {f"u{number}": (4, number % 25 == 0) for number in range(500)}  # one review in a hundred is flagged


@pytest.fixture
def tally():
    with contextlib.closing(Tally()) as tally:
        yield tally


def add(tally, counts):
    for name, (reviews, flagged) in counts.items():
        for number in range(reviews):
            tally.add(name, None, number < flagged)


def test_only_several_flags_well_beyond_the_usual_rate_are_named(tally):
    innocent = {"once": (1, 1), "twice": (2, 2), "busy": (200, 5), "unlucky": (30, 3)}
    add(tally, CROWD | innocent | {"few": (4, 4), "many": (20, 9)})
    assert tally.standouts().rates == [Rate("many", 20, 9), Rate("few", 4, 4)]


def test_a_slightly_higher_rate_is_not_named_however_sure(tally):
    add(tally, {"a": (5000, 500), "b": (5000, 250)})
    assert tally.standouts().rates == []


@pytest.mark.parametrize("seed", range(3))
def test_nobody_is_named_where_flags_fall_at_random(tally, seed):
    draw = random.Random(seed)
    for _ in range(20_000):
        tally.add(str(draw.randrange(4000)), None, draw.random() < 0.1)
    found = tally.standouts()
    assert found.rates == [] and found.usual == pytest.approx(0.1, abs=0.01)


def test_one_review_under_several_variants_counts_once(tally):
    add(tally, CROWD)
    for variant in range(8):
        tally.add("variants", b"same", True)
        tally.add("spammer", bytes([variant]), True)
    assert tally.standouts().rates == [Rate("spammer", 8, 8)]


def test_those_asked_for_come_first_and_the_list_is_cut(tally):
    add(tally, {"rest": (5000, 0), "asked": (3, 0)} | {f"bad {number}": (6, 6) for number in range(20)})
    found = tally.standouts(["asked", "bad 9"])
    assert [rate.name for rate in found.rates[:2]] == ["asked", "bad 9"]
    assert (len(found.rates), found.named, found.groups) == (RATES_SHOWN, 21, 22)
