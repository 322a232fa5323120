"""Bring into a store the rows of an audit's table that it did not write, such as a copy or a DataFrame."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmreview.batch.audit.input import AuditInput, review_of
from mmreview.batch.audit.intake import Incoming, Intake
from mmreview.batch.audit.origin import Origin
from mmreview.batch.audit.sheet import Sheet, SheetRow
from mmreview.checks.catalog import CHECKS
from mmreview.checks.interface import Finding, Wording
from mmreview.checks.profile import Adjustment, Profile
from mmreview.data.tables import Table, read_table
from mmreview.model.errors import InputError
from mmreview.store import audits, reviews
from mmreview.store.audits import Basis, Place
from mmreview.store.database import Store
from mmreview.store.decisions import ANY_CODE
from mmreview.store.recognising import recognise
from mmreview.store.reviews import Content
from mmreview.store.stock import stock_of

_log = logging.getLogger(__name__)


def adopt(store: Store, sheet: Sheet, rows: Sequence[SheetRow], *, whole: bool) -> tuple[int, list[int]]:
    """The number of an audit with these rows, and their reviews. What the store has found of one stays.

    Unless they are to be moderated ``whole``, they are kept for their decisions, and come into no queue.
    """
    path = sheet.table.path
    origin = Origin.beside(path) if path else Origin()
    source = AuditInput([sheet.reviews], _items(path, origin) if path else None)
    items = [source(row.cells) for row in rows]
    intake = Intake.of((Incoming(review_of(item.review), source.columns) for item in items), stock_of(store))
    scores = {name: np.reshape([row.scores(name) for row in rows], (-1, 2)) for name in sheet.checks}
    moves = {name: Adjustment.behind(*both.T) for name, both in scores.items()}
    profile = Profile({name: one for name, one in moves.items() if one != Adjustment()}, origin.scale)
    wording = {name: CHECKS[name].wording if name in CHECKS else _wording(name) for name in sheet.checks}
    source.take_scale(None)
    scale = origin.scale or (source.scale.known if source.scale else None)
    with store.writing():
        known = recognise(store, intake.marked).reviews
        judged, arrival = audits.judged(store, known), audits.arrival_of(store)
        numbers = [
            number
            or reviews.add_review(
                store, marks, Content.of(review_of(item.review), item.photos, store), arrival
            )
            for number, marks, item in zip(known, intake.marked.marks, items, strict=True)
        ]
        basis = Basis(None, wording, {}, profile, scale, bool(judged) or not whole)
        places = [Place(number, row.number) for number, row in zip(numbers, rows, strict=True)]
        audit = audits.begin(store, basis, places)
        for name, both in scores.items():
            found = (
                Finding(place, 0, score, _reason(row, name), ANY_CODE)
                for place, (row, score) in enumerate(zip(rows, both[:, 0], strict=True), 1)
                if numbers[place - 1] not in judged
            )
            audits.add_findings(store, audit, name, found, numbers, moves[name])
        new = set(numbers) - judged if whole else set()
        audits.finish(store, audit, new)
        if sampled := [number for number, row in zip(numbers, rows, strict=True) if whole and row.sampled]:
            audits.keep_sample(store, audit, new, sampled)
    return audit, numbers


def _reason(row: SheetRow, check: str) -> str | None:
    return str(reason) if (reason := row.cell("reason")) and check in (row.flags or ()) else None


def _wording(check: str) -> Wording:
    return Wording(f"what the {check} check reads", f"Is the {check} check right about this review?")


def _items(path: Path, origin: Origin) -> Table | None:
    if origin.items is None:
        return None
    try:
        folder = path.parent / (origin.items_image_folder or "")
        return read_table(path.parent / origin.items, encoding=origin.items_encoding, image_folder=folder)
    except InputError as error:
        _log.warning("The listings are not shown; name their table with --items. %s", error)
        return None
