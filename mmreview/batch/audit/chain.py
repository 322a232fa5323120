"""The rows of an audit's files, one file after another."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from mmreview.batch.batches import Cells, Watched
from mmreview.data.columns.headings import column_key, free_name
from mmreview.data.tables import Table


class RowOfFile(Cells):
    """A row under the headings of all the files, with its ``file``'s position and its ``own`` cells there."""

    __slots__ = ("file", "own")
    file: int
    own: Cells


class Chain:
    """With several files, each row has all their columns, and one more that names its own file.

    A part of the review stays in one column, though a later file calls it otherwise.

    Attributes:
        shown: For each row, whether it is gone through. At first all are.
    """

    def __init__(self, tables: Sequence[Table]) -> None:
        self._files, self._names = [Watched(table) for table in tables], _common_names(tables)
        self.shown: Iterable[bool] = itertools.repeat(True)
        self.columns = list(dict.fromkeys(name for names in self._names for name in names.values()))
        kinds = [
            {names[own]: one.types.get(own) for own in names}
            for one, names in zip(tables, self._names, strict=True)
        ]
        self.types = {
            name: kind
            for own in kinds
            for name, kind in own.items()
            if kind and all(other.get(name, kind) == kind for other in kinds)
        }
        if len(tables) > 1:
            self.columns.append(free_name("source_file", set(map(column_key, self.columns))))

    def __iter__(self) -> Iterator[Cells]:
        rows = itertools.chain.from_iterable(map(self.of_file, range(len(self._files))))
        return itertools.compress(rows, self.shown)

    def of_file(self, file: int) -> Iterator[Cells]:
        rows, names = self._files[file], self._names[file]
        if len(self._files) == 1:
            yield from rows
            return
        empty = dict.fromkeys(self.columns) | {self.columns[-1]: Path(rows.table.name).name}
        for own in rows:
            row = RowOfFile(empty | {names[name]: cell for name, cell in own.items()})
            row.file, row.own = file, own
            yield row


def file_of(row: Mapping[str, object]) -> int:
    return row.file if isinstance(row, RowOfFile) else 0


def own_cells(row: Mapping[str, object]) -> Mapping[str, object]:
    """The row as its own table gave it."""
    return row.own if isinstance(row, RowOfFile) else row


def _common_names(tables: Sequence[Table]) -> list[dict[str, str]]:
    """For each table, what each of its columns is called in the chain."""
    first: dict[str, str] = {}
    names = [{name: name for name in table.columns} for table in tables]
    for table, own in zip(tables, names, strict=True) if len(tables) > 1 else ():
        for field, column in table.found.items():
            if column in own and first.setdefault(field, str(column)) not in own.values():
                own[column] = first[field]
    return names
