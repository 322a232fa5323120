"""Twins of encoders that do less work. The originals are left as they are, to be saved."""

import contextlib
import copy
from collections.abc import Sequence

from torch import nn

from ..encoders.networks import Encoder
from ..encoders.preparers import Spec
from ..extraction import Extractor
from ..processing import ConflictiveProcessor
from .onednn import arithmetic, has_bfloat16, reduced
from .towers import VERSION, GlancingVisionTower, QuickTextTower


def first_look(full: Extractor, encoders: Sequence[Encoder], glance: Spec) -> Extractor:
    """A twin of the zero-shot model's extractor, with quick towers in place of SigLIP's.

    Large JPEGs are decoded at a reduced size.

    Args:
        glance: The arguments of `GlancingVisionTower`.
    """
    (text, photos), processor = encoders, full.processor
    seeing = GlancingVisionTower(photos.network, **glance)
    quick = [_with_network(text, QuickTextTower(text.network)), _with_network(photos, seeing)]
    smaller = copy.copy(processor.preparers["image"])
    smaller.spec = smaller.spec | {"min_side": 2 * seeing.config.image_size}
    preparers = {**processor.preparers, "image": smaller}
    processor = ConflictiveProcessor(preparers, processor.context, processor.always_listed)
    return _twin(full, processor, quick, [seeing.arithmetic, glance])


def with_reduced_layers(full: Extractor) -> Extractor:
    """A twin of the extractor of one text view in bfloat16 or 8 bits, or itself where neither is quicker.

    A sentence encoder's layers are narrow, so 8 bits are no quicker than bfloat16, and less exact.
    """
    kind = "bfloat16" if full.device.type == "cpu" and has_bfloat16() else arithmetic(full.device)
    if not kind:
        return full
    [encoder] = full.encoders.values()
    quick = (_in_bfloat16 if kind == "bfloat16" else _in_8_bits)(encoder.get_submodule("network"))
    twin = _twin(full, full.processor, [_with_network(encoder, quick)], kind)
    twin.mode = contextlib.nullcontext
    return twin


def _twin(
    full: Extractor, processor: ConflictiveProcessor, encoders: Sequence[Encoder], how: object
) -> Extractor:
    """It shares the tokenizers and their lock, and its features are kept apart by ``how`` they are made."""
    twin = Extractor(processor, encoders, full.device)
    twin.lock, twin.batch_size = full.lock, 2 * full.batch_size
    twin.fingerprints = {name: ascii([own, VERSION, how]) for name, own in full.fingerprints.items()}
    return twin


def _in_bfloat16(network: nn.Module) -> nn.Module:
    """Its tables, which are most of it, are shared and rounded as they are read."""
    tables = {id(one.weight): one.weight for one in network.modules() if isinstance(one, nn.Embedding)}
    rounded = {
        id(one): nn.Parameter(one.bfloat16(), False) for one in network.parameters() if id(one) not in tables
    }
    twin = copy.deepcopy(network, tables | rounded)
    for table in twin.modules():
        if isinstance(table, nn.Embedding):
            table.register_forward_hook(lambda _, __, rows: rows.bfloat16())
    return twin


def _in_8_bits(network: nn.Module) -> nn.Module:
    layers = (one for one in network.modules() if isinstance(one, nn.Linear) and one.bias is not None)
    shared = {id(tensor): tensor for tensor in (*network.parameters(), *network.buffers())}
    return copy.deepcopy(network, shared | {id(layer): reduced([layer]) for layer in layers})


def _with_network(encoder: Encoder, network: nn.Module) -> Encoder:
    twin = copy.copy(encoder)
    twin._modules = {**encoder._modules, "network": network}
    return twin
