"""The content check's head, the spellings of keyboard mash, and the odds of each sign of noise.

The odds are fitted on what heads make of rows that they were not fitted on.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from safetensors.numpy import save_file
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from torch import nn

import mmreview
from fit.content_rows import FOLDS, targets, tuning_rows
from fit.mash import counts, fit_mash
from mmreview.checks.content.head import FITTED_FILE, TERMS, Fitted, terms
from mmreview.checks.content.signs import SIGNS, Signs, read_signs
from mmreview.checks.embedding import embed_words
from mmreview.data.writing import batched

OUTPUT = FITTED_FILE
HIDDEN, STEPS, BATCH, NOISE, FREEDOM = 512, 6000, 256, 0.3, 20
ROWS_AT_ONCE, RARE = 1000, 0.1
HONEST = ["honest", "product", "lookalike", "reference", "service"]
# The share of honest reviews whose sentences are read for each label.
SCREENED = {"advert": 0.025, "incentive": 0.035, "unrelated": 0.01, "filler": 0.005}


def draws(rows: pd.DataFrame) -> np.ndarray:
    """Each set's kinds count by the root of their size, so that no large one drowns the rest."""
    weights = rows.groupby(["set", "form", "kind"]).kind.transform("size").to_numpy() ** -0.5
    return weights / weights.mean()


def fit_meaning(rows: pd.DataFrame, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    torch.manual_seed(0)
    scale = vectors.shape[1] ** 0.5
    inputs, wanted = torch.from_numpy(vectors) * scale, torch.from_numpy(targets(rows))
    first, last = nn.Linear(vectors.shape[1], HIDDEN), nn.Linear(HIDDEN, wanted.shape[1])
    head = nn.Sequential(first, nn.ReLU(), nn.Dropout(0.3), last)
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=STEPS)
    for batch in torch.multinomial(torch.tensor(draws(rows)), STEPS * BATCH, True).view(STEPS, BATCH):
        odds, known = head(inputs[batch] + NOISE * torch.randn(BATCH, inputs.shape[1])), wanted[batch]
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(odds, known.nan_to_num(), ~known.isnan()).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        hidden = torch.vstack([first.weight.T * scale, first.bias])
        return hidden.numpy(), torch.vstack([last.weight.T, last.bias]).numpy()


def fit_wording(rows: pd.DataFrame) -> np.ndarray:
    places, weights = zip(*(terms(review.words) for review in rows.review), strict=True)
    features, columns = csr_matrix(counts(places, TERMS).multiply(np.array(weights)[:, None])), []
    for wanted in targets(rows).T:
        known = ~np.isnan(wanted)
        model = LogisticRegression(C=FREEDOM, solver="liblinear", tol=1e-3, random_state=0)
        model.fit(features[known], wanted[known], draws(rows)[known])
        columns.append(np.append(model.coef_, model.intercept_))
    return np.column_stack(columns)


def fit_head(rows: pd.DataFrame, vectors: np.ndarray, mash: np.ndarray) -> Fitted:
    return Fitted(*fit_meaning(rows, vectors), fit_wording(rows), mash, np.zeros(0), np.zeros(0))


def screen(rows: pd.DataFrame, odds: pd.DataFrame) -> np.ndarray:
    honest = odds[(rows.form == "whole") & rows.kind.isin(HONEST) & (rows.set != "written")]
    return np.array([honest[one].quantile(1 - SCREENED[one]) if one in SCREENED else np.inf for one in odds])


def unseen_signs(rows: pd.DataFrame, vectors: np.ndarray, mash: np.ndarray, models: mmreview.Models) -> tuple:
    """The screen, and each whole review's signs by a head that was fitted on the other folds."""
    heads = [fit_head(rows[rows.fold != fold], vectors[rows.fold != fold], mash) for fold in range(FOLDS)]
    odds = [
        heads[fold].odds([review.words], [vector])[0]
        for fold, review, vector in zip(rows.fold, rows.review, vectors, strict=True)
    ]
    bars, signs = screen(rows, pd.DataFrame(odds)), {}
    for fold, some in rows[rows.form.isin(["whole", "inserted"])].groupby("fold"):
        for batch in batched(some.index, ROWS_AT_ONCE):
            found = read_signs(list(rows.review[batch]), models, replace(heads[fold], screen=bars))
            signs |= dict(zip(batch, found, strict=True))
    return bars, pd.Series(signs).sort_index()


def fit_signs(rows: pd.DataFrame, signs: Sequence[Signs]) -> np.ndarray:
    """Weights that give log likelihood ratios. They are fitted where a sign is rare, as it is in use."""
    features, weights = np.array([one.features() for one in signs]), []
    for place, name in enumerate(SIGNS):
        has = (rows.kind == ("non-review" if name == "padding" else name)).to_numpy()
        lacks = rows.kind.isin(["product"] if name == "service" else HONEST).to_numpy()
        shares = [
            share * some * draws(rows) / draws(rows)[some].sum() for share, some in ((RARE, has), (1, lacks))
        ]
        model = LogisticRegression(C=10, max_iter=500)
        model.fit(features[:, place, :-1], has, sum(shares) * len(rows))
        weights.append(np.append(model.coef_, model.intercept_ - np.log(RARE)))
    return np.array(weights)


def inputs(rows: pd.DataFrame, models: mmreview.Models) -> tuple[np.ndarray, np.ndarray]:
    """The rows' embeddings, and the weights of mash."""
    batches = batched(rows.review, ROWS_AT_ONCE)
    vectors = np.array([vector for batch in batches for vector in embed_words(batch, models)])
    texts = rows[rows.form == "whole"].assign(text=lambda some: [one.words for one in some.review])
    return vectors, fit_mash(
        sorted(models.text_reader().processor.preparers["text"].tokenizer.get_vocab()),
        honest=texts.text[texts.kind.isin(HONEST)],
        junk=texts.text[texts.kind == "non-review"],
    )


def fit(data: Path, models: mmreview.Models) -> None:
    rows = tuning_rows(data)
    vectors, mash = inputs(rows, models)
    bars, signs = unseen_signs(rows, vectors, mash, models)
    fitted = replace(
        fit_head(rows, vectors, mash), screen=bars, signs=fit_signs(rows.loc[signs.index], signs)
    )
    save_file({name: np.ascontiguousarray(one, np.float16) for name, one in asdict(fitted).items()}, OUTPUT)
