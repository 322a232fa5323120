"""An entry of the record as people read it, on a page or in an export."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, Self

import msgspec

from mmreview.checks.interface import valid_text
from mmreview.store.decisions import ANY_CODE, Decision, Subject


@dataclass(frozen=True)
class _Grounds:
    score: float | None = None
    reason: str | None = None
    version: str | None = None
    models: dict[str, str] | None = None


@dataclass(frozen=True)
class Entry:
    """The score, the reason and the models are those of the time. A review without flags has none.

    A ``mark`` says whether the code in ``flag`` holds, where that was no flag.
    """

    time: str
    moderator: str
    typed: bool
    decision: Literal["confirm", "dismiss", "undo"]
    mark: bool
    corrects: bool
    note: str | None
    flag: str | None
    score: float | None
    reason: str | None
    models_version: str | None

    @classmethod
    def of(cls, entry: Decision) -> Self:
        grounds = msgspec.convert(entry.grounds or {}, _Grounds)
        return cls(
            time=f"{datetime.fromtimestamp(entry.time, UTC):%Y-%m-%dT%H:%M:%SZ}",
            moderator=entry.moderator,
            typed=entry.typed,
            decision=entry.verdict or "undo",
            mark=entry.is_mark,
            corrects=entry.corrects,
            note=entry.note,
            flag=flag_code(entry.subject) or None,
            score=grounds.score or None,
            reason=grounds.reason and valid_text(grounds.reason),
            models_version=models_version([(grounds.version, grounds.models or {})]),
        )


def flag_code(subject: Subject) -> str:
    """As in ``reuse:copied-text``."""
    return ":".join(part for part in subject if part not in ("", ANY_CODE))


def marked_as(mark: Decision) -> str:
    """As in ``price`` or ``not price``."""
    return f"not {mark.code}" if mark.verdict == "dismiss" else mark.code


def models_version(behind: Iterable[tuple[str | None, Mapping]]) -> str | None:
    """From versions of mmreview, each with its models' weights by role."""
    behind = list(behind)
    versions = {f"mmreview {version}" for version, _ in behind if version}
    weights = {f"{role} {one}" for _, models in behind for role, one in models.items()}
    return ", ".join([*sorted(versions), *sorted(weights)]) or None
