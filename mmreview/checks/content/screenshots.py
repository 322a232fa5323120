"""Photos that show no product: screen captures, documents and blanks.

They are told by the catalogue's phrases, from the features that the photo check has left. A blank is told by
its pixels, so it is all that is found with a model that has no catalogue.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logsumexp

from mmreview.checks.interface import THRESHOLD, Finding, Review
from mmreview.checks.models import Models, in_stages
from mmreview.checks.reuse.photo_copies import thumbnail_of
from mmreview.checks.wording import unit_rows
from mmreview.model.errors import InputError
from mmreview.model.matching.catalogue import things, trades

_DOUBT = 0.05  # a belief from which a photo is worth a closer look
_BLANK = "is blank"
# What a reason says, the score from which it holds, and its phrases. Those of `_BLANK` only pick the photos
# whose pixels are worth reading.
_KINDS = {
    "looks like a screenshot": (
        3.0,
        "a screenshot of a website|a screenshot of a chat|a screenshot of an order confirmation"
        "|a screenshot of a phone app|a screenshot of a program|a screenshot of a game"
        "|a screenshot of a speed test|a login screen|a phone's settings screen|app|website",
    ),
    "looks like a document": (
        5.0,
        "a receipt|an invoice|a printed document|a handwritten note|a warranty card|a printed test page"
        "|a page of text",
    ),
    _BLANK: (0.0, "a blank white image|a black image|a plain solid color|a very dark photo"),
}


def read_screenshots(reviews: Sequence[Review], models: Models) -> list[list[Finding]]:
    photos = {
        (row, place): photo
        for row, review in enumerate(reviews)
        for place, photo in enumerate(review.image)
        if not isinstance(photo, InputError)
    }
    found: list[list[tuple[float, str, int]]] = [[] for _ in reviews]
    seen = in_stages(_beliefs, [*photos.values()], _is_doubted, models)
    for ((row, place), photo), beliefs in zip(photos.items(), seen, strict=True):
        beliefs[_BLANK] = float(beliefs[_BLANK] > _DOUBT and _is_blank(photo))
        kind = max(beliefs, key=beliefs.__getitem__)
        if beliefs[kind] > THRESHOLD:
            found[row].append((beliefs[kind], kind, place))
    return [[_finding(sorted(some, key=lambda one: -one[0]))] if some else [] for some in found]


def _finding(photos: list[tuple[float, str, int]]) -> Finding:
    belief, kind, place = photos[0]
    places = tuple(place for *_, place in photos)
    return Finding(0, conflict=belief, reason=f"Photo {place + 1} {kind}.", code="screenshot", photos=places)


def _is_doubted(beliefs: dict[str, float]) -> bool:
    return any(belief > _DOUBT for kind, belief in beliefs.items() if kind != _BLANK)


def _beliefs(photos: Sequence[object], models: Models) -> list[dict[str, float]]:
    """For each photo, by kind."""
    if not photos:
        return []
    from mmreview.model.matching.heads import PHOTO_SCALE
    from mmreview.model.matching.space import SCENE

    names = [name for thing in things() for name in thing.names]
    names += [scene for trade in trades() for scene in trade.scenes]
    space = getattr(models.pipeline.model.detector, "space", None)
    if space is None or len(phrases := space.phrases[space.kind <= SCENE]) != len(names):
        return [{_BLANK: 1.0} for _ in photos]
    features = [
        np.zeros(space.width) if isinstance(one, InputError) else one
        for one in models.photos(photos, skim=True)
    ]
    fit = PHOTO_SCALE * unit_rows(np.array(features)) @ phrases.float().numpy(force=True).T
    beliefs = [expit(_score(fit, np.isin(names, own.split("|"))) - needed) for needed, own in _KINDS.values()]
    return [dict(zip(_KINDS, row, strict=True)) for row in np.transpose(beliefs).tolist()]


def _score(fit: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The log odds of these phrases against the rest, and how much better they fit on average.

    The odds alone would take a screenshot of a product's page for the product.
    """
    ours, others = fit[:, own], fit[:, ~own]
    return logsumexp(ours, 1) - logsumexp(others, 1) + ours.mean(1) - others.mean(1)


def _is_blank(photo: object) -> bool:
    try:
        return thumbnail_of(photo) is None
    except InputError:  # The checks that compare photos report it.
        return False
