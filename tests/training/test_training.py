import json
import shutil
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
import scipy.io

import mmreview
from mmreview import InputError, load_pipeline, read_table, train, write_table
from mmreview.cli import main
from tests.training.blobs import LABELS, VIEWS, blob_rows, blobs

QUICK = {"views": VIEWS, "epochs": 5}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_unsorted_labels_keep_their_meaning_through_train_save_and_load(tmp_path):
    trained = train(blob_rows(80, spread=0.3), tmp_path / "model", **QUICK)
    rows = blob_rows(12, seed=1, spread=0.3)
    results = load_pipeline(tmp_path / "model")(rows)
    assert [result["label"] for result in results] == [row["label"] for row in rows]
    assert all(max(result["scores"], key=result["scores"].get) == result["label"] for result in results)
    assert results == trained(rows)


def test_a_file_a_frame_and_a_dataset_give_the_same_model(tmp_path):
    rows = blob_rows(40)
    for row in rows[::3]:
        row["b"] = None
    write_table(rows, tmp_path / "rows.csv")
    sources = (rows, tmp_path / "rows.csv", pd.DataFrame(rows), datasets.Dataset.from_list(rows))
    assert len({train(source, **QUICK).fingerprint for source in sources}) == 1


def test_numbered_labels_with_a_gap_stay_whole_numbers_in_order(caplog):
    frame = pd.DataFrame(blob_rows(41))
    frame["label"] = [[10, 2, 1, -1][LABELS.index(label)] for label in frame["label"][:40]] + [None]
    assert train(frame, **QUICK).model.config.labels == ["-1", "1", "2", "10"]
    assert "Leaving out 1 of 41 rows" in caplog.text


def test_rows_marked_as_mismatches_are_not_learnt_from():
    rows = [row | {"mismatch": index < 8} for index, row in enumerate(blob_rows(40))]
    assert train(rows, **QUICK).fingerprint == train(rows[8:], **QUICK).fingerprint


def changed(**cells):
    rows = blob_rows(12)
    rows[6] |= cells
    return rows


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (blob_rows(12)[::4], {}, "only one class, 'sauce'"),
        (changed(c=[0, 1, 2, 3, float("nan")]), {}, "row 7: c: .* finite"),
        (changed(c=[0, 1]), {}, "row 7: c: .* give 5 numbers"),
        (changed(label=["a", "b"]), {}, "row 7: a label must be one"),
        (changed(), {"views": {"z": "features"}}, "no column 'z'; its columns are 'a'"),
        (changed(), {"label_column": "dish"}, "no column 'dish'"),
        (changed(), {"views": {"label": "features"}}, "can't also be a view"),
        (changed(), {"views": None}, "--view COLUMN=ENCODER"),
        (changed(d=None), {"views": {"d": "features"}}, "'d' .* is empty"),
        (blob_rows(4), {}, "4 classes in 4 rows"),
        (changed(), {"fusion": "vote"}, "no fusion rule 'vote'"),
        (changed(), {"gamma": -1}, "gamma must be"),
        (changed(), {"device": "abacus"}, "device"),
        (changed(), {"resume": True}, "--fine-tune"),
        (changed(), {"fine_tune": True}, "weights to fine-tune"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, rows, options, cause):
    with pytest.raises(InputError, match=cause):
        train(rows, tmp_path / "model", **QUICK | options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("step", ["writing", "swapping"])
def test_an_interrupted_save_leaves_the_old_model_whole(tmp_path, monkeypatch, step):
    train(blob_rows(20), tmp_path / "model", **QUICK)
    before, rename = contents(tmp_path), Path.rename

    def interrupt(*arguments):
        raise KeyboardInterrupt

    if step == "writing":
        monkeypatch.setattr(mmreview.ConflictiveProcessor, "save_pretrained", interrupt)
    else:
        monkeypatch.setattr("mmreview.model.swapping._exchange", lambda one, other: False)
        monkeypatch.setattr(
            Path, "rename", lambda path, to: (interrupt if path.name == "new" else rename)(path, to)
        )
    with pytest.raises(KeyboardInterrupt):
        train(blob_rows(24), tmp_path / "model", **QUICK)
    assert contents(tmp_path) == before


def test_training_again_replaces_the_model_and_keeps_the_users_files(tmp_path, tiny_model):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    (folder / "notes.txt").write_text("mine")
    train(blob_rows(20), folder, **QUICK)
    assert load_pipeline(folder).model.config.view_names == list(VIEWS)
    assert (folder / "notes.txt").read_text() == "mine"
    assert not list(folder.glob("view_*/*"))


def test_a_folder_of_other_things_is_not_written_to(tiny_bert):
    before = contents(tiny_bert)
    with pytest.raises(InputError, match="no mmreview model"):
        train(blob_rows(20), tiny_bert, **QUICK)
    assert contents(tiny_bert) == before


def test_rows_may_have_no_photo_several_or_a_broken_one(examples, tiny_bert, tiny_vit, caplog):
    rows = [row for row in read_table(examples / "reviews.csv") if row["label"] and row["image"]]
    rows[0]["image"], rows[1]["image"] = None, [rows[1]["image"], "gone.png", rows[1]["image"]]
    views = {"text": tiny_bert, "image": tiny_vit}
    trained = train(read_table(rows, image_folder=examples), views=views, epochs=5)
    assert trained.model.config.provenance["training"]["rows"] == len(rows)
    assert "the first in row 2" in caplog.text
    with pytest.raises(InputError, match="have a part that can't be read"):
        train(read_table(rows, image_folder=tiny_bert), views=views)


def test_features_are_computed_once(examples, tiny_bert, monkeypatch):
    options = {"views": {"text": tiny_bert}, "epochs": 2}
    first = train(examples / "reviews.csv", **options)
    monkeypatch.setattr(type(first.extractor), "_run", lambda *_: pytest.fail("encoded again"))
    assert train(examples / "reviews.csv", **options).fingerprint == first.fingerprint


@pytest.mark.models
def test_real_encoders_train_with_no_option_and_are_unsure_of_what_is_unlike_the_rows(examples):
    trained = train(examples / "reviews.csv")
    usual, *strange = trained(
        [
            {"text": "The pizza had a thin crust and lots of cheese."},
            {"text": "The quarterly tax return is due on Monday."},
            {"image": np.random.default_rng(0).integers(256, size=(224, 224, 3), dtype=np.uint8)},
        ]
    )
    assert trained.model.config.view_names == ["text", "image"]
    assert usual["label"] == "pizza"
    assert min(result["uncertainty"] for result in strange) > 0.5 > usual["uncertainty"]


@pytest.mark.slow
def test_the_commands_train_calibrate_and_evaluate_a_split_matlab_file(tmp_path, capsys):
    variables = {}
    for split, (features, targets) in {"train": blobs(80), "test": blobs(60, seed=1)}.items():
        variables |= {f"{name}_{split}": view.numpy().T for name, view in features.items()}
        variables[f"kind_{split}"] = targets.numpy() + 1
    file, model, label = str(tmp_path / "data.mat"), str(tmp_path / "model"), ["--label-column", "kind"]
    scipy.io.savemat(file, variables)

    assert main(["train", file, "-o", model, "--fusion", "average", *label]) == 0
    assert "Trained on 80 rows, 4 labels and the views a, b, c; fusion average" in capsys.readouterr().out
    assert main(["calibrate", model, file, "-o", model, "--false-flag-rate", "0.1", *label]) == 0
    assert "from 60 honest rows" in capsys.readouterr().out
    assert main(["evaluate", model, file, "--json", *label]) == 0
    normal = json.loads(capsys.readouterr().out)["normal"]
    assert normal["accuracy"] > 0.9 and normal["false_flags"] == pytest.approx(5 / 60)
    assert main(["evaluate", model, file, *label]) == 0
    assert f"{normal['accuracy']:.3f}" in capsys.readouterr().out


@pytest.mark.slow
def test_a_trained_folder_scans_as_it_is(tmp_path, capsys):
    file, model = str(tmp_path / "rows.jsonl"), str(tmp_path / "model")
    write_table([row | {"dish": row.pop("label")} for row in blob_rows(40, spread=0.3)], file)
    assert main(["train", file, "-o", model, "--view", "a"]) == 2
    assert "COLUMN=ENCODER" in capsys.readouterr().err
    assert (
        main(["train", file, "-o", model, "--view=a=features", "--view=b=features", "--label-column=dish"])
        == 0
    )
    assert main(["scan", file, "--model", model, "-o", str(tmp_path / "out.csv")]) == 0
    assert all(row["predicted_label"] == row["dish"] for row in read_table(tmp_path / "out.csv"))


def test_a_model_and_a_recommender_do_not_replace_each_other(tmp_path, examples, tiny_model):
    ratings = [{"user": user, "item": item, "rating": 5} for user in "ab" for item in "xy"]
    mmreview.fit_recommender(ratings, tmp_path / "shop")
    with pytest.raises(InputError, match="holds a recommender"):
        mmreview.train(examples / "reviews.csv", tmp_path / "shop")
    with pytest.raises(InputError, match="no recommender"):
        mmreview.fit_recommender(ratings, tiny_model)
