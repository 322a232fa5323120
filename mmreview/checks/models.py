"""The models that checks share. Each is loaded when first used, and a text or photo is encoded once."""

import dataclasses
import hashlib
import os
import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypedDict, TypeVar, Unpack, cast

import numpy as np

from mmreview.checks.features import RecentFeatures
from mmreview.checks.weights import DEFAULT_WEIGHTS, Role, photo_weights
from mmreview.model.encoders.store import FeatureStore
from mmreview.model.errors import InputError
from mmreview.model.pinned import PHOTO_MODEL, STARS_MODEL, TEXT_MODEL
from mmreview.model.signatures import weights_of

if TYPE_CHECKING:
    from mmreview.checks.classifier import StarClassifier
    from mmreview.model.extraction import Extractor
    from mmreview.model.pipeline import ConflictivePipeline
    from mmreview.model.processing import Review
    from mmreview.model.results import Result

T = TypeVar("T")
R = TypeVar("R")
_Path: TypeAlias = str | os.PathLike[str]
Model: TypeAlias = "ConflictivePipeline | _Path | None"


class OtherOptions(TypedDict, total=False):
    """`ModelOptions`, for a function that has an argument of its own for the photo model."""

    labels: str | Sequence[str] | None
    fast: bool
    device: str | None
    dtype: str | None
    text_model: _Path | None
    stars_model: _Path | None
    cache: bool


class ModelOptions(OtherOptions, total=False):
    """The fields of `Models`, as the keywords of a function that makes its own."""

    model: Model


class _SentenceEncoder(NamedTuple):
    extractor: "Extractor"
    weights: str


@dataclass(eq=False)
class Models:
    """Which models to use, and how. Making one loads nothing, and it keeps what it has loaded.

    A function that takes ``models`` also takes these fields as keywords, and then makes one for that call.

    Attributes:
        model: The photo model: a ready pipeline, or a model for ``load_pipeline``, which takes
            ``labels``, ``device`` and ``dtype`` too.
        fast: Whether reviews are read in stages. Without it, every review is read in full.
        text_model: The Hub id or folder of a sentence encoder, in place of the default.
        stars_model: The same, of the model that reads stars from words.
        cache: Whether features are looked up in, and added to, the cache under ``MMREVIEW_CACHE``.
    """

    model: Model = None
    labels: str | Sequence[str] | None = None
    fast: bool = True
    device: str | None = None
    dtype: str | None = None
    text_model: _Path | None = None
    stars_model: _Path | None = None
    cache: bool = True

    def __post_init__(self) -> None:
        for name in ("labels", "device", "dtype"):
            if self.is_ready and getattr(self, name):
                raise InputError(f"{name} can't be changed on a ready pipeline; pass it to load_pipeline")
        self.lock = threading.RLock()  # for threads that share it
        self._loaded: dict[Hashable, object] = {}
        self._other_labels: list[str] | None = None

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Another machine loads the models itself."""
        return Models, tuple(getattr(self, field.name) for field in dataclasses.fields(self))

    @classmethod
    def of(cls, models: "Models | None", options: ModelOptions, *, cache: bool = True) -> "Models":
        """From a function's ``models`` and its other keywords. ``cache`` is the function's default."""
        if models is not None and options:
            raise InputError(f"{min(options)} can't be given beside models; pass it to mmreview.Models")
        return models or cls(**(ModelOptions(cache=cache) | options))

    def varied(self, **changes: Unpack[ModelOptions]) -> "Models":
        """With some fields changed. What the two have in common is loaded once."""
        other = Models()
        vars(other).update(vars(self) | changes)
        return other

    def exactly(self) -> "Models":
        """The same loaded models, for a reading in full."""
        return self.varied(fast=False)

    def uncached(self) -> "Models":
        """The same choice, for timing: it loads its own models, and neither reads nor fills the cache."""
        return dataclasses.replace(self, cache=False)

    def relabelled(self, labels: list[str] | None) -> "Models":
        """The same loaded models, with other labels for the zero-shot one."""
        other = self.varied()
        other._other_labels = labels
        return other

    @property
    def is_ready(self) -> bool:
        """Whether ``model`` is a pipeline, and not the name of one."""
        return not isinstance(self.model, str | os.PathLike | None)

    @property
    def features(self) -> RecentFeatures:
        return self.once(RecentFeatures, lambda: RecentFeatures(FeatureStore() if self.cache else None))

    @property
    def pipeline(self) -> "ConflictivePipeline":
        """The photo model."""
        if isinstance(self.model, str | os.PathLike | None):
            name = None if self.model is None else os.fspath(self.model)
            staged = self.once(("photo", name, ascii(self.labels)), lambda: self._load_pipeline(name))
        else:
            staged = self.model
        return staged if self.fast else staged.exactly()

    @property
    def fingerprint(self) -> str:
        """The pipeline's, with any other labels."""
        own = self.pipeline.fingerprint
        return (
            hashlib.sha256(ascii([own, self._other_labels]).encode()).hexdigest()
            if self._other_labels
            else own
        )

    @property
    def stars_classifier(self) -> "StarClassifier":
        from mmreview.checks.classifier import StarClassifier

        name = os.fspath(self.stars_model or STARS_MODEL)
        return self.once(("stars", name), lambda: StarClassifier(name, self.device, self.dtype))

    def weights(self, role: Role) -> str:
        """A short name that is equal for a model's copies, wherever they lie and in whatever precision."""
        if self._is_pinned(role):
            return DEFAULT_WEIGHTS[role]
        if role == "photo":
            return photo_weights(self.pipeline, self._other_labels)
        return self._encoder(self.text_model).weights if role == "text" else self.stars_classifier.weights

    def is_default(self, role: Role) -> bool:
        """Whether it has the weights of the default model, to which the shipped heads were fitted."""
        return self.weights(role) == DEFAULT_WEIGHTS[role]

    def settings(self, role: Role) -> object:
        """All that a model's results depend on."""
        if self._is_pinned(role):
            return DEFAULT_WEIGHTS[role], self.fast, self.dtype or "float32"
        if role == "photo":
            return self.fingerprint
        own = self.text_reader().fingerprints if role == "text" else self.stars_classifier.fingerprint
        return own, self.fast

    def score(
        self, reviews: Sequence["Review"], threshold: float | None = None, *, remember: bool = True
    ) -> tuple[list["Result"], list[list[str]]]:
        """``pipeline.score``. Unless ``remember``, features are kept only if there is a cache."""
        store = self.features if remember or self.cache else None
        with self.lock:
            return self.pipeline.score(
                reviews, store=store, candidate_labels=self._other_labels, threshold=threshold
            )

    def photos(self, photos: Sequence[object], *, skim: bool = False) -> list[np.ndarray | InputError]:
        """Each photo's features in the photo model, not normalised, or why it can't be read.

        With ``skim`` they are those of a first look, if reviews are read in stages.
        """
        if not any_opened(photos):
            return [photo for photo in photos if isinstance(photo, InputError)]
        extractor = self.pipeline.first_look if skim else self.pipeline.extractor
        return self._encode(extractor, "image", [[one] for one in photos])

    def texts(
        self, texts: Sequence[str], encoder: str | None = None, *, skim: bool = False
    ) -> list[np.ndarray | InputError]:
        """Each whole text's embedding by ``text_model``, or by another ``encoder``. It is not normalised.

        With ``skim`` it is worked out in reduced precision, if reviews are read in stages.
        """
        return self._encode(self.text_reader(encoder, skim=skim), "text", texts) if texts else []

    def text_reader(self, encoder: str | None = None, *, skim: bool = False) -> "Extractor":
        """What `texts` reads with."""
        full = self._encoder(encoder or self.text_model).extractor
        return self.once(full, lambda: _reduced(full)) if skim and self.fast else full

    def once(self, key: Hashable, load: Callable[[], T]) -> T:
        """A check's own model, which is loaded at the first call with this key."""
        with self.lock:
            if key not in self._loaded:
                self._loaded[key] = load()
        return cast(T, self._loaded[key])

    def cached(
        self, model: str, texts: Sequence[str], encode: Callable[[list[str]], np.ndarray], size: int
    ) -> np.ndarray:
        """``[N, size]`` from a check's own model. ``encode`` is given only the distinct texts that are new.

        ``model`` must name all that the vectors depend on besides the text, such as revision and precision.
        """
        keys = [hashlib.sha256(f"{model}\0{text}".encode()).digest() for text in texts]
        known = {key: vector for key, vector in self.features.get_many(keys).items() if vector.size == size}
        if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            new = dict(zip(missing, np.asarray(encode(list(missing.values())), np.float32), strict=True))
            self.features.put_many(new)
            known |= new
        return np.array([known[key] for key in keys], np.float32).reshape(len(keys), size)

    def _is_pinned(self, role: Role) -> bool:
        """Whether it is the default by its name, which takes no loading to tell."""
        if role == "photo":
            return self.model in (None, "default", PHOTO_MODEL) and not (self.labels or self._other_labels)
        given, default = (self.text_model, TEXT_MODEL) if role == "text" else (self.stars_model, STARS_MODEL)
        return given in (None, default)

    def _load_pipeline(self, name: str | None) -> "ConflictivePipeline":
        from mmreview.model.loading import load_pipeline

        pipeline = load_pipeline(name, labels=self.labels, device=self.device, dtype=self.dtype)
        _spare_memory(pipeline.extractor)
        return pipeline

    def _encoder(self, given: _Path | None) -> _SentenceEncoder:
        name = os.fspath(given or TEXT_MODEL)
        return self.once(("text", name), lambda: self._load_encoder(name))

    def _load_encoder(self, name: str) -> _SentenceEncoder:
        from mmreview.model.devices import checked_device
        from mmreview.model.encoders.pretrained import load_encoder
        from mmreview.model.extraction import Extractor
        from mmreview.model.processing import ConflictiveProcessor

        device = checked_device(self.device)
        encoder, preparer = load_encoder(name, modality="text", dtype=self.dtype)
        weights = weights_of(encoder)
        extractor = Extractor(ConflictiveProcessor({"text": preparer}), [encoder.to(device)], device)
        _spare_memory(extractor)
        return _SentenceEncoder(extractor, weights)

    def _encode(
        self, extractor: "Extractor", view: str, values: Sequence[object]
    ) -> list[np.ndarray | InputError]:
        extraction = extractor([{view: value} for value in values], self.features)
        found = {part.row: vector for part, vector in extraction.features(view)}
        return [
            found[row]
            if row in found
            else InputError(errors[0].partition(": ")[2] if errors else "it is empty")
            for row, errors in enumerate(extraction.errors)
        ]


def in_stages(
    read: Callable[[Sequence[T], Models], list[R]],
    things: Sequence[T],
    doubt: Callable[[R], bool],
    models: Models,
) -> list[R]:
    """``read`` them, and again in full those whose first result is in ``doubt``."""
    first = read(things, models)
    doubted = [models.fast and doubt(one) for one in first]
    again = iter(read([*compress(things, doubted)], models.exactly()))
    return [next(again) if own else one for one, own in zip(first, doubted, strict=True)]


def any_opened(photos: Sequence[object]) -> bool:
    """Whether one of them was not refused, and so is worth loading a model for."""
    return not all(isinstance(photo, InputError) for photo in photos)


def _reduced(full: "Extractor") -> "Extractor":
    from mmreview.model.fast.stand_ins import with_reduced_layers

    return with_reduced_layers(full)


def _spare_memory(extractor: "Extractor") -> None:
    from mmreview.checks.token_tables import keep_tables_on_disk

    for view in extractor.fingerprints:  # they sample every table, so they are worked out first
        keep_tables_on_disk(extractor.encoders[view])
