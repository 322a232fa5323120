"""A visitor's files as a table whose photos can only be among those files."""

import collections
import gzip
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow.parquet
from gradio_client.utils import strip_invalid_filename_characters

from mmreview.data.cells import is_url, photo_sources
from mmreview.data.tables import Table, file_type, read_table
from mmreview.model.errors import InputError

MAX_FILE_BYTES = 100_000_000
MAX_TOTAL_BYTES = 500_000_000
MAX_FILES = 2000
MAX_ROWS = 2000
KEPT_SECONDS = 3600

LIMITS = (
    f"Up to {MAX_ROWS:,} rows and {MAX_FILES:,} files, {MAX_FILE_BYTES // 10**6} MB a file and "
    f"{MAX_TOTAL_BYTES // 10**6} MB in all. Uploads are deleted after about an hour."
)
_BIGGER = "use the command line for more"
# Messages name the command line's options, which visitors don't have.
_REWORDED = {
    r"\(name one with --[\w-]+\)": "(name one under Table options)",
    r"\(it looks like --format ([\w-]+)\)": r"(choose the export \1 under Table options)",
    r"encoding: --encoding .*": "encoding under Table options",
    r"is outside the image folder; name its folder with --image-folder": "is not among the uploaded files",
}


def open_upload(
    files: Sequence[str] | None, folder: Path, *, photos: Sequence[str] = ("image",), **options: Any
) -> Table:
    """Gather uploaded files in an empty ``folder``, and open the one table among them.

    Args:
        files: A table and its photos, loose or in zip archives.
        photos: The views whose cells name photos.
        options: ``format``, ``encoding`` and ``columns``, as for ``read_table``.
    """
    _gather([Path(file) for file in files or ()], folder)
    found = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    tables = [path for path in found if _is_table(path)]
    if len(tables) != 1:
        have = ", ".join(path.name for path in tables[:5]) or "none"
        raise InputError(f"Upload one table (CSV, TSV, JSON, JSON Lines, Parquet or xlsx); there is {have}.")
    try:
        _check_unpacked_size(tables[0])
        table = read_table(tables[0], **options)
        table.name = tables[0].name
        for number, _ in enumerate(table, start=1):
            if number > MAX_ROWS:
                raise InputError(f"The table has more than {MAX_ROWS:,} rows; {_BIGGER}.")
    except InputError as error:
        raise InputError(str(error).replace(f"{folder}{os.sep}", "")) from error
    _match_photos(table, found, [column for name in photos if (column := table.find(name))])
    return table


def for_visitors(message: str, rewordings: Mapping[str, str] = _REWORDED) -> str:
    for pattern, words in rewordings.items():
        message = re.sub(pattern, words, message)
    return message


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
            with zipfile.ZipFile(file) as archive:
                # macOS adds a hidden twin of every file. `extractall` keeps paths inside the folder.
                members = [
                    item for item in archive.infolist() if not Path(item.filename).name.startswith(".")
                ]
                admit([item.file_size for item in members])
                archive.extractall(folder, members)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
            raise InputError(f"{file.name} can't be unpacked; upload a zip without a password.") from error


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


def _match_photos(table: Table, files: Sequence[Path], columns: Sequence[str]) -> None:
    """Browsers drop folders. Put a file where a cell expects it, if its name leaves no doubt."""
    assert table.image_folder is not None
    uploaded, wanted = collections.defaultdict(list), collections.defaultdict(set)
    for file in files:
        uploaded[strip_invalid_filename_characters(file.name)].append(file)
    for cell in (row[column] for row in table for column in columns):
        try:
            names = [name for name in photo_sources(cell) if isinstance(name, str) and not is_url(name)]
        except InputError:
            continue  # The scan reports it with its row.
        for name in names:
            name = name.replace("\\", "/").removesuffix(table.export.photo_suffix) + table.export.photo_suffix
            path = Path(os.path.normpath(table.image_folder / name))
            wanted[strip_invalid_filename_characters(path.name)].add(path)
    for name, (path, *namesakes) in wanted.items():
        if not namesakes and len(uploaded[name]) == 1 and path.is_relative_to(table.image_folder):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.hardlink_to(uploaded[name][0])
            except (OSError, ValueError):
                continue  # It is there already, or the path is unusable.
