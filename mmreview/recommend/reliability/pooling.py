"""Item vectors, pooled from the reviews as far as each is reliable."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from mmreview.checks.wording import unit_rows
from mmreview.recommend.reliability.features import View

_ROWS_AT_ONCE = 50_000
_LEAST_LENGTH = 30.0  # Shorter rows stay below 1, or two items that are both "nice" would be the same.


def membership(groups: np.ndarray, weights: np.ndarray, size: int) -> sparse.csc_array:
    """``[size, N]``, which sums the weighted rows of each group."""
    return sparse.csc_array(
        (weights.astype(np.float32), groups, np.arange(len(groups) + 1)), (size, len(groups))
    )


def summed_directions(view: View, members: sparse.csc_array) -> np.ndarray:
    sums = np.zeros((members.shape[0], view.encoder.dim), np.float32)
    for start in range(0, members.shape[1], _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        sums += members[:, rows] @ (view.directions(rows) * view.weights[rows, None])
    return sums


def pool_vectors(view: View, members: sparse.csc_array) -> np.ndarray:
    """``[I, dim]``: of length 1, or less for an item with less than one reliable review."""
    return unit_rows(summed_directions(view, members)) * (members @ view.weights).clip(max=1)[:, None]


def pool_words(words: sparse.csr_array, members: sparse.csc_array) -> sparse.csr_array:
    """``[I, *]``: TF-IDF, scaled like `pool_vectors`, of the words that at least two items share."""
    counts = members.tocsr() @ words
    counts = counts[:, np.flatnonzero(np.bincount(counts.indices, minlength=counts.shape[1]) > 1)]
    if not counts.nnz:
        return counts
    counts.data = np.minimum(counts.data, 1 + np.log(counts.data.clip(1)))
    support = members @ (np.diff(words.indptr) > 0).astype(np.float32)
    rows = sparse.csr_array(TfidfTransformer(norm=None).fit_transform(counts))
    return sparse.diags_array(support.clip(max=1) / np.sqrt(rows.power(2).sum(1)).clip(_LEAST_LENGTH)) @ rows
