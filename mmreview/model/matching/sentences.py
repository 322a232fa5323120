"""Cleaning a review, and cutting it into sentences and words in any script."""

import html
import textwrap
from collections.abc import Iterable

import regex
import sentencex

from ..scripts import TAGGED_SINGLY

MAX_SENTENCE_CHARACTERS = 400

_BLOCKS = r"br|p|div|li|h[1-6r]|t[rdh]|blockquote|quote|\*"
_INLINE = (
    "a|b|i|u|s|em|strong|span|ul|ol|o?list|img|video|table|tbody|font|color|size|url|spoiler|strike|code"
    "|button|label|section|small|source"
)
_NO_WORDS = regex.compile(  # what is removed with all that it holds
    r"<(style|video)\b.{0,5000}?</\1>|<!--.{0,5000}?-->|\[img\][^\[]*+\[/img\]"
    r"|Video Player is loading\..{0,1000}This is a modal window\.|The media could not be loaded\.",
    regex.IGNORECASE | regex.DOTALL,
)
_BLOCK_TAG = regex.compile(  # of HTML or of BBCode
    rf"</?(?:{_BLOCKS})(?:\s[^<>]*+)?/?>|\[/?(?:{_BLOCKS})(?:=[^\[\]]*+)?\]", regex.IGNORECASE
)
_INLINE_TAG = regex.compile(
    rf"</?(?:{_INLINE})/?>|<[a-z]++\s[^<>=]*+=[^<>]*+>|\[/?(?:{_INLINE})(?:=[^\[\]]*+)?\]",
    regex.IGNORECASE,
)
# It may have been escaped twice. Without its semicolon, "&para" is the start of "&paratha".
_ENTITY = regex.compile(r"&(?:amp;)*(#?\w{1,32};)")
_AMAZON_LINK = regex.compile(r"\[\[[A-Z]++:[\w.-]*+ ?([^\[\]]*+)\]\]")  # a product's name may follow
_TRANSLATED, _ORIGINAL = "(Translated by Google)", "(Original)"
_RATING_LINE = regex.compile(  # the title that Amazon gives to a review without one
    r"\W{0,4}(?:(?:one|two|three|four|five) stars?|(?:ein|zwei|drei|vier|fünf) sterne?"
    r"|(?:une|deux|trois|quatre|cinq) étoiles?|(?:una|dos|tres|cuatro|cinco) estrellas?"
    r"|(?:una|due|tre|quattro|cinque) stell[ae]|(?:uma|duas|três|quatro|cinco) estrelas?"
    r"|(?:[eé]{2}n|twee|drie|vier|vijf) ster(?:ren)?|[一二两三四五]颗?星|星[一二三四五]つ)\W{0,4}",
    regex.IGNORECASE,
)
_BREAK = regex.compile(
    r"<br\s*/?>|[\r\n]+|(?<=[。！？।؟])|(?<=[.!?…][\"'”)]?)\s+|(?<=\p{L}{2}[.!?])(?=\p{L}{2})",
    regex.IGNORECASE,
)
_LETTERS = rf"[^\W{TAGGED_SINGLY}\p{{Katakana}}]+"
_WORD = regex.compile(rf"[\p{{Katakana}}ー]+|[{TAGGED_SINGLY}]|{_LETTERS}(?:-{_LETTERS})*|\S")
_SURE_PARTICLE = regex.compile(r"(?<=\p{Hangul}{2})(?=(?:하고|이랑|[가은는을를와])\b)")
_ANY_PARTICLE = regex.compile(r"(?<=\p{Hangul}{2})(?=(?:하고|이랑|[가은는을를와과도랑]|(?<![볶구])이)\b)")
_JOINTS = set(",;&+/、，和と와과وиyei") | {"and", "or", "et", "und", "en", "ve", "dan", "और"}


def clean_text(text: str) -> str:
    """What the reviewer wrote, without what the platform added. Of a translated text, the translation."""
    text = _NO_WORDS.sub("\n", _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]}"), text))
    text = _AMAZON_LINK.sub(r" \1", _INLINE_TAG.sub("", _BLOCK_TAG.sub("\n", text)))
    before, _, translation = text.partition(_TRANSLATED)
    if translation.strip():
        # Google puts the original either after its translation, under a heading, or before it.
        text = before + translation.partition(_ORIGINAL)[0] if _ORIGINAL in translation else translation
    lines = (" ".join(line.split()) for line in text.replace(_TRANSLATED, "").splitlines())
    return "\n".join(line for line in lines if line and not _RATING_LINE.fullmatch(line))


def split_sentences(text: str) -> list[str]:
    """The sentences of a clean text. One that runs on is cut between words, so that nothing goes unread."""
    # The language only chooses the abbreviations. Every script's full stops are known.
    return _wrapped(sentence for line in text.splitlines() for sentence in sentencex.segment("en", line))


def split_at_marks(text: str) -> list[str]:
    """Sentences as models of the kind ``sentences`` were saved with: cut at every full stop."""
    return _wrapped(_BREAK.split(html.unescape(text)))


def _wrapped(pieces: Iterable[str]) -> list[str]:
    return [line for piece in pieces for line in textwrap.wrap(piece.strip(), MAX_SENTENCE_CHARACTERS)]


def normalise(sentence: str) -> str:
    """In lower case, after a space that gives the first word the tokens that it has inside a phrase."""
    return " " + sentence.lower()


def detach_particles(sentence: str, doubtful: bool = False) -> str:
    """Korean particles as words of their own. The ``doubtful`` ones are also the ends of common nouns."""
    return (_ANY_PARTICLE if doubtful else _SURE_PARTICLE).sub(" ", sentence)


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
