"""A recommender's folder: an ordinary model, and beside it two files with the reviews and the ranking."""

import json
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
from mmreview.training.saving import RECOMMENDER_FILE

FORMAT_VERSION = 1
_ARRAYS_FILE = "recommender.safetensors"
_REVIEW_ARRAYS = ("rows", "users", "items", "ratings", "times")
_SPARSE_ARRAYS = ("data", "indices", "indptr")


@dataclass(frozen=True)
class Fitted:
    """All that fitting found.

    Attributes:
        judged: ``[N]`` each: preference, conflict, relevance, reliability, reliable, weight and interest.
        vectors: The items' pooled ``text`` and ``image`` vectors, where the export has them.
    """

    reviews: Reviews
    judged: dict[str, np.ndarray]
    vectors: dict[str, np.ndarray]
    ease: Ease
    counts: dict[str, int]
    scale: list[float]


@dataclass(frozen=True)
class Folder:
    """A recommender with its model, which is saved as a pipeline is."""

    fitted: Fitted
    model: Any

    def save_pretrained(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        fitted, reviews, ease = self.fitted, self.fitted.reviews, self.fitted.ease
        groups = {
            "reviews": {name: getattr(reviews, name) for name in _REVIEW_ARRAYS},
            "judged": fitted.judged,
            "vectors": fitted.vectors,
            "links": {name: getattr(ease.links, name) for name in _SPARSE_ARRAYS},
            "ease": {"vectors": ease.vectors, "corrections": ease.corrections},
        }
        arrays = {f"{group}.{key}": array for group in groups for key, array in groups[group].items()}
        save_file({key: np.ascontiguousarray(array) for key, array in arrays.items()}, folder / _ARRAYS_FILE)
        settings = {
            "format_version": FORMAT_VERSION,
            "counts": fitted.counts,
            "scale": fitted.scale,
            "divisor": ease.divisor,
            "links": ease.links.shape[1],
            "users": reviews.user_ids,
            "items": reviews.item_ids,
        }
        (folder / RECOMMENDER_FILE).write_text(json.dumps(settings), encoding="utf-8")


def load(folder: Path) -> Fitted:
    if not (folder / RECOMMENDER_FILE).is_file():
        raise InputError(f"{folder} holds no recommender; make one with `mmreview recommend fit FILE -o DIR`")
    try:
        settings = json.loads((folder / RECOMMENDER_FILE).read_bytes())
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
