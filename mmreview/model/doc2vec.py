"""Paragraph vectors (PV-DBOW; Le and Mikolov, 2014), learnt from the user's own texts.

gensim learns the words' output vectors. A text's vector is the one that best predicts its words from
them. gensim looks for it with random samples; here, fixed steps on the same objective do, so that
a text always gets the same vector and a saved model needs no gensim.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .encoders import Encoder
from .errors import InputError
from .preparers import Preparer, checked_text, is_missing

_DIM = 300
_NEGATIVES = 5
_NOISE_WORDS = 256
_STEPS = 20
_MOMENTUM = 0.8
_GENSIM_MAX_WORDS = 10_000  # it drops the rest of a longer document
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # kana and Han, where each character counts as a word
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


class WordsPreparer(Preparer):
    """A text as the counts of its known words. A text without any is a missing view."""

    parts_per_step = 8

    def __init__(self, spec: dict[str, Any], vocabulary: Sequence[str]) -> None:
        super().__init__(spec)
        self.ids = {word: index for index, word in enumerate(vocabulary)}

    @classmethod
    def from_folder(cls, spec: dict[str, Any], folder: Path) -> Preparer:
        return cls(spec, json.loads((folder / "vocabulary.json").read_bytes()))

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        (folder / "vocabulary.json").write_text(json.dumps(list(self.ids)), encoding="utf-8")

    def split(self, value: Any) -> list[Any]:
        text = checked_text(value)
        return [text] if any(word in self.ids for word in _words(text)) else []

    def digest(self, part: Any) -> bytes:
        return part.encode()

    def read(self, part: Any) -> Tensor:
        return torch.tensor(
            list(Counter(self.ids[word] for word in _words(part) if word in self.ids).items())
        )

    def collate(self, parts: Sequence[Any]) -> dict[str, Tensor]:
        words, counts = pad_sequence(list(parts), batch_first=True).unbind(-1)
        return {"words": words, "counts": counts.float()}


class Doc2VecEncoder(Encoder):
    """Infers paragraph vectors from the output vectors of ``spec["words"]`` words."""

    vectors: Tensor
    noise: Tensor

    def __init__(self, spec: dict[str, Any]) -> None:
        super().__init__(spec)
        self.register_buffer("vectors", torch.zeros(spec["words"], self.dim))
        self.register_buffer("noise", torch.zeros(_NOISE_WORDS, dtype=torch.long))

    def forward(self, words: Tensor, counts: Tensor) -> Tensor:
        """``words`` ``[N, L]`` are each text's distinct word ids, and ``counts`` is 0 for padding."""
        seen, noise = self.vectors[words].float(), self.vectors[self.noise].float()
        shares = counts / counts.sum(1, keepdim=True)
        # The loss's curvature is below a quarter of this, so that no step can overshoot.
        scale = (shares * seen.square().sum(2)).sum(1, keepdim=True) + _NEGATIVES * noise.square().sum(
            1
        ).mean()
        rate = 4 / scale.clamp_min(1e-6)
        paragraph = velocity = torch.zeros_like(seen[:, 0])
        for _ in range(_STEPS):
            misses = shares[:, None] * torch.sigmoid(-paragraph[:, None] @ seen.mT)
            push = torch.sigmoid(paragraph @ noise.T) @ noise * (_NEGATIVES / _NOISE_WORDS)
            velocity = _MOMENTUM * velocity + rate * ((misses @ seen)[:, 0] - push)
            paragraph = paragraph + velocity
        return paragraph


def learn_doc2vec(texts: Iterable[Any], seed: int) -> tuple[Doc2VecEncoder, WordsPreparer]:
    """Learn from the words that occur at least twice in ``texts``."""
    try:
        from gensim.models.doc2vec import Doc2Vec, TaggedDocument
    except ImportError as error:
        raise InputError("doc2vec needs gensim; run `pip install '.[doc2vec]'` in the checkout.") from error

    documents = [
        TaggedDocument(words[start : start + _GENSIM_MAX_WORDS], [tag])
        for tag, words in enumerate(_words(checked_text(text)) for text in texts if not is_missing(text))
        for start in range(0, len(words), _GENSIM_MAX_WORDS)
    ]
    # A small corpus needs more passes. Only one worker gives the same vectors each time.
    epochs = min(200, max(20, 4_000_000 // (1 + sum(len(document.words) for document in documents))))
    model = Doc2Vec(dm=0, vector_size=_DIM, negative=_NEGATIVES, min_count=2, workers=1, seed=seed % 2**32)
    if documents:
        model.build_vocab(documents)
    if len(model.wv) < 2:
        raise InputError("doc2vec found no words that recur in the texts; give more, or use another encoder.")
    model.train(documents, total_examples=len(documents), epochs=epochs)

    encoder = Doc2VecEncoder({"kind": "doc2vec", "dim": _DIM, "words": len(model.wv)})
    encoder.vectors = torch.from_numpy(model.syn1neg)
    # Evenly spaced quantiles of gensim's noise distribution stand in for its random draws.
    cumulative = torch.from_numpy(model.cum_table / model.cum_table[-1])
    encoder.noise = torch.searchsorted(cumulative, (torch.arange(_NOISE_WORDS) + 0.5) / _NOISE_WORDS)
    return encoder, WordsPreparer({"kind": "words"}, model.wv.index_to_key)
