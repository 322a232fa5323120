import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import ndcg_score

from mmreview import fit_recommender
from mmreview.recommend.ranking.holdout import Task, latest
from mmreview.recommend.reviews import Reviews


def test_each_users_latest_fifth_is_held_out_but_never_an_only_review():
    users, times = np.repeat([0, 1, 2], [1, 2, 11]), np.array([5, 7, 7, *range(11, 0, -1)], float)
    reviews = Reviews([], [], np.arange(14), users, np.arange(14), np.ones(14), times)
    assert np.flatnonzero(latest(reviews)).tolist() == [2, 3, 4]


def test_ndcg_is_scikit_learns_among_the_unseen_items():
    random = np.random.default_rng(0)
    scores, likes, seen = random.random((30, 40)), random.random((30, 40)) < 0.2, np.zeros((30, 40))
    likes[:, :5], seen[:, :5] = False, 1
    task = Task.of(sparse.csr_array(likes * 1.0), sparse.csr_array(seen), np.arange(40), 30)
    found = task.lists(lambda users: scores[users], 5)
    assert found.ndcg.mean() == pytest.approx(ndcg_score(likes[task.users, 5:], scores[task.users, 5:], k=5))


@pytest.mark.slow
def test_with_one_review_an_item_a_trial_scores_no_more_users_as_the_items_grow():
    def users(items):
        rows = [{"user": item // 2, "item": item} for item in range(items)]
        return fit_recommender(rows, penalty=100).counts["validation_users"]

    assert users(1200) == users(3600) > 0
