"""A table as reviews, labels and features, for training, calibrating and evaluating."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from mmreview.data.cells import ReviewReader
from mmreview.data.faults import whole_rows
from mmreview.data.notes import quoting_log
from mmreview.data.tables import Table
from mmreview.data.views import announce_absent_views, present_views
from mmreview.model.configuration import ConflictiveConfig
from mmreview.model.context import context_of
from mmreview.model.encoders.store import FeatureStore
from mmreview.model.errors import InputError, is_missing
from mmreview.model.extraction import Extraction, Store
from mmreview.model.processing import ConflictiveProcessor, Review, placement
from mmreview.training.sources import LabelledSource, Split, open_source

Progress = Callable[[int, int], None]
Read = Callable[[Sequence[Review], Store | None], Extraction]  # an extractor, or a pipeline's `preprocess`

_CHUNK = 256
_MAX_UNREADABLE_SHARE = 0.2
_TRUTHS = dict.fromkeys(("1", "true", "yes"), True) | dict.fromkeys(("0", "false", "no"), False)

log = quoting_log("mmreview")


@dataclass(frozen=True)
class Row:
    """A review, its place in the table from 1, and what is known of it."""

    number: int
    review: Review
    label: str | None
    mismatch: bool | None


def open_test_rows(
    source: LabelledSource, config: ConflictiveConfig, label_column: str, split: Split
) -> tuple[Table, dict[str, str]]:
    """A source as a table, and those of a model's views and context that it has."""
    modalities, context = config.view_modalities, context_of(config.detector)
    table = open_source(source, list(modalities), label_column, split)
    announce_absent_views(table, modalities, context)
    return table, present_views(table, modalities, context)


def read_rows(table: Table, modalities: Mapping[str, str], label_column: str | None) -> list[Row]:
    """Every whole row. A cell that can't be used is an error, except for a photo, which `extract` reports."""
    reader, mismatch_column = ReviewReader(table, modalities), table.find("mismatch")
    classes, rows = classes_of(table, label_column), []
    for number, cells in whole_rows(table, table.notes):
        try:
            review, problems = reader.lenient(cells)
            if problems:
                raise InputError(problems[0])
            label = _name(_class(cells[label_column], classes)) if label_column else None
            rows.append(
                Row(number, review, label, _truth(cells[mismatch_column]) if mismatch_column else None)
            )
        except InputError as error:
            raise InputError(f"{table.name}, row {number}: {error}") from error
    if not rows and (first := next(iter(table), None)):
        raise InputError(f"{table.name}, row 1: {first.fault}")
    return rows


def classes_of(table: Table, column: str | None) -> list[str]:
    """The names of a ``ClassLabel`` column's classes, in the order of their ids. Other columns have none."""
    return [_name(name) or "" for name in table.classes().get(column, [])] if column else []


def _class(cell: object, classes: Sequence[str]) -> object:
    """A class id as its name. ``datasets`` writes -1 for no label."""
    if not classes or not isinstance(cell, int):
        return cell
    if cell >= len(classes):
        raise InputError(f"the class id {cell} has no name, as the file names only {len(classes)} classes")
    return classes[cell] if cell >= 0 else None


def _name(cell: object) -> str | None:
    """A label as text. A column of whole numbers with a gap is often saved as floats; 3.0 is still 3."""
    if is_missing(cell):
        return None
    if not isinstance(cell, str | int | float | np.generic):
        raise InputError(f"a label must be one name or number, not a {type(cell).__name__}")
    return re.sub(r"^(-?\d+)\.0+$", r"\1", str(cell).strip())


def _truth(cell: object) -> bool | None:
    name = _name(cell)
    if name is not None and name.lower() not in _TRUTHS:
        raise InputError(f"the column mismatch must hold 1 or 0, not {name[:40]!r}")
    return None if name is None else _TRUTHS[name.lower()]


def keep_rows(rows: Sequence[Row], wanted: Callable[[Row], object], others: str) -> list[Row]:
    """The wanted rows, with a notice of how many are left out as being ``others``."""
    kept = [row for row in rows if wanted(row)]
    if 0 < len(kept) < len(rows):
        log.warning("Leaving out %d of %d rows: %s.", len(rows) - len(kept), len(rows), others)
    return kept


def check_rows(rows: Sequence[Row], processor: ConflictiveProcessor, source: str) -> None:
    """Refuse ragged vectors and overlong texts before any encoding."""
    for row in rows:
        for name in row.review:
            try:
                processor.split(row.review, name)
            except InputError as error:
                raise InputError(f"{source}, row {row.number}: {name}: {error}") from error


def extract(read: Read, rows: Sequence[Row], progress: Progress | None, *, cached: bool = True) -> Extraction:
    """The rows' features. A photo that can't be read counts as missing, unless there are many such."""
    extraction = features_of(read, [row.review for row in rows], progress, cached=cached)
    _report_unreadable(rows, extraction)
    return extraction


def features_of(
    read: Read, reviews: Sequence[Review], progress: Progress | None = None, *, cached: bool = True
) -> Extraction:
    """`extract`, which says nothing of the parts that can't be read."""
    store, whole = FeatureStore() if cached else None, Extraction([])
    features: dict[str, list[Tensor]] = {}
    for start in range(0, len(reviews), _CHUNK):
        if progress:
            progress(start, len(reviews))
        chunk = read(reviews[start : start + _CHUNK], store)
        whole.errors += chunk.errors
        for name, view in chunk.views.items():
            features.setdefault(name, []).append(view["features"])
        for name, parts in chunk.parts.items():
            whole.parts.setdefault(name, []).extend(replace(part, row=part.row + start) for part in parts)
    if progress:
        progress(len(reviews), len(reviews))
    for name, parts in whole.parts.items():
        if parts:
            whole.views[name] = placement(parts) | {"features": torch.cat(features[name])}
    return whole


def _report_unreadable(rows: Sequence[Row], extraction: Extraction) -> None:
    failed = [(row.number, errors[0]) for row, errors in zip(rows, extraction.errors, strict=True) if errors]
    if not failed:
        return
    problem = (
        f"{len(failed)} of {len(rows)} rows have a part that can't be read, the first in row {failed[0][0]}"
    )
    if len(failed) > _MAX_UNREADABLE_SHARE * len(rows) or not extraction.views:
        raise InputError(f"{problem}: {failed[0][1]}")
    log.warning("%s (%s). Such parts count as missing.", problem, failed[0][1])
