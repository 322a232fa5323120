"""The model of stars against words, and what it makes of each review that it learnt from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from mmreview.model.configuration import ConflictiveConfig
from mmreview.model.encoders import FeaturesEncoder
from mmreview.model.fusion import fuse
from mmreview.model.modeling import ConflictiveModel
from mmreview.model.opinion import Opinion
from mmreview.model.processing import ConflictiveProcessor
from mmreview.model.stars import LABELS, RatingPreparer, opposition, verdict_evidence
from mmreview.recommend.anchors import NEGATIVE, POSITIVE
from mmreview.recommend.features import View, make_extractor
from mmreview.recommend.reviews import Reviews
from mmreview.recommend.verdicts import FOLDS, cross_fit, liking

_STAR_EVIDENCE = 80.0


@dataclass(frozen=True)
class Judgement:
    """``[N]`` each: the fused probability of ``positive``, its uncertainty, and the conflict."""

    preference: np.ndarray
    uncertainty: np.ndarray
    conflict: np.ndarray


@torch.no_grad()
def judge(
    reviews: Reviews, scale: Sequence[float], views: Mapping[str, View], device: Any
) -> tuple[ConflictiveModel, Judgement]:
    """Fit the model, and judge each review with heads that did not train on it."""
    model = _untrained_model(scale, views)
    model.config.provenance["training"]["reviews"] = len(reviews)
    places = ((reviews.ratings - scale[0]) / (scale[1] - scale[0])).astype(np.float32)
    evidence = [model.heads[0](torch.from_numpy(places)[:, None]).nan_to_num()]
    present = [~np.isnan(places)]
    for head, (name, view) in zip(model.heads[1:], views.items(), strict=True):
        verdict, ratios = cross_fit(view, liking(places), reviews.items, _anchors(view, device))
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
    # A photo adds to the preference, but never discredits the rating.
    accusers = [position for position, name in enumerate(model.config.view_names) if name != "image"]
    pairs = (Opinion.from_evidence(stacked[:, accusers].unsqueeze(axis)) for axis in (1, 2))
    conflict = opposition(*pairs).amax((1, 2))
    return model, Judgement(fused.probability[:, 1].numpy(), fused.uncertainty.numpy(), conflict.numpy())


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
    model = ConflictiveModel(config, [stars, *(view.encoder for view in views.values())]).eval()
    model.processor = ConflictiveProcessor(
        {"rating": RatingPreparer({"kind": "rating", "scale": list(scale)})}
        | {name: view.preparer for name, view in views.items()}
    )
    return model


def _anchors(view: View, device: Any) -> np.ndarray | None:
    if view.encoder.spec["kind"] != "text":  # only a pretrained network knows the anchors' words
        return None
    extraction = make_extractor({"text": view}, device)([{"text": text} for text in NEGATIVE + POSITIVE])
    return extraction.views["text"]["features"].numpy().reshape(2, len(NEGATIVE), -1)
