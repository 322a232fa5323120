"""The map from the English encoder's embedding to an estimate of the shared encoder's.

It is a ridge regression on the English tuning texts, junk included. It also prints the fit without each set.
"""

from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from sklearn.linear_model import Ridge

import mmreview
from fit.content import ROWS_AT_ONCE, draws
from fit.content_rows import tuning_rows
from mmreview.checks.embedding import DISTILLED_FILE, embed_words, is_english
from mmreview.checks.wording import unit_rows
from mmreview.data.writing import batched
from mmreview.model.pinned import ENGLISH_MODEL

OUTPUT = DISTILLED_FILE
PENALTY = 1.0


def fit(data: Path, models: mmreview.Models) -> None:
    rows = tuning_rows(data).query("form in ['whole', 'title']")
    rows = rows[[is_english(review.words) for review in rows.review]]
    small, shared = (
        np.array(
            [one for some in batched(rows.review, ROWS_AT_ONCE) for one in embed_words(some, models, name)]
        )
        for name in (ENGLISH_MODEL, None)
    )
    weights = draws(rows)
    for name in rows.set.unique():
        own = (rows.set == name).to_numpy()
        estimates = Ridge(PENALTY).fit(small[~own], shared[~own], weights[~own]).predict(small[own])
        print(f"Without {name}: a cosine of {(unit_rows(estimates) * shared[own]).sum(1).mean():.3f}")
    ridge = Ridge(PENALTY).fit(small, shared, weights)
    save_file({"map": np.vstack([ridge.coef_.T, ridge.intercept_]).astype(np.float16, order="C")}, OUTPUT)
