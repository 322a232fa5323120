"""Read the store: each review's findings and decisions, and the one answer to whether it is reliable."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import select

from mmreview.checks.interface import THRESHOLD, Finding, ListingFinding, Wording
from mmreview.checks.policy import Action
from mmreview.checks.profile import Profile
from mmreview.checks.results import ReviewResult, Scored, combine
from mmreview.data.writing import batched
from mmreview.store.audits import Basis, Place, bases, bases_by_number
from mmreview.store.database import AT_ONCE, Store
from mmreview.store.decisions import ANY_CODE, UNFLAGGED, Decision, Subject, Verdict, standing
from mmreview.store.identity import item_key
from mmreview.store.schema import audits, findings, listings, reviews

_CONFIRMED = "confirmed by a moderator"


@dataclass(frozen=True)
class Record:
    """One review.

    Attributes:
        review: Its number in the store. Its findings' ``others`` are such numbers too.
        draw: The audit whose sample it could fall into, if any, and ``sampled`` whether it did.
        bases: By check, what is behind its findings.
        decisions: Those that stand, also on what is no longer flagged.
        actions: What `actions` gives, if there is a decision.
    """

    review: int
    draw: int | None
    sampled: bool
    result: ReviewResult
    bases: Mapping[str, Basis]
    decisions: Mapping[Subject, Decision]
    actions: Mapping[Subject, Action]

    @property
    def marks(self) -> list[Decision]:
        return [one for one in self.decisions.values() if one.is_mark]

    @property
    def _verdicts(self) -> dict[Subject, Decision]:
        """Its decisions without the marks, each of which bears only on its own code."""
        return {subject: one for subject, one in self.decisions.items() if not one.is_mark}

    def condemns(self, decision: Decision) -> bool:
        """Whether it confirms anything but a code that the shop has made a note, or nothing."""
        return decision.verdict == "confirm" and self.actions.get(decision.subject, "flag") == "flag"

    def subjects(self, check: str | None = None) -> list[Subject]:
        """Its flags, or one check's."""
        return [subject_of(one) for one in self.result.flagged if check in (None, one.check)]

    def decision(self, subject: Subject) -> Decision | None:
        """One on that very flag comes first."""
        covering = (one for other, one in self._verdicts.items() if subject.overlaps(other))
        return self.decisions.get(subject) or next(covering, None)

    def verdict_on(self, subjects: Iterable[Subject]) -> Verdict | None:
        """``confirm`` if one of these flags is, and ``dismiss`` if all are.

        Without any, it is what was decided of the review as it is, or else of the flags that it had.
        """
        subjects = list(subjects) or ([UNFLAGGED] if UNFLAGGED in self.decisions else list(self._verdicts))
        verdicts = {one.verdict if (one := self.decision(subject)) else None for subject in subjects}
        return "confirm" if "confirm" in verdicts else "dismiss" if verdicts == {"dismiss"} else None

    @property
    def verdict(self) -> Verdict | None:
        return self.verdict_on(self.subjects())

    def verdict_of(self, check: str) -> Verdict | None:
        """On one check's flags. One word that confirmed several checks' says nothing of each."""
        own = self.subjects(check)
        joint = any(one.joint for one in map(self.decision, own) if one)
        return self.verdict_on(own) if own and not joint else None

    def deciding(
        self, subject: Subject, verdict: Verdict, moderator: str, *, typed: bool = False, joint: bool = False
    ) -> Decision:
        """A new decision, with what it rests on."""
        grounds: dict[str, object] | None = None
        for found in (one for one in self.result.flagged + self.result.notes if subject_of(one) == subject):
            basis = self.bases[found.check]
            grounds = {
                "score": found.score,
                "reason": found.reason,
                "others": list(found.finding.others),
                "version": basis.version,
                "models": basis.models.get(found.check),
                "threshold": basis.profile.adjustment(found.check).threshold,
            }
        return Decision(self.review, *subject, verdict, moderator, typed=typed, joint=joint, grounds=grounds)

    def doubt(self, check: str) -> float:
        """From 0 to 1, how far a check discredits the review. A moderator's word comes before its score.

        A photo at fault costs only itself, unless a moderator confirms the flag.
        """
        found = self.result.checks[check].findings if check in self.result.checks else ()
        return max(map(self._doubt_from, found), default=0.0)

    @property
    def cause(self) -> str | None:
        """Why the review is not reliable, or None if it is."""
        found = (one for check in self.result.checks.values() for one in check.findings)
        if (worst := max(found, key=self._doubt_from, default=None)) and self._doubt_from(worst) > THRESHOLD:
            return self.bases[worst.check].checks[worst.check].of(worst.finding.code).cause
        marked = (one.code for one in self.marks if self.condemns(one))
        return next(marked, _CONFIRMED) if self._is_confirmed else None

    @property
    def reliability(self) -> float:
        """From 0 to 1, the belief that none of the checks' doubts is right."""
        return 0.0 if self._is_confirmed else math.prod(1 - self.doubt(name) for name in self.result.checks)

    @property
    def wrong_photos(self) -> set[int]:
        """The positions of the photos in its flags that are not dismissed."""
        open_flags = [one for one in self.result.flagged if self.verdict_on([subject_of(one)]) != "dismiss"]
        return {photo for one in open_flags for photo in one.finding.photos}

    @property
    def _is_confirmed(self) -> bool:
        """Also in a mark, or in a flag that it no longer has, unless the whole review was dismissed since."""
        whole = self.decisions.get(UNFLAGGED)
        since = whole.time if whole and whole.verdict == "dismiss" else 0
        # A decision on any code stands only where there is none on the flag's own.
        exact = {subject.check_name for subject in self._verdicts if subject.code != ANY_CODE}
        return any(
            one.is_mark
            or self.verdict == "confirm"
            or (one.time >= since and not (one.code == ANY_CODE and one.check_name in exact))
            for one in filter(self.condemns, self.decisions.values())
        )

    def _doubt_from(self, one: Scored) -> float:
        if decided := self._deciding_on(one):
            return float(self.condemns(decided) and decided.subject != UNFLAGGED)
        return 0.0 if one.finding.photos else one.score

    def _deciding_on(self, one: Scored) -> Decision | None:
        """What was decided of a review without flags covers all of it, until it has one."""
        whole = None if self.result.flagged else self.decisions.get(UNFLAGGED)
        return whole or self.decision(subject_of(one))


@dataclass(frozen=True)
class Records:
    """The records of some reviews, in order. Each pass over them reads the store anew.

    Attributes:
        checks: Those to read, or None for all that have findings.
        profile: It moves the scores, in place of the profile that each was found with.
        threshold: The score above which a finding is a flag.
        wording: By check. What its codes make comes before what the store's audits say.
    """

    store: Store
    places: Sequence[Place]
    checks: Sequence[str] | None = None
    profile: Profile | None = None
    threshold: float = THRESHOLD
    wording: Mapping[str, Wording] | None = None

    def __len__(self) -> int:
        return len(self.places)

    def __iter__(self) -> Iterator[Record]:
        known: dict[int, Basis] = {}
        for some in batched(self.places, AT_ONCE):
            numbers = [place.review for place in some]
            query = select(reviews.c.id, reviews.c.item, reviews.c.draw, reviews.c.sampled)
            rows = {row.id: row for row in self.store.select_among(query, reviews.c.id, numbers)}
            found, listed = self._findings(numbers), self._listings({row.item for row in rows.values()})
            decided = standing(self.store, numbers)
            acting = actions(self.store, self.wording) if decided else {}
            used = {basis for own in found.values() for basis, _ in own.values()}
            known |= bases_by_number(self.store, used - known.keys())
            for review, number in (place for place in some if place.review in rows):  # or else erased
                behind = {check: known[basis] for check, (basis, _) in found[review].items()}
                order = self.checks or sorted(behind, key=lambda name: list(behind[name].checks).index(name))
                own = {
                    name: [Finding(number, **one) for one in found[review][name][1]]
                    for name in order
                    if name in behind
                }
                moves = {name: (self.profile or behind[name].profile).adjustment(name) for name in own}
                _, item, draw, sampled = rows[review]
                result = combine(number, own, moves, listed.get(item), item, self.threshold)
                yield Record(review, draw, sampled, result, behind, decided.get(review, {}), acting)

    def decided(self) -> "Records":
        """Those that have a decision."""
        decided = standing(self.store)
        return replace(self, places=[place for place in self.places if place.review in decided])

    def _findings(self, numbers: list[int]) -> dict[int, dict[str, tuple[int, list[dict[str, Any]]]]]:
        """By review and check: the number of its latest basis, and each finding's fields."""
        query = select(findings, audits.c.basis, audits.c.finished).join(audits)
        found = defaultdict[int, dict[str, tuple[int, list[dict[str, Any]]]]](dict)
        rows = self.store.select_among(query, findings.c.review, numbers)
        for row in sorted((row for row in rows if row.finished), key=lambda row: (-row.audit, row.code)):
            details = {name: _frozen(one) for name, one in (row.details or {}).items()}
            found[row.review].setdefault(row.check_name, (row.basis, []))[1].append(
                {"agree": row.agree, "conflict": row.conflict, "code": row.code, "noted": row.noted} | details
            )
        return found

    def _listings(self, items: set[str | None]) -> dict[str | None, ListingFinding]:
        """Of several checks' findings on a listing, the strongest."""
        named = {item_key(item): item for item in items if item is not None}
        query = select(listings, audits.c.finished).join(audits).order_by(listings.c.conflict)
        return {
            named[row.item_key]: ListingFinding(named[row.item_key], row.conflict, row.reason)
            for row in self.store.select_among(query, listings.c.item_key, list(named))
            if row.finished and (self.checks is None or row.check_name in self.checks)
        }


def actions(store: Store, given: Mapping[str, Wording] | None = None) -> dict[Subject, Action]:
    """What each code makes, as ``given`` or else by the latest audit that knew it."""
    return {
        Subject(check, name): code.action
        for checks in (*(basis.checks for basis in reversed(bases(store))), given or {})
        for check, wording in checks.items()
        for name, code in wording.codes.items()
    }


def _frozen(value: object) -> object:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def subject_of(one: Scored) -> Subject:
    return Subject(one.check, one.finding.code)
