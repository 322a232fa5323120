"""Writing a model folder so that a failure or an interruption leaves the old one whole."""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from torch import nn

from mmreview.data.replacing import replacing, replacing_folder
from mmreview.data.writing import check_place
from mmreview.model.configuration import ConflictiveConfig
from mmreview.model.encoders.linked_weights import LINKS_FILE
from mmreview.model.errors import InputError
from mmreview.model.pipeline import ConflictivePipeline
from mmreview.model.swapping import finish_swap

RECOMMENDER_FILE = "recommender.json"
_WEIGHT_FILE = re.compile(r"model(-\d+-of-\d+)?\.safetensors(\.index\.json)?")
_OLD_MODEL_FILE = re.compile(rf"{_WEIGHT_FILE.pattern}|view_\d+")


def check_folder(output: str | os.PathLike[str], *, recommender: bool | None = None) -> Path:
    """Refuse, before any long work, a folder that can't be written or that holds something else.

    ``recommender`` says whether a recommender or a plain model is to be saved; neither replaces the other.
    """
    folder = Path(os.path.realpath(output))
    check_place(folder)
    finish_swap(folder)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{output} is a file; name a folder to save the model in.")
    if Path.cwd().is_relative_to(folder) or os.path.ismount(folder):
        raise InputError(f"{output} is the working folder or a mount point; name a new folder inside it.")
    if folder.exists() and any(folder.iterdir()) and not _holds_model(folder):
        raise InputError(f"{output} holds files that are no mmreview model; name a new or empty folder.")
    if _holds_model(folder) and recommender not in (None, (folder / RECOMMENDER_FILE).exists()):
        held = "a model that is no recommender" if recommender else "a recommender"
        raise InputError(f"{output} holds {held}; name another folder, or delete this one.")
    return folder


def _holds_model(folder: Path) -> bool:
    with contextlib.suppress(OSError, ValueError, AttributeError):
        return (
            json.loads((folder / "config.json").read_bytes()).get("model_type")
            == ConflictiveConfig.model_type
        )
    return False


def holds_all_weights(folder: Path) -> bool:
    return _holds_model(folder) and not (folder / LINKS_FILE).exists()


def replace_model(folder: Path, save: Callable[[Path], None], *, keep_model: bool = False) -> None:
    """Build the new folder beside the old one, with the user's own files copied over, then swap them.

    Writers of one folder take turns. To save what was read from it, hold `writer_turn` from the reading on.
    """

    def old_model_files(directory: str, names: list[str]) -> list[str]:
        replaced = Path(directory) == folder and not keep_model
        return [name for name in names if replaced and _OLD_MODEL_FILE.fullmatch(name)]

    try:
        with replacing_folder(folder) as new:
            if folder.exists():
                shutil.copytree(
                    folder, new, ignore=old_model_files, ignore_dangling_symlinks=True, dirs_exist_ok=True
                )
            save(new)
    except Exception as error:
        if "os error" not in str(error):  # how safetensors and tokenizers report a full disk
            raise
        raise OSError(
            f"{folder} can't be written ({error}); free some space, or name another folder"
        ) from error


def save_threshold(pipeline: ConflictivePipeline, folder: Path) -> None:
    """Write what calibrating changes into the folder that the model was loaded from, and nothing else."""
    config, path = pipeline.model.config, folder / "config.json"
    saved = json.loads(path.read_bytes()) | {"threshold": config.threshold, "provenance": config.provenance}
    with replacing(path) as file:
        file.write(json.dumps(saved, indent=2, sort_keys=True).encode() + b"\n")
        pipeline.model._save_card(folder)


def release_files(model: nn.Module) -> None:
    """Loaded weights are mapped from their files, whose folder Windows then can't rename. Copy them."""
    for parameter in model.parameters():
        parameter.data = parameter.data.clone()
    for module in model.modules():
        for name, buffer in module.named_buffers(recurse=False):
            setattr(module, name, buffer.clone())


def save_sharing_weights(pipeline: ConflictivePipeline, source: Path, folder: Path) -> None:
    """Save a model whose weights are those in ``source``, with hard links to their files."""
    pipeline.model._save_card(folder)
    for file in (file for file in source.iterdir() if _WEIGHT_FILE.fullmatch(file.name)):
        try:
            if file.suffix == ".json":  # transformers rewrites this one in place
                shutil.copy(file, folder)
            else:
                (folder / file.name).hardlink_to(file.resolve())
        except OSError:  # another disk, or one without hard links
            shutil.copy(file, folder)
    pipeline.model._save_all_but_weights(folder)
