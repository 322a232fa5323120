"""How well reviews fit their listing's other reviews, by their vectors alone.

It is cheap enough to go over an export twice before any review is judged, and it needs no words. Telling a
review under its own listing from another in its place gives a log likelihood ratio, without labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import median_abs_deviation
from sklearn.linear_model import LogisticRegression

from mmreview.checks.interface import THRESHOLD
from mmreview.checks.listing.odds import MAX_EVIDENCE
from mmreview.checks.wording import unit_rows

# Of a review: its cosine with its peers, how many voices those are, two fields of its `Group`, and the
# evidence that it is foreign to the whole export while its peers are not.
LIKENESS = np.dtype(
    [("cosine", "f4"), ("voices", "f4"), ("weight", "f4"), ("critical", "?"), ("foreign", "f4")]
)
_FREEDOM = 100.0  # of the logistic regression, whose inputs are small
_USUAL_ODDNESS, _MAX_ODDNESS = 2.0, 4.0  # distances from the export's mean, in robust standard deviations
_LEAST_VOICE = 0.002
_HALF_SURE_VOICES = 1.0
_USUAL_GAP, _USUAL_GAP_REVIEWS, _MAX_GAP = 0.8, 20, 2.0  # between praise and complaints, as a log ratio


@dataclass(frozen=True)
class Group:
    """N reviews of a listing.

    Attributes:
        vectors: ``[N, encoders, dim]``, each of length 1.
        weights: From 0 to 1, how much each can show.
        critical: Whether its rating is no praise.
    """

    rows: np.ndarray
    vectors: np.ndarray
    weights: np.ndarray
    critical: np.ndarray


class Peers:
    """Learns an export from some of its listings: at least two, each with several reviews.

    ``trust`` is by row, and says how far each review is believed to be about its listing.
    """

    def __init__(self, groups: Sequence[Group]) -> None:
        self._groups = groups
        vectors = np.concatenate([one.vectors for one in groups])
        self._centres = vectors.sum(0) / np.linalg.norm(vectors, axis=2, keepdims=True).sum(0).clip(1e-6)
        distances = np.linalg.norm(self._centred(vectors), axis=1)
        self._usual = np.median(distances)
        self._spread = max(median_abs_deviation(distances, scale="normal"), 1e-6)

    def likeness(self, group: Group, trust: np.ndarray) -> np.ndarray:
        """``[N]`` records of `LIKENESS`."""
        return self._compare(group, trust)[0]

    def ratios(self, likeness: np.ndarray, trust: np.ndarray) -> np.ndarray:
        """``[N]``: the log ratio that each is about its listing, as learnt from the trusted reviews."""
        compared = [self._compare(one, trust) for one in self._groups]
        own, directions, peers = (np.concatenate(part) for part in zip(*compared, strict=True))
        swaps, swapped = _swaps(np.array([len(one.rows) for one in self._groups])), own.copy()
        swapped["cosine"], swapped["weight"] = (directions[swaps] * peers).sum(1), own["weight"][swaps]
        trusted = np.concatenate([trust[one.rows] for one in self._groups])
        classifier = LogisticRegression(C=_FREEDOM, fit_intercept=False).fit(
            _terms(np.concatenate([swapped, own])), np.repeat([0, 1], len(own)), np.tile(trusted, 2)
        )
        honest = own[trusted > THRESHOLD]
        of_honest, ratios = (_terms(one) @ classifier.coef_[0] - one["foreign"] for one in (honest, likeness))
        allowed = likeness["critical"] & (likeness["voices"] > 0)
        return ratios + allowed * _allowance(of_honest, honest["critical"])

    def _centred(self, vectors: np.ndarray) -> np.ndarray:
        """Each encoder's part is centred alone, or a review's language would show as its subject."""
        centred = vectors - np.linalg.norm(vectors, axis=2, keepdims=True) * self._centres
        return centred.reshape(len(vectors), -1)

    def _compare(self, group: Group, trust: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each review: its likeness, its direction, and that of its peers.

        Texts that are foreign to the whole export match each other, so they count little beside usual ones.
        """
        centred = self._centred(group.vectors)
        oddness = ((np.linalg.norm(centred, axis=1) - self._usual) / self._spread).clip(0, _MAX_ODDNESS)
        typical = np.exp(-np.square(oddness) / 2)
        belief = trust[group.rows] * typical
        voices = (group.weights * (belief / max(belief.max(), 1e-9)).clip(_LEAST_VOICE)).astype(np.float32)
        directions = unit_rows(centred)
        peers = unit_rows(voices @ directions - voices[:, None] * directions)

        likeness = np.zeros(len(voices), LIKENESS)
        likeness["cosine"], likeness["voices"] = (directions * peers).sum(1), voices.sum() - voices
        likeness["weight"], likeness["critical"] = group.weights, group.critical
        of_peers = (voices @ typical - voices * typical) / likeness["voices"].clip(1e-9)
        likeness["foreign"] = (oddness - _USUAL_ODDNESS).clip(0) * (1 - typical / of_peers.clip(1e-9)).clip(0)
        return likeness, directions, peers


def _swaps(sizes: np.ndarray) -> np.ndarray:
    """For each review of groups of these sizes, a random one of another group."""
    ends, own = np.repeat(sizes.cumsum(), sizes), np.repeat(sizes, sizes)
    return (ends + np.random.default_rng(0).integers(len(own) - own)) % len(own)


def _terms(likeness: np.ndarray) -> np.ndarray:
    """The cosine's slope and offset depend on how much the review and its peers can show."""
    cosines, voices, weights = (likeness[name] for name in ("cosine", "voices", "weight"))
    sure = voices / (voices + _HALF_SURE_VOICES)
    return np.column_stack([sure * one * other for one in (1, weights) for other in (1, cosines)])


def _allowance(ratios: np.ndarray, critical: np.ndarray) -> float:
    """What puts honest complaints level with honest praise, by their mean odds of being strays.

    Most of an item's reviews are praise, so a complaint is less like them though it is as relevant. The limit
    keeps a flood of unrelated complaints from excusing itself.
    """
    fewer = min(critical.sum(), (~critical).sum())
    odds = np.exp(-ratios.clip(-MAX_EVIDENCE, MAX_EVIDENCE))
    gap = np.log(odds[critical].mean() / odds[~critical].mean()) if fewer else 0
    return float(np.clip(np.average([gap, _USUAL_GAP], weights=[fewer, _USUAL_GAP_REVIEWS]), 0, _MAX_GAP))
