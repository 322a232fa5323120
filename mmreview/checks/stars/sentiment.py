"""How positive a review's words are, as the log odds of praise against complaint.

Two models read them. A linear head on the shared sentence embedding costs nothing more, and knows some fifty
languages. A classifier that was trained on reviews is far better at long ones, in its own languages. A form's
boxes have a head of their own, since "the breakfast" and "nothing" mean what the box makes them mean.
A first pass has the heads alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
from scipy.special import logsumexp

from mmreview.checks.cleaning.pieces import clauses, words
from mmreview.checks.embedding import Embed, Embedded, embed_words, estimate_words, first_reading
from mmreview.checks.interface import Review
from mmreview.checks.models import Models
from mmreview.checks.stars.fitted import Fitted
from mmreview.checks.wording import ends, languages
from mmreview.model.errors import InputError
from mmreview.model.matching.sentences import split_sentences

_LANGUAGES = ("de", "en", "es", "fr", "it", "nl")  # that the default classifier was trained on
# In log odds: from where a text or a clause plainly sides with its stars, so that the head alone will do, and
# how far a text must go against them for each clause to be read.
_PLAIN, _SUSPECT = 1.2, 1.5
_LOG_SIZE = 4  # of a usual box, so that it is on the scale of a unit embedding


@dataclass(frozen=True)
class Tone:
    """What the pretrained models make of a review's words.

    Attributes:
        sentiment: The log odds that they are praise and not complaint.
        quick: Those of the heads alone.
        first: Those of a first pass, which every reading has.
        familiar: The probability that the classifier knows their language.
        mixed: If they go against the stars, the share of their clauses that side with those.
        size: Their length in UTF-8, which is more alike between scripts than a count of characters.
        words, disliked: What the export's own stars are learnt from: all but the box for dislikes, and that.
        quote: Those that go most against the stars, if they do.
        features: The direction of a ready vector, which stands for the words. No pretrained model reads it.
    """

    sentiment: float = 0.0
    quick: float = 0.0
    first: float = 0.0
    familiar: float = 0.0
    mixed: float = 0.0
    size: int = 0
    words: str = ""
    disliked: str = ""
    quote: str | None = None
    features: np.ndarray | None = None


_Read = Tone | InputError | None


def read_tones(
    reviews: Sequence[Review], sides: Sequence[float], models: Models, fitted: Fitted
) -> list[_Read]:
    """None for a review without words. Its stars' side, from -1 to 1, decides how carefully it is read."""
    texts = [Review(review.text, review.title) for review in reviews]
    tones: list[_Read] = []
    for review, side, text, boxes in zip(
        reviews,
        sides,
        _read_texts(texts, sides, models, fitted),
        _read_boxes(reviews, sides, models, fitted),
        strict=True,
    ):
        parts = [part for part in (text, boxes) if isinstance(part, Tone)]
        if faults := [part for part in (text, boxes) if isinstance(part, InputError)]:
            tones.append(InputError(f"text: {faults[0]}"))
        else:
            tones.append(_whole(review, parts, side) if parts else None)
    return tones


def box_features(reviews: Sequence[Review], models: Models, embed: Embed = embed_words) -> list[Embedded]:
    """For each box: its embedding, its length and whether it is empty. None if both are."""
    boxes = [box or "" for review in reviews for box in (review.pros, review.cons)]
    vectors = embed(list(map(Review, boxes)), models)
    sizes = np.array([len(box.encode()) for box in boxes]).reshape(-1, 2)
    features: list[Embedded] = []
    for *pair, size in zip(vectors[::2], vectors[1::2], sizes, strict=True):
        read = [one for one in pair if isinstance(one, np.ndarray)]
        if (fault := next((one for one in pair if isinstance(one, InputError)), None)) or not read:
            features.append(fault)
        else:
            embedded = [one if isinstance(one, np.ndarray) else np.zeros_like(read[0]) for one in pair]
            features.append(np.hstack([*embedded, np.log1p(size) / _LOG_SIZE, size == 0]))
    return features


def blend_features(quick: np.ndarray, careful: np.ndarray, familiar: np.ndarray) -> np.ndarray:
    """``[N, 4]``: the head's and the classifier's log odds, each in familiar languages and in others."""
    return np.column_stack([odds * share for odds in (quick, careful) for share in (familiar, 1 - familiar)])


def head_odds(features: np.ndarray, head: np.ndarray, models: Models) -> float:
    """It is 0 for an encoder that the heads were not fitted to."""
    return float(features @ head[:-1] + head[-1]) if models.is_default("text") else 0.0


def classify(texts: Sequence[str], models: Models) -> np.ndarray:
    """``[N]``: the classifier's log odds."""
    if not texts:
        return np.zeros(0)
    classifier = models.stars_classifier
    logits = models.cached(classifier.fingerprint, texts, classifier, classifier.size)
    half = classifier.size // 2
    return logsumexp(logits[:, -half:], 1) - logsumexp(logits[:, :half], 1)


def familiarity(text: str, models: Models) -> float:
    """The probability that the classifier knows the text's language. Any but the default is trusted."""
    if not models.is_default("stars"):
        return 1.0
    shares = languages(ends(text))
    return min(1.0, sum(shares[language] for language in _LANGUAGES))


def joined(review: Review) -> str:
    """A title and a text as the classifier was trained on them."""
    return ". ".join(filter(None, (review.title, review.text)))


def _read_texts(
    texts: Sequence[Review], sides: Sequence[float], models: Models, fitted: Fitted
) -> list[_Read]:
    read: list[_Read] = []
    doubted = {}
    # Without the heads, the classifier is the first pass.
    has_heads = any(text.words for text in texts) and models.is_default("text")
    estimates, vectors = estimate_words(texts, models), first_reading(texts, models)
    for place, (estimate, vector) in enumerate(zip(estimates, vectors, strict=True)):
        if not (isinstance(estimate, np.ndarray) and isinstance(vector, np.ndarray)):
            read.append(vector if isinstance(vector, InputError) else None)
            continue
        first, quick = (head_odds(one, fitted.text, models) for one in (estimate, vector))
        read.append(tone := Tone(quick, quick, first, familiarity(texts[place].words, models)))
        if not (models.fast and has_heads) and sides[place] and np.sign(sides[place]) * quick < _PLAIN:
            doubted[place] = tone
    for (place, tone), careful in zip(
        doubted.items(), classify([joined(texts[one]) for one in doubted], models), strict=True
    ):
        features = blend_features(*np.array([[tone.quick], [careful], [tone.familiar]]))
        sentiment = float(features[0] @ fitted.blend)
        read[place] = tone = replace(tone, sentiment=sentiment, first=tone.first if has_heads else sentiment)
        if -np.sign(sides[place]) * tone.sentiment > _SUSPECT:
            read[place] = _by_clause(tone, texts[place], sides[place], models, fitted)
    return read


def _by_clause(tone: Tone, text: Review, side: float, models: Models, fitted: Fitted) -> Tone:
    """Of a text that goes against its stars: the sentence that does so most, and how much of it does not."""
    pieces = [(one, clause.strip()) for one in split_sentences(text.words) for clause in clauses(one)]
    vectors = embed_words([Review(clause) for _, clause in pieces], models)
    along = {
        piece: np.sign(side) * head_odds(vector, fitted.text, models)
        for piece, vector in zip(pieces, vectors, strict=True)
        if isinstance(vector, np.ndarray) and words(piece[1])
    }
    if not along:
        return tone
    sentence, _ = min(along, key=along.__getitem__)
    return replace(tone, quote=sentence, mixed=fmean(odds > _PLAIN for odds in along.values()))


def _read_boxes(
    reviews: Sequence[Review], sides: Sequence[float], models: Models, fitted: Fitted
) -> list[_Read]:
    read: list[_Read] = []
    each = (box_features(reviews, models, embed) for embed in (estimate_words, first_reading))
    for review, estimate, features in zip(reviews, *each, strict=True):
        if isinstance(estimate, np.ndarray) and isinstance(features, np.ndarray):
            first, odds = (head_odds(one, fitted.boxes, models) for one in (estimate, features))
            read.append(Tone(odds, odds, first, quote=review.pros if odds > 0 else review.cons))
        else:
            read.append(features if isinstance(features, InputError) else None)
    return read


def _whole(review: Review, parts: Sequence[Tone], side: float) -> Tone:
    """A text and boxes are one author's account of one thing, so their odds are averaged and not added."""
    return Tone(
        sentiment=fmean(part.sentiment for part in parts),
        quick=fmean(part.quick for part in parts),
        first=fmean(part.first for part in parts),
        familiar=fmean(part.familiar for part in parts),
        mixed=max(part.mixed for part in parts),
        size=len(review.words.encode()),
        words=ends(replace(review, cons=None).words),
        disliked=ends(review.cons or ""),
        quote=min(parts, key=lambda part: side * part.sentiment).quote,
    )
