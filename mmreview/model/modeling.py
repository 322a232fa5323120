"""The model: features, evidence, opinions, fusion and conflict for any number of named views."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.utils import ModelOutput

from .configuration import ConflictiveConfig
from .encoders.networks import Encoder
from .evidence.detectors import Finding, Parts, largest, stack_views, worst_conflicts
from .extraction import filled_rows
from .fusion import fuse
from .opinion import Opinion, conflictive_degree
from .registry import DETECTORS, ENCODERS, HEADS, look_up
from .serialization import Serializable

ViewInputs = Mapping[str, Mapping[str, Tensor]]


@dataclass
class ConflictiveOutput(ModelOutput):
    """What the model says of B reviews with V views and K labels, in float32.

    Attributes:
        probabilities: ``[B, K]``, projected from the fused opinion.
        uncertainty: ``[B]``, the fused opinion's uncertainty mass.
        conflict: ``[B]``, the score to rank and flag by.
        conflictive_degree: ``[B]``, ECML's degree, the largest over pairs of views.
        reliability: ``[B]``, ``(1 - uncertainty) * (1 - conflict)``.
        verified: ``[B]``, whether at least two views had something to say.
        evidence: ``[B, V, K]``, each view's evidence; the mean, for several photos.
        present: ``[B, V]``, false for a missing view.
        parts: By view, ``evidence`` and the fields of `Finding` for each part that came in.
        listing: The same for each review's listing, from a model that gives it an opinion. It is fused too.
    """

    probabilities: Tensor
    uncertainty: Tensor | None = None
    conflict: Tensor | None = None
    conflictive_degree: Tensor | None = None
    reliability: Tensor | None = None
    verified: Tensor | None = None
    evidence: Tensor | None = None
    present: Tensor | None = None
    parts: dict[str, dict[str, Tensor]] | None = None
    listing: dict[str, Tensor] | None = None


class ConflictiveModel(Serializable, PreTrainedModel):
    """N named views, each an encoder and an evidential head, and a detector of conflict between them.

    Args:
        config: The views and settings.
        encoders: Ready encoders, in the order of the views. By default they are built from the config.
    """

    config_class = ConflictiveConfig
    main_input_name = "views"
    input_modalities = ("text", "image")
    _keep_in_fp32_modules_strict = ["heads", "detector"]

    def __init__(self, config: ConflictiveConfig, encoders: Sequence[Encoder] | None = None) -> None:
        super().__init__(config)
        if encoders is None:
            encoders = [look_up(ENCODERS, view["encoder"])(view["encoder"]) for view in config.views]
        # Lists, because a ModuleDict refuses such view names as "type" or "a.b".
        self.heads = nn.ModuleList(
            look_up(HEADS, view["head"])(view["head"], view["encoder"]["dim"], config.num_labels).float()
            for view in config.views
        )
        self.detector = look_up(DETECTORS, config.detector)(config.detector).float()
        self.post_init()
        # Added last, so that post_init leaves their weights alone. It would miss their tied weights anyway.
        self.encoders = nn.ModuleList(encoders)
        for prefix, module in self.encoders.named_modules(prefix="encoders"):
            for copy, original in getattr(module, "all_tied_weights_keys", {}).items():
                self.all_tied_weights_keys[f"{prefix}.{copy}"] = f"{prefix}.{original}"

    def _init_weights(self, module: nn.Module) -> None:
        """Each module has initialised itself, and pretrained encoders must keep their weights."""

    def forward(self, views: ViewInputs, size: int) -> ConflictiveOutput:
        """Judge ``size`` reviews.

        Args:
            views: By view name, ``rows`` ``[N]`` (the review of each part, ascending) and either the
                encoder's arguments or ready ``features`` ``[N, dim]``. A view may be left out.
                ``listing`` ``[N]`` marks any parts that describe what is sold.
            size: The number of reviews.
        """
        parts = [
            self._weigh(position, views.get(name)) for position, name in enumerate(self.config.view_names)
        ]
        findings: list[Finding] = self.detector(parts)
        count = len(parts)
        for listing in findings[count:]:  # it has one part a review, without features
            blank = listing.conflict[:, None][:, :0]
            parts.append(Parts(torch.arange(blank.shape[0], device=blank.device), blank, blank))
        parts = [
            view if finding.evidence is None else replace(view, evidence=finding.evidence)
            for view, finding in zip(parts, findings, strict=True)
        ]
        standing = [view[finding.stands] for view, finding in zip(parts, findings, strict=True)]

        evidence, present = stack_views(standing, size)
        fused = Opinion.from_evidence(fuse(evidence, present, rule=self.config.fusion))

        rows = torch.cat([view.rows for view in standing])
        conflict = largest(torch.cat([finding.conflict[finding.stands] for finding in findings]), rows, size)
        speaking = [
            largest((finding.speaks & side).float(), view.rows, size)
            for view, finding in zip(parts, findings, strict=True)
            for side in ([view.own] if view.listing is None else [view.own, view.listing])
        ]
        # Opinions that believe only in something broader than a label can conflict too.
        broad = [
            replace(view, evidence=one.broad)[one.stands]
            for view, one in zip(parts, findings, strict=True)
            if one.broad is not None
        ]
        degrees = torch.stack(
            [torch.cat(worst_conflicts(level, conflictive_degree)) for level in (standing, broad) if level]
        )
        found = [
            {key: tensor for key, tensor in vars(finding).items() if tensor is not None}
            | {"evidence": view.evidence}
            for view, finding in zip(parts, findings, strict=True)
        ]
        return ConflictiveOutput(
            probabilities=fused.probability,
            uncertainty=fused.uncertainty,
            conflict=conflict,
            conflictive_degree=largest(degrees.amax(0), rows, size),
            reliability=(1 - fused.uncertainty) * (1 - conflict),
            verified=torch.stack(speaking).sum(0) >= 2,
            evidence=evidence[:, :count],
            present=present[:, :count],
            parts=dict(zip(self.config.view_names, found, strict=False)),
            listing=found[count] if found[count:] else None,
        )

    def _weigh(self, position: int, inputs: Mapping[str, Tensor] | None) -> Parts:
        """One view's features and evidence."""
        encoder = cast(Encoder, self.encoders[position])
        if inputs is None:
            rows = torch.zeros(0, dtype=torch.long, device=self.device)
            inputs = {"rows": rows, "features": torch.zeros(0, encoder.dim, device=self.device)}
        tensors = dict(inputs)
        rows, listing = tensors.pop("rows"), tensors.pop("listing", None)
        features = (tensors["features"] if "features" in tensors else encoder(**tensors)).float()
        if features.ndim == 3:
            kept = filled_rows(features)
            owners = kept.nonzero()[:, 0]
            rows, features, listing = (
                rows[owners],
                features[kept],
                None if listing is None else listing[owners],
            )
        with torch.autocast(features.device.type, enabled=False):
            return Parts(rows, features, self.heads[position](features), listing)
