"""Checks a table's columns against a model's views, before the model is loaded."""

import json
import os
from collections.abc import Collection
from pathlib import Path

from mmreview.checks.models import Model
from mmreview.data.hints import note_doubts
from mmreview.data.tables import DEFAULT_COLUMNS, Table
from mmreview.data.views import announce_absent_views
from mmreview.model.context import CONTEXT, context_of
from mmreview.model.errors import InputError

_ZERO_SHOT = (("text", "image"), CONTEXT)


def check_columns(table: Table, model: Model) -> None:
    """Refuse a table that the model can't scan, and say what it lacks, from the model's settings alone."""
    views, context = _inputs(model)
    if views and (strays := sorted(table.renames.keys() - {*views, *DEFAULT_COLUMNS})):
        raise InputError(f"the model has no view {strays[0]!r}; its views are {', '.join(views)}")
    announce_absent_views(table, views, context)
    note_doubts(table)


def _inputs(model: Model) -> tuple[Collection[str], Collection[str]]:
    """The names of a model's views, and of the context that it reads."""
    if model in (None, "default"):
        return _ZERO_SHOT
    if not isinstance(model, str | os.PathLike | None):
        return model.model.config.view_names, context_of(model.model.config.detector)
    try:
        path = Path(str(model), "config.json")
        if not path.parent.is_dir():
            from huggingface_hub import hf_hub_download

            path = Path(hf_hub_download(str(model), "config.json"))
        config = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return (), ()  # Loading the model says what is wrong with it.
    if not config.get("views"):
        return _ZERO_SHOT
    return [view["name"] for view in config["views"]], context_of(config.get("detector", {}))
