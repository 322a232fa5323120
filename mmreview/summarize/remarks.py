"""The clauses of reviews that praise or complain, each with the words that say what it is about."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mmreview.checks.models import Models
from mmreview.checks.stars.fitted import shipped
from mmreview.checks.stars.sentiment import classify, familiarity, head_odds
from mmreview.summarize.clauses import Clause, clauses_of
from mmreview.summarize.vocabulary import Vocabulary, Word

# The log odds from which a clause takes a side. Both models read plain facts as mild praise, and the story
# of a purchase as a mild complaint. So a complaint needs more, unless its review or a "but" prepares for it.
_PRAISE, _COMPLAINT, _EXPECTED_COMPLAINT = 2.1, -2.0, -0.8
_UNHAPPY_REVIEW = 0.5  # the mean log odds of its clauses
_STARS = 0.8  # the log odds that top stars add, and bottom ones take away; half if the words agree
_SHORT, _PER_WORD = 10, 0.06  # a longer clause needs more for each word, as it may hold both sides
_FRAGMENT = 0.4  # and so does the lesser part of a sentence, which may mean little alone
_CLASSIFIER_SHARE, _UNFAMILIAR_SHARE = 0.6, 0.25  # in the classifier's languages, and in others
_MIN_SALIENCE, _SHARE_OF_BEST = 0.2, 0.6
_OWN_NAME = 0.6  # the weight of a word of the listing's title, which is more often the item than a topic
_SAME_WORD = 0.85  # the cosine of a word with its plural, or with its translation


@dataclass(frozen=True)
class Voice:
    """A reliable review's words.

    Attributes:
        stars: Its rating, from -1 for the worst to 1 for the best, or 0 if it has none.
        is_doubted: Whether it may well be about something else. It is then counted, and never quoted.
    """

    words: str
    stars: float = 0.0
    is_doubted: bool = False


@dataclass(frozen=True)
class Key:
    """A word that a clause is about. Its salience is how topical it is, times its cosine with the clause."""

    place: int
    word: Word
    salience: float


@dataclass(frozen=True, eq=False)
class Remark:
    """A clause that takes a side.

    Attributes:
        row: Its review's number in the export, from 1.
        margin: How far its log odds are beyond what its side needs, or 0 if its review is doubted.
        vector: Its unit embedding.
        keys: There are none in a bare verdict, such as "Very good".
    """

    row: int
    clause: Clause
    praises: bool
    margin: float
    vector: np.ndarray
    keys: tuple[Key, ...]


def read_remarks(voices: Mapping[int, Voice], title: str, models: Models) -> Iterator[Remark]:
    """``voices`` are by their rows, and ``title`` is their listing's."""
    vocabulary = models.once(Vocabulary, lambda: Vocabulary(models))
    clauses = clauses_of([voice.words for voice in voices.values()], vocabulary)
    flat = [clause for some in clauses for clause in some]
    if not flat:
        return
    named = vocabulary.look_up(title[start:end] for start, end in vocabulary.spans(title))
    own_name = [word.vector for word in named.values()]
    words = vocabulary.look_up(word for clause in flat for word in clause.words)
    vectors = vocabulary.embed(clause.text for clause in flat)
    quick = np.array([head_odds(vector, shipped().text, models) for vector in vectors])
    careful = classify([clause.text for clause in flat], models)
    if not models.is_default("text"):  # Another encoder has no head.
        quick = careful

    start = 0
    for (row, voice), some in zip(voices.items(), clauses, strict=True):
        own, start = slice(start, start + len(some)), start + len(some)
        familiar = familiarity(voice.words, models)
        share = familiar * _CLASSIFIER_SHARE + (1 - familiar) * _UNFAMILIAR_SHARE
        sides = _sides(some, share * careful[own] + (1 - share) * quick[own], voice.stars)
        for clause, vector, (praises, margin) in zip(some, vectors[own], sides, strict=True):
            if margin > 0:
                keys = _keys(clause, vector, words, own_name)
                yield Remark(row, clause, praises, 0 if voice.is_doubted else margin, vector, keys)


def _sides(clauses: Sequence[Clause], odds: np.ndarray, stars: float) -> Iterator[tuple[bool, float]]:
    """Whether each clause of a review is nearer to praise, and its margin. After "but", stars say nothing."""
    for clause, own in zip(clauses, odds.tolist(), strict=True):
        shift = _STARS * stars * (not clause.contrasts)
        own += shift / 2 if shift * own > 0 else shift
        expected = clause.contrasts or odds.mean() + _STARS * stars < _UNHAPPY_REVIEW
        margin = max(own - _PRAISE, (_EXPECTED_COMPLAINT if expected else _COMPLAINT) - own)
        margin -= _FRAGMENT * (2 * len(clause.text) < len(clause.sentence) and not clause.contrasts)
        yield own > 0, margin - _PER_WORD * max(0, len(clause.spans) - _SHORT)


def _keys(
    clause: Clause, vector: np.ndarray, words: Mapping[str, Word], own_name: Sequence[np.ndarray]
) -> tuple[Key, ...]:
    """The most salient words. The item's own name may be one, but keeps no other word out."""
    keys = []
    for place, spelt in enumerate(clause.words):
        if (word := words[spelt]).topical > 0.5:
            is_name = any(word.vector @ other > _SAME_WORD for other in own_name)
            keys.append(
                (place, word, word.topical * float(word.vector @ vector), _OWN_NAME if is_name else 1)
            )
    least = max([_MIN_SALIENCE, *(_SHARE_OF_BEST * salience * weight for *_, salience, weight in keys)])
    return tuple(
        Key(place, word, salience * weight) for place, word, salience, weight in keys if salience >= least
    )
