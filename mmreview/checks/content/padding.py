"""Tell a text's words from its padding: keyboard mash and repeats."""

import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import regex

from mmreview.checks.cleaning.pieces import words
from mmreview.checks.spellings import remembering

SPELLINGS = 2**17
_REPEAT = regex.compile(r"(.{1,40}?)\1{3,}", regex.DOTALL)
_LETTERS = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_LETTER_OR_DIGIT, _KEY = regex.compile(r"[\p{L}\p{N}]"), regex.compile(r"[!-~]")
_ACCENT = regex.compile(r"[\u0300-\u036f]")
_KEYS = 12  # digits and marks, from which a text without letters is mash and no "10/10"
_SURE = 6  # in log odds, summed over a run of words


@dataclass(frozen=True)
class Padding:
    """How many characters of a text are of each kind of padding.

    Attributes:
        rest: The text without its mash, and with what it repeats written once.
        quote: The longest stretch of mash or repeats.
    """

    mash: int
    repeats: int
    rest: str
    quote: str


def said(text: str) -> int:
    """The size of its distinct words in UTF-8, which is more alike between scripts than their number."""
    letters = "".join(set(words(text)))
    return len(unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", letters))).encode())


def letter_runs(text: str) -> list[str]:
    return _LETTERS.findall(_REPEAT.sub(r"\1", text))


@remembering
def spellings(run: str) -> list[int]:
    """A number for each sequence of up to three letters."""
    run = run.lower()
    pieces = (run[start : start + size] for size in (1, 2, 3) for start in range(len(run) - size + 1))
    return [zlib.crc32(piece.encode()) % SPELLINGS for piece in pieces]


def padding_in(text: str, weights: np.ndarray) -> Padding:
    """``weights`` give the log odds that letters are mash from their `spellings`, and end with a bias."""
    plain = _REPEAT.sub(r"\1", text)
    runs = list(_LETTERS.finditer(plain))
    odds = [weights[spellings(run[0])].sum() + weights[-1] for run in runs]
    mash = [plain[runs[first].start() : runs[last].end()] for first, last in _sure_stretches(odds)]
    if not runs and len(_KEY.findall(text)) >= _KEYS:
        mash = [text]
    rest = plain
    for stretch in mash:
        rest = rest.replace(stretch, " ", 1)
    found = () if plain == text else _REPEAT.finditer(text)
    repeats = [one[0] for one in found if _LETTER_OR_DIGIT.search(one[1])]
    return Padding(
        sum(map(len, mash)), sum(map(len, repeats)), rest, max(mash + repeats, key=len, default="")
    )


def _sure_stretches(odds: Sequence[float]) -> Iterator[tuple[int, int]]:
    """The first and last place of each stretch whose sum is high, and which has no deep dip."""
    first, last, total, best = 0, 0, 0.0, 0.0
    for place, own in enumerate([*odds, -np.inf]):
        total += own
        if total > best:
            last, best = place, total
        if total <= max(0, best - _SURE):
            if best > _SURE:
                yield first, last
            first, total, best = place + 1, 0.0, 0.0
