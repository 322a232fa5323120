"""One step of a page: what its moderator does, and the card that comes next."""

import re
import threading
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from mmreview.batch.audit.opening import Audited
from mmreview.checks.interface import valid_text
from mmreview.model.errors import InputError
from mmreview.moderation.cards import Card, Cards
from mmreview.moderation.codes import typed_code
from mmreview.moderation.deciding import GONE, Outcome, decide, mark, news, undo
from mmreview.moderation.questions import Key, Question
from mmreview.moderation.queue import Queue, Selection
from mmreview.moderation.turns import Tab, Turns
from mmreview.moderation.watching import output_stamps
from mmreview.store.database import StoreError

NAME_CHARACTERS, NOTE_CHARACTERS = 60, 500


def _one_line(text: object) -> object:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", valid_text(text)).strip() if isinstance(text, str) else text


class Mark(BaseModel):
    """A code as it was typed, and how many of its review's entries the page has ``seen``."""

    code: Annotated[str, BeforeValidator(_one_line)]
    seen: Annotated[int, Field(ge=0)]


class Step(BaseModel):
    """What a moderator does with the question ``key`` or, with a ``mark``, says of a code for its review.

    ``show`` asks for a card, and with a key for the same one. ``page`` tells one person's tabs apart.
    """

    moderator: Annotated[str, Field(min_length=1, max_length=NAME_CHARACTERS), BeforeValidator(_one_line)]
    action: Literal["show", "confirm", "dismiss", "skip", "undo"] = "show"
    key: Annotated[str, Field(max_length=100)] | None = None
    mark: Mark | None = None
    selection: Selection = Selection()
    note: Annotated[str, Field(max_length=NOTE_CHARACTERS), BeforeValidator(_one_line)] = ""
    page: Annotated[str, Field(max_length=100)] = ""


@dataclass(frozen=True)
class Screen:
    """What the page shows after a step. ``notice``, ``warning`` and ``undo`` are its `Outcome`.

    Attributes:
        company: The moderators who have the same card open.
        about: The review that a warning is about, if it can be looked at.
        choices: It changes when the checks or the items that can be selected do.
    """

    card: Card | None
    decided: int
    total: int
    company: list[str]
    notice: str
    warning: bool
    undo: str | None
    about: int | None
    choices: str


class Desk:
    """It takes the steps of all pages."""

    def __init__(self, audited: Audited, queue: Queue, cards: Cards) -> None:
        self._audited, self._queue, self._cards, self._turns = audited, queue, cards, Turns()
        self._stamps: object = None
        self._fault, self._taking_in = "", threading.Lock()

    def step(self, step: Step) -> Screen:
        fault = self._take_in()
        outcome = self._act(step)
        self._queue.follow()
        key = Key.read(step.key) if step.key else None
        stays = outcome.warning or step.mark or step.action in ("show", "undo")
        named = self._queue.find(key) if key and stays else None
        kept = named if named and not named.standing else None
        if key and step.action == "show" and not kept:
            outcome = Outcome(f"This is another card. {news(named) if named else GONE}", True)
        left, total = self._queue.left(step.selection)
        if named and named.is_mark and not step.selection.holds(named):  # Go to the card that was marked.
            own = (self._queue.find(one.key) for one in left if one.record.review == named.record.review)
            kept = next(own, None)
        question, company = self._next(Tab(step.moderator, step.page or step.moderator), left, kept)
        return Screen(
            card=self._cards.card(question) if question else None,
            decided=total - len(left),
            total=total,
            company=company,
            notice=f"{outcome.notice} {fault}".strip(),
            warning=outcome.warning,
            undo=outcome.undo,
            about=named.record.review if named and outcome.warning else None,
            choices=str(hash(self._queue.choices)),
        )

    def correct(self, step: Step) -> Outcome:
        """A step outside the queue, after which no card is due."""
        self._take_in()
        return self._act(step)

    def _take_in(self) -> str:
        """What was typed into files since they were last read. Returns why one could not be."""
        self._audited.check_store()
        with self._taking_in:
            if (stamps := output_stamps(self._queue.store)) != self._stamps:
                try:
                    self._audited.take_in()
                    self._fault = ""
                except StoreError:
                    raise
                except InputError as error:  # A slip in a sheet is no reason to stop those who work here.
                    self._fault = valid_text(str(error))
                self._stamps = stamps
            return self._fault

    def _act(self, step: Step) -> Outcome:
        if step.action == "show":
            return Outcome()
        key = Key.read(step.key)
        if step.action == "skip":
            self._turns.skip(step.moderator, key.question)
            return Outcome("Skipped.")
        if step.action == "undo":
            return undo(self._queue, key, step.moderator)
        said = step.moderator, step.action, step.note or None
        if step.mark:
            code = typed_code(self._queue.store, step.mark.code)
            return mark(self._queue, key.review, code, step.mark.seen, *said)
        return decide(self._queue, key, *said)

    def _next(
        self, tab: Tab, left: list[Question], kept: Question | None
    ) -> tuple[Question | None, list[str]]:
        """A card is read anew, and passed over if it has just been decided or erased."""
        if kept:
            return self._turns.take(tab, [kept])
        while True:
            chosen, company = self._turns.take(tab, left)
            question = chosen and self._queue.find(chosen.key)
            if chosen is None or (question and not question.standing):
                return question, company
            left = [one for one in left if one is not chosen]
