"""ONNX forms of the torch operators that torch's exporter lacks, or that ONNX Runtime can't run.

The exporter reads each signature: an annotated ``bool`` is a constant, and the rest are tensors.
"""

from collections.abc import Callable
from typing import Any

import torch
from onnxscript import BOOL, INT64, opset18

OPSET = 18
op: Any = opset18  # its annotations refuse the Python constants that it converts


def _searchsorted(ordered: INT64, values: INT64, right: bool = False) -> INT64:
    before = (op.LessOrEqual if right else op.Less)(ordered, op.Unsqueeze(values, [-1]))
    return op.ReduceSum(op.Cast(before, to=INT64.dtype), [1], keepdims=0)


def _bincount(values: INT64, weights: None = None, minlength: Any = None) -> INT64:
    zeros = op.Expand(op.Constant(value_int=0), op.Reshape(minlength, [1]))
    ones = op.Expand(op.Constant(value_int=1), op.Shape(values))
    return op.ScatterElements(zeros, values, ones, reduction="add")


def _repeat_interleave(counts: INT64) -> INT64:
    zero, one = op.Constant(value_int=0), op.Constant(value_int=1)
    places = op.Range(zero, op.ReduceSum(counts, keepdims=0), one)
    return _searchsorted(op.CumSum(counts, zero), places, right=True)


def _where(condition: BOOL, first: Any, second: Any) -> Any:
    """ONNX Runtime has no ``Where`` for truth values."""
    if first.dtype != BOOL.dtype:
        return op.Where(condition, first, second)
    return op.Or(op.And(condition, first), op.And(op.Not(condition), second))


TRANSLATIONS: dict[Callable[..., object], Callable[..., object]] = {
    torch.ops.aten.bincount.default: _bincount,
    torch.ops.aten.repeat_interleave.Tensor: _repeat_interleave,
    torch.ops.aten.searchsorted.Tensor: _searchsorted,
    torch.ops.aten.where.self: _where,
}
