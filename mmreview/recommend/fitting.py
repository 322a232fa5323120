"""From an export to a recommender."""

import logging
import math
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from mmreview.data.tables import Table, read_table
from mmreview.model.devices import checked_device
from mmreview.model.errors import InputError
from mmreview.model.loading import load_pipeline
from mmreview.model.pretrained import load_encoder
from mmreview.model.store import FeatureStore
from mmreview.recommend.encoding import load_text_encoder, text_modality
from mmreview.recommend.features import PhotoCheck, View, extract
from mmreview.recommend.items import membership, pool_vectors, pool_words
from mmreview.recommend.judging import Judgement, judge
from mmreview.recommend.ranking import fit_ranking, interest
from mmreview.recommend.recommender import Recommender
from mmreview.recommend.relevance import relevance
from mmreview.recommend.reviews import Reviews, read_reviews, read_views
from mmreview.recommend.saving import Fitted, Folder
from mmreview.recommend.verdicts import liking
from mmreview.training.saving import check_folder, save_model

_log = logging.getLogger("mmreview")


def fit_recommender(
    source: Any,
    output: str | os.PathLike[str] | None = None,
    *,
    scale: Sequence[float] = (1, 5),
    text_encoder: str | None = None,
    photos: bool = True,
    photo_model: Any = None,
    labels: str | Sequence[str] | None = None,
    weighted: bool = True,
    penalty: float = 1000.0,
    content_weight: float = 12.0,
    device: str | None = None,
    dtype: str | None = None,
    cache: bool = True,
    progress: Callable[[int, int], None] | None = None,
) -> Recommender:
    """Judge each review, and fit a recommender that believes it as far as it is reliable.

    Args:
        source: What `read_table` takes or returns. It needs the columns ``user`` and ``item``, and may
            have ``rating``, ``time``, ``title``, ``text`` and ``image``.
        output: A folder to save in. It is then also a model that checks stars against words.
        scale: The lowest and the highest rating.
        text_encoder: A Hub id, a folder, ``doc2vec``, or ``features`` if title and text hold vectors.
        photos: Whether to read the ``image`` column.
        photo_model: The pipeline, folder or Hub id that checks photos against text, by default the
            zero-shot one; or ``features`` if the column holds vectors, which go unchecked.
        labels: For a zero-shot photo model, as in `load_pipeline`.
        weighted: If false, every review counts the same in the ranking.
        penalty: EASE's L2 penalty.
        content_weight: How many shared users it is worth that two items' reviews say the same.
        device: Where the encoders run. By default, a GPU if there is one.
        dtype: The encoders' precision.
        cache: Whether to use and fill the feature cache.
        progress: Called with the number of reviews that are encoded, and of all reviews.
    """
    _check_settings(scale, penalty, content_weight)
    scale, where = [float(end) for end in scale], checked_device(device)
    folder = None if output is None else check_folder(output, recommender=True)
    table = read_table(source)
    columns = {name: text_modality(text_encoder) for name in ("title", "text") if table.find(name)}
    reviews = read_reviews(table, scale, [name for name in columns if columns[name] == "text"])
    if photos and table.find("image"):
        columns["image"] = "vector" if photo_model == "features" else "image"
    columns = {
        name: kind for name, kind in columns.items() if next(_values(table, name, kind), None) is not None
    }

    check = None
    if columns.get("image") == "image":
        if not callable(photo_model):
            photo_model = load_pipeline(photo_model, labels=labels, device=device, dtype=dtype)
        check = PhotoCheck(photo_model, len(reviews))
    views = {
        name: _blank_view(table, name, modality, len(reviews), text_encoder, dtype)
        for name, modality in columns.items()
        if modality != "image"
    }
    store = FeatureStore() if cache else None
    words = extract(table, reviews, views, check, device=where, store=store, progress=progress)
    photo_counts = {} if check is None else _count_photos(table, check)
    if check is not None and check.used:
        views["image"] = check.view

    model, judgement = judge(reviews, scale, views, where)
    text = views.get("text") or views.get("title")
    judged = _weigh(reviews, judgement, text, words, weighted)
    members = membership(
        reviews.items, judged["reliability"] if weighted else np.ones(len(reviews)), len(reviews.item_ids)
    )
    content = {"text": text, "image": views.get("image")}
    pooled = {name: pool_vectors(view, members) for name, view in content.items() if view}
    # Where a text has words, they tell items apart better than its features do.
    ranked = [vectors for name, vectors in pooled.items() if name == "image" or not words.nnz]
    ease = fit_ranking(reviews, judged["weight"], pool_words(words, members), ranked, penalty, content_weight)

    counts = _count(reviews, views.get("text"), judged, model.config.threshold) | photo_counts
    fitted = Fitted(reviews, judged, pooled, ease, counts, scale)
    if folder is not None:
        contents: Any = Folder(fitted, model)
        save_model(contents, folder)
    return Recommender(fitted)


def _blank_view(
    table: Table, name: str, modality: str, size: int, text_encoder: str | None, dtype: str | None
) -> View:
    values = _values(table, name, modality)
    if name == "image":
        return View.blank(modality, *load_encoder("features", values=values), size)
    return View.blank(modality, *load_text_encoder(text_encoder, values, dtype), size)


def _weigh(
    reviews: Reviews, judgement: Judgement, text: View | None, words: sparse.csr_array, weighted: bool
) -> dict[str, np.ndarray]:
    ones = np.ones(len(reviews))
    related = ones if text is None else relevance(reviews, text, words)
    trust = (1 - judgement.conflict) * related
    # Middling stars are a weak preference, not a doubtful one. Without stars, there is doubt.
    reliability = trust * np.where(np.isnan(reviews.ratings), 1 - judgement.uncertainty / 2, 1)
    belief, liked = (reliability, liking(judgement.preference)) if weighted else (ones, ones)
    numbers = {
        "preference": judgement.preference,
        "conflict": judgement.conflict,
        "relevance": related,
        "reliability": reliability,
        "weight": belief * liked,
        "interest": interest(reviews, belief, liked),
    }
    return {name: values.astype(np.float32) for name, values in numbers.items()} | {"reliable": trust >= 0.5}


def _count(
    reviews: Reviews, text: View | None, judged: dict[str, np.ndarray], threshold: float
) -> dict[str, int]:
    return {
        "reviews": len(reviews),
        "users": len(reviews.user_ids),
        "items": len(reviews.item_ids),
        "repeated_pairs": reviews.repeats,
        "missing_ratings": int(np.isnan(reviews.ratings).sum()),
        "empty_texts": len(reviews) - (0 if text is None else int(text.weights.sum())),
        "conflictive": int((judged["conflict"] > threshold).sum()),
        "unrelated": int((judged["relevance"] < 0.5).sum()),
        "unreliable": int((~judged["reliable"]).sum()),
    }


def _check_settings(scale: Sequence[float], penalty: float, content_weight: float) -> None:
    if len(scale) != 2 or not -math.inf < scale[0] < scale[1] < math.inf:
        raise InputError(f"The scale is the lowest and the highest rating, such as 1 5, not {scale}.")
    if not (0 < penalty < math.inf and 0 <= content_weight < math.inf):
        raise InputError("The penalty must be above 0, and the content weight at least 0.")


def _values(table: Table, name: str, modality: str) -> Iterator[Any]:
    """A view's values that are not empty, read lazily."""
    return (review[name] for review in read_views(table, {name: modality}) if review)


def _count_photos(table: Table, check: PhotoCheck) -> dict[str, int]:
    if check.unreadable and not check.used + check.wrong:
        raise InputError(f"{table.name}: no photo can be read ({check.first_error}); or use --no-photos")
    if check.unreadable:
        _log.warning(
            "%d photos can't be read and are left out; the first: %s", check.unreadable, check.first_error
        )
    return {"photos_used": check.used, "photos_wrong": check.wrong, "photos_unreadable": check.unreadable}
