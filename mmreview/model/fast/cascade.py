"""The zero-shot model reads in stages. Nearly every review is honest, and is cleared at the first.

1. A first look: the photos at half size, the first passage, and the names in one sentence.
2. The rest of the text in the same way, where that can change the conflict or its reason.
3. The full photo encoder, for a review that is still in doubt.
4. And the full text encoder, for one that may then be flagged. So the stages raise no flag of their own.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from ..evidence.detectors import Parts
from ..extraction import Extraction, Extractor, Store
from ..matching.detector import CatalogueDetector
from ..matching.passages import Triage, skimmed
from ..processing import Review

# In the conflict of a `Triage`. On the tuning rows, they keep 447 of 448 flags. Most that a first look
# understates are mended by the rest of the text, which costs less than the photos.
_UNSETTLED, _DOUBT, _DOUBT_OF_A_MEAL, _CLOSE_CALL = 0.11, 0.35, 0.15, 0.35
_MAY_SHOW_A_MEAL = 0.03
_USUAL_THRESHOLD = 0.5


def _in_doubt(found: Triage) -> Tensor:
    """A glance tells trades apart better than dishes, so a meal is doubted sooner."""
    return found.conflict > _DOUBT + found.meal * (_DOUBT_OF_A_MEAL - _DOUBT)


def _is_close(found: Triage) -> Tensor:
    return found.conflict > _CLOSE_CALL


def _is_unsettled(found: Triage) -> Tensor:
    """A dish's name anywhere in the text can flag a photo of a meal."""
    return (found.conflict > _UNSETTLED) | (found.meal > _MAY_SHOW_A_MEAL) | ~found.has_photo


def read_in_stages(
    reviews: Sequence[Review],
    first: Extractor,
    full: Extractor,
    detector: CatalogueDetector,
    threshold: float,
    store: Store | None,
) -> Extraction:
    """Each review has the features of the last stage that it reached, which its batch has no say in."""
    found, triage = first(reviews, store, choose=skimmed), None
    stages = (first, "text", _is_unsettled), (full, "image", _in_doubt), (full, "text", _is_close)
    for reader, name, choose in stages:
        triage = triage or _triage(found, full, detector, threshold)
        if name in found.views and any(again := choose(triage).tolist()):
            _read_again(reader, name, again, reviews, store, found)
            triage = None
    return found


@torch.no_grad()
def _triage(found: Extraction, full: Extractor, detector: CatalogueDetector, threshold: float) -> Triage:
    """Under a lowered threshold, doubt starts sooner."""
    views = []
    for name, encoder in full.encoders.items():
        empty = {"rows": torch.zeros(0, dtype=torch.long), "features": torch.zeros(0, encoder.dim)}
        view = {key: tensor.to(full.device) for key, tensor in found.views.get(name, empty).items()}
        features = view["features"]
        views.append(Parts(view["rows"], features, features[:, :0], view.get("listing")))
    with torch.autocast(full.device.type, enabled=False):
        triage = detector.triage(views, len(found.errors))
    return replace(triage, conflict=triage.conflict / min(1, max(threshold, 1e-6) / _USUAL_THRESHOLD) ** 0.5)


def _read_again(
    reader: Extractor,
    name: str,
    again: Sequence[bool],
    reviews: Sequence[Review],
    store: Store | None,
    into: Extraction,
) -> None:
    """Replace one view's parts by the reader's, of the whole view, in the reviews to read ``again``."""
    some = [review if wanted else {} for review, wanted in zip(reviews, again, strict=True)]
    new = reader(some, store, views=[name])
    for known, messages in zip(into.errors, new.errors, strict=True):
        known += [message for message in messages if message not in known]
    read = [pair for pair in into.features(name) if not again[pair[0].row]] + new.features(name)
    into.set_view(name, sorted(read, key=lambda pair: pair[0].row))
