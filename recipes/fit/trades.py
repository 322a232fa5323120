"""The embeddings of the trades' descriptions, and the weights that turn similarities into ``conflict``.

It reads ``goods/items.csv`` and the ``tune.csv`` of ``customer-photos``, ``dishes`` and ``listings``. How
each trade fares when it is left out of the fit goes to ``results/trades``.
"""

import json
import random
import tomllib
from dataclasses import replace
from pathlib import Path

import pandas as pd
import torch
from reporting import percent, write_results
from safetensors.torch import save_file
from sklearn.metrics import roc_auc_score
from torch.nn.functional import binary_cross_entropy, normalize

import mmreview
from fit.siglip import Towers
from mmreview.model.evidence.detectors import largest
from mmreview.model.matching.odds import COSINES, LISTING_PHOTO, PHOTO_MEASURES, WORDS, Comparison, Odds
from mmreview.model.matching.review_match import ReviewDetector
from mmreview.model.matching.trades import Descriptions
from mmreview.model.matching.zero_shot import (
    MATCH_WEIGHTS,
    THRESHOLD,
    TRADE_WEIGHTS,
    embed_descriptions,
    review_detector,
)

OUTPUT = TRADE_WEIGHTS
# How much each trade's rows count. Only the instruments are real reviews with their authors' photos.
TRADE_SHARES = {"instruments": 2, "food": 1, "electronics": 0.5, "clothes": 0.3, "household": 0.1}
# A false flag is the costliest mistake, so each kind of mismatch counts for less than the honest rows.
FITTED_ON = {
    "trade": ({"honest": 1, "trade": 0.3}, list(TRADE_SHARES)),
    "thing": ({"honest": 1, "trade": 0.03, "thing": 0.15}, ["instruments", "electronics", "clothes"]),
}
HARD_ROWS = {"real": 4, "vague": 3, "venue": 5}
# The trades whose photos are surely wrong in each one's reviews.
STRANGERS = {
    "instruments": ["food", "household", "clothes"],
    "food": ["instruments", "electronics", "household", "clothes"],
    "electronics": ["food", "clothes", "instruments"],
    "clothes": ["food", "instruments", "electronics"],
    "household": ["food", "instruments"],
}
PENALTY = 2e-4


def real_rows(data: Path) -> pd.DataFrame:
    """Honest reviews of five trades."""

    def read(name: str) -> pd.DataFrame:
        rows = pd.read_csv(data / name, keep_default_na=False)
        cells = rows.image if "image" in rows else rows.item_image
        listed = [json.loads(cell) if cell.startswith("[") else [cell] for cell in cells]
        return rows.assign(image=[[str((data / name).parent / p) for p in photos] for photos in listed])

    dishes, goods = read("dishes/tune.csv").query("mismatch == 0"), read("goods/items.csv")
    listings = read("listings/tune.csv").query("kind == 'own' and item_image != ''")
    clothes = goods.query("taken == 'home' and category not in ['shoes', 'hat']")
    written = tomllib.loads(Path(__file__).with_name("clothes_reviews.toml").read_text("utf-8"))["reviews"]
    trades = {
        "instruments": read("customer-photos/tune.csv").query("kind == 'own'"),
        "food": dishes,
        "electronics": listings[listings.text.str.len() < 600],
        "clothes": clothes.assign(text=[written[row % len(written)] for row in range(len(clothes))]),
        "household": goods.query("taken == 'catalogue'").rename(columns={"title": "text"}),
    }
    rows = pd.concat([part.assign(trade=name) for name, part in trades.items()], ignore_index=True)
    return rows[["trade", "kind", "title", "text", "image"]].assign(fault="honest")


def with_swaps(rows: pd.DataFrame) -> pd.DataFrame:
    """Each honest review again, with one photo replaced by another trade's or another review's."""
    rng = random.Random(0)
    pools = {trade: sorted(set(group.image.explode())) for trade, group in rows.groupby("trade")}
    made = []
    for row in rows.to_dict("records"):
        faults = {"instruments": ["trade", "thing"] * 3, "electronics": ["trade", "thing"]}
        for fault in faults.get(row["trade"], ["trade"]):
            pool = pools[rng.choice(STRANGERS[row["trade"]]) if fault == "trade" else row["trade"]]
            photos = list(row["image"])
            photos[rng.randrange(len(photos))] = rng.choice([p for p in pool if p not in photos])
            made.append(row | {"image": photos, "fault": fault})
    rows = pd.concat([rows, pd.DataFrame(made)], ignore_index=True)
    # Where a listing has a photo, it is like another customer's of the same trade at the least.
    shown = [
        {"trade": trade, "fault": fault, "image": [photo], "item_image": rng.choice(pools[other])}
        for trade, pool in pools.items()
        for photo in rng.sample(pool, 100)
        for fault, other in (("honest", trade), ("trade", rng.choice(STRANGERS[trade])))
    ]
    return pd.concat([rows, pd.DataFrame(shown)], ignore_index=True)


def unfitted_detector(towers: Towers, descriptions: Descriptions, match: dict) -> ReviewDetector:
    phrases = embed_descriptions(descriptions, towers.embed).half().float()  # as they are saved
    trades = descriptions.buffers(phrases)
    spec, weights = review_detector(towers.embed, descriptions, trades, match, is_default=True)
    detector = ReviewDetector(spec | {"labels": 0})
    detector.load_state_dict(detector.state_dict() | weights)
    return detector


def importance(rows: pd.DataFrame) -> torch.Tensor:
    weights = rows.kind.map(HARD_ROWS).fillna(1)
    weights /= weights.groupby([rows.trade, rows.fault, rows.item_image.isna()]).transform("sum")
    weights *= rows.trade.map(TRADE_SHARES) / sum(TRADE_SHARES.values())
    return torch.tensor(weights.to_numpy(), dtype=torch.float32)


def regress(found: Comparison, rows: pd.DataFrame, weights: torch.Tensor) -> Odds:
    """Each way of being wrong is told from the honest rows. A review is as wrong as its worst photo."""
    odds, standard, scales = Odds(), found.measures.clone(), {}
    for source in (WORDS, LISTING_PHOTO):
        given = found.measures[found.certainty[:, source] > 0, source]
        mean, spread = scales[source] = given.mean(0), given.std(0).clamp_min(1e-6)
        standard[:, source] = (standard[:, source] - mean) / spread
    layers = {
        odds.trade: scales[WORDS],
        odds.thing: [scale[:COSINES] for scale in scales[WORDS]],
        odds.photo: [scale[PHOTO_MEASURES] for scale in scales[LISTING_PHOTO]],
    }
    # The benefit of the doubt for a trade's usual scenes is left out, or the weights would make up for it.
    found = replace(found, measures=standard, usual=torch.zeros_like(found.usual))
    for parameter in odds.parameters():
        torch.nn.init.zeros_(parameter)
    wrong = torch.tensor((rows.fault != "honest").to_numpy()).float()
    shares = {
        name: weights
        * torch.tensor((rows.fault.map(faults) * rows.trade.isin(trades)).fillna(0).to_numpy()).float()
        for name, (faults, trades) in FITTED_ON.items()
    }
    optimiser = torch.optim.LBFGS(odds.parameters(), max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        verdicts = odds(found)
        value = PENALTY * sum(layer.weight.square().sum() for layer in layers)
        for name, share in shares.items():
            worst = largest(getattr(verdicts, name) * verdicts.certainty, found.rows, len(rows))
            value = value + binary_cross_entropy(0.001 + 0.998 * worst, wrong, share, reduction="sum")
        value.backward()
        return value

    optimiser.step(loss)
    odds.requires_grad_(False)
    for layer, (mean, spread) in layers.items():
        layer.weight /= spread
        layer.bias -= layer.weight @ mean
    return odds


def figures(rows: pd.DataFrame, scores: pd.Series) -> list[str]:
    """AUROC, honest rows flagged and mismatches caught, for photos of another trade."""
    rows = rows[rows.item_image.isna() & rows.fault.isin(["honest", "trade"])]
    scores, wrong = scores[rows.index], rows.fault == "trade"
    flagged = scores > THRESHOLD
    return [
        f"{roc_auc_score(wrong, scores):.3f}",
        *(percent(flagged[side].mean()) for side in (~wrong, wrong)),
    ]


def fit(data: Path, models: mmreview.Models) -> None:
    rows, towers, descriptions = with_swaps(real_rows(data)), Towers(models.dtype), Descriptions.read()
    reviews = rows.filter(["title", "text", "image", "item_image"]).to_dict("records")
    views, weights = towers.read(reviews, models.features), importance(rows)
    detector = unfitted_detector(towers, descriptions, json.loads(MATCH_WEIGHTS.read_bytes()))
    phrases, posted = detector.trades.phrases.clone(), views[1][views[1].own]

    def refit(trades: list[str], with_photos: bool = True) -> tuple[dict[str, torch.Tensor], pd.Series]:
        """The weights that these trades give, and every row's conflict under them."""
        used = torch.tensor(rows.trade.isin(trades).to_numpy())
        honest = used & torch.tensor((rows.fault == "honest").to_numpy())
        photos = normalize(posted.features[honest[posted.rows]].unique(dim=0), dim=-1)
        buffers = descriptions.buffers(phrases, photos if with_photos else None)
        detector.trades.load_state_dict(buffers)
        found = detector.compare(views)
        odds = regress(found, rows, weights * used)
        conflict = largest(odds(found).conflict, found.rows, len(rows))
        return buffers | odds.state_dict(), pd.Series(conflict.numpy())

    other, _ = refit(list(TRADE_SHARES), with_photos=False)
    default, fitted = refit(list(TRADE_SHARES))
    tensors = {name: default[name].half() for name in ("phrases", "focus")}
    tensors["mean_photo"] = default["mean_photo"]
    for prefix, state in (("default", default), ("other", other)):
        tensors |= {f"{prefix}.{name}": state[name] for name in Odds().state_dict()}
    contiguous = {name: tensor.contiguous() for name, tensor in tensors.items()}
    save_file(contiguous, OUTPUT, {"descriptions": descriptions.digest})

    found = detector.compare(views)
    cosine = pd.Series(largest(1 - found.measures[:, WORDS, 0], found.rows, len(rows)).numpy())
    report = {}
    for trade, group in rows.groupby("trade"):
        _, unseen = refit([name for name in TRADE_SHARES if name != trade])
        report[trade] = [*figures(group, fitted), *figures(group, unseen), figures(group, cosine)[0]]
    measures = ["AUROC", "honest flagged %", "caught %"]
    header = ["Trade", *(f"{how}: {name}" for how in ("Fitted", "Left out") for name in measures), "Cosine"]
    write_results(Path("results/trades"), report, header, [[trade, *line] for trade, line in report.items()])
