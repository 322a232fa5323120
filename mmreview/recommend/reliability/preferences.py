"""Whether each review likes its item: its stars, and a head on each view, as an ordinary saved model.

Its layers are in `mmreview.model.stars`, as a saved folder carries their code.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from mmreview.model.configuration import ConflictiveConfig
from mmreview.model.encoders.networks import Encoder, FeaturesEncoder
from mmreview.model.extraction import Extractor
from mmreview.model.fusion import fuse
from mmreview.model.modeling import ConflictiveModel
from mmreview.model.opinion import Opinion
from mmreview.model.processing import ConflictiveProcessor
from mmreview.model.stars import LABELS, RatingPreparer, verdict_evidence
from mmreview.recommend.reliability.anchors import NEGATIVE, POSITIVE
from mmreview.recommend.reliability.features import View
from mmreview.recommend.reliability.view_heads import FOLDS, cross_fit, liking

_STAR_EVIDENCE = 80.0


@dataclass(frozen=True)
class Preferences:
    """``[N]`` each: the fused probability of ``positive``, and its uncertainty."""

    preference: np.ndarray
    uncertainty: np.ndarray


@torch.no_grad()
def fit_star_model(
    ratings: np.ndarray,
    items: np.ndarray,
    scale: Sequence[float],
    views: Mapping[str, View],
    device: torch.device,
) -> tuple[ConflictiveModel, Preferences]:
    """Fit the model, and judge each review with heads that did not train on it."""
    model = _untrained_model(scale, views)
    model.config.provenance["training"]["reviews"] = len(ratings)
    places = ((ratings - scale[0]) / (scale[1] - scale[0])).astype(np.float32)
    evidence = [model.heads[0](torch.from_numpy(places)[:, None]).nan_to_num()]
    present = [~np.isnan(places)]
    for head, (name, view) in zip(model.heads[1:], views.items(), strict=True):
        verdict, ratios = cross_fit(view, liking(places), items, _anchors(view, device))
        weight, bias = torch.from_numpy(verdict.weight)[None], torch.tensor([verdict.bias])
        head.load_state_dict({"layer.weight": weight, "layer.bias": bias})
        evidence.append(verdict_evidence(torch.from_numpy(ratios * view.weights)[:, None]))
        present.append(view.weights > 0)
        if name == "image":  # it may be a wrong photo that no check caught, so it never outvotes the stars
            evidence[-1] *= evidence[0].flip(-1) == 0

    stacked = torch.stack(evidence, 1)
    fused = Opinion.from_evidence(
        fuse(stacked, torch.from_numpy(np.stack(present, 1)), rule=model.config.fusion)
    )
    return model, Preferences(fused.probability[:, 1].numpy(), fused.uncertainty.numpy())


def _untrained_model(scale: Sequence[float], views: Mapping[str, View]) -> ConflictiveModel:
    stars = FeaturesEncoder({"kind": "features", "dim": 1, "scale": list(scale)})
    rating_head = {"kind": "rating", "strength": _STAR_EVIDENCE}
    sources = [view.encoder.spec["source"] for view in views.values() if "source" in view.encoder.spec]
    config = ConflictiveConfig(
        views=[
            {"name": "rating", "modality": "rating", "encoder": stars.spec, "head": rating_head},
            *(
                {
                    "name": name,
                    "modality": view.modality,
                    "encoder": view.encoder.spec,
                    "head": {"kind": "verdict"},
                }
                for name, view in views.items()
            ),
        ],
        id2label=dict(enumerate(LABELS)),
        fusion="sum",
        detector={"kind": "opposition"},
        provenance={
            "base_models": list(dict.fromkeys(sources)),
            "training": {"labels": "the reviews' own ratings", "folds": FOLDS},
        },
    )
    encoders: list[Encoder] = [stars]
    for view in views.values():  # A title and a text may share an encoder, but a saved model's views can't.
        encoders.append(copy.deepcopy(view.encoder) if view.encoder in encoders else view.encoder)
    model = ConflictiveModel(config, encoders).eval()
    model.processor = ConflictiveProcessor(
        {"rating": RatingPreparer({"kind": "rating", "scale": list(scale)})}
        | {name: view.preparer for name, view in views.items()}
    )
    return model


def _anchors(view: View, device: torch.device) -> np.ndarray | None:
    if view.encoder.spec["kind"] != "text":  # only a pretrained network knows the anchors' words
        return None
    extractor = Extractor(ConflictiveProcessor({"text": view.preparer}), [view.encoder], device)
    extraction = extractor([{"text": text} for text in NEGATIVE + POSITIVE])
    return extraction.views["text"]["features"].numpy().reshape(2, len(NEGATIVE), -1)
