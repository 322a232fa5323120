"""Cut a heading into words, and class those that platforms build their headings from."""

import functools
import tomllib
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import regex

from mmreview.data.columns.fields import BOXES
from mmreview.model.scripts import UNSPACED

_CLASSES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_LONGEST = 20
_CASED = r"\p{Lu}{2,}s(?!\p{Ll})|\p{Lu}+(?!\p{Ll})|\p{Lu}?\p{Ll}+"
_WORD = regex.compile(rf"{_CASED}|[\p{{Lo}}\p{{Lm}}\p{{M}}]+")
_RUN_TOGETHER = regex.compile(rf"[{UNSPACED}\p{{Hangul}}]")
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Cyrillic}])\p{M}+")
_BARE_LETTERS = str.maketrans("ıİđĐłŁøß", "iIdDlLos")


class Word(NamedTuple):
    text: str
    group: str = "unknown"
    tier: int = 0


def _plain(text: str) -> str:
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text.translate(_BARE_LETTERS)))
    return unicodedata.normalize("NFC", bare)


_WORDS = {
    _plain(word).casefold(): Word(word.rstrip("*"), group, tier)
    for group, tiers in _CLASSES.items()
    for tier, words in enumerate(tiers)
    for word in words.split()
}


def _known(text: str) -> Word | None:
    stems = (f"{text[:cut]}*" for cut in range(len(text), max(len(text) - 4, 2), -1))
    return next(filter(None, map(_WORDS.get, (text, text.removesuffix("s"), *stems))), None)


def _compound(text: str) -> list[Word]:
    """One word, or two known ones that are written as one."""
    if word := _known(text):
        return [word]
    halves = ((_known(text[:cut]), _known(text[cut:])) for cut in range(3, min(len(text), _LONGEST) - 1))
    return next(
        ([first, last] for first, last in halves if first and last and first.group not in BOXES), [Word(text)]
    )


def _unspaced(text: str) -> Iterator[Word]:
    """The longest known word at each place, and what lies between them."""
    start = position = 0
    while position < len(text):
        ends = range(min(len(text), position + _LONGEST), position, -1)
        if end := next((end for end in ends if text[position:end] in _WORDS), None):
            yield from [Word(text[start:position])] if start < position else []
            yield _WORDS[text[position:end]]
            start = end
        position = end or position + 1
    yield from [Word(text[start:])] if text[start:] else []


@functools.lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[Word, ...]:
    texts = [text.casefold() for text in _WORD.findall(_plain(name[:200]))]
    words: list[Word] = []
    while texts:
        text = texts.pop(0)
        if texts and (pair := _WORDS.get(text + texts[0].removesuffix("s"))) and pair.group != "name":
            words.append(pair)
            del texts[0]
        else:
            words += _unspaced(text) if _RUN_TOGETHER.match(text) else _compound(text)
    return tuple(words)
