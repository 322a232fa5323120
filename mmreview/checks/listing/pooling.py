"""Evidence that is pooled over each account and each listing, before any review is judged.

One vague review proves little. But where an account's other reviews are unlike their listings, or a listing
is flooded with unrelated ones, the next is far likelier to be a stray.
"""

import zlib
from array import array
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from mmreview.checks.interface import THRESHOLD
from mmreview.checks.listing.hijacking import damped
from mmreview.checks.listing.odds import CLEAR_EVIDENCE, MAX_EVIDENCE
from mmreview.checks.listing.peers import LIKENESS, Group, Peers
from mmreview.checks.listing.reading import ListingEntry, ListingReading
from mmreview.checks.readings import Readings
from mmreview.checks.stars.scales import Scale
from mmreview.data.writing import batched
from mmreview.model.errors import InputError

MIN_REVIEWS = 200  # that share their listing with another, to learn from
_SAMPLE, _SAMPLE_A_LISTING = 10_000, 100
_ROWS_AT_ONCE = 5_000  # of a listing, that are compared with each other
_ROUNDS = 4  # later ones clear the real reviews of a flooded listing
_SHARES = np.array([0.01, 0.25, 0.5, 0.75, 0.95])  # of an account's or a listing's reviews, that are strays
_SHARE_PRIOR = np.array([0.98, 0.005, 0.005, 0.005, 0.005])
_ACCOUNT_WITNESSES, _FLOOD_WITNESSES = 2, 5  # other reviews that seem strays, before a pool counts
_NAMED_WITNESSES = 3
_WITNESS_EVIDENCE = -1.0
_SURE_ODDS = 1.5
_UNFLAGGED = 0.49


@dataclass(frozen=True)
class Suspicion:
    """What speaks against a review, besides itself.

    Attributes:
        odds: The log odds of a stray before it is read.
        ratio: The review's own log ratio, by its listing's other reviews.
        witnesses: How many other reviews of its account, or else of its listing, are unlike their listings.
        others: The rows of the worst of those.
    """

    by_account: bool
    odds: float
    ratio: float
    witnesses: int
    others: tuple[int, ...]

    def conflict(self, evidence: float) -> float:
        """A flag takes clear evidence against the review itself, or any if its account writes little else."""
        limit = 0 if self.by_account and self.odds > _SURE_ODDS else _WITNESS_EVIDENCE
        conflict = float(expit(self.odds - evidence))
        return conflict if evidence < limit else min(conflict, _UNFLAGGED)


class _Pools:
    """Rows that are pooled by their ``keys``. Key 0 is no pool."""

    def __init__(self, keys: np.ndarray, ratios: np.ndarray, min_witnesses: int) -> None:
        self._keys, strays = keys, (ratios < _WITNESS_EVIDENCE) & (keys > 0)
        self._counts = np.bincount(keys, strays)[keys].astype(int) - strays
        likelihoods = np.exp(ratios.clip(-MAX_EVIDENCE, MAX_EVIDENCE))
        counts = np.bincount(keys)[keys] - 1
        beliefs = []
        for share, prior in zip(_SHARES, _SHARE_PRIOR, strict=True):
            logs = np.log(share + (1 - share) * likelihoods) * (keys > 0)
            beliefs.append(prior * np.exp(damped(np.bincount(keys, logs)[keys] - logs, counts)))
        self.odds = logit(
            np.where(self._counts < min_witnesses, _SHARES[0], _SHARES @ beliefs / sum(beliefs))
        )

        witnesses = np.flatnonzero(strays)
        self._witnesses = witnesses[np.lexsort((ratios[witnesses], keys[witnesses]))]
        self._starts = np.searchsorted(keys[self._witnesses], np.arange(keys.max() + 2))

    def witnesses(self, row: int) -> tuple[int, tuple[int, ...]]:
        """How many of the pool's other rows seem strays, and the worst of them."""
        key = self._keys[row]
        rows = self._witnesses[self._starts[key] : self._starts[key + 1]]
        named = [int(one) for one in rows[: _NAMED_WITNESSES + 1] if one != row][:_NAMED_WITNESSES]
        return int(self._counts[row]), tuple(named)


class Survey:
    """Compares every review with its listing's others, and pools the results. It holds a few numbers a row.

    Attributes:
        rows: Those with words or features: none, if the export has too few to learn from.
        ratios: By row, the log ratio that the review is about its listing.
    """

    def __init__(self, readings: Readings[ListingReading]) -> None:
        self.rows = np.zeros(0, int)
        ratings = [entry.reading.rating for entry in readings.sample(_SAMPLE)]
        scale = Scale.of_all(filter(None, ratings))
        items, (rows, accounts, listings, floodable) = _index(readings)
        sample = _sample(readings, scale)
        if len(sample) < 2 or sum(len(one.rows) for one in sample) < MIN_REVIEWS:
            return

        peers, likeness, trust = Peers(sample), np.zeros(len(rows), LIKENESS), np.ones(len(rows))
        self.rows, changed = np.flatnonzero(rows), listings
        for step in range(_ROUNDS):
            for number in np.unique(changed[changed > 0]):
                for group in _groups(readings.of_item(items[number]), _ROWS_AT_ONCE, scale):
                    likeness[group.rows] = peers.likeness(group, trust)
            self.ratios = peers.ratios(likeness, trust)
            self._accounts = _Pools(accounts, self.ratios, _ACCOUNT_WITNESSES)
            self._listings = _Pools(floodable, self.ratios, _FLOOD_WITNESSES)
            self._odds = np.maximum(self._accounts.odds, self._listings.odds)
            # Accounts go first: where accomplices are the majority, it is the real reviews that fit badly.
            trust = expit(-self._accounts.odds) * (expit(self.ratios - self._odds) if step else 1)
            changed = listings[trust < THRESHOLD]

    def suspicion(self, row: int) -> Suspicion | None:
        """None, unless its account or its listing makes strays common."""
        if not len(self.rows) or row > self.rows[-1] or self._odds[row] <= CLEAR_EVIDENCE:
            return None
        by_account = bool(self._accounts.odds[row] >= min(self._listings.odds[row], _SURE_ODDS))
        pools = self._accounts if by_account else self._listings
        return Suspicion(by_account, float(pools.odds[row]), float(self.ratios[row]), *pools.witnesses(row))

    def discredits(self, row: int) -> bool:
        """Whether the review is so doubtful that it can't show what its listing sells."""
        suspicion = self.suspicion(row)
        return suspicion is not None and (suspicion.odds > suspicion.ratio or self.blames_account(row))

    def blames_account(self, row: int) -> bool:
        """Whether most of what its account writes seems to be strays."""
        return self.suspicion(row) is not None and self._accounts.odds[row] > 0


def _index(readings: Readings[ListingReading]) -> tuple[list[str | None], np.ndarray]:
    """The listings by number, and ``[4, rows]``: the row, its account, its listing, and that again if it has
    no description, which says what is sold however many reviews say otherwise. 0 is none.
    """
    users: dict[str | None, int] = {None: 0}
    items: dict[str | None, int] = {None: 0}
    numbers, described, shapes = array("i"), [], set()
    for entry in readings:
        if (vector := entry.reading.vector) is not None:
            shapes.add(vector.shape)
            item = items.setdefault(entry.item, len(items))
            numbers.extend((entry.row, users.setdefault(entry.user or None, len(users)), item))
            described += [item] * bool(entry.reading.description)
    if len(shapes) > 1:
        raise InputError("an export's reviews must all have words, or all have features of one length")
    found = np.reshape(numbers, (-1, 3)).T
    index = np.zeros((4, found[0].max(initial=0) + 1), int)
    index[:3, found[0]] = found
    index[3] = np.where(np.isin(index[2], described), 0, index[2])
    return list(items), index


def _sample(readings: Readings[ListingReading], scale: Scale) -> list[Group]:
    groups, size = [], 0
    for item, _ in sorted(readings.items(), key=lambda one: zlib.crc32(one[0].encode())):
        group = next(_groups(readings.of_item(item), _SAMPLE_A_LISTING, scale), None)
        if group and len(group.rows) > 1:
            groups.append(group)
            if (size := size + len(group.rows)) >= _SAMPLE:
                break
    return groups


def _groups(entries: Iterator[ListingEntry], size: int, scale: Scale) -> Iterator[Group]:
    comparable = (one for one in entries if one.reading.vector is not None)
    for block in batched(comparable, size):
        readings = [one.reading for one in block]
        sides = [scale.of_rating(one.rating).side(one.rating.value) if one.rating else 1 for one in readings]
        yield Group(
            np.array([one.row for one in block]),
            np.array([one.vector for one in readings], np.float32),
            np.array([one.words.weight if one.words else 1 for one in readings]),
            np.array(sides) <= 0,
        )
