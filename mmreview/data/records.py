"""Read the formats that are a run of named records: JSON, JSON Lines, Parquet and tables in memory."""

import itertools
import json
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

from mmreview.data.grids import column_key
from mmreview.model.errors import InputError

_BATCH_ROWS = 64
_CHUNK_CHARACTERS = 1 << 16
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")


def json_records(file: TextIO, expected: Collection[str]) -> Iterator[Mapping[str, Any]]:
    """The records of JSON Lines, of a list, or of one object that holds the list or the columns."""
    values = _json_values(file)
    start = list(itertools.islice(values, 2))
    if len(start) == 1 and isinstance(start[0][1], dict):
        start = [(start[0][0], record) for record in _unwrapped(start[0][1], expected)]
    for line, value in itertools.chain(start, values):
        if not isinstance(value, dict):
            raise InputError(f'line {line} is not a record; each review is an object such as {{"text": ...}}')
        yield value


def _json_values(file: TextIO) -> Iterator[tuple[int, Any]]:
    """Each top-level value, or item of a top-level list, with its line; only one is in memory at a time."""
    decoder = json.JSONDecoder(strict=False)
    text, position, line, in_list = "", 0, 1, False
    while True:
        start = _BETWEEN_VALUES.match(text, position).end()  # type: ignore[union-attr]
        line += text.count("\n", position, start)
        position = start
        if text.startswith("]" if in_list else "[", position):
            position, in_list = position + 1, not in_list
            continue
        try:
            value, end = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            may_be_cut = error.pos > len(text) - 16 or error.msg.startswith("Unterminated")
            if may_be_cut and (more := file.read(max(_CHUNK_CHARACTERS, len(text) - position))):
                text, position = text[position:] + more, 0
                continue
            if position == len(text) and not in_list:
                return
            line += text[position : error.pos].rstrip().count("\n")
            cause = "the file ends too early" if position == len(text) else error.msg
            raise InputError(f"line {line} is not valid JSON ({cause}); mend or remove it") from error
        yield line, value
        line += text.count("\n", position, end)
        position = end


def _unwrapped(whole: dict[str, Any], expected: Collection[str]) -> list[Any]:
    """Records from {"reviews": [...]} or from pandas' object of columns; else the object is one review."""
    parts = list(whole.values())
    if parts and all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts):
        return [{name: cells[key] for name, cells in whole.items()} for key in parts[0]]
    lists = [part for part in parts if isinstance(part, list) and part and isinstance(part[0], dict)]
    if len(lists) == 1 and not any(column_key(name) in expected for name in whole):
        return lists[0]
    return [whole]


def parquet_types(path: Path) -> dict[str, Any]:
    import pyarrow.parquet

    return {field.name: field.type for field in pyarrow.parquet.read_schema(path)}


def parquet_records(path: Path) -> Iterator[Mapping[str, Any]]:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
        for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
            yield from batch.to_pylist()


def frame_records(frame: Any) -> Iterator[Mapping[str, Any]]:
    """A pandas DataFrame's rows, with None for each kind of missing value."""
    for start in range(0, len(frame), _BATCH_ROWS * 16):
        part = frame.iloc[start : start + _BATCH_ROWS * 16].astype(object).rename(columns=str)
        yield from part.where(part.notna(), None).to_dict("records")


def dataset_records(dataset: Any) -> Iterator[Mapping[str, Any]]:
    """A Dataset's rows with class names, and photos undecoded so that a bad one can't end the stream."""
    named = {name: kind.names for name, kind in (dataset.features or {}).items() if hasattr(kind, "int2str")}
    for batch in dataset.with_format("arrow").iter(_BATCH_ROWS):
        for record in batch.to_pylist():
            for name, classes in named.items():
                number = record[name]
                record[name] = classes[number] if number is not None and number >= 0 else None
            yield record
