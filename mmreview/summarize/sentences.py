"""The sentences of a review, and what is known of them besides their words."""

import re
from collections.abc import Iterable, Iterator
from os.path import commonprefix

from mmreview.checks.cleaning.pieces import sentences, words
from mmreview.checks.interface import WORDS, Review
from mmreview.model.matching.sentences import split_sentences

_DETAILS = re.compile(r"[,(:]|\s[-–|]\s")  # what follows the kind of item in a title


def boxed_sentences(review: Review) -> Iterator[tuple[str, str]]:
    """Each box and sentence, once."""
    pieces = ((box, piece) for box in WORDS for piece in sentences(getattr(review, box) or ""))
    found = ((box, one) for box, piece in pieces for one in split_sentences(piece))
    yield from dict.fromkeys(pair for pair in found if any(map(str.isalpha, pair[1])))


def context_of(box: str, stars: float) -> list[float]:
    """What tells of a sentence's side: the box of the form that it is in, and its review's stars."""
    return [float(box == "pros"), float(box == "cons"), stars]


def share_of_name(phrase: str, names: Iterable[str | None]) -> float:
    """The most that the phrase makes up of one of the names, by words, whose endings may differ."""
    own, shares = words(phrase), [0.0]
    for name in map(words, filter(None, names)):
        if own and all(any(_is_form(word, other) for other in name) for word in own):
            shares.append(min(1, len(own) / len(name)))
    return max(shares)


def ends_name(phrase: str, names: Iterable[str | None]) -> bool:
    """Whether it says what kind of item one of the names is, as "camera" does in "Action camera, black"."""
    kinds = (words(_DETAILS.split(name)[0]) for name in filter(None, names))
    return any(_is_form(one, other) for kind in kinds for one in kind[-1:] for other in words(phrase)[-1:])


def _is_form(word: str, other: str) -> bool:
    short, long = sorted((len(word), len(other)))
    return word == other or len(commonprefix([word, other])) >= max(3, short - 1, long - 3)
