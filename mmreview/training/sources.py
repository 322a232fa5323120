"""Where labelled rows come from: a table, a MATLAB file, or one split of a ``datasets`` data set."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

import numpy as np

from mmreview.data.matlab import read_matlab
from mmreview.data.notes import quoting_log
from mmreview.data.tables import Source, Table, read_table
from mmreview.model.errors import InputError

if TYPE_CHECKING:
    import datasets

LabelledSource: TypeAlias = "Source | datasets.DatasetDict"

# The splits that each command takes if none is named, best first.
_VALIDATION = ("validation", "valid", "val", "dev")
TRAINING, CALIBRATING, TESTING = ("train",), (*_VALIDATION, "test"), ("test", *_VALIDATION)

_HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+")
_FILE_NAME = re.compile(r".*\.(csv|tsv|txt|json|jsonl|ndjson|gz|zip|parquet|arrow|xlsx?|mat)", re.IGNORECASE)
_SAVED_TO_DISK = ("dataset_dict.json", "state.json")

log = quoting_log("mmreview")


@dataclass(frozen=True)
class Split:
    """Which rows of a data set to read: the split ``name`` of a ``subset``, or else a ``usual`` one."""

    usual: tuple[str, ...]
    name: str | None = None
    subset: str | None = None


def is_matlab(source: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(".mat")


def open_source(source: LabelledSource, views: Sequence[str], label_column: str, split: Split) -> Table:
    """Any source as a table. Of a MATLAB file that is already split, only the training or the test rows."""
    if not is_matlab(source):
        return open_table(source, split)
    _check_unsplit(source, split)
    data = read_matlab(source, views=views, label=None if label_column == "label" else label_column)
    test = split.usual != TRAINING
    chosen = range(len(data.labels)) if data.test is None else np.flatnonzero(data.test == test)
    table = read_table(
        [
            {name: view[row] for name, view in data.features.items()} | {label_column: data.labels[row]}
            for row in chosen
        ]
    )
    table.name = str(source)
    return table


def open_table(source: LabelledSource, split: Split, **options: Any) -> Table:
    """`read_table` with its options, which also takes a ``DatasetDict``, a data set's folder or a Hub id."""
    name = "the data set"
    if isinstance(source, str | os.PathLike) and (Path(source).is_dir() or _is_hub_id(source)):
        name, source = str(source), _load(os.fspath(source), split.subset)
        if Path(name).is_dir():
            options["image_folder"] = options.get("image_folder") or name
        split = Split(split.usual, split.name)
    elif not _has_splits(source):
        _check_unsplit(source, split)
        return read_table(source, **options)
    if split.subset:
        raise InputError("A DatasetDict has no subsets; name the subset where you load it.")
    if _has_splits(source):
        chosen = _choose(list(source), name, split)
        name, source = f"the split {chosen!r} of {name}", source[chosen]
        log.info("Reading %s.", name)
    else:
        _check_unsplit(name, split)
    table = read_table(source, **options)
    table.name = name
    return table


def _has_splits(source: object) -> TypeGuard[Mapping[str, "datasets.Dataset"]]:
    return isinstance(source, Mapping) and hasattr(source, "with_format")


def _is_hub_id(source: str | os.PathLike[str]) -> bool:
    if not isinstance(source, str) or Path(source).exists():
        return False
    return bool(_HUB_ID.fullmatch(source)) and not _FILE_NAME.fullmatch(source)


def _check_unsplit(source: object, split: Split) -> None:
    if split.name or split.subset:
        name = source if isinstance(source, str | os.PathLike) else "This table"
        kind = "split" if split.name else "subset"
        raise InputError(f"{name} has no {kind}s to choose from; leave out --{kind}.")


def _load(name: str, subset: str | None) -> "datasets.Dataset | datasets.DatasetDict":
    import datasets

    is_saved = any(Path(name, file).is_file() for file in _SAVED_TO_DISK)
    if is_saved and subset:
        raise InputError(f"{name} has no subsets to choose from; leave out --subset.")
    # A folder named "csv" or "text" would be taken for the builder of that name.
    place = str(Path(name).absolute()) if Path(name).is_dir() else name
    try:
        return datasets.load_from_disk(place) if is_saved else datasets.load_dataset(place, subset)
    except Exception as error:  # its builders, pyarrow and the Hub's client share no class of errors
        cause = " ".join(str(error.__cause__ or error).partition("Example of usage")[0].split())[:400]
        if "Config name is missing" in cause:
            raise InputError(f"{name} has several subsets; name one with --subset. {cause}") from error
        problem = (
            "is no data set that can be read"
            if Path(name).is_dir()
            else "is no file or folder here, and can't be loaded from the Hub"
        )
        raise InputError(f"{name} {problem}; give a table, a data set's folder or its id. {cause}") from error


def _choose(names: Sequence[str], source: str, split: Split) -> str:
    wanted = [split.name] if split.name else [*split.usual, *(names if len(names) == 1 else ())]
    chosen = next((name for name in wanted if name in names), None)
    if chosen is None:
        raise InputError(
            f"There is no split {wanted[0]!r} in {source}; name one of {', '.join(names)} with --split."
        )
    if chosen in TRAINING and split.usual != TRAINING and not split.name:
        log.warning(
            "The only split of %s is 'train'. A model that was trained on it will seem better than it is.",
            source,
        )
    return chosen
