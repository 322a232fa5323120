"""Lists and records that a cell holds as text: JSON, or what Python or NumPy prints."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from datetime import datetime

import numpy as np

from mmreview.data.columns.fields import Record
from mmreview.data.columns.headings import heading, is_usual, names_reviews

_RECORDS = re.compile(r"""\s*(\[\s*)?\{\s*["']""")
_TEXTS = re.compile(r"""\s*\[\s*["'(\[\]]""")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_JOINED = re.compile(rf"({_QUOTED.pattern})|(?<=\}})[\s;|]*+(?=\{{)")
_WRAPPER = re.compile(r"array|(u?int|float|datetime)\d+|str_|[A-Z]\w+")
_STARS = re.compile(r"(?i)([a-z]+:? )?\d+([.,]\d+)?( ?/ ?\d+| stars?)?|None")
_NAMES = {"nan": None, "NaT": None, "null": None, "true": True, "false": False}
_MAX_PRINTED_CHARACTERS = 2_000_000


def is_written(cell: object) -> bool:
    return isinstance(cell, str) and _RECORDS.match(cell) is not None


def parsed(text: str) -> object:
    """The value that a text spells out, or else the text."""
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        if len(text) > _MAX_PRINTED_CHARACTERS:
            return text
    try:
        with warnings.catch_warnings(action="ignore"):  # About backslashes in Windows paths.
            # NumPy writes no commas, and Python would join its neighbouring strings into one.
            if not _QUOTED.sub("", text).strip("[] \r\n"):
                return [ast.literal_eval(part) for part in _QUOTED.findall(text)]
            tree = ast.parse(_JOINED.sub(lambda part: part[1] or ",", text.strip()), mode="eval")
        value = ast.literal_eval(_Plain().visit(tree))
        return list(value) if isinstance(value, tuple) else value
    except (ValueError, SyntaxError, TypeError, ArithmeticError, RecursionError, MemoryError):
        return text


def lists_reviews(key: str) -> bool:
    """Whether a key is one such as ``reviews``. A ``review`` lists its paragraphs."""
    is_plural = key in ("comments", "texts", "data", "results")
    return is_plural or (names_reviews(key) and not key.lower().endswith("review"))


def opened(cell: object, key: str = "", holder: Record | None = None) -> object:
    """The records that a cell holds, or else the cell. Bare texts get the ratings that ``holder`` lists."""
    are_reviews = lists_reviews(key)
    if isinstance(cell, tuple) or (isinstance(cell, np.ndarray) and cell.dtype == object):
        cell = list(cell)
    elif isinstance(cell, str) and (is_written(cell) or cell == "[]" or (are_reviews and _TEXTS.match(cell))):
        cell = parsed(cell)
    if not (are_reviews and isinstance(cell, list) and all(records := list(map(_as_record, cell)))):
        return cell
    for name, other in (holder or {}).items():
        if is_usual(name) and heading((name,)).kind in ("rating", "time"):
            other = parsed(other) if isinstance(other, str) else other
            if isinstance(other, list | np.ndarray) and len(other) == len(records):
                records = [{**record, name: part} for record, part in zip(records, other, strict=True)]
    return [record for record in records if any(record.values())]


def _as_record(part: object) -> Record:
    for rating, text in (part, part[::-1]) if isinstance(part, list | tuple) and len(part) == 2 else ():
        if isinstance(text, str) and _STARS.fullmatch(str(rating)):
            return {"rating": rating, "text": text}
    return {"text": part} if isinstance(part, str | None) else {}


def each(value: object) -> Iterator[object]:
    """A list's members, also those of lists in it, or else the value."""
    if not isinstance(value, list):
        yield value
    elif value and isinstance(value[0], list):
        yield from (member for part in value for member in each(part))
    else:
        yield from value


class _Plain(ast.NodeTransformer):
    """Puts literals for ``nan``, ``datetime(2024, 5, 3)``, ``Timestamp('...')`` and ``array([...])``."""

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(_NAMES[node.id]) if node.id in _NAMES else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func).rpartition(".")[2]
        if name in ("date", "datetime"):
            return ast.Constant(datetime(*map(ast.literal_eval, node.args)).isoformat())
        return self.visit(node.args[0]) if len(node.args) == 1 and _WRAPPER.fullmatch(name) else node
