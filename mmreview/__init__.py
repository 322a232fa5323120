"""Find reviews whose parts disagree.

Importing the package registers the task ``conflictive-multiview-classification`` and the model
with transformers. The names in ``__all__`` are the public interface; the rest may change.
"""

import importlib
import sys
from pathlib import Path

import lazy_loader

from mmreview import publish
from mmreview.model.remote_code import Publisher

__version__ = "0.2.0"

# The public names are listed in `__init__.pyi`, and each is imported when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _started_as_command() -> bool:
    if sys.argv[:1] == ["-m"]:
        return sys.orig_argv[-len(sys.argv)] == "mmreview"
    return bool(sys.argv) and Path(sys.argv[0]).name in ("mmreview", "mmreview.exe")


Publisher.module = publish

# Registration imports torch, which takes seconds. The command line puts that off until it loads a
# model, so that help and mistakes are answered at once.
if not _started_as_command():
    importlib.import_module("mmreview.model.loading")
