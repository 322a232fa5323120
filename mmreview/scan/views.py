"""Checks a table's columns against a model's views, before the model is loaded."""

import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from mmreview.data.tables import DEFAULT_COLUMNS, Table
from mmreview.data.views import announce_absent_views
from mmreview.model.errors import InputError

_ZERO_SHOT_VIEWS = ("text", "image")


def is_pipeline(model: Any) -> bool:
    return not isinstance(model, str | os.PathLike | None)


def check_columns(table: Table, model: Any) -> None:
    """Refuse a table that the model can't scan, and say what it lacks, from the model's settings alone."""
    views = _view_names(model)
    if views and (strays := sorted(table.renames.keys() - {*views, *DEFAULT_COLUMNS})):
        raise InputError(f"the model has no view {strays[0]!r}; its views are {', '.join(views)}")
    announce_absent_views(table, views)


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
