"""``fast=True``: twins of encoders that do less work. The originals are left as they are, to be saved."""

import copy
from collections.abc import Sequence
from typing import TypeVar, cast

import torch
from torch import nn
from transformers import PreTrainedModel

from ..encoders.networks import Encoder
from ..encoders.preparers import Preparer
from ..errors import InputError
from ..extraction import fingerprint
from ..processing import ConflictiveProcessor
from .onednn import arithmetic, reduced
from .towers import VERSION, GlancingVisionTower, QuickTextTower, QuickVisionTower

_Configured = TypeVar("_Configured", Encoder, Preparer)


def speed_up(
    processor: ConflictiveProcessor, encoders: Sequence[Encoder]
) -> tuple[ConflictiveProcessor, list[Encoder]]:
    """Copies of the processor and the encoders, with quick towers in place of SigLIP's.

    Large JPEGs are decoded at a reduced size.
    """
    towers = {"siglip_vision_model": QuickVisionTower, "siglip_text_model": QuickTextTower}
    preparers, quick = dict(processor.preparers), list(encoders)
    for position, (name, encoder) in enumerate(zip(preparers, encoders, strict=True)):
        settings = encoder.spec.get("network", {})
        if settings.get("model_type") not in towers:
            continue
        tower = towers[settings["model_type"]](encoder.network)
        quick[position] = _with_network(encoder, tower, fast=[VERSION, tower.arithmetic])
        if "image_size" in settings:
            preparers[name] = _with_settings(preparers[name], min_side=2 * settings["image_size"])
    if quick == list(encoders):
        raise InputError("Fast mode speeds up SigLIP encoders, and this model has none; leave it off.")
    return ConflictiveProcessor(preparers, processor.context, processor.always_listed), quick


def glancing(quick: Encoder, side: int, registers: Sequence[int]) -> Encoder:
    """A twin of a quick photo encoder that only glances."""
    tower = GlancingVisionTower(cast(QuickVisionTower, quick.network), side, registers)
    return _with_network(quick, tower, glance=[side, registers])


def with_reduced_layers(network: PreTrainedModel) -> PreTrainedModel:
    """A twin of any transformer with `reduced` linear layers, or the network itself where none can run."""
    if not (kind := arithmetic(network.device)):
        return network
    layers = [
        one for one in network.base_model.modules() if isinstance(one, nn.Linear) and one.bias is not None
    ]
    key = fingerprint(nn.ModuleList(layers), VERSION)
    stand_ins = zip(layers, reduced([[layer] for layer in layers], key), strict=True)
    shared = {id(tensor): tensor for tensor in (*network.parameters(), *network.buffers())}
    twin = copy.deepcopy(network, shared | {id(layer): stand_in for layer, stand_in in stand_ins})
    # The stand-ins hold no tensor that a fingerprint would see.
    twin.register_buffer(
        "rounded", torch.tensor([kind if isinstance(kind, int) else -1, *bytes.fromhex(key)])
    )
    return twin


def _with_network(encoder: Encoder, network: nn.Module, **settings: object) -> Encoder:
    twin = _with_settings(encoder, **settings)
    twin._modules = {**encoder._modules, "network": network}
    return twin


def _with_settings(original: _Configured, **settings: object) -> _Configured:
    twin = copy.copy(original)
    twin.spec = original.spec | settings
    return twin
