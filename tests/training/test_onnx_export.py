"""ONNX export, run through ONNX Runtime on inputs that it was not traced with."""

import json
from pathlib import Path

import pytest
import torch
from PIL import Image

import mmreview
from mmreview.cli import main
from mmreview.model.encoders.networks import VisionEncoder
from mmreview.training.export import exporting
from tests.checkpoints import TEXTS, build_pipeline
from tests.onnx_server import assert_same_as_torch, run_onnx

pytestmark = pytest.mark.slow

FORMATS = Path(__file__).parents[1] / "formats"
COLOURS = {"sauce": "red", "burger": "green", "pizza": "blue"}


def photo(dish, shade=0):
    return Image.blend(Image.new("RGB", (50, 40), COLOURS[dish]), Image.new("RGB", (50, 40)), shade / 50)


@pytest.fixture(scope="module")
def exported(tmp_path_factory, tiny_bert, tiny_vit):
    folder = tmp_path_factory.mktemp("export")
    rows = [
        {
            "text": f"{dish} {n}",
            "image": photo(dish, n),
            "shape": [len(dish), ord(dish[0]), n**4],
            "label": dish,
        }
        for dish in COLOURS
        for n in range(12)
    ]
    views = {"text": f"{tiny_bert}+spelling", "image": tiny_vit, "shape": "features"}
    pipeline = mmreview.train(rows, folder / "model", views=views)
    assert pipeline.model.heads[2].spec["root"]  # so a feature of 0 tests the guard in its square root
    assert main(["export", str(folder / "model"), "-o", str(folder / "onnx")]) == 0
    return folder / "onnx", pipeline


REVIEWS = [
    {"text": "sauce 3", "image": [photo("sauce"), photo("burger", 2), photo("sauce", 5)]},
    {"text": "pizza " * 100, "shape": [5, 112, 0]},
    {},
    {"image": photo("pizza", 3), "shape": [6, 98, 1]},
    {"text": "burger 2", "image": photo("burger"), "shape": [6, 98, 7]},
    {"text": "x"},
]


@pytest.mark.parametrize("rows", [slice(None), *(slice(n, n + 1) for n in range(len(REVIEWS)))], ids=str)
def test_onnx_matches_torch_with_many_photos_long_texts_and_missing_views(exported, rows):
    assert_same_as_torch(*exported, REVIEWS[rows])


def test_the_listing_gives_the_pipelines_labels_and_flags(exported):
    folder, pipeline = exported
    listing, output = json.loads((folder / "export.json").read_text()), run_onnx(folder, REVIEWS)
    results = pipeline(REVIEWS)
    flags = (output["conflict"] > listing["threshold"]).tolist()
    assert flags == [result["status"] == "conflictive" for result in results]
    assert set(flags) == {True, False}
    assert listing["labels"][output["probabilities"][4].argmax()] == results[4]["label"] == "burger"


def test_the_graphs_hold_no_local_path(exported):
    places = [str(Path(module.__file__).parent).encode() for module in (mmreview, torch)]
    graphs = [file.read_bytes() for file in exported[0].rglob("*.onnx")]
    assert len(graphs) == 3
    assert not [place for place in places for graph in graphs if place in graph]


def test_doc2vec_and_a_papers_heads_are_exported_too(tmp_path):
    views = {"text": ("doc2vec", "text", TEXTS), "shape": ("features", "vector", [[0, 0, 0]])}
    pipeline = build_pipeline(views, fusion="chain")
    assert_same_as_torch(mmreview.export_onnx(pipeline, tmp_path), pipeline, REVIEWS)


def test_a_star_checking_model_is_exported(tmp_path):
    pipeline = mmreview.load_pipeline(FORMATS / "1/recommender")
    pipeline.model.heads[1].layer.bias.data.fill_(-4)  # so that it reads a complaint
    reviews = [{"rating": stars, "text": "Broke after a day."} for stars in ("5/5", 3, 1, None)] + [
        {"rating": 2}
    ]
    assert_same_as_torch(mmreview.export_onnx(pipeline, tmp_path), pipeline, reviews)
    assert (run_onnx(tmp_path, reviews)["conflict"] > 0.5).tolist() == [True, False, False, False, False]


def test_a_graph_that_differs_from_torch_is_refused_and_leaves_nothing(tiny_vit, tmp_path, monkeypatch):
    pipeline, forward = build_pipeline({"image": (tiny_vit, "image", ())}), VisionEncoder.forward
    monkeypatch.setattr(
        VisionEncoder,
        "forward",
        lambda self, pixel_values: forward(self, pixel_values) + int(torch.compiler.is_exporting()),
    )
    with pytest.raises(mmreview.InputError, match="can't be made to match torch .Tensor-likes are not close"):
        mmreview.export_onnx(pipeline, tmp_path / "onnx")
    assert not list(tmp_path.iterdir())


def test_what_cannot_be_exported_is_refused_at_once(tiny_model, tmp_path, monkeypatch):
    with pytest.raises(mmreview.InputError, match="exists already"):
        mmreview.export_onnx(tiny_model, tiny_model)
    with pytest.raises(mmreview.InputError, match="takes no others"):
        mmreview.export_onnx(tiny_model, tmp_path, labels="tea,coffee")
    with pytest.raises(mmreview.InputError, match="float32"):
        mmreview.export_onnx(mmreview.load_pipeline(tiny_model, dtype="bfloat16"), tmp_path)
    monkeypatch.setattr(exporting, "find_spec", lambda library: None)
    with pytest.raises(mmreview.InputError, match=r"\.\[onnx\]"):
        mmreview.export_onnx(tiny_model, tmp_path)
