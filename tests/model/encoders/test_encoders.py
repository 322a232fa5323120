"""The contract that every encoder keeps. A new one joins `CASES`."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

import mmreview
from mmreview.model.encoders.pretrained import encoder_modalities, load_encoder
from tests.checkpoints import TEXTS, build_pipeline, save_checkpoint

CASES = {
    ("bert", "text"): 16,
    ("roberta", "text"): 16,
    ("sentence-transformers", "text"): 12,
    ("t5", "text"): 16,
    ("siglip", "text"): 16,
    ("clip", "text"): 16,
    ("doc2vec", "text"): 300,
    ("spelling", "text"): 16 + 32 + len(TEXTS),
    ("vit", "image"): 16,
    ("dinov2", "image"): 16,
    ("resnet", "image"): 16,
    ("siglip", "image"): 16,
    ("clip", "image"): 16,
    ("timm", "image"): 96,
    ("googlenet", "image"): 1024,
    ("vgg19", "image"): 4096,
    ("features", "vector"): 3,
}
VALUES = {
    "text": TEXTS,
    "image": [Image.new("RGB", (60, 40), "red"), Image.linear_gradient("L").resize((30, 90))],
    "vector": [[1, 2, 3], "[0.5, 0, -1]", np.arange(3)],
}


def encode(pipeline, values):
    extraction = pipeline.extractor([{"view": value} for value in values])
    assert not any(extraction.errors)
    return extraction.views["view"]["features"]


def assert_near(actual, expected, tolerance):
    assert ((actual - expected).norm(dim=-1) <= tolerance * expected.norm(dim=-1)).all()


def marked(case):
    return pytest.param(case, marks=pytest.mark.slow) if case[0] in ("googlenet", "vgg19") else case


@pytest.fixture(scope="module", params=list(map(marked, CASES)), ids="-".join)
def case(request, tmp_path_factory, tiny_tokenizer):
    family, modality = request.param
    folder = tmp_path_factory.mktemp("private-folder")
    name, values = save_checkpoint(family, folder, tiny_tokenizer), VALUES[modality]
    pipeline = build_pipeline({"view": (name, modality, values)})
    pipeline.save_pretrained(folder / "saved")
    yield SimpleNamespace(
        name=name,
        modality=modality,
        values=values,
        dim=CASES[request.param],
        pipeline=pipeline,
        features=encode(pipeline, values),
        saved=folder / "saved",
    )
    shutil.rmtree(folder)


def test_features_have_the_stated_width_and_tell_values_apart(case):
    assert case.modality in encoder_modalities(case.name)
    assert case.features.shape == (len(case.values), case.dim)
    assert case.pipeline.model.config.views[0]["encoder"]["dim"] == case.dim
    assert torch.pdist(case.features).min() > 1e-3 * case.features.norm(dim=1).max()


def test_features_do_not_depend_on_the_batch(case):
    alone = torch.cat([encode(case.pipeline, [value]) for value in case.values])
    assert_near(alone, case.features, 1e-4)


def test_the_model_holds_the_checkpoints_weights_and_no_random_ones(case):
    torch.manual_seed(123)
    encoder, _ = load_encoder(case.name, modality=case.modality, values=case.values)
    expected, actual = encoder.state_dict(), case.pipeline.model.encoders[0].state_dict()
    assert expected.keys() == actual.keys()
    assert all(torch.equal(expected[key], actual[key]) for key in expected)


def test_a_saved_model_gives_the_same_features(case):
    reloaded = mmreview.load_pipeline(case.saved)
    assert_near(encode(reloaded, case.values), case.features, 1e-6)
    assert reloaded.extractor.fingerprints == case.pipeline.extractor.fingerprints


def test_a_saved_model_holds_no_pickle_and_no_local_path(case):
    files = [file for file in case.saved.rglob("*") if file.is_file()]
    assert {file.suffix for file in files} <= {".json", ".safetensors", ".py", ".md", ".txt"}
    assert not [
        file for file in files if file.suffix != ".safetensors" and "private-folder" in file.read_text()
    ]
    assert "source" not in json.loads((case.saved / "config.json").read_text())["views"][0]["encoder"]


def test_bfloat16_gives_nearly_the_same_features(case):
    if case.name.startswith("vgg19"):
        pytest.skip("it takes minutes on a CPU without bfloat16, and GoogLeNet runs the same code")
    fresh = build_pipeline({"view": (case.name, case.modality, case.values)}, dtype="bfloat16")
    for pipeline in (fresh, mmreview.load_pipeline(case.saved, dtype="bfloat16")):
        assert {weights.dtype for weights in pipeline.model.encoders.parameters()} <= {torch.bfloat16}
        assert_near(encode(pipeline, case.values[:1]), case.features[:1], 0.05)


def test_a_missing_value_gives_no_opinion(case):
    assert case.pipeline({"view": None})["views"] == []


@pytest.mark.parametrize("case", [key for key in CASES if key[1] == "text"], ids="-".join, indirect=True)
def test_a_long_text_is_read_to_its_end_and_leaves_its_neighbours_alone(case):
    start = "The sauce is salty. " * 250  # more windows than are run at once
    features = encode(case.pipeline, [start + "juicy burger " * 40, TEXTS[0], start + "pizza pizza " * 40])
    assert (features[0] - features[2]).norm() > 1e-3 * features[0].norm()
    assert_near(features[1], case.features[0], 1e-4)
