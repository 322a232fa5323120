"""The zero-shot model: the catalogue's embeddings, the heads that give opinions, and the head of conflict.

It reads the tuning rows that `fit.subjects` names. How each trade fares when its set is left out of the fit
goes to ``results/photos``, and so does the model for another SigLIP 2 than the default.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import pandas as pd
import torch
from reporting import percent, write_results
from safetensors.torch import save_file
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.nn.functional import normalize

import mmreview
from fit.heads import fit_conflicts, fit_opinions
from fit.pairs import Pair, pairs
from fit.siglip import Towers
from fit.space import covered, fit_focus, unfitted_detector
from fit.subjects import subjects
from mmreview.model.evidence.detectors import Parts, largest, pair_up
from mmreview.model.matching.conflicts import MEASURES
from mmreview.model.matching.detector import CatalogueDetector
from mmreview.model.matching.heads import Words
from mmreview.model.matching.zero_shot import WEIGHTS, assemble
from mmreview.model.pinned import PHOTO_MODEL

OUTPUT, RESULTS = WEIGHTS, Path("results/photos")
# How much each set counts for a head, where that is not 1. Its vague rows count apart, as "vague".
SHARES = {
    "words": {"written": 2, "dishes": 1.5, "customer-photos": 1.5, "plain": 0.7, "vague": 0.5}
    | dict.fromkeys(["hotels", "perfume", "marketplace", "restaurants"], 0.3),
    "listing": {"written": 2, "vague": 2, "plain": 0.7, "fashion": 0.3, "customer-photos": 0},
    "photo": {"customer-photos": 1.5, "vague": 0.25},
}
# For the conflict: how much each set's honest reviews count, and the odds of a wrong photo in it of the same
# set and of another. A false flag is the costliest mistake, and these are what put the threshold at one half.
ODDS = {
    "customer-photos": (9, 0.02, 0.22),
    "dishes": (6, 0.2, 0.1),
    "fashion": (3, 0.008, 0.014),
    "listings": (1, 0.03, 0.04),
    "written": (2, 0.02, 0.07),
    "restaurants": (1.5, 0, 0.04),
    "plain": (1, 0.5, 0.5),
    "goods": (0.3, 0.1, 0.1),
}
LEFT_OUT = {
    "Instruments": "customer-photos",
    "Food": "dishes",
    "Clothes": "fashion",
    "Electronics": "listings",
}
_CHUNK = 1000


class Tuning:
    """The subjects, their features and their pairs."""

    def __init__(self, data: Path, towers: Towers, models: mmreview.Models) -> None:
        self.rows = rows = subjects(data)
        cells = rows[["title", "text", "image"]].astype(object)
        self.views = towers.read(cells.where(cells.notna(), None).to_dict("records"), models.features)
        self.spec, self.detector = unfitted_detector(towers.embed)
        masks = {things: covered(things.split("|")) for things in rows.things.unique()}
        self.right = torch.stack([masks[things] for things in rows.things])
        self.pairs = pairs(rows, self.detector.space.together)
        self.table = pd.DataFrame(self.pairs)
        self.owners = torch.tensor([place for place, pair in enumerate(self.pairs) for _ in pair.photos])

    def fit_opinions(self, without: str | None = None) -> None:
        detector, space, rows = self.detector, self.detector.space, self.rows[self.rows.set != without]
        texts, whole = rows[rows.role != "photo"], rows[rows.kind == "whole"]
        fit_focus(space, self._words(texts).whole, texts.reset_index(drop=True))
        means = {name: self._photos(some).mean(0) for name, some in whole.groupby("set")}
        space.mean_photo = torch.stack(list(means.values())).mean(0)
        space.mean_dish = means.get("dishes", space.mean_photo)
        for role, head in (("words", detector.words), ("listing", detector.title), ("photo", detector.photo)):
            some = rows[(rows.role == role) & (rows.kind != "stranger")]
            measures = head.measure(space, self._photos(some) if role == "photo" else self._words(some))
            groups = some.set.where(some.kind != "vague", "vague")
            weights = groups.map(SHARES[role]).fillna(1) / some.groupby([some.set, groups]).set.transform(
                "size"
            )
            vague = torch.tensor((some.kind == "vague").tolist())
            fit_opinions(head, space, measures, self.right[some.index.tolist()], vague, _shares(weights))

    def measures(self) -> Tensor:
        chunks = (self.pairs[start : start + _CHUNK] for start in range(0, len(self.pairs), _CHUNK))
        readings = (self.detector.read(list(self._reviews(some)), len(some)) for some in chunks)
        return torch.cat([self.detector.conflict.measure(self.detector.space, one) for one in readings])

    def fit_conflicts(
        self, measures: Tensor, without: str | None = None, used: Sequence[str] = MEASURES
    ) -> pd.Series:
        """Each pair's conflict afterwards."""
        table, head = self.table, self.detector.conflict
        odds = pd.DataFrame(ODDS, ["share", "near", "foreign"]).T.assign(honest=1)
        weights = pd.Series([odds.share[one.set] * odds[one.fault][one.set] for one in self.pairs])
        weights *= (table.set != without) / table.groupby(["set", "fault"]).set.transform("size")
        wrong = torch.tensor(
            [float(place == one.wrong) for one in self.pairs for place in range(len(one.photos))]
        )
        fit_conflicts(head, measures, wrong, _shares(weights)[self.owners], used)
        return pd.Series(largest(head(measures).sigmoid(), self.owners, len(table)).numpy())

    def _words(self, rows: pd.DataFrame) -> Words:
        return Words.of(self.detector.space, _taken(self.views[0], rows.index.tolist()), len(rows))

    def _photos(self, rows: pd.DataFrame) -> Tensor:
        return normalize(_taken(self.views[1], rows.index.tolist()).features, dim=-1)

    def _reviews(self, some: Sequence[Pair]) -> Iterator[Parts]:
        """The two views of these pairs."""
        texts = [[(one.words, False), (one.listing, True)] for one in some]
        photos = [[*((photo, False) for photo in one.photos), (one.listing_photo, True)] for one in some]
        for view, reviews in zip(self.views, (texts, photos), strict=True):
            wanted = [
                (row, *part) for row, parts in enumerate(reviews) for part in parts if part[0] is not None
            ]
            rows, places, listing = map(torch.tensor, zip(*wanted, strict=True))
            taken = _taken(view, places.tolist())
            yield replace(taken, rows=rows[taken.rows], listing=listing[taken.rows])


def _taken(view: Parts, subjects: list[int]) -> Parts:
    """The parts of these subjects, numbered anew."""
    rows, parts = pair_up(torch.tensor(subjects), view.rows)
    return replace(view[parts], rows=rows)


def _shares(weights: pd.Series) -> Tensor:
    return torch.tensor((weights / weights.sum()).to_numpy(), dtype=torch.float32)


def figures(table: pd.DataFrame, conflicts: pd.Series) -> str:
    """AUROC, honest reviews flagged, and wrong photos caught."""
    scores, wrong = conflicts[table.index], table.fault != "honest"
    flagged = (percent((scores[side] > 0.5).mean()) for side in (~wrong, wrong))
    return " / ".join([f"{roc_auc_score(wrong, scores):.3f}", *flagged])


def save(detector: CatalogueDetector, spec: dict, towers: Towers) -> None:
    weights = {name: one for name, one in detector.state_dict().items() if not name.startswith("labels.")}
    if towers.name == PHOTO_MODEL:
        small = {
            name: (one.half() if name.startswith("space.") else one).contiguous()
            for name, one in weights.items()
        }
        save_file(small, OUTPUT, {"detector": json.dumps(spec), "backbone": towers.backbone})
    else:
        model = assemble([towers.text, towers.photo], towers.processor, spec, weights)
        mmreview.ConflictivePipeline(model, towers.processor).save_pretrained(RESULTS / "model")


@torch.no_grad()
def fit(data: Path, models: mmreview.Models) -> None:
    towers = Towers(models.dtype, models.model or PHOTO_MODEL)
    tuning = Tuning(data, towers, models)
    tuning.fit_opinions()
    measures = tuning.measures()
    columns = {
        "Opinions alone": tuning.fit_conflicts(
            measures, used=list(takewhile(lambda name: name != "whole texts", MEASURES))
        )
    }
    columns["Fitted"] = tuning.fit_conflicts(measures)
    save(tuning.detector, tuning.spec, towers)

    report, table = {}, tuning.table
    for trade, name in LEFT_OUT.items():
        tuning.fit_opinions(without=name)
        scores = columns | {"Left out": tuning.fit_conflicts(tuning.measures(), without=name)}
        rows = table[
            (table.set == name) & table.words.notna() & table.listing.isna() & table.listing_photo.isna()
        ]
        report[trade] = {column: figures(rows[rows.fault != "near"], one) for column, one in scores.items()}
    write_results(
        RESULTS, report, ["Trade", *scores], [[trade, *line.values()] for trade, line in report.items()]
    )
