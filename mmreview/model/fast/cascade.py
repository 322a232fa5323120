"""The default model reads in stages. Nearly every review is honest, and is cleared at the first.

1. The photos, the text's passages, and the names in its first two sentences. In fast mode, a glance at the
   photos, the first passage and one sentence.
2. The rest of the text, where that can change the conflict or its reason, or where there is no photo.
3. In fast mode, the full photo encoder, for a review that is still in doubt.
4. And the full text encoder, for one that may then be flagged. So fast mode raises no flag of its own.
"""

from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

import torch
from torch import Tensor

from ..encoders.networks import Encoder
from ..evidence.detectors import Parts
from ..extraction import Extraction, Extractor, Store
from ..matching.passages import Triage, opening, skimmed
from ..processing import ConflictiveProcessor, Review

_DOUBT, _DOUBT_OF_A_MEAL = 0.25, 0.1  # in the conflict of a `Triage`
_CLOSE_CALL = 0.35
_MAY_BE_DINING, _MAY_SHOW_A_MEAL = 0.1, 0.03


@runtime_checkable
class Staged(Protocol):
    """A detector that can say which reviews need more reading."""

    def triage(self, views: Sequence[Parts], size: int) -> Triage: ...


def _in_doubt(found: Triage) -> Tensor:
    """A glance tells trades apart better than dishes, so a meal is doubted sooner."""
    return found.conflict > _DOUBT + found.meal * (_DOUBT_OF_A_MEAL - _DOUBT)


def _is_close(found: Triage) -> Tensor:
    return found.conflict > _CLOSE_CALL


class Cascade(Extractor):
    """Gives each review the features of the last stage that it reached, which its batch has no say in.

    Args:
        first_look: In fast mode, cheaper stand-ins for the encoders.
    """

    def __init__(
        self,
        processor: ConflictiveProcessor,
        encoders: Sequence[Encoder],
        device: torch.device,
        detector: Staged,
        first_look: Sequence[Encoder] | None = None,
    ) -> None:
        super().__init__(processor, encoders, device)
        self.detector = detector
        self.glance = Extractor(processor, first_look, device) if first_look else None
        if self.glance:
            self.glance.lock = self.lock
            self.glance.batch_size *= 2

    @property
    def settings(self) -> object:
        return [self.fingerprints, self.glance.fingerprints] if self.glance else self.fingerprints

    def __call__(self, reviews: Sequence[Review], store: Store | None = None) -> Extraction:
        reader = self.glance or self
        found = reader.extract(reviews, store, choose=skimmed if self.glance else opening)
        stages: list[tuple[Extractor, str, Callable[[Triage], Tensor]]] = [(reader, "text", self._unsettled)]
        if self.glance:
            stages += [(self, "image", _in_doubt), (self, "text", _is_close)]
        triage = None
        for reader, name, choose in stages:
            triage = triage or self._triage(found)
            if name in found.views and any(again := choose(triage).tolist()):
                _read_again(reader, name, again, reviews, store, found)
                triage = None
        return found

    def _unsettled(self, first: Triage) -> Tensor:
        # A dish's name can label any review, and can flag only one with a photo of a meal.
        may_name_a_dish = first.meal > _MAY_SHOW_A_MEAL if self.glance else first.dining > _MAY_BE_DINING
        return _in_doubt(first) | may_name_a_dish | ~first.has_photo

    @torch.no_grad()
    def _triage(self, found: Extraction) -> Triage:
        views = []
        for name, encoder in self.encoders.items():
            empty = {"rows": torch.zeros(0, dtype=torch.long), "features": torch.zeros(0, encoder.dim)}
            view = {key: tensor.to(self.device) for key, tensor in found.views.get(name, empty).items()}
            features = view["features"]
            views.append(Parts(view["rows"], features, features[:, :0], view.get("listing")))
        with torch.autocast(self.device.type, enabled=False):
            return self.detector.triage(views, len(found.errors))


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
    new = reader.extract(some, store, views=[name])
    for known, messages in zip(into.errors, new.errors, strict=True):
        known += [message for message in messages if message not in known]
    read = [pair for pair in into.features(name) if not again[pair[0].row]] + new.features(name)
    into.set_view(name, sorted(read, key=lambda pair: pair[0].row))
