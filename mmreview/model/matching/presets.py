"""Labels: the presets, which are parts of the catalogue, and a user's own."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..errors import InputError
from .catalogue import trades

Labels = str | Path | Sequence[str]

MAX_LABELS = 2000
PRESETS: dict[str, list[str]] = {}
# A saved model's code has no catalogue, and its config has these.
with contextlib.suppress(FileNotFoundError):
    PRESETS["any"] = [thing.label for trade in trades() for thing in trade.things]
    PRESETS["food"] = [thing.label for trade in trades() if trade.key == "food" for thing in trade.things]
    PRESETS["products"] = [thing.label for trade in trades() if not trade.place for thing in trade.things]


def resolve_labels(labels: Labels, presets: Mapping[str, Sequence[str]] | None = None) -> list[str]:
    """Labels from a preset's name, a file with one a line, a comma-separated string or a list.

    ``presets`` are a saved model's, which stay as they were when the catalogue changes.
    """
    if isinstance(labels, str) and labels in (presets := presets or PRESETS):
        return list(presets[labels])
    if isinstance(labels, str) and "," in labels and not labels.endswith(".txt"):
        labels = labels.split(",")
    elif isinstance(labels, str | Path):
        labels = _read_labels(Path(labels))
    if not all(isinstance(label, str) for label in labels):
        raise InputError("Labels must be strings.")
    names = list(dict.fromkeys(label.strip() for label in labels if label.strip()))
    if not 2 <= len(names) <= MAX_LABELS:
        raise InputError(f"Give from 2 to {MAX_LABELS:,} different labels, not {len(names):,}.")
    return names


def _read_labels(path: Path) -> list[str]:
    try:
        lines = path.read_text(encoding="utf-8-sig").strip().splitlines()
    except OSError as error:
        raise InputError(
            f"The labels {str(path)!r} are no preset (any, food, products), no readable file and no "
            "comma-separated list."
        ) from error
    except UnicodeDecodeError as error:
        raise InputError(f"The labels file {path} is not UTF-8; save it as UTF-8.") from error
    return lines[0].split(",") if len(lines) == 1 else lines


# Labels that are verdicts and not subjects, each with its place on a scale.
SENTIMENTS = {
    "very negative": -2,
    "negative": -1,
    "neutral": 0,
    "mixed": 0,
    "positive": 1,
    "very positive": 2,
}
