"""Moderators' decisions. Each is about one finding, and a change is a new entry."""

import dataclasses
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from sqlalchemy import ColumnElement, insert, select

from mmreview.store.database import Store
from mmreview.store.identity import matched
from mmreview.store.reviews import all_marks, contents, keep_review
from mmreview.store.schema import decisions

Verdict: TypeAlias = Literal["confirm", "dismiss"]


class Subject(NamedTuple):
    """What a decision is about: the finding of a review that has this check and code."""

    check_name: str
    code: str


UNFLAGGED = Subject("", "")  # a review that no check had flagged
ANY_CODE = "*"  # of a flag that is known only from a table, which names no codes


@dataclass(frozen=True)
class Decision:
    """One entry.

    Attributes:
        verdict: None takes back what this moderator had decided.
        typed: Whether it was typed into a file, which is then the ``moderator``.
        joint: Whether it confirms several checks' flags in one word, and so only that one of them is right.
        grounds: The finding's score and reason at the time, with the models and the profile behind it.
    """

    review: int
    check_name: str
    code: str
    verdict: Verdict | None
    moderator: str
    time: float = field(default_factory=time.time)
    typed: bool = False
    joint: bool = False
    grounds: dict[str, object] | None = None

    @property
    def subject(self) -> Subject:
        return Subject(self.check_name, self.code)

    def withdrawn(self) -> "Decision":
        return dataclasses.replace(self, verdict=None, time=time.time())


def add(store: Store, entries: Sequence[Decision]) -> None:
    if entries:
        with store.writing() as database:
            database.execute(insert(decisions), [vars(entry) for entry in entries])


def history(store: Store, *conditions: ColumnElement[bool]) -> list[Decision]:
    """The entries, oldest first."""
    columns = [decisions.c[field.name] for field in dataclasses.fields(Decision)]
    return [
        Decision(*row) for row in store.select(select(*columns).where(*conditions).order_by(decisions.c.id))
    ]


def standing(store: Store, review: int | None = None) -> dict[int, dict[Subject, Decision]]:
    """By review. The latest that was typed stands, or else that of the moderator who was first."""
    entries = history(store) if review is None else history(store, decisions.c.review == review)
    found: dict[int, dict[Subject, Decision]] = defaultdict(dict)
    for entry in _in_force(entries):
        if entry.typed or entry.subject not in found[entry.review]:
            found[entry.review][entry.subject] = entry
    return dict(found)


def latest(store: Store, moderator: str) -> Decision | None:
    """This moderator's last decision that was not taken back."""
    return next(reversed(_in_force(history(store, decisions.c.moderator == moderator))), None)


def add_missing(store: Store, entries: Iterable[Decision]) -> None:
    """Those that the store lacks, of entries that were made elsewhere."""

    def key(entry: Decision) -> tuple[object, ...]:
        return entry.moderator, entry.time, entry.review, entry.subject

    with store.writing():
        held = set(map(key, history(store)))
        add(store, [entry for entry in entries if key(entry) not in held])


def carry_over(source: Store, target: Store, wanted: Collection[int] | None) -> None:
    """Copy the decisions on reviews that both stores hold, and the ``wanted`` others. None wants all."""
    entries = history(source)
    (numbers, marks), (their_numbers, their_marks) = all_marks(source), all_marks(target)
    decided, same = contents(source, list({entry.review for entry in entries})), {}
    with target.writing():
        for number, own, place in zip(numbers.tolist(), marks, matched(marks, their_marks), strict=True):
            if number in decided and place >= 0:
                same[number] = int(their_numbers[place])
            elif number in decided and (wanted is None or number in wanted):
                same[number] = keep_review(target, None, own, decided[number])
        add_missing(
            target,
            (dataclasses.replace(one, review=same[one.review]) for one in entries if one.review in same),
        )


def _in_force(entries: Iterable[Decision]) -> list[Decision]:
    """Each moderator's last word on each finding, in the order in which they were given."""
    last: dict[tuple[int, Subject, str], Decision] = {}
    for entry in entries:
        last.pop(key := (entry.review, entry.subject, entry.moderator), None)
        last[key] = entry
    return [entry for entry in last.values() if entry.verdict]
