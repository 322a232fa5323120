"""Whether a listing carries another product's reviews (Daryani and Caverlee, 2021), and until when."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from mmreview.checks.listing.odds import MAX_EVIDENCE

MIN_SIDE = 3  # reviews of another product, for a change of subject
_USUAL_STRAYS, _HIJACKED_STRAYS, _OLD_STRAYS = 0.05, 0.7, 0.9  # shares of reviews about something else
# A listing's reviews share their errors, as when all praise a torch's batteries. Many count as this many.
_MOST_REVIEWS = 30
_MIN_OWN_EVIDENCE = 1.0  # on the other side of a change, for it to be one


@dataclass(frozen=True)
class Hijacking:
    """What a listing's reviews show together.

    Attributes:
        evidence: That it is honest, as a log ratio.
        change: If its subject changed, the position of the first review after that.
        foreign: The positions of the reviews that may be another product's.
    """

    evidence: float
    foreign: slice
    change: int | None = None


def weigh(evidence: np.ndarray, dated: int) -> Hijacking:
    """From each review's log ratio that it is about the listing. The last ``dated`` are in order of time."""
    size, whole = len(evidence), slice(None)
    throughout = float(damped(_gains(evidence, _HIJACKED_STRAYS).sum(), size))
    if dated <= MIN_SIDE:
        return Hijacking(throughout, whole)

    # Each cut leaves another product's reviews before it (the first row), or after it (the second).
    start, cuts = size - dated, np.arange(1, dated)
    running = np.cumsum(_gains(evidence[start:], _OLD_STRAYS))
    sums, counts = np.stack([running[:-1], running[-1] - running[:-1]]), np.stack([cuts, dated - cuts])
    enough = counts >= MIN_SIDE
    late, best = np.unravel_index(np.where(enough, sums, np.inf).argmin(), sums.shape)
    if (own := sums[1 - late, best]) < _MIN_OWN_EVIDENCE:
        return Hijacking(throughout, whole)
    # A change is only as sure as the weaker of its two sides.
    unchanged = max(np.log(enough.sum()) - logsumexp(-damped(sums, counts)[enough]), -own)
    change = start + int(cuts[best])
    foreign = slice(change, None) if late else slice(start, change)
    return Hijacking(min(throughout, float(unchanged)), foreign, change)


def turning_point(vectors: np.ndarray, weights: np.ndarray) -> int:
    """The position at which reviews ``[N, dim]``, in order of time, differ most before and after."""
    centred = (vectors - np.average(vectors, 0, weights)) * weights[:, None]
    before = np.cumsum(weights)[:-1]
    contrast = np.square(np.cumsum(centred, 0)[:-1]).sum(1) / (before * (weights.sum() - before))
    return MIN_SIDE + int(contrast[MIN_SIDE - 1 : len(vectors) - MIN_SIDE].argmax())


def _gains(evidence: np.ndarray, strays: float) -> np.ndarray:
    """For each review, the log ratio of the usual share of strays to this one."""
    ratios = np.exp(evidence.clip(-MAX_EVIDENCE, MAX_EVIDENCE))
    return np.log(_USUAL_STRAYS + (1 - _USUAL_STRAYS) * ratios) - np.log(strays + (1 - strays) * ratios)


def damped(sums: np.ndarray, counts: np.ndarray | int) -> np.ndarray:
    """Summed log ratios of so many reviews, which are not independent."""
    return sums / (1 + counts / _MOST_REVIEWS)
