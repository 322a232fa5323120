import numpy as np
import pytest
import torch

from mmreview import InputError, calibrate, load_pipeline, read_table, scan_file, train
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
