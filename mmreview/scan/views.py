"""Which of a model's views a table has. One may be missing, but a wrong column name is an error."""

import difflib
import json
import logging
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from mmreview.data.exports import EXPORTS
from mmreview.data.grids import column_key
from mmreview.data.tables import DEFAULT_COLUMNS, Table
from mmreview.model.errors import InputError

_ZERO_SHOT_VIEWS = ("text", "image")
_AFFIXES = re.compile(r"^review_|_(url|path|file)s?$")
_log = logging.getLogger(__name__)


def is_pipeline(model: Any) -> bool:
    return not isinstance(model, str | os.PathLike | None)


def check_columns(table: Table, model: Any) -> None:
    """Refuse a table that the model can't scan, and say what it lacks, from the model's settings alone."""
    views = _view_names(model)
    if views and (strays := sorted(table.renames.keys() - {*views, *DEFAULT_COLUMNS})):
        raise InputError(f"the model has no view {strays[0]!r}; its views are {', '.join(views)}")
    for name in absent_views(table, views):
        _log.warning(
            "%s has no column %r, so that view is left out; to use it, add --column %s=COLUMN.",
            *(table.name, name, name),
        )


def absent_views(table: Table, views: Collection[str]) -> list[str]:
    """The views without a column. Each is an error if too few are left to compare, or it seems misspelt."""
    found = {name: table.find(name) for name in views}
    absent = [name for name in views if found[name] is None]
    unused = [column for column in table.columns if column not in found.values()]
    for name in absent:
        if len(views) - len(absent) < 2 or any(_seems_to_be(column, name) for column in unused):
            raise table.lacks(name)
    return absent


def present_views(table: Table, modalities: Mapping[str, str]) -> dict[str, str]:
    """The views to read from a table, each with its modality."""
    absent = absent_views(table, modalities)
    return {name: modality for name, modality in modalities.items() if name not in absent}


def _seems_to_be(column: str, view: str) -> bool:
    """Whether a column is the view with a slip or an affix, or as a public export names it."""
    aliases = [alias for export in EXPORTS.values() for alias in export.aliases.get(view, ())]
    key = column_key(column)
    stem, wanted = (_AFFIXES.sub("", name).replace("photo", "image") for name in (key, column_key(view)))
    return key in aliases or difflib.SequenceMatcher(None, stem, wanted).ratio() >= 0.8


def _view_names(model: Any) -> Collection[str]:
    if model in (None, "default"):
        return _ZERO_SHOT_VIEWS
    if is_pipeline(model):
        return model.model.config.view_names
    try:
        path = Path(model, "config.json")
        if not Path(model).is_dir():
            from huggingface_hub import hf_hub_download

            path = Path(hf_hub_download(str(model), "config.json"))
        views = json.loads(path.read_bytes()).get("views")
    except (OSError, ValueError):
        return ()  # Loading the model says what is wrong with it.
    return [view["name"] for view in views] if views else _ZERO_SHOT_VIEWS
