"""Moderators' decisions. Each is about one finding or code, and a change is a new entry."""

import dataclasses
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from sqlalchemy import ColumnElement, insert, select

from mmreview.store.database import Store
from mmreview.store.schema import decisions

Verdict: TypeAlias = Literal["confirm", "dismiss"]


class Subject(NamedTuple):
    """What a decision is about: the finding of a review that has this check and code."""

    check_name: str
    code: str

    def overlaps(self, other: "Subject") -> bool:
        return self.check_name == other.check_name and (
            self.code == other.code or ANY_CODE in (self.code, other.code)
        )

    @property
    def can_mark(self) -> bool:
        return self.check_name == CONTENT and self.code != ANY_CODE


UNFLAGGED = Subject("", "")  # a review that no check had flagged
ANY_CODE = "*"  # of a flag that is known only from a table, which names no codes
CONTENT = "content"  # the check whose codes a moderator can give to any review


@dataclass(frozen=True)
class Decision:
    """One entry.

    Attributes:
        verdict: None takes back this moderator's last decision, or all that was typed into this file.
        typed: Whether it was typed into a file, which is then the ``moderator``.
        joint: Whether it confirms several checks' flags in one word, and so only that one of them is right.
        grounds: The finding's score and reason at the time, with the models and the profile behind it.
        corrects: Whether it was made in sight of a decision that stood, to replace it.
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
    note: str | None = None
    corrects: bool = False

    @property
    def subject(self) -> Subject:
        return Subject(self.check_name, self.code)

    @property
    def is_mark(self) -> bool:
        """Whether it says that a code holds, or does not, where that was no flag. It judges no score."""
        score = (self.grounds or {}).get("score")  # A note's is 0.
        return score == 0 or (score is None and self.subject.can_mark)

    def withdrawn(self) -> "Decision":
        return dataclasses.replace(self, verdict=None, time=time.time(), note=None, corrects=False)


class Bookmark(NamedTuple):
    """The last entry that a reader knows."""

    number: int
    time: float


_ENTRIES = select(*(decisions.c[one.name] for one in dataclasses.fields(Decision)))


def add(store: Store, entries: Sequence[Decision]) -> None:
    if entries:
        with store.writing() as database:
            database.execute(insert(decisions), [vars(entry) for entry in entries])


def history(store: Store, *conditions: ColumnElement[bool]) -> list[Decision]:
    """The entries, oldest first."""
    return [Decision(*row) for row in store.select(_ENTRIES.where(*conditions).order_by(decisions.c.id))]


def histories(store: Store, reviews: Sequence[int] | None = None) -> dict[int, list[Decision]]:
    """By review, for those of some ``reviews``, or of all, that have an entry."""
    query, found = _ENTRIES.order_by(decisions.c.id), defaultdict(list)
    rows = store.select(query) if reviews is None else store.select_among(query, decisions.c.review, reviews)
    for row in rows:
        found[row.review].append(Decision(*row))
    return dict(found)


def newest(store: Store, count: int, before: int | None = None) -> dict[int, Decision]:
    """By their number, the latest first. Only those ``before`` a number are taken."""
    query = _ENTRIES.add_columns(decisions.c.id).order_by(decisions.c.id.desc()).limit(count)
    rows = store.select(query if before is None else query.where(decisions.c.id < before))
    return {number: Decision(*fields) for *fields, number in rows}


def changes(store: Store, since: Bookmark | None) -> tuple[list[int] | None, Bookmark | None]:
    """The reviews that have got an entry ``since``, or None if any may have, and how far that reaches."""
    query = select(decisions.c.id, decisions.c.time, decisions.c.review)
    if since:
        rows = store.select(query.where(decisions.c.id >= since.number).order_by(decisions.c.id))
        if rows and Bookmark(*rows[0][:2]) == since:  # Otherwise it was erased, and its number is free again.
            return list({row.review for row in rows[1:]}), Bookmark(*rows[-1][:2])
    last = store.select(query.order_by(decisions.c.id.desc()).limit(1))
    return None, Bookmark(*last[0][:2]) if last else None


def standing(store: Store, reviews: Sequence[int] | None = None) -> dict[int, dict[Subject, Decision]]:
    """By review, for those of some ``reviews``, or of all, on which a decision stands."""
    return {review: found for review, own in histories(store, reviews).items() if (found := in_force(own))}


def codes_decided(store: Store) -> list[Subject]:
    """Of each decision that stands on a code which a review can be marked with."""
    rows = store.select(select(decisions.c.review).distinct().where(decisions.c.check_name == CONTENT))
    found = standing(store, [review for (review,) in rows])
    return [subject for own in found.values() for subject in own if subject.can_mark]


def in_force(entries: Iterable[Decision]) -> dict[Subject, Decision]:
    """What stands after one review's entries: the latest that corrects or was typed, or else the first.

    A decision that is taken back uncovers the one that it had replaced.
    """
    piles = defaultdict[Subject, list[Decision]](list)
    for entry in entries:
        pile = piles[entry.subject]
        if entry.verdict:
            pile.insert(0 if entry.typed or entry.corrects else len(pile), entry)
            continue
        own = [one for one in pile if (one.moderator, one.typed) == (entry.moderator, entry.typed)]
        for one in own if entry.typed else own[:1]:
            pile.remove(one)
    return {subject: pile[0] for subject, pile in piles.items() if pile}


def add_missing(store: Store, entries: Iterable[Decision]) -> None:
    """Those that the store lacks, of entries that were made elsewhere."""

    def key(entry: Decision) -> tuple[object, ...]:
        return entry.moderator, entry.time, entry.review, entry.subject

    with store.writing():
        held = set(map(key, history(store)))
        add(store, [entry for entry in entries if key(entry) not in held])
