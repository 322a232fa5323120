"""Who is looking at which question, and who has skipped which."""

import itertools
import threading
import time
from typing import NamedTuple

from mmreview.moderation.questions import Question

_SECONDS_HELD = 90  # An open page asks every few seconds, and in the background once a minute.


class Tab(NamedTuple):
    moderator: str
    page: str


class Turns:
    """It may be used from many threads."""

    def __init__(self) -> None:
        self._held: dict[Tab, tuple[str, float]] = {}  # a question's name, and until when
        self._skipped: dict[tuple[str, str], int] = {}
        self._skips, self._lock = itertools.count(1), threading.Lock()

    def take(self, tab: Tab, offered: list[Question]) -> tuple[Question | None, list[str]]:
        """The question for this tab, and the moderators who have it open elsewhere.

        What others are looking at comes late, and what this moderator skipped comes last.
        """
        with self._lock:
            now = time.monotonic()
            self._held = {
                other: held for other, held in self._held.items() if held[1] > now and other.page != tab.page
            }
            taken = {name for name, _ in self._held.values()}
            question = min(
                offered,
                key=lambda one: (self._skipped.get((tab.moderator, one.name), 0), one.name in taken),
                default=None,
            )
            if question is None:
                return None, []
            others = {other.moderator for other, (name, _) in self._held.items() if name == question.name}
            self._held[tab] = question.name, now + _SECONDS_HELD
            return question, sorted(others)

    def skip(self, moderator: str, name: str) -> None:
        self._skipped[moderator, name] = next(self._skips)
