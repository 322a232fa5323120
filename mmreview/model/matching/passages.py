"""The default text view: the whole text in passages that fit SigLIP, beside the phrases that it names."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from ..encoders.preparers import Pieces
from ..errors import checked_text
from .mentions import TAG_FEATURES, MentionEncoder, SentencePreparer
from .sentences import clean_text, detach_particles, split_sentences

_PASSAGE_END = "\n"  # which no sentence has
_TOKENS = {"add_special_tokens": False, "split_special_tokens": True}


@dataclass(frozen=True)
class Triage:
    """What decides whether a review is read further, each ``[B]``.

    Attributes:
        meal: How far both the text may be of a meal and a photo shows one.
    """

    conflict: Tensor
    meal: Tensor
    has_photo: Tensor


def is_passage(features: Tensor) -> Tensor:
    """``[N]``: true for a passage's row, which has an embedding and no tags."""
    return features[:, TAG_FEATURES:].any(-1) & ~features[:, :TAG_FEATURES].any(-1)


def skimmed(pieces: Pieces) -> Pieces:
    """Of a text that `PassagePreparer` split: its first passage, and a sentence for its opinion to rest on.

    Of a long text, that is the cheapest.
    """
    count = sum(not piece.endswith(_PASSAGE_END) for _, piece in pieces)
    sentences, passages = pieces[:count], pieces[count:]
    if len(passages) > 1:
        sentences.sort(key=lambda piece: len(piece[1]))
    return sentences[:1] + passages[:1]


class PassagePreparer(SentencePreparer):
    """A clean text twice over: its sentences, and equal passages of at most ``spec["length"]`` tokens."""

    def split(self, value: object) -> list[str]:
        text = clean_text(checked_text(value))
        return [*split_sentences(text), *self._passages(" ".join(text.lower().split()))]

    def _passages(self, text: str) -> list[str]:
        offsets = self.tokenizers["tower"](text, return_offsets_mapping=True, **_TOKENS)["offset_mapping"]
        count = -(-len(offsets) // self.spec["length"])
        starts = [offsets[len(offsets) * number // count][0] for number in range(count)]
        return [text[start:end].strip() + _PASSAGE_END for start, end in pairwise([*starts, len(text)])]

    def read(self, part: str) -> str:
        return part if part.endswith(_PASSAGE_END) else detach_particles(part)

    def collate(self, parts: Sequence[str]) -> dict[str, Tensor]:
        whole = [part.endswith(_PASSAGE_END) for part in parts]
        passages = self.tokenizers["tower"](
            [part.strip() if passage else "." for part, passage in zip(parts, whole, strict=True)],
            padding=True,
            padding_side="right",
            return_attention_mask=True,
            return_tensors="pt",
            **_TOKENS,
        )
        sentences = ["." if passage else part for part, passage in zip(parts, whole, strict=True)]
        return super().collate(sentences) | {
            "passage_ids": passages["input_ids"],
            "passage_lengths": passages["attention_mask"].sum(1) * torch.tensor(whole),
        }


class PassageEncoder(MentionEncoder):
    """Gives a sentence the rows of its mentions, and a passage one row with its embedding and no tags."""

    def forward(self, passage_ids: Tensor, passage_lengths: Tensor, **sentences: Tensor) -> Tensor:  # type: ignore[override]
        features = super().forward(**sentences)
        whole = passage_lengths > 0
        if whole.any():
            tokens = zip(passage_ids[whole].tolist(), passage_lengths[whole].tolist(), strict=True)
            embeddings = self.embed([tuple(ids[:length]) for ids, length in tokens], prompted=False)
            features[whole] = 0
            features[whole, 0, TAG_FEATURES:] = embeddings.to(features.device)
        return features
