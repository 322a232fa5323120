"""Copies the code that inference needs into a model's folder, flat, as transformers wants remote code.

``evidence/heads.py`` becomes ``evidence_heads.py``, and imports are rewritten to match. Only modules
that the model, the processor or the pipeline import are copied, and no data file.
"""

import contextlib
import re
from pathlib import Path
from types import ModuleType

_ROOT = Path(__file__).parent
_ENTRY_POINTS = ("modeling.py", "processing.py", "pipeline.py")
_RELATIVE_IMPORT = re.compile(r"^(?P<indent> *)from (?P<dots>\.+)(?P<module>[\w.]*) import", re.MULTILINE)
_FETCH_PIPELINE = """

if False:  # has transformers fetch the pipeline's files with the model's, so that a loaded model saves whole
    from .pipeline import ConflictivePipeline
"""


class Publisher:
    """Cards and checked uploads stay behind. The package lends them by setting ``module`` to its own."""

    module: ModuleType | None = None


def flat_sources(root: Path = _ROOT) -> dict[str, str]:
    """The text of each file to save, by its name. Code that is flat already comes out as it is."""
    files = [root / name for name in _ENTRY_POINTS]
    sources = {}

    def flat_name(file: Path) -> str:
        return "_".join(file.relative_to(root).with_suffix("").parts)

    def rewritten(statement: re.Match[str]) -> str:
        folder = file.parents[len(statement["dots"]) - 1]
        imported = folder / f"{statement['module'].replace('.', '/')}.py"
        if not (imported.is_relative_to(root) and imported.is_file()):
            raise ImportError(f"{file.name} has `{statement[0].strip()}`, which names no module to save.")
        if imported not in files:
            files.append(imported)
        return f"{statement['indent']}from .{flat_name(imported)} import"

    for file in files:  # grows as imports are found
        sources[f"{flat_name(file)}.py"] = _RELATIVE_IMPORT.sub(rewritten, file.read_text(encoding="utf-8"))
    if len(sources) < len(files):
        raise ImportError("Two modules of the model have the same flat name.")
    sources["modeling.py"] = sources["modeling.py"].removesuffix(_FETCH_PIPELINE) + _FETCH_PIPELINE
    return sources


def save_code(folder: Path) -> None:
    """Write the code, in place of any that an earlier release saved there."""
    sources = flat_sources()
    with contextlib.suppress(OSError, ImportError, UnicodeError):
        if "class ConflictiveModel(" in (earlier := flat_sources(folder))["modeling.py"]:
            for name in earlier.keys() - sources.keys():
                (folder / name).unlink()
    for name, source in sources.items():
        (folder / name).write_text(source, encoding="utf-8")
