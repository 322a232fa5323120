"""Write a table in the format that its name asks for. The file appears whole or not at all."""

import base64
import codecs
import contextlib
import csv
import datetime
import gzip
import io
import itertools
import json
import math
import os
import secrets
import shutil
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeVar

from PIL import Image

from mmreview.data.columns.fields import Record
from mmreview.data.formulas import inert
from mmreview.data.replacing import check_closed, replacing
from mmreview.data.tables import Table, output_type
from mmreview.model.encoders.photos import load_photo
from mmreview.model.errors import InputError

if TYPE_CHECKING:
    import pyarrow
    from xlsxwriter.worksheet import Worksheet

XLSX_ROWS = 1_048_575
XLSX_COLUMNS = 16_384
XLSX_CELL_CHARACTERS = 32_767
_XLSX_DIGITS = 15
_GROUP_ROWS = 4096
_GROUP_BYTES = 32_000_000

Rows = Iterable[Record]
ArrowTypes = Mapping[str, "pyarrow.DataType | str"]
T = TypeVar("T")


def write_table(
    rows: Rows,
    path: str | os.PathLike[str],
    *,
    columns: Sequence[str] | None = None,
    types: ArrowTypes | None = None,
) -> None:
    """Write ``rows`` as CSV, TSV, JSON, JSON Lines (each may add ``.gz``), Parquet or xlsx.

    Where a format has no lists, records, bytes or images, they are written as JSON text and ``data:`` URIs,
    which the reader understands. Text is never a formula: in CSV and TSV it gets an apostrophe, which the
    reader takes off. In xlsx, long numbers are text.

    Args:
        rows: Dicts. They are read twice if ``columns`` is not given, or for Parquet; a generator is
            then held in memory, so give a large table as an object that can be iterated again.
        path: The file, which is replaced only once the new one is complete.
        columns: The columns in order. The default is every key of the rows.
        types: Arrow types for some of a Parquet file's columns. The others are inferred from all rows.
    """
    path, kind = Path(path), output_type(path)
    if isinstance(rows, Iterator) and (columns is None or kind == "parquet"):
        rows = list(rows)
    if columns is None:
        columns = list(dict.fromkeys(name for row in rows for name in row))
    check_heading(columns, path)
    with replacing(path) as file:
        if kind == "parquet":
            _write_parquet(rows, columns, file, types or {})
        elif kind == "xlsx":
            _write_xlsx(rows, columns, file)
        elif path.suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                _write_text(rows, columns, packed, kind)
        else:
            _write_text(rows, columns, file, kind)


def write_like(table: Table, rows: Sequence[Record], path: Path, columns: Sequence[str]) -> None:
    """`write_table`, with the delimiter and the byte-order mark of the CSV file that ``table`` came from."""
    if not (table.path and table.delimiter and path.suffix.lower() in (".csv", ".tsv")):
        return write_table(rows, path, columns=columns, types=table.types)
    with table.path.open("rb") as source:
        # Without its mark, a spreadsheet takes UTF-8 for the older encoding that it saved.
        marked = source.read(3) == codecs.BOM_UTF8 or table.encoding != "utf-8"
    encoding = "utf-16" if table.encoding.startswith("utf-16") else "utf-8-sig" if marked else "utf-8"
    with replacing(path) as file:
        return _write_text(rows, columns, file, "csv", table.delimiter, encoding)


def check_output(path: str | os.PathLike[str], *, source: Path | None = None) -> Path:
    """Refuse, before any long work, an output that could not be written or would replace its input."""
    output_type(path)
    return check_writable(path, source=source)


def check_writable(path: str | os.PathLike[str], *, source: Path | None = None) -> Path:
    """Like ``check_output``, for a file that is not a table."""
    path = Path(path)
    check_place(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if source and path.exists() and path.samefile(source):
        raise InputError(f"{path} is the input file; name another output")
    check_closed(path)
    return path


def check_place(path: Path) -> None:
    """Refuse a file or a folder that can't be made, by making one with a scratch file's longer name."""
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path} can't be written, because {folder} is not a writable folder")
    trial = folder / f".{path.name}.{secrets.token_hex(10)}"
    try:
        trial.touch(exist_ok=False)
        trial.unlink()
    except OSError as error:
        raise InputError(f"{path} can't be written ({error.strerror}); name another") from error


def check_heading(columns: Sequence[str], path: Path) -> None:
    """Refuse columns that the format of ``path`` can't hold."""
    if output_type(path) != "xlsx":
        return
    if len(columns) > XLSX_COLUMNS:
        raise InputError(
            f"{path} would have {len(columns):,} columns, and xlsx holds {XLSX_COLUMNS:,}; "
            "write .csv, .parquet or .jsonl"
        )
    if too_long := [name for name in columns if len(str(name)) > XLSX_CELL_CHARACTERS]:
        raise _past_xlsx(0, too_long[0][:40])


def check_fits(table: Table, path: Path, added: Iterable[str] = ()) -> None:
    """Refuse, before any long work, a table that ``path`` can't hold with the ``added`` columns."""
    check_heading([*table.columns, *added], path)
    for number, row in enumerate(table if output_type(path) == "xlsx" else (), start=1):
        for name, value in row.items():
            if number > XLSX_ROWS or len(_as_text(value) or "") > XLSX_CELL_CHARACTERS:
                raise _past_xlsx(number, name)


def _past_xlsx(row: int, column: str) -> InputError:
    return InputError(
        f"row {row}, column {column!r} does not fit in xlsx, which holds {XLSX_ROWS:,} rows and "
        f"{XLSX_CELL_CHARACTERS:,} characters a cell; write .parquet or .jsonl"
    )


def data_uri(content: bytes | bytearray) -> str:
    return "data:application/octet-stream;base64," + base64.b64encode(content).decode()


def _plain(value: object) -> object:
    """``value`` in JSON's types."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if isinstance(value, bytes | bytearray):
        return data_uri(value)
    if isinstance(value, Image.Image):
        with contextlib.suppress(InputError):  # A scan records that in the row's error.
            load_photo(value).save(file := io.BytesIO(), "PNG")
            return data_uri(file.getvalue())
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return _plain(value.tolist()) if hasattr(value, "tolist") else str(value)


def _as_text(value: object) -> str | None:
    value = _plain(value)
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # JSON input can hold half of an emoji, which UTF-8 can't.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _write_text(
    rows: Rows,
    columns: Sequence[str],
    binary: IO[bytes] | gzip.GzipFile,
    kind: str,
    delimiter: str = ",",
    encoding: str = "utf-8",
) -> None:
    file = io.TextIOWrapper(binary, encoding=encoding, errors="backslashreplace", newline="")
    if kind in ("csv", "tsv"):
        delimiter = delimiter if kind == "csv" else "\t"
        lines_of_cells = itertools.chain([columns], (map(row.get, columns) for row in rows))
        csv.writer(file, delimiter=delimiter).writerows(
            [inert(_as_text(cell) or "", delimiter) for cell in cells] for cells in lines_of_cells
        )
    else:
        lines = (
            json.dumps({name: _plain(row.get(name)) for name in columns}, ensure_ascii=False) for row in rows
        )
        if kind == "jsonl":
            file.writelines(f"{line}\n" for line in lines)
        else:
            file.write("[")
            file.writelines(f"{',' if number else ''}\n{line}" for number, line in enumerate(lines))
            file.write("\n]\n")
    file.detach()


def _write_xlsx(rows: Rows, columns: Sequence[str], file: IO[bytes]) -> None:
    import xlsxwriter

    # Beside the output, as /tmp may be in memory, and under one name, so that a killed run's is cleared.
    scratch = Path(f"{file.name}-sheets")
    scratch.mkdir(exist_ok=True)
    options = {"constant_memory": True, "tmpdir": scratch, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    try:
        with xlsxwriter.Workbook(file, options) as book:
            book.use_zip64()
            book.set_properties({"created": datetime.datetime(2000, 1, 1)})  # The same bytes every time.
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 0)
            for number, row in enumerate(itertools.chain([{name: name for name in columns}], rows)):
                for position, name in enumerate(columns):
                    if _write_cell(sheet, number, position, row.get(name)):
                        raise _past_xlsx(number, name)
    except xlsxwriter.exceptions.FileCreateError as error:
        # XlsxWriter leaves its archive open on a full disk. Given room, that closes without a second error.
        for part in scratch.iterdir():
            os.truncate(part, 0)
        traceback.clear_frames(error.args[0].__traceback__)
        raise error.args[0] from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _write_cell(sheet: "Worksheet", row: int, column: int, value: object) -> int:
    """Return XlsxWriter's status, which is 0 unless the cell is out of bounds or too long."""
    if isinstance(value, datetime.date) and getattr(value, "tzinfo", None) is None:
        return sheet.write_datetime(row, column, value)
    value = _plain(value)
    if value is None or value == "":
        return 0
    if isinstance(value, bool):
        return sheet.write_boolean(row, column, value)
    if isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**_XLSX_DIGITS):
        return sheet.write_number(row, column, value)
    text = _as_text(value) or ""
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would paste this in as XML.
        return sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    return sheet.write_string(row, column, text)


def _write_parquet(rows: Rows, columns: Sequence[str], file: IO[bytes], known: ArrowTypes) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    inferred = _arrow_types(rows, [name for name in columns if name not in known])
    types = {**known, **inferred}
    schema = pa.schema([(name, pa.string() if types[name] is None else types[name]) for name in columns])
    as_text = [field.name for field in schema if field.type == pa.string()]
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        group: list[pa.RecordBatch] = []
        for batch in batched(rows, 64):
            cells = {name: [row.get(name) for row in batch] for name in columns}
            cells.update({name: [_as_text(cell) for cell in cells[name]] for name in as_text})
            group.append(pa.record_batch(cells, schema=schema))
            if len(group) * 64 >= _GROUP_ROWS or sum(part.nbytes for part in group) > _GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group = []
        if group:
            writer.write_table(pa.Table.from_batches(group))


def _arrow_types(rows: Rows, columns: Sequence[str]) -> dict[str, "pyarrow.DataType | None"]:
    """For each column, a type that holds all of its values unchanged, or None if only text does."""
    import pyarrow as pa

    types = dict.fromkeys(columns, pa.null())
    has_long_integers = set()
    for batch in batched(rows, 64) if columns else ():
        for name in [name for name in columns if types[name] is not None]:
            cells = [row.get(name) for row in batch]
            try:
                pair = [pa.schema([(name, kind)]) for kind in (types[name], pa.array(cells).type)]
                merged = pa.unify_schemas(pair, promote_options="permissive").types[0]
            except (pa.ArrowException, OverflowError, UnicodeError):
                merged = None
            if any(isinstance(cell, int) and abs(cell) > 2**53 for cell in cells):
                has_long_integers.add(name)
            types[name] = None if name in has_long_integers and merged == pa.float64() else merged
    return {name: None if "struct<>" in str(kind) else kind for name, kind in types.items()}


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Lists of ``size`` items; the last may be shorter."""
    items = iter(items)
    while batch := list(itertools.islice(items, size)):
        yield batch
