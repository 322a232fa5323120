"""The rows of an audit's files, one file after another."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from mmreview.batch.batches import Cells, Watched
from mmreview.data.columns.fields import Row
from mmreview.data.columns.headings import column_key, free_name
from mmreview.data.tables import Table


class _RowOfFile(Row):
    __slots__ = ("file",)
    file: int


class Chain:
    """With several files, each row has all their columns, and one more that names its own file.

    Attributes:
        left_out: ``[N]``, the rows to pass over, once that is known.
    """

    def __init__(self, tables: Sequence[Table]) -> None:
        self._files, self.left_out = [Watched(table) for table in tables], np.zeros(0, bool)
        self.columns = list(dict.fromkeys(name for table in tables for name in table.columns))
        self.types = {
            name: kind
            for one in tables
            for name, kind in one.types.items()
            if all(other.types.get(name) == kind for other in tables if name in other.columns)
        }
        if len(tables) > 1:
            self.columns.append(free_name("source_file", set(map(column_key, self.columns))))

    def __iter__(self) -> Iterator[Cells]:
        if len(self._files) == 1:
            return iter(self._files[0])
        return itertools.compress(self._rows(), itertools.chain(~self.left_out, itertools.repeat(True)))

    def _rows(self) -> Iterator[Cells]:
        for file, rows in enumerate(self._files):
            empty = dict.fromkeys(self.columns) | {self.columns[-1]: Path(rows.table.name).name}
            for cells in rows:
                row = _RowOfFile(empty | cells)
                row.file = file
                yield row


def file_of(row: Mapping[str, object]) -> int:
    """The position of the table that a chain's row is from."""
    return row.file if isinstance(row, _RowOfFile) else 0
