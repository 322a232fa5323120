"""The columns that a scan adds to each row."""

from collections.abc import Mapping, Sequence
from typing import Any

from mmreview.batch.batches import Cells, Item
from mmreview.checks.verdict import explain

_DECIMALS = 6
_NO_EVIDENCE = 0.99  # the uncertainty from which a label would be an accident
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


def result_types(views: Mapping[str, str]) -> dict[str, str]:
    """The added columns in order, each with its Arrow type."""
    opinions = {
        _view_column(name, field): kind
        for name, modality in views.items()
        for field, kind in (_OPINION | ({"excerpt": "string"} if modality == "text" else {})).items()
    }
    return _VERDICT | opinions | _TRACE


def result_cells(
    result: Mapping[str, Any], errors: Sequence[str], item: Item, views: Mapping[str, str], threshold: float
) -> Cells:
    """One review's result as flat cells. Empty ones are left out."""
    entries: list[Cells] = [
        {key: _rounded(value) for key, value in entry.items()} for entry in result["views"]
    ]
    flagged = result["status"] == "conflictive"
    cells = {
        # An unreadable part hides no conflict among the others, but nor can the row be called consistent.
        "status": "error" if errors and not flagged else result["status"],
        "predicted_label": _label(result),
        **{name: _rounded(result[name]) for name in _NUMBERS},
        "error": "; ".join(errors) or None,
        "views": entries,
    }
    # Of a view's several photos, the last in this order fills its columns.
    for entry in sorted(
        entries, key=lambda entry: (entry["conflict"], -entry["uncertainty"], -entry["index"])
    ):
        opinion = entry | {"label": _label(entry)}
        cells |= {_view_column(entry["name"], field): opinion[field] for field in (*_OPINION, "excerpt")}
    suspects = [entry for entry in entries if entry["name"] in item.photos]
    if flagged:
        cells["reason"] = explain(result, views, item.review, threshold)
    if flagged and suspects:
        suspect = max(suspects, key=lambda entry: entry["conflict"])
        if suspect["conflict"] >= round(threshold, _DECIMALS):  # Else the conflict is between other views.
            cells["suspect_photo"] = item.photos[suspect["name"]][suspect["index"]]
            cells["suspect_photo_index"] = suspect["index"]
    return {name: value for name, value in cells.items() if value is not None}


def _label(opinion: Mapping[str, Any]) -> str | None:
    return opinion["label"] if opinion["uncertainty"] < _NO_EVIDENCE else None


def _view_column(view: str, field: str) -> str:
    name = f"{view}_{field}"
    return f"view_{name}" if name in _VERDICT else name


def _rounded(value: object) -> object:
    return round(value, _DECIMALS) if isinstance(value, float) else value
