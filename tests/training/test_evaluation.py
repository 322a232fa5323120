import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from mmreview import InputError, calibrate, evaluate, read_table, scan_file, train, write_table
from mmreview.cli import main
from mmreview.model.encoders.store import FeatureStore
from mmreview.model.fusion import FUSION_RULES
from mmreview.model.pipeline import ConflictivePipeline
from mmreview.training.evaluation import plots
from mmreview.training.evaluation.trials import run_trials
from mmreview.training.inference import judge
from mmreview.training.metrics import classification_metrics, risk_metrics
from mmreview.training.rows import features_of
from tests.training.blobs import VIEWS, blob_rows

pytestmark = pytest.mark.slow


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
    report = evaluate(trained, without)
    assert "no column 'b'" in report.pop("notes")[0] and report == evaluate(trained, empty)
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


def test_each_compared_rule_gives_what_a_model_with_that_rule_answers(trained, monkeypatch):
    rows = blob_rows(80, seed=1, spread=1.2)
    report, own = evaluate(trained, rows, fusion="all"), trained.model.config.fusion
    assert next(iter(report["fusion"])) == own and report["fusion"].keys() == FUSION_RULES.keys()
    assert report["fusion"][own]["conflictive"].items() <= report["conflictive"].items()
    assert len({sets["normal"]["calibration_error"] for sets in report["fusion"].values()}) == len(
        FUSION_RULES
    )
    for rule, sets in report["fusion"].items():
        monkeypatch.setattr(trained.model.config, "fusion", rule)
        results = trained(rows)
        hits = [result["label"] == row["label"] for result, row in zip(results, rows, strict=True)]
        risk = risk_metrics(hits, [result["reliability"] for result in results])["aurc"]
        assert (sets["normal"]["accuracy"], sets["normal"]["aurc"]) == pytest.approx((np.mean(hits), risk))


def test_comparing_rules_encodes_once_and_refuses_what_it_cannot_compare(trained, monkeypatch):
    calls, run = [], trained.extractor._run

    def counted(name, batch):
        calls.extend([name] * len(batch[0]))
        return run(name, batch)

    monkeypatch.setattr(trained.extractor, "_run", counted)
    rows = blob_rows(8)
    evaluate(trained, rows, fusion=["sum", "chain, average"])
    assert calls == [name for name in VIEWS for _ in rows]
    with pytest.raises(InputError, match="no fusion rule 'mean'; use all, or some of average"):
        evaluate("no model is loaded", [], fusion="sum,mean")
    with pytest.raises(InputError, match="compared by labels"):
        evaluate(trained, [row | {"label": None, "mismatch": 0} for row in blob_rows(8)], fusion="all")


def test_the_command_prints_the_rules_and_writes_four_pictures(trained, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    trained.save_pretrained("model")
    write_table(blob_rows(60, seed=1), "rows.csv")
    assert main(["evaluate", "model", "rows.csv", "--fusion", "sum", "chain", "--plots"]) == 0
    header = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("normal, by rule"))
    assert header.split()[3:] == [trained.model.config.fusion, "sum", "chain"]
    pictures = {file.stem: np.asarray(Image.open(file).convert("L")) for file in Path("plots").iterdir()}
    assert pictures.keys() == {"uncertainty", "conflict", "calibration", "risk-coverage"}
    for picture in pictures.values():  # something is drawn, and no title runs off the edge
        assert picture.min() == 0 and picture[[0, -1]].min() == picture[:, [0, -1]].min() == 255
    assert main(["evaluate", "model", "rows.csv", "--plots", "rows.csv"]) == 2
    assert "name a folder" in capsys.readouterr().err


@pytest.fixture
def drawn(monkeypatch):
    """The axes of each picture, by its name."""
    figures = {}
    monkeypatch.setattr(
        plots.Figure, "savefig", lambda self, file, dpi: figures.update({file.stem: self.axes})
    )
    return figures


def test_the_pictures_show_the_reports_figures(trained, drawn, tmp_path):
    report = evaluate(trained, blob_rows(100, seed=1, spread=1.5), fusion="sum", plots=tmp_path)
    for name, risk, calibration in zip(
        ("normal", "conflictive"), drawn["risk-coverage"], drawn["calibration"], strict=True
    ):
        errors = [1 - sets[name]["accuracy"] for sets in report["fusion"].values()]
        assert [line.get_ydata()[-1] for line in risk.lines] == pytest.approx(errors)
        dots = calibration.collections[0]
        gaps = np.abs(np.diff(dots.get_offsets()))[:, 0]
        error = np.average(gaps, weights=dots.get_sizes() - 8)
        assert error == pytest.approx(report[name]["calibration_error"], abs=1e-5)
    honest, swapped = (axes.images[0].get_array() for axes in drawn["conflict"][:2])
    assert (swapped > honest).sum() == 6
    clean, noisy = (steps.get_data().values for steps in drawn["uncertainty"][1].patches)
    assert clean.sum() == pytest.approx(1) and noisy[-1] > 0.5 > clean[-1]


def test_only_the_pictures_that_the_rows_allow_are_drawn(trained, drawn, tmp_path, caplog):
    honest = [row | {"label": None, "mismatch": 0} for row in blob_rows(8)]
    assert [Path(file).stem for file in evaluate(trained, honest, plots=tmp_path)["plots"]] == [
        "uncertainty",
        "conflict",
    ]
    single = [row | {"b": None, "c": None} for row in blob_rows(8)]
    assert len(evaluate(trained, single, plots=tmp_path)["plots"]) == 3
    assert "risk are not drawn" in caplog.text and "conflict is not drawn" in caplog.text


@pytest.fixture(scope="module")
def scanned(trained, tmp_path_factory):
    """A scan's rows, of which a third have a swapped view. The input had a status of its own."""
    rows, file = blob_rows(91, seed=1), tmp_path_factory.mktemp("scan") / "flags.jsonl"
    marked = [
        row | {"b": rows[n + (n % 3 == 0)]["b"], "mismatch": n % 3 == 0, "status": "published"}
        for n, row in enumerate(rows[:90])
    ]
    scan_file(marked, file, model=trained)
    return list(read_table(file))


def test_figures_from_flagged_rows_come_with_a_warning(trained, scanned, caplog):
    flags = [row for row in scanned if row["mmreview_status"] == "conflictive"]
    others = [row for row in scanned if row not in flags]
    assert "warning" not in evaluate(trained, scanned) and "mislead" not in caplog.text
    assert "warning" not in evaluate(trained, [row | {"sample": True} for row in others])
    files = {
        "flags, so these figures mislead": flags,
        "an earlier run's flags": flags + [row | {"mismatch": None} for row in others],
        "and 20 its sample": flags + [row | {"sample": True} for row in others[:20]],
        "The model flags": [{key: row[key] for key in (*VIEWS, "mismatch")} for row in flags],
    }
    for words, rows in files.items():
        warning = evaluate(trained, rows)["warning"]
        assert words in warning and "mmreview learn" in warning and warning in caplog.text


def test_calibrating_on_dismissed_flags_is_refused(trained, scanned, tmp_path):
    dismissed = [row | {"mismatch": 0} for row in scanned if row["mmreview_status"] == "conflictive"]
    for rows in (dismissed, [{view: row[view] for view in VIEWS} for row in dismissed]):
        with pytest.raises(InputError, match="the new threshold would be too high"):
            calibrate(trained, rows, tmp_path / "model", false_flag_rate=0.1)
    assert not list(tmp_path.iterdir())


def test_calibrating_leaves_out_the_flags_that_were_confirmed(trained, scanned):
    decided = [
        row | {"mismatch": None, "decision": "confirm" if row["mismatch"] else None} for row in scanned
    ]
    by_marks, by_decisions = (calibrate(trained, rows).model.config for rows in (scanned, decided))
    assert (
        by_decisions.provenance["calibration"]["rows"] == 60 and by_decisions.threshold == by_marks.threshold
    )


def test_a_row_that_is_cut_short_is_left_out_and_counted(tmp_path, caplog):
    write_table([{"label": row["label"]} | row for row in blob_rows(61)], path := tmp_path / "rows.csv")
    path.write_text(path.read_text().rstrip().rpartition(',"[')[0])
    model = train(path, views=VIEWS, epochs=20)
    assert "Leaving out 1 of 61 rows" in caplog.text
    assert calibrate(model, path).model.config.provenance["calibration"]["rows"] == 60
    report = evaluate(model, path)
    assert report["rows"] == 60 and "Leaving out 1 of 61 rows" in report["notes"][0]


@pytest.mark.parametrize("fast", [False, True])
def test_swapped_rows_get_the_conflict_that_the_pipeline_gives_them(default_pipeline, examples, fast):
    pipeline = ConflictivePipeline(default_pipeline.model, default_pipeline.processor, fast=fast)
    texts = {
        "receipt": "This electric guitar stays in tune. The neck plays well. The strap is thin. It hums.",
        "pizza": "The pizza was hot and crisp. We came on a Sunday. The waiter was kind.",
    }
    two = [{"text": text, "image": examples / f"{name}.png"} for name, text in texts.items()]
    reviews, targets = two * 2, torch.tensor([0, 1, 0, 1])  # too few for any to get noise
    views = features_of(pipeline.extractor, reviews).views
    trials = run_trials(pipeline, reviews, views, judge(pipeline, views, 4), targets, seed=0)
    swapped = [
        {name: reviews[(row + taken) % 2][name] for name, taken in zip(("text", "image"), flags, strict=True)}
        for row, flags in enumerate(trials.swapped.tolist())
    ]
    expected = [result["conflict"] for result in pipeline.score(swapped, store=FeatureStore())[0]]
    assert trials.swapped.any() and trials.conflictive.conflict.tolist() == pytest.approx(expected, abs=1e-4)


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
