"""Interactions and item vectors, in the files that cornac reads."""

import json
import re
from pathlib import Path

import numpy as np

from mmreview.checks.wording import unit_rows
from mmreview.data.formulas import inert
from mmreview.data.replacing import replacing_files
from mmreview.model.errors import InputError
from mmreview.recommend.descriptions import padded
from mmreview.recommend.saving import Fitted

_FORMAT_VERSION = 1


def export(fitted: Fitted, folder: Path) -> None:
    """cornac has no weights, so the unreliable reviews are left out."""
    reviews, (low, high) = fitted.reviews, fitted.scale
    for name in (*reviews.user_ids, *reviews.item_ids):
        if re.search(r"[\t\r\n]", name):
            raise InputError(f"cornac can't read the id {name!r}; remove its tab or line break and fit again")
    if folder.is_file():
        raise InputError(f"{folder} is a file; name a folder")

    ratings = np.where(
        np.isnan(reviews.ratings), low + (high - low) * fitted.judged["preference"], reviews.ratings
    )
    users, items = ([inert(name, "\t") for name in ids] for ids in (reviews.user_ids, reviews.item_ids))
    timed = bool(np.isfinite(reviews.times).all())
    blocks = fitted.vectors or {"collaborative": unit_rows(fitted.ranker.ease.corrections)}
    names = sorted(blocks, reverse=True)
    description = {
        "format_version": _FORMAT_VERSION,
        "format": "UIRT" if timed else "UIR",
        "vector_widths": {name: blocks[name].shape[1] for name in names},
        "items": items,
    }
    paths = (folder / name for name in ("export.json", "interactions.tsv", "item_vectors.npy"))
    with replacing_files(*paths) as (listing, interactions, vectors):
        for review in np.flatnonzero(fitted.judged["reliable"]):
            cells = [users[reviews.users[review]], items[reviews.items[review]], f"{ratings[review]:g}"]
            time = [str(int(reviews.times[review]))] if timed else []
            interactions.write(("\t".join(cells + time) + "\n").encode())
        np.save(vectors, np.hstack([padded(blocks[name], len(reviews.item_ids)) for name in names]))
        listing.write(json.dumps(description).encode())
