"""Have each check judge the reviews that were kept, with the stored ones that it recalls."""

from collections.abc import Callable, Sequence
from functools import partial

from mmreview.batch.audit.keeping import Keeping
from mmreview.checks.interface import Check, Finding, ListingFinding
from mmreview.checks.profile import Adjustment
from mmreview.checks.readings import Posting, Readings
from mmreview.checks.runner import Runner, Versions
from mmreview.store import audits, readings
from mmreview.store.audits import Basis
from mmreview.store.history import StoredHistory, postings_of


def judge(
    kept: Keeping,
    versions: Versions,
    basis: Basis,
    room: int | None,
    spared: set[int],
    read_again: Callable[[Check], None] | None = None,
) -> tuple[int, list[int]]:
    """The number of the finished audit, and the other stored reviews that have got a new flag.

    Args:
        room: As in `History`, or None to leave the store's others out.
        spared: Reviews that keep their findings, as the store's others do, but for what the others change.
        read_again: Makes in full the readings that a check doubts, if they are from a first pass.
    """
    judging = _Judging(kept, basis, room, spared)
    for check in kept.checks:
        method, adjustment = kept.method(versions, check), basis.profile.adjustment(check.name)
        if read_again and check.skims and judging.sift(check, method, adjustment.threshold):
            read_again(check)
        judging.run(check, method, adjustment)
    audits.finish(kept.store, judging.audit, set(judging.numbers) - spared, kept.edited)
    return judging.audit, sorted(judging.reopened)


class _Judging:
    """A check's rows are the audit's own ``numbers``, and after those the recalled ones."""

    def __init__(self, kept: Keeping, basis: Basis, room: int | None, spared: set[int]) -> None:
        self._kept, self._store, self._room, self._spared = kept, kept.store, room, spared
        places, self._stock = kept.places(), kept.intake.stock
        self.audit, self.numbers = audits.begin(kept.store, basis, places), [one.review for one in places]
        self.reopened: set[int] = set()
        postings = kept.postings() if room is None else postings_of(kept.store, self.numbers, self._stock)
        self._postings = [postings.pop(one)._replace(superseded=False) for one in self.numbers]
        self._earlier = postings  # The files' own earlier versions, which a history has too.
        # One posted review is too little to judge its listing by.
        self._items = {one.item for one in self._postings if not kept.posted}
        self._items -= {
            own.item for one, own in zip(self.numbers, self._postings, strict=True) if one in spared
        }

    def sift(self, check: Check, method: str, threshold: float) -> bool:
        """Have the check clear or doubt each reading of a first pass. Returns whether any is doubted."""
        judged = [one for one in self.numbers if one not in self._spared]
        stages, cleared = readings.stages(self._store, check.name, judged), readings.cleared(threshold)
        if {*stages.values()} <= {cleared, readings.DOUBTED}:
            return readings.DOUBTED in stages.values()
        found, numbers, _ = self._readings(check, method)
        doubted = {numbers[row - 1] for row in check.doubts(found, threshold)}.intersection(stages)
        sifted = {readings.DOUBTED: doubted, cleared: stages.keys() - doubted}
        readings.set_stages(self._store, check.name, sifted)
        return bool(doubted)

    def run(self, check: Check, method: str, adjustment: Adjustment) -> None:
        store, (read, numbers, errors) = self._store, self._readings(check, method)
        judged = set(self.numbers) - self._spared
        flags = audits.flags_of(store, check.name, [one for one in numbers if one not in judged])

        def counts(one: Finding | ListingFinding) -> bool:
            """A review that is not being judged gets or loses a flag only because of one that is."""
            if isinstance(one, ListingFinding):
                return one.item in self._items
            if (review := numbers[one.row - 1]) in judged:
                return True
            grounds = flags.get((review, one.code))
            if not audits.is_flag(one, adjustment):
                return bool(grounds and grounds <= judged)
            if new := grounds is None and any(numbers[row - 1] in judged for row in one.others):
                self.reopened.add(review)
            return new

        found = filter(counts, Runner.judge(check, read, errors))
        audits.add_findings(store, self.audit, check.name, found, numbers, adjustment)

    def _readings(self, check: Check, method: str) -> tuple[Readings, list[int], dict[int, tuple[str, ...]]]:
        """The check's readings with those that it recalls, each row's number in the store, and its errors."""
        methods, faults = readings.outcomes(self._store, check.name, self.numbers)
        rows = [row for row, review in enumerate(self.numbers, 1) if review in methods]
        errors = {row: faults[review] for row, review in enumerate(self.numbers, 1) if review in faults}
        recalled = self._recalled(check, method, rows)
        numbers, postings = [*self.numbers, *(recalled or ())], [*self._postings, *(recalled or {}).values()]
        rows += range(len(self.numbers) + 1, len(numbers) + 1)
        count, fetch = None if recalled is None else len(recalled), partial(self._fetch, check, numbers)
        return Readings(check.reading, postings, rows, fetch, count), numbers, errors

    def _recalled(self, check: Check, method: str, rows: list[int]) -> dict[int, Posting] | None:
        """None if there is no history. They were read as the audit's own were, and as one another."""
        store, edited, own = self._store, self._kept.edited, set(self.numbers)
        if self._room is None:
            read = readings.outcomes(store, check.name, sorted(self._earlier)).methods
            return {one: self._earlier[one] for one in sorted(read)} or None
        if type(check).keys is not Check.keys:
            left = () if self._kept.posted else readings.unfiled(store, check.name, method)
            readings.file_readings(store, check, [*filter(None, self._kept.reviews), *left])
        history = StoredHistory(store, check.name, self.audit, own, edited, self._room, self._stock)
        if not rows or not history:
            return None
        asking = Readings(check.reading, self._postings, rows, partial(self._fetch, check, self.numbers))
        wanted = {*check.recall(asking, history), *history.involved()} - own
        methods = readings.outcomes(store, check.name, sorted(wanted)).methods
        fuller = (methods[one] for one in sorted(methods, reverse=True) if methods[one].startswith(method))
        fullest = max(fuller, key=len, default=method)
        stored = postings_of(
            store, [one for one, own in methods.items() if fullest.startswith(own)], self._stock
        )
        return {
            one: stored[one]._replace(superseded=stored[one].superseded or one in edited)
            for one in sorted(stored)
        }

    def _fetch(self, check: Check, numbers: Sequence[int], rows: Sequence[int]) -> list[str]:
        return readings.fetch_readings(self._store, check.name, [numbers[row - 1] for row in rows])
