"""The stars check."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np
from scipy.special import expit

from mmreview.checks.interface import THRESHOLD, WORDS, Check, Code, Finding, Review, Wording
from mmreview.checks.models import Models
from mmreview.checks.rates import CAUTION
from mmreview.checks.readings import Entry, History, Readings
from mmreview.checks.stars.adaptation import MAX_EXAMPLES, Adaptation, Example
from mmreview.checks.stars.fitted import shipped
from mmreview.checks.stars.odds import flag_features, prior_odds
from mmreview.checks.stars.scales import Scale
from mmreview.checks.stars.sentiment import Tone, read_tones
from mmreview.checks.wording import quoted, unit_rows
from mmreview.data.writing import batched
from mmreview.model.errors import InputError
from mmreview.model.ratings import Rating, read_rating

_ROWS_AT_ONCE = 1000
# Log odds by which a first pass may misread words: on the tuning rows, it keeps 283 of 284 flags. It is
# doubled where an export is too small or too one-sided to learn from.
_MARGIN = 5.0
_VECTOR_BAR = 1.3  # in log odds. The odds were fitted on words, and no one has judged flags on ready vectors.


@dataclass(frozen=True)
class StarReading:
    rating: Rating
    tone: Tone


class StarsCheck(Check[StarReading]):
    """Finds praise under a low rating, and complaint under a high one.

    Args:
        scale: That of the ratings. By default it is told from them.
    """

    name = "stars"
    wording = Wording(
        compares="the rating with the words",
        question="Do the words contradict the rating?",
        doubt="The words may not fit the rating.",
        cause="stars and words disagree",
        needs="stars and words",
        codes=dict.fromkeys(("complaint", "praise"), Code()),
    )
    needs = (("rating",), ("text", "title"))
    reads = ("rating", *WORDS, "features")
    reading = StarReading
    uses = ("text", "stars")
    version = 3

    def __init__(self, scale: Scale | None = None) -> None:
        self._scale = scale

    def on(self, scale: Scale | None) -> Self:
        other = copy.copy(self)
        other._scale = scale
        return other

    def read(self, reviews: Sequence[Review], models: Models) -> list[StarReading | InputError | None]:
        results: list[StarReading | InputError | None] = [None] * len(reviews)
        ratings = {}
        for place, review in enumerate(reviews):
            try:
                if review.rating is not None:
                    ratings[place] = read_rating(review.rating)
            except InputError as error:
                results[place] = InputError(f"rating: {error}")

        sides = [_side(rating, self._scale or Scale.of_all([rating])) for rating in ratings.values()]
        tones = read_tones([reviews[place] for place in ratings], sides, models, shipped())
        for (place, rating), tone in zip(ratings.items(), tones, strict=True):
            if tone is None and (features := reviews[place].features) is not None and features.any():
                tone = Tone(features=unit_rows(features).astype(np.float16))
            results[place] = StarReading(rating, tone) if isinstance(tone, Tone) else tone
        return results

    def judge(self, readings: Readings[StarReading]) -> Iterator[Finding]:
        return self._findings(readings)

    def doubts(self, readings: Readings[StarReading], threshold: float) -> Iterator[int]:
        """Those that would be flagged if the heads and the export's own stars were wrong by a wide margin."""
        if all(entry.reading.tone.features is None for entry in islice(readings, 1)):
            yield from (one.row for one in self._findings(readings, _MARGIN) if one.conflict > threshold)

    def recall(self, readings: Readings[StarReading], history: History) -> Iterable[int]:
        """A small export learns the shop's words and its rate of conflicts from the latest reviews."""
        return [one.review for one in history.latest(max(0, min(history.room, MAX_EXAMPLES - len(readings))))]

    def _findings(self, readings: Readings[StarReading], margin: float = 0) -> Iterator[Finding]:
        """With each review's words taken to go against its stars by ``margin`` more log odds."""
        entries, weights = readings.sample(MAX_EXAMPLES), shipped().upheld
        scale = self._scale or Scale.of_all(entry.reading.rating for entry in entries)
        sample = [_example(entry, scale) for entry in entries]
        adaptation = Adaptation(sample)
        margin *= 1 if adaptation.has_learnt else 2
        priors = prior_odds(sample, flag_features(sample, adaptation.sentiments(sample)) @ weights)
        for batch in batched(readings.own(), _ROWS_AT_ONCE):
            examples = [_example(entry, scale) for entry in batch]
            sentiments = adaptation.sentiments(examples) - margin * np.sign([one.side for one in examples])
            odds = flag_features(examples, sentiments) @ weights + [priors[one.side > 0] for one in examples]
            for entry, sentiment, own in zip(batch, sentiments, odds, strict=True):
                yield _finding(entry.row, entry.reading, scale, sentiment, own)


def _side(rating: Rating, scale: Scale) -> float:
    return scale.of_rating(rating).side(rating.value)


def _example(entry: Entry[StarReading], scale: Scale) -> Example:
    return Example(entry.reading.tone, _side(entry.reading.rating, scale), entry.item)


def _finding(row: int, reading: StarReading, scale: Scale, sentiment: float, odds: float) -> Finding:
    rating, tone = reading.rating, reading.tone
    if not (own := scale.of_rating(rating)).holds(rating.value):
        return Finding(row, errors=(f"rating: {rating.value:g} is not on the scale of {own}",))
    if tone.features is not None and not sentiment:  # the export taught nothing
        return Finding(row)
    side = _side(rating, scale)
    firm = min(1.0, max(0.0, 4 * abs(side) - 1))  # 0 around the middle, and 1 from two or four stars of five
    along, code = np.sign(side) * sentiment, "complaint" if side > 0 else "praise"
    conflict = float(firm * expit(odds - CAUTION if tone.features is None else -along - _VECTOR_BAR))
    agree = float(firm * max(0.0, np.tanh(along / 2)) * (1 - conflict))
    finding = Finding(row, agree, conflict, code=code)
    rated = f"The rating is {scale.said(rating)}"
    reads = f"the words read as {'praise' if sentiment > 0 else 'a complaint'}"
    if scale.place(rating) is None:
        note = "A rating of 0 stands for none."
    elif finding.tells and along > 0:
        note = f"{rated}, and the words fit it."
    elif firm < 1:
        note = f"{rated}, and praise and complaint both fit a rating near the middle."
    elif np.tanh(-along / 2) > THRESHOLD:
        note = f"{rated} and {reads}, but not clearly enough for a flag."
    else:
        note = f"{rated}, and the words read as neither clear praise nor a clear complaint."
    if not (firm and along < 0):
        return replace(finding, note=note)
    quote = tone.quote or tone.words or tone.disliked or None
    reason = f"{rated}, but " + (
        f"{reads}: {quoted(quote)}"
        if quote
        else f"its features are like those of the export's {'low' if side > 0 else 'high'} ratings."
    )
    return replace(finding, reason=reason, quote=quote, note=note)
