"""From the tagger's logits for each token to the opinions of a sentence."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex
import torch
from scipy.special import logsumexp, softmax
from torch.nn.utils.rnn import pad_sequence

from mmreview.model.scripts import UNSPACED
from mmreview.summarize.tagger import IN_TARGET, IN_WORDS, OUTSIDE, TARGET, WORDS, Tagger, Tokens

_FOUND = 0.2  # the probability from which a word may be part of an opinion
_LETTER = rf"[^\W{UNSPACED}]"
_WORD = regex.compile(rf"{_LETTER}+(?:['’-]{_LETTER}+)*|\w")


class Mark(NamedTuple):
    """An opinion as the sentence alone shows it. All are numbers, so that the cache can hold them.

    Attributes:
        start, end: Its words in the sentence.
        found, named: The probability that they are an opinion, and if so, that they name its target.
        praise, complaint, neutral: The logits of its side.
        overall: The log odds that it is about the item as a whole.
        subject, sure: If it is not, its position in the tagger's subjects, and the probability of that.
    """

    start: float
    end: float
    found: float
    named: float
    praise: float
    complaint: float
    neutral: float
    overall: float
    subject: float
    sure: float


@torch.no_grad()
def marks_of(sentences: Sequence[str], tokens: Sequence[Tokens], tagger: Tagger) -> Iterator[list[Mark]]:
    states = pad_sequence([one.states.float() for one in tokens], batch_first=True)
    logits = [part.numpy() for part in tagger(states, torch.tensor([len(one.states) for one in tokens]))]
    for sentence, (offsets, _), tags, sides, subjects in zip(sentences, tokens, *logits, strict=True):
        tags, marks = softmax(tags, -1), []
        for start, end in _spans(sentence, offsets, tags):
            own = np.flatnonzero((offsets[:, 0] < end) & (offsets[:, 1] > start))
            tag, subject = tags[own].mean(0), subjects[own].mean(0)
            found, others = 1 - tag[OUTSIDE], softmax(subject[1:])
            named, overall = (tag[TARGET] + tag[IN_TARGET]) / found, subject[0] - logsumexp(subject[1:])
            praise, complaint, neutral = sides[own].mean(0)
            best, sure = 1 + others.argmax(), others.max()
            marks.append(Mark(start, end, found, named, praise, complaint, neutral, overall, best, sure))
        yield marks


def _spans(sentence: str, offsets: np.ndarray, tags: np.ndarray) -> list[tuple[int, int]]:
    """Runs of whole words. In a script without spaces, each character is one."""
    spans: list[tuple[int, int]] = []
    is_open = False
    for word in _WORD.finditer(sentence):
        own = np.flatnonzero((offsets[:, 0] < word.end()) & (offsets[:, 1] > word.start()))
        if not own.size or 1 - tags[own, OUTSIDE].mean() < _FOUND:
            is_open = False
            continue
        first = tags[own[0]]
        goes_on = first[IN_TARGET] + first[IN_WORDS] > first[TARGET] + first[WORDS]
        if is_open and (goes_on or offsets[own[0], 0] < spans[-1][1]):
            spans[-1] = spans[-1][0], word.end()
        else:
            spans.append(word.span())
        is_open = True
    return spans
