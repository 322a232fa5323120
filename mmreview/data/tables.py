"""The one table reader that every command shares."""

import codecs
import contextlib
import functools
import gzip
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

from mmreview.data import records
from mmreview.data.exports import EXPORTS, Export
from mmreview.data.grids import Grid, Line, column_key, csv_lines, xlsx_lines
from mmreview.model.errors import InputError

DEFAULT_COLUMNS = ("user", "item", "rating", "time", "title", "text", "image", "label")
_FILE_TYPES = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
}
_DELIMITERS = {"csv": ",;\t|", "tsv": "\t,;|"}


def file_type(path: str | os.PathLike[str]) -> str:
    """The format that a file's extension names: csv, tsv, json, jsonl, parquet or xlsx."""
    name = Path(path).name.lower()
    kind = _FILE_TYPES.get(Path(name.removesuffix(".gz")).suffix)
    if kind is None or (name.endswith(".gz") and kind in ("parquet", "xlsx")):
        raise InputError(
            f"{path}: the name must end in .csv, .tsv, .json or .jsonl (each may add .gz), .parquet or .xlsx"
        )
    return kind


def read_table(
    source: Any,
    *,
    format: str | None = None,
    encoding: str | None = None,
    image_folder: str | os.PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
) -> "Table":
    """Open a table of reviews. Rows are read as they are iterated, with their values as they were saved.

    Args:
        source: A CSV, TSV, JSON, JSON Lines (or their gzip forms), Parquet or xlsx file, a pandas
            DataFrame, a ``datasets.Dataset`` or a list of dicts. A ``Table`` is returned as it is.
        format: The export that the table came from: ``amazon``, ``google-local``, ``yelp-photos`` or
            ``yelp-reviews``. Its columns then answer to the default names.
        encoding: A text file's encoding, if not UTF-8.
        image_folder: Photo paths are relative to this folder and must stay inside it. It defaults to a
            file's own folder. A table in memory has none by default, and its paths are used as given.
        columns: The table's own name for a default column or view, such as ``{"text": "body"}``.
    """
    if isinstance(source, Table):
        return source
    if format is not None and format not in EXPORTS:
        raise InputError(f"unknown format {format!r}; choose one of {', '.join(EXPORTS)}")
    if image_folder is not None and not Path(image_folder).is_dir():
        raise InputError(f"the image folder {image_folder} does not exist")
    try:
        encoding = codecs.lookup(encoding or "utf-8").name
        "".encode(encoding)  # Refuses codecs that are not for text.
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; try utf-8, cp1252 or utf-16") from None
    export = EXPORTS[format] if format else Export()
    return Table(source, export=export, encoding=encoding, image_folder=image_folder, renames=columns or {})


class Table:
    """Rows as dicts that each hold every one of ``columns``. It can be iterated again and again."""

    def __init__(
        self,
        source: Any,
        *,
        export: Export,
        encoding: str,
        image_folder: str | os.PathLike[str] | None,
        renames: Mapping[str, str],
    ) -> None:
        self.path = Path(source) if isinstance(source, str | os.PathLike) else None
        self.name = str(self.path or "the table")
        self.export, self.encoding, self.renames = export, encoding, dict(renames)
        folder = image_folder or (self.path and self.path.parent)
        self.image_folder = Path(folder).resolve() if folder else None
        self.types: dict[str, Any] = {}  # A Parquet file's Arrow types.
        self._length: int | None = None
        names = [*DEFAULT_COLUMNS, *renames.values(), *sum(export.aliases.values(), ())]
        self._expected = {column_key(name) for name in names}
        if self.path and not self.path.is_file():
            raise InputError(f"{self.path} {'is not a file' if self.path.exists() else 'does not exist'}")
        self._type = file_type(self.path) if self.path else None
        with self._naming_faults():
            self.columns: list[str] = self._open_file(self.path) if self.path else self._open_object(source)
        for name in renames:
            self.column(name)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        with self._naming_faults():
            for record in self._records():
                yield {name: record.get(name) for name in self.columns}

    def __len__(self) -> int:
        """The number of rows. Counting reads the whole file once, and so finds any fault in it."""
        if self._length is None:
            with self._naming_faults():
                self._length = sum(1 for _ in self._records())
        return self._length

    def like(self, path: Path) -> "Table":
        """A file that mmreview wrote from this table, with the same image folder and column names."""
        table = Table(path, export=self.export, encoding="utf-8", image_folder=None, renames=self.renames)
        table.image_folder = self.image_folder
        return table

    def find(self, name: str) -> str | None:
        """The real name of the column that answers to ``name``, in any letter case, or None."""
        wanted = [self.renames[name]] if name in self.renames else [*self.export.aliases.get(name, ()), name]
        for candidate in wanted:
            if candidate in self.columns:
                return candidate
            matches = [real for real in self.columns if column_key(real) == column_key(candidate)]
            if len(matches) > 1:
                raise InputError(f"{self.name} has columns {_listed(matches)}; name one of them exactly")
            if matches:
                return matches[0]
        return None

    def column(self, name: str) -> str:
        """Like ``find``, but a missing column is an error that lists the real ones."""
        real = self.find(name)
        if real is None:
            raise self.lacks(name)
        return real

    def lacks(self, name: str) -> InputError:
        """The error for a missing column."""
        # Only `recommend` has --title-column and --rating-column, but any command may need those views.
        option = "--column" if name in ("title", "rating") else f"--{name}-column"
        mend = f" (name one with {option})" if name in DEFAULT_COLUMNS else ""
        for format, export in EXPORTS.items():
            if export is not self.export and name in export.aliases and export.describes(self.columns):
                mend = f" (it looks like --format {format})"
        return InputError(
            f"{self.name} has no column {self.renames.get(name, name)!r}; "
            f"its columns are {_listed(self.columns)}{mend}"
        )

    def _open_file(self, path: Path) -> list[str]:
        self._records: Any
        if self._type == "parquet":
            self.types = records.parquet_types(path)
            self._records = functools.partial(records.parquet_records, path)
            return list(self.types)
        if self._type in ("json", "jsonl"):
            self._records = self._json_records
            return self._all_keys()
        if self._type == "xlsx":
            grid = Grid(functools.partial(xlsx_lines, path, self._expected), self._expected, empty=None)
        else:
            grid = Grid(self._csv_lines, self._expected, empty="")
        self._records = grid.__iter__
        return grid.columns

    def _open_object(self, source: Any) -> list[str]:
        if hasattr(source, "iloc") and hasattr(source, "columns"):
            self._records = functools.partial(records.frame_records, source)
            return [str(name) for name in source.columns]
        if isinstance(source, Mapping) or not isinstance(source, Iterable):
            raise InputError(
                f"give a file, a DataFrame, a Dataset split or a list of dicts, not {type(source).__name__}"
            )
        if hasattr(source, "with_format"):
            self._records = functools.partial(records.dataset_records, source)
        else:
            self._records = list(source).__iter__
        return self._all_keys()

    def _all_keys(self) -> list[str]:
        """A key may first appear in the last record, so all are read."""
        keys: dict[str, None] = {}
        self._length = 0
        for record in self._records():
            self._length += 1
            if not isinstance(record, Mapping):
                raise InputError(f"row {self._length} is a {type(record).__name__}, not a dict")
            keys.update(dict.fromkeys(record))
        if not keys:
            raise InputError("it is empty")
        return list(keys)

    def _text(self) -> TextIO:
        assert self.path is not None
        opener: Any = gzip.open if self.path.suffix.lower() == ".gz" else open
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        return opener(self.path, "rt", encoding=encoding, newline="")

    def _csv_lines(self) -> Iterator[Line]:
        with self._text() as file:
            yield from csv_lines(file, self._expected, _DELIMITERS[str(self._type)])

    def _json_records(self) -> Iterator[Mapping[str, Any]]:
        with self._text() as file:
            yield from records.json_records(file, self._expected)

    @contextlib.contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from error
        except UnicodeError as error:
            raise InputError(
                f"{self.name} is not {self.encoding} text; name its encoding: --encoding cp1252 or utf-16"
            ) from error
        except _DAMAGE as error:
            if not self.path:
                raise
            raise InputError(f"{self.name} is damaged or is not really {self._type} ({error})") from error


# What gzip, zipfile, pyarrow and the XML and JSON parsers raise on a file that is cut short or misnamed.
_DAMAGE = (
    EOFError,
    KeyError,
    RecursionError,
    SyntaxError,
    ValueError,
    gzip.BadGzipFile,
    zipfile.BadZipFile,
    zlib.error,
)


def _listed(names: list[str]) -> str:
    return ", ".join(repr(name[:60]) for name in names[:60]) + (", ..." if len(names) > 60 else "")
