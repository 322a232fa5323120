"""A recommender's folder: an ordinary model, and beside it two files with the reviews and the ranking."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file
from scipy import sparse

from mmreview.model.errors import InputError
from mmreview.model.swapping import finish_swap
from mmreview.recommend.descriptions import Encoding
from mmreview.recommend.ranking.confidence import Confidence
from mmreview.recommend.ranking.ease import Ease
from mmreview.recommend.ranking.likeness import ItemSpace, Likeness
from mmreview.recommend.ranking.ranker import Ranker, Settings
from mmreview.recommend.ranking.sequels import Sequels
from mmreview.recommend.reviews import CAUSES, Ledger, Reviews
from mmreview.training.model_folder import RECOMMENDER_FILE

FORMAT_VERSION = 3
ARRAYS_FILE = "recommender.safetensors"
_REVIEW_ARRAYS = ("rows", "users", "items", "ratings", "times")
_SPARSE_ARRAYS = ("data", "indices", "indptr")
_Files = tuple[dict[str, Any], dict[str, np.ndarray]]


@dataclass(frozen=True)
class Fitted:
    """All that fitting found.

    Attributes:
        judged: ``[N]`` each: those of a `Judgement`, and the weight, interest and taste of `Signals`.
        vectors: The items' pooled ``text`` and ``image`` vectors, and their own, where there are any.
        settings: Those of the ranker, unless the format did not keep them.
        confidence: For ``known`` and ``new`` items, where there were enough reviews to learn it.
        encoding: How the items' descriptions were read, if there were any.
        titles: By item, where one is known.
    """

    reviews: Reviews
    judged: dict[str, np.ndarray]
    vectors: dict[str, np.ndarray]
    ranker: Ranker
    counts: dict[str, int]
    scale: list[float]
    settings: dict[str, float]
    confidence: dict[str, Confidence]
    encoding: Encoding | None
    titles: dict[str, str]
    ledger: Ledger


def save(fitted: Fitted, folder: Path) -> None:
    reviews, ranker, likeness = fitted.reviews, fitted.ranker, fitted.ranker.likeness
    ledger = fitted.ledger
    groups = {
        "reviews": _fields(reviews, *_REVIEW_ARRAYS),
        "unused": _fields(ledger.unused, *_REVIEW_ARRAYS),
        "judged": fitted.judged,
        "vectors": fitted.vectors,
        "ease": _fields(ranker.ease, "links", "vectors", "corrections"),
    }
    header = {
        "format_version": FORMAT_VERSION,
        "counts": fitted.counts,
        "scale": fitted.scale,
        "settings": fitted.settings,
        "confidence": {kind: asdict(curve) for kind, curve in fitted.confidence.items()},
        "divisor": ranker.ease.divisor,
    }
    if ranker.sequels:
        groups["sequels"] = _fields(ranker.sequels, "sources", "targets", "corrections")
    if likeness and fitted.encoding:
        groups["likeness"] = _fields(likeness.ease, "links", "vectors", "corrections")
        groups["space"] = _fields(likeness.space, "rarity", "terms", "vectors", "projection")
        groups |= {"centres": likeness.space.centres, "described": _fields(likeness, "items", "factors")}
        header["likeness"] = _fields(likeness.ease, "divisor", "appended")
        header |= {"unit": ranker.unit, "encoding": asdict(fitted.encoding)}

    arrays: dict[str, Any] = {}
    for key, array in (
        (f"{group}.{name}", groups[group][name]) for group in groups for name in groups[group]
    ):
        if sparse.issparse(array):
            arrays |= {f"{key}.{part}": getattr(array, part) for part in (*_SPARSE_ARRAYS, "shape")}
        else:
            arrays[key] = array
    save_file({key: np.ascontiguousarray(array) for key, array in arrays.items()}, folder / ARRAYS_FILE)
    header |= {"users": reviews.user_ids, "items": reviews.item_ids, "titles": fitted.titles}
    header |= {"unused": _fields(ledger.unused, "user_ids", "item_ids"), **_fields(ledger, "causes", "ids")}
    (folder / RECOMMENDER_FILE).write_text(json.dumps(header), encoding="utf-8")


def load(folder: Path) -> Fitted:
    finish_swap(folder)
    if not (folder / RECOMMENDER_FILE).is_file():
        raise InputError(f"{folder} holds no recommender; make one with `mmreview recommend fit FILE -o DIR`")
    try:
        header = json.loads((folder / RECOMMENDER_FILE).read_bytes())
        if header["format_version"] <= FORMAT_VERSION:
            arrays = load_file(folder / ARRAYS_FILE)
            for migrate in (_from_version_1, _from_version_2)[header["format_version"] - 1 :]:
                header, arrays = migrate(header, arrays)
            return _assemble(header, arrays)
    except (ValueError, KeyError, TypeError, FileNotFoundError, SafetensorError) as error:
        raise InputError(f"The recommender in {folder} is damaged ({error}); fit it again") from error
    raise InputError(f"{folder} is saved in format {header['format_version']}; upgrade mmreview")


def _fields(record: object, *names: str) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}


def _from_version_1(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> _Files:
    """It had only EASE, and did not look for copies."""
    renamed = {f"ease.{key}" if key.startswith("links.") else key: array for key, array in arrays.items()}
    return {**header, "settings": {}, "confidence": {}}, renamed | {
        "ease.links.shape": np.array([len(header["items"]), header["links"]]),
        "judged.taste": arrays["judged.interest"],
        "judged.copied": np.zeros_like(arrays["judged.conflict"]),
    }


def _from_version_2(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> _Files:
    """It had no titles, and only counted the rows that were left out."""
    used = arrays["reviews.rows"]
    rows = np.setdiff1d(1 + np.arange(len(used) + sum(header["counts"].get(n, 0) for n in CAUSES)), used)
    nobody, nothing = np.zeros(len(rows), np.int32), np.full(len(rows), np.nan)
    unused = dict(zip(_REVIEW_ARRAYS, (rows, nobody, nobody, nothing, nothing), strict=True))
    causes = {"not used; fit again for the cause": rows, "unreliable": used[~arrays["judged.reliable"]]}
    header = header | {"titles": {}, "ids": [], "unused": {"user_ids": [""], "item_ids": [""]}}
    header["causes"] = {cause: some.tolist() for cause, some in causes.items() if len(some)}
    return header, arrays | {f"unused.{name}": array for name, array in unused.items()}


def _assemble(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Fitted:
    def whole(key: str) -> np.ndarray | sparse.csr_array:
        if key in arrays:
            return arrays[key]
        parts = tuple(arrays[f"{key}.{part}"] for part in _SPARSE_ARRAYS)
        return sparse.csr_array(parts, tuple(arrays[f"{key}.shape"]))

    def group(name: str) -> dict[str, Any]:
        members = sorted({key.split(".")[1] for key in arrays if key.startswith(f"{name}.")})
        return {member: whole(f"{name}.{member}") for member in members}

    reviews, settings = (
        Reviews(header["users"], header["items"], **group("reviews")),
        Settings(**header["settings"]),
    )
    likeness = encoding = None
    if "likeness" in header:
        space = ItemSpace(settings.photo_weight, centres=group("centres"), **group("space"))
        ease = Ease(**group("likeness"), **header["likeness"])
        factors = arrays.get("described.factors", np.zeros((0, 0), np.float32))  # new in version 3
        likeness = Likeness(space, ease, arrays["described.items"], factors, settings.crowd_weight)
        encoding = Encoding(**header["encoding"])
    ease, sequels = Ease(divisor=header["divisor"], **group("ease")), group("sequels")
    ranker = Ranker(
        ease,
        reviews.known,
        settings,
        Sequels(**sequels) if sequels else None,
        likeness,
        header.get("unit", 1.0),
    )
    confidence = {kind: Confidence(**curve) for kind, curve in header["confidence"].items()}
    return Fitted(
        reviews,
        group("judged"),
        group("vectors"),
        ranker,
        header["counts"],
        header["scale"],
        header["settings"],
        confidence,
        encoding,
        header["titles"],
        Ledger(Reviews(**header["unused"], **group("unused")), header["causes"], header["ids"]),
    )
