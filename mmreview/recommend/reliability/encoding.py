"""The encoders that read titles and texts."""

from collections.abc import Iterable

from mmreview.checks.models import Models
from mmreview.model.encoders.networks import Encoder
from mmreview.model.encoders.preparers import Preparer, TextPreparer
from mmreview.model.encoders.pretrained import encoder_modalities, load_encoder
from mmreview.model.errors import InputError
from mmreview.model.stars import TextEndsPreparer

_WORDS_AT_EACH_END = 48


def text_modality(name: str | None) -> str:
    """What the title and text columns hold for this encoder: ``text`` or ``vector``."""
    readable = ("text",) if name is None else encoder_modalities(name)
    if readable == ("image",):
        raise InputError(f"The encoder {name} reads images; name a text encoder, or `features`.")
    return readable[0]


def load_text_encoder(name: str | None, values: Iterable[object], models: Models) -> tuple[Encoder, Preparer]:
    """The encoder and preparer of one view, whose ``values`` are read by ``doc2vec`` and ``features``.

    The default is the one that the checks share, so that a text is encoded once.
    """
    if name is None:
        return models.text_reader().encoders["text"], models.text_reader().processor.preparers["text"]
    encoder, preparer = load_encoder(name, modality=text_modality(name), values=values, dtype=models.dtype)
    if isinstance(preparer, TextPreparer):
        reading = {**preparer.spec, "kind": "text-ends", "words": _WORDS_AT_EACH_END}
        preparer = TextEndsPreparer(reading, preparer.tokenizer)
    return encoder, preparer
