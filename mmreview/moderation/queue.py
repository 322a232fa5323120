"""The order in which moderators get the flags and the sample, and who is looking at which."""

import hashlib
import random
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from mmreview.batch.audit.opening import Audited
from mmreview.checks.results import Scored
from mmreview.store import decisions
from mmreview.store.audits import latest_audit
from mmreview.store.decisions import UNFLAGGED, Decision, Subject, Verdict
from mmreview.store.records import Record, subject_of

_FLAGS_A_SAMPLED_ROW = 3  # at most, so that the sample is not lost in a long queue
_SHORT_QUEUE = 100  # flags, which a moderator is likely to finish
_RANDOM_EVERY = 4
_SECONDS_HELD = 300


@dataclass(frozen=True)
class Question:
    """One ``flag`` of a review or, without one, a sampled review under the check that came nearest."""

    record: Record
    flag: Scored | None

    @property
    def check(self) -> str:
        return self.flag.check if self.flag else self.record.result.nearest

    @property
    def subject(self) -> Subject:
        return subject_of(self.flag) if self.flag else UNFLAGGED

    @cached_property
    def key(self) -> str:
        return key_of(self.record.review, self.subject)

    def verdict(self, standing: dict[int, dict[Subject, Decision]]) -> Verdict | None:
        if self.record.review not in standing:
            return None
        record = replace(self.record, decisions=standing[self.record.review])
        return record.verdict_on([self.subject] if self.flag else [])


@dataclass(frozen=True)
class Selection:
    """The part of the queue that a moderator works on."""

    check: str | None = None
    item: str | None = None
    order: Literal["worst", "random"] = "worst"

    def holds(self, question: Question) -> bool:
        return self.check in (None, question.check) and self.item in (None, question.record.result.item)


@dataclass(frozen=True)
class Turn:
    """What to decide next, if anything is left, and the progress within the selection."""

    question: Question | None
    decided: int
    total: int


def key_of(review: int, subject: Subject) -> str:
    """It does not show whether the review was flagged or sampled."""
    return hashlib.sha256(ascii([review, *subject]).encode()).hexdigest()[:24]


class Queue:
    """It follows its store from audit to audit, and may be used from many threads."""

    def __init__(self, audited: Audited) -> None:
        self._audited, self._store = audited, audited.store
        self._audits: tuple[int | None, int | None] | None = None
        self._orders: dict[str, list[Question]] = {}
        self._asked: dict[str, Question] = {}  # Those of earlier audits stay, as a page may still show one.
        self._held: dict[str, tuple[str, float]] = {}  # By moderator, a question's key and until when.
        self._skipped: dict[tuple[str, str], int] = {}
        self._skips = 0
        self._lock = threading.RLock()

    def questions(self, order: str = "worst") -> list[Question]:
        with self._lock:
            if (audits := (latest_audit(self._store), self._audited.latest_audit())) != self._audits:
                questions = [one for record in self._audited.records() for one in _questions(record)]
                self._orders, self._audits = _ordered(questions), audits
                self._asked |= {one.key: one for one in questions}
            return self._orders[order]

    def turn(self, moderator: str, selection: Selection, wanted: str | None = None) -> Turn:
        """What others are looking at comes late, and what this moderator skipped comes last."""
        with self._lock:
            selected = list(filter(selection.holds, self.questions(selection.order)))
            standing, now = decisions.standing(self._store), time.monotonic()
            left = [one for one in selected if not one.verdict(standing)]
            self._held = {who: held for who, held in self._held.items() if held[1] > now and who != moderator}
            taken = {key for key, _ in self._held.values()}
            question = min(
                left,
                key=lambda one: (self._skipped.get((moderator, one.key), 0), one.key in taken),
                default=None,
            )
            if wanted in self._asked and not self._asked[wanted].verdict(standing):
                question = self._asked[wanted]
            if question:
                self._held[moderator] = question.key, now + _SECONDS_HELD
            return Turn(question, len(selected) - len(left), len(selected))

    def find(self, key: str | None) -> Question | None:
        self.questions()
        return self._asked.get(key or "")

    def skip(self, moderator: str, question: Question) -> None:
        with self._lock:
            self._skips += 1
            self._skipped[moderator, question.key] = self._skips

    def decide(self, moderator: str, question: Question, verdict: Verdict) -> Verdict | None:
        """Keep a decision, and return the one that stands. A request that is sent again changes nothing."""
        entry = question.record.deciding(question.subject, verdict, moderator)
        with self._store.writing():
            last = decisions.latest(self._store, moderator)
            if last is None or (key_of(last.review, last.subject), last.verdict) != (question.key, verdict):
                decisions.add(self._store, [entry])
            return question.verdict(decisions.standing(self._store, entry.review))

    def latest(self, moderator: str) -> str | None:
        """The key of what this moderator decided last."""
        last = decisions.latest(self._store, moderator)
        return key_of(last.review, last.subject) if last else None

    def undo(self, moderator: str, key: str | None) -> None:
        with self._store.writing():
            last = decisions.latest(self._store, moderator)
            if last and key == key_of(last.review, last.subject):
                decisions.add(self._store, [last.withdrawn()])


def _questions(record: Record) -> Iterator[Question]:
    yield from (Question(record, flag) for flag in record.result.flagged)
    if record.sampled and not record.result.flagged:
        yield Question(record, None)


def _ordered(questions: Sequence[Question]) -> dict[str, list[Question]]:
    chance = random.Random(0)
    flags = _worst_first([one for one in questions if one.flag], chance)
    sample = [one for one in questions if not one.flag]
    places: dict[str, float] = {one.key: place for place, one in enumerate(flags)}
    reach = max(1, min(len(flags), _FLAGS_A_SAMPLED_ROW * len(sample)))
    chance.shuffle(sample)
    places |= {one.key: reach * (n + chance.random()) / len(sample) for n, one in enumerate(sample)}
    return {
        "worst": sorted(questions, key=lambda one: places[one.key]),
        "random": chance.sample(questions, len(questions)),
    }


def _worst_first(flags: list[Question], chance: random.Random) -> list[Question]:
    """A long queue also has random flags in it, since the worst alone say nothing of the rest."""
    ranked = sorted(flags, key=lambda one: -one.flag.score if one.flag else 0)
    if len(flags) <= _SHORT_QUEUE:
        return ranked
    worst, shuffled = iter(ranked), iter(chance.sample(flags, len(flags)))
    order: dict[str, Question] = {}
    for place in range(1, len(flags) + 1):
        question = next(one for one in (worst if place % _RANDOM_EVERY else shuffled) if one.key not in order)
        order[question.key] = question
    return list(order.values())
