"""A small network on the sentence encoder's token states, which marks the opinions of a sentence.

An opinion is marked by its target, such as "battery", or without one by the words that carry it, such as
"runs small". Each has a side and a subject.
"""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from mmreview.checks.models import Models
from mmreview.model.encoders.networks import TextEncoder
from mmreview.model.encoders.preparers import TextPreparer
from mmreview.model.fast.onednn import WideLinears

WEIGHTS = Path(__file__).with_name("tagger.safetensors")
OUTSIDE, TARGET, IN_TARGET, WORDS, IN_WORDS = TAGS = range(5)
PRAISE, COMPLAINT, NEUTRAL = SIDES = range(3)
# Two subjects that are no topics: the item as a whole, and a target that is a subject of its own.
OVERALL, ITSELF = "overall", "*"
LAYERS, WIDTH = (4, 8, 12), 384  # of the encoder
_BATCH = 64


class Tokens(NamedTuple):
    """A sentence's ``[L, 2]`` offsets in characters, and the encoder's ``[L, width]`` states."""

    offsets: np.ndarray
    states: Tensor


class Tagger(nn.Module):
    """``subjects`` has the names of each subject, the usual one first. The first subject is `OVERALL`."""

    def __init__(self, subjects: Sequence[Sequence[str]], size: int = 256) -> None:
        super().__init__()
        self.subjects = subjects
        self.narrow = nn.Sequential(nn.Dropout(0.2), nn.Linear(len(LAYERS) * WIDTH, size), nn.GELU())
        self.around = nn.LSTM(size, size // 2, batch_first=True, bidirectional=True)
        self.out = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * size, len(TAGS) + len(SIDES) + len(subjects)))
        # What the sentence alone can't tell: the logits that a box and the stars add to each side, and
        # that the root of a target's share of the listing's name adds to `OVERALL`.
        self.context = nn.Parameter(torch.zeros(3, len(SIDES)))
        self.in_name = nn.Parameter(torch.zeros(()))

    def forward(self, states: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        """From ``[N, L, width]``, each token's logits of its tag, its side and its subject."""
        own = self.narrow(states)
        packed = pack_padded_sequence(own, lengths, batch_first=True, enforce_sorted=False)
        around, _ = pad_packed_sequence(self.around(packed)[0], batch_first=True)
        return self.out(torch.cat([own, around], -1)).split([len(TAGS), len(SIDES), len(self.subjects)], -1)


@cache
def shipped() -> Tagger:
    with safe_open(WEIGHTS, "pt") as file:
        tagger = Tagger(json.loads(file.metadata()["subjects"]))
    tagger.load_state_dict(load_file(WEIGHTS))
    return tagger.eval().requires_grad_(False)


def own_encoder(models: Models) -> Models:
    """The tagger was fitted on the default encoder, and so reads with that whatever the audit used."""
    return models if models.is_default("text") else models.varied(text_model=None)


def read_tokens(sentences: Sequence[str], models: Models) -> Iterator[Tokens]:
    """In batches, so sentences of like length should be neighbours."""
    extractor = models.text_reader()
    tokenizer = cast(TextPreparer, extractor.processor.preparers["text"]).tokenizer
    network = cast(TextEncoder, extractor.encoders["text"]).network
    for start in range(0, len(sentences), _BATCH):
        with extractor.lock, torch.no_grad(), WideLinears():
            batch = tokenizer(
                list(sentences[start : start + _BATCH]),
                padding=True,
                truncation=True,
                max_length=network.config.max_position_embeddings,
                return_offsets_mapping=True,
                return_tensors="pt",
            )
            offsets = batch.pop("offset_mapping").numpy()
            layers = network(**batch.to(extractor.device), output_hidden_states=True).hidden_states
        states = torch.cat([layers[number] for number in LAYERS], -1).cpu()
        for row, length in enumerate(batch["attention_mask"].sum(1).tolist()):
            yield Tokens(offsets[row, :length], states[row, :length])
