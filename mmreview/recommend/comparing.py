"""Measuring a recommender on reviews that it was not fitted to, beside baselines."""

import logging
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias, TypedDict, Unpack

import numpy as np

from mmreview.checks.models import Model, ModelOptions, Models, OtherOptions
from mmreview.checks.policy_file import PolicySource
from mmreview.checks.profile import ProfileSource
from mmreview.data.summary import table_lines
from mmreview.data.tables import Source
from mmreview.model.errors import InputError
from mmreview.recommend.descriptions import Descriptions
from mmreview.recommend.fitting import Reading, given_settings, read_shop
from mmreview.recommend.picking import DISLIKED, mean_liking
from mmreview.recommend.ranking.ease import Spectrum
from mmreview.recommend.ranking.holdout import HELD_OUT, Lists, Task, latest
from mmreview.recommend.ranking.signals import Signals
from mmreview.recommend.ranking.tuning import fit_ranker, scorer, validation_task
from mmreview.store.database import StorePath

Scorer: TypeAlias = Callable[[np.ndarray], np.ndarray]

_MOST_USERS = 10_000
_DRAWS = 1000
_EASE_PENALTIES = (30, 100, 300, 1000, 3000)
_log = logging.getLogger("mmreview")


class Interval(TypedDict):
    estimate: float
    low: float
    high: float


class Measures(TypedDict):
    ndcg: Interval
    recall: Interval
    coverage: Interval
    ndcg_behind: Interval


class Comparison(TypedDict):
    users: int
    items: int
    models: dict[str, Measures]


class RankingReport(TypedDict):
    k: int
    known: Comparison
    new: Comparison | None
    notes: list[str]


def evaluate_recommender(
    source: Source,
    *,
    store: StorePath | None = None,
    profile: ProfileSource = None,
    policy: PolicySource = None,
    items: "Source | None" = None,
    k: int = 10,
    scale: Sequence[float] | None = None,
    text_encoder: str | None = None,
    photos: bool = True,
    photo_model: Model = None,
    penalty: float | None = None,
    content_weight: float | None = None,
    item_weight: float | None = None,
    progress: Callable[[int, int], None] | None = None,
    models: Models | None = None,
    **options: Unpack[OtherOptions],
) -> RankingReport:
    """NDCG, recall and coverage at ``k``, with 95% intervals. The other arguments are `fit_recommender`'s.

    For ``known`` items, the last fifth of each user's reviews is held out. For ``new`` ones, all reviews of
    a fifth of the described items are, and only those items are ranked; with too few, it is None.
    ``ndcg_behind`` is how far a model is behind mmreview, on the same users.
    """
    if not isinstance(k, int | np.integer) or k < 1:
        raise InputError(f"k must be a whole number of at least 1, not {k!r}.")
    given = given_settings(penalty, content_weight, item_weight)
    reading = Reading(text_encoder, photos, photo_model, Models.of(models, ModelOptions(**options)))
    shop = read_shop(source, items, store, profile, policy, scale, reading, progress)
    signals, described = Signals.of(shop.judgement), shop.described
    reviews = signals.reviews
    if not np.isfinite(reviews.times).any():
        _log.warning("The reviews have no times, so a user's later rows count as later.")

    def compare(held: np.ndarray, candidates: np.ndarray, new: bool) -> Comparison | None:
        rest = signals.only(~held)
        likes = signals.by_user(held & signals.likes & np.isin(reviews.users, rest.reviews.users))
        task = Task.of(likes, signals.by_user(~held), candidates, _MOST_USERS)
        if not len(task.users) or (new and len(candidates) <= k):  # any order would find them all
            return None
        lists = {
            "mmreview": task.lists(_ours(rest, described, given), k),
            "unweighted": task.lists(_ours(replace(rest, weighted=False), described, given), k),
        }
        if new and described and "photo" in described.vectors:
            unseen = replace(described, vectors={n: v for n, v in described.vectors.items() if n != "photo"})
            lists["without_photos"] = task.lists(_ours(rest, unseen, given), k)
        baselines = (
            {"random": _random(rest)} if new else {"ease": _ease(rest, k), "popularity": _popular(rest)}
        )
        lists |= {name: task.lists(score, k) for name, score in baselines.items()}
        measures = {
            name: _measure(found, lists["mmreview"], len(candidates)) for name, found in lists.items()
        }
        return {"users": len(task.users), "items": len(candidates), "models": measures}

    known = compare(latest(reviews), np.flatnonzero(reviews.known), new=False)
    if known is None:
        raise InputError("No user has an earlier review and a later like, so there is nothing to measure.")
    report: RankingReport = {"k": int(k), "known": known, "new": None, "notes": table_lines(shop.tables)}
    if described is None:
        return report
    eligible = described.items[reviews.known[described.items]]
    shuffled = sorted(eligible, key=lambda item: zlib.crc32(ascii(reviews.item_ids[item]).encode()))
    hidden = np.sort(shuffled[: len(eligible) // HELD_OUT]).astype(int)
    report["new"] = compare(np.isin(reviews.items, hidden), hidden, new=True)
    return report


def as_tables(report: RankingReport) -> str:
    k, lines = report["k"], []
    parts = {
        "Known items: each user's latest reviews": report["known"],
        "New items: a fifth of them": report["new"],
    }
    for title, part in parts.items():
        if part is None:
            lines += ["New items are not measured. That needs --items, and over five times -k items.", ""]
            continue
        rows = [["", f"NDCG@{k}", f"Recall@{k}", f"Coverage@{k}", "NDCG behind mmreview"]]
        for name, found in part["models"].items():
            intervals = [found["ndcg"], found["recall"], found["coverage"], found["ndcg_behind"]]
            cells = ["{estimate:.3f} [{low:.3f}, {high:.3f}]".format(**one) for one in intervals]
            rows.append([name.replace("_", " ").replace("ease", "EASE"), *cells[: 4 - (name == "mmreview")]])
        lines.append(f"{title} held out ({part['users']:,} users, {part['items']:,} items)")
        lines += [
            f"{name:<16}{''.join(f'{cell:<22}' for cell in cells)}".rstrip() for name, *cells in rows
        ] + [""]
    return "\n".join([*lines, "Brackets are 95% bootstrap intervals over users.", *report["notes"]])


def _ours(signals: Signals, described: Descriptions | None, given: Mapping[str, float]) -> Scorer:
    score = scorer(signals, fit_ranker(signals, described, given).ranker)
    unwanted = mean_liking(signals.reviews, signals.belief, signals.preference) < DISLIKED
    return lambda users: np.where(unwanted, -np.inf, score(users))


def _ease(signals: Signals, k: int) -> Scorer:
    """Plain EASE on the likes, with its penalty chosen on the same validation split as ours."""

    def scorers(signals: Signals, penalties: Sequence[float]) -> Iterator[Scorer]:
        likes = signals.by_user(signals.likes)
        likes.eliminate_zeros()
        spectrum = Spectrum(likes.T.tocsr(), np.zeros((likes.shape[1], 0), np.float32))
        for ease in map(spectrum.ease, penalties):
            yield lambda users, ease=ease: ease.scores(likes[users])  # type: ignore[misc]

    earlier, task = validation_task(signals)
    trials = scorers(earlier, _EASE_PENALTIES) if len(task.users) else ()
    gains = [task.lists(score, k).ndcg.mean() for score in trials] or [0]
    return next(scorers(signals, [_EASE_PENALTIES[np.argmax(gains)]]))


def _popular(signals: Signals) -> Scorer:
    likes = signals.by_user(signals.likes).sum(0)
    return lambda users: np.tile(likes, (len(users), 1))


def _random(signals: Signals) -> Scorer:
    """Without reviews, popularity and EASE can do no better."""
    random = np.random.default_rng(0)
    return lambda users: random.random((len(users), len(signals.reviews.item_ids)), np.float32)


def _measure(lists: Lists, ours: Lists, items: int) -> Measures:
    size, random = len(lists.wanted), np.random.default_rng(0)
    values = np.stack([lists.ndcg, lists.recall, ours.ndcg - lists.ndcg])

    def statistics(users: np.ndarray) -> list[float]:
        shown = np.bincount(lists.items[users][np.isfinite(lists.scores[users])])
        return [*values[:, users].mean(1), np.count_nonzero(shown) / items]

    estimates = statistics(np.arange(size))
    draws = np.array([statistics(random.integers(size, size=size)) for _ in range(_DRAWS)])
    # A draw repeats users, and so covers fewer items. Only its spread is of use.
    draws[:, 3] = (draws[:, 3] + estimates[3] - np.median(draws[:, 3])).clip(0, 1)
    ndcg, recall, behind, coverage = (
        Interval(estimate=round(float(estimate), 4), low=round(float(low), 4), high=round(float(high), 4))
        for estimate, low, high in zip(estimates, *np.percentile(draws, [2.5, 97.5], 0), strict=True)
    )
    return {"ndcg": ndcg, "recall": recall, "coverage": coverage, "ndcg_behind": behind}
