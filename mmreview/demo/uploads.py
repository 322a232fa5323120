"""A visitor's files as a table whose photos can only be among those files."""

import contextlib
import gzip
import itertools
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet

from mmreview.checks.interface import WORDS
from mmreview.data.columns.finder import listed
from mmreview.data.columns.photos import photo_sources
from mmreview.data.notes import Note
from mmreview.data.tables import EXTENSIONS, Table, file_type, read_table, sheet_names
from mmreview.demo.photo_names import UploadedPhotos
from mmreview.demo.unpacking import FILE_LIMITS, MAX_FILE_BYTES, Unpacked, unpack
from mmreview.model.errors import InputError, OptionError

MAX_ROWS = 2000
LIMITS = f"Up to {MAX_ROWS:,} rows and {FILE_LIMITS}. Uploads and results are deleted after an hour."
_BIGGER = "upload a part of it"
_ABOUT_THE_FILES = re.compile(r"(manifest|readme|index|datapackage|dataset_info)\.", re.IGNORECASE)


@dataclass(frozen=True)
class TableOptions:
    """As for ``read_table``."""

    format: str | None = None
    encoding: str | None = None
    columns: Mapping[str, str] | None = None
    sheet: str | None = None
    dates: str | None = None


class Upload:
    """A table and its photos, loose or in zip archives, gathered in an empty ``folder``.

    Attributes:
        sheets: The table's, if it is a workbook.
    """

    def __init__(self, files: Sequence[Path], folder: Path) -> None:
        self._files = unpack(files, folder)
        tables = [file for file in self._files if _is_table(file.path)]
        if not tables:
            raise InputError(f"Upload one table, whose name ends in one of {', '.join(EXTENSIONS)}.")
        for table in tables:
            _check_unpacked_size(table)
        likely = [table for table in tables if not _ABOUT_THE_FILES.match(table.path.name)] or tables
        likely = likely if len(likely) == 1 else list(filter(_may_hold_reviews, likely)) or likely
        if len(likely) > 1:
            raise InputError(
                f"Upload one table at a time; there are {len(likely):,}: {listed([*map(str, likely)])}."
            )
        self._table, self._others = likely[0], [table for table in tables if table not in likely]
        with self._by_name():
            self.sheets = sheet_names(self._table.path)

    def read(self, options: TableOptions, photos: Collection[str] = ()) -> Table:
        """``photos`` are the views whose cells name photos."""
        with self._by_name():
            table = read_table(self._table.path, **vars(options))
            if sum(1 for _ in itertools.islice(table, MAX_ROWS + 1)) > MAX_ROWS:
                raise InputError(f"The table has more than {MAX_ROWS:,} rows; {_BIGGER}.")
            found = UploadedPhotos(self._files, _photo_names(table, photos), table.export.photo_suffix)
        table.find_photo, table.name = found, self._table.file_name(found.code_page)
        if self._others:
            table.notes.add(
                Note(f"Not taken for the reviews, and left out: {listed([*map(str, self._others)])}")
            )
        return table

    @contextlib.contextmanager
    def _by_name(self) -> Iterator[None]:
        """An error does not say where the server keeps the table."""
        path = self._table.path
        try:
            yield
        except OptionError as error:
            cause = error.cause.replace(str(path), path.name)
            raise OptionError(cause, error.advice, error.option, error.value) from error
        except InputError as error:
            raise InputError(str(error).replace(str(path), path.name)) from error


def _is_table(path: Path) -> bool:
    try:
        return bool(file_type(path))
    except InputError:
        return False


def _may_hold_reviews(file: Unpacked) -> bool:
    """A table that can't be read may, unless it is JSON, in which programs keep all kinds of things."""
    try:
        table = read_table(file.path)
        has_words = any(map(table.find, WORDS)) and len(table) > 1
        return has_words or table.find("rating") is not None
    except InputError as error:
        return isinstance(error, OptionError) or file_type(file.path) != "json"


def _check_unpacked_size(file: Unpacked) -> None:
    try:
        size = _unpacked_size(file.path)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        return  # Reading the table says what is wrong with it.
    if size > MAX_FILE_BYTES:
        raise InputError(f"{file} unpacks to more than {MAX_FILE_BYTES // 10**6} MB; {_BIGGER}.")


def _unpacked_size(path: Path) -> int:
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as file:
            return file.seek(MAX_FILE_BYTES + 1)
    if file_type(path) == "parquet":
        facts = pyarrow.parquet.read_metadata(path)
        return sum(facts.row_group(index).total_byte_size for index in range(facts.num_row_groups))
    if zipfile.is_zipfile(path):  # as most workbooks are
        with zipfile.ZipFile(path) as archive:
            return sum(item.file_size for item in archive.infolist())
    return path.stat().st_size


def _photo_names(table: Table, views: Collection[str]) -> Iterator[str]:
    for view in views:
        with contextlib.suppress(InputError):  # A column that is in doubt is reported by the run.
            column = table.find(view)
            for cell in (row[column] for row in table) if column else ():
                with contextlib.suppress(InputError):  # It is reported with its row.
                    yield from (name for name in photo_sources(cell) if isinstance(name, str))
