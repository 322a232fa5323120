"""A policy's regular expressions, none of which can take more than its share of memory or time."""

import math
import time
import unicodedata
from collections.abc import Sequence

import regex

from mmreview.checks.interface import WORDS, Finding, Review
from mmreview.checks.wording import quoted
from mmreview.model.errors import InputError

_MAX_CHARACTERS = 5000
_MAX_EXPANDED = 500_000  # characters, when its repeats are written out, as compiling does
# A search earns about the time that encoding its text takes.
_SECONDS_A_SEARCH, _SECONDS_A_CHARACTER, _SECONDS_SAVED = 0.001, 0.00002, 1.0
_REPEAT = regex.compile(r"(\)\s*|\n\s*)?(?:\+|\{([\d\s]+))")
_INNERMOST = regex.compile(r"(?<!\\)\(((?:\\.|\[[^][()]*\]|[^][()\\\n])*)\)\+")


class Pattern:
    """It ignores case and how accents are stored. Each search earns it time, of which some is saved up."""

    def __init__(self, code: str, source: str) -> None:
        self.code, self._source, self._seconds = code, source, _SECONDS_SAVED
        shown = quoted(source, 60)
        if len(source) > _MAX_CHARACTERS or _expanded(source) > _MAX_EXPANDED:
            raise InputError(f"{shown} is too long, or repeats too much; split it into simpler patterns")
        try:
            self._compiled = regex.compile(_composed(source), regex.IGNORECASE | regex.FULLCASE)
        except Exception as error:  # Besides its own, the library lets several of Python's through.
            raise InputError(f"{shown} is no regular expression ({error})") from None
        if any(one and not one[0] for one in map(self._search, ("", "a 1"))):
            raise InputError(f"{shown} matches an empty text; make it need at least one character")

    def finding(self, review: Review) -> Finding | None:
        """From the first of its boxes, or of the platform's notices on it, that matches."""
        for text in filter(None, (*(getattr(review, name) for name in WORDS), *review.notices)):
            if match := self._search(_composed(text)):
                quote = match[0].strip()[:200] or text[:200]
                reason = f"The words match the shop's pattern for {self.code}: {quoted(quote)}"
                return Finding(0, conflict=1.0, reason=reason, code=self.code, quote=quote)
        return None

    def _search(self, text: str) -> regex.Match[str] | None:
        earned = _SECONDS_A_SEARCH + _SECONDS_A_CHARACTER * len(text)
        allowed, start = min(_SECONDS_SAVED, self._seconds + earned), time.thread_time()
        try:
            return self._compiled.search(text, timeout=allowed)
        except (TimeoutError, MemoryError):
            raise InputError(f"{quoted(self._source, 60)} takes too long; simplify it") from None
        finally:
            self._seconds = max(0.0, allowed - (time.thread_time() - start))


def read_patterns(reviews: Sequence[Review], patterns: Sequence[Pattern]) -> list[list[Finding]]:
    """A pattern that runs out of time gives a finding with only an error."""

    def found(pattern: Pattern, review: Review) -> Finding | None:
        try:
            return pattern.finding(review)
        except InputError as error:
            return Finding(0, errors=(f"patterns.{pattern.code}: {error}",))

    return [[one for pattern in patterns if (one := found(pattern, review))] for review in reviews]


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _expanded(source: str) -> int:
    """At most: as if every repeated group were inside the next, but for the usual ones that hold no other."""
    source = _INNERMOST.sub(r"\1\1", source)
    repeats = [(group, int("".join(least.split())[:9] or 1) + 1) for group, least in _REPEAT.findall(source)]
    inner = len(source) + sum(times for group, times in repeats if not group)
    return inner * math.prod(times for group, times in repeats if group)
