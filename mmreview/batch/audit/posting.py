"""Reviews that are posted one by one. Each is an audit of its own, against all that the store holds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mmreview import __version__
from mmreview.batch.audit.intake import Incoming, Intake
from mmreview.batch.audit.judging import judge
from mmreview.batch.audit.keeping import Keeping
from mmreview.checks.cleaning.stock import Stock
from mmreview.checks.interface import Review
from mmreview.checks.policy import NO_POLICY, Policy
from mmreview.checks.profile import Profile
from mmreview.checks.results import ReviewResult
from mmreview.checks.runner import Read, Runner
from mmreview.data.columns.fields import INPUT_COLUMNS
from mmreview.store.audits import Basis, judged
from mmreview.store.database import Store
from mmreview.store.identity import name_mark
from mmreview.store.records import Records
from mmreview.store.reviews import Content, is_current
from mmreview.store.stock import stock_of

_ROOM = 10  # stored reviews that a check may recall; more would show in the time of an answer


class Posts:
    """Several servers may post to one store, also while an export is audited."""

    def __init__(self, store: Store, runner: Runner, profile: Profile, policy: Policy = NO_POLICY) -> None:
        self._store, self._runner, self._versions = store, runner, runner.versions(INPUT_COLUMNS)
        wording = {check.name: check.wording for check in runner.checks}
        self._basis = Basis(
            __version__, wording, self._versions.weights, profile, profile.scale, True, policy=policy
        )

    def check(self, posted: Sequence[Review]) -> list[ReviewResult]:
        """Keep them, in order. One that the store has findings on, by this policy, gets those."""
        stock = stock_of(self._store)
        read = replace(self._runner, stock=stock).read_each(posted)
        return [self._post(review, own, stock) for review, own in zip(posted, read, strict=True)]

    def _post(self, review: Review, read: Mapping[str, Read], stock: Stock) -> ReviewResult:
        store, content = self._store, Content.of(review, {}, self._store)
        # What was not sent is not known, and a later export may add it. But a review without a name is not
        # the same as one with, or whoever copied a text could pass for its author.
        intake = Intake.of([Incoming(review, {"text", *review.columns})], stock)
        sought = intake.marked.having("user", name_mark(review.user))
        with store.writing():
            kept = Keeping(store, intake, self._runner.checks, sought, remember=True, posted=True)
            kept.recognise(0)
            [number] = kept.reviews
            # One that is known is checked again if it now has more, such as a photo, or takes back an edit.
            stands = number and is_current(store, number) and judged(store, [number], self._basis.policy)
            if not stands or kept.adds(0):
                kept.arrive()
                kept.unread(0, self._versions)
                kept.keep({0: content}, [read], self._versions, spared=set())
                judge(kept, self._versions, self._basis, _ROOM, spared=set())
            [record] = Records(store, kept.places(), list(self._basis.checks))
        return replace(record.result, listing=None)
