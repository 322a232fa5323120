"""An export's remarks and photos, kept on disk so that memory does not grow with them."""

import contextlib
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from mmreview.data.writing import batched
from mmreview.summarize.remarks import About, Remark

_NAME_BONUS = 0.2  # to the clarity of a remark whose words are its topic's name
_AS_GOOD = 0.1  # how much less clear than the best a quotation may be
_AT_ONCE = 1000
_TABLES = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE photos (content);
    CREATE TABLE remarks (item, row, doubted, praises, subject, words, named, clarity, sentence, start, stop);
    CREATE TABLE topics (subject, words, named, topic, name, PRIMARY KEY (subject, words, named));
"""
_SORTING = f"""
    CREATE TABLE said AS SELECT item, row, doubted, topic, praises, sentence, start, stop,
        clarity + {_NAME_BONUS} * (words IS name) AS merit
        FROM remarks JOIN topics USING (subject, words, named);
    CREATE INDEX by_item ON said (item, topic, praises);
    CREATE INDEX by_topic ON said (topic, praises);
    CREATE INDEX by_row ON said (row, topic, praises);
    DELETE FROM said WHERE doubted AND NOT EXISTS (SELECT 1 FROM said AS other WHERE NOT other.doubted
        AND other.item = said.item AND other.topic IS said.topic AND other.praises = said.praises);
"""


class Said(NamedTuple):
    """A sentence as it was written, and where an opinion's words are in it."""

    row: int
    sentence: str
    start: int
    stop: int


class _Photo(NamedTuple):
    number: int | None


class Spool:
    """Remarks are added, then sorted into topics, then read. An ``item`` of None stands for all."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute
        self._database = database

    def put_photo(self, source: object) -> object:
        """What to hold in its place, and to give to `photo`."""
        if not isinstance(source, bytes | bytearray):
            return source
        return _Photo(self._run("INSERT INTO photos VALUES (?)", [source]).lastrowid)

    def photo(self, held: object) -> object:
        query = "SELECT content FROM photos WHERE rowid = ?"
        return self._run(query, held).fetchone()[0] if isinstance(held, _Photo) else held

    def add(self, item: str, row: int, doubted: bool, remarks: Iterable[Remark], written: str) -> None:
        """``written`` is the review before it was cleaned."""
        for one in remarks:
            values = item, row, doubted, one.praises, *one.about, one.clarity, *_as_written(one, written)
            self._run(f"INSERT INTO remarks VALUES ({', '.join('?' * len(values))})", values)

    def targets(self, most: int) -> dict[About, int]:
        query = "SELECT subject, words, count(*) FROM remarks WHERE named GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2"
        found = self._run(f"{query} LIMIT ?", [most])
        return {About(subject, words, True): count for subject, words, count in found}

    def sort(self, topics_of: Callable[[Sequence[About]], Sequence[str | None]]) -> None:
        """What only doubted reviews say of an item is dropped, as none of them may be quoted."""
        for some in batched(self._run("SELECT DISTINCT subject, words, named FROM remarks"), _AT_ONCE):
            abouts = [About(subject, words, bool(named)) for subject, words, named in some]
            rows = zip(abouts, topics_of(abouts), strict=True)
            values = [(*about, topic, topic and topic.lower()) for about, topic in rows]
            self._database.executemany("INSERT INTO topics VALUES (?, ?, ?, ?, ?)", values)
        self._database.executescript(_SORTING)

    def rows(self, item: str | None) -> dict[tuple[str | None, bool], list[int]]:
        """By topic and whether they praise it, each once."""
        found: dict[tuple[str | None, bool], list[int]] = {}
        query = f"SELECT DISTINCT row, topic, praises FROM said WHERE {_of(item)} ORDER BY 1, 2, 3"
        for row, topic, praises in self._run(query, [item]):
            found.setdefault((topic, bool(praises)), []).append(row)
        return found

    def quotable(self, item: str | None, topic: str | None, praises: bool, most: int) -> list[Said]:
        """The best sentence, then others that are nearly as good."""
        chosen = f"{_of(item)} AND topic IS ? AND praises = ? AND NOT doubted"
        query = f"SELECT row, sentence, start, stop, max(merit) FROM said WHERE {chosen} GROUP BY sentence"
        found = self._run(f"{query} ORDER BY 5 DESC, row LIMIT ?", [item, topic, praises, most]).fetchall()
        return [Said(*one[:4]) for one in found if one[4] >= found[0][4] - _AS_GOOD]

    def best(self, row: int, topic: str | None, praises: bool) -> Said:
        query = "SELECT row, sentence, start, stop FROM said WHERE row = ? AND topic IS ? AND praises = ?"
        return Said(*self._run(f"{query} ORDER BY merit DESC", [row, topic, praises]).fetchone())


@contextlib.contextmanager
def open_spool() -> Iterator[Spool]:
    """Its file has no name, so nothing of it is left, however the process ends."""
    with contextlib.closing(sqlite3.connect("")) as database:
        database.executescript(_TABLES)
        try:
            yield Spool(database)
        except sqlite3.OperationalError as error:
            advice = "free some space, or set TMPDIR to another folder"
            raise OSError(f"a temporary file can't be written ({error}); {advice}") from error


def _of(item: str | None) -> str:
    return "? IS NULL" if item is None else "item = ?"


def _as_written(remark: Remark, written: str) -> tuple[str, int, int]:
    """With the spacing that cleaning took out, so that a search of the export finds it."""
    sentence, (start, stop) = remark.sentence, remark.span
    if sentence not in written:
        parts = sentence[:start], sentence[start:stop], sentence[stop:]
        pattern = "".join(f"({re.escape(part)})" for part in parts).replace("\\ ", r"\s+")
        if found := re.search(pattern, written):
            return found[0], len(found[1]), len(found[1] + found[2])
    return sentence, start, stop
