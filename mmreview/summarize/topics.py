"""The topics of a whole export, and the one that each opinion joins."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from mmreview.checks.models import Models
from mmreview.checks.wording import unit_rows
from mmreview.summarize.remarks import LISTED, About
from mmreview.summarize.sentences import share_of_name
from mmreview.summarize.tagger import ITSELF, OVERALL, WIDTH, own_encoder, shipped

OTHER = "other"
MAX_TARGETS = 5000  # the commonest, from which topics are found
_SAME = 0.8  # the cosine of two words for one thing, such as "zip" and "zipper"
_NAME = 0.75  # from which a target that has a subject is a name for it, as "prix" is for "price"
_AS_NEAR = 0.1  # how much less than its nearest subject another may be like a user's topic
_OWN_NAME = 0.3  # the share of a word's mentions that were read as the item itself, from which it is that
_FOREIGN = 0.4  # how much more of the mentions the commonest names have than ours, in another language
_MANY = 200  # mentions of targets, among which every subject of the export's trade is named at least once


class Topics:
    """Found from the ``targets`` that the export's opinions name and how often, or ``given`` by the user."""

    def __init__(self, targets: Mapping[About, int], given: Sequence[str] | None, models: Models) -> None:
        self._models, self._given = own_encoder(models), given
        subjects = {names[0]: names for names in shipped().subjects if names[0] not in (OVERALL, ITSELF)}
        self._names = {subject: self._embed(names) for subject, names in subjects.items()}
        used = self._names_in_use(targets)
        self._absent = subjects.keys() - used.keys() if sum(targets.values()) >= _MANY else set()
        self._joined = self._join(targets)
        kinds = {
            one.words for one in targets if self._joined.get(one.words) == OVERALL or one.subject == LISTED
        }
        self._called = _own_words(subjects, used, kinds)
        if given:
            self._called = self._nearest_given(given)

    def of(self, opinions: Sequence[About]) -> list[str | None]:
        """Each one's topic: None for the item as a whole, or `OTHER` if none of the given ones fits."""
        found = [self._joined_by(one) for one in opinions]
        topics = [self._called.get(one, OTHER if self._given else one) for one in found]
        if self._given:
            likeness = self._embed(one.words for one in opinions) @ self._embed(self._given).T
            spelt = (self._spelt_out(one.words, row) for one, row in zip(opinions, likeness, strict=True))
            topics = [own or topic for own, topic in zip(spelt, topics, strict=True)]
        return [None if one in (OVERALL, LISTED) else topic for one, topic in zip(found, topics, strict=True)]

    def _joined_by(self, opinion: About) -> str:
        """One word has one subject, so that "sound" is not noise in some reviews."""
        subject, usual = self._subject_of(opinion), self._joined.get(opinion.words, opinion.words)
        is_known = opinion.named and subject in self._names and self._joined.get(opinion.words) in self._names
        return usual if is_known or subject == ITSELF else subject

    def _subject_of(self, opinion: About) -> str:
        """Where nobody speaks of food, "picks" are none."""
        return ITSELF if opinion.named and opinion.subject in self._absent else opinion.subject

    def _names_in_use(self, targets: Mapping[About, int]) -> dict[str, Counter[str]]:
        named = [one for one in targets if one.subject in self._names]
        used: dict[str, Counter[str]] = {}
        for one, vector in zip(named, self._embed(one.words for one in named), strict=True):
            if (self._names[one.subject] @ vector).max() >= _NAME:
                used.setdefault(one.subject, Counter())[one.words] = targets[one]
        return used

    def _join(self, targets: Mapping[About, int]) -> dict[str, str]:
        """What each target joins: the item, a known subject, or a commoner target."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for about, count in targets.items():
            if about.subject != LISTED:  # One item's name may be a part of another.
                counts[about.words][self._subject_of(about)] += count
        words = sorted(counts, key=lambda word: (-counts[word].total(), len(word), word))
        heads = [subject for subject, vectors in self._names.items() for _ in vectors]
        known = len(heads)
        vectors = np.vstack([*self._names.values(), self._embed(words)])
        joined: dict[str, str] = {}
        for word, vector in zip(words, vectors[known:].copy(), strict=True):
            own, likeness = counts[word], vectors[: len(heads)] @ vector
            [(usual, _)] = own.most_common(1)
            if own[OVERALL] >= _OWN_NAME * own.total():
                joined[word] = OVERALL
            elif usual != ITSELF:
                joined[word] = usual
            elif likeness.max() >= _SAME:
                joined[word] = heads[likeness.argmax()]
                continue
            elif (last := joined.get(word.split()[-1], OVERALL)) != OVERALL:  # a "gold cap" is a cap
                joined[word] = last
            else:
                joined[word] = word
            vectors[len(heads)] = vector
            heads.append(joined[word])
        return joined

    def _nearest_given(self, given: Sequence[str]) -> dict[str, str]:
        """For the subjects that one of the user's topics is a name for. "Pool" is none for the facilities."""
        vectors, called = self._embed(given), self._embed(map(self._called.__getitem__, self._names))
        likeness = np.maximum(
            [(names @ vectors.T).max(0) for names in self._names.values()], called @ vectors.T
        )
        likeness *= likeness >= np.maximum(_SAME, likeness.max(0) - _AS_NEAR)
        return {
            subject: given[row.argmax()]
            for subject, row in zip(self._names, likeness, strict=True)
            if row.any()
        }

    def _spelt_out(self, words: str, likeness: np.ndarray) -> str | None:
        """The user's topic that an opinion's own words name."""
        given = self._given or ()
        if named := [topic for topic in given if share_of_name(topic, [words])]:
            return max(named, key=len)
        return given[int(likeness.argmax())] if likeness.max() >= _SAME else None

    def _embed(self, words: Iterable[str]) -> np.ndarray:
        """The encoder knows a German noun only with its capital, and most other words better without."""
        spellings = [spelling for word in words for spelling in (word.lower(), word.capitalize())]
        vectors = np.array(self._models.texts(spellings)).reshape(-1, 2, WIDTH)
        return unit_rows(unit_rows(vectors).sum(1))


def _own_words(
    subjects: Mapping[str, Sequence[str]], used: Mapping[str, Counter[str]], kinds: set[str]
) -> dict[str, str]:
    """Each subject's commonest name in the export: of ours, unless it is mostly in one other language.

    None is called as one of the ``kinds`` of item is.
    """

    def best(names: Iterable[str], counts: Counter[str]) -> str:
        return max(names, key=lambda name: (name not in kinds, counts[name]))

    ours = {subject: best(names, used.get(subject, Counter())) for subject, names in subjects.items()}
    theirs = {subject: best([ours[subject], *sorted(some, key=len)], some) for subject, some in used.items()}
    lead = sum(some[theirs[subject]] - some[ours[subject]] for subject, some in used.items())
    return ours | theirs if lead >= _FOREIGN * sum(some.total() for some in used.values()) else ours
