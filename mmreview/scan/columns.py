"""The columns that a scan adds to each row."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from mmreview.data.grids import column_key, free_name
from mmreview.model.errors import InputError

_DECIMALS = 6
_NUMBERS = ("conflict", "score", "uncertainty", "reliability", "conflictive_degree")
_VERDICT = {
    "status": "string",
    "conflict": "float64",
    "reason": "string",
    "suspect_photo": "string",
    "suspect_photo_index": "int64",
    "predicted_label": "string",
    "score": "float64",
    "uncertainty": "float64",
    "reliability": "float64",
    "conflictive_degree": "float64",
    "error": "string",
}
_OPINION = {"label": "string", "score": "float64", "uncertainty": "float64", "conflict": "float64"}
_TRACE = {"views": "string", "row": "int64", "model": "string"}

Entry = Mapping[str, Any]
# By image view, each photo as its cell named it, or None for a photo that the cell holds itself.
PhotoNames = Mapping[str, Sequence[str | None]]


def result_types(views: Mapping[str, str]) -> dict[str, str]:
    """The added columns in order, each with its Arrow type."""
    opinions = {
        _view_column(name, field): kind
        for name, modality in views.items()
        for field, kind in (_OPINION | ({"excerpt": "string"} if modality == "text" else {})).items()
    }
    return _VERDICT | opinions | _TRACE


def output_names(names: Sequence[str], input_columns: Sequence[str]) -> dict[str, str]:
    """What each added column is called in the file. An input column keeps its name, and ours gives way."""
    taken = {column_key(column) for column in input_columns}
    return {
        name: free_name(f"mmreview_{name}", taken) if column_key(name) in taken else name for name in names
    }


def result_column(columns: Sequence[str], name: str) -> str:
    """Among a finished scan's ``columns``, the one that it added as ``name``."""
    pattern = re.compile(rf"{re.escape(name)}|mmreview_{re.escape(name)}(_\d+)?")
    for column in reversed(columns):
        if pattern.fullmatch(column):
            return column
    raise InputError(f"the table has no column {name!r}; give a file that `mmreview scan` wrote")


def result_cells(result: Mapping[str, Any], errors: Sequence[str], photos: PhotoNames) -> dict[str, Any]:
    """One review's result as flat cells. Empty ones are left out."""
    entries = [{key: _rounded(value) for key, value in entry.items()} for entry in result["views"]]
    flagged = result["status"] == "conflictive"
    cells = {
        # An unreadable part hides no conflict among the others, but nor can the row be called consistent.
        "status": "error" if errors and not flagged else result["status"],
        "predicted_label": result["label"],
        **{name: _rounded(result[name]) for name in _NUMBERS},
        "error": "; ".join(errors) or None,
        "views": entries,
    }
    by_conflict = sorted(entries, key=lambda entry: (-entry["conflict"], entry["uncertainty"]))
    for entry in reversed(by_conflict):
        cells |= {_view_column(entry["name"], field): entry[field] for field in (*_OPINION, "excerpt")}
    if flagged and by_conflict:
        pair = _opposed(by_conflict)
        pair.sort(key=entries.index)
        sentence = " disagrees with ".join(_described(entry, photos) for entry in pair)
        cells["reason"] = f"{sentence[0].upper()}{sentence[1:]}."
        suspects = [entry for entry in pair if entry["name"] in photos]
        if suspects:
            suspect = max(suspects, key=lambda entry: (entry["conflict"], entry["label"] != result["label"]))
            cells["suspect_photo"] = photos[suspect["name"]][suspect["index"]]
            cells["suspect_photo_index"] = suspect["index"]
    return {name: value for name, value in cells.items() if value is not None}


def _view_column(view: str, field: str) -> str:
    name = f"{view}_{field}"
    return f"view_{name}" if name in _VERDICT else name


def _rounded(value: Any) -> Any:
    return round(value, _DECIMALS) if isinstance(value, float) else value


def _opposed(by_conflict: Sequence[Entry]) -> list[Entry]:
    """The entry with most conflict and its likeliest opponent."""
    first, *others = by_conflict
    others.sort(key=lambda entry: (entry["name"] == first["name"], -entry["conflict"]))
    return [first, *others[:1]]


def _described(entry: Entry, photos: PhotoNames) -> str:
    # The label of an uncertain view is only the nearest on the list, and would mislead.
    label = f" ({entry['label']})" if entry["uncertainty"] < 0.5 else ""
    if entry["name"] in photos:
        return f"photo {photos[entry['name']][entry['index']] or entry['index'] + 1}{label}"
    excerpt = " ".join((entry["excerpt"] or "").split())
    quote = f' "{excerpt if len(excerpt) <= 120 else excerpt[:117] + "..."}"' if excerpt else ""
    return f"the {entry['name']}{quote}{label}"
