"""Reviews on their way into a store: which it knows, their readings, and their findings."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from mmreview.batch.audit.intake import Intake
from mmreview.checks.interface import Check, Finding, ListingFinding
from mmreview.checks.profile import Adjustment
from mmreview.checks.readings import Posting, Readings
from mmreview.checks.runner import Read, Runner, Versions
from mmreview.data.writing import batched
from mmreview.store import audits, readings, schema
from mmreview.store.audits import Basis, Place
from mmreview.store.database import Store
from mmreview.store.history import LATEST, StoredHistory, postings_of
from mmreview.store.recognising import Known, recognise
from mmreview.store.reviews import Content, keep_review

_ROWS_AT_ONCE = 5000


class Keeping:
    """``reviews`` has each row's number in the store, once it has one."""

    def __init__(self, store: Store, intake: Intake, known: Known | None = None) -> None:
        self._store, self._intake, self._revision = store, intake, audits.revision(store)
        self.reviews, self._edited = known or recognise(store, intake.marks, intake.times)

    def places(self) -> list[Place]:
        return [Place(review, number) for number, review in enumerate(self._numbers(), 1)]

    def unread(self, versions: Versions) -> list[bool]:
        """For each row, whether a check has to read it."""
        unread = []
        for some in batched(enumerate(self.reviews), _ROWS_AT_ONCE):
            kept = readings.recipes(self._store, [review for _, review in some if review])
            unread += [
                not review
                or any(
                    kept.get((review, name)) != self._recipe(place, one)
                    for name, one in versions.recipes.items()
                )
                for place, review in some
            ]
        return unread

    def keep(
        self,
        shown: Mapping[int, Content],
        read: Sequence[Mapping[str, Read]],
        versions: Versions,
        spared: set[int],
    ) -> None:
        """Some rows by their place, and what was read in each. The ``spared`` keep their content."""
        store = self._store
        with store.writing():
            self._recognise_posted([place for place in shown if not self.reviews[place]])
            for place, content in shown.items():
                if (number := self.reviews[place]) not in spared:
                    self.reviews[place] = keep_review(store, number, self._intake.marks[place], content)
            for name, recipe in versions.recipes.items():
                rows = [
                    (self.reviews[place] or 0, self._recipe(place, recipe), own[name])
                    for place, own in zip(shown, read, strict=True)
                ]
                readings.keep_readings(store, name, self._method(versions, name), rows)

    def judge(
        self,
        checks: Sequence[Check],
        versions: Versions,
        basis: Basis,
        spared: set[int],
        room: int | None,
        *,
        posted: bool = False,
    ) -> tuple[int, list[int]]:
        """The number of the finished audit, and the other stored reviews that have got a new flag.

        Args:
            spared: Rows that keep their findings, as the store's others do, but for a new flag.
            room: As in `History`, or None to leave the store's others out.
            posted: Whether they came from no export, and so are too few to judge a listing as a whole.
        """
        store, numbers, postings = self._store, self._numbers(), self._intake.postings
        audit = audits.begin(store, basis, [Place(one, 0) for one in numbers] if posted else self.places())
        edited = {old: numbers[place] for old, place in self._edited.items()}
        files = 1 + max((one.arrival for one in postings), default=0)
        current = {
            one: own.arrival / files for one, own in zip(numbers, postings, strict=True) if one not in spared
        }
        judged_items = {one.item for one in postings if not posted}
        judged_items -= {own.item for one, own in zip(numbers, postings, strict=True) if one in spared}
        judging = _Judging(store, numbers, postings if room is None else self._arrivals(), edited, spared)
        for check in checks:
            method, history = self._method(versions, check.name), None
            if room is not None and type(check).keys is not Check.keys:
                left = () if posted else readings.unfiled(store, check.name, method)
                readings.file_readings(store, check, [*numbers, *left])
            if room is not None:
                history = StoredHistory(store, check.name, audit, set(numbers), edited, room) or None
            judging.run(audit, check, method, history, basis.profile.adjustment(check.name), judged_items)
        audits.finish(store, audit, current, edited)
        return audit, sorted(judging.reopened)

    def _numbers(self) -> list[int]:
        return list(filter(None, self.reviews))

    def _recipe(self, place: int, recipe: str) -> str:
        return hashlib.sha256(recipe.encode() + self._intake.digests[place]).hexdigest()[:24]

    def _method(self, versions: Versions, check: str) -> str:
        return f"{self._intake.features} {versions.methods[check]}"

    def _recognise_posted(self, places: list[int]) -> None:
        """A server may have been sent one of these since the audit began."""
        if places and audits.revision(self._store) != self._revision:
            since = schema.reviews.c.arrival >= self._revision + 1
            found = recognise(
                self._store, self._intake.marks[places], self._intake.times[places], since
            ).reviews
            for place, number in zip(places, found, strict=True):
                if number and number not in self.reviews:
                    self.reviews[place] = number

    def _arrivals(self) -> list[Posting]:
        """The postings, with what the store knows of those that came before."""
        postings, edits = [], set(self._edited.values())
        for some in batched(enumerate(self._numbers()), _ROWS_AT_ONCE):
            stored = postings_of(self._store, [number for _, number in some])
            for place, number in some:
                own, (user, _, time, arrival, edit, _) = self._intake.postings[place], stored[number]
                if arrival == LATEST:
                    arrival, edit = LATEST + own.arrival, place in edits
                postings.append(Posting(own.user or user, own.item, own.time or time, arrival, edit))
        return postings


class _Judging:
    """Has each check judge an audit's rows, and the stored reviews that it recalls, which follow those."""

    def __init__(
        self,
        store: Store,
        numbers: list[int],
        postings: list[Posting],
        edited: Iterable[int],
        spared: set[int],
    ) -> None:
        self._store, self._numbers, self._postings = store, numbers, postings
        self._edited, self._spared = set(edited), spared
        self.reopened: set[int] = set()

    def run(
        self,
        audit: int,
        check: Check,
        method: str,
        history: StoredHistory | None,
        adjustment: Adjustment,
        items: set[str | None],
    ) -> None:
        """``items`` are the listings whose own findings count."""
        store, numbers, size = self._store, self._numbers, len(self._numbers)
        methods, faults = readings.outcomes(store, check.name, numbers)
        rows = [row for row, review in enumerate(numbers, 1) if review in methods]
        errors = {row: faults[review] for row, review in enumerate(numbers, 1) if review in faults}
        recalled: dict[int, Posting] = {}
        if history and rows:
            own = Readings(check.reading, self._postings, rows, partial(self._fetch, check, numbers))
            recalled = self._comparable(check, method, {*check.recall(own, history), *history.involved()})
        numbers, rows = [*numbers, *recalled], [*rows, *range(size + 1, size + len(recalled) + 1)]

        def counted(found: Iterable[Finding | ListingFinding]) -> Iterator[Finding | ListingFinding]:
            for one in found:
                if isinstance(one, ListingFinding):
                    yield from [one] if one.item in items else ()
                elif (review := numbers[one.row - 1]) not in recalled and review not in self._spared:
                    yield one
                elif self._is_new_flag(check, one, review, adjustment):
                    self.reopened.add(review)
                    yield one

        postings, fetch = [*self._postings, *recalled.values()], partial(self._fetch, check, numbers)
        found = Runner.judge(check, postings, rows, errors, fetch, len(recalled) if history else None)
        audits.add_findings(store, audit, check.name, counted(found), numbers, adjustment)

    def _fetch(self, check: Check, numbers: Sequence[int], rows: Sequence[int]) -> list[str]:
        return readings.fetch_readings(self._store, check.name, [numbers[row - 1] for row in rows])

    def _comparable(self, check: Check, method: str, wanted: set[int]) -> dict[int, Posting]:
        """Those that were read as the audit's own were, and as one another."""
        methods = readings.outcomes(self._store, check.name, sorted(wanted - set(self._numbers))).methods
        fullest = max(
            (methods[one] for one in sorted(methods)[::-1] if methods[one].startswith(method)),
            key=len,
            default=method,
        )
        numbers = sorted(one for one, own in methods.items() if fullest.startswith(own))
        stored = postings_of(self._store, numbers)
        return {
            one: stored[one]._replace(superseded=stored[one].superseded or one in self._edited)
            for one in numbers
        }

    def _is_new_flag(self, check: Check, finding: Finding, review: int, adjustment: Adjustment) -> bool:
        """Of a review that is not being judged, and only because of one that is."""
        involved = (self._numbers[row - 1] for row in finding.others if row <= len(self._numbers))
        return (
            audits.is_flag(finding, adjustment)
            and any(other not in self._spared for other in involved)
            and (review, finding.code) not in audits.flags_of(self._store, check.name, [review])
        )
