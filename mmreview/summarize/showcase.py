"""Choose the customers' photos that best show an item."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmreview.batch.pages import PHOTOS_SHOWN, thumbnail
from mmreview.batch.summary import folder_hint, plural
from mmreview.checks.models import Models
from mmreview.checks.wording import unit_rows
from mmreview.data.notes import Note, Notes
from mmreview.model.errors import InputError
from mmreview.summarize.items import ItemReviews, PostedPhoto
from mmreview.summarize.records import CustomerPhoto
from mmreview.summarize.spool import Spool

# Cosines between photos: of one kind of thing, and of one view of it.
_ALIKE, _SAME_VIEW = 0.7, 0.95


@dataclass(frozen=True)
class Candidate:
    """A photo, and its unit features."""

    photo: PostedPhoto
    vector: np.ndarray


def choose_photos(
    items: Sequence[ItemReviews], spool: Spool, models: Models, notes: Notes
) -> list[list[CustomerPhoto]]:
    """For each item. One of the ``notes`` counts those that can't be read."""
    chosen, faults = [], []
    for item in items:
        with models.features.by(one.user for one in item.photos):
            vectors = models.photos([spool.photo(one.held) for one in item.photos], skim=True)
        read = list(zip(item.photos, vectors, strict=True))
        faults += [f"row {one.row}: {found}" for one, found in read if isinstance(found, InputError)]
        candidates = [
            Candidate(one, unit_rows(found)) for one, found in read if isinstance(found, np.ndarray)
        ]
        best = _best(candidates, [*map(spool.photo, item.listed)], models)
        chosen.append(
            [CustomerPhoto(one.row, one.index, one.name, thumbnail(spool.photo(one.held))) for one in best]
        )
    if faults:
        first = faults[0][:300].removesuffix(".")
        cause = f"Left out {plural(len(faults), 'photo')} that could not be read. The first, in {first}"
        advice = "".join(f". {hint.removesuffix('.')}" for hint in folder_hint(faults))
        notes.add(Note(cause, advice, "image_folder" if advice else None))
    return chosen


def _best(candidates: Sequence[Candidate], listed: Sequence[object], models: Models) -> list[PostedPhoto]:
    """Those most like the ``listed`` photos and other customers', from different reviews where possible.

    A photo that the check could not match with any words, such as a receipt, must look like one of those.
    """
    if not candidates:
        return []
    listings = [unit_rows(one) for one in models.photos(listed, skim=True) if isinstance(one, np.ndarray)]
    scored = []
    for one in candidates:
        others = [other.vector for other in candidates if other.photo.row != one.photo.row]
        likeness = [np.array(some) @ one.vector for some in (listings, others) if some]
        if one.photo.fits or any(some.max() > _ALIKE for some in likeness):
            scored.append((sum(some.mean() for some in likeness), one))
    ranked = [one for _, one in sorted(scored, key=lambda pair: -pair[0])]
    if any(one.photo.fits for one in ranked):
        ranked = [one for one in ranked if one.photo.fits]
    chosen: list[Candidate] = []
    while ranked and len(chosen) < PHOTOS_SHOWN:
        best = min(ranked, key=lambda one: sum(one.photo.row == other.photo.row for other in chosen))
        chosen.append(best)
        ranked = [one for one in ranked if one.vector @ best.vector < _SAME_VIEW]
    return [one.photo for one in chosen]
