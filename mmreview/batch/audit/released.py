"""Take in ``OUT.decisions`` of version 1, which knows a review by a hash and decides all of it at once."""

import contextlib
import hashlib
import itertools
import logging
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from mmreview.data.cells import id_cell, text_cell
from mmreview.data.columns.fields import BOXES, Column
from mmreview.data.formulas import starts_formula
from mmreview.data.tables import Table
from mmreview.model.errors import InputError
from mmreview.model.ratings import read_rating
from mmreview.store import decisions
from mmreview.store.database import Store
from mmreview.store.decisions import ANY_CODE, UNFLAGGED, Decision, Subject, Verdict

_Reader = Callable[[object], object]
_NUMBER = re.compile(r"[-+]?\d+\.?\d*")
_READERS: dict[str, _Reader] = {
    **dict.fromkeys(("id", "user", "item"), id_cell),
    **dict.fromkeys(("text", "title"), text_cell),
    "image": lambda cell: str(cell or ""),
}
# Thumbs and words were no ratings, and 5E+00 or 4½ was taken for two numbers, of which the lower counted.
_RATINGS: tuple[_Reader, ...] = (
    lambda cell: float(read_rating(cell).value),
    lambda cell: None,
    lambda cell: min(
        map(float, _NUMBER.findall(normalize("NFKC", str(cell)).replace(",", "."))), default=None
    ),
)
_log = logging.getLogger(__name__)


class Entry(NamedTuple):
    moderator: str
    verdict: Verdict
    time: float


def released_decisions(output: Path, reviews: Table) -> dict[int, list[Entry]]:
    """By the place of their review in the table, from 1. The file is left as it is."""
    path = output.with_name(f"{output.name}.decisions")
    if not path.is_file():
        return {}
    by_key = defaultdict(list)
    try:
        with contextlib.closing(sqlite3.connect(path)) as database:
            if database.execute("PRAGMA user_version").fetchone()[0]:
                query = "SELECT review, moderator, decision, time FROM decisions ORDER BY id"
                for key, *entry in database.execute(query):
                    by_key[key].append(Entry(*entry))
    except sqlite3.Error as error:
        raise InputError(f"{path}, which keeps the decisions, can't be used: {error}") from error
    found = {}
    for marked, columns, rating in itertools.product((False, True), _columns_then(reviews), _RATINGS):
        seen = Counter[str]()
        for place, row in enumerate(reviews if by_key else (), 1):
            seen[digest := _digest(columns, _marked(row) if marked else row, rating)] += 1
            if entries := by_key.pop(f"{digest}-{seen[digest]}", None):
                found[place] = entries
    if by_key:
        _log.info("%d decisions in %s are about reviews that %s lacks.", len(by_key), path, reviews.name)
    return found


def add_released(store: Store, decided: list[tuple[int, list[str], list[Entry]]]) -> None:
    """Each review comes with the checks that flagged it. An entry is taken once, whatever flags follow."""
    taken = {(one.moderator, one.time) for one in decisions.history(store)}
    decisions.add(
        store,
        [
            Decision(
                review, *subject, verdict, moderator, time, joint=verdict == "confirm" and len(flags) > 1
            )
            for review, flags, entries in decided
            for moderator, verdict, time in entries
            if (moderator, time) not in taken
            for subject in [Subject(check, ANY_CODE) for check in flags] or [UNFLAGGED]
        ],
    )


def _marked(row: Mapping[str, object]) -> dict[str, object]:
    """An export's own apostrophe before a formula was then part of the text."""
    return {
        name: f"'{cell}" if isinstance(cell, str) and starts_formula(cell) else cell
        for name, cell in row.items()
    }


def _columns_then(table: Table) -> list[dict[str, Column]]:
    """Where there are boxes, the text may have been all in either order, or just one, or not found."""
    if not (boxes := [keys for name in BOXES if name in table.found for keys in table.found[name].places]):
        return [table.found]
    rest = {name: column for name, column in table.found.items() if name != "text"}
    texts = [Column.of(some, "lines") for some in (boxes, boxes[::-1], *([one] for one in boxes))]
    return [table.found, *(rest | {"text": text} for text in texts), rest]


def _digest(columns: Mapping[str, Column], row: Mapping[str, object], read_stars: _Reader) -> str:
    parts: dict[str, object] = {}
    for name, read in (_READERS | {"rating": read_stars}).items():
        if name in columns:
            parts[name] = None
            with contextlib.suppress(InputError):
                parts[name] = read(columns[name].read(row))
    rating, photos = parts.pop("rating", None), parts.pop("image", "")
    return hashlib.sha256(ascii([*parts.values(), rating, photos]).encode()).hexdigest()[:32]
