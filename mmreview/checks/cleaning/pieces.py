"""Cut a text into the pieces that can be stock, and give each a key that ignores how it was typed."""

import hashlib
import unicodedata

import regex

from mmreview.model.scripts import UNSPACED

_SENTENCE_END = r"(?<=[\n。！？।؟\]】])(?![。！？\])）】])|(?<=[.!?…][)\"”]?\s|\.\))|(?<=\s)(?=\[)"
_SENTENCES = regex.compile(_SENTENCE_END)
_CLAUSES = regex.compile(rf"{_SENTENCE_END}|(?<=[,;:，；：、،|•])|(?<=\p{{L}}[.!])(?=\p{{Lu}})")
_WORD = regex.compile(rf"[{UNSPACED}]{{1,2}}|[^\W\d{UNSPACED}]+")


def sentences(text: str) -> list[str]:
    """Joined, they are the text."""
    return _SENTENCES.split(text)


def clauses(text: str) -> list[str]:
    """Joined, they are the text."""
    return _CLAUSES.split(text)


def words(piece: str) -> list[str]:
    """Without case or numbers. In a script without spaces, two characters stand for a word."""
    return _WORD.findall(unicodedata.normalize("NFKC", piece).casefold())


def key(piece: str) -> int:
    """0 for one without words."""
    letters = "".join(words(piece))
    return hashed(letters) if letters else 0


def hashed(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)
