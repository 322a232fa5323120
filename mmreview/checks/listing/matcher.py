"""How well reviews' words fit a listing, as log likelihood ratios of "written about it" to "about another".

Words that would fit any listing get 0. Two comparisons are mixed: with the fixed background of subjects, and
with the export's other listings, from which the weights of the evidence are learnt without labels.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, softmax

from mmreview.checks.listing.odds import CLEAR_EVIDENCE
from mmreview.checks.listing.subjects import REMARKS, SUBJECTS, Description, Words
from mmreview.checks.spellings import Rarity, Spellings
from mmreview.checks.wording import unit_rows

# Of the evidence, in this order: subject, spellings, like listings' reviews, and its own.
_BACKGROUND_WEIGHTS = np.array([0.6, 13.0])
_EXPORT_WEIGHTS = np.array([0.6, 17.0, 6.0, 5.0])
_LIKENESS_SHARPNESS = 15.0  # of the cosine between two descriptions
_UNLIKE = 0.4  # a cosine below which a listing says little of another
_USUAL_SPELLING = 0.02  # the cosine with a title that has nothing to do with the review
_WEIGHT_PENALTY = 5.0  # for doubling one of them
_CAUGHT_SHARE, _MOST_CAUTION = 0.25, 0.55
_UNDESCRIBED_CAUTION = 0.75  # an honest review may well differ from all the others
_CATEGORY_CAUTION = [[0.4], [0.7]]  # without and with other reviews; a "Lounge" may hold any clothes
_STRAY_SHARE = 0.1  # that fitting allows for
_LEAD = 1.0  # by which the export may raise the background's evidence
_HALF_TRUST_LISTINGS = 10
_TRADE_SHARE = 0.05  # of a typical listing's reviews, above which a subject is the whole shop's
_TRAINING_ROWS_A_LISTING = 10
_GRAMS = Spellings(4, 4, 2**18)


@dataclass(frozen=True)
class Listing:
    """A listing's id, its description if it has one, and its reviews or a sample of them."""

    item: str | None
    description: Description | None
    reviews: Sequence[Words]


@dataclass(frozen=True)
class _Rows:
    """N reviews. ``sharpened`` are their vectors in log odds, ``centred`` unit vectors from the mean.

    ``usual`` is the log of their mean fit with the subjects, and ``ratios`` ``[N, S]`` each fit over that.
    """

    sharpened: np.ndarray
    centred: np.ndarray
    grams: sparse.csr_matrix
    weights: np.ndarray
    usual: np.ndarray
    ratios: np.ndarray

    @property
    def subjects(self) -> np.ndarray:
        """``[N, S]``: each review's probability of each subject, times its weight."""
        return self.weights[:, None] * self.ratios / self.ratios.shape[1]


@dataclass(frozen=True)
class Profile:
    """What a listing is about.

    Attributes:
        title, grams: Its description's embedding and spellings, or zeros.
        subjects: ``[S]``, weights by its description or, without one, summed over its reviews.
        voices: ``[N]``, how much each review counts in ``reviews``, the sum of their centred vectors.
    """

    listing: Listing
    rows: _Rows
    title: np.ndarray
    grams: sparse.csr_matrix
    subjects: np.ndarray
    voices: np.ndarray
    reviews: np.ndarray


@dataclass(frozen=True)
class _Profiles:
    """P profiles as matrices. ``likeness`` ``[P, C]`` weighs the compared listings into ``like_reviews``."""

    described: np.ndarray
    titles: np.ndarray
    grams: sparse.spmatrix
    subjects: np.ndarray
    reviews: np.ndarray
    likeness: np.ndarray
    like_reviews: np.ndarray


class Matcher:
    """Learns an export.

    Args:
        listings: Those that every review is compared with: all, or a sample.
        words: A sample of all reviews.
    """

    def __init__(self, listings: Sequence[Listing], words: Sequence[Words]) -> None:
        titles = [one.description.text for one in listings if one.description]
        texts = [*(one.text for one in words), *titles, *SUBJECTS, *REMARKS]
        self._rarity = Rarity(_GRAMS(texts))
        vectors = np.array([one.vector for one in words], np.float32)
        self._centres = vectors.sum(0) / np.linalg.norm(vectors, axis=2, keepdims=True).sum(0).clip(1e-6)

        # A novel's title may suggest anything, but in a bookshop no review of a novel is out of place.
        self._compared = [self.profile(one) for one in listings]
        shares = [one.rows.subjects for one in self._compared]
        typical = np.median([one.sum(0) / one.sum() for one in shares], 0) if len(shares) > 2 else 0
        self._trade = np.zeros(len(SUBJECTS)) + np.clip(typical - _TRADE_SHARE, 0, None)

        self._titles = np.array([one.title for one in self._compared]).reshape(-1, self._centres.size)
        self._sums = np.array([one.reviews for one in self._compared]).reshape(self._titles.shape)
        self._items = np.array([one.item for one in listings], object)
        self._others = self._stacked(self._compared) if len(listings) > 1 else None
        if self._others:
            self._weights, of_strays = self._learn_weights(self._others)
            # Long reviews give strong evidence, against honest ones too. As strays are rare, that strength is
            # better spent on fewer false flags. Listings that are all alike, as hotels are, refute nothing.
            strength = of_strays[:, None] / CLEAR_EVIDENCE
            self._caution = (1 / strength.clip(1)).clip(_MOST_CAUTION)
            self._telling = strength.clip(0, 1)
            self._trust = len(listings) / (len(listings) + _HALF_TRUST_LISTINGS)

    def profile(self, listing: Listing) -> Profile:
        """Reviews count as far as they fit the description, so that strays don't vouch for each other."""
        rows, described = self._rows(listing.reviews), listing.description
        grams = self._grams([described.text if described else ""])
        title, subjects, voices = np.zeros(self._centres.size, np.float32), rows.subjects.sum(0), rows.weights
        if described:
            title, subjects = described.vector.astype(np.float32).ravel(), described.subjects
            fit = _subject_fit(rows, title[None], subjects[None], np.ones(1, bool))[:, 0] * rows.weights
            spelling = (rows.grams @ grams.T).toarray()[:, 0]
            voices = rows.weights * expit(1 + _BACKGROUND_WEIGHTS @ [fit * described.clarity, spelling])
        return Profile(
            listing, rows, title, grams, subjects, voices, (voices @ rows.centred).astype(np.float32)
        )

    def evidence(self, reviews: Sequence[Words], profile: Profile, voices: np.ndarray) -> np.ndarray:
        """``[2, N]``: by the description alone, and with the other reviews. Without one, both are by those.

        ``voices`` ``[N]`` is how much each review counts in the profile, where it is left out of.
        """
        listing = profile.listing
        are_its_own = len(reviews) == len(listing.reviews) and all(
            map(operator.is_, reviews, listing.reviews)
        )
        rows = profile.rows if are_its_own else self._rows(reviews)
        own = self._own_features(rows, profile, voices)
        of_trade = rows.weights * np.log(rows.ratios @ self._trade + 1e-9)
        general = np.maximum(own[:, 0], of_trade.clip(max=0)), own[:, 1] - _USUAL_SPELLING * rows.weights
        by_background = _BACKGROUND_WEIGHTS @ general
        if listing.description:
            by_background *= np.where(by_background < 0, listing.description.clarity, 1)
        mixed = np.stack([by_background] * 2)
        if self._others:
            others = self._features(rows, self._others, listing.item)[:, self._items != listing.item]
            by_export = _log_ratios(np.concatenate([own[:, None], others], 1) @ self._weights.T)[:, 0].T
            caution = self._caution * (1 if listing.description else _UNDESCRIBED_CAUTION)
            by_export *= np.where(by_export < 0, caution, 1)
            lead = self._trust * (by_export - by_background)
            # In a shop of one trade, only the background knows that a review is of another.
            mixed += np.where(lead < 0, self._telling * lead, lead.clip(max=_LEAD))
        mixed *= np.where(mixed < 0, [one.remark for one in reviews], 1)
        if listing.description and not listing.description.titled:
            mixed *= np.where(mixed < 0, _CATEGORY_CAUTION, 1)
        return mixed if listing.description else mixed[[1, 1]]

    def _rows(self, reviews: Sequence[Words]) -> _Rows:
        vectors = np.array([one.vector for one in reviews], np.float32)
        # Each encoder's part is centred alone, or a review's language would show as its subject.
        centred = vectors - np.linalg.norm(vectors, axis=2, keepdims=True) * self._centres
        sharpness = np.array([[one.sharpness] for one in reviews], np.float32)
        fits = sharpness * np.array([one.subjects for one in reviews], np.float32)
        log_ratios = _log_ratios(fits)
        return _Rows(
            vectors.reshape(len(reviews), -1) * sharpness,
            unit_rows(centred.reshape(len(reviews), -1)),
            self._grams([one.text for one in reviews]),
            np.array([one.weight for one in reviews], np.float32),
            (fits - log_ratios)[:, 0],
            np.exp(log_ratios),
        )

    def _grams(self, texts: Sequence[str]) -> sparse.csr_matrix:
        return self._rarity(_GRAMS(texts))

    def _stacked(self, profiles: Sequence[Profile]) -> _Profiles:
        described = np.array([one.listing.description is not None for one in profiles])
        titles = np.array([one.title for one in profiles])
        subjects = np.array([one.subjects for one in profiles])
        grams = sparse.vstack([one.grams for one in profiles]).T
        likeness = np.exp(_LIKENESS_SHARPNESS * (titles @ self._titles.T - 1))
        likeness *= described[:, None] & (self._items != [[one.listing.item] for one in profiles])
        likeness /= likeness.sum(1, keepdims=True) + np.exp(_LIKENESS_SHARPNESS * (_UNLIKE - 1))
        return _Profiles(
            described,
            titles,
            grams.tocsr() if len(profiles) > 1 else grams,
            np.where(described[:, None], subjects, _consensus(subjects)),
            _damped(np.array([one.reviews for one in profiles])),
            likeness,
            likeness @ self._sums,
        )

    def _features(self, rows: _Rows, profiles: _Profiles, item: str | None) -> np.ndarray:
        """``[N, P, 4]``, for reviews of ``item``. Only the last depends on that listing's own reviews."""
        weights = rows.weights[:, None]
        unseen = self._items == item
        of_like = profiles.like_reviews - profiles.likeness[:, unseen] @ self._sums[unseen]
        features = [
            weights * _subject_fit(rows, profiles.titles, profiles.subjects, profiles.described),
            (rows.grams @ profiles.grams).toarray(),
            weights * (rows.centred @ _damped(of_like).T),
            weights * (rows.centred @ profiles.reviews.T),
        ]
        return np.stack(features, -1, dtype=np.float32)

    def _own_features(self, rows: _Rows, profile: Profile, voices: np.ndarray) -> np.ndarray:
        """``[N, 4]``, with each review left out of what it is compared with."""
        features = self._features(rows, self._stacked([profile]), profile.listing.item)[:, 0]
        rest = _damped(profile.reviews - voices[:, None] * rows.centred)
        features[:, -1] = rows.weights * (rows.centred * rest).sum(1)
        if profile.listing.description is None:
            subjects = _consensus(profile.subjects - (voices > 0)[:, None] * rows.subjects)
            features[:, 0] = rows.weights * np.log((rows.ratios * subjects).sum(1))
        return features

    def _learn_weights(self, profiles: _Profiles) -> tuple[np.ndarray, np.ndarray]:
        """Without and with the other reviews: the weights ``[2, 4]`` that best tell each review's listing,
        and the log ratios ``[2]`` that the clearer of the reviews would get under another listing.
        """
        blocks = []
        for place, profile in enumerate(self._compared):
            some = slice(_TRAINING_ROWS_A_LISTING)
            rows = _Rows(*(part[some] for part in vars(profile.rows).values()))
            block = self._features(rows, profiles, profile.listing.item)
            block[:, place] = block[:, 0]
            block[:, 0] = self._own_features(rows, profile, profile.voices[some])
            blocks.append(block)
        features = np.concatenate(blocks)
        weights = np.array([[*_fit_weights(features[..., :-1]), 0], _fit_weights(features)], np.float32)
        return weights, np.quantile(_log_ratios(features @ weights.T)[:, 1:], _CAUGHT_SHARE, (0, 1))


def _subject_fit(rows: _Rows, titles: np.ndarray, subjects: np.ndarray, described: np.ndarray) -> np.ndarray:
    """``[N, P]``: the better of the fit with the title itself, and with the subjects that it suggests."""
    direct = rows.sharpened @ titles.T - rows.usual[:, None]
    return np.maximum(np.where(described, direct, -np.inf), np.log(rows.ratios @ subjects.T))


def _log_ratios(scores: np.ndarray) -> np.ndarray:
    """Of each on the second axis, against all of them."""
    below = scores - scores.max(1, keepdims=True)
    return below - np.log(np.exp(below).mean(1, keepdims=True))


def _consensus(counts: np.ndarray) -> np.ndarray:
    """Probabilities of the subjects from reviews' summed ones. Few reviews leave them nearly even."""
    sharpened = (counts.clip(0) + 0.05) ** 3
    return sharpened / sharpened.sum(-1, keepdims=True)


def _damped(sums: np.ndarray) -> np.ndarray:
    """Nearly of length 1, and shorter for the sum of few reviews."""
    return sums / np.sqrt(np.square(sums).sum(-1, keepdims=True) + 1)


def _fit_weights(features: np.ndarray) -> np.ndarray:
    """A conditional logit over ``[N, P, F]``, where each review's own listing is the first."""
    usual = _EXPORT_WEIGHTS[: features.shape[-1]]
    scaled = (features * usual).astype(np.float32)

    def loss(factors: np.ndarray) -> tuple[float, np.ndarray]:
        shares = softmax(scaled @ factors.astype(np.float32), 1)
        own = (1 - _STRAY_SHARE) * shares[:, 0].astype(float)
        likelihoods = own + _STRAY_SHARE / shares.shape[1]
        slopes = (own / likelihoods) @ (scaled[:, 0] - (shares[:, None] @ scaled)[:, 0])
        penalty = _WEIGHT_PENALTY * np.square(factors - 1).sum()
        return penalty - np.log(likelihoods).sum(), 2 * _WEIGHT_PENALTY * (factors - 1) - slopes

    bounds = [(0, 3)] * len(usual)
    return usual * minimize(loss, np.ones(len(usual)), jac=True, bounds=bounds, options={"maxiter": 20}).x
