"""Encoders turn the tensors of N parts (texts, photos or vectors) into features ``[N, dim]``."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, SiglipTextModel


class Encoder(nn.Module):
    """The contract of every encoder.

    ``Encoder(spec)`` builds the architecture from JSON settings and loads no weights. ``spec`` holds
    the ``kind``, the width ``dim`` of the features and, for a pretrained network, its ``source``.
    ``forward`` takes what the view's preparer collated, and a part's features don't depend on the batch.
    """

    def __init__(self, spec: dict[str, Any]) -> None:
        super().__init__()
        self.spec = spec
        self.dim: int = spec["dim"]


def describe_network(network: Any) -> dict[str, Any]:
    """A transformers model's config as JSON. The dtype is left out, so that the caller's applies."""
    settings = network.config.to_dict()
    for key in ("dtype", "_name_or_path", "id2label", "label2id"):
        settings.pop(key, None)
    return settings


def build_network(settings: dict[str, Any]) -> Any:
    """The architecture that `describe_network` described, with fresh weights."""
    config = AutoConfig.for_model(**settings)
    if config.model_type == "siglip_text_model":  # AutoModel doesn't know this tower
        return SiglipTextModel(config)
    return AutoModel.from_config(config, dtype=torch.get_default_dtype())


class FeaturesEncoder(Encoder):
    """Passes ready vectors through."""

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors


class TextEncoder(Encoder):
    """A transformers text model. A long text is read in windows, whose features are averaged."""

    def __init__(self, spec: dict[str, Any], network: Any = None) -> None:
        super().__init__(spec)
        self.network = build_network(spec["network"]) if network is None else network

    def forward(self, input_ids: Tensor, attention_mask: Tensor, owners: Tensor) -> Tensor:
        """``input_ids`` and ``attention_mask`` are ``[W, L]``; ``owners`` ``[W]`` names each window's text."""
        states = self.network(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state.float()
        sums = (states * attention_mask[..., None]).sum(1)
        shares = (owners == owners.unique()[:, None]).float()
        return shares @ sums / (shares @ attention_mask.sum(1, keepdim=True).float())


class VisionEncoder(Encoder):
    """A transformers vision model or the vision tower of an image-text model."""

    def __init__(self, spec: dict[str, Any], network: Any = None) -> None:
        super().__init__(spec)
        self.network = build_network(spec["network"]) if network is None else network

    def forward(self, pixel_values: Tensor) -> Tensor:
        return self.network(pixel_values=pixel_values.to(self.network.dtype)).pooler_output.flatten(1)
