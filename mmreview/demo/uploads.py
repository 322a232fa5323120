"""A visitor's files as a table whose photos can only be among those files."""

import contextlib
import gzip
import os
import shutil
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet

from mmreview.data.columns.photos import photo_sources
from mmreview.data.tables import Table, file_type, read_table
from mmreview.demo.photo_names import UploadedPhotos
from mmreview.model.errors import InputError, OptionError

MAX_FILE_BYTES = 100_000_000
MAX_TOTAL_BYTES = 500_000_000
MAX_FILES = 2000
MAX_ROWS = 2000
KEPT_SECONDS = 3600
SWEEP_SECONDS = 60

LIMITS = (
    f"Up to {MAX_ROWS:,} rows and {MAX_FILES:,} files, {MAX_FILE_BYTES // 10**6} MB a file and "
    f"{MAX_TOTAL_BYTES // 10**6} MB in all. Uploads are deleted after about an hour."
)
_BIGGER = "use the command line for more"


@dataclass(frozen=True)
class TableOptions:
    """As for ``read_table``."""

    format: str | None = None
    encoding: str | None = None
    columns: Mapping[str, str] | None = None


def open_upload(
    files: Sequence[str] | None,
    folder: Path,
    photos: Collection[str] = (),
    options: TableOptions | None = None,
) -> Table:
    """Gather uploaded files in an empty ``folder``, and open the one table among them.

    Args:
        files: A table and its photos, loose or in zip archives.
        photos: The views whose cells name photos.
    """
    _gather([Path(file) for file in files or ()], folder)
    found = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    tables = [path for path in found if _is_table(path)]
    if len(tables) != 1:
        have = ", ".join(path.name for path in tables[:5]) or "none"
        raise InputError(f"Upload one table (CSV, TSV, JSON, JSON Lines, Parquet or xlsx); there is {have}.")
    try:
        _check_unpacked_size(tables[0])
        table = read_table(tables[0], **vars(options or TableOptions()))
        table.name = tables[0].name
        for number, _ in enumerate(table, start=1):
            if number > MAX_ROWS:
                raise InputError(f"The table has more than {MAX_ROWS:,} rows; {_BIGGER}.")
    except OptionError as error:
        cause = error.cause.replace(f"{folder}{os.sep}", "")
        raise OptionError(cause, error.advice, error.option, error.value) from error
    except InputError as error:
        raise InputError(str(error).replace(f"{folder}{os.sep}", "")) from error
    table.find_photo = UploadedPhotos(folder, found, _photo_names(table, photos), table.export.photo_suffix)
    return table


def for_visitors(error: InputError, advice: Mapping[str, str]) -> str:
    """The message for someone without the command line. ``advice`` is by option, with ``{}`` for a value."""
    if not isinstance(error, OptionError):
        return str(error)
    return f"{error.cause}; {advice.get(error.option, 'correct the file').format(error.value)}."


def _gather(files: Sequence[Path], folder: Path) -> None:
    sizes: list[int] = []

    def admit(more: Sequence[int]) -> None:
        sizes.extend(more)
        if len(sizes) > MAX_FILES or sum(sizes) > MAX_TOTAL_BYTES or max(more, default=0) > MAX_FILE_BYTES:
            raise InputError(f"The upload is too large; {_BIGGER}. {LIMITS}")

    for file in dict.fromkeys(files):
        if file.suffix.lower() != ".zip":
            admit([file.stat().st_size])
            if (folder / file.name).exists():
                raise InputError(f"Two files are named {file.name}; upload their folders as a zip archive.")
            shutil.copyfile(file, folder / file.name)
            continue
        try:
            with _archive(file) as archive:
                # macOS adds a hidden twin of every file. `extractall` keeps paths inside the folder.
                members = [
                    item for item in archive.infolist() if not Path(item.filename).name.startswith(".")
                ]
                admit([item.file_size for item in members])
                archive.extractall(folder, members)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
            raise InputError(f"{file.name} can't be unpacked; upload a zip without a password.") from error


def _archive(file: Path) -> zipfile.ZipFile:
    try:  # macOS writes names in UTF-8 without saying so.
        return zipfile.ZipFile(file, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(file)


def _is_table(path: Path) -> bool:
    try:
        return bool(file_type(path))
    except InputError:
        return False


def _check_unpacked_size(path: Path) -> None:
    try:
        size = _unpacked_size(path)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        return  # Reading the table says what is wrong with it.
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path.name} unpacks to more than {MAX_FILE_BYTES // 10**6} MB; {_BIGGER}.")


def _unpacked_size(path: Path) -> int:
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as file:
            return file.seek(MAX_FILE_BYTES + 1)
    if file_type(path) == "xlsx":
        with zipfile.ZipFile(path) as archive:
            return sum(item.file_size for item in archive.infolist())
    if file_type(path) == "parquet":
        facts = pyarrow.parquet.read_metadata(path)
        return sum(facts.row_group(index).total_byte_size for index in range(facts.num_row_groups))
    return path.stat().st_size


def _photo_names(table: Table, views: Collection[str]) -> Iterator[str]:
    columns = [column for name in views if (column := table.find(name))]
    for cell in (row[column] for row in table for column in columns):
        with contextlib.suppress(InputError):  # It is reported with its row.
            yield from (name for name in photo_sources(cell) if isinstance(name, str))
