"""Twins of encoders that do less work. The originals are left as they are, to be saved."""

import copy
from collections.abc import Sequence
from typing import TypeVar

from torch import nn

from ..encoders.networks import Encoder
from ..encoders.preparers import Preparer, Spec
from ..extraction import Extractor
from ..processing import ConflictiveProcessor
from .onednn import arithmetic, reduced
from .towers import VERSION, GlancingVisionTower, QuickTextTower, QuickVisionTower

_Configured = TypeVar("_Configured", Encoder, Preparer)


def first_look(full: Extractor, encoders: Sequence[Encoder], glance: Spec | None) -> Extractor:
    """A twin of the zero-shot model's extractor, with quick towers in place of SigLIP's.

    Large JPEGs are decoded at a reduced size.

    Args:
        glance: The arguments of `GlancingVisionTower`, if they are known for this checkpoint.
    """
    (text, photos), processor = encoders, full.processor
    reading, seeing = QuickTextTower(text.network), QuickVisionTower(photos.network)
    settings = {"fast": [VERSION, reading.arithmetic, glance]}
    quick = [
        _with_network(text, reading, **settings),
        _with_network(photos, GlancingVisionTower(seeing, **glance) if glance else seeing, **settings),
    ]
    smaller = _with_settings(processor.preparers["image"], min_side=2 * seeing.config.image_size)
    preparers = {**processor.preparers, "image": smaller}
    twin = Extractor(
        ConflictiveProcessor(preparers, processor.context, processor.always_listed), quick, full.device
    )
    twin.lock, twin.batch_size = full.lock, 2 * full.batch_size
    return twin


def with_reduced_layers(full: Extractor) -> Extractor:
    """A twin of the extractor of one text view with `reduced` layers, or itself where none can run."""
    if not (kind := arithmetic(full.device)):
        return full
    [encoder] = full.encoders.values()
    network = encoder.network
    layers = (one for one in network.modules() if isinstance(one, nn.Linear) and one.bias is not None)
    shared = {id(tensor): tensor for tensor in (*network.parameters(), *network.buffers())}
    quick = copy.deepcopy(network, shared | {id(layer): reduced([layer]) for layer in layers})
    # The stand-ins hold no tensor that a fingerprint would see.
    twin = Extractor(
        full.processor, [_with_network(encoder, quick, fast=[VERSION, kind, full.fingerprints])], full.device
    )
    twin.lock = full.lock
    return twin


def _with_network(encoder: Encoder, network: nn.Module, **settings: object) -> Encoder:
    twin = _with_settings(encoder, **settings)
    twin._modules = {**encoder._modules, "network": network}
    return twin


def _with_settings(original: _Configured, **settings: object) -> _Configured:
    twin = copy.copy(original)
    twin.spec = original.spec | settings
    return twin
