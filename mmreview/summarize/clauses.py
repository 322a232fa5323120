"""Cut a review into clauses, each short enough to take one side."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import regex

from mmreview.model.matching.sentences import split_sentences
from mmreview.summarize.vocabulary import Span, Vocabulary, Word

# Ends of sentences that a segmenter passes over, as reviews are typed: no space, a row of dots, a bullet.
_LOOSE_END = regex.compile(
    r"(?<=[.!?]{2}|[…;；。！])(?![.!?])|(?<=\p{L}{2} ?[.!?])(?=\p{L}{2}|I )|(?<=\p{Ll}{2} ?[.!?]) "
    r"|(?<=\p{Ll}{3})(?=\p{Lu}\p{Ll}+ \p{Ll})|[•●*|]+|(?<![\d.,])\b\d[.)] ?(?=\p{L})|(?<=\p{L}\.)\d\.$"
)
_COMMA = regex.compile(r"[,，、،](?!\d)")
_MIN_WORDS = 3  # on each side of a comma that parts two clauses
_EDGES = regex.compile(r"^[^\w\"'“(¿¡\p{Sc}]+|[\s,，、،;；:(-]+$")


@dataclass(frozen=True)
class Clause:
    """A piece of a sentence, where its words are in it, and whether it follows a word like "but"."""

    text: str
    sentence: str
    spans: tuple[Span, ...]
    contrasts: bool

    @property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]


def clauses_of(texts: Sequence[str], vocabulary: Vocabulary) -> list[list[Clause]]:
    """For each text, its distinct clauses. Questions take no side, and are left out."""
    sentences = [{one: list(vocabulary.spans(one)) for one in _sentences(text)} for text in texts]
    words = vocabulary.look_up(
        one[start:end] for some in sentences for one, spans in some.items() for start, end in spans
    )
    found = []
    for some in sentences:
        clauses = {
            piece: Clause(piece, one, tuple(vocabulary.spans(piece)), contrasts)
            for one, spans in some.items()
            for piece, contrasts in _pieces(one, spans, words)
        }.values()
        found.append([clause for clause in clauses if any(map(str.isalpha, clause.text))])
    return found


def _sentences(text: str) -> Iterator[str]:
    for sentence in split_sentences(text):
        for piece in map(str.strip, _LOOSE_END.split(sentence)):
            if piece and not piece.endswith(("?", "？", "؟")):
                yield piece


def _pieces(sentence: str, spans: Sequence[Span], words: Mapping[str, Word]) -> Iterator[tuple[str, bool]]:
    """Cut around each word like "but", and at commas between longer runs of words."""
    contrasts = [span for span in spans if words[sentence[slice(*span)]].is_contrast]
    edges = [0, *itertools.chain(*contrasts), len(sentence)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        follows = start > 0
        for comma in _COMMA.finditer(sentence, start, end):
            sides = (start, comma.start()), (comma.end(), end)
            if all(sum(low <= first < high for first, _ in spans) >= _MIN_WORDS for low, high in sides):
                yield _EDGES.sub("", sentence[start : comma.start()]), follows
                start, follows = comma.end(), False
        yield _EDGES.sub("", sentence[start:end]), follows
