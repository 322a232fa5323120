"""Tell stock phrases from copied texts, by the company that each repeated clause keeps.

A copied text is always the same clauses. Suggested phrases come in changing selections and places, and what
a platform adds comes with words that nobody else wrote.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from mmreview.checks.cleaning.pieces import clauses, key, words

_TEXTS = 3  # different ones that have a phrase, at least
_WORDS = 3  # at least; a shorter one hardly counts in a copy
_ADDED_SHARE = 0.01  # of the texts; strangers do write the same sentence now and then
_FIXED_SHARE = 2 / 3  # of a text, from which clauses that never part are the text itself

Text = tuple[int, ...]  # its clauses' keys


def stock_phrases(written: Iterable[str]) -> frozenset[int]:
    texts, sizes = Counter[Text](), dict[int, int]()
    for one, count in Counter(written).items():
        pieces = {number: clause for clause in clauses(one) if (number := key(clause))}
        sizes |= {number: len(words(clause)) for number, clause in pieces.items() if number not in sizes}
        texts[tuple(pieces)] += count
    spread = Counter(piece for text in texts for piece in text)
    repeated, own = (
        {text: sum(sizes[piece] for piece in text if (spread[piece] > 1) == shared) for text in texts}
        for shared in (True, False)
    )
    company = defaultdict[int, list[Text]](list)
    for text in texts:
        for piece in text:
            if spread[piece] >= _TEXTS:
                company[piece].append(text)
    together = Counter[tuple[Text, ...]]()
    for piece, some in company.items():
        together[tuple(some)] += sizes[piece]

    def is_added(some: list[Text]) -> bool:
        """With so many words of their own, two such texts would not be taken for copies anyway."""
        carriers = sum(2 * own[text] >= repeated[text] for text in some)
        return carriers >= max(_TEXTS, _ADDED_SHARE * texts.total(), sum(texts[text] for text in some) / 2)

    def is_suggested(piece: int, some: list[Text]) -> bool:
        picked = {text: texts[text] for text in some if not own[text]}
        fixed = together[tuple(some)] * len(picked) > _FIXED_SHARE * sum(repeated[text] for text in picked)
        return len(picked) >= _TEXTS and not fixed and _varies(piece, picked)

    return frozenset(
        piece
        for piece, some in company.items()
        if sizes[piece] >= _WORDS and (is_added(some) or is_suggested(piece, some))
    )


def _varies(piece: int, texts: Mapping[Text, int]) -> bool:
    """Whether it changes its place, and does not nearly always come in the same selection."""
    selections = Counter[frozenset[int]]()
    for text, count in texts.items():
        selections[frozenset(text)] += count
    moves = len({text.index(piece) for text in texts}) > 1
    return moves and max(selections.values()) <= _FIXED_SHARE * selections.total()
