import json

import numpy as np
import pytest
from scipy import sparse

from mmreview import fit_recommender
from mmreview.recommend.reliability.pooling import membership, pool_words

PRAISE = (
    "This is by far the best thing that I have ever bought, it arrived quickly and my whole family loves it."
)


@pytest.mark.models
@pytest.mark.parametrize(("times", "kept"), [((None, None, None), 0), ((5, 5, 6), 0), ((1, 5, 6), 1)])
def test_copied_praise_loses_its_weight_unless_it_is_the_original(times, kept):
    rows = [
        {"user": f"u{n}", "item": "x", "rating": 5, "text": PRAISE + "!" * n, "time": time}
        for n, time in enumerate(times)
    ]
    rows.append({"user": "v", "item": "x", "rating": 1, "text": "It broke after a day.", "time": 1})
    fitted = fit_recommender(rows, text_encoder="doc2vec")
    assert [review["weight"] > 0.15 for review in fitted.reviews()[:3]] == [kept, False, False]
    assert fitted.counts["copied"] == 3 - kept
    assert fitted.ratings("x")[0]["reliable_rating"] == (1 + 5 * kept) / (1 + kept)


@pytest.mark.models
def test_one_author_may_repeat_a_text():
    rows = [{"user": "u", "item": item, "rating": 5, "text": PRAISE} for item in "xy"]
    assert [review["reliable"] for review in fit_recommender(rows).reviews()] == [True, True]


@pytest.mark.parametrize(
    ("ratings", "scale"),
    [([1, 4, 5], [1, 5]), ([0.5, 4, 5], [0.5, 5]), ([2, 7, 9], [1, 10]), (["2/10", "3/10"], [1, 10])],
)
def test_the_scale_is_told_from_the_ratings(ratings, scale, tmp_path):
    fit_recommender(
        [{"user": n, "item": "x", "rating": rating} for n, rating in enumerate(ratings)], tmp_path
    )
    assert json.loads((tmp_path / "recommender.json").read_bytes())["scale"] == scale


def test_one_shared_word_makes_items_far_less_alike_than_many_do():
    words = sparse.block_diag([np.ones((2, 1)), np.ones((2, 600))], "csr")
    pooled = pool_words(sparse.csr_array(words), membership(np.arange(4), np.ones(4), 4))
    alike = (pooled @ pooled.T).toarray()
    assert 0 < alike[0, 1] < 0.01 and alike[2, 3] == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize("users", [28, 70])
def test_in_a_small_shop_no_stock_phrase_outranks_what_was_liked_together(users):
    """Each aisle's first item draws the same phrase, and so on."""
    random, aisles = np.random.default_rng(0), users // 7
    rows = [
        {"user": user, "item": f"{user % aisles}-{place}", "rating": 4, "text": np.eye(6)[place].tolist()}
        for user in range(users)
        for place in random.choice(6, 3, replace=False)
    ]
    for weight, in_order in ((None, True), (12, False)):
        fitted = fit_recommender(rows, text_encoder="features", scale=(1, 5), content_weight=weight)
        tied = np.reshape([bool(row["because"]) for row in fitted.top(k=8)], (users, 8))
        assert (tied[:, :-1] >= tied[:, 1:]).all() == in_order
