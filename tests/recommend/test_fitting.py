import datetime
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import mmreview
from mmreview import InputError, Recommender, fit_recommender, read_table
from mmreview.checks.cleaning.stock import Stock
from mmreview.checks.stars.scales import Scale
from mmreview.recommend.descriptions import respelt
from mmreview.recommend.reliability.features import View
from mmreview.recommend.reliability.view_heads import cross_fit
from mmreview.recommend.reviews import read_reviews

pytestmark = pytest.mark.slow


def column(recommender, name):
    return np.array([review[name] for review in recommender.reviews()])


def exposure(recommender, item):
    return sum(row["item"] == item for row in recommender.top([f"u{user}" for user in range(120)], k=3))


def test_flipped_stars_are_found(shop):
    flipped = [row["rating"] != 3 and position % 5 == 0 for position, row in enumerate(shop.rows)]
    rows = [
        {**row, "rating": 6 - row["rating"]} if flip else row
        for row, flip in zip(shop.rows, flipped, strict=True)
    ]
    assert roc_auc_score(flipped, -column(shop.fit(rows=rows), "reliability")) > 0.9


def test_a_review_is_judged_by_heads_that_never_saw_its_stars(shop):
    features = np.array([row["text"] for row in shop.rows], np.float32)
    keys = np.arange(len(features))
    keys[1], features[1] = keys[0], features[0]
    view = View("vector", None, None, features, np.ones(len(features)), keys)
    targets = np.array([row["rating"] > 3 for row in shop.rows], float)
    before = cross_fit(view, targets, np.arange(600), None)[1]
    targets[:2] = 1 - targets[0]
    after = cross_fit(view, targets, np.arange(600), None)[1]
    assert after[:2].tolist() == before[:2].tolist()
    assert (after[2:5] != before[2:5]).all()


@pytest.mark.parametrize("writing", ["negative", "unrelated"])
def test_weights_take_away_what_fake_accounts_gain(shop, writing):
    def text(shelf, place):
        if writing == "negative":
            return shop.text(shelf, place, 1 if shelf == 1 else 5)
        return shop.text(shop.random.integers(2, 4), shop.random.integers(10), 5)

    fakes = [
        {"user": f"fake{account}", "item": f"{shelf}-{place}", "rating": 5, "text": text(shelf, place)}
        for account in range(30)
        for shelf, place in [(1, 0), *((0, place) for place in shop.random.choice(10, 4, replace=False))]
    ]
    weighted, plain = (
        exposure(shop.fit(*fakes, weighted=weighted, content_weight=0), "1-0")
        - exposure(shop.fit(weighted=weighted, content_weight=0), "1-0")
        for weighted in (True, False)
    )
    assert plain >= 5
    assert weighted < plain / 2


def test_leaving_the_words_out_earns_no_weight(shop):
    bare = {"user": "x", "item": "0-0", "rating": 5}
    fitted = shop.fit(bare | {"text": None})
    praise = column(fitted, "weight")[:-1][column(fitted, "rating")[:-1] == 5]
    assert (fitted.reviews("x")[0]["reliability"], fitted.reviews("x")[0]["weight"]) == (1, 0.75)
    assert np.median(praise) > 0.75
    assert fit_recommender([bare]).reviews("x")[0]["weight"] == 1


def test_a_new_item_is_recommended_from_its_text(shop):
    new = {"user": "newcomer", "item": "new", "rating": None, "text": shop.text(2, 0, 5)}
    with_vectors = shop.fit(new)
    assert with_vectors.similar("new", k=1)[0]["similar_item"] == "2-0"
    assert ("new", "indirect") in [(row["item"], row["source"]) for row in with_vectors.top("u2", k=8)]
    assert shop.fit(new, content_weight=0).similar("new") == []


def test_without_stars_the_text_gives_the_preference(shop):
    rows = [
        {"user": "x", "item": f"0-{stars}", "rating": "", "text": shop.text(0, stars, stars)}
        for stars in (1, 5)
    ]
    disliked, liked = shop.fit(*rows).reviews("x")
    assert disliked["preference"] < 0.3 < 0.7 < liked["preference"]
    assert disliked["rating"] is None


def test_repeats_empty_texts_and_missing_ratings_are_counted(shop):
    fitted = shop.fit(
        {**shop.rows[0], "rating": 2},
        {"user": "x", "item": "0-0", "rating": 4, "text": " "},
        {"user": "x", "item": "0-1", "rating": "N/A", "text": None},
    )
    counted = [
        fitted.counts[name] for name in ("reviews", "repeated_pairs", "empty_texts", "missing_ratings")
    ]
    assert counted == [602, 1, 2, 1]


@pytest.mark.parametrize(
    "times",
    [
        (20, 10),
        ("20", "3"),
        ("2024-03-01", "2023-12-31 23:00"),
        (datetime.date(2024, 1, 2), None),
        ("2024-01-01T12:00Z", "2024-01-01T13:00+02:00"),
        ("2024-01-01 12:00:00 UTC", "Mon, 01 Jan 2024 13:00:00 +0200"),
        ("2024/03/01", "February 3, 2024"),
        ("01.03.2024 18:30", "03.02.2024"),
        ("2024-03-01", "NULL"),
    ],
)
def test_of_a_repeated_pair_the_latest_counts(times):
    rows = [
        {"user": "a", "item": "x", "rating": stars, "time": time}
        for stars, time in zip((5, 1), times, strict=True)
    ]
    assert [(row["row"], row["rating"]) for row in fit_recommender(rows).reviews()] == [(1, 5)]


def test_users_and_items_alone_are_enough(caplog):
    pairs = pd.DataFrame({"user": [1.0, 1, 2, 2, 3, 4, 5], "item": ["007", "b", "007", "b", "007", "c", "c"]})
    best = fit_recommender(pairs).top(3, k=1)[0]
    assert (best["user"], best["item"], best["because"]) == ("3", "b", ["007"])
    assert "neither text nor stars" in caplog.text


def test_sentences_in_a_column_that_was_not_read_stop_a_fit_without_text_or_stars():
    rows = [
        {"user": user, "item": "x", "reply": "Thank you for the kind words, and come again."} for user in "ab"
    ]
    with pytest.raises(InputError, match="neither text nor stars.*'reply'.*--column text="):
        fit_recommender(rows)
    assert fit_recommender(mmreview.read_table(rows, columns={"text": ""})).users == ["a", "b"]


def test_rows_without_an_id_or_with_no_stars_out_of_five_are_left_out_and_counted(shop, caplog):
    faults = [{"user": None}, {"user": " "}, {"item": None}, {"rating": 0.0}]
    broken = [{**shop.rows[0], "user": "x", "item": "y", **fault} for fault in faults]
    fitted, clean = shop.fit(rows=[*broken, *shop.rows]), shop.fit()
    assert fitted.counts == clean.counts | {"missing_users": 2, "missing_items": 1, "zero_ratings": 1}
    assert (fitted.users, fitted.items, fitted.reviews()[0]["row"]) == (clean.users, clean.items, 5)
    assert column(fitted, "weight") == pytest.approx(column(clean, "weight"), abs=0.05)
    assert "Left out 2 rows (no user, or a shared or masked name): rows 1, 2." in caplog.text
    with pytest.raises(InputError, match="no rows that can be used: 2 rows .no user"):
        shop.fit(rows=broken)


def test_every_row_is_accounted_for_by_number_id_and_cause_after_loading(shop, tmp_path):
    first, lie = shop.rows[0], {"user": "liar", "item": "0-0", "rating": 5, "text": shop.text(0, 0, 1)}
    faults = [{"user": "a***z"}, {"item": None}, {"user": "x", "rating": 0}, {"rating": 2}, lie]
    rows = [{**first, **fault} for fault in faults] + shop.rows
    shop.fit(rows=[{"review_id": f"r{n}", **row} for n, row in enumerate(rows, 1)], output=tmp_path)
    loaded = Recommender.load(tmp_path)
    assert [[one[name] for name in ("row", "id", "user", "left_out")] for one in loaded.left_out()[:5]] == [
        [1, "r1", None, "no user, or a shared or masked name"],
        [2, "r2", "u0", "no item"],
        [3, "r3", "x", "a rating of 0"],
        [4, "r4", "u0", "the user reviewed the item again"],
        [5, "r5", "liar", "stars and words disagree"],
    ]
    every = loaded.reviews(unused=True)
    assert [(one["row"], one["id"]) for one in every] == [(n, f"r{n}") for n in range(1, len(rows) + 1)]
    assert [one for one in every if not one["reliable"]] == loaded.left_out()
    assert all(one["reliable"] == (one["left_out"] is None) for one in every)
    assert (loaded.reviews(), loaded.reviews("x", unused=True)) == (every[4:], every[2:3])
    assert [one["row"] for one in loaded.reviews("u0", unused=True)] == [2, 4, 6, 7, 8, 9, 10]


def test_a_full_disk_is_named_and_the_old_fit_is_kept(tmp_path):
    resource = pytest.importorskip("resource")
    fit_recommender([{"user": "a", "item": "b", "rating": 5}], tmp_path / "shop")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        with pytest.raises(OSError, match="shop can't be written .* free some space"):
            fit_recommender([{"user": n % 700, "item": n % 99} for n in range(9000)], tmp_path / "shop")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert Recommender.load(tmp_path / "shop").users == ["a"]
    assert [path.name for path in tmp_path.iterdir()] == ["shop"]


def test_another_scale_gives_the_same_recommendations(shop):
    rows = [{**row, "rating": f"{(row['rating'] - 1) * 2.5}/10".replace(".", ",")} for row in shop.rows]
    assert shop.fit(rows=rows, scale=(0, 10)).top("u0") == shop.fit().top("u0")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"rating": 7}, "row 601, column rating: .* scale of 1 to 5"),
        ({"rating": "great"}, "row 601, column rating: 'great' is not a rating"),
        ({"item": 1.0234e20}, "lost digits"),
        ({"item": "4.00638E+12"}, "lost digits"),
        ({"time": "03/04/2024"}, "row 601, column time: .* the day or the month"),
        ({"time": "March 4"}, "row 601, column time: .* is not a time"),
        ({"text": [1, 2]}, "row 601, text: .* give 16 numbers"),
        ({"text": "words"}, "row 601, column text: .* not a vector"),
    ],
)
def test_a_bad_cell_is_named_and_nothing_is_written(shop, tmp_path, cells, message):
    with pytest.raises(InputError, match=message):
        shop.fit({**shop.rows[0], "user": "x", **cells}, output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "options", [{"scale": (5, 1)}, {"scale": (1,)}, {"penalty": 0}, {"content_weight": -1}]
)
def test_impossible_settings_are_refused(shop, options):
    with pytest.raises(InputError, match="scale|penalty"):
        shop.fit(**options)


def test_a_saved_recommender_answers_as_the_fitted_one(shop, shop_folder):
    fitted, loaded = shop.fit(), Recommender.load(shop_folder)
    for answer in ("top", "similar", "ratings", "reviews"):
        assert getattr(loaded, answer)() == getattr(fitted, answer)()


def test_fitting_again_replaces_the_fit_and_keeps_other_files(shop, tmp_path):
    shop.fit(output=tmp_path)
    (tmp_path / "top.csv").write_text("mine")
    fit_recommender([{"user": "a", "item": "b"}], tmp_path)
    assert Recommender.load(tmp_path).users == ["a"]
    assert mmreview.load_pipeline(tmp_path).model.config.view_names == ["rating"]
    assert (tmp_path / "top.csv").read_text() == "mine"


def test_a_folder_of_other_things_is_not_written_in(shop, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(InputError, match="no mmreview model"):
        shop.fit(output=tmp_path)


@pytest.mark.parametrize(("settings", "message"), [('{"format_version": 4}', "upgrade"), ("{", "damaged")])
def test_a_newer_or_damaged_folder_is_refused(tmp_path, settings, message):
    (tmp_path / "recommender.json").write_text(settings)
    with pytest.raises(InputError, match=message):
        Recommender.load(tmp_path)


def test_memory_is_far_below_items_squared():
    random, size = np.random.default_rng(0), 12_000
    rows = [{"user": int(random.zipf(1.3) % 5000), "item": item} for item in range(size)]
    tracemalloc.start()
    try:
        assert len(fit_recommender(rows).top([2, 3])) == 20
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < size * size * 4 / 5


def test_a_photo_that_no_check_catches_cannot_outvote_the_stars(shop):
    def photo(stars):
        return shop.text(0, 0, stars)

    rows = [{**row, "image": photo(row["rating"])} for row in shop.rows]
    more = [
        {"user": "x", "item": f"0-{place}", "rating": stars, "image": photo(looks)}
        for place, (stars, looks) in enumerate([(4, 1), (2, 5), (None, 1), (None, 5)])
    ]
    liked, disliked, *unrated = shop.fit(*more, rows=rows, photo_model="features").reviews("x")
    assert liked["weight"] == liked["reliability"] > 0.95 and disliked["weight"] == 0
    assert unrated[0]["preference"] < 0.3 < 0.7 < unrated[1]["preference"]


def test_a_device_that_is_not_there_is_refused(shop):
    with pytest.raises(InputError, match="cuda:99"):
        shop.fit(device="cuda:99")


def test_ids_that_pandas_wrote_as_decimals_keep_their_first_spelling():
    rows = [{"user": user, "item": item} for user, item in [("1", "70.0"), ("2", "70"), ("1.0", "8")]]
    reviews = read_reviews(read_table(rows), Scale.up_to(5), [], Stock())[0]
    assert (reviews.user_ids, reviews.item_ids) == (["1", "2"], ["70.0", "8"])
    assert list(respelt({"70": {}, "8.0": {}, "9.0": {}}, reviews.item_ids)) == ["70.0", "8", "9.0"]
