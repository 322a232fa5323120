"""Erase one customer's reviews, and what other rows say of them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import Connection, delete, func, select, update

from mmreview.checks.cleaning.names import Names, name_key
from mmreview.checks.cleaning.stock import keys_in
from mmreview.checks.interface import WORDS, Review, plain_id
from mmreview.data.writing import batched
from mmreview.store.audits import revise
from mmreview.store.database import AT_ONCE, Store
from mmreview.store.decisions import ANY_CODE
from mmreview.store.erasures import note_erased
from mmreview.store.identity import name_mark
from mmreview.store.outputs import keep_output, outputs_of
from mmreview.store.recognising import all_marks
from mmreview.store.reviews import Content, contents, stored_mark
from mmreview.store.schema import decisions, files, filings, findings, former_names, places, readings, reviews
from mmreview.store.stock import drop_stock, stock_of

_REASON = "It was flagged for what it has in common with a review that has since been erased."
_NAME = "[erased]"
_NAMED_IN_REASONS = 40  # characters of a name
_TELLING_DIGITS = 4  # A shorter number in a note may well count something.
_OTHERS_LOOKED_AT = 2000
_OF_A_REVIEW = (filings, findings, places, readings, former_names)


@dataclass(frozen=True)
class Customer:
    """Their ``reviews`` in all versions, and all the ``names`` that those have had."""

    reviews: list[int]
    names: set[str]


@dataclass(frozen=True)
class Erased:
    """``files`` are the customer's photos, and all that was read or written since their first review came."""

    decisions: int
    files: list[Path]


def find_customer(store: Store, user: str) -> Customer:
    own = select(reviews.c.id).where(reviews.c.user_mark == stored_mark(user))
    former = store.select(select(former_names))
    found = {number for (number,) in store.select(own)}
    found |= {row.review for row in former if plain_id(row.user) == plain_id(user)}
    versions = store.select(select(reviews.c.id, reviews.c.replaces).where(reviews.c.replaces.is_not(None)))
    while more := {one for pair in versions if not found.isdisjoint(pair) for one in pair} - found:
        found |= more
    names = {
        name for (name,) in store.select_among(select(reviews.c.user), reviews.c.id, list(found)) if name
    }
    return Customer(sorted(found), {user, *names, *(row.user for row in former if row.review in found)})


def is_shared(store: Store, user: str) -> bool:
    """Whether the name is nobody's, as an export has shown, or as its stored reviews do together."""
    names = Names()
    own = select(reviews.c.id).where(reviews.c.user_mark == stored_mark(user), ~reviews.c.superseded)
    for one in contents(store, [number for (number,) in store.select(own)]).values():
        names.add(replace(_words(one), user=user, item=one.item, time=one.time))
    return not stock_of(store).account(user) or bool(names.shared())


def erase(store: Store, user: str) -> Erased:
    """Other customers' flags and decisions stay. The bytes are gone only after `Store.scrub`."""
    with store.writing() as database:
        customer, decided = find_customer(store, user), 0
        gone, paths = set(customer.reviews), _files(store, customer.reviews)
        drop_stock(store, _learnt_from(store, gone) | {*map(name_key, customer.names)})
        for output in outputs_of(store).values():
            if not gone.isdisjoint(output.cells):
                cells = {review: own for review, own in output.cells.items() if review not in gone}
                keep_output(store, replace(output, cells=cells))
        for some in batched(gone, AT_ONCE):
            _, marked = all_marks(store, reviews.c.id.in_(some))
            note_erased(
                store, np.concatenate([marked.having("user", name_mark(one)).marks for one in customer.names])
            )
            decided += database.execute(delete(decisions).where(decisions.c.review.in_(some))).rowcount
            for table in _OF_A_REVIEW:
                database.execute(delete(table).where(table.c.review.in_(some)))
            database.execute(delete(reviews).where(reviews.c.id.in_(some)))
        _remove_mentions(database, gone, customer.names)
        revise(database)
    return Erased(decided, paths)


def _words(content: Content) -> Review:
    return Review(**{name: getattr(content, name) for name in WORDS})


def _learnt_from(store: Store, gone: set[int]) -> set[int]:
    """The keys of these reviews' words, but for those that the latest of other customers' have too."""

    def keys(numbers: Collection[int]) -> set[int]:
        return set().union(*(keys_in(_words(one)) for one in contents(store, list(numbers)).values()))

    latest = store.select(select(reviews.c.id).order_by(reviews.c.id.desc()).limit(_OTHERS_LOOKED_AT))
    return keys(gone) - keys({number for (number,) in latest} - gone)


def _files(store: Store, gone: list[int]) -> list[Path]:
    since = min(
        first for (first,) in store.select_among(select(func.min(reviews.c.arrival)), reviews.c.id, gone)
    )
    used = store.select(select(files.c.path).where(files.c.revision >= since).order_by(files.c.path))
    photos = (photo.path for one in contents(store, gone).values() for photo in one.image if photo.path)
    return [store.absolute(path) for path in dict.fromkeys([*(path for (path,) in used), *photos])]


def _remove_mentions(database: Connection, gone: Collection[int], names: Collection[str]) -> None:
    """A reason that names other reviews lists them. Notes, and reasons that list none, are searched."""

    def involves(fields: Mapping[str, Any] | None) -> bool:
        return any(other in gone for other in (fields or {}).get("others", ()))

    def cleaned(fields: dict[str, Any], code: str) -> dict[str, Any]:
        if involves(fields):
            fields = fields | {
                "reason": _REASON,
                "others": [one for one in fields["others"] if one not in gone],
            }
        if any(source in gone for source, _ in fields.get("sources", ())):
            fields = fields | {"sources": []}
        if fields.get("reason") and (code == ANY_CODE or ("score" in fields and "others" not in fields)):
            fields = fields | {"reason": _struck(fields["reason"], names, surely=False)}
        return fields

    for row in database.execute(select(decisions)).all():
        grounds = row.grounds and cleaned(row.grounds, row.code)
        note = row.note and _struck(row.note, names, surely=involves(row.grounds))
        if (grounds, note) != (row.grounds, row.note):
            database.execute(
                update(decisions).where(decisions.c.id == row.id).values(grounds=grounds, note=note)
            )
    for row in database.execute(select(findings).where(findings.c.details.is_not(None))).all():
        if (details := cleaned(row.details, row.code)) != row.details:
            own = (column == getattr(row, column.name) for column in findings.primary_key)
            database.execute(update(findings).where(*own).values(details=details))


def _struck(text: str, names: Collection[str], *, surely: bool) -> str:
    """Unless the text is ``surely`` about the customer, what may be a plain word or number is spared."""
    for name in sorted({*names, *(one[:_NAMED_IN_REASONS] for one in names)}, key=len, reverse=True):
        before = "user " if name.isdigit() and len(name) < _TELLING_DIGITS and not surely else ""
        flags = re.NOFLAG if name.isalpha() and not surely else re.IGNORECASE
        text = re.sub(rf"(?<!\w){before}{re.escape(name)}(?!\w)", _NAME, text, flags=flags)
    return text
