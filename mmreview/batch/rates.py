"""The accounts and items that have more flags than chance explains."""

import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import hypergeom

RATES_SHOWN = 15
_WRITTEN_AT_ONCE = 1000  # which is twice as quick as one by one
_MIN_FLAGGED = 3  # Two flags can be one mistake made twice.
_MIN_RATIO = (
    3  # to the others' rate; honest writers and products differ by less, which many reviews would show
)
_FALSE_ALARMS = 0.01  # the chance that anyone is named where flags fall at random


@dataclass(frozen=True)
class Rate:
    """How many of an item's or an account's reviews are flagged."""

    name: str
    reviews: int
    flagged: int


@dataclass(frozen=True)
class Standouts:
    """The first few that stand out, of ``named`` in all, among ``groups`` whose ``usual`` rate is given."""

    rates: Sequence[Rate] = ()
    named: int = 0
    groups: int = 0
    usual: float = 0.0


class Tally:
    """Counts reviews and flags by name. There may be as many names as reviews, so it does that on disk."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE reviews (name, content, flagged)")
        self._pending: list[tuple[str, bytes | None, bool]] = []

    def close(self) -> None:
        self._database.close()

    def add(self, name: str | None, content: bytes | None, flagged: bool) -> None:
        """A name's reviews with the same ``content`` count as one. None is like no other."""
        if name:
            self._pending.append((name, content, flagged))
        if len(self._pending) == _WRITTEN_AT_ONCE:
            self._write()

    def standouts(self, first: Iterable[str] = ()) -> Standouts:
        """Those with most flags lead, after the ``first``, which are listed whatever their rates.

        Each is compared with all others by Fisher's exact test, with Bonferroni's correction.
        """
        self._write()
        run = self._database.execute
        run(
            "CREATE TABLE rates AS SELECT name, count(*) AS size, sum(flagged) AS flags FROM ("
            "SELECT name, max(flagged) AS flagged FROM reviews GROUP BY name, coalesce(content, rowid)"
            ") GROUP BY name"
        )
        groups, reviews, flagged, tested = run(
            "SELECT count(*), total(size), total(flags), total(size >= ?) FROM rates", (_MIN_FLAGGED,)
        ).fetchone()
        several = run("SELECT * FROM rates WHERE flags >= ? ORDER BY flags DESC, size, name", (_MIN_FLAGGED,))
        rates = [Rate(*row) for row in several]
        sizes, flags = np.array([one.reviews for one in rates]), np.array([one.flagged for one in rates])
        is_high = flags * (reviews - sizes) >= _MIN_RATIO * (flagged - flags) * sizes
        is_rare = _chances(sizes, flags, int(reviews), int(flagged)) * tested < _FALSE_ALARMS
        named = [Rate(*row) for name in first for row in run("SELECT * FROM rates WHERE name = ?", (name,))]
        named += [rate for rate, stands_out in zip(rates, is_high & is_rare, strict=True) if stands_out]
        named = list(dict.fromkeys(named))
        return Standouts(named[:RATES_SHOWN], len(named), groups, flagged / max(reviews, 1))

    def _write(self) -> None:
        self._database.executemany("INSERT INTO reviews VALUES (?, ?, ?)", self._pending)
        self._pending.clear()


def _chances(sizes: np.ndarray, flags: np.ndarray, reviews: int, flagged: int) -> np.ndarray:
    """Of at least so many flags among so many reviews. Each takes long, and most pairs repeat."""
    (size, count), places = np.unique([sizes, flags], axis=1, return_inverse=True)
    return hypergeom.sf(count - 1, reviews, flagged, size)[places.ravel()]
