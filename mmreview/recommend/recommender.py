"""Asking a fitted recommender."""

import logging
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeAlias, TypedDict, cast

import numpy as np
from scipy import sparse

from mmreview.data.summary import TableSummary
from mmreview.data.writing import batched
from mmreview.model.errors import InputError
from mmreview.recommend.exporting import export
from mmreview.recommend.picking import History, Picker, Source, best
from mmreview.recommend.ranking.ranker import Profiles
from mmreview.recommend.reliability.item_ratings import ItemRating, item_ratings, rounded
from mmreview.recommend.reviews import read_id
from mmreview.recommend.saving import Fitted, load

Id: TypeAlias = str | int | float
Ids: TypeAlias = Id | Iterable[Id] | None

_VISITOR = "basket"
_ADD = "an item without reviews needs --items, in `recommend fit` or `recommend add`"
_JUDGED = ("preference", "conflict", "relevance", "reliability", "reliable", "weight", "copied")
_UNUSED = dict.fromkeys(_JUDGED) | {"reliability": 0.0, "reliable": False, "weight": 0.0}
_log = logging.getLogger("mmreview")


class Recommendation(TypedDict):
    user: str
    item: str
    rank: int
    score: float
    reliability: float
    because: list[str]
    source: Source
    confidence: float | None
    item_title: str | None
    because_titles: list[str | None]


class SimilarItem(TypedDict):
    item: str
    similar_item: str
    rank: int
    score: float
    reliability: float
    source: Literal["customers", "listings", "indirect"]
    item_title: str | None
    similar_title: str | None


class JudgedReview(TypedDict):
    row: int
    user: str | None
    item: str | None
    rating: float | None
    preference: float | None
    conflict: float | None
    relevance: float | None
    reliability: float
    reliable: bool
    weight: float
    copied: float | None
    id: str | None
    item_title: str | None
    left_out: str | None


class Recommender:
    """What `fit_recommender` returns. Its answers are lists of plain dicts, and ids are text.

    Attributes:
        tables: How this fit or addition read its tables. They are not saved.
    """

    def __init__(self, fitted: Fitted, tables: Sequence[TableSummary] = ()) -> None:
        self._fitted, self.tables = fitted, list(tables)
        self._reviews, self._judged, self._titles = fitted.reviews, fitted.judged, fitted.titles
        self._picker = Picker(fitted)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Recommender":
        """Open a folder that `fit_recommender` wrote. The encoders are not loaded."""
        return cls(load(Path(folder)))

    @property
    def users(self) -> list[str]:
        return self._reviews.user_ids

    @property
    def items(self) -> list[str]:
        return self._reviews.item_ids

    @property
    def counts(self) -> dict[str, int]:
        """How many reviews were used, repeated, incomplete and unreliable."""
        return self._fitted.counts

    @property
    def settings(self) -> dict[str, float]:
        """The penalties and weights that were chosen or given. A folder of format 1 has none."""
        return self._fitted.settings

    def top(
        self, users: Ids = None, *, k: int = 10, among: Ids = None, basket: Ids = None
    ) -> list[Recommendation]:
        """The best ``k`` unseen items for one user, several or, by default, all.

        A row's ``because`` has items that the user liked in a reliable review, that add to the score, and
        that a customer liked with this item or whose listings are alike. Its ``source`` is ``personal`` if
        there is one and ``indirect`` if not; ``new`` for an item without reviews; or ``popular`` for an
        unknown user and where the user's reviews lead to too few items. ``confidence`` is the chance of a
        like, if it could be learnt.

        Args:
            among: Rank only these items, whether people like them or not.
            basket: A visitor's items, in place of users. The rows' ``user`` is then ``basket``.
        """
        if basket is not None and users is not None:
            raise InputError("Name users or a basket, not both.")
        candidates = None if among is None else self._positions(among, "to rank")
        visitor = None if basket is None else History.of_basket(self._positions(basket, "in the basket"))
        rows: list[Recommendation] = []
        for batch in self._batches([_VISITOR] if visitor else _ids(users, self.users), k):
            histories = [visitor or self._history(user) for user in batch]
            for user, own, scores in zip(batch, histories, self._scores(histories), strict=True):
                rows += [
                    {
                        "user": user,
                        "item": self.items[pick.item],
                        "rank": rank,
                        "score": rounded(pick.score),
                        "reliability": rounded(pick.reliability),
                        "because": [self.items[item] for item in pick.because],
                        "source": pick.source,
                        "confidence": pick.confidence and rounded(pick.confidence),
                        "item_title": self._title(pick.item),
                        "because_titles": list(map(self._title, pick.because)),
                    }
                    for rank, pick in enumerate(self._picker(own, scores, k, candidates), 1)
                ]
        return rows

    def similar(self, items: Ids = None, *, k: int = 10) -> list[SimilarItem]:
        """Up to ``k`` items that are most like one item, several or, by default, each, and what ties them."""
        rows: list[SimilarItem] = []
        reliabilities, ties = self._picker.reliabilities, self._picker.ties
        for batch in self._batches(_ids(items, self.items), k):
            positions = [_position(self._item_positions, "item", item) for item in batch]
            scores = self._scores([History.of_basket(np.array([one])) for one in positions], in_order=False)
            for item, position, item_scores in zip(batch, positions, scores, strict=True):
                pairs = np.array([position]), (others := best(item_scores, position, k))
                [liked], [alike] = ties.customers(*pairs), ties.listings(*pairs)
                rows += [
                    {
                        "item": item,
                        "similar_item": self.items[other],
                        "rank": n + 1,
                        "score": rounded(item_scores[other]),
                        "reliability": rounded(reliabilities[position] * reliabilities[other]),
                        "source": "customers" if liked[n] else "listings" if alike[n] else "indirect",
                        "item_title": self._title(position),
                        "similar_title": self._title(other),
                    }
                    for n, other in enumerate(others)
                ]
        return rows

    def ratings(self, items: Ids = None) -> list[ItemRating]:
        """The mean rating, with and without the unreliable reviews, of one item, several or each."""
        positions = [_position(self._item_positions, "item", item) for item in _ids(items, self.items)]
        return item_ratings(self._reviews, self._judged, self._titles, dict.fromkeys(positions))

    def reviews(self, user: Id | None = None, *, unused: bool = False) -> list[JudgedReview]:
        """What was made of each review, or of one user's. ``row`` counts the table's rows from 1.

        With ``unused``, the rows that were never judged are among them, and so every row is.
        """
        others = self._fitted.ledger.unused
        if user is None:
            return self._records(range(len(self._reviews)), range(len(others) * unused))
        name = read_id(user)
        own = np.flatnonzero(unused & (np.array(others.user_ids, object) == name)[others.users])
        if not len(own):
            _position(self._user_positions, "user", name)
        return self._records(self._reviews_of(name), own)

    def left_out(self) -> list[JudgedReview]:
        """The rows that were not used or are not reliable. Each one's ``left_out`` says why."""
        return self._records(
            np.flatnonzero(~self._judged["reliable"]), range(len(self._fitted.ledger.unused))
        )

    def export(self, folder: str | os.PathLike[str]) -> None:
        """Write the interactions and a vector for every item, as cornac reads them."""
        export(self._fitted, Path(folder))

    def _title(self, item: int) -> str | None:
        return self._titles.get(self.items[item])

    def _records(self, used: Iterable[int], unused: Iterable[int]) -> list[JudgedReview]:
        """From positions among the reviews, and among the rows that were not used."""
        ledger, rows = self._fitted.ledger, []
        for reviews, chosen in ((self._reviews, used), (ledger.unused, unused)):
            for review in chosen:
                row, item = int(reviews.rows[review]), reviews.item_ids[reviews.items[review]]
                judged = ((name, _plain(self._judged[name][review])) for name in _JUDGED)
                record = {
                    "row": row,
                    "user": reviews.user_ids[reviews.users[review]] or None,
                    "item": item or None,
                    "rating": _plain(reviews.ratings[review]),
                    **(dict(judged) if reviews is self._reviews else _UNUSED),
                    "id": ledger.id_of(row),
                    "item_title": self._titles.get(item),
                    "left_out": self._causes.get(row),
                }
                rows.append(cast(JudgedReview, record))
        return sorted(rows, key=lambda one: one["row"])

    def _positions(self, given: Ids, role: str) -> np.ndarray:
        names = known_items(_ids(given, []), self._item_positions, role)
        return np.array([self._item_positions[name] for name in names])

    def _history(self, user: str) -> History:
        own = self._reviews_of(user)
        interest, taste, reliability = (self._judged[n][own] for n in ("interest", "taste", "reliability"))
        return History(self._reviews.items[own], interest, taste, reliability, self._picker.ties.likes[own])

    def _scores(self, histories: Sequence[History], *, in_order: bool = True) -> np.ndarray:
        items = np.concatenate([own.items for own in histories])
        starts, shape = (
            np.cumsum([0, *(len(own.items) for own in histories)]),
            (len(histories), len(self.items)),
        )
        interest = sparse.csr_array(
            (np.concatenate([own.interest for own in histories]), items, starts), shape
        )
        taste = sparse.csr_array((np.concatenate([own.taste for own in histories]), items, starts), shape)
        ranker = self._fitted.ranker if in_order else replace(self._fitted.ranker, sequels=None)
        return ranker.scores(Profiles(interest, taste))

    def _batches(self, ids: list[str], k: int) -> Iterator[list[str]]:
        if not isinstance(k, int | np.integer) or k < 1:
            raise InputError(f"k must be a whole number of at least 1, not {k!r}.")
        return batched(ids, self._fitted.ranker.batch_size)

    def _reviews_of(self, name: str) -> np.ndarray:
        (order, starts), user = self._by_user, self._user_positions.get(name, len(self.users))
        return order[starts[user] : starts[user + 1]]

    @cached_property
    def _causes(self) -> dict[int, str]:
        return {row: cause for cause, rows in self._fitted.ledger.causes.items() for row in rows}

    @cached_property
    def _user_positions(self) -> dict[str, int]:
        return {user: position for position, user in enumerate(self.users)}

    @cached_property
    def _item_positions(self) -> dict[str, int]:
        return {item: position for position, item in enumerate(self.items)}

    @cached_property
    def _by_user(self) -> tuple[np.ndarray, np.ndarray]:
        """The reviews in the order of their users, and where each user's start. The last user is unknown."""
        order = np.argsort(self._reviews.users, kind="stable")
        return order, np.searchsorted(self._reviews.users[order], np.arange(len(self.users) + 2))


def known_items(names: Iterable[str], items: Mapping[str, int] | Sequence[str], role: str) -> list[str]:
    """Those of the names that are among a recommender's items, each once. There must be one."""
    names, known = list(dict.fromkeys(names)), items if isinstance(items, Mapping) else dict.fromkeys(items)
    unknown = [name for name in names if name not in known]
    if not names:
        raise InputError(f"There is no item {role}; name at least one.")
    if len(unknown) == len(names):
        raise InputError(
            f"No item {role} is known, such as {names[0]!r}. Ids look like {next(iter(known))!r}, and {_ADD}."
        )
    if unknown:
        _log.warning(
            "Left out %d unknown of the items %s, such as %r; %s.", len(unknown), role, unknown[0], _ADD
        )
    return [name for name in names if name in known]


def _ids(given: Ids, default: list[str]) -> list[str]:
    if given is None:
        return default
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [read_id(one) for one in several]


def _position(positions: dict[str, int], kind: str, name: str) -> int:
    if name not in positions:
        raise InputError(f"There is no {kind} {name!r}; its ids look like {next(iter(positions))!r}.")
    return positions[name]


def _plain(value: np.generic) -> object:
    """A NumPy scalar as JSON would hold it."""
    plain = value.item()
    if isinstance(plain, float):
        return None if math.isnan(plain) else rounded(plain)
    return plain
