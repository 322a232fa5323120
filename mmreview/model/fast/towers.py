"""SigLIP's towers with less work, for a first look.

The large matrix products run in 8 bits or bfloat16 on an x86 CPU and in half precision on a GPU. Texts
lose similar tokens layer by layer (after Bolya et al., "Token Merging", 2023).
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutputWithPooling
from transformers.models.siglip.modeling_siglip import SiglipEncoderLayer

from .onednn import arithmetic, reduced

VERSION = 2  # of the arithmetic here; it is part of the keys of cached features
# The shares of a text's positions that are left after the first layer, and before the last.
_KEPT_OF_A_PHRASE, _KEPT_OF_A_PASSAGE = (0.6, 0.34), (0.84, 0.3)
_PADDING_OF_A_PHRASE = 0.75
_TOKENS_AT_ONCE = 1024  # on a CPU; more fall out of its cache

_Linear = Callable[[Tensor], Tensor]
_Block = tuple[SiglipEncoderLayer, _Linear, _Linear, _Linear, _Linear]


def _joined(layers: Sequence[nn.Linear], inputs: Tensor) -> Tensor:
    return torch.cat([layer(inputs) for layer in layers], -1)


class _QuickTower(nn.Module):
    """Stands in for a SigLIP tower, whose weights it leaves as they are."""

    def __init__(self, tower: PreTrainedModel) -> None:
        super().__init__()
        self.tower, self.config, self.device, self.dtype = tower, tower.config, tower.device, tower.dtype
        self.arithmetic = arithmetic(self.device)
        narrows = self.arithmetic == "bfloat16" and self.dtype == torch.float32
        # Of the values inside a block. The states that pass between blocks keep the tower's precision.
        self.inner = torch.bfloat16 if narrows else self.dtype
        groups = []
        for layer in tower.encoder.layers:
            attention = layer.self_attn
            groups += [[attention.q_proj, attention.k_proj, attention.v_proj], [attention.out_proj]]
            groups += [[layer.mlp.fc1], [layer.mlp.fc2]]
        linears: list[_Linear] = [
            reduced(one) if self.arithmetic else partial(_joined, one) for one in groups
        ]
        self.blocks: list[_Block] = list(
            zip(tower.encoder.layers, linears[::4], linears[1::4], linears[2::4], linears[3::4], strict=True)
        )

    def run(
        self, pool: Callable[[Tensor], Tensor], inputs: Tensor, tokens: int
    ) -> BaseModelOutputWithPooling:
        """``pool`` over the inputs, which have so many ``tokens`` each."""
        on_cpu = self.device.type == "cpu"
        batches = inputs.split(max(1, _TOKENS_AT_ONCE // tokens)) if on_cpu else [inputs]
        with torch.autocast(self.device.type, torch.float16, enabled=not on_cpu):
            return BaseModelOutputWithPooling(pooler_output=torch.cat([pool(batch) for batch in batches]))

    def _attend(self, block: _Block, states: Tensor, sizes: Tensor | None = None, start: int = 0) -> Tensor:
        """The states from position ``start`` on after attention. A merged token counts by its ``sizes``."""
        layer, project, mix, _, _ = block
        projected = project(layer.layer_norm1(states).to(self.inner))
        heads = projected.unflatten(-1, (3, self.config.num_attention_heads, -1))
        queries, keys, values = heads.permute(2, 0, 3, 1, 4)
        bias = None if sizes is None else sizes.log()[:, None, None]
        attended = functional.scaled_dot_product_attention(queries[:, :, start:], keys, values, bias)
        return states[:, start:] + mix(attended.transpose(1, 2).flatten(2))

    def _feed_forward(self, block: _Block, states: Tensor) -> Tensor:
        layer, _, _, widen, narrow = block
        # torch's exact GELU is twice as fast as its approximation by tanh, which SigLIP was trained with.
        activation = functional.gelu if "gelu" in self.config.hidden_act else layer.mlp.activation_fn
        return states + narrow(activation(widen(layer.layer_norm2(states).to(self.inner))))


class QuickTextTower(_QuickTower):
    def forward(self, input_ids: Tensor) -> BaseModelOutputWithPooling:
        is_phrase = (input_ids == input_ids[:, -1:]).float().mean(1) > _PADDING_OF_A_PHRASE
        pooled = torch.zeros(len(input_ids), self.tower.head.out_features, device=self.device)
        for rows, shares in ((is_phrase, _KEPT_OF_A_PHRASE), (~is_phrase, _KEPT_OF_A_PASSAGE)):
            if rows.any():
                kept = (torch.linspace(*shares, len(self.blocks) - 1) * input_ids.shape[1]).round().int()
                pool = partial(self._pool, kept.tolist())
                pooled[rows] = self.run(pool, input_ids[rows], input_ids.shape[1]).pooler_output.float()
        return BaseModelOutputWithPooling(pooler_output=pooled)

    def _pool(self, kept: list[int], inputs: Tensor) -> Tensor:
        states = self.tower.embeddings(input_ids=inputs)
        sizes = torch.ones_like(states[..., 0])
        for (block, following), count in zip(pairwise(self.blocks), kept, strict=True):
            states = self._feed_forward(block, self._attend(block, states, sizes))
            # The last position is the one that is read, so it stays as it is.
            others, keys = states[:, :-1], following[0].layer_norm1(states[:, :-1])
            merged, weights = merge_tokens(others, sizes[:, :-1], keys, states.shape[1] - count)
            states, sizes = torch.cat([merged, states[:, -1:]], 1), torch.cat([weights, sizes[:, -1:]], 1)
        last = self.blocks[-1]
        states = self._feed_forward(last, self._attend(last, states, sizes, -1))
        return self.tower.head(self.tower.final_layer_norm(states[:, -1]))


class GlancingVisionTower(_QuickTower):
    """Sees a photo shrunk to ``side`` by ``side`` patches, which take the middle positions of the grid.

    The tower keeps its working state at a few fixed positions, its ``registers`` (Darcet et al., "Vision
    Transformers Need Registers", 2024). Those are added as blank patches. Without them, or with positions
    interpolated, the embedding is of little use.
    """

    def __init__(self, tower: PreTrainedModel, side: int, registers: Sequence[int]) -> None:
        super().__init__(tower)
        self.side, self.registers = side, list(registers)

    def forward(self, pixel_values: Tensor) -> BaseModelOutputWithPooling:
        embeddings = self.tower.embeddings
        positions, full = embeddings.position_embedding.weight, math.isqrt(embeddings.num_patches)
        middle = slice((full - self.side) // 2, (full + self.side) // 2)
        pixels = self.side * embeddings.patch_size
        small = functional.interpolate(pixel_values.float(), pixels, mode="bicubic", antialias=True)
        patches = embeddings.patch_embedding(small.to(self.dtype)).flatten(2).mT
        patches = patches + positions.unflatten(0, (full, full))[middle, middle].flatten(0, 1)
        blanks = embeddings.patch_embedding.bias + positions[self.registers]
        states = torch.cat([blanks.expand(len(patches), -1, -1), patches], 1)
        return self.run(self._pool, states, states.shape[1])

    def _pool(self, states: Tensor) -> Tensor:
        for block in self.blocks:
            states = self._feed_forward(block, self._attend(block, states))
        return self.tower.head(self.tower.post_layernorm(states))


def merge_tokens(states: Tensor, sizes: Tensor, keys: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Average the ``count`` tokens whose keys are most like an earlier one's into the nearest that stay.

    ``states`` and ``keys`` are ``[N, T, D]`` and ``sizes`` ``[N, T]``; ``T - count`` tokens come back.
    """
    if not count:
        return states, sizes
    keys = functional.normalize(keys.to(states.dtype), dim=-1)
    likeness = keys @ keys.mT
    kept = (likeness + 2).tril(-1).amax(-1).argsort(stable=True)[:, :-count]
    likeness.diagonal(dim1=1, dim2=2).fill_(2)  # so that no token which stays is left empty
    nearest = likeness.take_along_dim(kept[:, None], 2).argmax(-1)
    shares = functional.one_hot(nearest, kept.shape[1]).mT * sizes[:, None]
    return shares / shares.sum(-1, keepdim=True) @ states, shares.sum(-1)
