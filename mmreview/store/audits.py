"""Write an audit to the store. It replaces what was found before all at once, when it is finished."""

import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
from sqlalchemy import delete, func, insert, select, tuple_, update

from mmreview.checks.interface import Finding, ListingFinding, Wording, valid_text
from mmreview.checks.profile import Profile
from mmreview.checks.results import DECIMALS
from mmreview.checks.weights import Role
from mmreview.data.writing import batched
from mmreview.store.database import AT_ONCE, Store
from mmreview.store.schema import audits, findings, listings, outputs, places

_ROWS_A_TRANSACTION = 5000
_DETAILS = ("reason", "quote", "photos", "fitting_photos", "group", "errors")


@dataclass(frozen=True)
class Basis:
    """What is behind an audit's findings.

    Attributes:
        version: Of mmreview. It is None for an audit that was read back from a table.
        checks: Those that ran, with their wording.
        models: By check and role, the models' weights.
        profile: It moves the findings' scores. Its scale is the one that the audit was told.
        scale: That, or else the one that the ratings show.
        supplement: Whether it only added to what the store had, and so says nothing of the shop's settings.
    """

    version: str | None
    checks: dict[str, Wording]
    models: dict[str, dict[Role, str]]
    profile: Profile
    scale: tuple[float, float] | None
    supplement: bool = False


class Place(NamedTuple):
    """A review's number in the store, its row's in an export, and whether that ``audit`` sampled it."""

    review: int
    number: int
    sampled: bool = False
    audit: int = 0


def bases(store: Store, reviews: Collection[int] | None = None) -> dict[int, Basis]:
    """By finished audit, the latest first and supplements last. Given ``reviews``, those behind them."""
    query = select(audits.c.id, audits.c.basis).where(audits.c.finished).order_by(audits.c.id.desc())
    if reviews is not None:
        behind = store.select_among(select(findings.c.audit).distinct(), findings.c.review, list(reviews))
        query = query.where(audits.c.id.in_({audit for (audit,) in behind}))
    found = [(audit, msgspec.convert(basis, Basis)) for audit, basis in store.select(query)]
    return dict(sorted(found, key=lambda pair: pair[1].supplement))


def latest_audit(store: Store) -> int | None:
    return store.select(select(func.max(audits.c.id)).where(audits.c.finished))[0][0]


def judged(store: Store, reviews: Sequence[int | None]) -> set[int]:
    """Those of the reviews that have findings."""
    query = select(findings.c.review).distinct().join(audits).where(audits.c.finished)
    return {review for (review,) in store.select_among(query, findings.c.review, list(filter(None, reviews)))}


def places_of(store: Store, audit: int | None) -> list[Place]:
    """An audit's reviews in order or, for None, every review as it was last audited."""
    query = select(places.c.review, places.c.number, places.c.sampled, places.c.audit)
    query = query.where(places.c.current if audit is None else places.c.audit == audit)
    return [Place(*row) for row in store.select(query.order_by(places.c.audit, places.c.number))]


def row_numbers(store: Store, reviews: Sequence[int]) -> dict[int, int]:
    """Each review's row in the export that it was last audited in."""
    query = select(places.c.review, places.c.number).where(places.c.current)
    return dict(store.select_among(query, places.c.review, reviews))


def begin(store: Store, basis: Basis) -> int:
    with store.writing() as database:
        values = {"time": time.time(), "finished": False, "basis": msgspec.to_builtins(basis)}
        return database.execute(insert(audits), values).lastrowid


def add_findings(
    store: Store, audit: int, check: str, found: Iterable[Finding | ListingFinding], reviews: Sequence[int]
) -> None:
    """``reviews`` has each row's number in the store."""

    def of_review(one: Finding) -> dict[str, object]:
        details = {name: value for name in _DETAILS if (value := getattr(one, name))}
        details |= {"others": [reviews[row - 1] for row in one.others]} if one.others else {}
        return {
            "review": reviews[one.row - 1],
            "code": one.code,
            "agree": float(one.agree),
            "conflict": float(one.conflict),
            "details": msgspec.to_builtins(details, enc_hook=int) or None,
        }

    def of_listing(one: ListingFinding) -> dict[str, object]:
        conflict, reason = round(float(one.conflict), DECIMALS), one.reason and valid_text(one.reason)
        return {"item": one.item, "conflict": conflict, "reason": reason}

    for batch in batched(found, _ROWS_A_TRANSACTION):
        with store.writing() as database:
            for table, rows in (
                (findings, [of_review(one) for one in batch if isinstance(one, Finding)]),
                (listings, [of_listing(one) for one in batch if isinstance(one, ListingFinding)]),
            ):
                if rows:
                    database.execute(insert(table).values(audit=audit, check_name=check), rows)


def finish(
    store: Store, audit: int, rows: Sequence[Place], current: Collection[int], edited: Sequence[int] = ()
) -> None:
    """Its findings replace those that the same checks made of the same reviews and listings.

    Args:
        current: The reviews whose latest audit this is.
        edited: Those that it has a later version of.
    """
    with store.writing() as database:
        for some in batched([*current, *edited], AT_ONCE):
            database.execute(update(places).where(places.c.review.in_(some)).values(current=False))
        for batch in batched(rows, _ROWS_A_TRANSACTION):
            added = [{**one._asdict(), "audit": audit, "current": one.review in current} for one in batch]
            database.execute(insert(places), added)
        for table, key in ((findings, "review"), (listings, "item")):
            new = table.alias()
            again = select(new.c[key], new.c.check_name).where(new.c.audit == audit)
            replaced = tuple_(table.c[key], table.c.check_name).in_(again)
            database.execute(delete(table).where(replaced, table.c.audit != audit))
        database.execute(update(audits).where(audits.c.id == audit).values(finished=True))


def number_anew(store: Store, reviews: Sequence[int]) -> int:
    """An audit that finds nothing, and only numbers these reviews for a file."""
    basis = replace(next(iter(bases(store).values())), supplement=True)
    checks = {name: one for other in bases(store, reviews).values() for name, one in other.checks.items()}
    with store.writing():
        audit = begin(store, replace(basis, checks=checks))
        finish(store, audit, [Place(review, number) for number, review in enumerate(reviews, 1)], ())
    return audit


def mark_sample(store: Store, audit: int, reviews: Sequence[int]) -> None:
    with store.writing() as database:
        for some in batched(reviews, AT_ONCE):
            own = places.c.review.in_(some) & (places.c.audit == audit)
            database.execute(update(places).where(own).values(sampled=True))


def tidy(store: Store) -> None:
    """Remove what stopped audits left, and the places that nothing needs. No other audit may be running."""
    stopped = select(audits.c.id).where(~audits.c.finished)
    with store.writing() as database:
        for table in (findings, listings):
            database.execute(delete(table).where(table.c.audit.in_(stopped)))
        database.execute(delete(audits).where(~audits.c.finished))
        database.execute(
            delete(places).where(~places.c.current, places.c.audit.not_in(select(outputs.c.audit)))
        )
