"""The stars check."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.special import expit

from mmreview.checks.interface import Check, Finding, Review, Wording
from mmreview.checks.models import Models
from mmreview.checks.readings import Entry, History, Readings
from mmreview.checks.stars.adaptation import MAX_EXAMPLES, Adaptation, Example
from mmreview.checks.stars.scales import Scale
from mmreview.checks.stars.sentiment import blend, classify, familiarity, quick_sentiment
from mmreview.checks.wording import embed_words, ends, quoted, unit_rows
from mmreview.model.errors import InputError
from mmreview.model.matching.sentences import split_sentences
from mmreview.model.ratings import Rating, read_rating

# All of these are log odds of praise.
_CLEAR_PRAISE, _CLEAR_COMPLAINT = 2.5, -3.0  # beyond which the head alone confirms high or low stars
_SUSPECT = 0.5  # against the stars, from which each sentence is read
_FAINT = 1.0  # up to which a sentence takes no side
_FLAG_PRAISE, _FLAG_COMPLAINT = 1.4, 1.2  # more is asked before a low rating is doubted

_WHOLLY_MIXED = 2 / 3
_ROWS_AT_ONCE = 1000


@dataclass(frozen=True)
class StarReading:
    """A rating, and what the pretrained models make of the words.

    Attributes:
        sentiment: The log odds that the words are praise and not complaint.
        mixed: From 0 to 1, how far they are both or neither.
        familiar: The probability that they are in a language which the classifier was trained on.
        words: The text that the export's own stars are learnt from.
        quote: The sentence that most shows the sentiment.
        features: The direction of a ready vector, which stands for the words. No pretrained model reads it.
    """

    rating: Rating
    sentiment: float
    familiar: float
    words: str
    mixed: float = 0.0
    quote: str | None = None
    features: np.ndarray | None = None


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
    )
    needs = (("rating",), ("text", "title"))
    reads = ("rating", "text", "title", "features")
    reading = StarReading
    uses = ("text", "stars")

    def __init__(self, scale: Scale | None = None) -> None:
        self._scale = scale

    def read(self, reviews: Sequence[Review], models: Models) -> list[StarReading | InputError | None]:
        """Each step costs more than the last, and reads only the reviews that are still in doubt."""
        results: list[StarReading | InputError | None] = [None] * len(reviews)
        ratings = {}
        for place, review in enumerate(reviews):
            try:
                if review.rating is not None:
                    ratings[place] = read_rating(review.rating)
            except InputError as error:
                results[place] = InputError(f"rating: {error}")

        for place, rating in ratings.items():
            if (features := reviews[place].features) is not None and features.any():
                results[place] = StarReading(
                    rating, 0, 0, "", features=unit_rows(features).astype(np.float16)
                )

        read = {}
        for place, vector in zip(
            ratings, embed_words([reviews[one] for one in ratings], models), strict=True
        ):
            if isinstance(vector, np.ndarray):
                words = ends(reviews[place].words)
                sentiment = quick_sentiment(vector, models)
                read[place] = StarReading(ratings[place], sentiment, familiarity(words, models), words)
            elif vector is not None:
                results[place] = InputError(f"text: {vector}")

        doubted = [place for place, reading in read.items() if not self._is_confirmed(reading)]
        texts = [_joined(reviews[place]) for place in doubted]
        suspects = {}
        for place, odds, middle in zip(doubted, *classify(texts, models), strict=True):
            familiar = read[place].familiar
            sentiment = blend(read[place].sentiment, odds, familiar)
            read[place] = replace(read[place], sentiment=sentiment, mixed=float(familiar * middle))
            if familiar > 0.5 and -np.sign(self._likely_side(read[place].rating)) * sentiment > _SUSPECT:
                suspects[place] = split_sentences(reviews[place].words)

        suspects = {place: sentences for place, sentences in suspects.items() if len(sentences) > 1}
        each = iter(classify([one for sentences in suspects.values() for one in sentences], models)[0])
        for place, sentences in suspects.items():
            read[place] = _with_sentences(read[place], sentences, np.fromiter(each, float, len(sentences)))
        return [read.get(place, result) for place, result in enumerate(results)]

    def judge(self, readings: Readings[StarReading]) -> Iterator[Finding]:
        sample = readings.sample(MAX_EXAMPLES)
        bare = [entry.reading.rating.value for entry in sample if entry.reading.rating.top is None]
        scale = self._scale or Scale.of(np.array(bare))
        adaptation = Adaptation([_example(entry, scale) for entry in sample])
        entries = readings.own()
        while batch := list(islice(entries, _ROWS_AT_ONCE)):
            sentiments = adaptation.sentiments([_example(entry, scale) for entry in batch])
            for entry, sentiment in zip(batch, sentiments, strict=True):
                yield _finding(entry.row, entry.reading, scale.of_rating(entry.reading.rating), sentiment)

    def recall(self, readings: Readings[StarReading], history: History) -> Iterable[int]:
        """A small export learns the shop's words and its scale from the latest reviews."""
        return [one.review for one in history.latest(max(0, min(history.room, MAX_EXAMPLES - len(readings))))]

    def _likely_side(self, rating: Rating) -> float:
        """Before the export's scale is known. It decides only how carefully the words are read."""
        return (self._scale or Scale.of(np.array([rating.value]))).of_rating(rating).side(rating.value)

    def _is_confirmed(self, reading: StarReading) -> bool:
        if self._likely_side(reading.rating) > 0:
            return reading.sentiment > _CLEAR_PRAISE
        return reading.sentiment < _CLEAR_COMPLAINT


def _joined(review: Review) -> str:
    return ". ".join(filter(None, (review.title, review.text)))


def _with_sentences(reading: StarReading, sentences: list[str], odds: np.ndarray) -> StarReading:
    """Sentences that side with the stars, against the whole, show a mixed review or irony."""
    along = np.sign(reading.sentiment) * odds
    dissent = (-along - _FAINT).clip(0).sum() / ((np.abs(along) - _FAINT).clip(0).sum() + _FAINT)
    return replace(reading, mixed=max(reading.mixed, float(dissent)), quote=sentences[along.argmax()])


def _example(entry: Entry[StarReading], scale: Scale) -> Example:
    reading = entry.reading
    side = scale.of_rating(reading.rating).side(reading.rating.value)
    return Example(reading.words, reading.sentiment, reading.familiar, side, reading.features, entry.item)


def _finding(row: int, reading: StarReading, scale: Scale, sentiment: float) -> Finding:
    value = reading.rating.value
    if not scale.holds(value):
        error = f"rating: {value:g} is not on the scale of {scale.low:g} to {scale.high:g}"
        return Finding(row, errors=(error,))
    if reading.features is not None and not sentiment:  # the export taught nothing
        return Finding(row)
    side = scale.side(value)
    firm = min(1.0, max(0.0, 4 * abs(side) - 1))  # 0 around the middle, and 1 from two or four stars of five
    against = -np.sign(side) * sentiment
    if against > 0:
        against *= max(0.0, 1 - reading.mixed / _WHOLLY_MIXED)
    conflict = firm * expit(against - (_FLAG_COMPLAINT if side > 0 else _FLAG_PRAISE))
    quote = reading.quote or reading.words or None
    reason = f"The rating is {value:g} out of {scale.high:g}, but " + (
        f"the words read as {'a complaint' if side > 0 else 'praise'}: {quoted(quote)}"
        if quote
        else f"its features are like those of the export's {'low' if side > 0 else 'high'} ratings."
    )
    agree = firm * max(0.0, np.tanh(-against / 2)) * (1 - conflict)
    code = "complaint" if side > 0 else "praise"
    if not (firm and against > 0):
        return Finding(row, float(agree), float(conflict), code=code)
    return Finding(row, float(agree), float(conflict), reason, code, quote)
