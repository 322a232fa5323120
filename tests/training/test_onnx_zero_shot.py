"""The zero-shot model in ONNX Runtime, from raw reviews to conflict."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import mmreview
from mmreview.cli import main
from mmreview.model.matching.mentions import FOOD
from mmreview.training.export.mention_graph import MentionGraph
from tests.onnx_server import assert_same_as_torch, run_onnx

pytestmark = pytest.mark.slow

FORMATS = Path(__file__).parents[1] / "formats"
PHOTOS = list(np.random.default_rng(0).integers(256, size=(4, 6, 6, 3), dtype=np.uint8))
REVIEWS = [
    {"text": "The sauce is too salty. Fish and chips, and a salad!", "image": PHOTOS[:3]},
    {"title": "Cold", "text": "My burger was dry. " * 12, "image": PHOTOS[3]},
    {},
    {"text": "Great!", "image": PHOTOS[:2], "item_title": "Pizza oven", "item_image": PHOTOS[2]},
    {"image": PHOTOS[1], "item_category": "Guitars"},
    {"image": PHOTOS[0]},
    {"text": "."},
]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    model, folder = FORMATS / "1/catalogue", tmp_path_factory.mktemp("zero-shot-onnx")
    assert main(["export", str(model), "-o", str(folder)]) == 0
    return folder, mmreview.load_pipeline(model)


@pytest.mark.parametrize("rows", [slice(None), *(slice(n, n + 1) for n in range(len(REVIEWS)))], ids=str)
def test_onnx_matches_torch_with_passages_listings_and_missing_views(exported, rows):
    assert_same_as_torch(*exported, REVIEWS[rows])


def test_the_export_gives_the_pipelines_conflicts_and_statuses(exported):
    folder, pipeline = exported
    listing, output = json.loads((folder / "export.json").read_text()), run_onnx(folder, REVIEWS)
    results = pipeline(REVIEWS)
    others = np.where(output["verified"], "consistent", "unverified")
    statuses = np.where(output["conflict"] > listing["threshold"], "conflictive", others).tolist()
    assert listing["format_version"] == 2
    assert statuses == [result["status"] for result in results] and len(set(statuses)) > 1
    assert output["conflict"] == pytest.approx([result["conflict"] for result in results], abs=1e-3)


@pytest.fixture(scope="module", params=["review-match", "zero-shot"])
def text_view(request):
    """A stored model's text view, whose tagger takes the words of over two letters for names."""

    def tag(input_ids, attention_mask, offsets, words):
        lengths = words[..., 1] - words[..., 0]
        tags = (lengths[..., None] * torch.arange(1, 6) % 7) / 30
        tags[..., FOOD] += 0.6 * (lengths > 2)
        return tags

    pipeline = mmreview.load_pipeline(FORMATS / "1" / request.param)
    pipeline.model.encoders[0].tagger.forward = tag
    return pipeline.processor.preparers["text"], pipeline.model.encoders[0]


WORDS = st.sampled_from(["fish", "and", "chips", "is", ",", "with", "a", "sauce" * 20, "ok."])


@given(st.lists(st.lists(WORDS, min_size=1, max_size=9).map(" ".join), min_size=1, max_size=3))
def test_the_graph_finds_the_phrases_that_the_encoder_does(text_view, texts):
    preparer, encoder = text_view
    inputs = preparer.collate([preparer.read(part) for text in texts for part in preparer.split(text)])
    with torch.no_grad():
        torch.testing.assert_close(MentionGraph(encoder)(inputs)[0], encoder(**inputs), atol=1e-5, rtol=0)
