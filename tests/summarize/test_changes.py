from collections import defaultdict

import numpy as np
import pytest
from scipy.stats import fisher_exact

from mmreview.summarize.changes import FALSE_ALARMS, Dated, History
from mmreview.summarize.records import Statement

DAYS = np.arange(1500)  # a review a day
LATELY = DAYS >= 1410
RANDOM = np.random.default_rng(0).random(len(DAYS))


def changes(said, days=DAYS, lengths=100, groups=0):
    """``said`` has, by topic and whether it is praise, which reviews say so."""
    columns = np.broadcast_arrays(np.arange(len(days)), days, lengths, groups)
    statements = [
        Statement(*key, tuple(np.flatnonzero(says)), (), "", 0, (0, 0)) for key, says in said.items()
    ]
    history = History([Dated(*one) for one in zip(*columns, strict=True)], statements)
    return history.changes(FALSE_ALARMS / max(1, history.tests), defaultdict(str))


def complaints(shares, **others):
    return changes({("zip", False): shares > RANDOM}, **others)


@pytest.mark.parametrize(
    ("praises", "before", "lately", "direction"),
    [
        (False, 0.05, 0.3, "worse"),
        (False, 0.4, 0.05, "better"),
        (True, 0.1, 0.4, "better"),
        (True, 0.6, 0.2, "worse"),
    ],
)
def test_a_change_in_the_last_months_of_four_years_is_found(praises, before, lately, direction):
    [found] = changes({("zip", praises): np.where(LATELY, lately, before) > RANDOM})
    assert found.direction == direction and 60 < found.recent.among < 130
    assert found.recent.among + found.before.among == len(DAYS)
    assert (found.recent.first - found.before.last).days == 1
    table = [[one.count, one.among - one.count] for one in (found.recent, found.before)]
    assert found.chance == pytest.approx(
        fisher_exact(table, "greater" if found.rose else "less").pvalue, rel=1e-6, abs=0
    )


def test_shuffled_times_show_nothing():
    shares = np.where(LATELY, 3, 1) * np.linspace(0.01, 0.3, 10)[:, None]
    for seed in range(10):
        random = np.random.default_rng(seed)
        said = {(f"topic {n}", False): says for n, says in enumerate(random.random(shares.shape) < shares)}
        assert seed or changes(said)
        assert changes(said, random.permutation(DAYS)) == []


def test_more_reviews_of_another_item_or_incentivised_ones_are_no_change():
    groups = np.random.default_rng(1).random(len(DAYS)) < np.where(LATELY, 0.9, 0.05)
    shares = np.where(groups, 0.6, 0.05)
    assert complaints(shares) and not complaints(shares, groups=groups)


def test_a_change_that_many_small_items_share_is_found():
    assert complaints(np.where(LATELY, 0.4, 0.05), groups=DAYS % 200)


@pytest.mark.parametrize("growth", [4, 1 / 4])
def test_reviews_that_get_longer_or_shorter_are_no_change(growth):
    lengths = np.where(DAYS > 1200, 200 * growth, 200)
    shares = 1 - np.exp(-lengths / 800)
    assert complaints(shares) and not complaints(shares, lengths=lengths)


def test_a_new_complaint_is_found_though_it_lengthens_its_reviews():
    shares = np.where(LATELY, 0.4, 0.03)
    assert complaints(shares, lengths=np.where(shares > RANDOM, 90, 40))


def test_trouble_that_has_passed_is_not_getting_worse():
    assert not complaints(np.where((DAYS > 1380) & (DAYS < 1450), 0.6, 0.05))


def test_a_topic_that_is_only_spoken_of_more_is_neither_better_nor_worse():
    shares = np.where(DAYS > 1200, 0.4, 0.05)
    assert not changes({("zip", False): shares > RANDOM, ("zip", True): 1 - shares < RANDOM})


@pytest.mark.parametrize("days", [DAYS[:0], DAYS[:12], DAYS * 0])
def test_too_few_reviews_or_days_show_nothing(days):
    assert changes({("zip", False): LATELY}, days) == []
