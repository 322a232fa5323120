"""What a report shows, gathered in one pass over the results, in memory that does not grow with them."""

import contextlib
import hashlib
import heapq
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from mmreview.batch.pages import Case, clip
from mmreview.batch.rates import Standouts, Tally
from mmreview.batch.summary import STATUSES
from mmreview.checks.interface import WORDS, whole_id
from mmreview.data.cells import id_cell
from mmreview.data.faults import fault_of
from mmreview.data.tables import Table
from mmreview.model.errors import InputError

BINS = 20
_NAMES = ("id", "item", "user")
_CONTENT = (*WORDS, "image", "time")
_FAILURES_SHOWN = 100
_NOTES_SHOWN = 3  # of each code


@dataclass(frozen=True)
class Names:
    """What a review is known by.

    Attributes:
        content: A hash that an account's review keeps under each variant of a product. It is None where
            the account or the content is not known.
    """

    id: str | None = None
    item: str | None = None
    user: str | None = None
    content: bytes | None = None

    @classmethod
    def of(cls, cells: Mapping[str, object]) -> "Names":
        """``cells`` are by input column. An id that can't be read is none."""
        names = {}
        for kind in _NAMES:
            with contextlib.suppress(InputError):
                names[kind] = id_cell(cells.get(kind))
        user, content = whole_id(names.get("user")), [cells.get(name) for name in _CONTENT]
        is_known = user and any(one is not None for one in content)
        digest = hashlib.blake2b(ascii([user, content]).encode(), digest_size=8) if is_known else None
        return cls(names.get("id"), whole_id(names.get("item")), user, digest.digest() if digest else None)


@dataclass(frozen=True)
class ReportRow:
    """One row's result.

    Attributes:
        case: Makes what a page shows of it, which takes opening its photos.
        flags: What its flags are called: by their check, or by their code.
        notes: The codes of its notes.
        dismissed: Whether moderators dismissed all of its flags.
    """

    number: int
    status: str
    conflict: float
    error: str | None
    names: Names
    case: Callable[[], Case]
    flags: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    dismissed: bool = False


@dataclass
class Overview:
    """What a run found.

    Attributes:
        counts: The number of rows of each status.
        bins: For each of `BINS` equal ranges of conflict, the numbers of other and of conflictive rows.
        worst: The rows with most conflict, worst first.
        noted: By code, the first rows that have that note.
        failures: The first rows whose status is ``error``, as number and message.
        flagged_with_errors: The number of conflictive rows with a part that could not be read.
        items, users: Those with more flags than chance explains.
    """

    threshold: float
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(STATUSES, 0))
    bins: list[list[int]] = field(default_factory=lambda: [[0, 0] for _ in range(BINS)])
    worst: list[ReportRow] = field(default_factory=list)
    noted: dict[str, list[ReportRow]] = field(default_factory=dict)
    failures: list[tuple[int, str]] = field(default_factory=list)
    flagged_with_errors: int = 0
    items: Standouts = field(default_factory=Standouts)
    users: Standouts = field(default_factory=Standouts)

    @property
    def rows(self) -> int:
        return sum(self.counts.values())


def names_of(table: Table, row: Mapping[str, object]) -> Names:
    cells, columns = {}, {} if fault_of(row) else table.found
    for name in filter(columns.get, _NAMES + _CONTENT):
        with contextlib.suppress(InputError):
            cells[name] = columns[name].read(row)
    return Names.of(cells)


def gather(
    rows: Iterable[ReportRow],
    threshold: float,
    *,
    keep: int,
    items: Iterable[str] = (),
    users: Standouts | None = None,
) -> Overview:
    """Count the rows and keep the ``keep`` worst. The rates of ``items`` come first, whatever they are.

    The accounts are counted too, unless the ``users`` that stand out are given.
    """
    overview = Overview(threshold)
    worst: list[tuple[float, int, ReportRow]] = []
    with contextlib.closing(Tally()) as by_item, contextlib.closing(Tally()) as by_user:
        for row in rows:
            flagged = row.status == "conflictive"
            overview.counts[row.status] += 1
            overview.bins[min(int(row.conflict * BINS), BINS - 1)][flagged] += 1
            overview.flagged_with_errors += bool(flagged and row.error)
            if row.status == "error" and len(overview.failures) < _FAILURES_SHOWN:
                overview.failures.append((row.number, clip(row.error, 400)))
            for code in row.notes:
                overview.noted[code] = [*overview.noted.get(code, ()), row][:_NOTES_SHOWN]
            push = heapq.heappush if len(worst) < keep else heapq.heappushpop
            push(worst, (row.conflict, -row.number, row))
            by_item.add(row.names.item, row.names.content, flagged and not row.dismissed)
            if users is None:
                by_user.add(row.names.user, row.names.content, flagged and not row.dismissed)
        overview.items, overview.users = by_item.standouts(items), users or by_user.standouts()
    overview.worst = [row for _, _, row in sorted(worst, reverse=True)]
    return overview
