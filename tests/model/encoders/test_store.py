import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mmreview import load_pipeline
from mmreview.model.encoders.store import FeatureStore


def test_vectors_come_back_exactly_and_unknown_keys_are_left_out(tmp_path):
    vectors = {b"%d" % key: np.random.default_rng(key).normal(size=5).astype("f4") for key in range(1200)}
    FeatureStore(tmp_path).put_many(vectors)
    found = FeatureStore(tmp_path).get_many([b"unknown", *vectors])
    assert {key: value.tolist() for key, value in found.items()} == {
        key: value.tolist() for key, value in vectors.items()
    }


def test_several_writers_share_one_store(tmp_path):
    def write(number):
        FeatureStore(tmp_path).put_many({b"shared": np.ones(2), b"%d" % number: np.full(2, number)})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(20)))
    assert len(FeatureStore(tmp_path).get_many([b"shared", *(b"%d" % number for number in range(20))])) == 21


def test_a_damaged_store_says_how_to_fix_it(tmp_path, monkeypatch):
    monkeypatch.setenv("MMREVIEW_CACHE", str(tmp_path))
    FeatureStore().path.write_bytes(b"not a database" * 100)
    with pytest.raises(OSError, match="delete it"):
        FeatureStore()


def test_a_folder_that_can_not_be_made_says_how_to_fix_it(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="MMREVIEW_CACHE"):
        FeatureStore(tmp_path / "file" / "cache")


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("view_0/tokenizer_config.json", lambda saved: saved.update(do_lower_case=False)),
        ("view_0/tokenizer.json", lambda saved: saved["model"]["vocab"].update(c=8, d=7)),
        ("view_1/preprocessor_config.json", lambda saved: saved.update(image_mean=[0, 0, 0])),
    ],
    ids=["letter case", "vocabulary", "normalisation"],
)
def test_equal_weights_with_other_preprocessing_share_no_features(
    tiny_model, tiny_pipeline, examples, tmp_path, file, change
):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    change(saved := json.loads((folder / file).read_bytes()))
    (folder / file).write_text(json.dumps(saved))
    other, store = load_pipeline(folder), FeatureStore(tmp_path)
    reviews = [{"text": "Cold cake", "image": examples / "cake.png"}]
    assert tiny_pipeline.score(reviews, store=store) != other.score(reviews, store=store)
    assert other.score(reviews, store=store) == other.score(reviews)


@pytest.mark.parametrize("model", ["tiny_model", "tiny_zero_shot"])
def test_a_model_keeps_its_keys_through_use_saving_and_loading(model, request, tmp_path):
    fresh, used = (load_pipeline(request.getfixturevalue(model)) for _ in range(2))
    used({"text": "Cake."})
    used.save_pretrained(tmp_path)
    assert fresh.fingerprint == used.fingerprint == load_pipeline(tmp_path).fingerprint
