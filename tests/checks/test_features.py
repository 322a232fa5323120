"""The stars and listing checks on reviews that have ready vectors in place of words."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from mmreview.checks.interface import Review
from mmreview.checks.listing import peers
from mmreview.checks.listing.check import ListingCheck
from mmreview.checks.models import Models
from mmreview.checks.profile import Profile
from mmreview.checks.runner import Runner
from mmreview.checks.stars.check import StarsCheck
from mmreview.model.errors import InputError

pytestmark = pytest.mark.slow

SHELVES, ITEMS_A_SHELF, DIM = 4, 10, 16
BOTH = pytest.mark.parametrize("check", [StarsCheck(), ListingCheck()], ids=["stars", "listing"])


class Shop:
    """600 honest reviews. The first feature is the verdict, and the others are the item's subject."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        shelves = self.random.normal(size=(SHELVES, 1, DIM))
        self.topics = shelves + self.random.normal(size=(SHELVES, ITEMS_A_SHELF, DIM))
        self.topics[..., 0] = 0
        self.reviews = [
            self.review(f"u{user}", (user % SHELVES, place), self.rating())
            for user in range(120)
            for place in self.random.choice(ITEMS_A_SHELF, 5, replace=False)
        ]

    def rating(self):
        return int(self.random.choice([1, 2, 3, 4, 5], p=[0.08, 0.07, 0.05, 0.3, 0.5]))

    def review(self, user, item, rating, *, meant=None, about=None):
        vector = self.topics[about or item] + self.random.normal(scale=0.5, size=DIM)
        vector[0] += 2 * np.sign((meant or rating) - 3)
        return Review(rating=rating, user=user, item="{}-{}".format(*item), features=vector.astype("f4"))


@pytest.fixture
def shop():
    return Shop()


def judged(check, reviews):
    """There are no such models, so loading one fails."""
    runner = Runner([check], Models("./none", text_model="./none", stars_model="./none", cache=False))
    return runner.results(reviews, runner.read(reviews), Profile())


def conflicts(check, reviews):
    return np.array([result.conflict for result in judged(check, reviews)])


@BOTH
def test_honest_reviews_keep_their_weight(shop, check):
    found = conflicts(check, shop.reviews)
    assert 0 < found.mean() < 0.01 and found.max() < 0.5


@BOTH
def test_too_few_reviews_cannot_be_told(shop, check):
    assert {(one.status, one.conflict) for one in judged(check, shop.reviews[:50])} == {("unverified", 0)}


@BOTH
def test_a_missing_or_zero_vector_says_nothing(shop, check):
    blank = [Review(rating=5, item="0-0", item_title="Kettle", features=one) for one in (None, np.zeros(DIM))]
    assert [one.status for one in judged(check, [*blank, *shop.reviews])[:2]] == ["unverified"] * 2


@BOTH
def test_equal_vectors_flag_nothing(shop, check):
    assert conflicts(check, [replace(one, features=np.ones(DIM)) for one in shop.reviews]).max() < 0.1


@BOTH
def test_vectors_of_two_lengths_are_refused(shop, check):
    with pytest.raises(InputError, match="features of one length"):
        judged(check, [*shop.reviews, Review(rating=5, item="0-0", features=np.ones(3))])


def test_flipped_stars_are_found(shop):
    flipped = [one.rating != 3 and place % 5 == 0 for place, one in enumerate(shop.reviews)]
    reviews = [
        replace(one, rating=6 - one.rating) if flip else one
        for one, flip in zip(shop.reviews, flipped, strict=True)
    ]
    assert roc_auc_score(flipped, conflicts(StarsCheck(), reviews)) > 0.9


def test_a_flag_of_stars_quotes_no_words(shop):
    more = [shop.review(None, (0, 0), given, meant=meant) for given, meant in [(2, 1), (5, 1), (1, 5)]]
    honest, raised, lowered = judged(StarsCheck(), [*shop.reviews, *more])[-3:]
    assert honest.status == "consistent" and raised.flagged[0].finding.quote is None
    assert raised.reason.endswith("5 out of 5, but its features are like those of the export's low ratings.")
    assert lowered.reason.endswith("high ratings.")


def test_a_campaign_on_one_item_does_not_vouch_for_its_own_stars(shop):
    fakes = [shop.review(f"fake{number}", (1, 0), 5, meant=1) for number in range(30)]
    found = conflicts(StarsCheck(), [*shop.reviews, *fakes])
    assert found[600:].mean() > 0.6 and found[:600].mean() < 0.02


def test_accounts_of_unrelated_reviews_lose_their_weight_even_as_the_majority(shop):
    fakes = [
        shop.review(f"fake{number}", item, 5, about=(shop.random.integers(2, 4), shop.random.integers(10)))
        for number in range(30)
        for item in [(1, 0), *((0, place) for place in shop.random.choice(10, 4, replace=False))]
    ]
    found = conflicts(ListingCheck(), [*shop.reviews, *fakes])
    assert found[600:].mean() > 0.95 and found[:600].mean() < 0.02
    assert found[:600][[one.item == "1-0" for one in shop.reviews]].max() < 0.5


def test_a_stray_without_an_account_is_flagged_with_no_words_to_quote(shop):
    reviews = [replace(one, user=None) for one in [*shop.reviews, shop.review(None, (0, 0), 5, about=(2, 0))]]
    assert [(one.row, one.reason) for one in judged(ListingCheck(), reviews) if one.flags] == [
        (601, "Its features are unlike those of the listing's other reviews.")
    ]


def test_complaints_that_say_less_of_their_item_are_doubted_little_more_than_praise(shop, monkeypatch):
    low = np.array([one.rating <= 3 for one in shop.reviews])
    vectors = np.array([one.features for one in shop.reviews]) * np.where(low, 0.6, 1)[:, None]
    vectors += shop.random.normal(size=vectors.shape) * 1.5
    reviews = [replace(one, user=None, features=new) for one, new in zip(shop.reviews, vectors, strict=True)]
    levelled = conflicts(ListingCheck(), reviews)
    monkeypatch.setattr(peers, "_MAX_GAP", 0)
    unlevelled = conflicts(ListingCheck(), reviews)
    assert levelled[low].mean() < 1.5 * levelled[~low].mean() < unlevelled[low].mean()
