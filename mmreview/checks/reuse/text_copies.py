"""Find long texts that are repeated nearly word for word, by MinHash over pairs of words (Broder, 1997)."""

import itertools
import unicodedata
import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import regex
from scipy.cluster.hierarchy import DisjointSet

from mmreview.model.scripts import UNSPACED

_BANDS, _BAND_SIZE = 24, 3
SKETCH_SIZE = _BANDS * _BAND_SIZE
_MIN_WORDS = 15  # different ones, besides numbers; strangers do write the same short sentence
_MIN_SKETCH_AGREEMENT = 0.35
_COPY = 0.7  # the share of word pairs in common; 20 words of which two were changed have about 0.8
_WORD = regex.compile(rf"([{UNSPACED}])|([^\W{UNSPACED}]+)")


def plain_words(text: str) -> str | None:
    """The text without case and punctuation, or None if it is too short for a repeat to mean anything."""
    found = _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
    # In a script without spaces, a character stands for a word and counts as half of one.
    length = sum(0.5 if character else 1 for character, word in set(found) if not word.isdigit())
    return " ".join(map("".join, found)) if length >= _MIN_WORDS else None


def sketches(texts: Sequence[str]) -> list[np.ndarray]:
    """For each of the `plain_words`, numbers that two texts share about as often as their word pairs."""
    from datasketch import MinHash

    hashes = MinHash.bulk(map(_word_pairs, texts), num_perm=SKETCH_SIZE, hashfunc=zlib.crc32)
    return [minhash.hashvalues.astype(np.uint16) for minhash in hashes]


def keys(sketch: np.ndarray) -> set[int]:
    """One for each band, with its number, below 2**53."""
    bands = np.column_stack([sketch.reshape(_BANDS, _BAND_SIZE), np.arange(_BANDS)])
    return set((bands @ 2 ** (16 * np.arange(_BAND_SIZE + 1, dtype=np.int64))).tolist())


def copy_groups(sketched: np.ndarray, text: Callable[[int], str]) -> DisjointSet:
    """The texts with the sketches ``[N, SKETCH_SIZE]``, by number, with copies joined.

    Only texts that share a whole band of their sketch are compared, and each only with the next of those.
    """
    groups = DisjointSet(range(len(sketched)))
    pairs = lru_cache(256)(lambda number: _word_pairs(text(number)))
    for band in np.split(sketched, _BANDS, axis=1):
        order = np.lexsort(band.T)
        for place in np.flatnonzero((band[order[1:]] == band[order[:-1]]).all(1)):
            first, second = order[place : place + 2].tolist()
            if groups.connected(first, second):
                continue
            if np.count_nonzero(sketched[first] == sketched[second]) >= _MIN_SKETCH_AGREEMENT * SKETCH_SIZE:
                ours, theirs = pairs(first), pairs(second)
                if 2 * len(ours & theirs) >= _COPY * (len(ours) + len(theirs)):
                    groups.merge(first, second)
    return groups


def _word_pairs(words: str) -> set[bytes]:
    return {b" ".join(pair) for pair in itertools.pairwise(words.encode().split())}
