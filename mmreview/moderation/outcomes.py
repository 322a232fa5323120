"""Records as the arrays that estimates and adjustments are made from."""

import logging
from collections import Counter
from dataclasses import dataclass

import numpy as np

from mmreview.moderation.adjusting import Evidence
from mmreview.moderation.codes import is_shops_own
from mmreview.moderation.estimates import Conflicts, Estimate, Stratum, count_conflicts
from mmreview.store.audits import Basis, bases
from mmreview.store.records import Record, Records, subject_of

_MIN_ITEM_ROWS, _ITEM_DONE = 5, 0.9  # from which an item's rows were worked through for their item's sake
_OUTCOMES = {"confirm": 1.0, "dismiss": 0.0, None: np.nan}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tally:
    """Some rows, and how many of them were decided and confirmed."""

    rows: int
    decided: int
    confirmed: int


class Outcomes:
    """Arrays are ``(rows,)`` or ``(rows, checks)``. An outcome is 1 if confirmed, 0 if dismissed, or NaN.

    Args:
        one_export: Whether the rows are one export's, whose numbers then show any that were deleted.

    Attributes:
        bases: By check, what is behind its latest findings. ``latest`` is the latest of those.
        decisions: The number of rows that have any.
        joint: The number on which one word confirmed several checks' flags.
        marked: The number that are left out, as a mark had answered a flag before it was raised. They were
            picked for their answer, and a rule may have been trained on them.
    """

    def __init__(self, records: Records, *, one_export: bool) -> None:
        behind = bases(records.store, [place.review for place in records.places])
        self.bases: dict[str, Basis] = {}
        for basis in behind:
            self.bases |= {
                name: basis
                for name in basis.checks
                if name not in self.bases and name in (records.checks or [name])
            }
        self._behind, self.joint, self.marked = behind, 0, 0
        wholes, parts, items, draws, codes = [], [], [], [], []
        for record in records:
            if any(one.subject in record.subjects() for one in record.marks):
                self.marked += 1
                continue
            result = record.result
            wholes.append((_OUTCOMES[record.verdict], record.sampled, result.conflict))
            parts.append(np.array([self._part(record, name) for name in self.bases], float))
            items.append(result.item)
            draws.append(record.draw or 0)
            codes.append(record.subjects())
            self.joint += any(one and one.joint for one in map(record.decision, record.subjects()))
        self.outcomes, sampled, self._conflicts = np.reshape(wholes, (-1, 3)).T
        each = np.reshape(parts, (len(parts), len(self.bases), 4))
        self._own_outcomes, self._default_scores = each[..., 0], each[..., 1]
        self._flags, self._speaks = each[..., 2] == 1, each[..., 3] == 1
        self.flagged = self._flags.any(axis=1)
        self.sampled = (sampled == 1) & ~self.flagged
        self.decisions = int((~np.isnan(self.outcomes) | ~np.isnan(self._own_outcomes).all(axis=1)).sum())
        by_code = [[code in own for own in codes] for code in sorted(set().union(*codes))]
        self._traits = np.column_stack([self._speaks, self._in_finished_item(items), *by_code])
        self._draws = np.array(draws)
        last = max((place.number for place in records.places if one_export), default=0)
        self._deleted = max(0, last - len(records))
        if self._deleted:
            _log.warning("%d of the audit's rows were deleted, and are taken as not flagged.", self._deleted)

    @property
    def latest(self) -> Basis:
        return self._behind[0]

    def tally(self, some: np.ndarray) -> Tally:
        return _tally(self.outcomes[some])

    def among(self, some: np.ndarray, offered: np.ndarray | None = None) -> Conflicts:
        within = None if offered is None else offered[some]
        return count_conflicts(self.outcomes[some], self._conflicts[some], self._traits[some], within)

    def of_check(self, name: str) -> tuple[Tally, Estimate]:
        """Its flags, and the share of them that is right."""
        check = list(self.bases).index(name)
        own = self._flags[:, check]
        outcomes = self._own_outcomes[own, check]
        return _tally(outcomes), count_conflicts(outcomes, self._conflicts[own], self._traits[own]).share()

    def unflagged(self) -> Conflicts:
        """Each sample speaks only for the rows that it was drawn from."""
        parts = (self._unflagged(~self.flagged & (self._draws == draw)) for draw in np.unique(self._draws))
        return sum(parts, Conflicts([]))

    def _unflagged(self, rest: np.ndarray) -> Conflicts:
        """Rows that someone picked out say nothing of the others, so they count only if they are most."""
        decided = ~np.isnan(self.outcomes)
        if 2 * (rest & decided & ~self.sampled).sum() > rest.sum():
            conflicts = self.among(rest & decided)
            if unseen := int((rest & ~decided).sum()) + self._deleted:
                conflicts += Conflicts([Stratum(unseen, 0, conflicts.share().estimate)])
            return conflicts
        conflicts = self.among(rest, self.sampled)
        if not self._deleted:
            return conflicts
        # The sample was drawn from the deleted rows too.
        strata = conflicts.strata or [Stratum(1, 0, None)]
        scale = (conflicts.rows + self._deleted) / Conflicts(strata).rows
        return Conflicts([Stratum(round(one.rows * scale), one.decisions, one.rate) for one in strata])

    def evidence(self, name: str) -> Evidence:
        check = list(self.bases).index(name)
        scores, offered = self._default_scores[:, check], self.flagged | self.sampled
        own = self._speaks[:, check] & ~np.isnan(scores)
        current = self.bases[name].profile.adjustment(name)
        return Evidence(scores[own], self._own_outcomes[own, check], offered[own], current)

    def _part(self, record: Record, name: str) -> tuple[float, float, bool, bool]:
        """A check's outcome and its score before any profile, whether it flags, and whether it speaks.

        It speaks for the reviews that it flags, and for unflagged ones to which it came nearest. A score
        from other models than its latest is NaN. So is that of a shop's own rule, whose faults are not the
        check's.
        """
        result = record.result
        if name not in result.checks:
            return np.nan, np.nan, False, False
        flags = name in result.flags
        speaks = flags or (not result.flagged and name == result.nearest)
        verdict = record.verdict_of(name) if flags else record.verdict if speaks else None
        ours, theirs = self.bases[name].models.get(name, {}), record.bases[name].models.get(name, {})
        same = all(theirs.get(role, weights) == weights for role, weights in ours.items())
        found = result.checks[name].findings[0]
        score = found.finding.conflict if same and not is_shops_own(subject_of(found)) else np.nan
        return _OUTCOMES[verdict], score, flags, speaks

    def _in_finished_item(self, items: list[str | None]) -> np.ndarray:
        queue = np.flatnonzero(self.flagged | self.sampled)
        offered = Counter(items[row] for row in queue)
        decided = Counter(items[row] for row in queue if not np.isnan(self.outcomes[row]))
        finished = {
            item
            for item, count in decided.items()
            if item is not None and count >= max(_MIN_ITEM_ROWS, _ITEM_DONE * offered[item])
        }
        return np.array([item in finished for item in items], bool)


def _tally(outcomes: np.ndarray) -> Tally:
    return Tally(len(outcomes), int((~np.isnan(outcomes)).sum()), int(np.nansum(outcomes)))
