"""Look up the record: any review with its findings and its history, and the latest entries."""

from dataclasses import dataclass

from mmreview.batch.pages import clip
from mmreview.moderation.cards import Cards, ShownReview
from mmreview.moderation.deciding import undo_key
from mmreview.moderation.entries import Entry, flag_code
from mmreview.moderation.questions import ANY_CONFLICT, Question
from mmreview.moderation.queue import Queue
from mmreview.store import decisions
from mmreview.store.audits import row_numbers
from mmreview.store.database import Store

_ENTRIES_A_PAGE = 50


@dataclass(frozen=True)
class Matter:
    """One question, with the decision that stands. ``key`` decides it anew, and ``undo`` takes that back."""

    key: str
    undo: str | None
    question: str
    reason: str
    flag: str
    score: float | None
    standing: Entry | None
    others: list[ShownReview]


@dataclass(frozen=True)
class Dossier:
    """A review is ``current`` unless it has been edited since, or is kept only for its decisions."""

    review: ShownReview
    current: bool
    matters: list[Matter]
    history: list[Entry]


@dataclass(frozen=True)
class Line:
    """An entry, and the start of its review."""

    review: int
    facts: list[str]
    words: str
    entry: Entry


@dataclass(frozen=True)
class Log:
    """The latest entries first. ``older`` asks for the next page, if there is one."""

    lines: list[Line]
    older: int | None


def dossiers(queue: Queue, cards: Cards, reviews: list[int]) -> list[Dossier]:
    """Of those that the store has."""
    current = row_numbers(queue.store, reviews)
    return [
        Dossier(
            shown,
            review in current,
            [_matter(one, cards) for one in questions],
            [Entry.of(one) for one in questions[0].history],
        )
        for review, shown in cards.shown(reviews).items()
        if (questions := queue.about(review))
    ]


def log(store: Store, cards: Cards, before: int | None) -> Log:
    entries = list(decisions.newest(store, _ENTRIES_A_PAGE + 1, before).items())
    page = entries[:_ENTRIES_A_PAGE]
    shown = cards.shown([entry.review for _, entry in page])
    lines = [
        Line(one.number, one.facts[:2], clip(_gist(one), 120), Entry.of(entry))
        for _, entry in page
        if (one := shown.get(entry.review))
    ]
    return Log(lines, page[-1][0] if len(entries) > len(page) else None)


def _matter(question: Question, cards: Cards) -> Matter:
    flag, found = question.flag, question.found
    return Matter(
        key=str(question.key),
        undo=undo_key(question),
        question=question.wording.question if question.subject.check_name else ANY_CONFLICT,
        reason=found.reason if found else _why_asked(question),
        flag=flag_code(question.subject),
        score=flag.score if flag else None,
        standing=Entry.of(question.standing) if question.standing else None,
        others=cards.others(question),
    )


def _why_asked(question: Question) -> str:
    if question.entries and all(one.is_mark for one in question.entries):
        return "No check gives it this code."
    if question.subject.check_name:
        return "It no longer has this flag."
    return "This was asked before it was flagged." if question.record.result.flagged else "No check flags it."


def _gist(review: ShownReview) -> str:
    boxes = " ".join(f"{label}: {text}" for label, text in review.boxes.items())
    return review.text or boxes or review.title or ""
