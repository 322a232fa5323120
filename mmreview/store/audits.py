"""Write an audit to the store. It replaces what was found before all at once, when it is finished."""

import hashlib
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, delete, exists, insert, select, true, tuple_, union, update

from mmreview.checks.interface import THRESHOLD, Finding, ListingFinding, Wording, valid_text
from mmreview.checks.policy import NO_POLICY, Policy
from mmreview.checks.profile import Adjustment, Profile
from mmreview.checks.results import DECIMALS, score_of
from mmreview.checks.stars.scales import Scale
from mmreview.checks.weights import Role
from mmreview.data.writing import batched
from mmreview.store import schema
from mmreview.store.database import AT_ONCE, Store
from mmreview.store.identity import item_key
from mmreview.store.schema import arrivals, audits, findings, listings, outputs, places, reviews, revisions

_ROWS_A_TRANSACTION = 5000
_DETAILS = ("reason", "quote", "photos", "fitting_photos", "errors")


@dataclass(frozen=True)
class Choices:
    """How a file with these ``headings`` was read. The others are as ``read_table`` takes them."""

    headings: list[str]
    columns: dict[str, str]
    format: str | None
    dates: str | None


@dataclass(frozen=True)
class Basis:
    """What is behind an audit's findings.

    Attributes:
        version: Of mmreview. It is None for an audit that was read back from a table.
        checks: Those that ran, with their wording.
        models: By check and role, the models' weights.
        profile: It moves the findings' scores. Its scale is the one that the audit was told.
        scale: That, or else the one that it took, unless that was a guess.
        supplement: Whether it only added to what the store had, and so says nothing of the shop's settings.
        choices: For each of its files.
        policy: The shop's rules. The actions that they give are also in the checks' wording.
    """

    version: str | None
    checks: dict[str, Wording]
    models: dict[str, dict[Role, str]]
    profile: Profile
    scale: tuple[float, float] | None
    supplement: bool = False
    choices: tuple[Choices, ...] = ()
    policy: Policy = NO_POLICY


class Place(NamedTuple):
    """A review's number in the store, and its row's in an export, which is 0 if it was posted."""

    review: int
    number: int


def revision(store: Store) -> int:
    """It grows with every audit, posted review, sample and erasure."""
    return store.select(select(revisions))[0].number


def revise(database: Connection) -> int:
    query = update(revisions).values(number=revisions.c.number + 1)
    return database.execute(query.returning(revisions.c.number)).scalar_one()


def arrival_of(store: Store, digest: str | None = None) -> int:
    """A new place in the order of arrival, or the one that a file with this ``digest`` has had."""
    with store.writing() as database:
        query = select(arrivals.c.revision).where(arrivals.c.digest == digest)
        if digest and (known := database.scalar(query)):
            return known
        now = revise(database)
        if digest:
            database.execute(insert(arrivals), {"digest": digest, "revision": now})
    return now


def bases(store: Store, among: Collection[int] | None = None) -> list[Basis]:
    """Of finished audits, the latest first and supplements last, or just those behind some reviews."""
    query = select(schema.bases.c.basis).where(schema.bases.c.used.is_not(None))
    if among is not None:
        behind = select(audits.c.basis).distinct().join(findings)
        numbers = {basis for (basis,) in store.select_among(behind, findings.c.review, list(among))}
        query = query.where(schema.bases.c.id.in_(numbers))
    rows = store.select(query.order_by(schema.bases.c.used.desc()))
    return sorted((msgspec.convert(basis, Basis) for (basis,) in rows), key=lambda one: one.supplement)


def latest_scale(store: Store) -> Scale | None:
    known = (Scale(*basis.scale, "earlier") for basis in bases(store) if basis.version and basis.scale)
    return next(known, None)


def bases_by_number(store: Store, numbers: Collection[int]) -> dict[int, Basis]:
    rows = store.select_among(select(schema.bases), schema.bases.c.id, list(numbers))
    return {row.id: msgspec.convert(row.basis, Basis) for row in rows}


def basis_of(store: Store, audit: int) -> Basis:
    query = select(schema.bases.c.basis).join(audits).where(audits.c.id == audit)
    return msgspec.convert(store.select(query)[0].basis, Basis)


def judged(store: Store, numbers: Sequence[int | None], policy: Policy | None = None) -> set[int]:
    """Those of the reviews that have findings and, if a ``policy`` is given, none by another."""
    query = select(findings.c.review, audits.c.basis, audits.c.finished).join(audits)
    rows = store.select_among(query, findings.c.review, list(filter(None, numbers)))
    found = {(review, basis) for review, basis, finished in rows if finished}
    behind = bases_by_number(store, {basis for _, basis in found}) if policy else {}
    outdated = {review for review, basis in found if policy and behind[basis].policy != policy}
    return {review for review, _ in found} - outdated


def latest_basis(store: Store) -> Basis | None:
    """That of the last audit, which has the shop's settings."""
    return next((basis for basis in bases(store) if basis.version), None)


def flags_of(store: Store, check: str, numbers: Sequence[int]) -> dict[tuple[int, str], set[int]]:
    """By review and code, the other reviews that each of the check's flags on these involves."""
    query = select(findings, audits.c.finished).join(audits).where(findings.c.check_name == check)
    return {
        (row.review, row.code): {*(row.details or {}).get("others", ())}
        for row in store.select_among(query, findings.c.review, numbers)
        if row.flagged and row.finished
    }


def places_of(store: Store, audit: int | None, *, queued: bool = False) -> list[Place]:
    """An audit's reviews in order or, for None, every review as it was last audited.

    Args:
        queued: Only those that are flagged, noted or sampled.
    """
    query = select(places.c.review, places.c.number, places.c.audit, places.c.current)
    if queued:
        found = (select(findings.c.review).where(one == true()) for one in findings.c["flagged", "noted"])
        asked = union(*found, select(reviews.c.id).where(reviews.c.sampled == true()))
        rows = store.select(query.where(places.c.review.in_(asked)))
    else:
        rows = store.select(query.where(places.c.current if audit is None else places.c.audit == audit))
    own = (row for row in rows if (row.current if audit is None else row.audit == audit))
    return [Place(row.review, row.number) for row in sorted(own, key=lambda row: (row.audit, row.number))]


def row_numbers(store: Store, numbers: Sequence[int]) -> dict[int, int]:
    """Each review's row in the export that it was last audited in."""
    query = select(places.c.review, places.c.number).where(places.c.current)
    return dict(store.select_among(query, places.c.review, numbers))


def begin(store: Store, basis: Basis, rows: Sequence[Place]) -> int:
    digest = hashlib.sha256(msgspec.json.encode(basis)).hexdigest()
    with store.writing() as database:
        if not (number := database.scalar(select(schema.bases.c.id).where(schema.bases.c.digest == digest))):
            new = {"digest": digest, "basis": msgspec.to_builtins(basis)}
            number = database.scalar(insert(schema.bases).returning(schema.bases.c.id), new)
        values = {"time": time.time(), "finished": False, "basis": number}
        audit = database.execute(insert(audits).returning(audits.c.id), values).scalar_one()
        for batch in batched(rows, _ROWS_A_TRANSACTION):
            database.execute(
                insert(places), [one._asdict() | {"audit": audit, "current": False} for one in batch]
            )
    return audit


def is_flag(finding: Finding, adjustment: Adjustment) -> bool:
    return score_of(finding, adjustment) > THRESHOLD


def add_findings(
    store: Store,
    audit: int,
    check: str,
    found: Iterable[Finding | ListingFinding],
    numbers: Sequence[int],
    adjustment: Adjustment,
) -> None:
    """``numbers`` has each row's number in the store."""

    def of_review(one: Finding) -> dict[str, object]:
        details = {name: getattr(one, name) for name in _DETAILS}
        details["others"] = [numbers[row - 1] for row in one.others]
        details["sources"] = [(numbers[row - 1], photo) for row, photo in one.sources]
        return {
            "review": numbers[one.row - 1],
            "code": one.code,
            "agree": float(one.agree),
            "conflict": float(one.conflict),
            "flagged": is_flag(one, adjustment),
            "noted": one.noted,
            "details": msgspec.to_builtins({key: own for key, own in details.items() if own}, enc_hook=int)
            or None,
        }

    def of_listing(one: ListingFinding) -> dict[str, object]:
        conflict, reason = round(float(one.conflict), DECIMALS), one.reason and valid_text(one.reason)
        return {"item_key": item_key(one.item), "conflict": conflict, "reason": reason}

    for batch in batched(found, _ROWS_A_TRANSACTION):
        with store.writing() as database:
            for table, rows in (
                (findings, [of_review(one) for one in batch if isinstance(one, Finding)]),
                (listings, [of_listing(one) for one in batch if isinstance(one, ListingFinding)]),
            ):
                if rows:
                    database.execute(
                        insert(table), [row | {"audit": audit, "check_name": check} for row in rows]
                    )


def finish(store: Store, audit: int, current: Collection[int], edited: Collection[int] = ()) -> None:
    """Its findings replace the same checks' on its ``current`` reviews, and those of one code on others.

    Args:
        current: The reviews whose latest audit this is.
        edited: Those that it has a later version of.
    """
    with store.writing() as database:
        now = revise(database)
        for numbers, superseded in ((edited, True), (current, False)):
            for some in batched(numbers, AT_ONCE):
                changed = update(reviews).where(reviews.c.id.in_(some))
                database.execute(changed.values(audited=True, superseded=superseded))
                latest = update(places).where(places.c.review.in_(some))
                database.execute(latest.values(current=places.c.audit == audit))
        _remove_replaced(database, audit)
        own = update(audits).where(audits.c.id == audit).values(finished=True)
        basis = database.scalar(own.returning(audits.c.basis))
        database.execute(update(schema.bases).where(schema.bases.c.id == basis).values(used=now))


def number_anew(store: Store, numbers: Sequence[int]) -> int:
    """An audit that finds nothing, and only numbers these reviews for a file."""
    checks = {name: one for other in bases(store, numbers) for name, one in other.checks.items()}
    basis = replace(bases(store)[0], supplement=True, checks=checks)
    with store.writing():
        audit = begin(store, basis, [Place(review, number) for number, review in enumerate(numbers, 1)])
        finish(store, audit, ())
    return audit


def keep_sample(store: Store, draw: int, population: Iterable[int], sampled: Iterable[int]) -> None:
    """``draw`` is the audit that first drew from this ``population``."""
    with store.writing() as database:
        for numbers, values in ((population, {"draw": draw}), (sampled, {"sampled": True})):
            for some in batched(numbers, AT_ONCE):
                database.execute(update(reviews).where(reviews.c.id.in_(some)).values(values))
        revise(database)


def tidy(store: Store) -> None:
    """Remove what stopped audits left, and the places that nothing needs. It must be the caller's turn."""
    stopped = select(audits.c.id).where(~audits.c.finished)
    with store.writing() as database:
        for table in (findings, listings, places):
            database.execute(delete(table).where(table.c.audit.in_(stopped)))
        database.execute(delete(audits).where(~audits.c.finished))
        database.execute(
            delete(places).where(~places.c.current, places.c.audit.not_in(select(outputs.c.audit)))
        )


def _remove_replaced(database: Connection, audit: int) -> None:
    new, listed = findings.alias(), listings.alias()
    is_current = exists().where(places.c.audit == audit, places.c.review == new.c.review, places.c.current)
    for table, again in (
        (findings, select(new.c.review, new.c.check_name).where(new.c.audit == audit, is_current)),
        (
            findings,
            select(new.c.review, new.c.check_name, new.c.code).where(new.c.audit == audit, ~is_current),
        ),
        (listings, select(listed.c.item_key, listed.c.check_name).where(listed.c.audit == audit)),
    ):
        same = tuple_(*(table.c[column.name] for column in again.selected_columns)).in_(again)
        finished = exists().where(audits.c.id == table.c.audit, audits.c.finished)
        database.execute(delete(table).where(same, finished))
