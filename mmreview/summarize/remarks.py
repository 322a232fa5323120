"""The opinions of reviews: what each is about, and which side it takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from mmreview.checks.interface import Review
from mmreview.checks.models import Models
from mmreview.model.extraction import fingerprint
from mmreview.summarize.marks import Mark, marks_of
from mmreview.summarize.sentences import boxed_sentences, context_of, is_in_name
from mmreview.summarize.tagger import COMPLAINT, OVERALL, PRAISE, Tagger, own_encoder, read_tokens, shipped

_SIDED = 0.5  # the probability that an opinion's side needs
_MAX_MARKS = 12  # of a sentence
_BATCH = 64
_BEST_LENGTH = 50  # of a quotation, in bytes


class About(NamedTuple):
    """One of the tagger's subjects, the opinion's words in lower case, and whether those are its target."""

    subject: str
    words: str
    named: bool


@dataclass(frozen=True)
class Remark:
    """An opinion, which is called so to tell it from the paper's `Opinion`.

    Attributes:
        span: Where its words are in the sentence.
        clarity: How well the sentence would show it as a quotation. Higher is better.
    """

    sentence: str
    span: tuple[int, int]
    praises: bool
    about: About
    clarity: float


def read_remarks(reviews: Sequence[Review], stars: Sequence[float], models: Models) -> list[list[Remark]]:
    """For each review. ``stars`` are their ratings from -1 for the worst to 1 for the best, or 0 for none."""
    boxed = [list(boxed_sentences(review)) for review in reviews]
    sentences = sorted({sentence for some in boxed for _, sentence in some}, key=len)
    marks = dict(zip(sentences, _cached_marks(sentences, models), strict=True))
    return [
        [
            remark
            for box, sentence in some
            for remark in remarks_of(
                sentence,
                marks[sentence],
                context_of(box, side),
                f"{review.item_title or ''} {review.item_category or ''}",
                shipped(),
            )
        ]
        for review, side, some in zip(reviews, stars, boxed, strict=True)
    ]


def remarks_of(
    sentence: str, marks: Sequence[Mark], context: Sequence[float], listing: str, tagger: Tagger
) -> Iterator[Remark]:
    """Those of a sentence's marks that take a side. ``listing`` is the item's title and category."""
    shift = np.array(context) @ tagger.context.numpy()
    sides = [softmax(np.array([one.praise, one.complaint, one.neutral]) + shift) for one in marks]
    for mark, side in zip(marks, sides, strict=True):
        taken = PRAISE if side[PRAISE] > side[COMPLAINT] else COMPLAINT
        if side[taken] < _SIDED:
            continue
        start, end, named = int(mark.start), int(mark.end), mark.named > 0.5
        words = sentence[start:end].lower()
        overall = mark.overall + float(tagger.in_title) * (named and is_in_name(words, listing)) > 0
        subject = OVERALL if overall else tagger.subjects[int(mark.subject)][0]
        # Sure of all that it says, of one mind, and neither a word nor a paragraph.
        sure = (
            mark.found * side[taken] * (1 if overall else mark.sure) * np.mean([one[taken] for one in sides])
        )
        clarity = sure - abs(np.log(len(sentence.encode()) / _BEST_LENGTH)) / 10
        yield Remark(sentence, (start, end), taken == PRAISE, About(subject, words, named), float(clarity))


def _cached_marks(sentences: Sequence[str], models: Models) -> Iterator[list[Mark]]:
    tagger, models = shipped(), own_encoder(models)
    shape = _MAX_MARKS, len(Mark._fields)

    def encode(new: list[str]) -> np.ndarray:
        rows = np.zeros((len(new), *shape), np.float32)
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            for row, marks in enumerate(marks_of(batch, list(read_tokens(batch, models)), tagger), start):
                for place, mark in enumerate(marks[:_MAX_MARKS]):
                    rows[row, place] = mark
        return rows.reshape(len(new), -1)

    name = fingerprint(tagger, models.settings("text"))
    for rows in models.cached(name, sentences, encode, shape[0] * shape[1]):
        yield [Mark(*row) for row in rows.reshape(shape).tolist() if any(row)]
