"""Fit the linear head that the stars check puts on the sentence encoder.

    python recipes/fit_sentiment.py DATA

It learns from DATA/stars/tune.csv, with the mirrored ratings put back, and from the check's made-up verdicts.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from mmreview.checks import stars
from mmreview.checks.interface import Review
from mmreview.checks.models import Models
from mmreview.checks.wording import embed_words
from mmreview.recommend.reliability.anchors import NEGATIVE, POSITIVE

ANCHOR_WEIGHT = 4


def fit(vectors: np.ndarray, liked: np.ndarray, weights: np.ndarray) -> LogisticRegression:
    return LogisticRegression(C=5, max_iter=1000).fit(vectors, liked, weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds stars/")
    parser.add_argument("--dtype")
    parser.add_argument("--output", type=Path, default=Path(stars.__file__).parent / "sentiment_head.json")
    arguments = parser.parse_args()

    rows = pd.read_csv(arguments.data / "stars" / "tune.csv", keep_default_na=False).query("rating != 3")
    reviews = [*map(Review, rows.text, rows.title), *map(Review, NEGATIVE + POSITIVE)]
    liked = [*((rows.rating > 3) != rows.mismatch), *[False] * len(NEGATIVE), *[True] * len(POSITIVE)]
    weights = np.where(np.arange(len(reviews)) < len(rows), 1, ANCHOR_WEIGHT)
    vectors = embed_words(reviews, Models(dtype=arguments.dtype))
    head = fit(np.array(vectors), np.array(liked), weights)
    numbers = {
        "bias": round(float(head.intercept_[0]), 3),
        "weight": head.coef_[0].astype(float).round(3).tolist(),
    }
    arguments.output.write_text(json.dumps(numbers) + "\n")


if __name__ == "__main__":
    main()
