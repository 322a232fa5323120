"""How a review's words compare with the background, with their listing, and with other listings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, softmax

from mmreview.checks.listing.subjects import Description, Words, background

# Whether more of each can only speak for a review (1), only against it (-1), or either (0).
# A feature that a listing can't give is 0.
FEATURES = {
    "english": 0,
    "weight": 0,
    "subject": -1,
    "listings": 0,
    "other_reviews": 0,
    "trade": 1,
    "clarity": 0,
    "titles_tell": 0,
    "title": 1,
    "title_lead": 1,
    "kinship": 1,
    "like_listings": 1,
    "voices": 0,
    "consensus": 0,
    "peers": 1,
    "peers_subject": 1,
}
_SHARPNESS = 25.0  # log odds for a unit of cosine, wherever cosines are made shares


@dataclass(frozen=True)
class Listing:
    """A listing's id, its description if it has one, and its reviews or a sample of them."""

    item: str | None
    description: Description | None
    reviews: Sequence[Words]


class Matcher:
    """Learns an export from its ``listings``: all, or a sample, and at least one. Each has reviews."""

    def __init__(self, listings: Sequence[Listing]) -> None:
        vectors = np.concatenate([_vectors(one.reviews) for one in listings])
        # What one listing's reviews share is its subject, and what many listings' share is not.
        self._centres = vectors.sum(0) / _lengths(vectors).sum(0).clip(1e-6)[:, None]
        self._centres *= 1 - 1 / len(listings)
        self._items = np.array([one.item for one in listings], object)
        blank = np.zeros_like(self._centres)
        self._titles = np.array(
            [one.description.vector if one.description else blank for one in listings], "f4"
        )
        voiced = [(_voices(one), one.reviews) for one in listings]
        self._sums = np.array([np.tensordot(voices, self._centred(some), 1) for voices, some in voiced])
        self._trades = np.array([np.average(_subjects(some), 0, voices) for voices, some in voiced])
        # How much better each listing's reviews fit its title than the others. Hotels' names tell little.
        fits = _cosines(self._sums, self._titles)
        self._telling = fits.diagonal() - fits.mean(1)

    def features(self, reviews: Sequence[Words], listing: Listing) -> np.ndarray:
        """``[2, N, FEATURES]``: without the listing's own reviews, and with those that have other words."""
        vectors, centred, subjects = _vectors(reviews), self._centred(reviews), _subjects(reviews)
        others = self._items != listing.item
        titled = others & self._titles.any((1, 2))
        alone = {
            "english": vectors[:, 1:].any((1, 2)),
            "weight": [one.weight for one in reviews],
            "subject": _best(np.array([one.subjects for one in reviews], np.float32)),
            "listings": np.log1p(others.sum()),
            "other_reviews": _best(_cosines(centred, self._sums)[:, others]),
            # A novel's title may suggest anything, but in a bookshop no review of a novel is out of place.
            "trade": np.quantile(subjects @ self._trades.T * others, 0.5, 1, method="lower"),
        }
        if described := listing.description:
            title = _vectors([described])
            fit = _cosines(vectors, title)[:, 0]
            # The reviews of like listings show that "boils fast" is said of kettles.
            likeness = _cosines(title, self._titles)[0].clip(0) ** 4 * titled
            alone |= {
                "clarity": described.subjects.max(),
                "titles_tell": self._telling @ titled / (titled.sum() + 1),
                "title": fit,
                "title_lead": fit - _best(np.column_stack([fit, _cosines(vectors, self._titles)[:, titled]])),
                "kinship": subjects @ described.subjects,
                "like_listings": _cosines(centred, np.tensordot(likeness[None], self._sums, 1))[:, 0]
                * min(1, likeness.sum()),
            }
        together = alone | (self._by_peers(reviews, listing) if listing.reviews else {})
        features = np.zeros((2, len(reviews), len(FEATURES)), np.float32)
        for place, name in enumerate(FEATURES):
            features[0, :, place], features[1, :, place] = alone.get(name, 0), together.get(name, 0)
        return features

    def jointly(self, listing: Listing) -> np.ndarray:
        """``[FEATURES]`` of all its reviews as one text, in which a subject that they share stands out."""
        weights = np.array([one.weight for one in listing.reviews], np.float32)
        vector = np.tensordot(weights, _vectors(listing.reviews), 1)
        subjects, length = weights @ [one.subjects for one in listing.reviews], np.linalg.norm(vector)
        joint = Words("", vector / length, weights.mean(), subjects / length)
        return self.features([joint], replace(listing, reviews=()))[0, 0]

    def _by_peers(self, reviews: Sequence[Words], listing: Listing) -> dict[str, np.ndarray]:
        voices = _voices(listing) * [[one.text != peer.text for peer in listing.reviews] for one in reviews]
        centred, peers = self._centred(reviews), np.tensordot(voices, self._centred(listing.reviews), 1)
        total = voices.sum(1)
        subjects = voices @ _subjects(listing.reviews) / (total[:, None] + 1)
        return {
            "voices": total / (total + 1),
            "consensus": subjects.max(1),
            "peers": _cosines(centred, peers).diagonal(),
            "peers_subject": np.log1p((_subjects(reviews) * subjects).sum(1) * subjects.shape[1]),
        }

    def _centred(self, reviews: Sequence[Words]) -> np.ndarray:
        """Each encoder's part is centred alone, or a review's language would show as its subject."""
        vectors = _vectors(reviews)
        return vectors - _lengths(vectors)[..., None] * self._centres


def _vectors(texts: Sequence[Words | Description]) -> np.ndarray:
    return np.array([one.vector for one in texts], np.float32)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=-1)


def _cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """``[N, M]``, by the encoders that have read both."""
    return np.tensordot(first, second, ((1, 2), (1, 2))) / (_lengths(first) @ _lengths(second).T).clip(1e-6)


def _best(cosines: np.ndarray) -> np.ndarray:
    """A soft maximum of each row and 0."""
    return np.log1p(np.exp(_SHARPNESS * cosines).sum(1)) / _SHARPNESS


def _subjects(texts: Sequence[Words | Description]) -> np.ndarray:
    """``[N, S]``, the probability of each subject."""
    return softmax(_SHARPNESS * np.array([one.subjects for one in texts], np.float32), 1)


def _voices(listing: Listing) -> np.ndarray:
    """Reviews count as far as they fit the description, so that strays don't vouch for each other."""
    weights = np.array([one.weight for one in listing.reviews], np.float32)
    if listing.description is None:
        return weights / 2
    fits = _subjects(listing.reviews) @ _subjects([listing.description])[0] * len(background("subjects"))
    return weights * expit(weights * np.log(fits))
