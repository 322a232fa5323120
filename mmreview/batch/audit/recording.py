"""The one path of an export's reviews: into the store, through the checks, and out as records."""

import functools
import hashlib
import itertools
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from mmreview import __version__
from mmreview.batch.audit.input import AuditInput, review_of
from mmreview.batch.audit.intake import Intake
from mmreview.batch.batches import Cells, Item
from mmreview.batch.engine import Running, Scoring, scoring
from mmreview.checks.interface import Check, Finding, ListingFinding
from mmreview.checks.models import Models
from mmreview.checks.profile import Profile
from mmreview.checks.runner import Runner, Versions
from mmreview.data.replacing import sole_writer
from mmreview.data.writing import batched
from mmreview.store import audits, reviews
from mmreview.store.audits import Basis, Place
from mmreview.store.database import Store
from mmreview.store.records import Records
from mmreview.store.reviews import Content

_log = logging.getLogger(__name__)


class CheckScorer:
    """The runner, as every engine runs it. ``fields`` is `AuditInput.fields`."""

    def __init__(self, models: Models, checks: Sequence[Check], fields: Mapping[str, str]) -> None:
        self._runner = Runner(checks, models)
        self.facts = self._runner.versions(fields)
        self._starts = {
            check.name: tuple(fields[name] for name in check.reads if name in fields) for check in checks
        }

    def score(self, items: Sequence[Item]) -> list[Cells]:
        """By check, a `Read`, whose errors start with the cells that the check could not use."""
        read = self._runner.read([review_of(item.review) for item in items])
        for item, own in zip(items, read, strict=True):
            for name, starts in self._starts.items():
                cells = [problem for problem in item.problems if problem.startswith(starts)]
                own[name] = own[name]._replace(errors=(*cells, *own[name].errors))
        return read


@dataclass(frozen=True)
class Recorded:
    """An audit's number in the store, its records, and how many of its reviews needed no reading."""

    audit: int
    records: Records
    resumed: int


def record_audit(
    store: Store, source: AuditInput, models: Models, profile: Profile, running: Running
) -> Recorded:
    """Audit an export. What its checks had found in these reviews before is replaced."""
    with sole_writer(store.path, wait=True):
        run = _Run(store, source, running)
        audit, resumed = run.audit(models, profile, spared=set())
    return Recorded(audit, Records(store, run.places(), [check.name for check in source.checks]), resumed)


def records_of(
    store: Store, source: AuditInput, models: Models, profile: Profile, running: Running, *, override: bool
) -> Records:
    """The store's records of an export's reviews. Those that it has no findings on are audited first.

    With ``override``, the profile moves the scores of the others too.
    """
    with sole_writer(store.path, wait=True):
        run = _Run(store, source, running)
        judged = audits.judged(store, run.reviews)
        if override:
            for basis in audits.bases(store, judged).values():
                profile.check_models(basis.models)
        if len(judged) < len(run.reviews):
            run.audit(models, profile, spared=judged)
    return Records(store, run.places(), profile=profile if override else None)


class _Run:
    """``reviews`` has each row's number in the store, once it has one."""

    def __init__(self, store: Store, source: AuditInput, running: Running) -> None:
        self._store, self._source, self._running = store, source, running
        self._intake = Intake.of(source.announced(), source.columns)
        self.reviews, self._edited = reviews.recognise(store, self._intake.marks)

    def places(self) -> list[Place]:
        return [Place(review, number) for number, review in enumerate(self._numbers(), 1)]

    def audit(self, models: Models, profile: Profile, spared: set[int]) -> tuple[int, int]:
        """The audit's number, and how many rows were read before. The ``spared`` reviews stay as they are."""
        store, checks = self._store, self._source.checks
        audits.tidy(store)
        make_scorer = functools.partial(CheckScorer, checks=checks, fields=self._source.fields)
        with scoring(make_scorer, models, self._running) as scorer:
            profile.check_models(scorer.facts.weights)
            resumed = self._read(scorer, spared)

        _log.info("Comparing the reviews with one another.")
        wording = {check.name: check.wording for check in checks}
        scale = profile.scale or self._intake.scale
        audit = audits.begin(
            store, Basis(__version__, wording, scorer.facts.weights, profile, scale, bool(spared))
        )
        numbers = self._numbers()
        for check in checks:
            audits.add_findings(store, audit, check.name, self._judge(check, numbers, spared), numbers)
        audits.finish(store, audit, self.places(), set(numbers) - spared, self._edited)
        return audit, resumed

    def _numbers(self) -> list[int]:
        return list(filter(None, self.reviews))

    def _read(self, scorer: Scoring[Versions], spared: set[int]) -> int:
        """A batch is kept whole or not at all, so a resumed audit does the same sums as an unbroken one."""
        store, recipes, total = self._store, scorer.facts.recipes, len(self.reviews)

        def recipe(place: int, check: str) -> str:
            return hashlib.sha256(recipes[check].encode() + self._intake.digests[place]).hexdigest()[:24]

        unread = []
        for some in batched(enumerate(self.reviews), 5000):
            kept = reviews.recipes(store, [review for _, review in some if review])
            unread += [
                not review or any(kept.get((review, check)) != recipe(place, check) for check in recipes)
                for place, review in some
            ]
        done = resumed = total - sum(unread)
        if resumed and resumed < total:
            _log.info("%d of the %d reviews have been read before.", resumed, total)
        self._running.report(done, total)
        rows = itertools.compress(enumerate(self._source.rows), unread)
        items = ((place, self._source(row)) for place, row in rows)
        asked, answered = itertools.tee(batched(items if done < total else (), self._running.batch_size))
        results = scorer.score_all([item for _, item in batch] for batch in asked)
        for read, batch in zip(results, answered, strict=True):
            shown = {place: Content.of(review_of(item.review), item.photos, store) for place, item in batch}
            with store.writing():
                numbers = [self._keep(place, content, spared) for place, content in shown.items()]
                for check in recipes:
                    own = zip(numbers, (recipe(place, check) for place in shown), read, strict=True)
                    reviews.keep_readings(
                        store, check, [(number, made, one[check]) for number, made, one in own]
                    )
            self._running.report(done := done + len(batch), total)
        return resumed

    def _keep(self, place: int, content: Content, spared: set[int]) -> int:
        number = self.reviews[place]
        if number is None or number not in spared:
            number = reviews.keep_review(self._store, number, self._intake.marks[place], content)
        self.reviews[place] = number
        return number

    def _judge(
        self, check: Check, numbers: list[int], spared: set[int]
    ) -> Iterator[Finding | ListingFinding]:
        postings = self._intake.postings
        read, errors = reviews.outcomes(self._store, check.name, numbers)
        rows = [row for row, review in enumerate(numbers, 1) if review in read]
        by_row = {row: errors[review] for row, review in enumerate(numbers, 1) if review in errors}
        known = {one.item for one, review in zip(postings, numbers, strict=True) if review in spared}

        def fetch(some: Sequence[int]) -> list[str]:
            return reviews.fetch_readings(self._store, check.name, [numbers[row - 1] for row in some])

        for found in Runner.judge(check, postings, rows, by_row, fetch):
            if not (numbers[found.row - 1] in spared if isinstance(found, Finding) else found.item in known):
                yield found
