"""ONNX forms of the torch operators that pair up a review's parts, which torch's exporter lacks.

The exporter reads each signature: an annotated ``bool`` is a constant, and the rest are tensors.
"""

from typing import Any

import torch
from onnxscript import INT64, opset18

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


TRANSLATIONS: dict[Any, Any] = {
    torch.ops.aten.bincount.default: _bincount,
    torch.ops.aten.repeat_interleave.Tensor: _repeat_interleave,
    torch.ops.aten.searchsorted.Tensor: _searchsorted,
}
