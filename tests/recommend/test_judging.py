import json

import pytest

from mmreview import fit_recommender

PRAISE = (
    "This is by far the best thing that I have ever bought, it arrived quickly and my whole family loves it."
)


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
