"""The columns that an audit adds to each row."""

from collections.abc import Iterable, Sequence

from mmreview.batch.batches import Cells
from mmreview.checks.interface import Check
from mmreview.checks.profile import Adjustment, Profile
from mmreview.checks.results import DECIMALS
from mmreview.store.records import Record, Records

DECISION = "decision"
_VERDICT = {
    "status": "string",
    "conflict": "float64",
    "flags": "string",
    "reason": "string",
    "error": "string",
}


def audit_types(checks: Sequence[Check], profile: Profile, sampled: bool) -> dict[str, str]:
    """The added columns in order, each with its Arrow type."""
    types = dict(_VERDICT)
    for check in checks:
        types |= {f"{check.name}_status": "string", f"{check.name}_conflict": "float64"}
        if check.wording.lists_codes:
            types[f"{check.name}_codes"] = "string"
        if profile.adjustment(check.name) != Adjustment():
            types[f"{check.name}_default_conflict"] = "float64"
    if any(check.scores_items for check in checks):
        types |= {"item_conflict": "float64", "item_reason": "string"}
    return types | ({"sample": "bool"} if sampled else {}) | {"row": "int64"}


def audit_cells(record: Record) -> Cells:
    result = record.result
    cells: Cells = {
        "status": result.status,
        "conflict": result.conflict,
        "flags": ",".join(result.flags) or None,
        "reason": result.reason,
        "error": result.error,
        "sample": record.sampled and not result.flagged,
        "row": result.row,
    }
    for name, check in result.checks.items():
        cells |= {f"{name}_status": check.status, f"{name}_conflict": check.conflict}
        cells[f"{name}_codes"] = ",".join(result.codes(name)) or None
        cells[f"{name}_default_conflict"] = round(check.finding.conflict, DECIMALS)
    if listing := result.listing:
        cells |= {
            "item_conflict": listing.conflict,
            "item_reason": listing.reason if listing.flagged else None,
        }
    return cells


def decision_cells(records: Records) -> dict[int, dict[str, str]]:
    """By review, those that are not empty. Where several checks flag one, each has a cell of its own too."""
    found: dict[int, dict[str, str]] = {}
    for record in records.decided():
        flags = record.result.flags
        each = {f"{name}_{DECISION}": record.verdict_of(name) for name in flags if len(flags) > 1}
        if cells := {
            name: verdict for name, verdict in ({DECISION: record.verdict} | each).items() if verdict
        }:
            found[record.review] = {**cells}
    return found


def decision_types(cells: Iterable[Iterable[str]]) -> dict[str, str]:
    """The columns that some rows' `decision_cells` need."""
    return dict.fromkeys([DECISION, *sorted({name for own in cells for name in own})], "string")
