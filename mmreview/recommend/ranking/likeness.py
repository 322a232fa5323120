"""What an item's title, category and photo say of who likes it, whether or not it has reviews.

It is a kernel ridge regression from the descriptions to each user's likes, which is `Ease` over the
descriptions. The kernel is the cosine plus its square, so that traits count in combination too. Terms enter
the cosine exactly, and the rest goes through landmarks (Nystrom's method), so memory follows the items.
One user's likes are few and noisy. So a new item's collaborative factors, which sum up all users, are
predicted too (Gantner et al., 2010), and a share of its score is how well they match the user's items.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from mmreview.checks.wording import unit_rows
from mmreview.model.errors import InputError
from mmreview.recommend.descriptions import Descriptions, padded
from mmreview.recommend.ranking.ease import Ease, Spectrum

_SHARES = {"words": 1.0, "numbers": 0.5, "categories": 1.0, "title": 0.5, "photo": 1.0}
_LINEAR, _SQUARED = 2.0, 4.0
_LANDMARKS, _WIDTH = 1500, 512
_FACTORS = 64
_ITEMS_AT_ONCE = 4096


@dataclass(frozen=True)
class ItemSpace:
    """Turns descriptions into the rows of an `Ease`.

    Attributes:
        rarity: Each hashed term's inverse document frequency.
        centres: The mean of each view that has vectors.
        terms, vectors: ``[L, *]``, the landmarks.
        projection: ``[L, *]``, from the kernel with each landmark to a row's dense part.
    """

    photo_weight: float
    rarity: np.ndarray
    centres: dict[str, np.ndarray]
    terms: sparse.csr_array
    vectors: np.ndarray
    projection: np.ndarray

    @classmethod
    def fit(cls, described: Descriptions, photo_weight: float) -> "ItemSpace":
        size, empty = len(described.items), np.zeros((0, 0))
        holders = sum((block > 0).sum(0) for block in described.terms.values())
        rarity = (1 + np.log((1 + size) / (1 + holders))).astype(np.float16)
        # A few vectors are not centred fully, or they would only be each other's opposites.
        centres = {
            name: rows.sum(0) / np.float32(rows.any(1).sum() + 1) for name, rows in described.vectors.items()
        }
        space = cls(photo_weight, rarity, centres, sparse.csr_array(empty), empty, empty)
        terms, vectors = space._unit(described.only(np.random.default_rng(0).permutation(size)[:_LANDMARKS]))
        space = replace(space, terms=terms, vectors=vectors)
        values, basis = np.linalg.eigh(space._kernel(terms, vectors))
        kept = np.flatnonzero(values > 1e-4)[-_WIDTH:]
        return replace(space, projection=basis[:, kept] / np.sqrt(values[kept]))

    def rows(self, described: Descriptions) -> tuple[sparse.csr_array, np.ndarray]:
        links, dense = [], []
        for chunk in np.array_split(np.arange(size := len(described.items)), 1 + size // _ITEMS_AT_ONCE):
            terms, vectors = self._unit(described.only(chunk))
            links.append(terms * np.float32(np.sqrt(_LINEAR)))
            dense.append(self._kernel(terms, vectors) @ self.projection)
        return sparse.vstack(links, "csr"), np.vstack(dense)

    def _unit(self, described: Descriptions) -> tuple[sparse.csr_array, np.ndarray]:
        """Each item gets a length of 1, so the views that it has make up for those that it lacks."""
        shares = _SHARES | {"photo": _SHARES["photo"] * self.photo_weight}
        rarity, size = sparse.diags_array(self.rarity.astype(np.float32)), len(described.items)
        terms: sparse.csr_array = sum(
            normalize(block @ rarity) * shares[name] ** 0.5 for name, block in described.terms.items()
        )
        blocks = [np.zeros((size, 0), np.float32)]
        for name, centre in sorted(self.centres.items()):
            rows = described.vectors.get(name, np.zeros((size, len(centre)), np.float32))
            if rows.shape[1] != len(centre):
                raise InputError(
                    f"The items' vectors have {rows.shape[1]} numbers; give {len(centre)}, as in the fit."
                )
            blocks.append(unit_rows((rows - centre) * rows.any(1, keepdims=True)) * shares[name] ** 0.5)
        vectors = np.hstack(blocks)
        lengths = np.sqrt(terms.power(2).sum(1) + np.square(vectors).sum(1)).clip(1e-6)[:, None]
        return sparse.csr_array(terms * (1 / lengths)), vectors / lengths

    def _kernel(self, terms: sparse.csr_array, vectors: np.ndarray) -> np.ndarray:
        dense = vectors @ self.vectors.T
        return _LINEAR * dense + _SQUARED * np.square(dense + (terms @ self.terms.T).toarray())


@dataclass(frozen=True)
class Likeness:
    """``items`` ``[D]`` gives the position of each row of ``ease`` among all I items.

    Attributes:
        factors: ``[*, rank]``, the collaborative ones of the first rows, which have reviews.
        crowd_weight: The share of the other rows' scores that their predicted factors give.
    """

    space: ItemSpace
    ease: Ease
    items: np.ndarray
    factors: np.ndarray
    crowd_weight: float

    def with_items(self, described: Descriptions) -> "Likeness":
        if not len(described.items):
            return self
        ease = self.ease.with_rows(*self.space.rows(described))
        return replace(self, ease=ease, items=np.concatenate([self.items, described.items]))

    def scores(self, profiles: sparse.csr_array, *, left_out: bool = False) -> np.ndarray:
        """As `Ease.scores`, or `Ease.left_out_scores`. An item without a description gets 0."""
        scores, own = np.zeros(profiles.shape, np.float32), profiles[:, self.items]
        found = self.ease.left_out_scores(own) if left_out else self.ease.scores(own)
        if self.crowd_weight:
            (sources, targets), new = self._crowd, slice(0 if left_out else len(self.factors), None)
            crowd = own @ sources @ targets[new].T
            if left_out:
                crowd -= (own * (sources * targets).sum(1)).toarray()
            found[:, new] += self.crowd_weight * (crowd - found[:, new])
        scores[:, self.items] = found
        return scores

    def between(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """As `Ease.between`."""
        block = np.zeros((len(sources), len(targets)), np.float32)
        (rows, own), (columns, other) = self.rows_of(sources), self.rows_of(targets)
        found = self.ease.between(own, other)
        if self.crowd_weight:
            crowd = self._crowd[0][own] @ self._crowd[1][other].T
            found += self.crowd_weight * (other >= len(self.factors)) * (crowd - found)
        block[np.ix_(rows, columns)] = found
        return block

    def rows_of(self, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places = self._order[np.searchsorted(self.items, items, sorter=self._order) % len(self.items)]
        described = self.items[places] == items
        return described, places[described]

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(self.items)

    @cached_property
    def _crowd(self) -> tuple[np.ndarray, np.ndarray]:
        """``[D, rank]`` each: the factors, and those predicted without each item, which new ones take."""
        factors = padded(self.factors, len(self.items))
        predicted = self.ease.left_out_scores(sparse.csr_array(factors.T)).T
        # Without an item, the others' factors would take over what it explains (Sherman and Morrison).
        leverages = np.square(factors).sum(1, keepdims=True)
        predicted += factors * (factors * predicted).sum(1, keepdims=True) / (1 - leverages).clip(1e-4)
        return np.vstack([self.factors, predicted[len(self.factors) :]]), predicted


class LikenessFitter:
    """Fits to the described items that are ``known``, of which there must be one, and appends the others."""

    def __init__(
        self, described: Descriptions, known: np.ndarray, taste: sparse.csr_array, photo_weight: float
    ) -> None:
        self._space = ItemSpace.fit(described, photo_weight)
        self._fitted, self._others = (
            described.only(np.flatnonzero(known[described.items] == kind)) for kind in (True, False)
        )
        self._spectrum, users = Spectrum(*self._space.rows(self._fitted)), taste.T.tocsr()[self._fitted.items]
        self._factors = Spectrum(users, np.zeros((users.shape[0], 0), np.float32), _FACTORS).factors(_FACTORS)

    def __call__(self, penalty: float, crowd_weight: float) -> Likeness:
        ease = self._spectrum.ease(penalty)
        fitted = Likeness(self._space, ease, self._fitted.items, self._factors, crowd_weight)
        return fitted.with_items(self._others)
