"""From the checks' findings on a review to its one status, score and reason."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mmreview.checks.interface import THRESHOLD, Finding, ListingFinding
from mmreview.checks.profile import Adjustment

DECIMALS = 6
_UNMOVED = Adjustment()


@dataclass(frozen=True)
class Scored:
    """A check's finding, and its ``score``: the conflict as a profile moves it."""

    check: str
    finding: Finding
    score: float
    flagged: bool

    @property
    def reason(self) -> str:
        if self.finding.reason:
            return self.finding.reason
        if self.finding.noted:
            return f"The {self.check} check notes it."
        if self.finding.conflict > THRESHOLD:
            return f"The {self.check} check flags it."
        return f"The {self.check} check has only a faint doubt, which its lowered threshold flags."


@dataclass(frozen=True)
class CheckResult:
    """One check's answer, from its ``findings``, of which the strongest comes first."""

    findings: Sequence[Scored]

    @property
    def finding(self) -> Finding:
        return self.findings[0].finding

    @property
    def conflict(self) -> float:
        return self.findings[0].score

    @property
    def status(self) -> str:
        # An unreadable part hides no conflict among the others, but nor can the review be called consistent.
        if self.findings[0].flagged:
            return "conflictive"
        if any(one.finding.errors for one in self.findings):
            return "error"
        return "consistent" if self.finding.tells else "unverified"


@dataclass(frozen=True)
class ReviewResult:
    """All the checks' answer for one review.

    Attributes:
        status: ``conflictive``, ``error``, ``consistent`` or ``unverified``: the first that a check has.
        conflict: The largest among the checks. The review is conflictive if this is above one half.
        flagged: The findings that are flags, strongest first.
        error: Why parts of it could not be used.
        listing: What was found of its listing, ``item``, as a whole.
    """

    row: int
    status: str
    conflict: float
    flagged: list[Scored]
    error: str | None
    checks: dict[str, CheckResult]
    listing: ListingFinding | None = None
    item: str | None = None

    @property
    def flags(self) -> list[str]:
        """The checks that flag it, strongest first."""
        return list(dict.fromkeys(one.check for one in self.flagged))

    @property
    def reasons(self) -> list[str]:
        return list(dict.fromkeys(one.reason for one in self.flagged))

    @property
    def reason(self) -> str | None:
        return " ".join(self.reasons) or None

    @property
    def notes(self) -> list[Scored]:
        """The findings whose codes hold, but are no flags."""
        every = (one for check in self.checks.values() for one in check.findings if one.finding.noted)
        return sorted(every, key=lambda one: one.finding.code)

    def codes(self, check: str) -> list[str]:
        """All that hold for one check: its flags', strongest first, then its notes'."""
        return [one.finding.code for one in (*self.flagged, *self.notes) if one.check == check]

    @property
    def nearest(self) -> str:
        """The check with the largest conflict."""
        return max(self.checks, key=lambda name: self.checks[name].conflict)

    @property
    def suspect_photos(self) -> set[int]:
        return {photo for one in self.flagged for photo in one.finding.photos}

    @property
    def fitting_photos(self) -> set[int]:
        return {photo for check in self.checks.values() for photo in check.finding.fitting_photos}


def recentred(conflict: float, threshold: float) -> float:
    """The conflict with its odds scaled so that ``threshold`` falls on one half. Order is kept."""
    above, below = conflict * (1 - threshold), (1 - conflict) * threshold
    return above / (above + below) if above + below else THRESHOLD


def score_of(finding: Finding, adjustment: Adjustment) -> float:
    return round(adjustment(float(finding.conflict)), DECIMALS)


def combine(
    row: int,
    findings: Mapping[str, Sequence[Finding]],
    adjustments: Mapping[str, Adjustment],
    listing: ListingFinding | None = None,
    item: str | None = None,
    threshold: float = THRESHOLD,
) -> ReviewResult:
    """``findings`` and ``adjustments`` are by check. Each check has at least one finding."""
    checks = {}
    for name, found in findings.items():
        moved = adjustments.get(name, _UNMOVED)
        scores = [(one, score_of(one, moved)) for one in found]
        scored = [Scored(name, one, score, score > threshold) for one, score in scores]
        checks[name] = CheckResult(sorted(scored, key=_strongest_first))
    every = [one for check in checks.values() for one in check.findings]
    statuses = {check.status for check in checks.values()}
    return ReviewResult(
        row=row,
        status=next((one for one in ("conflictive", "error", "consistent") if one in statuses), "unverified"),
        conflict=max((one.score for one in every), default=0.0),
        flagged=sorted((one for one in every if one.flagged), key=_strongest_first),
        # Several checks meet the same broken photo.
        error="; ".join(dict.fromkeys(error for one in every for error in one.finding.errors)) or None,
        checks=checks,
        listing=listing,
        item=item,
    )


def _strongest_first(one: Scored) -> tuple[float, bool]:
    return -one.score, one.finding.noted
