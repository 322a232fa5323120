"""Writing a model folder so that a failure or an interruption leaves the old one whole."""

import contextlib
import fnmatch
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from mmreview.data.replacing import replacing_folder
from mmreview.model.configuration import ConflictiveConfig
from mmreview.model.encoders.linked_weights import LINKS_FILE
from mmreview.model.errors import InputError
from mmreview.model.pipeline import ConflictivePipeline
from mmreview.model.swapping import finish_swap

RECOMMENDER_FILE = "recommender.json"
_WEIGHT_FILES = ("model*.safetensors", "model.safetensors.index.json")
_OLD_MODEL_FILES = (*_WEIGHT_FILES, "view_[0-9]*")


def check_folder(output: str | os.PathLike[str], *, recommender: bool | None = None) -> Path:
    """Refuse, before any long work, a folder that can't be written or that holds something else.

    ``recommender`` says whether a recommender or a plain model is to be saved; neither replaces the other.
    """
    folder = Path(output).resolve()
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
    parent = next(parent for parent in folder.parents if parent.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"{output} can't be written, as {parent} is no writable folder; name another.")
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
        patterns = _OLD_MODEL_FILES if Path(directory) == folder and not keep_model else ()
        return [name for pattern in patterns for name in fnmatch.filter(names, pattern)]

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


def save_sharing_weights(pipeline: ConflictivePipeline, source: Path, folder: Path) -> None:
    """Save a model whose weights are those in ``source``, with hard links to their files."""
    folder.mkdir(exist_ok=True)
    for file in (file for pattern in _WEIGHT_FILES for file in source.glob(pattern)):
        try:
            if file.suffix == ".json":  # transformers rewrites this one in place
                shutil.copy(file, folder)
            else:
                (folder / file.name).hardlink_to(file.resolve())
        except OSError:  # another disk, or one without hard links
            shutil.copy(file, folder)
    pipeline.model._save_all_but_weights(folder)
