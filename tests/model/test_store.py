from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mmreview.model.store import FeatureStore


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


def test_a_damaged_store_says_how_to_mend_it(tmp_path, monkeypatch):
    monkeypatch.setenv("MMREVIEW_CACHE", str(tmp_path))
    FeatureStore().path.write_bytes(b"not a database" * 100)
    with pytest.raises(OSError, match="delete it"):
        FeatureStore()
