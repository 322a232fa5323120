"""The sentences of a review, and what is known of them besides their words."""

from collections.abc import Iterable, Iterator
from os.path import commonprefix

import regex

from mmreview.checks.cleaning.pieces import sentences, words
from mmreview.checks.interface import WORDS, Review
from mmreview.model.matching.sentences import split_sentences

_DETAILS = regex.compile(r"[,(:]|\s[-–|]\s")  # what follows the first part of a title
_LAST_WORD = regex.compile(r"\b\w++(?=\W*$|\s+\d)")  # of that part, or before a size or a count
# Two pieces, a line each, that were cut at an abbreviation.
_GOES_ON = regex.compile(r"\p{Lu}.{0,200}\b(?:\p{L}\.\n\p{Ll}|\p{L}{2,3}\.\n\d)")


def boxed_sentences(review: Review) -> Iterator[tuple[str, str]]:
    """Each box and sentence, once."""
    found = ((box, one) for box in WORDS for one in _sentences(getattr(review, box) or ""))
    yield from dict.fromkeys(pair for pair in found if any(map(str.isalpha, pair[1])))


def _sentences(text: str) -> list[str]:
    """Where a sentence starts with a capital, "ca. 5" or "т.к. в" is inside it."""
    found: list[str] = []
    for one in (one for piece in sentences(text) for one in split_sentences(piece)):
        goes_on = found and _GOES_ON.match(f"{found[-1]}\n{one}")
        if goes_on and (whole := [both for gap in ("", " ") if (both := found[-1] + gap + one) in text]):
            found[-1] = whole[0]
        else:
            found.append(one)
    return found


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
    kinds = (word for name in filter(None, names) for word in _LAST_WORD.findall(_DETAILS.split(name)[0]))
    return share_of_name("".join(words(phrase)[-1:]), kinds) > 0


def _is_form(word: str, other: str) -> bool:
    short, long = sorted((len(word), len(other)))
    return word == other or len(commonprefix([word, other])) >= max(3, short - 1, long - 3)
