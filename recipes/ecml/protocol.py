"""The data sets, the splits and the measures that all of ECML's experiments share."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor

import mmreview

# Each set's file, as a pattern for its name in lower case.
DATA_SETS = {
    "HandWritten": "handwritten.mat",
    "CUB": "cub_googlenet_doc2vec_c10.mat",
    "HMDB": "hmdb*.mat",
    "Scene15": "scene15*.mat",
    "Caltech101": "*caltech101*.mat",
    "PIE": "pie_face_10.mat",
}


@dataclass(frozen=True)
class Split:
    """A random 80/20 split, with each feature scaled to [0, 1] on the training rows."""

    seed: int
    classes: int
    train: list[Tensor]
    train_targets: Tensor
    test: list[Tensor]
    test_targets: Tensor


@dataclass(frozen=True)
class Verdicts:
    """A model's class ids ``[N]`` and, if it is evidential, its opinions; ``evidence`` is ``[N, V, K]``."""

    choices: Tensor
    conflict: Tensor | None = None
    evidence: Tensor | None = None
    uncertainty: Tensor | None = None


Predictor = Callable[[list[Tensor]], Verdicts]


def find_file(folder: Path, name: str) -> Path | None:
    return next(
        (file for file in sorted(folder.iterdir()) if Path(file.name.lower()).match(DATA_SETS[name])), None
    )


def make_splits(file: Path, seeds: int) -> list[Split]:
    data = mmreview.read_matlab(file)
    names, ids = np.unique(data.labels, return_inverse=True)
    views, targets = [torch.from_numpy(view) for view in data.features.values()], torch.from_numpy(ids)
    splits = []
    for seed in range(seeds):
        order = torch.randperm(len(targets), generator=torch.Generator().manual_seed(seed))
        train, test = order.tensor_split([round(0.8 * len(order))])
        ranges = [view[train].aminmax(dim=0) for view in views]
        scaled = [
            (view - low) / torch.where(high > low, high - low, 1)
            for view, (low, high) in zip(views, ranges, strict=True)
        ]
        splits.append(
            Split(
                seed,
                len(names),
                [v[train] for v in scaled],
                targets[train],
                [v[test] for v in scaled],
                targets[test],
            )
        )
    return splits


def add_noise(views: list[Tensor], sigma: float, seed: int) -> list[Tensor]:
    generator = torch.Generator().manual_seed(seed)
    return [view + sigma * torch.randn(view.shape, generator=generator) for view in views]


def measure(predict: Predictor, split: Split) -> dict[str, float]:
    """Accuracy on both test sets and, for evidential models, how well swaps and noise are found."""
    features, swapped, _ = mmreview.corrupt(split.test, split.test_targets, seed=split.seed)
    normal, conflictive = predict(split.test), predict(features)
    figures = {
        "normal": 100 * float((normal.choices == split.test_targets).float().mean()),
        "conflictive": 100 * float((conflictive.choices == split.test_targets).float().mean()),
    }
    if normal.evidence is not None:
        figures["swap_auroc"] = float(roc_auc_score(swapped.any(1), conflictive.conflict))
        for sigma in (1, 10):
            evidence = torch.cat(
                [normal.evidence, predict(add_noise(split.test, sigma, split.seed)).evidence]
            )
            noisy = torch.arange(len(evidence)) >= len(normal.evidence)
            by_view = mmreview.Opinion.from_evidence(evidence).uncertainty.T
            figures[f"noise_{sigma}_auroc"] = min(float(roc_auc_score(noisy, view)) for view in by_view)
    return figures
