"""How positive words are, as the log odds of praise against complaint.

Two models read them. A linear head on the shared sentence embedding costs nothing more, and knows some fifty
languages. A classifier that was trained on reviews is far better at long ones, in its own languages.
"""

import json
from collections.abc import Sequence
from functools import cache
from importlib import resources

import numpy as np
from scipy.special import logsumexp, softmax

from mmreview.checks.models import Models
from mmreview.checks.wording import languages

_LANGUAGES = ("de", "en", "es", "fr", "it", "nl")  # that the default classifier was trained on
# The weights of the head and of the classifier, in the classifier's languages and outside them.
_KNOWN, _UNKNOWN = np.array([0.2, 0.75]), np.array([0.7, 0.35])


@cache
def _head() -> tuple[np.ndarray, float]:
    """As `recipes/fit_sentiment.py` wrote it."""
    head = json.loads((resources.files(__package__) / "sentiment_head.json").read_bytes())
    return np.array(head["weight"], np.float32), head["bias"]


def quick_sentiment(vector: np.ndarray, models: Models) -> float:
    """The head's log odds for a unit embedding. It is 0 for an encoder that the head was not fitted to."""
    if not models.is_default("text"):
        return 0.0
    weight, bias = _head()
    return float(vector @ weight + bias)


def classify(texts: Sequence[str], models: Models) -> tuple[np.ndarray, np.ndarray]:
    """``[N]`` each: the classifier's log odds, and its probability of the middle rating."""
    if not texts:
        return np.zeros(0), np.zeros(0)
    classifier = models.stars_classifier
    logits = models.cached(classifier.fingerprint, texts, classifier, classifier.size)
    half = classifier.size // 2
    odds = logsumexp(logits[:, -half:], 1) - logsumexp(logits[:, :half], 1)
    return odds, softmax(logits, 1)[:, half:-half].sum(1)


def familiarity(text: str, models: Models) -> float:
    """The probability that the classifier knows the text's language. Any but the default is trusted."""
    if not models.is_default("stars"):
        return 1.0
    shares = languages(text)
    return min(1.0, sum(shares[language] for language in _LANGUAGES))


def blend(quick: float, careful: float, familiar: float) -> float:
    """One log odds from the head's and the classifier's."""
    return float((familiar * _KNOWN + (1 - familiar) * _UNKNOWN) @ [quick, careful])
