"""``fast=True``: SigLIP's towers with less work, for scoring only.

The large matrix products run in 8-bit integers on an x86 CPU and in half precision on a GPU. Photos and
phrases lose similar tokens layer by layer (Bolya et al., "Token Merging", 2023), and large JPEGs are
decoded at a reduced size.
"""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.modeling_outputs import BaseModelOutputWithPooling

from .errors import InputError
from .extraction import fingerprint
from .onednn import input_levels, quantise
from .processing import ConflictiveProcessor

_VERSION = 1  # of the arithmetic here; it is part of the keys of cached weights and features
_MERGED_PHOTO_SHARE = 0.56  # of a photo's tokens, over all layers
_MERGED_TEXT_SHARE = 0.6  # of a phrase's positions, most of which are padding
_TOKENS_AT_ONCE = 1024  # on a CPU; more fall out of its cache


def speed_up(processor: Any, encoders: Sequence[Any]) -> tuple[ConflictiveProcessor, list[Any]]:
    """Copies of the processor and the encoders, with quick towers in place of SigLIP's."""
    towers = {"siglip_vision_model": QuickVisionTower, "siglip_text_model": QuickTextTower}
    preparers, quick = dict(processor.preparers), list(encoders)
    for position, (name, encoder) in enumerate(zip(preparers, encoders, strict=True)):
        settings = encoder.spec.get("network", {})
        if settings.get("model_type") not in towers:
            continue
        tower = towers[settings["model_type"]](encoder.network)
        quick[position] = _with_settings(encoder, fast=[_VERSION, tower.levels])
        quick[position]._modules = {**encoder._modules, "network": tower}
        if "image_size" in settings:
            preparers[name] = _with_settings(preparers[name], min_side=2 * settings["image_size"])
    if quick == list(encoders):
        raise InputError("Fast mode speeds up SigLIP encoders, and this model has none; leave it off.")
    return ConflictiveProcessor(preparers), quick


def _with_settings(original: Any, **settings: Any) -> Any:
    twin = copy.copy(original)
    twin.spec = original.spec | settings
    return twin


def _joined(layers: Sequence[nn.Linear], inputs: Tensor) -> Tensor:
    return torch.cat([layer(inputs) for layer in layers], -1)


class _QuickTower(nn.Module):
    """Stands in for a SigLIP tower, whose weights it leaves as they are."""

    def __init__(self, tower: Any) -> None:
        super().__init__()
        self.tower, self.config, self.device, self.dtype = tower, tower.config, tower.device, tower.dtype
        self.levels = input_levels() if self.device.type == "cpu" else 0
        groups = []
        for layer in tower.encoder.layers:
            attention = layer.self_attn
            groups += [[attention.q_proj, attention.k_proj, attention.v_proj], [attention.out_proj]]
            groups += [[layer.mlp.fc1], [layer.mlp.fc2]]
        linears: Sequence[Callable[[Tensor], Tensor]] = (
            quantise(groups, fingerprint(tower.encoder, _VERSION))
            if self.levels
            else [partial(_joined, group) for group in groups]
        )
        self.blocks = [(layer, *linears[4 * i : 4 * i + 4]) for i, layer in enumerate(tower.encoder.layers)]

    def _run(self, inputs: Tensor, tokens: int) -> BaseModelOutputWithPooling:
        on_cpu = self.device.type == "cpu"
        batches = inputs.split(max(1, _TOKENS_AT_ONCE // tokens)) if on_cpu else [inputs]
        with torch.autocast(self.device.type, torch.float16, enabled=not on_cpu):
            return BaseModelOutputWithPooling(
                pooler_output=torch.cat([self._pool(batch) for batch in batches])
            )

    def _pool(self, inputs: Tensor) -> Tensor:
        raise NotImplementedError

    def _attend(self, block: Any, states: Tensor, sizes: Tensor, start: int = 0) -> tuple[Tensor, Tensor]:
        """The states from position ``start`` on after attention, and the keys of all positions."""
        layer, project, mix, _, _ = block
        heads = project(layer.layer_norm1(states)).unflatten(-1, (3, self.config.num_attention_heads, -1))
        queries, keys, values = heads.permute(2, 0, 3, 1, 4)
        bias = sizes.log()[:, None, None]  # a merged token counts for all that it stands for
        attended = functional.scaled_dot_product_attention(queries[:, :, start:], keys, values, bias)
        return states[:, start:] + mix(attended.transpose(1, 2).flatten(2)), heads[:, :, 1].flatten(2)

    def _feed_forward(self, block: Any, states: Tensor) -> Tensor:
        layer, _, _, widen, narrow = block
        return states + narrow(layer.mlp.activation_fn(widen(layer.layer_norm2(states))))


class QuickTextTower(_QuickTower):
    def forward(self, input_ids: Tensor) -> BaseModelOutputWithPooling:
        return self._run(input_ids, input_ids.shape[1])

    def _pool(self, inputs: Tensor) -> Tensor:
        states = self.tower.embeddings(input_ids=inputs)
        sizes = torch.ones_like(states[..., 0])
        count = int(states.shape[1] * _MERGED_TEXT_SHARE / len(self.blocks))
        for block in self.blocks[:-1]:
            states, keys = self._attend(block, states, sizes)
            # The last position is the one that is read, so it stays as it is.
            merged, weights = merge_tokens(states[:, :-1], sizes[:, :-1], keys[:, :-1], count)
            states, sizes = torch.cat([merged, states[:, -1:]], 1), torch.cat([weights, sizes[:, -1:]], 1)
            states = self._feed_forward(block, states)
        last = self.blocks[-1]
        states = self._feed_forward(last, self._attend(last, states, sizes, -1)[0])
        return self.tower.head(self.tower.final_layer_norm(states[:, -1]))


class QuickVisionTower(_QuickTower):
    def forward(self, pixel_values: Tensor) -> BaseModelOutputWithPooling:
        return self._run(pixel_values, self.tower.embeddings.num_patches)

    def _pool(self, inputs: Tensor) -> Tensor:
        states = self.tower.embeddings(inputs).contiguous()
        sizes = torch.ones_like(states[..., 0])  # how many patches each token stands for
        count = int(states.shape[1] * _MERGED_PHOTO_SHARE / len(self.blocks))
        for block in self.blocks:
            states, keys = self._attend(block, states, sizes)
            states, sizes = merge_tokens(states, sizes, keys, count)
            states = self._feed_forward(block, states)
        states, head = self.tower.post_layernorm(states), self.tower.head
        probe = head.probe.expand(len(states), -1, -1)
        pooled = head.attention(probe, states, states, key_padding_mask=sizes.log(), need_weights=False)[0]
        return (pooled + head.mlp(head.layernorm(pooled)))[:, 0]


def merge_tokens(states: Tensor, sizes: Tensor, keys: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Average ``count`` even tokens into the odd ones whose keys are most like theirs.

    ``states`` and ``keys`` are ``[N, T, D]`` and ``sizes`` ``[N, T]``; ``T - count`` tokens come back.
    """
    keys = functional.normalize(keys, dim=-1)
    likeness, partner = (keys[:, ::2] @ keys[:, 1::2].mT).max(-1)
    order = likeness.argsort(dim=-1, descending=True, stable=True)
    sums = torch.cat([states * sizes[..., None], sizes[..., None]], -1)
    even = sums[:, ::2].take_along_dim(order[..., None], 1)
    targets = partner.gather(1, order[:, :count])[..., None].expand(-1, -1, sums.shape[-1])
    sums = torch.cat([even[:, count:], sums[:, 1::2].scatter_add(1, targets, even[:, :count])], 1)
    return sums[..., :-1] / sums[..., -1:], sums[..., -1]
