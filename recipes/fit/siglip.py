"""The photo model's encoders alone, since its detector can't be loaded before it is fitted."""

from collections.abc import Sequence

from tqdm import tqdm
from transformers import AutoModel, AutoProcessor

from mmreview.model.devices import checked_dtype
from mmreview.model.evidence.detectors import Parts
from mmreview.model.extraction import Extractor, Store
from mmreview.model.matching.labelling import PhraseEmbedder
from mmreview.model.matching.zero_shot import siglip_views
from mmreview.model.pinned import PHOTO_MODEL, REVISIONS
from mmreview.model.processing import Review
from mmreview.model.signatures import weights_of

_BATCH = 256  # reviews, whose features an interrupted run keeps


class Towers:
    """Needs the tagger's file, and no other."""

    def __init__(self, dtype: str | None = None, name: str = PHOTO_MODEL) -> None:
        siglip = AutoModel.from_pretrained(name, revision=REVISIONS.get(name), dtype=checked_dtype(dtype))
        processor = AutoProcessor.from_pretrained(name, revision=REVISIONS.get(name))
        self.name, self.backbone = name, weights_of(siglip)
        self.text, self.photo, self.processor = siglip_views(siglip, processor)
        self.embed = PhraseEmbedder(self.text, self.processor.preparers["text"])
        self._extractor = Extractor(self.processor, [self.text, self.photo])

    def read(self, reviews: Sequence[Review], store: Store) -> list[Parts]:
        """The texts' parts and the photos', as a detector takes them."""
        for start in tqdm(range(0, len(reviews), _BATCH), desc="Encoding"):
            self._extractor(reviews[start : start + _BATCH], store)
        views = self._extractor(reviews, store).views.values()
        return [Parts(view["rows"], view["features"], view["features"][:, :0]) for view in views]
