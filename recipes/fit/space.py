"""The catalogue's `Space`, from its phrases' embeddings and a sample of real texts."""

import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import normalize

from mmreview.model.matching.catalogue import things, trades
from mmreview.model.matching.detector import CatalogueDetector, CatalogueSpec
from mmreview.model.matching.labelling import PhraseEmbedder
from mmreview.model.matching.presets import PRESETS
from mmreview.model.matching.space import NAME, REVIEW, SAID, SCENE, Space

RANK = 384
_SHRINKAGE, _ALIASES, _TEXTS_A_GROUP = 0.7, 0.3, 150


def phrases() -> list[tuple[str, int, int]]:
    """Each with its kind and its owner, in the order of their kinds."""
    return [
        *((name, NAME, owner) for owner, thing in enumerate(things()) for name in thing.names),
        *((scene, SCENE, owner) for owner, trade in enumerate(trades()) for scene in trade.scenes),
        *((thing.description, SAID, owner) for owner, thing in enumerate(things())),
        *(
            (text, REVIEW, owner)
            for owner, trade in enumerate(trades())
            for text in (*trade.reviews, *(one.description for one in trade.broad))
        ),
    ]


def covered(names: list[str]) -> Tensor:
    """``[T]``: 1 at the things that have one of these labels, or are of a trade named as ``trade:KEY``."""
    found = [
        thing.label in names or f"trade:{trade.key}" in names or "trade:any" in names
        for trade in trades()
        for thing in trade.things
    ]
    return torch.tensor(found).float()


def unfitted_detector(embed: PhraseEmbedder) -> tuple[CatalogueSpec, CatalogueDetector]:
    """With the catalogue, and without anything that is measured on data."""
    shown, said = ([text for text, kind, _ in phrases() if (kind <= SCENE) == one] for one in (True, False))
    embeddings = torch.cat([embed(shown), embed(said, prompted=False)])
    count, width = embeddings.shape
    names = {"things": PRESETS["any"], "trades": [trade.name for trade in trades()]}
    space = names | {"phrases": count, "width": width, "rank": min(RANK, width)}
    spec = {"kind": "catalogue", "space": space, "presets": PRESETS, "labels": {"count": 0, "own": False}}
    detector = CatalogueDetector(spec)
    _describe(detector.space, embeddings)
    return spec, detector


def fit_focus(space: Space, texts: Tensor, rows: pd.DataFrame) -> None:
    """Whitens what differs among ``texts`` about one thing, and among its names, as Fisher's analysis does.

    Of the directions that are left, it keeps those in which the catalogue's phrases differ most.
    """
    some = rows.sample(frac=1, random_state=0).groupby(["set", "things", "role"]).head(_TEXTS_A_GROUP)
    groups = [texts[group.index.tolist()].unique(dim=0) for _, group in some.groupby("things")]
    within = torch.cat([group - group.mean(0) for group in groups if len(group) > 2]).double()
    names = space.owners(NAME)
    aliases = (space.phrases - names @ normalize(names, p=1, dim=0).T @ space.phrases)[
        space.kind == NAME
    ].double()
    variances, axes = torch.linalg.eigh(_covariance(within) + _ALIASES * _covariance(aliases))
    whitening = axes / (variances / variances.mean() + _SHRINKAGE).sqrt()
    kinds = (space.phrases[space.kind == kind].double() @ whitening for kind in (NAME, SAID, REVIEW))
    _, axes = torch.linalg.eigh(sum(map(_covariance, kinds)))
    space.focus = (whitening @ axes[:, -space.focus.shape[1] :]).half().float().contiguous()
    means = torch.where(space.kind[:, None] <= SCENE, space.mean(prompted=True), space.mean(prompted=False))
    space.lengths = ((space.phrases - means) @ space.focus).norm(dim=-1)


def _covariance(points: Tensor) -> Tensor:
    covariance = points.T.cov()
    return covariance / covariance.trace()


def _describe(space: Space, embeddings: Tensor) -> None:
    keys = [trade.key for trade in trades()]
    space.phrases = embeddings.half().float()  # as they are saved
    space.kind, space.owner = torch.tensor([numbers for _, *numbers in phrases()]).float().T.contiguous()
    space.trade = torch.tensor([float(owner) for owner, trade in enumerate(trades()) for _ in trade.things])
    space.is_part = covered([name for trade in trades() for name in trade.parts])
    space.is_food = torch.tensor([float(key == "food") for key in keys])
    groups = torch.stack([covered(line) for trade in trades() for line in trade.together])
    shown = torch.stack(
        [covered([f"trade:{n}" if n in keys else n for n in trade.shows]) for trade in trades()]
    )
    space.together = (torch.eye(space.things) + groups.T @ groups + space.members @ shown).clamp_max(1)
    scenes = [[key in (trade.key, *trade.shows) for key in keys] for trade in trades()]
    space.scenes = space.members @ torch.tensor(scenes).float()
