"""Learn an export's stock in one pass. Of its texts, only a sample is held."""

import random
from collections.abc import Iterable

from mmreview.checks.cleaning.names import Names
from mmreview.checks.cleaning.notices import commonest, notices_among
from mmreview.checks.cleaning.phrases import stock_phrases
from mmreview.checks.cleaning.stock import Stock
from mmreview.checks.interface import BODY, WORDS, Review
from mmreview.checks.models import Models

_SAMPLE = 10_000  # reviews
_LONGEST = 3000  # characters of a review that is learnt from


def learn_stock(reviews: Iterable[tuple[Review, int]], known: Stock, models: Models | None) -> Stock:
    """What these reviews show, each with the number of its file.

    Args:
        known: The model is not asked again about its notices and verdicts.
        models: Without them, or with another text model than the default, no new notice is found.
    """
    names, sample, draw, seen = Names(), list[Review](), random.Random(0), 0
    for review, file in reviews:
        names.add(review, file)
        if 0 < len(review.words) <= _LONGEST:  # Reservoir sampling, which a grown export changes little.
            place = seen if seen < _SAMPLE else draw.randrange(seen + 1)
            sample[place : place + 1] = [_words_of(review)] * (place < _SAMPLE)
            seen += 1
    sample = list(map(Stock().clean, sample))
    boxes = {name: [text for one in sample if (text := getattr(one, name))] for name in WORDS}
    common = {own: text for texts in boxes.values() for own, text in commonest(texts).items()}
    notices, verdicts = known.notices.intersection(common), known.verdicts.intersection(common)
    new = {own: text for own, text in common.items() if own not in notices | verdicts}
    if new and models and models.is_default("text"):
        found = notices_among(new, models)
        notices, verdicts = notices | found, verdicts | (new.keys() - found)
    phrases = stock_phrases(text for name in BODY for text in boxes[name])
    return Stock(notices, verdicts, phrases, names.shared())


def _words_of(review: Review) -> Review:
    """Without its photos, which may be large."""
    return Review(**{name: getattr(review, name) for name in (*WORDS, "rating")})
