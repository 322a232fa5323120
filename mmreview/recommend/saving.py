"""A recommender's folder: an ordinary model, and beside it two files with the reviews and the ranking."""

import json
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file
from scipy import sparse

from mmreview.model.errors import InputError
from mmreview.recommend.ease import Ease
from mmreview.recommend.reviews import Reviews

FORMAT_VERSION = 1
SETTINGS_FILE = "recommender.json"
_ARRAYS_FILE = "recommender.safetensors"
_REVIEW_ARRAYS = ("rows", "users", "items", "ratings", "times")
_SPARSE_ARRAYS = ("data", "indices", "indptr")


@dataclass(frozen=True)
class Fitted:
    """All that fitting found.

    Attributes:
        judged: ``[N]`` each: preference, conflict, relevance, reliability, weight and reliable.
        vectors: The items' pooled ``text`` and ``image`` vectors, where the export has them.
    """

    reviews: Reviews
    judged: dict[str, np.ndarray]
    vectors: dict[str, np.ndarray]
    ease: Ease
    counts: dict[str, int]
    scale: list[float]


def check_folder(output: str | os.PathLike[str]) -> Path:
    """Refuse, before any long work, a folder that can't be written or that holds something else."""
    folder = Path(output)
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{folder} can't be written, because {nearest} is not a writable folder")
    if folder.exists() and any(folder.iterdir()) and not (folder / SETTINGS_FILE).is_file():
        raise InputError(f"{folder} holds other files; name a new or empty folder, or an earlier recommender")
    return folder


def save(fitted: Fitted, model: Any, folder: Path) -> None:
    """An earlier fit is replaced only once the new one is written. Other files in the folder stay."""
    reviews, ease = fitted.reviews, fitted.ease
    groups = {
        "reviews": {name: getattr(reviews, name) for name in _REVIEW_ARRAYS},
        "judged": fitted.judged,
        "vectors": fitted.vectors,
        "links": {name: getattr(ease.links, name) for name in _SPARSE_ARRAYS},
        "ease": {"vectors": ease.vectors, "corrections": ease.corrections},
    }
    settings = {
        "format_version": FORMAT_VERSION,
        "counts": fitted.counts,
        "scale": fitted.scale,
        "divisor": ease.divisor,
        "links": ease.links.shape[1],
        "users": reviews.user_ids,
        "items": reviews.item_ids,
    }
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as name:
        partial = Path(name)
        model.save_pretrained(partial)
        arrays = {
            f"{group}.{key}": np.ascontiguousarray(array)
            for group in groups
            for key, array in groups[group].items()
        }
        save_file(arrays, partial / _ARRAYS_FILE)
        (partial / SETTINGS_FILE).write_text(json.dumps(settings), encoding="utf-8")
        for path in list(partial.iterdir()):
            if (folder / path.name).is_dir():
                shutil.rmtree(folder / path.name)
            path.replace(folder / path.name)


def load(folder: Path) -> Fitted:
    if not (folder / SETTINGS_FILE).is_file():
        raise InputError(f"{folder} holds no recommender; make one with `mmreview recommend fit FILE -o DIR`")
    try:
        settings = json.loads((folder / SETTINGS_FILE).read_bytes())
        if settings["format_version"] <= FORMAT_VERSION:
            return _assemble(settings, load_file(folder / _ARRAYS_FILE))
    except (ValueError, KeyError, TypeError, FileNotFoundError, SafetensorError) as error:
        raise InputError(f"The recommender in {folder} is damaged ({error}); fit it again") from error
    raise InputError(f"{folder} is saved in format {settings['format_version']}; upgrade mmreview")


def _assemble(settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Fitted:
    def group(name: str) -> dict[str, Any]:
        return {key.partition(".")[2]: array for key, array in arrays.items() if key.startswith(f"{name}.")}

    counts = settings["counts"]
    reviews = Reviews(
        settings["users"], settings["items"], repeats=counts["repeated_pairs"], **group("reviews")
    )
    parts = tuple(arrays[f"links.{name}"] for name in _SPARSE_ARRAYS)
    links = sparse.csr_array(parts, (len(reviews.item_ids), settings["links"]))
    ease = Ease(links, divisor=settings["divisor"], **group("ease"))
    return Fitted(reviews, group("judged"), group("vectors"), ease, counts, settings["scale"])
