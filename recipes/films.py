"""Known and new items on MovieLens with posters, beside popularity, EASE, a ridge and cornac's VBPR.

    python recipes/films.py DATA --holdout validation
    python recipes/films.py DATA

Known items: each user's last fifth is held out, and for validation the fifth before it. New items: the films
whose id leaves some remainder by 5 lose all their ratings: each remainder in turn, and for validation 1.
"""

import argparse
import json
import tempfile
from itertools import product
from pathlib import Path

import cornac
import numpy as np
import pandas as pd
from instruments import K, ease, interval, lists_from
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

import mmreview

EASE_PENALTY = 300
RIDGE_PENALTIES, POSTER_WEIGHTS = (3, 10, 30, 100), (1, 2)
SHARED = {}  # the options of every fit
VBPR = {
    "k": 32,
    "k2": 32,
    "n_epochs": 30,
    "batch_size": 512,
    "learning_rate": 0.005,
    "lambda_w": 0.01,
    "lambda_b": 0.01,
}


def last_fifth(ratings: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    users = ratings.sort_values("time", kind="stable").groupby("user")
    held = (users.cumcount(ascending=False) < users["item"].transform("size") // 5).sort_index()
    return ratings[~held], ratings[held]


def ndcg(lists: pd.Series, liked: pd.Series) -> np.ndarray:
    discounts = 1 / np.log2(np.arange(K) + 2)
    return np.array(
        [
            discounts[np.flatnonzero(np.isin(lists.get(user, []), items))].sum()
            / discounts[: len(items)].sum()
            for user, items in liked.items()
        ]
    )


def likes_of(held: pd.DataFrame, train: pd.DataFrame) -> pd.Series:
    return held[(held.rating >= 4) & held.user.isin(train.user)].groupby("user")["item"].agg(list)


def like_matrix(train: pd.DataFrame) -> pd.DataFrame:
    return pd.crosstab(train.user, train["item"], train.rating >= 4, aggfunc="sum").fillna(0).astype(float)


def lists_of(top: pd.DataFrame) -> pd.Series:
    return top.groupby("user")["item"].agg(list)


def compare(lists: dict[str, pd.Series], liked: pd.Series) -> dict:
    gains = {name: ndcg(found, liked) for name, found in lists.items()}
    return {
        name: {"ndcg": interval(np.mean, gain), "behind by": interval(np.mean, gains["mmreview"] - gain)}
        for name, gain in gains.items()
    }


def sureness(top: pd.DataFrame, liked: pd.Series) -> list[dict]:
    """By thirds of the confidence, its mean beside the share of recommendations that were liked."""
    top = top[top.user.isin(liked.index)]
    top = top.assign(liked=[item in liked[user] for user, item in zip(top.user, top["item"], strict=True)])
    return top.groupby(pd.qcut(top.confidence, 3))[["confidence", "liked"]].mean().round(3).to_dict("records")


def posters_of(recommender: mmreview.Recommender) -> pd.DataFrame:
    """The baselines get mmreview's features, centred."""
    with tempfile.TemporaryDirectory() as folder:
        recommender.export(folder)
        export = json.loads(Path(folder, "export.json").read_bytes())
        posters = np.load(Path(folder, "item_vectors.npy"))[:, -export["vector_widths"]["item_photo"] :]
    return pd.DataFrame(posters - posters.mean(0), export["items"])


def ridge(train: pd.DataFrame, items: pd.DataFrame, posters: pd.DataFrame, liked: pd.Series) -> pd.Series:
    """From title, genres and poster to each user's likes. It gets the best of 16 settings on ``liked``."""
    likes, items = like_matrix(train), items.set_index("item")
    titles, genres = items.item_title, items.item_category.str.get_dummies("|").to_numpy()
    decades = pd.get_dummies(titles.str.extract(r"\((\d{3})\d\)")[0]).to_numpy()
    texts = (
        np.hstack([CountVectorizer(binary=True).fit_transform(titles).toarray(), genres]),
        np.hstack([TfidfVectorizer().fit_transform(titles).toarray(), genres, decades]),
    )
    shown, new, trials = normalize(posters.loc[items.index]), items.index.difference(likes.columns), []
    for text, weight, penalty in product(texts, POSTER_WEIGHTS, RIDGE_PENALTIES):
        features = pd.DataFrame(np.hstack([text, shown * weight**0.5]), items.index, dtype="float32")
        model = Ridge(penalty).fit(features.loc[likes.columns].to_numpy(), likes.T)
        scores = pd.DataFrame(model.predict(features.loc[new].to_numpy()).T, likes.index, new)
        trials.append(lists_from(scores, scores * 0))
    return max(trials, key=lambda lists: ndcg(lists, liked).mean())


def vbpr(train: pd.DataFrame, posters: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Users' scores for the liked films, and from the posters alone for all."""
    likes = train[train.rating >= 4][["user", "item", "rating"]]
    rows = cornac.data.Dataset.from_uir(list(likes.itertuples(index=False)), seed=0)
    users, items = list(rows.uid_map), list(rows.iid_map)
    rows.add_modalities(item_image=cornac.data.ImageModality(features=posters.loc[items].to_numpy()))
    model = cornac.models.VBPR(**VBPR, verbose=False, seed=0).fit(rows)
    visual = (model.theta_user @ model.emb_matrix.T + model.beta_prime.T) @ posters.to_numpy().T
    known = [model.score(user) for user in range(len(users))]
    return pd.DataFrame(known, users, items), pd.DataFrame(visual, users, posters.index)


def known_items(ratings: pd.DataFrame, items: pd.DataFrame, testing: bool) -> dict:
    train, held = last_fifth(ratings if testing else last_fifth(ratings)[0])
    liked, seen = likes_of(held, train), pd.crosstab(train.user, train["item"])
    likes = like_matrix(train)
    recommender = mmreview.fit_recommender(train, items=items, **SHARED)
    top = pd.DataFrame(recommender.top())
    lists = {
        "popularity": lists_from(seen * 0 + likes.sum(), seen),
        "cornac VBPR": lists_from(vbpr(train, posters_of(recommender))[0], seen),
        "EASE": ease(seen, EASE_PENALTY, likes),
        "mmreview without --items": lists_of(pd.DataFrame(mmreview.fit_recommender(train).top())),
        "mmreview": lists_of(top),
    }
    return compare(lists, liked) | {"confidence": sureness(top, liked), "settings": recommender.settings}


def new_split(ratings: pd.DataFrame, items: pd.DataFrame, remainder: int) -> tuple[dict, pd.DataFrame]:
    """The results, and each user's NDCG. Remainder 0 gets the further comparisons."""
    new = items["item"][items["item"].astype(int) % 5 == remainder]
    train = ratings[~ratings["item"].isin(new)]
    liked = likes_of(ratings[ratings["item"].isin(new)], train)

    def rank(items: pd.DataFrame) -> tuple[mmreview.Recommender, pd.DataFrame]:
        recommender = mmreview.fit_recommender(train, items=items, **SHARED)
        return recommender, pd.DataFrame(recommender.top(among=new))

    recommender, top = rank(items)
    posters = posters_of(recommender)
    lists = {"ridge": ridge(train, items, posters, liked), "mmreview": lists_of(top)}
    gains = pd.DataFrame({name: ndcg(found, liked) for name, found in lists.items()}, liked.index)
    results = {"confidence": sureness(top, liked), "settings": recommender.settings}
    if remainder == 0:
        bare = new.sample(frac=0.5, random_state=0)
        halved = rank(items.assign(item_image=items.item_image.mask(items["item"].isin(bare))))[1]
        visual = vbpr(train, posters)[1][new]
        lists |= {
            "cornac VBPR": lists_from(visual, visual * 0),
            "mmreview without posters": lists_of(rank(items.drop(columns="item_image"))[1]),
            "mmreview with half of the new posters": lists_of(halved),
        }
        shares = [one["item"].isin(bare).mean() for one in (top, halved)]
        results["share of places of that half, with and without"] = shares
    return compare(lists, liked) | results, gains


def new_items(ratings: pd.DataFrame, items: pd.DataFrame, testing: bool) -> dict:
    splits = {remainder: new_split(ratings, items, remainder) for remainder in (range(5) if testing else [1])}
    ours, theirs = (
        pd.DataFrame({remainder: gains[name] for remainder, (_, gains) in splits.items()})
        for name in ("mmreview", "ridge")
    )
    means = {"mmreview": ours, "ridge": theirs, "ridge behind by": ours - theirs}
    return {f"remainder {remainder}": results for remainder, (results, _) in splits.items()} | {
        "mean": {name: interval(lambda some: np.nanmean(some, 0).mean(), one) for name, one in means.items()}
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds films/")
    parser.add_argument("--holdout", choices=["validation", "test"], default="test")
    parser.add_argument("--only", choices=["known", "new"])
    parser.add_argument("--dtype", help="the encoders' precision")
    parser.add_argument("--output", type=Path, default=Path("results"))
    arguments = parser.parse_args()
    SHARED.update(models=mmreview.Models(dtype=arguments.dtype))
    folder = arguments.data / "films"
    ratings = pd.read_csv(folder / "ratings.csv.gz", dtype={"user": str, "item": str})
    items = pd.read_csv(folder / "items.csv", dtype=str)
    items["item_image"] = [(folder / name).read_bytes() for name in items.item_image]

    arguments.output.mkdir(parents=True, exist_ok=True)
    for name, part in {"known": known_items, "new": new_items}.items():
        if arguments.only in (None, name):
            results = part(ratings, items, arguments.holdout == "test")
            (arguments.output / f"films_{arguments.holdout}_{name}.json").write_text(
                json.dumps(results, indent=2)
            )
            print(name, *(f"  {key}: {value}" for key, value in results.items()), sep="\n", flush=True)


if __name__ == "__main__":
    main()
