import gc
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from mmreview import InputError, calibrate, load_pipeline, read_table, scan_file, train
from mmreview.model import swapping
from mmreview.publish.card import model_card
from mmreview.training.selection import conformal_threshold, rows_needed
from tests.training.blobs import VIEWS, blob_rows


@pytest.fixture(scope="module")
def trained():
    return train(blob_rows(120), views=VIEWS, epochs=20)


@pytest.mark.parametrize(("size", "rate"), [(19, 0.05), (49, 0.02), (99, 0.07), (60, 0.3)])
def test_whichever_row_is_the_new_one_the_promised_rate_holds(size, rate):
    scores = torch.arange(size + 1.0)
    flagged = sum(bool(score > conformal_threshold(scores[scores != score], rate)) for score in scores)
    assert rate - 1 / (size + 1) < flagged / (size + 1) <= rate


@pytest.mark.parametrize(("rate", "rows"), [(0.02, 49), (0.03, 33), (0.001, 999), (0.9, 1)])
def test_the_rows_needed_follow_from_the_rate(rate, rows):
    assert rows_needed(rate) == rows


def test_the_saved_threshold_flags_new_honest_rows_at_the_rate(trained, tmp_path):
    before = trained.fingerprint
    calibrate(trained, blob_rows(1100, seed=1), tmp_path / "model", false_flag_rate=0.2)
    results = load_pipeline(tmp_path / "model")(blob_rows(1000, seed=2), batch_size=500)
    assert np.mean([result["status"] == "conflictive" for result in results]) == pytest.approx(0.2, abs=0.04)
    assert trained.fingerprint == before


def test_a_class_may_be_absent_from_the_honest_rows(trained):
    rows = [row for row in blob_rows(120, seed=1) if row["label"] != "burger"]
    calibrated = calibrate(trained, rows, false_flag_rate=0.1)
    assert calibrated.model.config.labels == trained.model.config.labels
    assert (
        sum(result["conflict"] > calibrated.model.config.threshold + 1e-5 for result in calibrated(rows)) == 8
    )


def test_too_few_honest_rows_are_refused_with_the_number_needed(trained, tmp_path):
    rows = [row | {"mismatch": 0} for row in blob_rows(50)]
    rows[0]["mismatch"], rows[1]["a"], rows[1]["b"] = 1, None, None
    with pytest.raises(InputError, match="at least 49 honest rows .* there are 48"):
        calibrate(trained, rows, tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("rate", [0, 1, 2, float("nan")])
def test_a_rate_that_is_no_share_is_refused(trained, rate):
    with pytest.raises(InputError, match="between 0 and 1"):
        calibrate(trained, blob_rows(50), false_flag_rate=rate)


@pytest.mark.slow
def test_a_calibrated_zero_shot_model_scans_with_its_threshold(tiny_zero_shot, examples, tmp_path):
    file, folder = examples / "reviews.csv", tmp_path / "model"
    threshold = calibrate(tiny_zero_shot, file, folder, false_flag_rate=0.25).model.config.threshold
    assert scan_file(file, tmp_path / "out.csv", model=folder).threshold == threshold
    rows = [row for row in read_table(tmp_path / "out.csv") if row["text"] and row["image"]]
    conflicts = torch.tensor([float(row["conflict"]) for row in rows])
    assert conformal_threshold(conflicts, 0.25) == pytest.approx(threshold, abs=1e-3)


def test_calibrating_a_folder_writes_no_weights_and_leaves_the_two_independent(trained, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    trained.save_pretrained(first)
    for source, output in ((first, second), (second, second)):
        calibrate(source, blob_rows(60, seed=1), output)
        assert (second / "model.safetensors").samefile(first / "model.safetensors")
    before = load_pipeline(second).fingerprint
    train(blob_rows(60, seed=2), views=VIEWS, epochs=2).save_pretrained(first)
    assert load_pipeline(second).fingerprint == before != trained.fingerprint


def test_a_folder_that_is_trained_again_meanwhile_lends_no_weights(trained, tmp_path):
    folder, rows = tmp_path / "model", blob_rows(60, seed=1)
    trained.save_pretrained(folder)

    def train_again(done, total):
        train(blob_rows(60, seed=2), folder, views=VIEWS, epochs=2)

    calibrated = calibrate(folder, rows, folder, progress=train_again)
    assert load_pipeline(folder).fingerprint == calibrated.fingerprint


def test_calibrating_a_folder_in_place_rewrites_only_its_config_and_card(trained, tmp_path):
    trained.save_pretrained(folder := tmp_path / "model")
    before = {path: path.stat().st_ino for path in (folder, *folder.iterdir())}
    threshold = calibrate(folder, blob_rows(60, seed=1), folder).model.config.threshold
    changed = {path.name for path in (folder, *folder.iterdir()) if path.stat().st_ino != before.get(path)}
    assert changed == {"config.json", "README.md"}
    config = load_pipeline(folder).model.config
    assert config.threshold == threshold != trained.model.config.threshold
    assert sorted((folder / "README.md").read_text().splitlines()) == sorted(model_card(config).splitlines())


@pytest.mark.parametrize("output", ["model", "other"])
def test_calibrating_keeps_a_cards_edits_and_states_the_new_threshold(trained, tmp_path, output):
    trained.save_pretrained(tmp_path / "model")
    card = tmp_path / "model" / "README.md"
    edited = card.read_text().replace("## Usage\n", "## Usage\n\nAsk Ana first.\n")
    card.write_text(edited.replace("\ntags:", "\nlicense: mit\ntags:") + "\n## Ours\n\nA remark.\n")
    for rate in (0.1, 0.3):
        calibrated = calibrate(
            tmp_path / "model", blob_rows(60, seed=1), tmp_path / output, false_flag_rate=rate
        )
        text = (tmp_path / output / "README.md").read_text()
        assert all(
            text.count(part) == 1 for part in ("Ask Ana", "license: mit", "A remark.", "## Calibration")
        )
        assert (
            f"threshold, {calibrated.model.config.threshold:.4g}." in text and f"flag rate | {rate} |" in text
        )


def test_training_again_keeps_a_users_files_and_remarks(trained, tmp_path):
    trained.save_pretrained(tmp_path)
    for name in ("model-of-may.safetensors", "view_2024.txt", "README.md"):
        with (tmp_path / name).open("a") as file:
            file.write("Mine.")
    config = train(blob_rows(60, seed=2), tmp_path, views=VIEWS, epochs=2).model.config
    assert (tmp_path / "model-of-may.safetensors").read_text() == (tmp_path / "view_2024.txt").read_text()
    assert (tmp_path / "README.md").read_text() == model_card(config) + "Mine.\n"


@pytest.mark.models
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_no_folder_is_renamed_while_its_files_are_mapped(tiny_zero_shot, examples, tmp_path, monkeypatch):
    folder, mapped = shutil.copytree(tiny_zero_shot, tmp_path / "model"), []

    def swap(place):
        mapped.append(str(tmp_path) in Path("/proc/self/maps").read_text())
        swapping.swap(place)

    monkeypatch.setattr("mmreview.data.replacing.swap", swap)
    rows = examples / "reviews.csv"
    calibrate(load_pipeline(folder), rows, folder, false_flag_rate=0.25)
    gc.collect()
    calibrate(folder, rows, folder, false_flag_rate=0.25, labels="tea,coffee")
    assert mapped == [False, False]
