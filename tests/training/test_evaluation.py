import json
from pathlib import Path

import pytest

from mmreview import InputError, calibrate, evaluate, train
from mmreview.training.metrics import classification_metrics, risk_metrics
from tests.training.blobs import VIEWS, blob_rows


@pytest.fixture(scope="module")
def trained():
    return train(blob_rows(200, spread=1.2), views=VIEWS, epochs=30)


def test_the_measures_match_a_worked_example():
    figures = classification_metrics([[0.9, 0.1], [0.9, 0.1], [0.3, 0.7], [0.0, 1.0]], [0, 1, 1, 1])
    wanted = {"accuracy": 0.75, "macro_f1": (2 / 3 + 4 / 5) / 2, "calibration_error": (0.8 + 0.3) / 4}
    assert figures == pytest.approx(wanted)


def test_risk_follows_reliability_and_ties_share_their_errors():
    assert risk_metrics([False, True], [0.1, 0.9])["aurc"] == 0.25
    assert risk_metrics([False, True], [0.9, 0.1])["aurc"] == 0.75
    assert risk_metrics([False, True], [0.5, 0.5]) == risk_metrics([True, False], [0.5, 0.5])


def test_the_report_agrees_with_the_pipeline_and_corruption_costs_accuracy(trained):
    rows = blob_rows(300, seed=1, spread=1.2)
    for row in rows[::5]:
        row["b"] = None
    report = evaluate(trained, rows)
    hits = [result["label"] == row["label"] for result, row in zip(trained(rows), rows, strict=True)]
    assert report["normal"]["accuracy"] == pytest.approx(sum(hits) / 300)
    assert report["conflictive"]["accuracy"] < report["normal"]["accuracy"]
    assert report["conflictive"]["conflict_auroc"] > 0.8
    assert report["views"]["b"]["rows"] == 240 and report["views"]["b"]["noise_auroc"] > 0.95
    assert json.loads(json.dumps(report, allow_nan=False)) == report


def test_a_view_without_a_column_counts_as_missing_with_a_notice(trained, caplog):
    rows = blob_rows(60, seed=1)
    without = [{key: cell for key, cell in row.items() if key != "b"} for row in rows]
    empty = [row | {"b": None} for row in rows]
    assert evaluate(trained, without) == evaluate(trained, empty)
    assert "no column 'b'" in caplog.text
    thresholds = {calibrate(trained, source).model.config.threshold for source in (without, empty)}
    assert len(thresholds) == 1


def test_the_seed_changes_only_the_corruptions(trained):
    first, again, other = (evaluate(trained, blob_rows(80, seed=1), seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert first["normal"] == other["normal"] and first["conflictive"] != other["conflictive"]


def test_a_mismatch_column_is_measured_without_labels(trained):
    rows = blob_rows(101, seed=1)
    marked = [
        {"a": row["a"], "b": rows[index + index % 2]["b"], "c": row["c"], "mismatch": index % 2}
        for index, row in enumerate(rows[:100])
    ]
    report = evaluate(trained, marked)
    assert "normal" not in report
    assert report["mismatch"]["conflict_auroc"] > 0.9
    assert report["mismatch"]["caught"] > 0.5 > report["mismatch"]["false_flags"]


def test_labels_that_the_model_lacks_are_named(trained, caplog):
    rows = blob_rows(8)
    assert evaluate(trained, [rows[0] | {"label": "soup"}, *rows[1:]])["normal"]["rows"] == 7
    assert "soup" in caplog.text
    with pytest.raises(InputError, match="none of the model's labels .* soup"):
        evaluate(trained, [row | {"label": "soup"} for row in rows])


def test_the_zero_shot_model_is_measured_on_the_labels_that_it_has(default_pipeline, examples):
    report = evaluate(default_pipeline, examples / "reviews.csv")
    assert report["normal"]["accuracy"] > 0.7
    assert report["conflictive"]["conflict_auroc"] > 0.6


def test_the_evaluate_module_loads_and_gives_the_same_measures(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_UPDATE_DOWNLOAD_COUNTS", "0")
    from evaluate import load

    metric = load(str(Path(__file__).parents[2] / "hub" / "conflictive_metrics"), cache_dir=str(tmp_path))
    probabilities, targets = [[0.9, 0.1], [0.4, 0.6], [0.2, 0.8]], [0, 0, 1]
    metric.add_batch(predictions=probabilities, references=targets)
    assert metric.compute(conflict=[0.1, 0.7, 0.2], mismatch=[0, 1, 0]) == {
        **classification_metrics(probabilities, targets),
        **risk_metrics([True, False, True], [0.9, 0.6, 0.8]),
        "conflict_auroc": 1.0,
    }
    with pytest.raises(ValueError, match="add up to 1"):
        metric.compute(predictions=[[2.0, -3.0]], references=[0])
