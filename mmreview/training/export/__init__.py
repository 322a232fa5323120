"""Models as ONNX graphs."""

from mmreview.training.export.exporting import export_onnx

__all__ = ["export_onnx"]
