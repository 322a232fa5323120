"""Reads how a sentence-transformers checkpoint pools, projects and normalises, without that library."""

import json
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor
from transformers.utils import cached_file

from ..errors import InputError
from ..pinned import REVISIONS
from .networks import LAYERS, POOLINGS

# The flags of older checkpoints, in the order in which their results are joined.
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


@dataclass
class SentenceModules:
    """What surrounds a text network. The defaults suit a plain transformers checkpoint.

    Attributes:
        pooling, layers: As in the spec of a `TextEncoder`.
        weights: The state dict of the layers.
    """

    pooling: list[str] = field(default_factory=lambda: ["mean"])
    layers: list[list[Any]] = field(default_factory=list)
    weights: dict[str, Tensor] = field(default_factory=dict)
    max_length: int | None = None
    lower_case: bool = False


def read_sentence_modules(checkpoint: str) -> SentenceModules:
    """The modules that a folder or a Hub repository lists in ``modules.json``, if it has that file."""
    found = SentenceModules()
    for module in _settings(checkpoint, "modules.json"):
        kind, folder = module["type"].rpartition(".")[2], PurePosixPath(module["path"])
        if kind == "Transformer":
            settings = _settings(checkpoint, "sentence_bert_config.json")
            found.max_length = settings.get("max_seq_length")
            found.lower_case = settings.get("do_lower_case", False)
        elif kind == "Pooling":
            settings = _settings(checkpoint, folder / "config.json", required=True)
            flagged = [mode for flag, mode in _POOLING_FLAGS.items() if settings.get(flag)]
            modes = settings.get("pooling_mode") or flagged or "mean"
            found.pooling = [modes] if isinstance(modes, str) else modes
        elif kind == "Dense":
            _add_dense(found, checkpoint, folder)
        else:
            found.layers.append([kind])
    unknown = {name for name, *_ in found.layers} - LAYERS.keys() | set(found.pooling) - POOLINGS.keys()
    if unknown:
        raise InputError(
            f"The encoder {checkpoint} has the step {min(unknown)}, which mmreview lacks; "
            "compute its vectors with sentence-transformers and use `features`."
        )
    return found


def _add_dense(found: SentenceModules, checkpoint: str, folder: PurePosixPath) -> None:
    settings = _settings(checkpoint, folder / "config.json", required=True)
    if file := _find(checkpoint, folder / "model.safetensors"):
        weights = load_file(file)
    else:
        file = cached_file(checkpoint, str(folder / "pytorch_model.bin"), revision=REVISIONS.get(checkpoint))
        weights = torch.load(file, map_location="cpu", weights_only=True)
    for key, tensor in weights.items():
        found.weights[key.replace("linear", str(len(found.layers)))] = tensor
    found.layers.append(["Linear", settings["in_features"], settings["out_features"], settings["bias"]])
    found.layers.append([settings["activation_function"].rpartition(".")[2]])
    if settings.get("use_residual"):
        found.layers.append(["Residual"])


def _find(checkpoint: str, name: str | PurePosixPath, required: bool = False) -> str | None:
    return cached_file(
        checkpoint,
        str(name),
        revision=REVISIONS.get(checkpoint),
        _raise_exceptions_for_missing_entries=required,
    )


def _settings(checkpoint: str, name: str | PurePosixPath, required: bool = False) -> Any:
    file = _find(checkpoint, name, required)
    return {} if file is None else json.loads(Path(file).read_bytes())
