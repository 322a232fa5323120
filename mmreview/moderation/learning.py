"""Learn from moderators' decisions: how right the audit is, and a profile that fits it to the platform."""

import os
from dataclasses import dataclass

from mmreview.batch.audit.opening import open_audited
from mmreview.batch.summary import plural
from mmreview.checks.interface import THRESHOLD
from mmreview.checks.profile import Adjustment, Profile
from mmreview.data.tables import Source
from mmreview.data.writing import check_writable
from mmreview.model.errors import InputError
from mmreview.moderation.adjusting import adjust
from mmreview.moderation.estimates import Estimate, share_missed
from mmreview.moderation.outcomes import Outcomes, Tally
from mmreview.store.audits import bases
from mmreview.store.database import StorePath
from mmreview.store.outputs import outputs_of

# The widths of the intervals that there are enough decisions for, and the rates to expect before any.
_PRECISION_WIDTH, _LIKELY_PRECISION = 0.25, 0.7
_UNFLAGGED_WIDTH, _LIKELY_UNFLAGGED = 0.08, 0.03


@dataclass(frozen=True)
class CheckPrecision:
    """One check's flags."""

    flags: Tally
    precision: Estimate


@dataclass(frozen=True)
class Needed:
    """About how many more decisions on random flags, and on the sample, would give useful intervals."""

    flags: int
    sample: int


@dataclass(frozen=True)
class Learnt:
    """The result of ``learn``. It prints as the command's summary.

    Attributes:
        precision: The share of the flags that are real conflicts.
        prevalence: The share of all rows that are.
        missed: The share of the real conflicts that are not flagged.
        checks: Each check's own precision.
        flags, sample: The flagged rows, and the random sample of the others.
        unflagged: The number of those others.
        passed_over: The number of flags in a stretch, such as the mildest, in which none was decided.
        joint: The number of rows on which one word confirmed several checks' flags. They count for none of
            those checks.
        marked: The number of flagged rows that are left out, as they had been marked with the flag's code.
    """

    precision: Estimate
    prevalence: Estimate
    missed: Estimate
    checks: dict[str, CheckPrecision]
    flags: Tally
    sample: Tally
    unflagged: int
    passed_over: int
    joint: int
    marked: int
    needed: Needed
    profile: Profile

    def __str__(self) -> str:
        lines = [
            f"Decided: {self.flags.decided:,} of {plural(self.flags.rows, 'flag')}, and "
            f"{self.sample.decided:,} of {plural(self.sample.rows, 'sampled row')}. Intervals are 95%.",
            "",
            f"Precision   {self.precision!s:27} flags that are real conflicts",
        ]
        for name, check in self.checks.items():
            counts = f"{check.flags.confirmed:,} confirmed of {check.flags.decided:,} decided"
            lines += [f"  {name:9} {check.precision!s:27} {counts if check.flags.rows else 'no flags'}"]
        lines += [
            f"Prevalence  {self.prevalence!s:27} reviews that have a conflict",
            f"Missed      {self.missed!s:27} conflicts that are not flagged",
            "",
        ]
        lines += [f"{name}: {_in_words(one)}." for name, one in self.profile.checks.items()] or [
            "The decisions support no change to the thresholds or the ranking."
        ]
        advice = self._advice()
        return "\n".join(lines + [""] * bool(advice) + advice)

    def _advice(self) -> list[str]:
        lines = []
        if self.passed_over and self.flags.decided:
            lines += [
                f"Nothing like {self.passed_over:,} of the flags was decided, so any share of those may be "
                "wrong. Decide some in random order."
            ]
        if self.joint:
            lines += [
                f"One word confirmed several checks' flags on {plural(self.joint, 'row')}, which count for "
                "no single check. Type into a column for each, such as stars_decision."
            ]
        if self.marked:
            lines += [f"Left out: {plural(self.marked, 'row')} that had been marked before being flagged."]
        left = self.flags.rows - self.flags.decided
        if self.needed.flags:
            lines += [
                f"Precision needs about {self.needed.flags:,} more decisions on flags, in random order."
            ]
            lines[-1] += f" There are {left:,} left." * (left < self.needed.flags)
        if self.needed.sample:
            lines += [f"Prevalence and misses need about {self.needed.sample:,} more on the sample."]
            if self.unflagged < (size := self.sample.decided + self.needed.sample):
                lines[-1] += f" There are only {plural(self.unflagged, 'unflagged row')}."
            elif self.sample.rows < size:
                lines[-1] += f" Audit with --sample {size}."
        return lines


def learn(
    source: "Source | None" = None,
    output: str | os.PathLike[str] | None = None,
    *,
    store: StorePath | None = None,
    encoding: str | None = None,
) -> Learnt:
    """Estimate an audit's precision and what it missed, and make a profile that fits the checks to that.

    Args:
        source: An audit's output, whose column ``decision`` holds ``confirm``, ``dismiss`` or nothing. The
            decisions in its store are added. Without one, it is all the reviews in ``store``.
        output: Where to save the profile.
        store: The store, if it is not the one that ``source`` knows.
        encoding: A text file's encoding, if a spreadsheet changed it from UTF-8.
    """
    with open_audited(source, store, encoding) as audited:
        if output is not None:
            for taken in (audited.path, audited.store.path, *outputs_of(audited.store)):
                check_writable(output, source=taken if taken and taken.exists() else None)
        if source is None and not bases(audited.store):
            raise InputError(f"{audited.name} holds no audit; `mmreview audit --store` adds one")
        rows = Outcomes(audited.records(), one_export=source is not None)
    flagged, unflagged = rows.among(rows.flagged), rows.unflagged()
    needed = Needed(
        flagged.decisions_needed(_PRECISION_WIDTH, _LIKELY_PRECISION),
        unflagged.decisions_needed(_UNFLAGGED_WIDTH, _LIKELY_UNFLAGGED),
    )
    if not rows.decisions:
        raise InputError(
            f"{audited.name} has no decisions, and needs about {needed.flags + needed.sample}: run "
            "`mmreview moderate` on it, or write confirm or dismiss in the output's column decision"
        )
    learnt = Learnt(
        precision=flagged.share(),
        prevalence=(flagged + unflagged).share(),
        missed=share_missed(flagged, unflagged),
        checks={name: CheckPrecision(*rows.of_check(name)) for name in rows.bases},
        flags=rows.tally(rows.flagged),
        sample=rows.tally(rows.sampled),
        unflagged=unflagged.rows,
        passed_over=sum(stratum.rows for stratum in flagged.strata if not stratum.decisions),
        joint=rows.joint,
        marked=rows.marked,
        needed=needed,
        profile=_profile(rows),
    )
    if output is not None:
        learnt.profile.save(output)
    return learnt


def _profile(rows: Outcomes) -> Profile:
    """It starts from the audit's own, whose part for a check that did not run is kept as it is."""
    latest = rows.latest
    moves = latest.profile.checks | adjust({name: rows.evidence(name) for name in rows.bases})
    models = latest.profile.models | {
        name: one.models[name] for name, one in rows.bases.items() if one.models
    }
    moved = {name: one for name, one in moves.items() if one != Adjustment()}
    return Profile(moved, latest.scale, rows.decisions, {name: one for name, one in models.items() if one})


def _in_words(adjustment: Adjustment) -> str:
    parts = []
    if adjustment.threshold != THRESHOLD:
        parts += [f"flags above {adjustment.threshold} in place of {THRESHOLD}"]
    if adjustment.slope != 1:
        parts += [f"its flags rank lower (log odds times {adjustment.slope:g})"]
    return ", and ".join(parts)
