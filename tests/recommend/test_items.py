"""Items that are known by their categories and photos. Photos are ready vectors, near their shelf's."""

import numpy as np
import pytest

from mmreview import InputError, Recommender, add_items, evaluate_recommender, fit_recommender

pytestmark = pytest.mark.slow

SHELVES, PLACES, USERS = 4, 20, 160
OPTIONS = {"photo_model": "features", "text_encoder": "features"}


def listing(shelf, place):
    photo = 3 * np.eye(8)[shelf] + np.random.default_rng([shelf, place]).normal(size=8)
    return {"item": f"{shelf}-{place}", "item_category": f"Goods|Shelf {shelf}", "item_image": photo.tolist()}


def purchases():
    """Each user buys on one shelf, and its first places most often."""
    random, odds = np.random.default_rng(0), 1 / np.arange(2, PLACES + 2)
    return [
        {"user": user, "item": f"{user % SHELVES}-{place}", "rating": 5, "time": time}
        for user in range(USERS)
        for time, place in enumerate(random.choice(PLACES, 6, replace=False, p=odds / odds.sum()))
    ]


ROWS = purchases()
OLD = [listing(shelf, place) for shelf in range(SHELVES) for place in range(PLACES)]
NEW = [listing(shelf, 99) for shelf in range(SHELVES)]
NEW_IDS = [item["item"] for item in NEW]


@pytest.fixture(scope="module")
def fitted():
    return fit_recommender(ROWS, items=OLD + NEW, **OPTIONS)


def test_an_item_without_reviews_is_recommended_and_found(fitted):
    for user in range(SHELVES):
        first, *others = fitted.top(user, among=NEW_IDS)
        assert (first["item"], first["source"], len(others)) == (f"{user}-99", "new", 3)
        assert first["because"][0].startswith(f"{user}-") and first["confidence"] > others[0]["confidence"]
        assert f"{user}-99" in [row["item"] for row in fitted.top(user, k=PLACES)]
    assert {row["similar_item"][0] for row in fitted.similar("2-99", k=3)} == {"2"}
    assert "2-99" in [row["similar_item"] for row in fitted.similar("2-0", k=PLACES)]
    assert fitted.ratings("2-99")[0]["reviews"] == 0


@pytest.mark.parametrize("view", ["item_category", "item_image"])
def test_one_view_is_enough(view):
    items = [{"item": item["item"], view: item[view]} for item in OLD + NEW]
    top = fit_recommender(ROWS, items=items, **OPTIONS).top(range(SHELVES), k=1, among=NEW_IDS)
    assert [row["item"] for row in top] == NEW_IDS


def test_an_item_without_a_photo_is_not_penalised():
    shown = [listing(0, place) for place in range(100, 120)]
    bare = {"item": "bare", "item_category": "Goods|Shelf 0"}
    recommender = fit_recommender(ROWS, items=[*OLD, *shown, bare], **OPTIONS)
    rows = recommender.top(range(0, USERS, SHELVES), k=21, among=[item["item"] for item in (*shown, bare)])
    assert 5 < np.mean([row["rank"] for row in rows if row["item"] == "bare"]) < 15


def test_a_new_item_reaches_users_who_shop_like_those_who_bought_its_kind(tmp_path):
    """Each shelf has many kinds, and nothing in the listings says which kinds go together."""
    random = np.random.default_rng(0)
    rows = [
        {"user": user, "item": SHELVES * place + user % SHELVES, "rating": 5}
        for user in range(400)
        for place in random.choice(100, 10, replace=False)
    ]
    items = [{"item": item, "item_category": f"Kind {item % 200}"} for item in range(500)]
    fit_recommender(rows, tmp_path, items=items[:450], penalty=100, **OPTIONS)
    add_items(tmp_path, items[450:])
    loaded, users = Recommender.load(tmp_path), np.arange(20)
    assert loaded.settings["item_penalty"] == 20  # Every penalty gives the same order here, so none gains.
    top = loaded.top(users, k=20, among=range(400, 500))
    assert np.mean([int(row["item"]) % SHELVES == int(row["user"]) % SHELVES for row in top]) > 0.8

    ranker, own, targets = loaded._fitted.ranker, np.array([3, 7, 460]), np.array([11, 411, 499])
    basket = {
        row["item"]: row["score"]
        for row in loaded.top(basket=np.take(loaded.items, own), among=np.take(loaded.items, targets))
    }
    shares = ranker.shares(own, np.ones(3), np.ones(3), targets).sum(0)
    assert shares == pytest.approx([basket[loaded.items[item]] for item in targets], rel=1e-3)


def test_a_visitor_gets_items_of_the_baskets_shelf(fitted):
    for basket in (["1-3", "1-4"], ["1-99"]):
        top = fitted.top(basket=basket, k=4)
        assert all(row["item"][0] == "1" and row["item"] not in basket for row in top)
        assert len(top) == 4 and set(top[0]["because"]) <= set(basket)


def test_added_items_are_ranked_and_the_others_keep_their_scores(tmp_path):
    before = fit_recommender(ROWS, tmp_path, items=OLD, **OPTIONS).top(0, among=["0-18", "0-19", "1-0"])
    add_items(tmp_path, NEW[:1])
    added, loaded = add_items(tmp_path, NEW), Recommender.load(tmp_path)
    assert loaded.top() == added.top() and (tmp_path / "model.safetensors").exists()
    assert [row["item"] for row in loaded.top(range(SHELVES), k=1, among=NEW_IDS)] == NEW_IDS
    after = loaded.top(0, among=["0-18", "0-19", "1-0"])
    assert [row["score"] for row in after] == pytest.approx([row["score"] for row in before], rel=1e-3)
    loaded.export(tmp_path / "export")
    photo, vectors = NEW[3]["item_image"], np.load(tmp_path / "export" / "item_vectors.npy")
    assert vectors[loaded.items.index("3-99")] == pytest.approx(photo / np.linalg.norm(photo))
    with pytest.raises(InputError, match="2 numbers; give 8"):
        add_items(tmp_path, [{"item": "odd", "item_image": [1, 2]}])


def test_descriptions_are_read_from_the_reviews_own_columns():
    by_id = {item["item"]: item for item in OLD}
    assert fit_recommender([row | by_id[row["item"]] for row in ROWS], **OPTIONS).counts[
        "described_items"
    ] == len({row["item"] for row in ROWS})


def test_a_table_of_other_items_is_refused():
    with pytest.raises(InputError, match="none of the reviewed items"):
        fit_recommender(ROWS, items=NEW, **OPTIONS)


def test_confidence_is_near_the_share_of_later_likes():
    earlier = fit_recommender([row for row in ROWS if row["time"] < 5])
    later = {(str(row["user"]), row["item"]) for row in ROWS if row["time"] == 5}
    top = earlier.top()
    assert sum(row["confidence"] for row in top) == pytest.approx(
        sum((row["user"], row["item"]) in later for row in top), rel=0.3
    )


def test_the_order_of_purchases_counts():
    rows = [
        {"user": user, "item": (user + step) % 50, "time": step} for user in range(50) for step in range(3)
    ]
    scores = {row["item"]: row["score"] for row in fit_recommender(rows).top(basket=7)}
    assert scores["8"] > 1.2 * scores["6"] and scores["9"] > 1.2 * scores["5"]


def test_validation_chooses_the_settings_that_are_not_given():
    """Small groups share their items, but all buy common ones too, which only a low penalty sees past."""
    rows = [
        {"user": user, "item": item, "rating": 5, "time": time}
        for user in range(100)
        for time, item in enumerate(
            [f"common{n}" for n in range(24) if (n + user) % 6]
            + [f"{user % 20}-{(n + user // 20) % 10}" for n in range(9)]
        )
    ]
    chosen = fit_recommender(rows)
    assert chosen.counts["validation_users"] == 100 and chosen.settings["penalty"] < 1000
    assert fit_recommender(rows, penalty=1000.0).settings["penalty"] == 1000


def test_evaluation_puts_the_recommender_ahead_of_chance_and_popularity():
    report = evaluate_recommender(ROWS, items=OLD, k=3, **OPTIONS)
    known, new = report["known"]["models"], report["new"]["models"]
    assert (report["known"]["users"], report["new"]["items"]) == (USERS, 15)
    assert known.keys() == {"mmreview", "unweighted", "ease", "popularity"}
    assert known["popularity"]["ndcg_behind"]["low"] > 0 and new["random"]["ndcg_behind"]["low"] > 0
    assert known["popularity"]["coverage"]["estimate"] < known["mmreview"]["coverage"]["estimate"]
    for measure in (one for model in (*known.values(), *new.values()) for one in model.values()):
        assert measure["low"] <= measure["estimate"] <= measure["high"]


def test_new_items_are_not_measured_where_any_order_finds_them_all():
    assert evaluate_recommender(ROWS[:120], items=OLD, k=16, **OPTIONS)["new"] is None
