import contextlib
import hashlib
import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import mmreview
from mmreview import load_pipeline
from mmreview.checks.features import RecentFeatures
from mmreview.model.encoders.store import FeatureStore
from mmreview.model.errors import InputError


def vectors(name, count=1, size=384):
    keys = [hashlib.sha256(f"{name} {number}".encode()).digest() for number in range(count)]
    return {key: np.random.default_rng(list(key)).normal(size=size).astype("f4") for key in keys}


def on_disk(folder):
    return b"".join(file.read_bytes() for file in folder.iterdir())


def count(store, table="features"):
    with contextlib.closing(sqlite3.connect(store.path)) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_vectors_come_back_exactly_and_unknown_keys_are_left_out(tmp_path):
    FeatureStore(tmp_path).put_many(given := vectors("any", 1200, 5))
    found = FeatureStore(tmp_path).get_many([b"unknown", *given])
    assert {key: value.tolist() for key, value in found.items()} == {
        key: value.tolist() for key, value in given.items()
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


@pytest.mark.slow
@pytest.mark.parametrize(("size", "at_once"), [(384, 50), (5, 1000), (384, 1500)])
def test_a_full_cache_stays_near_its_limit_and_drops_the_oldest(tmp_path, monkeypatch, size, at_once):
    monkeypatch.setenv("MMREVIEW_CACHE_MB", "1")
    store, keys, batches = FeatureStore(tmp_path), [], 3 if at_once > 1000 else 20
    for batch in range(batches):
        store.put_many(new := vectors(batch, at_once, size), [f"user {batch}"])
        keys += new
        assert len(on_disk(tmp_path)) <= 1_100_000
    kept = store.get_many(keys)
    assert len(kept) * (4 * size + 200) > 500_000 and kept.keys() == {*keys[-len(kept) :]}
    assert count(store, "checksums") == count(store, "origins") == len(kept)
    assert count(store, "batches") < batches


def test_a_cache_that_is_larger_than_its_limit_shrinks_when_it_is_opened(tmp_path, monkeypatch):
    FeatureStore(tmp_path).put_many(old := vectors("old", 3000))
    monkeypatch.setenv("MMREVIEW_CACHE_MB", "1")
    store = FeatureStore(tmp_path)
    assert 700_000 < len(on_disk(tmp_path)) <= 1_000_000
    assert len(store.get_many([*old][-300:])) == 300


@pytest.mark.parametrize("limit", ["0", "-5", "2GB", "1.5"])
def test_a_limit_that_is_no_number_of_megabytes_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setenv("MMREVIEW_CACHE_MB", limit)
    with pytest.raises(InputError, match=f"MMREVIEW_CACHE_MB is '{limit}'"):
        FeatureStore(tmp_path)


def test_forgetting_leaves_no_byte_of_what_may_be_the_customers(tmp_path):
    store = FeatureStore(shutil.copytree(Path(__file__).parents[2] / "formats/1/cache", tmp_path / "cache"))
    features, released = RecentFeatures(store), count(store)
    gone, kept = vectors("outside"), {}
    features.put_many(gone)
    for users, into in [(["Zoë", "bo"], gone), (["bo"], kept), (["bo", None], gone), (["Zoe\u0308 "], gone)]:
        with features.by(users):
            features.put_many(new := vectors(users, 40))
        into |= new
    with contextlib.closing(sqlite3.connect(store.path)) as database, database:
        database.execute("PRAGMA secure_delete = OFF")  # as in most builds of SQLite
        database.executemany("DELETE FROM features WHERE key = ?", [(key,) for key in [*gone][1:21]])
    traces = [*gone, *(vector.tobytes()[-32:] for vector in gone.values())]
    traces.append(hashlib.sha256("zoë".encode()).digest()[:8])
    before = on_disk(store.path.parent)
    assert traces[-1] in before and "zoë".encode() not in before.lower()

    assert store.forget("Zoë") == released + len(gone) - 20
    after = on_disk(store.path.parent)
    assert not [trace for trace in traces if trace in after]
    assert store.get_many([*gone, *kept]).keys() == kept.keys() and store.forget("Zoë") == 0


def test_authors_hold_for_one_thread_and_one_block(tmp_path):
    features = RecentFeatures(store := FeatureStore(tmp_path))
    with features.by(["bo"]), ThreadPoolExecutor(1) as pool:
        pool.submit(features.put_many, vectors("another thread's")).result()
        with features.by(["ana"]):
            features.put_many(vectors("ana's"))
        features.put_many(kept := vectors("bo's"))
    features.put_many(vectors("later"))
    assert store.forget("ana") == 3 and store.get_many([*kept])


@pytest.mark.models
@pytest.mark.parametrize("function", ["summarize_reviews", "fit_recommender"])
def test_summaries_and_the_recommender_name_the_authors_of_what_they_encode(
    function, tiny_bert, tiny_stars, tiny_pipeline, examples, tmp_path, monkeypatch
):
    monkeypatch.setenv("MMREVIEW_CACHE", str(tmp_path))
    rows = [
        {"user": user, "item": item, "rating": 3, "text": f"The {item} came, says {user}. It was cold."}
        for user in ("ana", "bo", "cy")
        for item in ("cake", "pizza")
    ]
    rows[0]["image"] = str(examples / "cake.png")
    options = {"text_model": tiny_bert, "stars_model": tiny_stars, "model": tiny_pipeline}
    mmreview.audit(rows, store=tmp_path / "shop.db", cache=False, **options)
    getattr(mmreview, function)(rows, store=tmp_path / "shop.db", **options)
    store = FeatureStore()
    assert store.forget("dee") == 0 < store.forget("ana") and count(store) == 0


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
