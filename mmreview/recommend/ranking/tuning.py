"""Choosing the settings on the user's own reviews, and fitting with them.

Each user's latest reviews are held out. One setting after another moves to the value that ranks their likes
best, if the gain stands out from the noise. The descriptions' own settings come from leaving out each item.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from mmreview.recommend.descriptions import Descriptions
from mmreview.recommend.ranking.confidence import Confidence
from mmreview.recommend.ranking.holdout import Lists, Task, latest
from mmreview.recommend.ranking.likeness import Likeness, LikenessFitter
from mmreview.recommend.ranking.ranker import LEAST_SCORE, Profiles, Ranker, Settings
from mmreview.recommend.ranking.sequels import Sequels
from mmreview.recommend.ranking.signals import Signals

_LADDERS = {
    "penalty": (10, 30, 100, 300, 1000, 3000, 10_000, 30_000),
    "dislikes": (0, 0.5, 1),
    "later": (0, 1, 2),
    "following": (0, 0.5, 1.5, 4),
    "item_weight": (0.03, 0.1, 0.25, 0.5, 1, 2),
    "content_weight": (0, 3, 6, 12, 24, 48),
    "item_penalty": (2, 5, 10, 20, 40, 80, 160, 400),
    "photo_weight": (0.25, 0.5, 1, 2, 4),
    "crowd_weight": (0, 0.5, 0.75, 0.9),
}
_OF_LIKENESS = ("item_penalty", "photo_weight", "crowd_weight")
_DEPTH = 50  # a longer list than anyone shows, since its NDCG is less noisy
_STANDARD_ERRORS = 0.5
_LEAST_USERS = 50
# In shops with fewer reviews, words rank no better than popularity does, so they count only if they gain.
_LEAST_REVIEWS = 500
_UNTRIED_CONTENT_WEIGHT = 0.25  # of a larger shop with too few users: less than one shared customer
_SCORES_A_TRIAL, _SCORES_A_REVIEW, _USERS_A_TRIAL = 30_000_000, 200, (500, 3000)
_USERS_FOR_UNIT, _PLACES_FOR_UNIT = 200, 10


@dataclass(frozen=True)
class Tuned:
    """A ranker, the confidence in its ``known`` and ``new`` items, and how many users it was chosen on."""

    ranker: Ranker
    confidence: dict[str, Confidence]
    users: int


def profiles_of(signals: Signals, settings: Settings) -> Profiles:
    return Profiles(signals.by_user(signals.interest(settings.dislikes)), signals.by_user(signals.taste))


def validation_task(signals: Signals) -> tuple[Signals, Task]:
    """The earlier reviews, and the task of finding the reliable likes among the later ones."""
    held = latest(signals.reviews)
    earlier, size = signals.only(~held), len(signals.reviews.known)
    likes = signals.by_user(held & signals.likes & (signals.belief >= 0.5))
    return earlier, Task.of(likes, signals.by_user(~held), np.arange(size), _most_users(signals))


def fit_ranker(signals: Signals, described: Descriptions | None, given: Mapping[str, float]) -> Tuned:
    """The settings that are ``given`` are kept."""
    earlier, task = validation_task(signals)
    settings, likeness, curves = Settings(), None, {}
    if len(signals.chosen) < _LEAST_REVIEWS:
        settings = replace(settings, content_weight=0.0)
    elif len(task.users) < _LEAST_USERS:
        settings = replace(settings, content_weight=_UNTRIED_CONTENT_WEIGHT)
    settings = replace(settings, **given)
    if described is not None and signals.reviews.known[described.items].any():
        likeness, settings, curves["new"] = _fit_likeness(signals, described, settings)

    if len(task.users) < _LEAST_USERS:
        ranker, users = _Fitter(signals, likeness)(settings), 0
    else:
        settings, found = _validate(earlier, task, likeness, settings, given)
        ranker, users = _Fitter(signals, likeness)(settings), len(task.users)
        before, seen = (found, task.seen.sum(1)[task.users]), signals.by_user(np.ones(len(signals.chosen)))
        after = replace(task, seen=seen).lists(scorer(signals, ranker), _DEPTH), seen.sum(1)[task.users]
        curves["known"] = (curve := Confidence.fit(*before)) and curve.moved(before, after)
    return Tuned(ranker, {kind: curve for kind, curve in curves.items() if curve}, users)


def climb(
    settings: Settings, names: Sequence[str], lists: Callable[[Settings], Lists]
) -> tuple[Settings, Lists]:
    """Each named setting in turn goes down its ladder while that gains, or else up."""
    lists = lru_cache(None)(lists)
    for name in names:
        start, ladder = settings, _LADDERS[name]
        place = ladder.index(getattr(settings, name))
        for rungs in (ladder[:place][::-1], ladder[place + 1 :]):
            for value in rungs:
                trial = replace(settings, **{name: float(value)})
                gains = lists(trial).ndcg - lists(settings).ndcg
                if gains.mean() <= _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)):
                    break
                settings = trial
            if settings != start:
                break
    return settings, lists(settings)


def _validate(
    earlier: Signals, task: Task, likeness: Likeness | None, settings: Settings, given: Mapping[str, float]
) -> tuple[Settings, Lists]:
    idle = {
        "item_weight": likeness is None,
        "content_weight": not earlier.judgement.views,
        **dict.fromkeys(("later", "following"), not np.isfinite(earlier.reviews.times).any()),
    }
    order = (*_LADDERS, "penalty", "dislikes", "later")  # these depend most on the others
    names = [name for name in order if not (name in given or name in _OF_LIKENESS or idle.get(name))]
    fitter = _Fitter(earlier, likeness)
    return climb(settings, names, lambda settings: task.lists(scorer(earlier, fitter(settings)), _DEPTH))


def scorer(signals: Signals, ranker: Ranker) -> Callable[[np.ndarray], np.ndarray]:
    """``[B, I]`` for B users. As in their lists, known items without a score follow by popularity."""
    profiles, weights = profiles_of(signals, ranker.settings), signals.by_user(signals.weights).sum(0)
    fillers = LEAST_SCORE * weights / (weights.max() + 1)
    least = np.where(ranker.known, LEAST_SCORE, -np.inf).astype(np.float32)
    return lambda users: np.where((scores := ranker.scores(profiles.of(users))) < least, fillers, scores)


def _most_users(signals: Signals) -> int:
    """Each is scored on every item, so their number must not grow with the items as well."""
    scores = min(_SCORES_A_TRIAL, _SCORES_A_REVIEW * len(signals.chosen))
    return int(np.clip(scores // len(signals.reviews.known), *_USERS_A_TRIAL))


def _fit_likeness(
    signals: Signals, described: Descriptions, settings: Settings
) -> tuple[Likeness, Settings, Confidence | None]:
    taste, known = signals.by_user(signals.taste), signals.reviews.known
    fitter = lru_cache(2)(lambda photo_weight: LikenessFitter(described, known, taste, photo_weight))
    likes = signals.by_user(signals.likes & (signals.belief >= 0.5))
    task = Task.of(likes, likes * 0, described.items[known[described.items]], _most_users(signals))

    def fit(settings: Settings) -> Likeness:
        return fitter(settings.photo_weight)(settings.item_penalty, settings.crowd_weight)

    def lists(settings: Settings) -> Lists:
        likeness = fit(settings)
        # Taking an item out leaves a rounding error, which among equal scores would give the likes away.
        return task.lists(lambda users: likeness.scores(taste[users], left_out=True).round(5), _DEPTH)

    confidence = None
    if len(task.users) >= _LEAST_USERS:
        names = [name for name in _OF_LIKENESS if name != "photo_weight" or "photo" in described.vectors]
        settings, found = climb(settings, names, lists)
        confidence = Confidence.fit(found, np.diff(taste.indptr)[task.users])
    return fit(settings), settings, confidence


class _Fitter:
    """Fits to the same reviews with one setting after another, and keeps what they have in common."""

    def __init__(self, signals: Signals, likeness: Likeness | None) -> None:
        self._signals, self._likeness = signals, likeness
        self._spectrum = lru_cache(2)(signals.spectrum)

    def __call__(self, settings: Settings) -> Ranker:
        signals = self._signals
        ease = self._spectrum(settings.content_weight).ease(settings.penalty)
        sources, targets = signals.order(settings.later, settings.following)
        ranker = Ranker(
            ease,
            signals.reviews.known,
            settings,
            Sequels.fit(ease, sources, targets) if targets.nnz else None,
        )
        if self._likeness is None:
            return ranker
        users = np.random.default_rng(0).permutation(np.unique(signals.reviews.users))[:_USERS_FOR_UNIT]
        profiles = profiles_of(signals, settings).of(users)
        sizes = []
        for scores in (ranker.scores(profiles), self._likeness.scores(profiles.taste)):
            scores[profiles.taste.nonzero()] = 0
            sizes.append(float(np.sort(scores, 1)[:, -_PLACES_FOR_UNIT:].clip(0).mean()))
        return replace(
            ranker, likeness=self._likeness, unit=sizes[0] / sizes[1] if min(sizes) > 1e-9 else 1.0
        )
