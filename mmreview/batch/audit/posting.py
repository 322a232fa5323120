"""Reviews that are posted one by one. Each is an audit of its own, against all that the store holds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mmreview import __version__
from mmreview.batch.audit.intake import Incoming, Intake
from mmreview.batch.audit.keeping import Keeping
from mmreview.checks.interface import Review
from mmreview.checks.profile import Profile
from mmreview.checks.results import ReviewResult
from mmreview.checks.runner import Read, Runner
from mmreview.data.columns.fields import INPUT_COLUMNS
from mmreview.store import audits, schema
from mmreview.store.audits import Basis
from mmreview.store.database import Store
from mmreview.store.recognising import all_marks, recognise
from mmreview.store.records import Records
from mmreview.store.reviews import Content

_ROOM = 10  # stored reviews that a check may recall; more would show in the time of an answer


class Posts:
    """Several servers may post to one store, also while an export is audited."""

    def __init__(self, store: Store, runner: Runner, profile: Profile) -> None:
        self._store, self._runner, self._versions = store, runner, runner.versions(INPUT_COLUMNS)
        wording = {check.name: check.wording for check in runner.checks}
        self._basis = Basis(__version__, wording, self._versions.weights, profile, profile.scale, True)

    def check(self, reviews: Sequence[Review]) -> list[ReviewResult]:
        """Keep them, in order. One that the store has findings on gets those, and is not stored again."""
        return list(map(self._post, reviews, self._runner.read_each(reviews)))

    def _post(self, review: Review, read: Mapping[str, Read]) -> ReviewResult:
        store, content = self._store, Content.of(review, {}, self._store)
        # What was not sent is not known, and a later export may add it. But a review without a name is not
        # the same as one with, or whoever copied a text could pass for its author.
        intake, sought = (
            Intake.of([Incoming(review, {"text", *review.columns, *more})]) for more in ((), ["user"])
        )
        with store.writing():
            kept = Keeping(store, intake, recognise(store, sought.marks, sought.times))
            if not self._is_answered(kept.reviews[0], intake):
                kept.keep({0: content}, [read], self._versions, spared=set())
                kept.judge(self._runner.checks, self._versions, self._basis, set(), _ROOM, posted=True)
            [record] = Records(store, kept.places(), list(self._basis.checks))
        return replace(record.result, listing=None)

    def _is_answered(self, number: int | None, intake: Intake) -> bool:
        """Unless it now comes with more, such as a photo."""
        if number is None or not audits.judged(self._store, [number]):
            return False
        stored = all_marks(self._store, schema.reviews.c.id == number).marks
        return not ((stored == 0) & (intake.marks != 0)).any()
