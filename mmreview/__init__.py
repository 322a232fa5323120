"""Find reviews whose parts disagree.

Importing the package registers the task ``conflictive-multiview-classification`` and the model
with transformers. The names in ``__all__`` are the public interface; the rest may change.
"""

import importlib
import sys
from pathlib import Path
from typing import Any

__version__ = "0.1.0"

_EXPORTS = {
    "ConflictiveConfig": "model.configuration",
    "ConflictiveModel": "model.modeling",
    "ConflictivePipeline": "model.pipeline",
    "ConflictiveProcessor": "model.processing",
    "InputError": "model.errors",
    "Opinion": "model.opinion",
    "Recommender": "recommend.recommender",
    "calibrate": "training.calibration",
    "conflictive_degree": "model.opinion",
    "corrupt": "data.corruptions",
    "ecml_loss": "model.losses",
    "evaluate": "training.evaluation",
    "export_onnx": "training.export",
    "fetch_photos": "data.fetching",
    "fit_heads": "training.fitting",
    "fit_recommender": "recommend.fitting",
    "fuse": "model.fusion",
    "launch_demo": "demo.app",
    "load_pipeline": "model.loading",
    "push_model": "model.pushing",
    "push_space": "demo.publishing",
    "read_matlab": "data.matlab",
    "read_table": "data.tables",
    "scan_file": "scan.scanning",
    "survey_file": "scan.survey",
    "train": "training.training",
    "write_table": "data.writing",
}
__all__ = sorted(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'mmreview' has no attribute {name!r}")
    return getattr(importlib.import_module(f"mmreview.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_EXPORTS})


def _started_as_command() -> bool:
    if sys.argv[:1] == ["-m"]:
        return sys.orig_argv[-len(sys.argv)] == "mmreview"
    return bool(sys.argv) and Path(sys.argv[0]).name in ("mmreview", "mmreview.exe")


# Registration imports torch, which takes seconds. The command line puts that off until it loads a
# model, so that help and mistakes are answered at once.
if not _started_as_command():
    importlib.import_module("mmreview.model.loading")
