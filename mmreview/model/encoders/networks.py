"""Encoders turn the tensors of N parts (texts, photos or vectors) into features ``[N, dim]``."""

import inspect
from collections.abc import Callable
from typing import NamedTuple

import torch
import transformers
from torch import Tensor, nn
from transformers import (
    MODEL_FOR_TEXT_ENCODING_MAPPING,
    MODEL_MAPPING,
    AutoConfig,
    PreTrainedConfig,
    PreTrainedModel,
)

from .padding import like_lengths
from .preparers import Spec

_UNSAVED_SETTINGS = ("dtype", "_name_or_path", "id2label", "label2id", "label_names")


class Group(NamedTuple):
    """Features of one sort.

    Attributes:
        alike: Whether they share a unit, so that a larger spread means more.
        weights: How much they count in each of the mixes that a head chooses among.
    """

    dim: int
    alike: bool
    weights: tuple[float, ...]


class Encoder(nn.Module):
    """The contract of every encoder.

    ``Encoder(spec)`` builds the architecture from JSON settings and loads no weights. ``spec`` holds
    the ``kind``, the width ``dim`` of the features and, for a network from the Hub, its ``source``.
    ``forward`` takes what the view's preparer collated, and a part's features don't depend on the batch.
    """

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.spec = spec
        self.dim: int = spec["dim"]

    def frozen(self) -> "Encoder":
        """This encoder, or a twin that remembers its work, for a caller who will change no weights."""
        return self

    @property
    def groups(self) -> list[Group]:
        """If its features are of several sorts, which a head should weigh apart."""
        return []

    @property
    def costly(self) -> "Encoder":
        """The encoder within it whose features are cached, and which other models may share."""
        return self

    def complete(self, features: Tensor, **tensors: Tensor) -> Tensor:
        """Its own features, from those of `costly` and the arguments of ``forward``."""
        return features


def describe_network(network: PreTrainedModel) -> Spec:
    """A transformers model's config as JSON, without its path, its labels or its dtype."""

    def cleaned(settings: Spec) -> Spec:
        return {
            key: cleaned(value) if isinstance(value, dict) else value
            for key, value in settings.items()
            if key not in _UNSAVED_SETTINGS
        }

    return cleaned(network.config.to_dict())


def network_class(config: PreTrainedConfig) -> type[PreTrainedModel]:
    """The bare network for a config. Of a text model that also decodes, such as T5, the encoder."""
    if config.model_type == "siglip_text_model":  # no Auto class knows this tower
        return transformers.SiglipTextModel
    text_encoders = MODEL_FOR_TEXT_ENCODING_MAPPING
    found = (text_encoders if type(config) in text_encoders else MODEL_MAPPING)[type(config)]
    return found[0] if isinstance(found, tuple) else found


def build_network(settings: Spec) -> PreTrainedModel:
    """The architecture that `describe_network` described, with fresh weights."""
    config = AutoConfig.for_model(**settings)
    return network_class(config)._from_config(config, dtype=torch.get_default_dtype())


def without_dense_pooler(network: PreTrainedModel) -> PreTrainedModel:
    """Drop BERT's and ViT's pooling layer, which most checkpoints lack or never trained."""
    pooler = getattr(network, "pooler", None)
    optional = "add_pooling_layer" in inspect.signature(type(network)).parameters
    if optional and pooler is not None and any(isinstance(layer, nn.Linear) for layer in pooler.modules()):
        network.pooler = None
    return network


class FeaturesEncoder(Encoder):
    """Passes ready vectors through."""

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors


def _weighted_mean(states: Tensor, weights: Tensor) -> Tensor:
    return (states * weights).sum(1) / weights.sum(1).clamp_min(1)


# sentence-transformers' modes, over states [W, L, D] and a mask [W, L, 1] that is padded on the right.
POOLINGS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cls": lambda states, mask: states[:, 0],
    "max": lambda states, mask: states.masked_fill(mask == 0, -1e9).amax(1),
    "mean": _weighted_mean,
    "mean_sqrt_len_tokens": lambda states, mask: (states * mask).sum(1) / mask.sum(1).clamp_min(1).sqrt(),
    "weightedmean": lambda states, mask: _weighted_mean(states, mask.cumsum(1) * mask),
    "lasttoken": lambda states, mask: (states * mask * (mask.cumsum(1) == mask.sum(1, keepdim=True))).sum(1),
}


class _Normalize(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return nn.functional.normalize(features, dim=-1)


# What may follow the pooling, by the names that torch.nn gives them.
LAYERS: dict[str, type[nn.Module]] = {
    "Normalize": _Normalize,
    **{name: getattr(nn, name) for name in ("Linear", "Identity", "Tanh", "ReLU", "GELU", "SiLU", "Sigmoid")},
}


class TextEncoder(Encoder):
    """A transformers text model. A long text is read in windows, which count by their length.

    ``spec["pooling"]`` lists the modes whose results are joined: by default ``mean``. ``siglip`` is
    that tower's own pooling. ``spec["layers"]`` lists what follows, each a name and its arguments.
    """

    def __init__(self, spec: Spec, network: PreTrainedModel | None = None) -> None:
        super().__init__(spec)
        self.network = without_dense_pooler(build_network(spec["network"]) if network is None else network)
        self.pooling: list[str] = spec.get("pooling", ["mean"])
        self.layers = nn.Sequential(*(LAYERS[name](*sizes) for name, *sizes in spec.get("layers", [])))

    def forward(self, input_ids: Tensor, attention_mask: Tensor, owners: Tensor) -> Tensor:
        """``input_ids`` and ``attention_mask`` are ``[W, L]``; ``owners`` ``[W]`` numbers their texts."""
        if torch.compiler.is_exporting():  # a loop would fix the number of windows
            windows = self._pool(input_ids, attention_mask)
        else:
            # SigLIP reads its padding.
            read = torch.ones_like(attention_mask) if self.pooling == ["siglip"] else attention_mask
            groups = list(like_lengths(read.sum(1).clamp_min(1), input_ids.is_cpu))
            pooled = [self._pool(input_ids[rows, :end], attention_mask[rows, :end]) for rows, end in groups]
            windows = torch.cat(pooled)[torch.tensor([row for rows, _ in groups for row in rows]).argsort()]
        texts = torch.arange(owners.max().item() + 1, device=owners.device)
        shares = (owners == texts[:, None]) * attention_mask.sum(1).float()
        features = shares / shares.sum(1, keepdim=True).clamp_min(1) @ windows
        return self.layers(features.to(next(self.layers.parameters(), features).dtype))

    def _pool(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        if self.pooling == ["siglip"]:  # it was trained to attend to the padding
            return self.network(input_ids=input_ids).pooler_output.float()
        states = self.network(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state.float()
        return torch.cat(
            [POOLINGS[mode](states, attention_mask[..., None].float()) for mode in self.pooling], 1
        )


class VisionEncoder(Encoder):
    """A transformers or timm vision model, or the vision tower of an image-text model.

    Features are the network's own pooled output. Without one, they are its class token or, for a
    feature map, the mean.
    """

    def __init__(self, spec: Spec, network: PreTrainedModel | None = None) -> None:
        super().__init__(spec)
        self.network = without_dense_pooler(build_network(spec["network"]) if network is None else network)

    def forward(self, pixel_values: Tensor) -> Tensor:
        output = self.network(pixel_values=pixel_values.to(self.network.dtype))
        if getattr(output, "pooler_output", None) is not None:
            return output.pooler_output.flatten(1)
        states = output.last_hidden_state
        return states[:, 0] if states.ndim == 3 else states.mean((2, 3))
