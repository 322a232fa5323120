"""The opinions of reviews: what each is about, and which side it takes."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from mmreview.checks.interface import Review
from mmreview.checks.models import Models
from mmreview.model.extraction import fingerprint
from mmreview.summarize.marks import Mark, marks_of
from mmreview.summarize.sentences import boxed_sentences, context_of, ends_name, share_of_name
from mmreview.summarize.tagger import (
    COMPLAINT,
    ITSELF,
    OVERALL,
    PRAISE,
    Tagger,
    own_encoder,
    read_tokens,
    shipped,
)

LISTED = "listed"  # in place of a subject: the item as a whole, by a word of its own listing
# The probabilities that an opinion needs: of its side, of its subject, and of all but its side. Less will do
# for a target of a known subject. They were chosen on tuning sentences.
_SIDED, _KNOWN, _SURE, _SURE_PLAIN = 0.5, 0.4, 0.3, 0.1
_PART = -4  # the log odds of being the item below which a word is a part, even if the item's name has it
_KIND = 1 / 6  # the share of its name from which a word is the item, wherever it stands
_GOODS = {"battery", "bed", "camera", "food", "screen"}  # subjects that are also sold by themselves
_SERVED = {"food", "drinks"}  # and those after which a place is named
_MAX_MARKS = 12  # of a sentence
_BATCH = 64
_BEST_LENGTH = 50  # of a quotation, in bytes

_Names = Sequence[str | None]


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
    found = []
    for review, side, some in zip(reviews, stars, boxed, strict=True):
        names = review.item_title, review.item_category
        read = (remarks_of(one, marks[one], context_of(box, side), names, shipped()) for box, one in some)
        found.append(list(itertools.chain(*read)))
    return found


def remarks_of(
    sentence: str, marks: Sequence[Mark], context: Sequence[float], names: _Names, tagger: Tagger
) -> Iterator[Remark]:
    """Those of a sentence's marks that are clear enough. ``names`` are the item's title and category."""
    shift = np.array(context) @ tagger.context.numpy()
    sides = [softmax(np.array([one.praise, one.complaint, one.neutral]) + shift) for one in marks]
    for mark, side in zip(marks, sides, strict=True):
        start, end = int(mark.start), int(mark.end)
        taken = PRAISE if side[PRAISE] > side[COMPLAINT] else COMPLAINT
        about, sure = _about(sentence[start:end].lower(), mark, names, tagger)
        is_plain = about.named and about.subject != ITSELF
        if side[taken] >= _SIDED and sure >= (_SURE_PLAIN if is_plain else _SURE):
            # Sure of all that it says, of one mind, and neither a word nor a paragraph.
            clarity = sure * side[taken] * np.mean([one[taken] for one in sides])
            clarity -= abs(np.log(len(sentence.encode()) / _BEST_LENGTH)) / 10
            yield Remark(sentence, (start, end), taken == PRAISE, about, float(clarity))


def _about(words: str, mark: Mark, names: _Names, tagger: Tagger) -> tuple[About, float]:
    """With the probability that it is an opinion on that. A target of no clear subject is its own."""
    named, subject, sure = mark.named > 0.5, tagger.subjects[int(mark.subject)], mark.sure
    if named and sure < _KNOWN:
        subject, sure = [ITSELF], _KNOWN
    share = share_of_name(words, names) if named else 0
    overall = float(expit(mark.overall + float(tagger.in_name) * share**0.5))
    if share and (overall > 0.5 or _is_item(words, mark, subject, share, names)):
        return About(LISTED, words, named), mark.found
    if overall > 0.5:
        return About(OVERALL, words, named), mark.found * overall
    return About(subject[0], words, named), mark.found * (1 - overall) * sure


def _is_item(words: str, mark: Mark, subject: Sequence[str], share: float, names: _Names) -> bool:
    """Of a target in the item's name.

    A "Leather wallet" is no price, but "Jeans slim fit" have a fit, and the pizza of "Joe's Pizza" is food.
    """
    if subject[0] == ITSELF:
        return mark.overall > _PART
    if words in subject:
        return subject[0] in _GOODS and ends_name(words, names)
    return subject[0] not in _SERVED and (share >= _KIND or ends_name(words, names))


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

    name = fingerprint(tagger, models.exactly().settings("text"))
    for rows in models.cached(name, sentences, encode, shape[0] * shape[1]):
        yield [Mark(*row) for row in rows.reshape(shape).tolist() if any(row)]
