"""Read the store: each review's findings and decisions, and the one answer to whether it is reliable."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import select

from mmreview.checks.interface import THRESHOLD, Finding, ListingFinding
from mmreview.checks.profile import Profile
from mmreview.checks.results import ReviewResult, Scored, combine
from mmreview.data.writing import batched
from mmreview.store.audits import Basis, Place, bases
from mmreview.store.database import AT_ONCE, Store
from mmreview.store.decisions import ANY_CODE, UNFLAGGED, Decision, Subject, Verdict, standing
from mmreview.store.schema import audits, findings, listings, reviews

_CONFIRMED = "confirmed by a moderator"


@dataclass(frozen=True)
class Record:
    """One review.

    Attributes:
        review: Its number in the store. Its findings' ``others`` are such numbers too.
        bases: By check, what is behind its findings.
        decisions: Those that stand, also on what is no longer flagged.
    """

    review: int
    sampled: bool
    result: ReviewResult
    bases: Mapping[str, Basis]
    decisions: Mapping[Subject, Decision]

    def subjects(self, check: str | None = None) -> list[Subject]:
        """Its flags, or one check's."""
        return [subject_of(one) for one in self.result.flagged if check in (None, one.check)]

    def decision(self, subject: Subject) -> Decision | None:
        return self.decisions.get(subject) or self.decisions.get(Subject(subject.check_name, ANY_CODE))

    def verdict_on(self, subjects: Iterable[Subject]) -> Verdict | None:
        """``confirm`` if one of these flags is, and ``dismiss`` if all are.

        Without any, it is what was decided of the review as it is, or else of the flags that it had.
        """
        subjects = list(subjects) or ([UNFLAGGED] if UNFLAGGED in self.decisions else list(self.decisions))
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
        for found in (one for one in self.result.flagged if subject_of(one) == subject):
            basis = self.bases[found.check]
            grounds = {
                "score": found.score,
                "reason": found.reason,
                "version": basis.version,
                "models": basis.models.get(found.check),
                "threshold": basis.profile.adjustment(found.check).threshold,
            }
        return Decision(self.review, *subject, verdict, moderator, typed=typed, joint=joint, grounds=grounds)

    def doubt(self, check: str) -> float:
        """From 0 to 1, how far a check discredits the review. A moderator's word comes before its score.

        A photo at fault costs only itself, unless a moderator confirms the flag.
        """
        doubts = [0.0]
        for one in self.result.checks[check].findings if check in self.result.checks else ():
            if decided := self._deciding_on(one):
                doubts.append(float(decided.verdict == "confirm" and decided.subject != UNFLAGGED))
            elif not one.finding.photos:
                doubts.append(one.score)
        return max(doubts)

    @property
    def cause(self) -> str | None:
        """Why the review is not reliable, or None if it is."""
        worst = max(self.result.checks, key=self.doubt, default=None)
        if worst and self.doubt(worst) > THRESHOLD:
            return self.bases[worst].checks[worst].cause
        return _CONFIRMED if self._is_confirmed else None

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
        """Also in a flag that it no longer has, unless the whole review was dismissed since."""
        whole = self.decisions.get(UNFLAGGED)
        since = whole.time if whole and whole.verdict == "dismiss" else 0
        # A decision on any code stands only where there is none on the flag's own.
        exact = {subject.check_name for subject in self.decisions if subject.code != ANY_CODE}
        return self.verdict == "confirm" or any(
            one.verdict == "confirm"
            and one.time >= since
            and not (one.code == ANY_CODE and one.check_name in exact)
            for one in self.decisions.values()
        )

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
    """

    store: Store
    places: Sequence[Place]
    checks: Sequence[str] | None = None
    profile: Profile | None = None
    threshold: float = THRESHOLD

    def __len__(self) -> int:
        return len(self.places)

    def __iter__(self) -> Iterator[Record]:
        decided, listed, known = standing(self.store), self._listings(), bases(self.store)
        for some in batched(self.places, AT_ONCE):
            items, found = self._findings([place.review for place in some])
            for review, number, sampled, _ in some:
                if any(audit not in known for audit, _ in found[review].values()):  # It ended meanwhile.
                    known = bases(self.store)
                behind = {check: known[audit] for check, (audit, _) in found[review].items()}
                order = self.checks or sorted(behind, key=lambda name: list(behind[name].checks).index(name))
                own = {
                    name: [Finding(number, **one) for one in found[review][name][1]]
                    for name in order
                    if name in behind
                }
                moves = {name: (self.profile or behind[name].profile).adjustment(name) for name in own}
                item = items.get(review)
                result = combine(number, own, moves, listed.get(item), item, self.threshold)
                yield Record(review, sampled, result, behind, decided.get(review, {}))

    def decided(self) -> "Records":
        """Those that have a decision."""
        decided = standing(self.store)
        return replace(self, places=[place for place in self.places if place.review in decided])

    def _findings(self, numbers: list[int]) -> tuple[dict[int, str | None], dict[int, dict[str, tuple]]]:
        """By review: its item, and by check the audit and each finding's fields."""
        query = select(findings, reviews.c.item).join(audits).join(reviews).where(audits.c.finished)
        items, found = {}, defaultdict[int, dict[str, tuple]](dict)
        for review, check, code, audit, agree, conflict, details, item in self.store.select_among(
            query.order_by(findings.c.review, findings.c.check_name, findings.c.code),
            findings.c.review,
            numbers,
        ):
            fields = {
                name: tuple(one) if isinstance(one, list) else one for name, one in (details or {}).items()
            }
            items[review] = item
            found[review].setdefault(check, (audit, []))[1].append(
                {"agree": agree, "conflict": conflict, "code": code, **fields}
            )
        return items, found

    def _listings(self) -> dict[str | None, ListingFinding]:
        """Of several checks' findings on a listing, the strongest."""
        query = select(listings.c.item, listings.c.conflict, listings.c.reason).join(audits)
        if self.checks is not None:
            query = query.where(listings.c.check_name.in_(self.checks))
        rows = self.store.select(query.where(audits.c.finished).order_by(listings.c.conflict))
        return {row.item: ListingFinding(*row) for row in rows}


def subject_of(one: Scored) -> Subject:
    return Subject(one.check, one.finding.code)
