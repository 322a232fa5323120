"""Open the store behind an output or an export, with all that was typed into its files taken in."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mmreview.batch.audit.input import AuditInput, Kinds
from mmreview.batch.audit.origin import Origin, is_own, link, store_of, take_over
from mmreview.batch.audit.recording import records_of
from mmreview.batch.audit.typed import open_sheet, take_in_outputs, take_in_table
from mmreview.batch.engine import Progress, Running
from mmreview.checks.catalog import chosen_checks
from mmreview.checks.models import Models
from mmreview.checks.policy import NO_POLICY, Policy
from mmreview.checks.policy_file import PolicySource, as_it_is_now, load_policy
from mmreview.checks.profile import Profile, ProfileSource
from mmreview.checks.stars.scales import Scale
from mmreview.data.tables import Source, Table
from mmreview.model.errors import InputError
from mmreview.store.audits import basis_of, latest_basis, latest_scale, places_of
from mmreview.store.database import Store, StorePath
from mmreview.store.outputs import note_files, outputs_of
from mmreview.store.records import Records
from mmreview.store.stock import stock_of


@dataclass(frozen=True)
class Audited:
    """The reviews of an audit's table, or all that a store holds.

    Attributes:
        source: The table, if any. A file is a `Path`.
        audit: The number of the audit that had the table's rows when it was opened.
    """

    store: Store
    source: "Source | None"
    audit: int | None
    encoding: str | None
    _linked: bool

    @property
    def name(self) -> str:
        return self.store.name if self.source is None else str(self.source) if self.path else "the table"

    @property
    def path(self) -> Path | None:
        return self.source if isinstance(self.source, Path) else None

    @property
    def is_shared(self) -> bool:
        """Whether it is an output that was audited into a named store."""
        return self.path is not None and self._linked and not is_own(self.path, self.store)

    def check_store(self) -> None:
        """Refuse to go on where the file's next audit would not find the decisions."""
        if self.path and self._linked and store_of(self.path).location != self.store.backend.location:
            raise InputError(
                f"{self.path} has been audited into another store; start `mmreview moderate` again."
            )

    def take_in(self) -> None:
        """What has been typed since it was opened."""
        if self.path and self.path.is_file():
            take_in_table(self.store, self.path, self.encoding)
        take_in_outputs(self.store)

    def latest_audit(self) -> int | None:
        """A file's, which changes when it is audited to again."""
        output = self.path and outputs_of(self.store).get(self.path.resolve())
        return output.audit if output else self.audit

    def records(self) -> Records:
        """A table's have the checks that its audit ran."""
        audit = self.latest_audit()
        checks = None if audit is None else list(basis_of(self.store, audit).checks)
        return Records(self.store, places_of(self.store, audit), checks)

    def queued(self) -> Records:
        """Those that are flagged or sampled. A store that many outputs share has one queue."""
        audit = self.latest_audit()
        if audit is None or self.is_shared:
            return Records(self.store, places_of(self.store, None, queued=True))
        return Records(
            self.store, places_of(self.store, audit, queued=True), list(basis_of(self.store, audit).checks)
        )


@contextlib.contextmanager
def open_audited(
    source: "Source | None", store: StorePath | None, encoding: str | None, *, deciding: bool = False
) -> Iterator[Audited]:
    """A table that knows no store gets one beside it if it is for ``deciding``, and else a temporary one."""
    source = Path(source) if isinstance(source, str | os.PathLike) else source
    if source is None and store is None:
        raise InputError("name an audit's output, or its store with --store")
    if isinstance(source, Path) and not source.is_file():
        raise InputError(f"{source} does not exist")
    if store is None and isinstance(source, Path):
        own = store_of(source)
        if Origin.beside(source).store and not own.exists():
            raise InputError(f"the store of {source} is no longer at {own.location}; name it with --store")
        if deciding and not own.exists():
            open_sheet(None, source, encoding).check_is_audit()
        store = own.location if deciding or own.exists() else None
    with Store.existing(store) if store and source is None else Store.at(store) as opened:
        audit = None if source is None else take_in_table(opened, source, encoding)
        take_in_outputs(opened)
        if store is not None and isinstance(source, Path):
            take_over(source, opened)
            if not store_of(source).exists():
                link(source, opened)
        linked = isinstance(source, Path) and store_of(source).location == opened.backend.location
        yield Audited(opened, source, audit, encoding, linked)


@dataclass(frozen=True)
class Auditor:
    """Gives the summariser and the recommender their reviews' records.

    Attributes:
        profile: The one that was given, or else the store's latest, with any scale that was given.
    """

    store: Store
    models: Models
    profile: Profile
    _overrides: bool
    _scale: Scale | None
    _policy: Policy
    _enforces: bool

    def source(self, table: Table, items: "Source | None", kinds: Kinds | None = None) -> AuditInput:
        source = AuditInput([table], items, chosen_checks(None, self._policy), kinds, self._policy)
        source.take_scale(self._scale, needed=True)
        source.take_stock(stock_of(self.store), self.models, remember=self.store.durable)
        return source

    def records(self, source: AuditInput, progress: Progress | None) -> Records:
        running = Running(progress=progress)
        return records_of(
            self.store,
            source,
            self.models,
            self.profile,
            running,
            override=self._overrides,
            enforce=self._enforces,
        )


@contextlib.contextmanager
def open_auditor(
    store: StorePath | None,
    profile: ProfileSource,
    policy: PolicySource,
    scale: Sequence[float] | None,
    models: Models,
) -> Iterator[Auditor]:
    given = Profile.load(profile).with_scale(scale)  # so that a mistake in them makes no store
    rules = None if policy is None else load_policy(policy)
    with Store.at(store) as opened:
        take_in_outputs(opened)
        learnt = shop_profile(opened, profile and given, given.scale)
        taken = Scale.given(given.scale) or latest_scale(opened)
        yield Auditor(
            opened, models, learnt, profile is not None, taken, rules or shop_policy(opened), bool(rules)
        )


def note_results(store: StorePath | None, paths: Sequence[StorePath | None]) -> None:
    """They were made from the store's reviews, so `forget` is to name them."""
    if store is not None:
        with Store(store) as opened:
            note_files(opened, paths)


def shop_policy(store: Store | None) -> Policy:
    """That of the store's latest audit."""
    latest = store and latest_basis(store)
    return as_it_is_now(latest.policy) if latest else NO_POLICY


def shop_profile(store: Store, profile: ProfileSource, scale: Sequence[float] | None) -> Profile:
    """The profile and the scale that were given, or else those of the store's latest audit."""
    latest, given = latest_basis(store), Profile.load(profile).with_scale(scale)
    if latest is None:
        return given
    taken = Scale.given(given.scale) or latest_scale(store)
    return (latest.profile if profile is None else given).with_scale(taken.ends if taken else None)
