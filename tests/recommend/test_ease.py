import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from mmreview.recommend.ease import Ease


def problem(seed, items, users):
    random = np.random.default_rng(seed)
    links = sparse.random_array((items, users), density=0.1, dtype=np.float32, rng=random, format="csr")
    return links, random.normal(size=(items, 3)).astype(np.float32)


def dense_ease(links, vectors, penalty):
    inverse = np.linalg.inv(
        (links @ links.T).toarray() + vectors @ vectors.T + penalty * np.eye(len(vectors))
    )
    return -inverse / np.diag(inverse)


def all_scores(ease):
    return ease.scores(sparse.eye_array(len(ease.vectors), dtype=np.float32, format="csr"))


@given(st.integers(0, 1000), st.integers(2, 30), st.integers(1, 40), st.floats(1, 1000))
def test_a_small_catalogue_gets_exactly_the_published_formula(seed, items, users, penalty):
    links, vectors = problem(seed, items, users)
    unseen = ~np.eye(items, dtype=bool)
    scores = all_scores(Ease.fit(links, vectors, penalty))
    assert scores[unseen] == pytest.approx(dense_ease(links, vectors, penalty)[unseen], abs=1e-4)


def test_a_large_catalogue_is_close_to_it_from_a_few_eigenvectors():
    links, vectors = problem(0, 300, 400)
    ease, unseen = Ease.fit(links, vectors, 100, rank=20), ~np.eye(300, dtype=bool)
    assert ease.corrections.shape == (300, 20)
    assert np.corrcoef(all_scores(ease)[unseen], dense_ease(links, vectors, 100)[unseen])[0, 1] > 0.99


def test_the_parts_of_a_score_add_up_to_it():
    ease = Ease.fit(*problem(1, 50, 60), 10, rank=5)
    own, weights, targets = np.array([3, 7]), np.array([0.5, 1], np.float32), np.array([1, 20, 40])
    scores = ease.scores(sparse.csr_array((weights, own, [0, 2]), (1, 50)))
    assert weights @ ease.between(own, targets) == pytest.approx(scores[0, targets], abs=1e-6)
