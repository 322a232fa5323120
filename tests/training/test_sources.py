"""Data sets as `datasets` holds and saves them. Those on the Hub are in tests/publish."""

import json
import shutil

import datasets
import pytest

from mmreview import InputError, calibrate, evaluate, train
from mmreview.cli import main
from tests.training.blobs import LABELS, VIEWS, blob_splits

pytestmark = pytest.mark.slow

QUICK = {"views": VIEWS, "epochs": 5}


@pytest.fixture(autouse=True)
def private_datasets(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)


@pytest.fixture(scope="module")
def splits():
    return blob_splits(train=40, validation=24, test=16)


@pytest.fixture(scope="module")
def trained(splits):
    return train(splits["train"], **QUICK)


@pytest.fixture(scope="module")
def saved(splits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    splits.save_to_disk(folder / "arrow")
    for name, split in splits.items():
        split.to_parquet(folder / "parquet" / f"{name}.parquet")
    return folder


@pytest.mark.parametrize("name", [None, "arrow", "parquet"])
def test_each_function_takes_its_own_split(name, splits, saved, trained, monkeypatch):
    monkeypatch.chdir(saved)
    source = name or splits
    assert train(source, **QUICK).fingerprint == trained.fingerprint
    calibrated = calibrate(trained, source, false_flag_rate=0.1)
    assert calibrated.model.config.provenance["calibration"]["rows"] == 24
    assert evaluate(trained, source) == evaluate(trained, splits["test"])
    assert evaluate(trained, source, split="validation")["rows"] == 24


@pytest.mark.parametrize("name", ["arrow/train", "parquet/train.parquet"])
def test_class_labels_keep_their_names_and_their_order(name, saved, trained):
    assert trained.model.config.labels == LABELS
    assert train(saved / name, **QUICK).fingerprint == trained.fingerprint


def test_a_class_id_of_minus_one_is_no_label(splits, trained, tmp_path):
    hidden = splits["test"].map(lambda row, n: {"label": row["label"] if n < 4 else -1}, with_indices=True)
    hidden.rename_column("label", "dish").to_parquet(tmp_path / "test.parquet")
    assert evaluate(trained, tmp_path / "test.parquet", label_column="dish")["normal"]["rows"] == 4


def test_a_model_that_knows_the_classes_by_their_ids_is_still_measured(splits, saved, trained):
    numbered = train(splits["train"].to_list(), **QUICK)
    assert numbered.model.config.labels == ["0", "1", "2", "3"]
    assert evaluate(numbered, saved / "parquet/test.parquet") == evaluate(trained, splits["test"])


def test_a_lone_training_split_is_measured_with_a_warning(splits, trained, caplog):
    assert evaluate(trained, datasets.DatasetDict(all=splits["test"]))["rows"] == 16
    assert "seem better" not in caplog.text
    assert evaluate(trained, datasets.DatasetDict(train=splits["train"]))["rows"] == 40
    assert "seem better" in caplog.text


def test_mistakes_are_named(splits, saved, tmp_path):
    mistakes = [
        (splits, {"split": "dev"}, "no split 'dev' in the data set; name one of train, validation, test"),
        (datasets.DatasetDict(a=splits["test"], b=splits["test"]), {}, "name one of a, b with --split"),
        (splits, {"subset": "en"}, "no subsets"),
        (saved / "arrow", {"subset": "en"}, "no subsets"),
        (saved / "arrow/train", {"split": "train"}, "no splits"),
        (saved / "parquet/train.parquet", {"split": "train"}, "no splits"),
        (splits, {"label_column": "dish"}, "the split 'train' of the data set has no column 'dish'"),
        (tmp_path, {}, "is no data set that can be read"),
        ("data/rows.csv", {}, "^data/rows.csv does not exist$"),
        ("me/rows", {}, "no file or folder here, and can't be loaded from the Hub"),
    ]
    for source, options, message in mistakes:
        with pytest.raises(InputError, match=message):
            train(source, **QUICK, **options)


@pytest.mark.parametrize("layout", ["embedded", "named", "imagefolder"])
def test_the_commands_read_a_folders_photos(layout, examples, tiny_vit, tmp_path, capsys):
    folder, names = tmp_path / "data", ["pizza", "burger"]
    rows = [{"picture": f"{name}.png", "dish": name} for name in names * 4]
    data = datasets.Dataset.from_list(rows).cast_column("dish", datasets.ClassLabel(names=names))
    columns = ["--image-column", "picture", "--label-column", "dish"]
    if layout == "imagefolder":
        columns = []
        for number, row in enumerate(rows):
            (folder / "train" / row["dish"]).mkdir(parents=True, exist_ok=True)
            shutil.copy(examples / row["picture"], folder / "train" / row["dish"] / f"{number}.png")
    elif layout == "embedded":
        data = data.map(lambda row: {"picture": str(examples / row["picture"])})
        data.cast_column("picture", datasets.Image()).save_to_disk(folder)
    else:
        data.save_to_disk(shutil.copytree(examples, folder))
    model = str(tmp_path / "model")
    assert main(["train", str(folder), "-o", model, f"--view=image={tiny_vit}", "--epochs=5", *columns]) == 0
    assert "Trained on 8 rows, 2 labels" in capsys.readouterr().out
    assert main(["evaluate", model, str(folder), "--json", *columns]) == 0
    assert json.loads(capsys.readouterr().out)["normal"]["rows"] == 8
    assert set(json.loads((tmp_path / "model/config.json").read_bytes())["label2id"]) == set(names)
