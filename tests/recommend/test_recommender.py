import json

import cornac
import numpy as np
import pytest

from mmreview import InputError, Recommender, add_items, fit_recommender

pytestmark = pytest.mark.slow

FEATURES = {"text_encoder": "features"}


@pytest.fixture(scope="module")
def recommender(shop_folder):
    return Recommender.load(shop_folder)


def ratings(*triples):
    return fit_recommender([dict(zip(("user", "item", "rating"), triple, strict=True)) for triple in triples])


def test_users_get_unseen_items_of_their_own_shelf_because_of_their_own(recommender):
    for user in ("u0", "u5", "u10"):
        own, top = {review["item"] for review in recommender.reviews(user)}, recommender.top(user, k=4)
        assert [row["rank"] for row in top] == [1, 2, 3, 4]
        assert [row["score"] for row in top] == sorted((row["score"] for row in top), reverse=True)
        for row in top:
            assert row["item"].startswith(f"{int(user[1:]) % 4}-")
            assert row["item"] not in own
            assert row["because"] and set(row["because"]) <= own


@pytest.mark.parametrize("seed", range(8))
def test_every_reason_holds_in_the_raw_ratings_of_a_random_shop(shop, seed):
    """All reviews say much the same, all listings share stock words, and only an aisle's are alike."""
    random = np.random.default_rng(seed)
    aisles = {f"i{n}": ("tea", "socks", "cables", "soap", "paint", "toys")[n % 6] for n in range(14)}
    items = [
        {"item": item, "item_title": f"Acme premium {aisle}", "item_category": f"Shop > {aisle}"}
        for item, aisle in aisles.items()
    ]
    rows = [
        {"user": f"u{user}", "item": f"i{item}", "rating": int(stars), "text": shop.text(0, 0, stars)}
        for user in range(random.integers(6, 20))
        for item in random.choice(12, random.integers(1, 5), replace=False)
        for stars in random.choice([1, 2, 3, 4, 5], 1, p=[0.15, 0.1, 0.15, 0.2, 0.4])
    ]
    rows += [{**row, "rating": 1, "text": shop.text(0, 0, 1)} for row in rows[::9]]
    rows += [{**row, "rating": 5, "text": shop.text(0, 0, 1)} for row in rows[1::9]]
    described = seed % 2
    fitted = shop.fit(rows=rows, items=items if described else None, content_weight=12, weighted=seed < 6)

    doubted = {one["row"] for one in fitted.left_out()}
    latest = {(row["user"], row["item"]): (n, row["rating"]) for n, row in enumerate(rows, 1)}
    likes = {pair for pair, (n, stars) in latest.items() if stars >= 4 and n not in doubted}

    def tie(one, other):
        if any((user, other) in likes for user, item in likes if item == one):
            return "customers"
        return "listings" if described and aisles[one] == aisles[other] else "indirect"

    basket = fitted.items[::3]
    top = fitted.top(k=20) + fitted.top(among=fitted.items, k=20) + fitted.top(basket=basket)
    for row in top:
        for reason in row["because"]:
            assert reason in basket if row["user"] == "basket" else (row["user"], reason) in likes
            assert tie(reason, row["item"]) != "indirect" and row["score"] > 0
        assert row["source"] in (("personal", "new") if row["because"] else ("indirect", "popular", "new"))
    assert {"personal", "indirect"} <= {row["source"] for row in top}
    assert all(row["source"] == tie(row["item"], row["similar_item"]) for row in fitted.similar())


def test_a_flagged_like_is_no_reason_even_where_it_steers_the_list(shop):
    rows = [
        {"user": user, "item": "0-0", "rating": 5, "text": shop.text(shelf, 0, 5)}
        for user, shelf in (("honest", 0), ("stray", 2))
    ]
    fitted = shop.fit(*rows, weighted=False)
    assert fitted.reviews("stray")[0]["left_out"] == "about something else"
    assert [row["because"] for row in fitted.top(["honest", "stray"], k=1)] == [["0-0"], []]


def test_an_item_that_adds_next_to_nothing_is_no_reason():
    crowd = [(f"c{n}", item, 5) for n in range(40) for item in ("tent", "lamp")]
    fitted = ratings(*crowd, ("a", "mug", 5), ("a", "lamp", 5), ("b", "mug", 5), ("b", "tent", 5))
    assert (fitted.top("b")[0]["item"], fitted.top("b")[0]["because"]) == ("lamp", ["tent"])


def test_listings_that_are_all_the_same_are_no_reason():
    items = [{"item": item, "item_category": "Shop"} for item in ("x", "y", "new")]
    fitted = fit_recommender([{"user": item, "item": item} for item in "xy"], items=items)
    assert [(row["because"], row["source"]) for row in fitted.top("x", among="new")] == [([], "new")]


def test_titles_come_from_the_items_then_from_the_reviews_and_from_additions(tmp_path):
    rows = [
        {"user": user, "item": item, "item_title": title}
        for user, item, title in [("a", 1, "Old tent"), ("a", 2, "Lamp"), ("b", 1, None), ("b", 3, None)]
    ]
    assert [row["item_title"] for row in fit_recommender(rows, **FEATURES).ratings()] == [
        "Old tent",
        "Lamp",
        None,
    ]
    fit_recommender(rows, tmp_path, items=[{"item": "1.0", "title": "Tent"}], **FEATURES)
    [row] = Recommender.load(tmp_path).top("b")
    assert (row["item_title"], row["because_titles"]) == ("Lamp", ["Tent"])
    add_items(tmp_path, [{"item": 1, "title": "Dome tent"}, {"item": 4, "title": "Stove"}])
    added = Recommender.load(tmp_path)
    assert [row["item_title"] for row in added.ratings()] == ["Dome tent", "Lamp", None, "Stove"]
    assert [row["item_title"] for row in added.reviews("b")] == ["Dome tent", None]
    assert [(row["item_title"], row["similar_title"]) for row in added.similar(2, k=1)] == [
        ("Lamp", "Dome tent")
    ]


def test_asking_for_more_than_there_is_gives_each_unseen_item_once(recommender):
    items = [row["item"] for row in recommender.top("u0", k=1000, among=recommender.items)]
    assert len(items) == len(set(items)) == 35


def test_an_unknown_user_gets_popular_items_marked_as_such_and_none_that_people_dislike():
    poor = [(user, "poor", stars) for user, stars in zip("abcdefgh", (5, 5, 5, 1, 1, 1, 1, 2), strict=True)]
    top = ratings(("a", "x", 5), ("a", "y", 5), ("b", "y", 4), ("a", "hated", 1), *poor).top("?")
    assert [(row["item"], row["source"], row["because"]) for row in top] == [
        (item, "popular", []) for item in "yx"
    ]


def test_an_item_that_all_dislike_is_not_recommended_for_its_text(shop):
    rows = [{"user": f"x{n}", "item": "hated", "rating": 2, "text": shop.text(0, 0, 1)} for n in range(5)]
    fitted = shop.fit(*rows, content_weight=12)
    assert "hated" not in [row["item"] for row in fitted.top("u0", k=100)]
    assert fitted.top("u0", among="hated")[0]["score"] > 0


def test_a_dislike_promotes_nothing_and_steers_its_author_half_as_much():
    fitted = ratings(("a", "x", 5), ("a", "y", 5), ("a", "hated", 1), ("fan", "x", 5), ("critic", "x", 1))
    assert [(row["item"], row["source"]) for row in fitted.top("fan")] == [("y", "personal")]
    fan, critic = fitted.top(["fan", "critic"], k=1)
    assert critic["score"] == pytest.approx(fan["score"] / 2, rel=1e-4)


def test_a_recent_review_steers_more_than_an_old_one():
    history = [("a", "x", 0), ("a", "x2", 0), ("b", "y", 0), ("b", "y2", 0), ("c", "x", 1), ("c", "y", 2)]
    fitted = fit_recommender([dict(zip(("user", "item", "time"), row, strict=True)) for row in history])
    assert [row["item"] for row in fitted.top("c")] == ["y2", "x2"]


def test_no_recommendation_rests_on_a_review_that_is_left_out(shop):
    rows = [
        {"user": user, "item": "0-0", "rating": 5, "text": shop.text(0, 0, stars)}
        for user, stars in (("honest", 5), ("doubtful", 1))
    ]
    fitted = shop.fit(*rows)
    assert [row["source"] for row in fitted.top(["honest", "doubtful"], k=1)] == ["personal", "popular"]
    assert [row["weight"] for row in fitted.reviews("doubtful")] == [0]


def test_ratings_come_with_and_without_the_unreliable_reviews(shop):
    stars = [(2, 1), (2, 1), (5, 1), (None, 1)]
    rows = [
        {"user": f"x{n}", "item": "z", "rating": given, "text": shop.text(0, 0, meant)}
        for n, (given, meant) in enumerate(stars)
    ]
    [row] = shop.fit(*rows).ratings("z")
    assert [row[name] for name in ("reviews", "rating", "reliable_reviews", "reliable_rating")] == [
        4,
        3,
        3,
        2,
    ]


def test_similar_items_share_a_shelf_and_are_never_the_item_itself(recommender):
    rows = recommender.similar(k=3)
    assert len(rows) == 120
    assert all(
        row["item"][0] == row["similar_item"][0] and row["item"] != row["similar_item"] for row in rows
    )


def test_a_question_that_has_no_answer_is_refused(recommender):
    with pytest.raises(InputError, match="no item 'x'"):
        recommender.similar("x")
    with pytest.raises(InputError, match="at least 1"):
        recommender.top(k=0)


def test_cornac_trains_on_the_export_and_finds_each_items_own_vector(shop, tmp_path):
    fitted = shop.fit(
        {"user": "u0", "item": "no text", "rating": 4},
        {"user": "u1", "item": "0-0", "text": shop.text(0, 0, 5)},
        {"user": "liar", "item": "0-0", "rating": 5, "text": shop.text(0, 0, 1)},
    )
    fitted.export(tmp_path)
    description, vectors = (
        json.loads((tmp_path / "export.json").read_text()),
        np.load(tmp_path / "item_vectors.npy"),
    )
    interactions = cornac.data.Reader().read(tmp_path / "interactions.tsv", fmt=description["format"])
    assert len(interactions) == fitted.counts["reviews"] - fitted.counts["unreliable"]
    assert "liar" not in [user for user, _, _ in interactions]
    assert next(stars for user, item, stars in interactions if (user, item) == ("u1", "0-0")) > 4

    modality = cornac.data.ImageModality(features=vectors.copy(), ids=list(description["items"]))
    split = cornac.eval_methods.RatioSplit(interactions, test_size=0.2, item_image=modality, seed=0)
    for item, position in split.train_set.iid_map.items():
        assert (
            split.train_set.item_image.features[position] == vectors[description["items"].index(item)]
        ).all()
    model = cornac.models.VBPR(k=4, k2=4, n_epochs=10, learning_rate=0.05, verbose=False, seed=0)
    result, _ = split.evaluate(model, [cornac.metrics.AUC()], user_based=True)
    assert result.metric_avg_results["AUC"] > 0.8


def test_an_export_without_text_still_has_times_and_a_vector_for_every_item(tmp_path):
    fit_recommender([{"user": "a", "item": item, "rating": 4, "time": "1970-01-02"} for item in "xy"]).export(
        tmp_path
    )
    assert cornac.data.Reader().read(tmp_path / "interactions.tsv", fmt="UIRT")[0] == ("a", "x", 4, 86400)
    assert np.linalg.norm(np.load(tmp_path / "item_vectors.npy"), axis=1) == pytest.approx([1, 1])


def test_an_id_that_cornac_would_split_is_refused(tmp_path):
    with pytest.raises(InputError, match="tab or line break"):
        ratings(("a\tb", "x", 5)).export(tmp_path)
