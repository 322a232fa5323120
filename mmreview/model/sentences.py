"""Cutting a review into sentences and words, in any script."""

import html
import textwrap

import regex

MAX_SENTENCE_CHARACTERS = 400

_BREAK = regex.compile(
    r"<br\s*/?>|[\r\n]+|(?<=[。！？।؟])|(?<=[.!?…][\"'”)]?)\s+|(?<=\p{L}{2}[.!?])(?=\p{L}{2})",
    regex.IGNORECASE,
)
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Thai}"
_LETTERS = rf"[^\W{_UNSPACED}\p{{Katakana}}]+"
_WORD = regex.compile(rf"[\p{{Katakana}}ー]+|[{_UNSPACED}]|{_LETTERS}(?:-{_LETTERS})*|\S")
_KOREAN_PARTICLE = regex.compile(r"(?<=\p{Hangul}{2})(?=(?:하고|이랑|[가은는을를와과도랑]|(?<![볶구])이)\b)")
_JOINTS = set(",;&+/、，和と와과وиyei") | {"and", "or", "et", "und", "en", "ve", "dan", "और"}


def split_sentences(text: str) -> list[str]:
    """The sentences of a text. One that runs on is cut between words, so that nothing goes unread."""
    pieces = (piece.strip() for piece in _BREAK.split(html.unescape(text)))
    return [line for piece in pieces for line in textwrap.wrap(piece, MAX_SENTENCE_CHARACTERS)]


def normalise(sentence: str) -> str:
    """A sentence as the encoders read it best: in lower case, with each noun a word of its own.

    The leading space gives the first word the tokens that it would have inside a phrase.
    """
    return " " + _KOREAN_PARTICLE.sub(" ", sentence.lower())


def joints(words: list[str]) -> list[bool]:
    """Which words could join the items of a list. After "with" come trimmings, which are no items."""
    flags, trimmings = [], False
    for word in words:
        trimmings |= word == "with"
        flags.append(word in _JOINTS and not trimmings)
    return flags


def word_spans(sentence: str) -> list[tuple[int, int]]:
    """Start and end of each word or mark. In scripts without spaces, each character is a word."""
    return [match.span() for match in _WORD.finditer(sentence)]
