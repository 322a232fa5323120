"""The sentences of a review, each with the box of the form that it was written in."""

from collections.abc import Iterator

from mmreview.checks.cleaning.pieces import sentences, words
from mmreview.checks.interface import WORDS, Review
from mmreview.model.matching.sentences import split_sentences


def boxed_sentences(review: Review) -> Iterator[tuple[str, str]]:
    """Each box and sentence, once."""
    pieces = ((box, piece) for box in WORDS for piece in sentences(getattr(review, box) or ""))
    found = ((box, one) for box, piece in pieces for one in split_sentences(piece))
    yield from dict.fromkeys(pair for pair in found if any(map(str.isalpha, pair[1])))


def context_of(box: str, stars: float) -> list[float]:
    """What says something of a sentence's side besides its words."""
    return [float(box == "pros"), float(box == "cons"), stars]


def is_in_name(target: str, listing: str) -> bool:
    """Whether each of its words is one of the listing's, but for an ending as short as a plural's."""
    known = words(listing)
    return all(any(_is_form(word, other) for other in known) for word in words(target) or [""])


def _is_form(word: str, other: str) -> bool:
    short, long = sorted((word, other), key=len)
    return long.startswith(short) and len(long) - len(short) <= min(2, len(short) // 3)
