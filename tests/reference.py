"""Writes the signatures at the end of the reference: `python -m tests.reference`."""

import inspect
import textwrap
from pathlib import Path

import mmreview

REFERENCE = Path(__file__).parent.parent / "docs" / "use" / "api.md"
HEADING = "## Signatures\n"
INTERNAL = {"preprocess", "postprocess", "register_for_auto_class", "to_dict", "check", "split", "exactly"}
INTERNAL |= {"first_look", "text_reader"}
INTERNAL |= {"of", "varied", "uncached", "relabelled", "settings", "is_default", "check_models", "with_scale"}


def signature(name, function):
    """With defaults, and without the types, which the package itself gives to editors."""
    parameters = inspect.signature(function).parameters.values()
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters if p.name != "self"])
    return textwrap.fill(f"{name}{bare}", 100, subsequent_indent="    ", break_on_hyphens=False)


def signatures(name):
    value = getattr(mmreview, name)
    if not inspect.isclass(value):
        return [signature(name, value)]
    own = [base for base in value.__mro__ if base.__module__.startswith("mmreview.")]
    members = sorted({member for base in own for member in vars(base)} - INTERNAL)
    built = "__init__" in members and not issubclass(value, mmreview.ConflictiveConfig)
    return [signature(name, value.__init__) if built else name] + [
        signature(f"{name}.{member}", getattr(value, member))
        for member in members
        if (member[0] != "_" or member == "__call__") and inspect.isroutine(getattr(value, member))
    ]


def updated_reference():
    lines = [line for name in sorted(mmreview.__all__, key=str.lower) for line in signatures(name)]
    before = REFERENCE.read_text(encoding="utf-8").partition(HEADING)[0].rstrip()
    block = "\n".join(lines)
    return f"{before}\n\n{HEADING}\nThe package ships their types.\n\n```text\n{block}\n```\n"


if __name__ == "__main__":
    REFERENCE.write_text(updated_reference(), encoding="utf-8")
