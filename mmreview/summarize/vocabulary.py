"""What kind of word each word is, told by the multilingual encoder and not by a list for each language."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
import regex
from sklearn.linear_model import LogisticRegression

from mmreview.checks.models import Models
from mmreview.checks.wording import unit_rows
from mmreview.model.encoders.preparers import TextPreparer
from mmreview.model.scripts import UNSPACED
from mmreview.summarize.word_examples import CONTRASTS, FILLERS, SAID_OF_ANYTHING, TOPICS

_CONTRAST = 0.835  # the cosine from which a word is one, unless a filler is nearer
_SURER = 0.15
_MAX_WORDS = 50_000  # that are kept in memory

_LETTERS = rf"[^\W_{UNSPACED}]+"
_RUN = regex.compile(rf"([{UNSPACED}]+)|{_LETTERS}(?:['’-]{_LETTERS})*")

Span = tuple[int, int]


@dataclass(frozen=True)
class Word:
    """A word's unit embedding, whether it is like "but", and the probability that it names a topic."""

    vector: np.ndarray
    is_contrast: bool
    topical: float


class Vocabulary:
    def __init__(self, models: Models) -> None:
        self._models = models
        self._known: dict[str, Word] = {}

    def spans(self, text: str) -> Iterator[Span]:
        """Where each word starts and ends. In a script without spaces, the encoder's tokens are the words."""
        for run in _RUN.finditer(text):
            if run[1] is None:
                yield run.span()
                continue
            preparer = cast(TextPreparer, self._models.sentence_encoder.processor.preparers["text"])
            tokens = preparer.tokenizer(run[0], add_special_tokens=False, return_offsets_mapping=True)
            for start, end in dict(map(tuple, tokens["offset_mapping"])).items():
                yield run.start() + start, run.start() + end

    def look_up(self, words: Iterable[str]) -> dict[str, Word]:
        """Many at once, as the encoder is slow with one."""
        wanted = dict.fromkeys(words)
        if len(self._known) > _MAX_WORDS:
            self._known.clear()
        if new := [word for word in wanted if word not in self._known]:
            # The encoder knows a German noun only with its capital, and most other words better without.
            lower = self._read([word.lower() for word in new])
            written = self._read([word if word.istitle() else word.lower() for word in new])
            for word, plain, capital in zip(new, lower, written, strict=True):
                self._known[word] = capital if capital.topical > max(0.5, plain.topical + _SURER) else plain
        return {word: self._known[word] for word in wanted}

    def embed(self, texts: Iterable[str]) -> np.ndarray:
        return unit_rows(np.array(self._models.texts(list(texts))))

    def _read(self, words: list[str]) -> Iterator[Word]:
        vectors = self.embed(words)
        contrast, filler = ((vectors @ self.embed(kind.split()).T).max(1) for kind in (CONTRASTS, FILLERS))
        contrasts = contrast > np.maximum(_CONTRAST, filler)
        topical = self._head.predict_proba(vectors)[:, 1] * [word[0].isalpha() for word in words]
        return map(Word, vectors, contrasts.tolist(), topical.tolist())

    @cached_property
    def _head(self) -> LogisticRegression:
        others, topics = f"{CONTRASTS} {FILLERS} {SAID_OF_ANYTHING}".split(), TOPICS.split()
        labels = np.repeat([0, 1], [len(others), len(topics)])
        return LogisticRegression(C=10, class_weight="balanced").fit(self.embed(others + topics), labels)
