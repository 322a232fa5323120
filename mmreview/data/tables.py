"""The one table reader that every command shares."""

import codecs
import contextlib
import copy
import functools
import gzip
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TextIO, TypeAlias, cast
from xml.parsers import expat

from mmreview.data import records, sheets
from mmreview.data.breaks import DelimitedGrid
from mmreview.data.columns.fields import INPUT_COLUMNS, Column, Record, Row
from mmreview.data.columns.finder import ColumnFinder, listed
from mmreview.data.columns.headings import column_key
from mmreview.data.columns.nesting import nested_rows
from mmreview.data.columns.times import DATE_ORDERS, TimeReader
from mmreview.data.decoding import encoding_fault, open_text
from mmreview.data.delimited import DelimitedFile
from mmreview.data.documents import JsonFile
from mmreview.data.exports import EXPORTS, Export
from mmreview.data.failures import check_error_reply, check_is_no_page
from mmreview.data.faults import fault_of
from mmreview.data.grids import MAX_COLUMNS, MAX_PACKED_ROW_CHARACTERS, MAX_ROW_CHARACTERS, Expected
from mmreview.data.image_folders import image_folder_of
from mmreview.data.notes import Notes, may_be
from mmreview.data.workbooks import Workbook
from mmreview.model.errors import InputError, OptionError

if TYPE_CHECKING:
    import datasets
    import pandas
    import pyarrow

Source: TypeAlias = "str | os.PathLike[str] | Iterable[Record] | pandas.DataFrame | datasets.Dataset"

DEFAULT_COLUMNS = (*INPUT_COLUMNS, "label")
WORKBOOKS = ("xlsx", "xlsm", "xls", "ods")
_FILE_TYPES = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    **{f".{kind}": kind for kind in WORKBOOKS},
}
EXTENSIONS = tuple(_FILE_TYPES)
_DELIMITERS = {"csv": ",;\t|", "tsv": "\t,;|"}


def file_type(path: str | os.PathLike[str]) -> str:
    """The format that a file's extension names: csv, tsv, json, jsonl, parquet or one of ``WORKBOOKS``."""
    name = Path(path).name.lower()
    kind = _FILE_TYPES.get(Path(name.removesuffix(".gz")).suffix)
    if kind is None or (name.endswith(".gz") and kind in ("parquet", *WORKBOOKS)):
        raise InputError(
            f"{path}: the name must end in .csv, .tsv, .json or .jsonl (each may add .gz), .parquet or "
            ".xlsx; an input may also be .xls, .xlsm or .ods"
        )
    return kind


def output_type(path: str | os.PathLike[str]) -> str:
    """Like ``file_type``, for a file that is to be written."""
    if (kind := file_type(path)) in WORKBOOKS and kind != "xlsx":
        raise InputError(f"{path}: .{kind} files can be read but not written; for a spreadsheet, write .xlsx")
    return kind


def sheet_names(path: str | os.PathLike[str]) -> list[str]:
    """A workbook's sheets. Any other file has none, and neither has one that can't be opened."""
    with contextlib.suppress(*_DAMAGE):
        if file_type(path) in WORKBOOKS:
            return [sheet.name for sheet in sheets.load_sheets(Path(path))]
    return []


def read_table(
    source: Source,
    *,
    format: str | None = None,
    encoding: str | None = None,
    image_folder: str | os.PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    dates: str | None = None,
) -> "Table":
    """Open a table of reviews. Rows are read as they are iterated, with their values as they were saved.

    Args:
        source: A CSV, TSV, JSON, JSON Lines (or their gzip forms), Parquet file or a workbook, a
            pandas DataFrame, a ``datasets.Dataset`` or a list of dicts. A ``Table`` is returned as it is.
        format: The export that the table came from: ``amazon``, ``google-local``, ``yelp-photos`` or
            ``yelp-reviews``. Its columns then answer to the default names.
        encoding: A text file's encoding, if not UTF-8.
        image_folder: Photo paths are relative to this folder and must stay inside it. It defaults to a
            file's own folder, and for a table in memory to the working directory.
        columns: The table's own name for a default column or view, such as ``{"text": "body"}``, or
            ``""`` to leave it out. The others are found from their names and content.
        sheet: The one sheet of a workbook to read. The default is all that have the reviews' columns.
        dates: ``day-first`` or ``month-first``, for a ``time`` column that does not show which.
    """
    if isinstance(source, Table):
        return source
    if format is not None and format not in EXPORTS:
        raise InputError(f"unknown format {format!r}; choose one of {', '.join(EXPORTS)}")
    if image_folder is not None and not Path(image_folder).is_dir():
        raise InputError(f"the image folder {image_folder} does not exist")
    if dates not in (None, *DATE_ORDERS):
        raise InputError(f"dates are {' or '.join(DATE_ORDERS)}, not {dates!r}")
    try:
        encoding = codecs.lookup(encoding or "utf-8").name
        "".encode(encoding)  # Refuses codecs that are not for text.
    except LookupError:
        raise OptionError(
            f"unknown encoding {encoding!r}", "; try utf-8, cp1252 or utf-16", "encoding"
        ) from None
    export = EXPORTS[format] if format else Export()
    return Table(
        source,
        export=export,
        encoding=encoding,
        image_folder=image_folder,
        renames=columns or {},
        sheet=sheet,
        dates=dates,
    )


class Table:
    """Rows as dicts that each hold every one of ``columns``. It can be iterated again and again."""

    def __init__(
        self,
        source: Source,
        *,
        export: Export,
        encoding: str,
        image_folder: str | os.PathLike[str] | None,
        renames: Mapping[str, str],
        sheet: str | None,
        dates: str | None,
    ) -> None:
        self.path = Path(source) if isinstance(source, str | os.PathLike) else None
        self.name = str(self.path or "the table")
        self.export, self.encoding, self.renames = export, encoding, dict(renames)
        self.sheet, self.dates = sheet, dates
        self.notes = Notes(self.name)
        self.image_folder = Path(image_folder).resolve() if image_folder else image_folder_of(source)
        self.types: dict[str, pyarrow.DataType] = {}  # A Parquet file's Arrow types.
        self.classes: Callable[[], dict[str, list[str]]] = dict  # Gives each ClassLabel column's names.
        self.delimiter: str | None = None  # A CSV or TSV file's.
        # If set, it gives the file for a photo's name, or an error, in place of a look in the image folder.
        self.find_photo: Callable[[str], str | InputError] | None = None
        self._length: int | None = None
        self._records: Callable[[], Iterable[Record]]
        self._holders: tuple[Callable[[], Iterable[Record]], list[str]] | None = None
        self._times: dict[str, TimeReader] = {}
        names = [*DEFAULT_COLUMNS, *filter(None, renames.values()), *sum(export.aliases.values(), ())]
        self._expected = {column_key(name) for name in names} - {"id"}  # Anything may have an id.
        if self.path and not self.path.is_file():
            raise InputError(f"{self.path} {'is not a file' if self.path.exists() else 'does not exist'}")
        self._type = file_type(self.path) if self.path else None
        if sheet is not None and self._type not in WORKBOOKS:
            raise OptionError(f"{self.name} is no workbook, so it has no sheet {sheet!r}", "", "sheet")
        with self._naming_faults():
            self.columns: list[str] = self._open_file(self.path) if self.path else self._open_object(source)
            is_json = self._type in ("json", "jsonl")
            if not is_json and (nested := nested_rows(self._records, self._expected, self.notes)):
                self._holders = self._records, self.columns
                self._records, self.types, self.classes = nested, {}, dict
                self.columns = self._all_keys()
        self._finder = ColumnFinder(self, self.columns, self.renames, export.aliases)
        for name in filter(renames.get, renames):
            self.column(name)

    def __iter__(self) -> Iterator[Row]:
        self._finder.announce()
        with self._naming_faults():
            for record in self._records():
                row = Row(zip(self.columns, map(record.get, self.columns), strict=True))
                row.fault = fault_of(record)
                yield row

    def __len__(self) -> int:
        """The number of rows. Counting reads the whole file once, and so finds any fault in it."""
        if self._length is None:
            with self._naming_faults():
                self._length = sum(1 for _ in self._records())
        return self._length

    def narrowed(self, columns: list[str]) -> "Table":
        """The same rows with only these columns, among which the review's parts are then looked for."""
        table = copy.copy(self)
        table.columns, table._times = columns, {}
        table._finder = ColumnFinder(table, columns, self.renames, self.export.aliases)
        return table

    def holders(self) -> "Table":
        """The rows as they were saved, where they are items whose cells hold the reviews."""
        if self._holders is None:
            return self
        table = copy.copy(self)
        (table._records, columns), table._holders, table._length = self._holders, None, None
        return table.narrowed(columns)

    def varied(self, columns: Mapping[str, str], format: str | None, dates: str | None) -> "Table":
        """The same rows with these options of ``read_table`` too, where it was not given its own."""
        table = copy.copy(self)
        table.renames, table.dates = {**columns, **self.renames}, self.dates or dates
        table.export = EXPORTS[format] if format and not self.format else self.export
        return table.narrowed(self.columns)

    @property
    def format(self) -> str | None:
        return next((name for name, export in EXPORTS.items() if export is self.export), None)

    def find(self, name: str) -> Column | None:
        """The column that answers to ``name``, or None. Each row of the table can be indexed with it.

        One of ``INPUT_COLUMNS`` is found from its usual names and its content, also inside nested records
        or over several columns. Any other name must match, in any letter case. A table that has ``pros`` or
        ``cons`` and no ``text`` gives those together as its text, which is not among the `found`.

        Raises:
            InputError: Two columns are equally likely.
        """
        return self._finder.find(name)

    @property
    def found(self) -> dict[str, Column]:
        """Those of ``INPUT_COLUMNS`` that were found beyond doubt."""
        return self._finder.found

    @property
    def guesses(self) -> list[str]:
        """Those of the `found` for which the evidence is weak."""
        return self._finder.guesses

    def candidates(self, name: str) -> list[Column]:
        """The columns that look like one of ``INPUT_COLUMNS`` but were not taken for it, best first."""
        return self._finder.candidates(name)

    def column(self, name: str) -> Column:
        """Like ``find``, but a missing column is an error that lists the real ones."""
        real = self.find(name)
        if real is None:
            raise self.lacks(name)
        return real

    def times(self, name: str = "time") -> TimeReader:
        """What turns each cell of a column of times into seconds, with one order of day and month for all."""
        if name not in self._times:
            column = self.column(name)
            cells = (column.read(row) for row in self if not row.fault)
            self._times[name] = TimeReader.settled_by(cells, f"{self.name}, column {column}", self.dates)
        return self._times[name]

    def lacks(self, name: str, like: str | None = None) -> InputError:
        """The error for a missing column, which names the one that is most ``like`` it."""
        # Each command has these options if it needs the column at all, but any may need the other views.
        option = f"--{name}-column" if name in ("text", "image", "user", "item", "label") else "--column"
        advice = f" (name one with {option})" if name in DEFAULT_COLUMNS else ""
        written = self.renames.get(name)
        cause = f"{self.name} has no column {written or name!r}; its columns are {listed(self.columns)}"
        for format, export in EXPORTS.items() if not written else ():
            if export is not self.export and name in export.aliases and export.describes(self.columns):
                return OptionError(cause, f" (it looks like --format {format})", "format", format)
        is_open = name in INPUT_COLUMNS and name not in self.renames
        if columns := [like] if like else self.candidates(name) if is_open else []:
            note = may_be(name, columns)
            return OptionError(f"{cause}, and {note.cause}", note.advice, "columns", note.value)
        return OptionError(cause, advice, "columns")

    def _open_file(self, path: Path) -> list[str]:
        if self._type == "parquet":
            self.types = records.parquet_types(path)
            self._records = functools.partial(records.parquet_records, path)
            self.classes = functools.partial(records.parquet_classes, path)
            return list(self.types)
        expected = Expected(
            self._expected, {name: column_key(real) for name, real in self.renames.items() if real}
        )
        if self._type in WORKBOOKS:
            with open_text(path, "utf-8", "replace") as file:
                check_is_no_page(file)
            book = Workbook(path, expected, self.sheet, self.notes)
            self._records = book.__iter__
            return book.columns
        limit = MAX_ROW_CHARACTERS
        if path.suffix.lower() == ".gz":  # A row that is really so long holds photos, which hardly pack.
            limit = min(limit, max(MAX_PACKED_ROW_CHARACTERS, 10 * path.stat().st_size))
        if self._type in ("json", "jsonl"):
            self._records = JsonFile(self._text, self._expected, limit, self.notes).__iter__
            return self._all_keys()
        with self._text() as file:
            check_is_no_page(file)
        lines = DelimitedFile(self._text, self._expected, _DELIMITERS[str(self._type)], limit)
        self.delimiter = lines.delimiter
        grid = DelimitedGrid(lines, expected, self.notes)
        check_error_reply(grid)
        grid.tell(self.notes)
        self._records = grid.__iter__
        return grid.columns

    def _open_object(self, source: Source) -> list[str]:
        if hasattr(source, "iloc") and hasattr(source, "columns"):
            self._records = functools.partial(records.frame_records, source)
            return [str(name) for name in source.columns]
        if isinstance(source, Mapping) or not isinstance(source, Iterable):
            raise InputError(
                f"give a file, a DataFrame, a Dataset split or a list of dicts, not {type(source).__name__}"
            )
        if hasattr(source, "with_format"):
            self._records = functools.partial(records.dataset_records, source)
            self.classes = functools.partial(records.class_names, getattr(source, "features", None))
        else:
            self._records = cast(list[Record], list(source)).__iter__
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
            if len(keys) > MAX_COLUMNS:
                raise InputError(f"it has over {MAX_COLUMNS:,} columns, which is the limit")
        if not keys:
            raise InputError("it is empty")
        return list(keys)

    def _text(self) -> TextIO:
        assert self.path is not None
        return open_text(self.path, self.encoding)

    @contextlib.contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise error.at(self.name) from error
        except UnicodeError as error:
            if self.path is None or self._type in ("parquet", *WORKBOOKS):
                raise InputError(f"{self.name} holds broken text ({error})") from error
            raise encoding_fault(self.path, self.encoding) from error
        except _DAMAGE as error:
            if not self.path:
                raise
            raise InputError(f"{self.name} is damaged or is not really {self._type} ({error})") from error


# What gzip, zipfile, pyarrow and the XML and JSON parsers raise on a file that is cut short or misnamed.
_DAMAGE = (
    EOFError,
    LookupError,
    NotImplementedError,
    RecursionError,
    SyntaxError,
    ValueError,
    expat.ExpatError,
    gzip.BadGzipFile,
    zipfile.BadZipFile,
    zlib.error,
)
