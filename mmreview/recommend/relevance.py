"""Whether reviews are about their items. Praise copied from elsewhere agrees with five stars, but not
with what other people wrote about the item."""

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from mmreview.recommend.features import View
from mmreview.recommend.items import membership, summed_directions
from mmreview.recommend.reviews import Reviews

_MIN_REVIEWS = 200
_MAX_TRAINING_ROWS = 20_000
_ROWS_AT_ONCE = 20_000
_MAX_LOG_RATIO = 4.0
_ACCOUNT_LOG_ODDS = 4.0
_REVIEW_LOG_ODDS = 3.5


def relevance(reviews: Reviews, text: View, words: sparse.csr_array) -> np.ndarray:
    """``[N]``: the probability that neither the review nor its author's reviews as a whole are unrelated."""
    ratios = _log_ratios(reviews, text, words)
    accounts = np.bincount(reviews.users, ratios)[reviews.users]
    return expit(_ACCOUNT_LOG_ODDS + accounts) * expit(_REVIEW_LOG_ODDS + ratios)


def _log_ratios(reviews: Reviews, text: View, words: sparse.csr_array) -> np.ndarray:
    """How much likelier each text is under its own item than as a random text of the export."""
    ratios = np.zeros(len(reviews))
    others = np.bincount(reviews.items, text.weights)[reviews.items] - 1
    checked = np.flatnonzero((text.weights > 0) & (others > 0))
    random = np.random.default_rng(0)
    own = random.permutation(checked)[:_MAX_TRAINING_ROWS]
    swapped = random.permutation(own)
    differ = reviews.items[own] != reviews.items[swapped]
    own, swapped = own[differ], swapped[differ]
    if len(own) < _MIN_REVIEWS:
        return ratios

    match = _Matcher(reviews, text, words, others)
    classifier = make_pipeline(StandardScaler(), PolynomialFeatures(2), LogisticRegression(max_iter=500))
    classifier.fit(np.concatenate([match(swapped, own), match(own, own)]), np.repeat([0, 1], len(own)))
    for rows in np.array_split(checked, len(checked) // _ROWS_AT_ONCE + 1):
        ratios[rows] = classifier.decision_function(match(rows, rows))
    return ratios.clip(-_MAX_LOG_RATIO, _MAX_LOG_RATIO)


class _Matcher:
    def __init__(self, reviews: Reviews, text: View, words: sparse.csr_array, others: np.ndarray) -> None:
        self.items, self.text, self.others = reviews.items, text, others
        members = membership(reviews.items, np.ones(len(reviews)), len(reviews.item_ids))
        self.words = sparse.csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(words))
        self.word_sums = (members.tocsr() @ self.words).sorted_indices()
        self.word_squares = self.word_sums.power(2).sum(1)
        self.sums = summed_directions(text, members)

    def __call__(self, probes: np.ndarray, replaced: np.ndarray) -> np.ndarray:
        """``[n, 4]``: how well each probe's text would fit in the place of another review."""
        items = self.items[replaced]
        rest = self.sums[items] - self.text.directions(replaced)
        meaning = (self.text.directions(probes) * rest).sum(1) / np.linalg.norm(rest, axis=1).clip(1e-3)

        probe, absent = self.words[probes], self.words[replaced]
        squares = self.word_squares[items] - 2 * self._overlap(absent, items) + absent.power(2).sum(1)
        wording = (self._overlap(probe, items) - (probe * absent).sum(1)) / np.sqrt(squares.clip(1e-3))
        sizes = np.log1p([np.diff(probe.indptr), self.others[replaced]])
        return np.column_stack([meaning, np.sqrt(wording.clip(0)), *sizes])

    def _overlap(self, words: sparse.csr_array, items: np.ndarray) -> np.ndarray:
        """Each row's dot product with its item's sum, without a copy of that sum for every row."""
        rows = np.repeat(np.arange(len(items)), np.diff(words.indptr))
        products = words.data * self.word_sums[items[rows], words.indices] if words.nnz else None
        return np.bincount(rows, products, len(items))
