"""The encoders that read titles and texts for their verdict."""

from collections.abc import Iterable
from typing import Any

from mmreview.model.encoders import Encoder, describe_network
from mmreview.model.errors import InputError
from mmreview.model.preparers import Preparer, TextPreparer
from mmreview.model.pretrained import encoder_modalities, load_encoder
from mmreview.model.stars import TextEndsPreparer

DEFAULT_ENCODER = "intfloat/e5-small-v2"
# The default's last four layers specialise in retrieval: they cost time and tell less about sentiment.
_DEFAULT_LAYERS = 8
_WORDS_AT_EACH_END = 48


def text_modality(name: str | None) -> str:
    """What the title and text columns hold for this encoder: ``text`` or ``vector``."""
    readable = ("text",) if name is None else encoder_modalities(name)
    if readable == ("image",):
        raise InputError(f"The encoder {name} reads images; name a text encoder, or `features`.")
    return readable[0]


def load_text_encoder(name: str | None, values: Iterable[Any], dtype: str | None) -> tuple[Encoder, Preparer]:
    """The encoder and preparer of one view, whose ``values`` are read by ``doc2vec`` and ``features``."""
    encoder, preparer = load_encoder(
        name or DEFAULT_ENCODER, modality=text_modality(name), values=values, dtype=dtype
    )
    if name is None:
        network: Any = encoder.network
        del network.encoder.layer[_DEFAULT_LAYERS:]
        network.config.num_hidden_layers = _DEFAULT_LAYERS
        encoder.spec["network"] = describe_network(network)
    if isinstance(preparer, TextPreparer):
        reading = {**preparer.spec, "kind": "text-ends", "words": _WORDS_AT_EACH_END}
        preparer = TextEndsPreparer(reading, preparer.tokenizer)
    return encoder, preparer
