"""Paragraph vectors (PV-DBOW; Le and Mikolov, 2014), learnt from the user's own texts.

gensim learns the words' output vectors. A text's vector is the one that best predicts its words from
them. gensim looks for it with random samples; here, fixed steps on the same objective do, so that
a text always gets the same vector and a saved model needs no gensim.
"""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import regex
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..errors import checked_text
from ..scripts import KANA_AND_HAN_BLOCKS, SOUTHEAST_ASIAN
from .networks import Encoder
from .preparers import Preparer, Spec

NEGATIVES = 5
NOISE_WORDS = 256
_STEPS = 20
_MOMENTUM = 0.8
_LETTERS = re.compile(rf"[{KANA_AND_HAN_BLOCKS}]|[^\W{KANA_AND_HAN_BLOCKS}]+")
_SCRIPTS = rf"[{KANA_AND_HAN_BLOCKS}{SOUTHEAST_ASIAN}]"  # where each character counts as a word
_WORD = regex.compile(rf"(?V1)[\w&&{_SCRIPTS}]\p{{M}}*|[\w--{_SCRIPTS}--\p{{M}}][\w--{_SCRIPTS}]*")


class WordsPreparer(Preparer[str, Tensor]):
    """A text as the counts of its known words. A text without any is a missing view."""

    parts_per_step = 8

    def __init__(self, spec: Spec, vocabulary: Sequence[str]) -> None:
        super().__init__(spec)
        self.ids = {word: index for index, word in enumerate(vocabulary)}

    @staticmethod
    def words(text: str) -> list[str]:
        return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())

    @classmethod
    def from_folder(cls, spec: Spec, folder: Path) -> Preparer:
        return cls(spec, json.loads((folder / "vocabulary.json").read_bytes()))

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        (folder / "vocabulary.json").write_text(json.dumps(list(self.ids)), encoding="utf-8")

    def split(self, value: object) -> list[str]:
        text = checked_text(value)
        return [text] if any(word in self.ids for word in self.words(text)) else []

    def digest(self, part: str) -> bytes:
        return part.encode()

    def read(self, part: str) -> Tensor:
        return torch.tensor(
            list(Counter(self.ids[word] for word in self.words(part) if word in self.ids).items())
        )

    def collate(self, parts: Sequence[Tensor]) -> dict[str, Tensor]:
        words, counts = pad_sequence(list(parts), batch_first=True).unbind(-1)
        return {"words": words, "counts": counts.float()}


class LetterRunsPreparer(WordsPreparer):
    """For models of the kind ``words``, whose vocabulary was cut at every vowel sign and combining accent."""

    @staticmethod
    def words(text: str) -> list[str]:
        return _LETTERS.findall(text.casefold())


class Doc2VecEncoder(Encoder):
    """Infers paragraph vectors from the output vectors of ``spec["words"]`` words."""

    vectors: Tensor
    noise: Tensor

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.register_buffer("vectors", torch.zeros(spec["words"], self.dim))
        self.register_buffer("noise", torch.zeros(NOISE_WORDS, dtype=torch.long))

    def forward(self, words: Tensor, counts: Tensor) -> Tensor:
        """``words`` ``[N, L]`` are each text's distinct word ids, and ``counts`` is 0 for padding."""
        seen, noise = self.vectors[words].float(), self.vectors[self.noise].float()
        shares = counts / counts.sum(1, keepdim=True)
        # The loss's curvature is below a quarter of this, so that no step can overshoot.
        scale = (shares * seen.square().sum(2)).sum(1, keepdim=True) + NEGATIVES * noise.square().sum(
            1
        ).mean()
        rate = 4 / scale.clamp_min(1e-6)
        paragraph = velocity = torch.zeros_like(seen[:, 0])
        for _ in range(_STEPS):
            misses = shares[:, None] * torch.sigmoid(-paragraph[:, None] @ seen.mT)
            push = torch.sigmoid(paragraph @ noise.T) @ noise * (NEGATIVES / NOISE_WORDS)
            velocity = _MOMENTUM * velocity + rate * ((misses @ seen)[:, 0] - push)
            paragraph = paragraph + velocity
        return paragraph
