"""Take in the decisions that were typed into an audit's output.

The store remembers the cells that it last wrote or read in each file, so only those that changed count.
"""

import contextlib
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from mmreview.batch.audit.adopting import adopt
from mmreview.batch.audit.columns import DECISION
from mmreview.batch.audit.input import AuditInput, review_of
from mmreview.batch.audit.origin import Origin, layout_of, opened, store_of
from mmreview.batch.audit.released import Entry, add_released, released_decisions
from mmreview.batch.audit.sheet import UNDO, Sheet, SheetRow
from mmreview.batch.summary import plural
from mmreview.data.notes import quoting_log
from mmreview.data.replacing import stamp_of
from mmreview.data.tables import Source
from mmreview.model.errors import InputError, OptionError
from mmreview.store import decisions
from mmreview.store.audits import Place, basis_of, places_of
from mmreview.store.database import Store
from mmreview.store.decisions import ANY_CODE, UNFLAGGED, Decision, Subject, Verdict
from mmreview.store.erasures import are_erased, has_erased
from mmreview.store.identity import FIELDS, MARK, located, marks_of
from mmreview.store.outputs import Layout, Output, keep_output, outputs_of
from mmreview.store.recognising import all_marks
from mmreview.store.records import Record, Records

_log = quoting_log(__name__)


def open_sheet(store: Store | None, source: Source, encoding: str | None = None) -> Sheet:
    """With the columns and the photos' folder of the audit that wrote it."""
    if not isinstance(source, Path):
        return Sheet(source, Layout(), None, encoding)
    if store and (known := outputs_of(store).get(source.resolve())):
        folder = known.layout.image_folder
        return Sheet(source, known.layout, None if folder is None else store.absolute(folder), encoding)
    origin = Origin.beside(source)
    return Sheet(source, Layout(origin.format, origin.columns), source.parent / origin.image_folder, encoding)


def take_in_table(store: Store, source: Source, encoding: str | None = None) -> int:
    """From any audit's table. Returns the number of the audit that has its rows."""
    path = source if isinstance(source, Path) else None
    known, stamp = (outputs_of(store).get(path.resolve()), stamp_of(path)) if path else (None, "")
    if known and (known.stamp == stamp or basis_of(store, known.audit).version):
        _take_in_changes(store, known, encoding)
        return known.audit
    sheet = open_sheet(store, source, encoding)
    sheet.check_is_audit()
    rows = _in_order(store, sheet)
    earlier = _released(path, sheet) if path else {}
    with store.writing():
        audit, reviews = adopt(store, sheet, rows, whole=True)
        cells = _take_in_rows(store, sheet, reviews, rows, known.cells if known else {}, earlier)
        if path:
            layout = replace(layout_of([sheet.reviews], store), reserved=None)
            keep_output(store, Output(path, audit, layout, stamp, cells))
    return audit


def take_in_outputs(store: Store) -> None:
    """From each file that was written from the store, and has been saved since."""
    for path, output in outputs_of(store).items():
        if stamp_of(path) not in ("", output.stamp) and store_of(path).location == store.backend.location:
            with _naming_the_fix(path):
                take_in_table(store, path)


def save_typed(output: Path, store: Store | None = None) -> None:
    """Before a file is replaced. Its decisions go to the store that it knows, or else to ``store``."""
    if not stamp_of(output):
        return
    with _naming_the_fix(output), contextlib.ExitStack() as stack:
        own = stack.enter_context(opened(store_of(output), store))
        if own and (known := outputs_of(own).get(output.resolve())):
            _take_in_changes(own, known, None)
        elif store and (sheet := open_sheet(store, output)).is_audit:
            earlier = _released(output, sheet)
            if earlier or any(row.is_decided for row in sheet):
                rows = _in_order(store, sheet)
                with store.writing():
                    _take_in_rows(store, sheet, adopt(store, sheet, rows, whole=False)[1], rows, {}, earlier)


def reviews_of(store: Store, sheet: Sheet, audit: int) -> np.ndarray:
    """``[rows]``: the review in each row of an audit's output, or 0 for one that the store does not know."""
    (numbers, stored), marks = all_marks(store), _marks(sheet, sheet)
    listed = {place.number: int(numbers.searchsorted(place.review)) for place in places_of(store, audit)}
    expected = np.array([listed.pop(row.number, -1) if "row" in sheet.added else -1 for row in sheet], int)
    return np.append(numbers, 0)[located(marks, stored.marks, expected)]


def without_erased(store: Store, sheet: Sheet, rows: list[SheetRow]) -> list[SheetRow]:
    """A file may be older than an erasure."""
    return (
        list(compress(rows, ~are_erased(store, _marks(sheet, rows)))) if rows and has_erased(store) else rows
    )


def _marks(sheet: Sheet, rows: Iterable[SheetRow]) -> np.ndarray:
    source, marks = AuditInput([sheet.reviews], kinds=dict.fromkeys(("image", "item_image"))), array("Q")
    for review in (review_of(source(row.cells).review) for row in rows):
        marks.extend(
            marks_of(review, source.columns & review.columns if sheet.mixed else source.columns, None)
        )
    return np.array(marks, MARK).reshape(-1, len(FIELDS))


def _in_order(store: Store, sheet: Sheet) -> list[SheetRow]:
    """As they were audited, which is all that tells equal reviews apart."""
    return without_erased(store, sheet, sorted(sheet, key=lambda row: row.number))


@contextlib.contextmanager
def _naming_the_fix(path: Path) -> Iterator[None]:
    """The command that meets a fault here was not given this file, nor its options."""
    try:
        yield
    except OptionError as error:
        fix = (
            f"`mmreview learn {path} --encoding cp1252`" if error.option == "encoding" else "a corrected file"
        )
        raise InputError(f"{error.cause}, and may hold decisions; first take those in with {fix}") from error
    except InputError as error:
        raise InputError(f"{error}; correct {path}, which may hold decisions, or delete it") from error


def _take_in_changes(store: Store, output: Output, encoding: str | None) -> None:
    if (stamp := stamp_of(output.path)) == output.stamp:
        return
    sheet = open_sheet(store, output.path, encoding)
    rows = without_erased(
        store, sheet, [row for row in sheet if row.is_decided] if sheet.decision_columns else []
    )
    known = reviews_of(store, sheet, output.audit)[[row.place - 1 for row in rows]].tolist() if rows else []
    with store.writing():
        output = outputs_of(store)[output.path]  # Another process may have been quicker.
        if strangers := [row for row, review in zip(rows, known, strict=True) if not review]:
            _log.warning(
                "%s has decisions on %d reviews that no audit had, the first in row %d. They are kept apart.",
                sheet.table.name,
                len(strangers),
                strangers[0].place,
            )
            adopted = iter(adopt(store, sheet, strangers, whole=False)[1])
            known = [review or next(adopted) for review in known]
        cells = _take_in_rows(store, sheet, known, rows, output.cells, {})
        keep_output(store, replace(output, stamp=stamp, cells=cells))


def _released(path: Path, sheet: Sheet) -> dict[int, list[Entry]]:
    return released_decisions(path, sheet.reviews, (row.cells for row in sheet if row.flags))


def _take_in_rows(
    store: Store,
    sheet: Sheet,
    reviews: Sequence[int],
    found: Sequence[SheetRow],
    before: Mapping[int, dict[str, str]],
    earlier: Mapping[int, list[Entry]],
) -> dict[int, dict[str, str]]:
    """From the rows of these reviews. Returns, by review, the last word that each cell has held.

    An empty cell says nothing, as it may be that of an older copy which was saved over the file.

    Args:
        before: The same, from the last time.
        earlier: What `released_decisions` gives for the sheet.
    """
    path, rows = sheet.table.path, dict(zip(reviews, found, strict=True))
    add_released(store, [(one, row.flags or [], earlier.get(row.place, [])) for one, row in rows.items()])
    now = {review: old | row.typed(old) for review, row in rows.items() for old in [before.get(review, {})]}
    changed = [Place(review, 0) for review in rows if now[review] != before.get(review, {})]
    moderator, entries = store.relative(path) if path else "a table", []
    for record in Records(store, changed):
        # A check's own cell comes first, as the review's is about whatever that leaves open.
        for column, word in sorted(now[record.review].items(), key=lambda cell: cell[0] == DECISION):
            if word != before.get(record.review, {}).get(column):
                new = _entries(record, rows[record.review].flags, column, word, moderator)
                kept = {**record.decisions, **{one.subject: one for one in new}}
                record = replace(record, decisions={key: one for key, one in kept.items() if one.verdict})
                entries += new
    decisions.add(store, entries)
    if entries:
        _log.info(
            "Took in what %s says of %s.",
            sheet.table.name,
            plural(len({one.review for one in entries}), "review"),
        )
    return {review: cells for review, cells in {**before, **now}.items() if cells}


def _entries(
    record: Record, shown: list[str] | None, column: str, word: str, moderator: str
) -> list[Decision]:
    """What one changed cell says. It is about the flags that its row has ``shown``, and no later ones."""
    checks = record.result.flags if shown is None else shown
    check = None if column == DECISION else column.removesuffix(f"_{DECISION}")
    if check in checks:
        checks = [check]
    elif check and (checks or word == "dismiss"):  # There was no such flag to decide.
        return []
    if word == UNDO:
        typed = [one for one in record.decisions.values() if one.typed]
        return [one.withdrawn() for one in typed if check in (None, one.check_name)]
    verdict: Verdict = "confirm" if word == "confirm" else "dismiss"
    subjects = [one for name in checks for one in record.subjects(name) or [Subject(name, ANY_CODE)]]
    if verdict == (record.verdict_of(check) if check and checks else record.verdict_on(subjects)):
        return []
    if verdict == "confirm":
        subjects = [one for one in subjects if record.decision(one) is None] or subjects
    joint = verdict == "confirm" and len({one.check_name for one in subjects}) > 1
    return [
        record.deciding(one, verdict, moderator, typed=True, joint=joint) for one in subjects or [UNFLAGGED]
    ]
