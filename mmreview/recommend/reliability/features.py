"""The slow second pass over an export: each review's features, words and photos."""

import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

from mmreview.batch.audit.input import AuditInput
from mmreview.checks.models import Models
from mmreview.checks.wording import unit_rows
from mmreview.data.tables import Table
from mmreview.data.writing import batched
from mmreview.model.devices import checked_device
from mmreview.model.encoders.networks import Encoder
from mmreview.model.encoders.photos import MAX_PHOTOS
from mmreview.model.encoders.preparers import Preparer
from mmreview.model.errors import InputError
from mmreview.model.extraction import Extractor
from mmreview.model.processing import ConflictiveProcessor
from mmreview.recommend.reviews import Reviews, read_views, read_words

_ROWS_AT_ONCE = 512
_WORDS = HashingVectorizer(
    n_features=2**18, stop_words="english", alternate_sign=False, norm=None, dtype=np.float32
)


@dataclass
class View:
    """The title, text or photos of N reviews.

    Attributes:
        features: ``[N, dim]``; the mean, for several photos.
        weights: ``[N]``, 0 where the view is missing or every photo is wrong.
        keys: ``[N]``, equal for equal content.
        shared: The checks' reader of texts, which reads in place of ``encoder`` if that is theirs.
    """

    modality: str
    encoder: Encoder
    preparer: Preparer
    features: np.ndarray
    weights: np.ndarray
    keys: np.ndarray
    shared: Extractor | None = None

    @classmethod
    def blank(cls, modality: str, encoder: Encoder, preparer: Preparer, size: int) -> "View":
        features = np.zeros((size, encoder.dim), np.float32)
        return cls(
            modality, encoder, preparer, features, np.zeros(size, np.float32), np.zeros(size, np.uint32)
        )

    def put(self, position: int, features: np.ndarray, content: bytes) -> None:
        self.features[position], self.weights[position] = features, 1
        self.keys[position] = zlib.crc32(content)

    @cached_property
    def centre(self) -> np.ndarray:
        return self.weights @ self.features / max(float(self.weights.sum()), 1e-6)

    def directions(self, rows: np.ndarray | slice) -> np.ndarray:
        """Unit vectors from the export's mean to these reviews, and zeros where the view is missing."""
        return unit_rows((self.features[rows] - self.centre) * (self.weights[rows, None] > 0))


class Photos:
    """The view of each review's photos, but for those that the audit found at fault."""

    def __init__(self, models: Models, wrong: Mapping[int, Collection[int]], size: int) -> None:
        self._models, self._wrong, pipeline = models, wrong, models.pipeline
        modalities = pipeline.model.config.view_modalities
        if (modalities.get("text"), modalities.get("image")) != ("text", "image"):
            raise InputError(f"A photo model needs the views text and image, not {', '.join(modalities)}.")
        encoder = pipeline.model.encoders[pipeline.model.config.view_names.index("image")]
        self.view = View.blank("image", encoder, pipeline.processor.preparers["image"], size)
        self.used = self.wrong = self.unreadable = 0
        self.first_error = ""

    def read(self, table: Table, reviews: Reviews, progress: Callable[[int, int], None]) -> None:
        for position, review in enumerate(read_views(table, {"image": "image"}, set(reviews.rows.tolist()))):
            if review:
                with self._models.lock, self._models.features.by(_authors(reviews, position, 1)):
                    self._add(position, reviews.rows[position], review["image"])
            progress(position + 1, len(reviews))

    def _add(self, position: int, row: int, photos: Sequence[object]) -> None:
        wrong = self._wrong.get(position, ())
        kept = [(place, photo) for place, photo in enumerate(photos[:MAX_PHOTOS]) if place not in wrong]
        read = []
        for (place, photo), found in zip(kept, self._models.photos([one for _, one in kept]), strict=True):
            if isinstance(found, InputError):
                self.first_error = self.first_error or f"row {row}, image {place + 1}: {found}"
            else:
                read.append((photo, found))
        self.used += len(read)
        self.wrong += len(wrong)
        self.unreadable += len(photos) - len(wrong) - len(read)
        if read:
            self.view.put(
                position, np.mean([one for _, one in read], 0), self.view.preparer.digest(read[0][0])
            )


def extract(
    source: AuditInput,
    reviews: Reviews,
    views: Mapping[str, View],
    models: Models,
    progress: Callable[[int, int], None],
) -> sparse.csr_array:
    """Fill in the views, and return word counts ``[N, *]``."""
    modalities, device = {name: view.modality for name, view in views.items()}, checked_device(models.device)
    texts = [name for name, modality in modalities.items() if modality == "text"]
    processor = ConflictiveProcessor({name: view.preparer for name, view in views.items()})
    encoders = [view.shared.encoders["text"] if view.shared else view.encoder for view in views.values()]
    extractor = Extractor(processor, [encoder.to(device) for encoder in encoders], device)
    extractor.fingerprints |= {
        name: one.shared.fingerprints["text"] for name, one in views.items() if one.shared
    }
    counts, start = [], 0
    progress(0, len(reviews))
    for batch in batched(read_words(source, modalities, set(reviews.rows.tolist())), _ROWS_AT_ONCE):
        with models.lock, models.features.by(_authors(reviews, start, len(batch))):
            extraction = extractor(
                [{name: one.get(name) for name in views} for one in batch], models.features
            )
        for row, errors in zip(reviews.rows[start:], extraction.errors, strict=False):
            if errors:
                raise InputError(f"{source.table.name}, row {row}, {errors[0]}")
        for name, extracted in extraction.views.items():
            for part, features in zip(extraction.parts[name], extracted["features"].numpy(), strict=True):
                content = part.value.encode() if isinstance(part.value, str) else features.tobytes()
                views[name].put(start + part.row, features, content)
        counts.append(
            _WORDS.transform(["\n".join(one[name] for name in texts if name in one) for one in batch])
        )
        start += len(batch)
        progress(start, len(reviews))
    return sparse.csr_array(sparse.vstack(counts))


def _authors(reviews: Reviews, start: int, count: int) -> list[str]:
    return [reviews.user_ids[user] for user in reviews.users[start : start + count]]
