"""Folders that earlier releases wrote still open, and give the results that they gave then.

`formats/N` holds tiny models of format N, with random encoders and without their copies of the code.
Add a folder for each new format, and never write the old ones again.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import mmreview

FORMATS = Path(__file__).parent / "formats"
STRIPES = (np.indices((16, 16, 3)).sum(0) * 7).astype("uint8")
REVIEWS = [
    {"text": "The sauce is too salty.", "image": [STRIPES, 255 - STRIPES], "rating": 5},
    {"text": "My burger was cold and dry.", "rating": 1},
]


def stored(pattern):
    return pytest.mark.parametrize(
        "file", sorted(FORMATS.glob(pattern)), ids=lambda file: "/".join(file.parts[-3:-1])
    )


@stored("*/*/expected.json")
def test_a_saved_model_gives_the_same_results(file, assert_same):
    assert_same(mmreview.load_pipeline(file.parent)(REVIEWS), json.loads(file.read_text()), 1e-3)


@stored("*/*/expected-top.json")
def test_a_saved_recommender_gives_the_same_lists(file, assert_same):
    assert_same(mmreview.Recommender.load(file.parent).top(k=2), json.loads(file.read_text()), 1e-3)
