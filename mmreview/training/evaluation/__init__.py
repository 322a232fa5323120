"""Measuring a model, and drawing what was measured."""

from mmreview.training.evaluation.evaluating import evaluate

__all__ = ["evaluate"]
