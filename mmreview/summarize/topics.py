"""The topics of a whole export, and the one that each opinion joins."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from mmreview.checks.models import Models
from mmreview.checks.wording import unit_rows
from mmreview.summarize.remarks import About
from mmreview.summarize.sentences import share_of_name
from mmreview.summarize.tagger import ITSELF, OVERALL, WIDTH, own_encoder, shipped

OTHER = "other"
MAX_TARGETS = 5000  # the commonest, from which topics are found
_SAME = 0.8  # the cosine of two words for one thing, such as "zip" and "zipper"
_NAME = 0.75  # from which a target that has a subject is a name for it, as "prix" is for "price"
_NEAR, _AS_NEAR = 0.5, 0.1  # of a user's topic with its nearest subject, and how much less another may have
_OWN_NAME = 0.3  # the share of a word's mentions that were read as the item itself, from which it is that
_FOREIGN = 0.4  # how much more of the mentions the commonest names have than ours, in another language


class Topics:
    """Found from the ``targets`` that the export's opinions name and how often, or ``given`` by the user."""

    def __init__(self, targets: Mapping[About, int], given: Sequence[str] | None, models: Models) -> None:
        self._models, self._given = own_encoder(models), given
        subjects = {names[0]: names for names in shipped().subjects if names[0] not in (OVERALL, ITSELF)}
        self._names = {subject: self._embed(names) for subject, names in subjects.items()}
        self._joined = self._join(targets)
        self._called = self._nearest_given(given) if given else self._own_words(targets, subjects)

    def of(self, opinions: Sequence[About]) -> list[str | None]:
        """Each one's topic: None for the item as a whole, or `OTHER` if none of the given ones fits."""
        found = [
            self._joined.get(one.words, one.words) if one.subject == ITSELF else one.subject
            for one in opinions
        ]
        if not self._given:
            return [None if one == OVERALL else self._called.get(one, one) for one in found]
        likeness = self._embed(one.words for one in opinions) @ self._embed(self._given).T
        return [
            self._spelt_out(one.words, row)
            or (None if subject == OVERALL else self._called.get(subject, OTHER))
            for one, subject, row in zip(opinions, found, likeness, strict=True)
        ]

    def _join(self, targets: Mapping[About, int]) -> dict[str, str]:
        """What each target that is its own subject joins: the item, a known subject, or a commoner target."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for about, count in targets.items():
            counts[about.words][about.subject] += count
        words = sorted(counts, key=lambda word: (-counts[word].total(), word))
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

    def _own_words(
        self, targets: Mapping[About, int], subjects: Mapping[str, Sequence[str]]
    ) -> dict[str, str]:
        """Each subject's commonest name in the export: of ours, unless it is mostly in one other language."""
        named = [one for one in targets if one.subject in subjects and self._joined.get(one.words) != OVERALL]
        used: dict[str, Counter[str]] = defaultdict(Counter)
        for one, vector in zip(named, self._embed(one.words for one in named), strict=True):
            if (self._names[one.subject] @ vector).max() >= _NAME:
                used[one.subject][one.words] = targets[one]
        ours = {
            subject: max(names, key=lambda name: (self._joined.get(name) != OVERALL, used[subject][name]))
            for subject, names in subjects.items()
        }
        theirs = {subject: max(sorted(some), key=some.__getitem__) for subject, some in used.items() if some}
        lead = sum(used[subject][name] - used[subject][ours[subject]] for subject, name in theirs.items())
        return ours | theirs if lead >= _FOREIGN * sum(some.total() for some in used.values()) else ours

    def _nearest_given(self, given: Sequence[str]) -> dict[str, str]:
        """For the subjects that one of the user's topics means."""
        vectors = self._embed(given)
        likeness = np.array([(names @ vectors.T).max(0) for names in self._names.values()])
        likeness *= likeness >= np.maximum(_NEAR, likeness.max(0) - _AS_NEAR)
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
