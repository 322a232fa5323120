"""What a moderator can be asked of a review, and the keys by which a page names that."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from mmreview.checks.interface import Wording, own_question
from mmreview.checks.results import Scored
from mmreview.model.errors import InputError
from mmreview.store.decisions import UNFLAGGED, Decision, Subject, in_force
from mmreview.store.records import Record, subject_of

ANY_CONFLICT = "Does this review have a real conflict?"


class Key(NamedTuple):
    """A question, and how many entries on it the page has ``seen``. It hides whether that is a flag."""

    review: int
    question: str
    seen: int

    @classmethod
    def read(cls, text: str | None) -> Self:
        try:
            review, question, seen = (text or "").split("-")
            if int(review) < 2**31:
                return cls(int(review), question, int(seen))
        except ValueError:
            pass
        raise InputError("The request names no card; reload the page.")

    def __str__(self) -> str:
        return "-".join(map(str, self))


@dataclass(frozen=True)
class Question:
    """About one flag of a review, a review that has none, or a code that it may be marked with.

    Attributes:
        history: All the entries on the review, oldest first.
    """

    record: Record
    subject: Subject
    history: tuple[Decision, ...] = ()

    @cached_property
    def name(self) -> str:
        return hashlib.sha256(ascii([self.record.review, *self.subject]).encode()).hexdigest()[:16]

    @property
    def key(self) -> Key:
        return Key(self.record.review, self.name, len(self.entries))

    @cached_property
    def found(self) -> Scored | None:
        """Its flag or its note."""
        result = self.record.result
        return next((one for one in result.flagged + result.notes if subject_of(one) == self.subject), None)

    @cached_property
    def flag(self) -> Scored | None:
        return self.found if self.found and self.found.flagged else None

    @cached_property
    def is_mark(self) -> bool:
        return not self.flag and (self.subject.can_mark or self.found is not None)

    @cached_property
    def check(self) -> str:
        """A review without flags is shown under the check that came nearest."""
        result = self.record.result
        return self.subject.check_name or (result.nearest if result.checks else "")

    @property
    def wording(self) -> Wording:
        """For its code, which for a review without flags is the one that came nearest."""
        basis = self.record.bases.get(self.check)
        if self.subject.can_mark and not (basis and self.subject.code in basis.checks[self.check].codes):
            return Wording("", own_question(self.subject.code))
        if basis is None:
            return Wording("", ANY_CONFLICT)
        code = self.subject.code or self.record.result.checks[self.check].finding.code
        return basis.checks[self.check].of(code)

    @cached_property
    def entries(self) -> list[Decision]:
        """Those that bear on it. A mark bears only on its own code."""
        return [
            one
            for one in self.history
            if one.subject == self.subject
            or (not (self.is_mark or one.is_mark) and (self._is_whole or self.subject.overlaps(one.subject)))
        ]

    @cached_property
    def standing(self) -> Decision | None:
        record = replace(self.record, decisions=in_force(self.entries))
        if (own := record.decision(self.subject)) or not self._is_whole:
            return own
        verdict = record.verdict_on([])  # of the flags that it had
        return next((one for one in record.decisions.values() if one.verdict == verdict), None)

    def after(self, entry: Decision) -> "Question":
        return replace(self, history=(*self.history, entry))

    @property
    def _is_whole(self) -> bool:
        return self.subject == UNFLAGGED and not self.record.result.flagged


def questions_of(record: Record, history: Iterable[Decision] = ()) -> list[Question]:
    """Its flags and those that it had, or else the review as a whole. Then come its notes and marks."""
    history, subjects = tuple(history), record.subjects()
    earlier = [one.subject for one in history if subjects and not any(map(one.subject.overlaps, subjects))]
    marks = [*map(subject_of, record.result.notes), *(one.subject for one in history if one.is_mark)]
    asked = dict.fromkeys([*(subjects or [UNFLAGGED]), *earlier, *marks])
    return [Question(record, one, history) for one in asked]
