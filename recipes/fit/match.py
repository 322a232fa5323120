"""The seven numbers that match a dish's name with a photo, from ``dishes/tune.csv``."""

import json
import re
from pathlib import Path

import pandas as pd
import torch

import mmreview
from fit.siglip import Towers
from mmreview.model.evidence.detectors import pair_up
from mmreview.model.matching.prototypes import MatchDetector
from mmreview.model.matching.zero_shot import MATCH_WEIGHTS, dish_detector, signature

OUTPUT = MATCH_WEIGHTS
TYPICAL_PHOTO = 2  # the measure that only the food topic has
ROW_WEIGHTS = {"real": 2.0, "real-swap": 2.0, "near-swap": 0.15, "plain": 2.0, "plain-swap": 0.2}


def plain_name_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Reviews say "the soup", not a long title: each photo with its class, and with the others."""
    classes = sorted(set(rows.dish) - {""})
    made = []
    for row in rows[(rows.kind == "title") & (rows.dish != "")].itertuples():
        title = row.text.lower()
        if re.search(f"{row.dish}(e?s)?$", re.split(" with | in ", title)[0]):  # not "chicken pie"
            made.append((row.dish, row.image, "plain", 0))
            made += [(name, row.image, "plain-swap", 1) for name in classes if name not in title]
    return pd.DataFrame(made, columns=["text", "image", "kind", "mismatch"])


def regress(measures: torch.Tensor, owners: torch.Tensor, rows: pd.DataFrame) -> dict:
    """Logistic regression, in which a row is as well matched as its best mention."""
    present, owners = owners.unique(return_inverse=True)
    rows = rows.iloc[present.tolist()]
    honest = 1 - torch.tensor(rows.mismatch.to_numpy(), dtype=torch.float32)
    importance = torch.tensor([ROW_WEIGHTS.get(kind, 1.0) for kind in rows.kind])
    mean, spread = measures.mean(0), measures.std(0).clamp_min(1e-9)
    weights = torch.eye(len(mean))[0].requires_grad_()
    bias = torch.zeros((), requires_grad=True)
    optimiser = torch.optim.LBFGS([weights, bias], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        logits = (measures - mean) / spread @ weights + bias
        best = torch.zeros(len(rows)).scatter_reduce(0, owners, logits, "amax", include_self=False)
        value = torch.nn.functional.binary_cross_entropy_with_logits(
            best, honest, importance, reduction="sum"
        )
        value = value / importance.sum() + 1e-4 * weights.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    scaled = weights.detach() / spread
    return {
        "weights": [round(w, 3) for w in scaled.tolist()],
        "bias": round((bias - scaled @ mean).item(), 3),
    }


def unfitted_detector(towers: Towers) -> MatchDetector:
    spec, anchors = dish_detector(towers.embed)
    detector = MatchDetector(spec)
    detector.load_state_dict(detector.state_dict() | anchors)
    return detector


def fit(data: Path, models: mmreview.Models) -> None:
    rows = pd.read_csv(data / "dishes" / "tune.csv", keep_default_na=False)
    rows = pd.concat([rows[~rows.kind.isin(["vague", "venue"])], plain_name_rows(rows)], ignore_index=True)
    reviews = [{"text": row.text, "image": data / "dishes" / row.image} for row in rows.itertuples()]
    towers = Towers(models.dtype)
    (text, photos), detector = towers.read(reviews, models.features), unfitted_detector(towers)

    own_photos = photos.features[(rows.kind == "title").tolist()]
    detector.typical_photo.copy_(detector.photo.embeddings(own_photos).mean(0))
    mention, photo = pair_up(text.rows, photos.rows)
    mentions, shown = text.features[mention], photos.features[photo]
    speak = (detector.text.relevance(mentions) > 0.5) & (detector.photo.relevance(shown) > 0.5)
    measures, owners = detector.measures(mentions[speak], shown[speak]), text.rows[mention][speak]

    fitted = {"food": regress(measures, owners, rows)}
    measures[:, TYPICAL_PHOTO] = 0
    fitted["products"] = regress(measures, owners, rows)
    vectors = {"signature": signature(towers.photo.network), "typical_photo": detector.typical_photo}
    fitted |= {name: [round(value, 5) for value in vector.tolist()] for name, vector in vectors.items()}
    OUTPUT.write_text(json.dumps(fitted) + "\n")
