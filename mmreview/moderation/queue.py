"""The flags, notes and sample of a store, and which are decided. Only what has changed is read again."""

import threading
from collections import Counter
from dataclasses import dataclass, replace

from mmreview.batch.audit.opening import Audited
from mmreview.checks.interface import Finding
from mmreview.moderation import watching
from mmreview.moderation.ordering import Order, ordered
from mmreview.moderation.questions import Key, Question, questions_of
from mmreview.store import decisions
from mmreview.store.audits import Place, revision, row_numbers
from mmreview.store.decisions import ANY_CODE, Bookmark
from mmreview.store.records import Records

_NO_CODES = (ANY_CODE, Finding.code)


@dataclass(frozen=True)
class Selection:
    """The part of the queue that a moderator works on. Notes are in it only if their code is chosen."""

    check: str | None = None
    code: str | None = None
    item: str | None = None
    order: Order = "worst"

    def holds(self, question: Question) -> bool:
        return (
            self.check in (None, question.check)
            and self.item in (None, question.record.result.item)
            and (self.code == question.subject.code if self.code else not question.is_mark)
        )


@dataclass(frozen=True)
class Choices:
    """What can be selected. Codes and items come with their number of cards, and items with a review."""

    checks: tuple[str, ...] = ()
    flags: tuple[tuple[str, int], ...] = ()
    notes: tuple[tuple[str, int], ...] = ()
    items: tuple[tuple[str, int, int], ...] = ()


class Queue:
    """It follows its store, and may be used from many threads.

    What it holds serves to choose a question. Whatever is shown or decided is read anew, with `about`.
    """

    def __init__(self, audited: Audited) -> None:
        self._audited, self._lock = audited, threading.Lock()
        self.store, self.choices = audited.store, Choices()
        self._revision: object = None
        self._records = Records(self.store, [])
        self._editions: dict[int, tuple[int, int]] = {}
        self._questions: dict[int, list[Question]] = {}
        self._orders = ordered([])
        self._bookmark: Bookmark | None = None
        self._decided: set[str] = set()
        self.follow()

    def follow(self) -> None:
        with self._lock:
            self._follow_decisions(self._follow_findings())

    def left(self, selection: Selection) -> tuple[list[Question], int]:
        """The undecided questions in order, and the number of all."""
        with self._lock:
            selected = list(filter(selection.holds, self._orders[selection.order]))
            return [one for one in selected if one.name not in self._decided], len(selected)

    def about(self, review: int) -> list[Question]:
        """Any review's questions as they stand now. An erased one has none."""
        place = Place(review, row_numbers(self.store, [review]).get(review, 0))
        history = decisions.histories(self.store, [review]).get(review, ())
        return [
            one for record in replace(self._records, places=[place]) for one in questions_of(record, history)
        ]

    def find(self, key: Key) -> Question | None:
        return next((one for one in self.about(key.review) if one.name == key.question), None)

    def _follow_findings(self) -> list[int]:
        """Returns the reviews that were read."""
        if (now := (revision(self.store), watching.output_stamps(self.store))) == self._revision:
            return []
        records = self._audited.queued()
        editions = watching.editions(self.store, [place.review for place in records.places])
        known = self._editions if records.checks == self._records.checks else {}
        places = [one for one in records.places if known.get(one.review) != editions.get(one.review)]
        if places or editions.keys() != self._questions.keys():
            found = self._questions | {
                record.review: [one for one in questions_of(record) if one.found or record.sampled]
                for record in replace(records, places=places)
            }
            self._questions = {review: found.get(review, []) for review in editions}
            questions = [one for own in self._questions.values() for one in own]
            self._orders, self.choices = ordered(questions), _choices(questions)
        self._revision, self._records, self._editions = now, records, editions
        return [one.review for one in places]

    def _follow_decisions(self, read: list[int]) -> None:
        changed, bookmark = decisions.changes(self.store, self._bookmark)
        if changed is None:
            changed = list(self._questions) if bookmark or self._bookmark else []
        reviews = [one for one in {*changed, *read} if self._questions.get(one)]
        histories = decisions.histories(self.store, reviews)
        for review in reviews:
            history = tuple(histories.get(review, ()))
            for one in self._questions[review]:
                decided = history and replace(one, history=history).standing
                (self._decided.add if decided else self._decided.discard)(one.name)
        self._bookmark = bookmark


def _choices(questions: list[Question]) -> Choices:
    counts = Counter(one.record.result.item for one in questions if not one.is_mark)
    reviews = {one.record.result.item: one.record.review for one in questions}
    items = tuple((item, count, reviews[item]) for item, count in counts.most_common() if item)
    codes = Counter(one.subject.code for one in questions if one.found and one.subject.code not in _NO_CODES)
    flagging = {one.subject.code for one in questions if one.flag}
    return Choices(
        checks=tuple(sorted({one.check for one in questions})),
        flags=tuple(sorted(one for one in codes.items() if one[0] in flagging)),
        notes=tuple(sorted(one for one in codes.items() if one[0] not in flagging)),
        items=items,
    )
