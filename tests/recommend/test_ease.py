import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from mmreview.recommend.ranking.ease import Ease, Spectrum
from mmreview.recommend.ranking.sequels import Sequels


def problem(seed, items, users):
    random = np.random.default_rng(seed)
    links = sparse.random_array(
        (items, users), density=0.1, dtype=np.float32, random_state=random, format="csr"
    )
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


@pytest.mark.slow
def test_a_large_catalogue_is_close_to_it_from_a_few_eigenvectors():
    links, vectors = problem(0, 300, 400)
    ease, unseen = Ease.fit(links, vectors, 100, rank=20), ~np.eye(300, dtype=bool)
    assert ease.corrections.shape == (300, 20)
    assert np.corrcoef(all_scores(ease)[unseen], dense_ease(links, vectors, 100)[unseen])[0, 1] > 0.99


def test_equal_eigenvalues_take_no_more_products_than_distinct_ones():
    def products(strengths):
        calls = []

        class Counted(sparse.csr_array):
            def __matmul__(self, columns):
                calls.append(columns.size // len(columns))
                return super().__matmul__(columns)

        Spectrum(Counted(sparse.diags_array(strengths)), np.zeros((len(strengths), 0)), rank=10)
        return sum(calls)

    assert 0 < products(np.linspace(1, 1.1, 2000)) == products(1 / np.arange(1, 201))


def test_the_parts_of_a_score_add_up_to_it():
    ease = Ease.fit(*problem(1, 50, 60), 10, rank=5)
    own, weights, targets = np.array([3, 7]), np.array([0.5, 1], np.float32), np.array([1, 20, 40])
    scores = ease.scores(sparse.csr_array((weights, own, [0, 2]), (1, 50)))
    assert weights @ ease.between(own, targets) == pytest.approx(scores[0, targets], abs=1e-6)


def ridge_weights(rows, others, penalty):
    return np.linalg.solve(rows @ rows.T + penalty * np.eye(len(rows)), rows @ others.T)


def test_an_appended_or_left_out_item_gets_the_ridge_regression_of_the_others():
    links, vectors = problem(2, 21, 30)
    rows, profile = np.hstack([links.toarray(), vectors]), sparse.csr_array(np.linspace(0, 1, 21)[None])
    expected = profile[:, :20] @ ridge_weights(rows[:20], rows[20:], 5)
    appended = Ease.fit(links[:20], vectors[:20], 5).with_rows(links[20:], vectors[20:])
    assert profile[:, :20] @ appended.between(np.arange(20), np.array([20])) == pytest.approx(
        expected, abs=1e-4
    )
    assert Ease.fit(links, vectors, 5).left_out_scores(profile)[0, 20] == pytest.approx(
        expected[0, 0], abs=1e-4
    )


def test_sequels_are_a_second_target_of_the_same_regression():
    (links, vectors), (sources, _), (targets, _) = problem(3, 20, 30), problem(4, 20, 25), problem(5, 20, 25)
    ease, each = Ease.fit(links, vectors, 5), np.arange(20)
    gram = (links @ links.T).toarray() + vectors @ vectors.T
    expected = np.linalg.solve(gram + 5 * np.eye(20), (sources @ targets.T).toarray())
    sequels = Sequels.fit(ease, sources, targets)
    assert sequels.between(ease, each, each) == pytest.approx(expected, abs=1e-4)
    assert sequels.scores(ease, sparse.eye_array(20, format="csr")) == pytest.approx(expected, abs=1e-4)
