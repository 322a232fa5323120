"""Noticing rows that were picked for being flagged, and so stand for no export."""

import re
from collections.abc import Sequence

from torch import Tensor

from mmreview.data.tables import Table
from mmreview.training.rows import Row

ADVICE = "Use rows drawn at random, or give decisions on an audit's flags to `mmreview learn`."
_NEARLY_ALL = 0.9
_FEWEST = 5  # fewer rows may all be flagged by chance


def flagged_before(table: Table, rows: Sequence[Row]) -> str | None:
    """If the table's own statuses show that these rows were picked, the start of a sentence on the harm."""
    statuses, sampled = (_cells(table, name, rows) for name in ("status", "sample"))
    flags = statuses.count("conflictive")
    unflagged = (drawn for status, drawn in zip(statuses, sampled, strict=True) if status != "conflictive")
    picked = flags + sum(drawn in ("true", "1") for drawn in unflagged)
    if not flags or picked < _NEARLY_ALL * len(rows):
        return None
    sample = f" and {picked - flags:,} its sample" if picked > flags else ""
    return f"Of {len(rows):,} rows, {flags:,} are an earlier run's flags{sample}, so"


def flagged_now(flagged: Tensor, share: float = _NEARLY_ALL) -> str | None:
    """The same from the model's flags ``[N]``, which are for fewer reasons than an audit's."""
    if len(flagged) < _FEWEST or flagged.sum() < share * len(flagged):
        return None
    return f"The model flags {int(flagged.sum()):,} of {len(flagged):,} rows. If they were picked for that,"


def confirmed(table: Table, rows: Sequence[Row]) -> set[int]:
    """The numbers of the rows of an audit's output in which a moderator has found a conflict."""
    cells = zip(rows, _cells(table, "decision", rows), _cells(table, "row", rows), strict=True)
    return {row.number for row, word, number in cells if number and word in ("confirm", "confirmed")}


def _cells(table: Table, name: str, rows: Sequence[Row]) -> list[str]:
    """The rows' cells in a column that `scan` or `audit` added, which has a prefix if its name was taken."""
    columns = [column for column in table.columns if re.fullmatch(rf"{name}|mmreview_{name}(_\d+)?", column)]
    if not columns:
        return [""] * len(rows)
    cells = [str(record[columns[-1]]).strip().lower() for record in table]
    return [cells[row.number - 1] for row in rows]
