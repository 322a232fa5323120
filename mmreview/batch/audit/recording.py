"""The one path of an export's reviews: into the store, through the checks, and out as records."""

import itertools
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from mmreview import __version__
from mmreview.batch.audit.choices import choices_of
from mmreview.batch.audit.input import AuditInput, review_of
from mmreview.batch.audit.intake import Intake
from mmreview.batch.audit.judging import judge
from mmreview.batch.audit.keeping import Keeping
from mmreview.batch.batches import Cells, Item
from mmreview.batch.engine import Running, Scoring, scoring
from mmreview.batch.summary import plural
from mmreview.checks.cleaning.stock import Stock
from mmreview.checks.interface import Check
from mmreview.checks.models import Models
from mmreview.checks.profile import Profile
from mmreview.checks.runner import Read, Runner, Versions
from mmreview.data.writing import batched
from mmreview.store import audits
from mmreview.store.audits import Basis
from mmreview.store.database import Store
from mmreview.store.outputs import note_files
from mmreview.store.records import Records
from mmreview.store.reviews import Content
from mmreview.store.stock import keep_stock, stock_of

_ROOM = 5000  # stored reviews that a check may recall, and one more for each of the export's
_log = logging.getLogger(__name__)


class CheckScorer:
    """The runner, as every engine runs it. ``fields`` is `AuditInput.fields`; for ``skim``, see `Runner`."""

    def __init__(
        self,
        models: Models,
        checks: Sequence[Check],
        fields: Mapping[str, Sequence[str]],
        stock: Stock,
        skim: bool = True,
    ) -> None:
        self._skim = skim
        self._runner = Runner(checks, models, stock)
        self.facts = self._runner.versions(fields)
        self._starts = {
            check.name: tuple(start for name in check.reads for start in fields.get(name, ()))
            for check in checks
        }

    def score(self, items: Sequence[Item]) -> list[Cells]:
        """By check, a `Read`, whose errors start with the cells that the check could not use."""
        reviews = [review_of(item.review) for item in items if not item.fault]
        whole = iter(self._runner.read(reviews, skim=self._skim))
        read = [dict.fromkeys(self._starts, Read()) if item.fault else next(whole) for item in items]
        for item, own in zip(items, read, strict=True):
            for name, starts in self._starts.items():
                cells = [problem for problem in item.problems if item.fault or problem.startswith(starts)]
                own[name] = own[name]._replace(errors=(*cells, *own[name].errors))
        return read


@dataclass(frozen=True)
class Recorded:
    """An audit's number in the store, and its records.

    Attributes:
        resumed: How many of its reviews needed no reading.
        repeated: How many rows were left out, as another of its files has the same review.
        reopened: The stored reviews, outside the export, that it has found a new flag on.
    """

    audit: int
    records: Records
    resumed: int
    repeated: int
    reopened: list[int]


def record_audit(
    store: Store,
    source: AuditInput,
    models: Models,
    profile: Profile,
    running: Running,
    *,
    remember: bool = False,
    renamed: bool = False,
) -> Recorded:
    """Audit an export. What its checks had found in these reviews before is replaced.

    Args:
        remember: Whether it is compared with the store's other reviews.
        renamed: Whether its names come from another column than before, and so tell no review from another.
    """
    with store.turn():
        source.take_stock(stock_of(store), models, remember=remember)
        return _Run(store, source, running, remember, renamed).audit(models, profile, spared=set())


def records_of(
    store: Store,
    source: AuditInput,
    models: Models,
    profile: Profile,
    running: Running,
    *,
    override: bool,
    enforce: bool,
) -> Records:
    """The store's records of an export's reviews. Those that it has no findings on are audited first.

    With ``override``, the profile moves the scores of the others too. With ``enforce``, those that were
    audited with another policy than the source's are audited again.
    """
    with store.turn():
        run = _Run(store, source, running, remember=store.durable)
        run.kept.recognise(0)
        judged = audits.judged(store, run.kept.reviews, source.policy if enforce else None)
        if override:
            for basis in audits.bases(store, judged):
                profile.check_models(basis.models)
        if len(judged) < len(run.kept.reviews):
            run.audit(models, profile, spared=judged)
    wording = source.wording if enforce else None
    return Records(store, run.kept.places(), profile=profile if override else None, wording=wording)


class _Run:
    def __init__(
        self, store: Store, source: AuditInput, running: Running, remember: bool, renamed: bool = False
    ) -> None:
        self._store, self._source, self._running, self._remember = store, source, running, remember
        intake = Intake.of(source.incoming(), source.stock, paths=not remember)
        sought = intake.marked.having("user", 0) if renamed else intake.marked
        self.kept = Keeping(store, intake, source.checks, sought, remember=remember)

    def audit(self, models: Models, profile: Profile, spared: set[int]) -> Recorded:
        """The ``spared`` reviews keep their findings."""
        store, source, kept = self._store, self._source, self.kept
        audits.tidy(store)
        keep_stock(store, source.stock | stock_of(store) if self._remember else source.stock)
        kept.arrive()
        make_scorer = partial(CheckScorer, checks=source.checks, fields=source.fields, stock=source.stock)
        with scoring(make_scorer, models, self._running) as scorer:
            profile.check_models(scorer.facts.weights)
            read = sum(self._read(file, scorer, spared, models.fast) for file in kept.files)

        _log.info("Comparing the reviews with one another.")
        size, wording = len(kept.reviews), source.wording
        scale = profile.scale or (source.scale.known if source.scale else None)
        choices = tuple(map(choices_of, source.tables))
        basis = Basis(
            __version__, wording, scorer.facts.weights, profile, scale, bool(spared), choices, source.policy
        )
        room = _ROOM + size if self._remember else None
        again = partial(self._read_again, models, scorer.facts)
        audit, reopened = judge(kept, scorer.facts, basis, room, spared, again)
        note_files(store, [table.path for table in source.tables])
        source.rows.shown = kept.shown()
        records = Records(store, kept.places(), list(wording))
        return Recorded(audit, records, size - read, size - len(records), reopened)

    def _read(self, file: int, scorer: Scoring[Versions], spared: set[int], skimmed: bool) -> int:
        """How many of a file's rows needed it.

        A batch is kept whole or not at all, so a resumed audit does the same sums as an unbroken one.
        """
        self.kept.recognise(file)
        places, unread = self.kept.files[file], self.kept.unread(file, scorer.facts)
        done, total = places.stop - sum(unread), len(self.kept.reviews)
        if any(unread) and not all(unread):
            _log.info("%d of the %d reviews have been read before.", len(unread) - sum(unread), len(unread))
        self._running.report(done, total)
        asked, answered = itertools.tee(self._batches(file, unread))
        results = scorer.score_all([item for _, item in batch] for batch in asked)
        for read, batch in zip(results, answered, strict=True):
            shown = {
                place: Content.of(review_of(item.review), item.photos, self._store, lasting=self._remember)
                for place, item in batch
            }
            self.kept.keep(shown, read, scorer.facts, spared, skimmed)
            self._running.report(done := done + len(batch), total)
        return sum(unread)

    def _read_again(self, models: Models, versions: Versions, check: Check) -> None:
        """In full, the rows that the check doubts. They are few, and are read on this machine."""
        scorer = CheckScorer(models, [check], self._source.fields, self._source.stock, skim=False)
        for file in self.kept.files:
            if any(doubted := self.kept.doubted(file, check, versions)):
                _log.info("%s: a closer reading of %s.", check.name, plural(sum(doubted), "review"))
            for batch in self._batches(file, doubted):
                read = scorer.score([item for _, item in batch])
                by_place = {place: own[check.name] for (place, _), own in zip(batch, read, strict=True)}
                self.kept.keep_readings(check, by_place, versions)

    def _batches(self, file: int, wanted: Sequence[bool]) -> Iterator[list[tuple[int, Item]]]:
        """Some of a file's rows, each after its place."""
        rows = itertools.compress(
            zip(self.kept.files[file], self._source.rows.of_file(file), strict=True), wanted
        )
        items = ((place, self._source(row)) for place, row in rows)
        return batched(items if any(wanted) else (), self._running.batch_size)
