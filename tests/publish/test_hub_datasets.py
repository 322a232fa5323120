"""Training and evaluating on a data set's Hub id, through the real `datasets` client."""

import io
import json

import datasets
import pytest

from mmreview.cli import main
from tests.training.blobs import LABELS, VIEWS, blob_splits

CARD = """---
configs:
- config_name: small
  data_files: [{split: train, path: train.parquet}, {split: test, path: test.parquet}]
- config_name: other
  data_files: [{split: train, path: test.parquet}]
---
"""


@pytest.fixture
def hub_dataset(hub, tmp_path, monkeypatch):
    settings = {
        "HF_ENDPOINT": hub.url,
        "HF_HUB_OFFLINE": False,
        "HF_DATASETS_CACHE": tmp_path / "datasets",
        "DOWNLOADED_DATASETS_PATH": tmp_path / "downloads",
        "HF_UPDATE_DOWNLOAD_COUNTS": False,  # these two would call other hosts
        "USE_PARQUET_EXPORT": False,
    }
    for name, value in settings.items():
        monkeypatch.setattr(datasets.config, name, value)
    files = {"README.md": CARD.encode()}
    for name, split in blob_splits(train=40, test=16).items():
        split.to_parquet(buffer := io.BytesIO())
        files[f"{name}.parquet"] = buffer.getvalue()
    hub.repos["me/blobs"] = {"private": True, "files": files}
    return "me/blobs"


@pytest.mark.slow
def test_the_commands_take_a_hub_id_and_its_subset(hub_dataset, tmp_path, capsys):
    model, views = tmp_path / "model", [f"--view={name}=features" for name in VIEWS]
    assert main(["train", hub_dataset, "--subset=small", "-o", str(model), "--epochs=5", *views]) == 0
    assert "Trained on 40 rows" in capsys.readouterr().out
    assert list(json.loads((model / "config.json").read_bytes())["id2label"].values()) == LABELS
    assert main(["evaluate", str(model), hub_dataset, "--subset=small", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["normal"]["rows"] == 16


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["me/blobs"], "has several subsets; name one with --subset"),
        (["me/blobs", "--subset=large"], "Available: ['small', 'other']"),
        (["me/absent"], "doesn't exist on the Hub"),
    ],
)
def test_a_wrong_id_or_subset_gets_one_line(hub_dataset, arguments, words, tmp_path, capsys):
    capsys.readouterr()
    assert main(["train", *arguments, "-o", str(tmp_path / "model")]) == 2
    error = capsys.readouterr().err
    assert words in error and error.count("\n") == 1
