"""Add a moderator's entry to the record, unless that holds something which their page has not shown."""

from dataclasses import dataclass, replace

from mmreview.moderation.cards import when
from mmreview.moderation.entries import marked_as
from mmreview.moderation.questions import Key, Question
from mmreview.moderation.queue import Queue
from mmreview.store import decisions
from mmreview.store.decisions import CONTENT, Decision, Subject, Verdict
from mmreview.store.records import actions

GONE = "That review has been erased, or its flags have changed."


@dataclass(frozen=True)
class Outcome:
    """What a moderator is told.

    Attributes:
        warning: Whether they must not miss it, as things are not as they would think.
        undo: The key that takes back the decision which was just made.
    """

    notice: str = ""
    warning: bool = False
    undo: str | None = None


def decide(queue: Queue, key: Key, moderator: str, verdict: Verdict, note: str | None) -> Outcome:
    """If a decision stands, this corrects it. A request that is sent again changes nothing."""
    with queue.store.writing():
        if (question := queue.find(key)) is None:
            return Outcome(f"Not saved. {GONE}", True)
        return _add(queue, question, key, moderator, verdict, note)


def mark(
    queue: Queue, review: int, code: str, seen: int, moderator: str, verdict: Verdict, note: str | None
) -> Outcome:
    """Decide whether a code holds. The page has ``seen`` so many of the entries on the review."""
    with queue.store.writing():
        if not (asked := queue.about(review)):
            return Outcome(f"Not saved. {GONE}", True)
        question = replace(asked[0], subject=Subject(CONTENT, code))
        key = replace(question, history=question.history[:seen]).key
        if key == question.key and question.standing and question.standing.verdict == verdict:
            return Outcome(f"That stands already. {_told(question.standing)}")
        return _add(queue, question, key, moderator, verdict, note)


def _add(
    queue: Queue, question: Question, key: Key, moderator: str, verdict: Verdict, note: str | None
) -> Outcome:
    entry = question.record.deciding(question.subject, verdict, moderator)
    if key == question.key:
        decisions.add(queue.store, [replace(entry, note=note, corrects=question.standing is not None)])
    elif [(one.moderator, one.verdict, one.note) for one in question.entries[key.seen :]] != [
        (moderator, verdict, note)
    ]:
        return Outcome(f"Not saved. {news(question)}", True)
    if not entry.is_mark:
        return Outcome(f"{verdict.capitalize()}ed.", undo=str(key))
    record = replace(question.record, actions=actions(queue.store))  # It had none before its first decision.
    effect = ", which leaves it out of summaries" if record.condemns(entry) else ""
    return Outcome(f"Marked “{marked_as(entry)}”{effect}.", undo=str(key))


def undo(queue: Queue, key: Key, moderator: str) -> Outcome:
    """Take back the decision that was made with this key, if it is the moderator's own and still stands."""
    with queue.store.writing():
        if (question := queue.find(key)) is None or key.seen >= len(question.entries):
            return Outcome(f"Not undone. {GONE}", True)
        entry = question.entries[key.seen]
        if entry is not question.standing:
            state = news(question) if question.standing else "It had been taken back already."
            return Outcome(f"Nothing was undone. {state}", True)
        if entry.typed or entry.moderator != moderator:
            return Outcome(f"Not undone, as it is not yours. {_told(entry)}", True)
        decisions.add(queue.store, [withdrawal := entry.withdrawn()])
    if uncovered := question.after(withdrawal).standing:
        return Outcome(f"Your decision is taken back, so another stands. {_told(uncovered)}", True)
    return Outcome("Undone.")


def undo_key(question: Question) -> str | None:
    """For the decision that stands, unless that was typed."""
    places = (n for n, one in enumerate(question.entries) if one is question.standing and not one.typed)
    return next((str(question.key._replace(seen=place)) for place in places), None)


def news(question: Question) -> str:
    """What a page has missed."""
    entry = question.standing or next(reversed(question.entries), None)
    return _told(entry) if entry else GONE


def _told(entry: Decision) -> str:
    who = f"Someone, in {entry.moderator}," if entry.typed else entry.moderator
    did = f"{entry.verdict}ed that one" if entry.verdict else "took back a decision on that one"
    did = f"marked that one “{marked_as(entry)}”" if entry.verdict and entry.is_mark else did
    return f"{who} {did} ({when(entry.time)})."
