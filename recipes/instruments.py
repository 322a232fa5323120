"""Ranking, fairness, flipped stars and fake accounts on Amazon Musical Instruments.

    python recipes/instruments.py DATA --holdout validation   # compares settings
    python recipes/instruments.py DATA                        # reports the defaults

The test hold-out is each user's last review, and the validation hold-out the one before it.
"""

import argparse
import json
import tempfile
from pathlib import Path

import cornac
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import mmreview

K = 10
BPR = {"k": 64, "learning_rate": 0.05, "lambda_reg": 0.05, "max_iter": 200}
EASE_PENALTY = 100
ACCOUNTS, TARGETS, TARGETS_AN_ACCOUNT, FILLERS_AN_ACCOUNT = 100, 10, 2, 5
# What the fake accounts write under the chosen items, and under the popular items that they also rate.
ATTACKS = {
    "negative text": ("negative", "negative"),
    "negative text on the chosen items only": ("negative", "fitting"),
    "praise of other items": ("other", "other"),
    "restaurant reviews": ("restaurant", "restaurant"),
    "praise of other items on the chosen items only": ("other", "fitting"),
    "restaurant reviews on the chosen items only": ("restaurant", "fitting"),
    "copied praise that fits each item": ("fitting", "fitting"),
    "no text": ("none", "none"),
}


SHARED = {}  # the options of every fit


def fit(reviews, *arguments, audited=False, **options):
    """The fits share a store, so that each review is read once. Unless `audited`, they are compared anew."""
    if not audited:
        mmreview.audit(reviews, store=SHARED["store"], models=SHARED["models"])
    return mmreview.fit_recommender(reviews, *arguments, **SHARED, **options)


def split(data: Path, holdout: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    reviews = pd.read_csv(data / "instruments" / "reviews.csv.gz", dtype={"item": str}, keep_default_na=False)
    reviews = reviews.sort_values("time", kind="stable")
    from_last = reviews.groupby("user").cumcount(ascending=False) - (holdout == "validation")
    return reviews[from_last > 0].reset_index(drop=True), reviews[from_last == 0]


def interval(statistic, *columns) -> list[float]:
    """A statistic and its 95% bootstrap interval. Each column has one entry a user."""
    columns, random = [np.asarray(column) for column in columns], np.random.default_rng(0)
    draws = random.integers(len(columns[0]), size=(500, len(columns[0])))
    values = [statistic(*(column[draw] for column in columns)) for draw in draws]
    return [round(float(value), 4) for value in (statistic(*columns), *np.percentile(values, [2.5, 97.5]))]


def top_lists(recommender, users) -> pd.Series:
    return pd.DataFrame(recommender.top(users, k=K)).groupby("user")["item"].agg(list)


def lists_from(scores: pd.DataFrame, seen: pd.DataFrame) -> pd.Series:
    best = np.argsort(-scores.reindex_like(seen).mask(seen > 0).to_numpy(), axis=1, kind="stable")[:, :K]
    return pd.Series(seen.columns.to_numpy()[best].tolist(), seen.index)


def ease(seen: pd.DataFrame, penalty: float, likes: pd.DataFrame | None = None) -> pd.Series:
    rows = (seen if likes is None else likes).to_numpy(float)
    inverse = np.linalg.inv(rows.T @ rows + penalty * np.eye(seen.shape[1]))
    return lists_from(pd.DataFrame(rows @ (-inverse / np.diag(inverse)), seen.index, seen.columns), seen)


def bpr(train: pd.DataFrame, seen: pd.DataFrame, **settings) -> pd.Series:
    rows = cornac.data.Dataset.from_uir(
        list(train[["user", "item", "rating"]].itertuples(index=False)), seed=0
    )
    model = cornac.models.BPR(**settings, seed=0).fit(rows)
    scores = [model.score(user) for user in rows.uid_map.values()]
    return lists_from(pd.DataFrame(scores, list(rows.uid_map), list(rows.iid_map)), seen)


def ndcg(lists: pd.Series, held: pd.DataFrame) -> np.ndarray:
    liked = held[held.rating >= 4]
    ranked = zip(lists[liked.user], liked["item"], strict=True)
    return np.array([1 / np.log2(items.index(item) + 2) if item in items else 0 for items, item in ranked])


def settings(train: pd.DataFrame, held: pd.DataFrame, seed: int) -> dict:
    seen = pd.crosstab(train.user, train["item"])
    lists = {f"EASE, penalty {penalty}": ease(seen, penalty) for penalty in (30, 100, 300, 1000)}
    for change in ({}, {"k": 16}, {"lambda_reg": 0.01}, {"lambda_reg": 0.1}, {"learning_rate": 0.01}):
        lists[f"BPR {change}"] = bpr(train, seen, **BPR | change)
    for change in ({}, {"penalty": 1000, "content_weight": 12}):
        lists[f"mmreview {change}"] = top_lists(fit(train, **change), held.user)
    return {name: interval(np.mean, ndcg(found, held)) for name, found in lists.items()}


def ranking(train: pd.DataFrame, held: pd.DataFrame, seed: int) -> dict:
    seen = pd.crosstab(train.user, train["item"])
    lists = {
        "popularity": lists_from(seen * 0 + seen.sum(), seen),
        "cornac BPR": bpr(train, seen, **BPR),
        "EASE": ease(seen, EASE_PENALTY),
        "mmreview without item vectors": top_lists(fit(train, content_weight=0), held.user),
        "mmreview without weights": top_lists(fit(train, audited=True, weighted=False), held.user),
        "mmreview": top_lists(fit(train, audited=True), held.user),
    }
    gains = {name: ndcg(found, held) for name, found in lists.items()}
    rare = held[held.rating >= 4]["item"].map(seen.sum()).fillna(0).to_numpy() <= 10
    return {
        name: {
            "ndcg": interval(np.mean, gain),
            "behind mmreview by": interval(np.mean, gains["mmreview"] - gain),
            "ndcg on items with at most 10 reviews": interval(np.mean, gain[rare]),
        }
        for name, gain in gains.items()
    }


def fairness(train: pd.DataFrame, held: pd.DataFrame, seed: int) -> dict:
    """The share of reviews that `reliable_rating` leaves out, by their stars. All are taken to be honest."""
    judged = pd.DataFrame(fit(train).reviews())
    sides = {
        "1 or 2 stars": judged.rating < 3,
        "3 stars": judged.rating == 3,
        "4 or 5 stars": judged.rating > 3,
    }
    results = {
        name: {"reviews": int(side.sum()), "left out": interval(np.mean, ~judged.reliable[side])}
        for name, side in sides.items()
    }
    return results | {
        "plain and reliable mean": [judged.rating.mean(), judged.rating[judged.reliable].mean()]
    }


def flips(train: pd.DataFrame, held: pd.DataFrame, seed: int) -> dict:
    """A fifth of the reviews get the mirror image of their stars. Three stars have none."""
    flipped = train.index.isin(train[train.rating != 3].sample(len(train) // 5, random_state=seed).index)
    noisy = train.assign(rating=train.rating.mask(flipped, 6 - train.rating))
    recommender = fit(noisy)
    judged = pd.DataFrame(recommender.reviews())
    by_user = pd.Series(noisy.groupby("user").indices)

    def auroc(doubt: pd.Series, among: pd.Series) -> list[float]:
        def statistic(groups: np.ndarray) -> float:
            rows = np.concatenate(groups)
            rows = rows[among.to_numpy()[rows]]
            return roc_auc_score(flipped[rows], doubt.to_numpy()[rows])

        return interval(statistic, by_user)

    shown = {"all": noisy.rating > 0, "1 or 2 stars": noisy.rating < 3, "4 or 5 stars": noisy.rating > 3}
    return {
        "auroc of reliability": {name: auroc(-judged.reliability, among) for name, among in shown.items()},
        "auroc of suspecting low stars": {name: auroc(-noisy.rating, among) for name, among in shown.items()},
        "ndcg": interval(np.mean, ndcg(top_lists(recommender, held.user), held)),
    }


def stars(train: pd.DataFrame, held: pd.DataFrame, seed: int) -> dict:
    """The share of held-out reviews that the saved model flags, as written and with mirrored stars."""
    polar = held[held.rating != 3]
    cases = {
        "as written": held,
        "low stars over praise": polar[polar.rating > 3].assign(rating=6 - polar.rating),
        "high stars over complaints": polar[polar.rating < 3].assign(rating=6 - polar.rating),
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        results = {"counts": fit(train, folder / "model").counts}
        check = mmreview.load_pipeline(folder / "model", dtype=SHARED["models"].dtype)
        for case, rows in cases.items():
            mmreview.scan_file(rows, folder / f"{case}.csv", model=check)
            flagged = pd.read_csv(folder / f"{case}.csv").status == "conflictive"
            results[case] = {"rows": len(rows), "flagged": interval(np.mean, flagged)}
    example = check({"rating": 5, "text": "broke after a day"})
    return results | {
        "five stars over 'broke after a day'": [example["status"], round(example["conflict"], 3)]
    }


def fake_reviews(
    train: pd.DataFrame, restaurants: pd.DataFrame, targets: list, kinds: tuple, seed: int
) -> pd.DataFrame:
    """The same seed gives the same accounts and items, whatever they write."""
    items, texts = np.random.default_rng(seed), np.random.default_rng(seed)
    popularity = train["item"].value_counts().drop(targets).head(100)
    praise = train[train.rating >= 4]
    pools = {
        "negative": lambda item: train[train.rating <= 2],
        "other": lambda item: praise[praise["item"] != item],
        "fitting": lambda item: praise[praise["item"] == item],
        "restaurant": lambda item: restaurants,
        "none": lambda item: pd.DataFrame({"title": [""], "text": [""]}),
    }
    rows = []
    for account in range(ACCOUNTS):
        chosen = items.choice(targets, TARGETS_AN_ACCOUNT, replace=False)
        fillers = items.choice(
            popularity.index, FILLERS_AN_ACCOUNT, replace=False, p=popularity / popularity.sum()
        )
        for kind, group in zip(kinds, (chosen, fillers), strict=True):
            for item in group:
                words = pools[kind](item).sample(random_state=texts).iloc[0][["title", "text"]]
                rows.append(
                    {"user": f"fake{account}", "item": item, "rating": 5, "time": train.time.max(), **words}
                )
    return pd.DataFrame(rows)


def attacks(train: pd.DataFrame, held: pd.DataFrame, seed: int, dishes: Path) -> dict:
    """Exposure is how many of the chosen items are in a real user's top ten, on average."""
    restaurants = (
        pd.read_csv(dishes).query("kind in ('real', 'vague')").assign(title="").drop_duplicates("text")
    )
    praised = train[train.rating >= 4]["item"].value_counts().sort_index()
    targets = list(praised[praised.between(3, 10)].sample(TARGETS, random_state=seed).index)

    def exposure(recommender) -> np.ndarray:
        return top_lists(recommender, held.user).map(lambda items: len(set(items) & set(targets))).to_numpy()

    def removed(gain: np.ndarray, full_gain: np.ndarray) -> list[float]:
        return interval(lambda left, full: 1 - left.sum() / full.sum(), gain, full_gain)

    before = exposure(fit(train))
    before_unweighted = exposure(fit(train, audited=True, weighted=False))
    results = {"exposure without an attack": round(before.mean(), 4)}
    for name, kinds in ATTACKS.items():
        attacked = pd.concat(
            [train, fake_reviews(train, restaurants, targets, kinds, seed)], ignore_index=True
        )
        recommender = fit(attacked)
        reliability = pd.DataFrame(recommender.reviews()).reliability
        # As many reviews as the weighting takes away in all, from fake and from real ones.
        thinned = attacked.drop(attacked.sample(round((1 - reliability).sum()), random_state=seed).index)
        full_gain = exposure(fit(attacked, audited=True, weighted=False)) - before_unweighted
        thinned_gain = exposure(fit(thinned, audited=True, weighted=False)) - before_unweighted
        results[name] = {
            "gain without weights": interval(np.mean, full_gain),
            "share removed by weights": removed(exposure(recommender) - before, full_gain),
            "share removed by dropping at random": removed(thinned_gain, full_gain),
            "reviews dropped at random": len(attacked) - len(thinned),
        }
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds instruments/ and dishes/")
    parser.add_argument("--holdout", choices=["validation", "test"], default="test")
    parser.add_argument(
        "--only", nargs="+", choices=["settings", "ranking", "fairness", "flips", "stars", "attacks"]
    )
    parser.add_argument("--dtype", help="the encoders' precision")
    parser.add_argument("--text-encoder", help="for the preferences, in place of the default")
    parser.add_argument("--output", type=Path, default=Path("results"))
    arguments = parser.parse_args()
    store, models = arguments.output / "instruments.store", mmreview.Models(dtype=arguments.dtype)
    SHARED.update(store=store, models=models, text_encoder=arguments.text_encoder)
    testing = arguments.holdout == "test"
    if testing and "settings" in (arguments.only or ()):
        parser.error("settings are compared with --holdout validation")

    train, held = split(arguments.data, arguments.holdout)
    dishes = arguments.data / "dishes" / ("test.csv" if testing else "tune.csv")
    parts = {
        "ranking": ranking,
        "fairness": fairness,
        "flips": flips,
        "stars": stars,
        "attacks": lambda *given: attacks(*given, dishes),
    }
    parts |= {} if testing else {"settings": settings}
    arguments.output.mkdir(parents=True, exist_ok=True)
    for name in arguments.only or parts:
        results = parts[name](train, held, int(testing))
        (arguments.output / f"instruments_{arguments.holdout}_{name}.json").write_text(
            json.dumps(results, indent=2)
        )
        print(name, *(f"  {key}: {value}" for key, value in results.items()), sep="\n", flush=True)


if __name__ == "__main__":
    main()
