"""Take in ``OUT.decisions`` of version 1, which knows a review by a hash and decides all of it at once."""

import contextlib
import hashlib
import itertools
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from mmreview.data.cells import id_cell, text_cell
from mmreview.data.columns.fields import BOXES, Column, Record
from mmreview.data.columns.headings import roles
from mmreview.data.columns.samples import Sample, take_samples
from mmreview.data.formulas import starts_formula
from mmreview.data.notes import quoting_log
from mmreview.data.tables import Table
from mmreview.model.errors import InputError
from mmreview.model.ratings import read_rating
from mmreview.store import decisions
from mmreview.store.database import Store
from mmreview.store.decisions import ANY_CODE, UNFLAGGED, Decision, Subject, Verdict

_Reader = Callable[[object], object]
_NUMBER = re.compile(r"[-+]?\d+\.?\d*")
# In the order of the hash. Of 5E+00 or 4½ the lower number counted.
_READERS: dict[str, tuple[_Reader, ...]] = {
    **dict.fromkeys(("id", "user", "item"), (id_cell,)),
    **dict.fromkeys(("text", "title"), (text_cell,)),
    "rating": (
        lambda cell: float(read_rating(cell).value),
        lambda cell: min(
            map(float, _NUMBER.findall(normalize("NFKC", str(cell)).replace(",", "."))), default=None
        ),
    ),
    "image": (lambda cell: str(cell or ""),),
}
_ABSENT = {"rating": (None,), "image": ("",)}
_ROWS_TRIED = 1000
_log = quoting_log(__name__)


class Entry(NamedTuple):
    moderator: str
    verdict: Verdict
    time: float


class _Way(NamedTuple):
    """How one part of a review may have been hashed. Without a ``column``, it is always ``otherwise``.

    Attributes:
        is_marked: Whether the export had an apostrophe before a formula, which then counted as text.
    """

    column: Column | None = None
    read: _Reader = str
    is_marked: bool = False
    otherwise: tuple[object, ...] = (None,)

    def __call__(self, row: Mapping[str, object]) -> tuple[object, ...]:
        with contextlib.suppress(InputError):
            if self.column is not None:
                cell = self.column.read(row)
                is_marked = self.is_marked and isinstance(cell, str) and starts_formula(cell)
                return (self.read(f"'{cell}" if is_marked else cell),)
        return self.otherwise


def released_decisions(output: Path, table: Table, flagged: Iterable[Record] = ()) -> dict[int, list[Entry]]:
    """By the place of their review in the table, from 1. Most are about its ``flagged`` rows."""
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
    for ways in _ways_then(table, flagged, by_key) if by_key else ():
        seen = Counter[str]()
        for place, row in enumerate(table, 1):
            seen[digest := _digest(way(row) for way in ways)] += 1
            if entries := by_key.pop(f"{digest}-{seen[digest]}", None):
                found[place] = entries
        if not by_key:
            return found
    if by_key:
        _log.info("%d decisions in %s are about reviews that %s lacks.", len(by_key), path, table.name)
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


def _ways_then(table: Table, flagged: Iterable[Record], wanted: Collection[str]) -> Iterator[Sequence[_Way]]:
    """Today's, then any that gives a ``wanted`` key. The file does not say which columns were chosen."""
    samples = list(take_samples(table, table.columns)[0].values())
    each = [list(_ways(name, table, samples)) for name in _READERS]
    yield [ways[0] for ways in each]
    digests = {key.partition("-")[0] for key in wanted}
    for row in itertools.chain(flagged, itertools.islice(table, _ROWS_TRIED)):
        parts = [{way(row): way for way in reversed(ways)} for ways in each]
        for values in itertools.product(*parts):
            if _digest(values) in digests:
                yield [ways[value] for ways, value in zip(parts, values, strict=True)]
                digests = {key.partition("-")[0] for key in wanted}


def _ways(name: str, table: Table, samples: Sequence[Sample]) -> Iterator[_Way]:
    """Today's column, or none. Unless it has the part's own name, any other that looks like the part."""
    absent, today = _Way(otherwise=_ABSENT.get(name, ())), table.found.get(name)
    columns = [] if today is None else [Column(today, today.places, today.merge)]
    yield _Way(columns[0], _READERS[name][0]) if columns else absent
    if today != name or name not in ("id", "user", "item", "text"):
        yield absent
        for sample in samples:
            is_unnamed = sample.name.owner in (None, "review") and sample.name.kind in (None, "link")
            is_shown = sample.shapes["email"] > 0 if name == "user" else name in ("text", "rating", "image")
            if name in roles(sample.name) or (is_unnamed and is_shown and name in sample.may_be):
                columns.append(
                    Column.of([sample.keys], "list" if name == "image" and sample.keys[1:] else "first")
                )
    if name == "text":  # The boxes of a form were the text, or one of them was.
        boxes = [one.keys for one in samples if one.values and BOXES.keys() & roles(one.name)]
        columns += [Column.of(some, "lines") for some in (boxes, *zip(boxes)) if some]
    yield from itertools.starmap(_Way, itertools.product(columns, _READERS[name], (False, True)))
    if name in ("user", "rating"):  # "Anonymous" was nobody, and a thumb no rating.
        yield _Way()


def _digest(parts: Iterable[tuple[object, ...]]) -> str:
    return hashlib.sha256(ascii([value for part in parts for value in part]).encode()).hexdigest()[:32]
