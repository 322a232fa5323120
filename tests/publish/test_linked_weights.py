"""Folders that name their encoders' weights on the Hub."""

import json

import pytest
import torch
from safetensors.torch import load_file

import mmreview
from tests.checkpoints import build_pipeline
from tests.test_formats import FORMATS, REVIEWS

pytestmark = pytest.mark.slow


def upload(hub, name, folder, sha="1" * 40):
    files = {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*.*")}
    hub.repos[name] = {"private": False, "sha": sha, "files": files}


def held(folder):
    return [name for name in load_file(folder / "model.safetensors") if name.startswith("encoders.")]


def test_calibrating_a_hub_model_copies_no_encoder_and_changes_no_score(
    hub, tiny_model, tiny_pipeline, examples, tmp_path, assert_same
):
    upload(hub, "me/tiny", tiny_model)
    for source in ("me/tiny", tmp_path / "linked"):  # and again, in place
        mmreview.calibrate(source, examples / "reviews.csv", tmp_path / "linked", false_flag_rate=0.25)
        assert held(tmp_path / "linked") == []
    loaded = mmreview.load_pipeline(tmp_path / "linked")
    assert_same(loaded(REVIEWS, threshold=0.5), tiny_pipeline(REVIEWS))
    assert loaded.model.config.threshold != tiny_pipeline.model.config.threshold

    loaded.save_pretrained(tmp_path / "linked")
    assert held(tmp_path / "linked") == held(tiny_model)
    assert json.loads((tmp_path / "linked/config.json").read_bytes())["format_version"] == 1
    assert_same(mmreview.load_pipeline(tmp_path / "linked")(REVIEWS), loaded(REVIEWS))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_only_weights_that_changed_are_written(hub, tiny_vit, tmp_path, assert_same, dtype):
    upload(hub, "me/vit", tiny_vit)
    pipeline = build_pipeline(
        {"image": ("me/vit", "image", ())}, dtype, provenance={"base_models": ["me/vit"]}
    )
    name, tuned = next((n, p) for n, p in pipeline.model.named_parameters() if "position" in n)
    with torch.no_grad():
        tuned.flatten()[-1] += 1
    pipeline.save_pretrained(tmp_path / "model", link_weights=True)
    assert held(tmp_path / "model") == [name]
    assert_same(mmreview.load_pipeline(tmp_path / "model", dtype=dtype)(REVIEWS[0]), pipeline(REVIEWS[0]))

    assert mmreview.push_space("me/demo", model=tmp_path / "model")
    assert "model/linked_weights.json" in hub.repos["me/demo"]["files"]


def test_a_stored_linked_folder_downloads_its_weights(hub, assert_kept):
    upload(hub, "me/trained", FORMATS / "1/trained")
    expected = json.loads((FORMATS / "1/trained/expected.json").read_bytes())
    assert_kept(mmreview.load_pipeline(FORMATS / "2/linked")(REVIEWS), expected, 1e-3)


def test_weights_that_are_gone_from_the_hub_are_never_left_random(hub):
    with pytest.raises(mmreview.InputError, match="Can't load the model"):
        mmreview.load_pipeline(FORMATS / "2/linked")
