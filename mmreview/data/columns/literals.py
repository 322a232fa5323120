"""Records that a cell holds as text: JSON, or what Python prints for a list of dicts."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from datetime import datetime

import numpy as np

_RECORDS = re.compile(r"""\s*(\[\s*)?\{\s*["']""")
_MAX_PRINTED_CHARACTERS = 2_000_000


def is_written(cell: object) -> bool:
    return isinstance(cell, str) and _RECORDS.match(cell) is not None


def opened(cell: object) -> object:
    """The records that a cell holds as text or in an array, or else the cell."""
    if isinstance(cell, tuple) or (isinstance(cell, np.ndarray) and cell.dtype == object):
        return list(cell)
    if not (isinstance(cell, str) and is_written(cell)):
        return cell
    try:
        return json.loads(cell, strict=False)
    except (ValueError, RecursionError):
        if len(cell) > _MAX_PRINTED_CHARACTERS:
            return cell
    try:
        with warnings.catch_warnings(action="ignore"):  # About backslashes.
            # NumPy parts its records with a line break alone, which no printed text can hold.
            tree = ast.parse(re.sub(r"\}\r?\n\s*\{", "}, {", cell.strip()), mode="eval")
        return ast.literal_eval(_Plain().visit(tree))
    except (ValueError, SyntaxError, TypeError, ArithmeticError, RecursionError, MemoryError):
        return cell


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
        return ast.Constant(None) if node.id in ("nan", "NaT", "null") else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node.func).rpartition(".")[2] in ("date", "datetime"):
            return ast.Constant(datetime(*map(ast.literal_eval, node.args)).isoformat())
        return self.visit(node.args[0]) if len(node.args) == 1 else node
