"""Files that earlier releases wrote still open, and give the results that they gave then.

`formats/N` holds tiny models of format N, with random encoders and without their copies of the code,
a feature cache and an ONNX export. A model that can't be tiny has repeating weights and is compressed.
Add a folder for each new format or kind, and never write the old ones again.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import mmreview
from mmreview.model import registry
from mmreview.model.encoders.store import FeatureStore
from tests.onnx_server import run_onnx

FORMATS = Path(__file__).parent / "formats"
MODELS = sorted([*(file.parent for file in FORMATS.glob("*/*/expected.json")), *FORMATS.glob("*/*.tar.xz")])
STRIPES = (np.indices((16, 16, 3)).sum(0) * 7).astype("uint8")
REVIEWS = [
    {
        "text": "The sauce is too salty.",
        "image": [STRIPES, 255 - STRIPES],
        "rating": 5,
        "shape": [1, -2, 0.5],
    },
    {"text": "My burger was cold and dry.", "rating": 1},
]


def short_name(path):
    return path.relative_to(FORMATS).as_posix()


def read(file):
    return json.loads(file.read_bytes())


def ranked(*lists):
    """Without the reasons, which are chosen when a list is asked for."""
    return [
        [
            row
            | {
                "because": None,
                "because_titles": None,
                "source": row["source"].replace("indirect", "personal"),
            }
            for row in rows
        ]
        for rows in lists
    ]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    folders = {model: model if model.is_dir() else tmp_path_factory.mktemp("stored") for model in MODELS}
    for model in filter(Path.is_file, MODELS):
        shutil.unpack_archive(model, folders[model])
    return folders


@pytest.mark.parametrize("model", MODELS, ids=short_name)
def test_a_saved_model_gives_the_same_results(model, folders, assert_kept):
    pipeline = mmreview.load_pipeline(folders[model])
    reviews = [{name: review.get(name) for name in pipeline.model.config.view_names} for review in REVIEWS]
    assert_kept(pipeline(reviews), read(folders[model] / "expected.json"), 1e-3)


def test_every_kind_is_in_a_stored_model(folders):
    configs = [read(folder / "config.json") for folder in folders.values()]
    views = [view for config in configs for view in config["views"]]
    views += [view for folder in folders.values() for view in read(folder / "processor_config.json")["views"]]
    tables = {"preparer": registry.PREPARERS, "encoder": registry.ENCODERS, "head": registry.HEADS}
    for part, table in tables.items():
        assert {view[part]["kind"] for view in views if part in view} == table.keys()
    assert {config["detector"]["kind"] for config in configs} == registry.DETECTORS.keys()


def test_a_saved_doc2vec_model_cuts_words_as_it_did(assert_kept):
    result = mmreview.load_pipeline(FORMATS / "1/doc2vec")({"text": "पिज़्ज़ा अच्छा"})
    assert_kept(result, read(FORMATS / "1/doc2vec/expected-hindi.json"), 1e-3)


@pytest.mark.parametrize("file", sorted(FORMATS.glob("*/*/expected-top.json")), ids=short_name)
def test_a_saved_recommender_gives_the_same_lists(file, assert_kept):
    assert_kept(*ranked(mmreview.Recommender.load(file.parent).top(k=2), read(file)), 1e-3)


@pytest.mark.parametrize("version", "12")
def test_an_earlier_recommender_still_has_all_its_reviews_and_reasons_that_are_true(version):
    recommender = mmreview.Recommender.load(FORMATS / version / "recommender")
    stars = {(one["user"], one["item"]): one["rating"] for one in recommender.reviews(unused=True)}
    assert len(stars) == recommender.counts["reviews"]
    assert min(stars[row["user"], item] for row in recommender.top() for item in row["because"]) >= 4


def test_an_earlier_recommender_names_the_rows_that_it_only_counted(tmp_path):
    folder = shutil.copytree(FORMATS / "2/recommender", tmp_path / "shop")
    header = read(folder / "recommender.json")
    header["counts"]["repeated_pairs"] = 1
    (folder / "recommender.json").write_text(json.dumps(header))
    mmreview.add_items(folder, [{"item": "0-0", "item_title": "Tent"}])
    loaded = mmreview.Recommender.load(folder)
    assert [(one["row"], one["user"]) for one in loaded.left_out()] == [(288, None)]
    assert loaded.ratings("0-0")[0]["item_title"] == "Tent"


def test_a_saved_recommender_keeps_the_rows_that_it_left_out(assert_kept):
    folder = FORMATS / "3/recommender"
    assert_kept(mmreview.Recommender.load(folder).left_out(), read(folder / "expected-left-out.json"))


@pytest.mark.parametrize("version", "23")
def test_a_saved_recommender_still_takes_new_items(version, tmp_path, assert_kept):
    folder = shutil.copytree(FORMATS / version / "recommender", tmp_path / "shop")
    item = {"item": "late", "item_category": "Goods|Shelf 1", "item_image": [0, 3, 0, 1, 0, 0, 0, 0]}
    top = mmreview.add_items(folder, [item]).top(basket=["0-1", "1-99"], k=20)
    assert_kept(*ranked(top, read(folder / "expected-basket.json")), 1e-3)


@pytest.mark.parametrize("name", ["trained", "zero-shot"])
def test_a_saved_cache_spares_all_encoding(name, tmp_path, assert_kept):
    store = FeatureStore(shutil.copytree(FORMATS / "1/cache", tmp_path / "cache"))
    pipeline = mmreview.load_pipeline(FORMATS / "1" / name)
    for encoder in pipeline.model.encoders:
        encoder.register_forward_pre_hook(lambda *_: pytest.fail("a cached part was encoded again"))
    assert_kept(pipeline.score(REVIEWS, store=store)[0], read(FORMATS / "1" / name / "expected.json"), 1e-3)


def test_a_saved_onnx_export_is_still_fed_by_the_processor(assert_same):
    output, expected = run_onnx(FORMATS / "1/onnx", REVIEWS), read(FORMATS / "1/doc2vec/expected.json")
    assert_same(output["probabilities"].tolist(), [list(result["scores"].values()) for result in expected])
    assert_same(output["conflict"].tolist(), [result["conflict"] for result in expected])


@pytest.mark.slow
def test_a_saved_zero_shot_export_is_still_fed_by_the_processor(tmp_path, assert_same):
    shutil.unpack_archive(FORMATS / "onnx-2.tar.xz", tmp_path)
    output, expected = run_onnx(tmp_path, REVIEWS), read(FORMATS / "1/review-match/expected.json")
    assert_same(output["probabilities"].tolist(), [list(result["scores"].values()) for result in expected])
    assert_same(output["conflict"].tolist(), [result["conflict"] for result in expected])


@pytest.mark.parametrize("changed", [{"a": 1}, {"a": 1, "c": [2]}, {"a": 1, "b": [2, 2]}, {"a": 1, "b": [3]}])
def test_the_comparisons_notice_a_lost_key_or_value(changed, assert_same, assert_kept):
    stored = {"a": 1, "b": [2]}
    assert_kept({"later": 0, **stored}, stored)
    for compare in (assert_same, assert_kept):
        with pytest.raises(AssertionError):
            compare(changed, stored)
