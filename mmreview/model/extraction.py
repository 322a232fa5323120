"""From reviews to features: each distinct part is read and encoded once, and can be kept in a store."""

import hashlib
import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from .errors import InputError
from .onednn import WideLinears
from .processing import ConflictiveProcessor, Review

_SAMPLE = 4096  # of a tensor's weights or a vocabulary's tokens
_READERS = 4


class Store(Protocol):
    """Features by key, kept between runs."""

    def get_many(self, keys: Sequence[bytes]) -> dict[bytes, np.ndarray]: ...

    def put_many(self, items: Mapping[bytes, np.ndarray]) -> None: ...


def fingerprint(module: nn.Module, settings: Any) -> str:
    """A hash of JSON settings and of weights. Large tensors are sampled, which takes milliseconds."""
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
    for name, weights in module.state_dict().items():
        sample = weights.flatten()[:: max(1, weights.numel() // _SAMPLE) | 1]
        digest.update(f"{name} {weights.dtype}".encode() + sample.float().cpu().numpy().tobytes())
    return digest.hexdigest()


def _settings(held: Any) -> Any:
    """What a preparer holds, as JSON: its spec, and any tokenizer, image processor or vocabulary."""
    if isinstance(held, dict):
        return {key: _settings(value) for key, value in held.items()}
    if backend := getattr(held, "backend_tokenizer", None):
        # Not `to_str`, which takes a second and changes with the padding of the last call.
        steps = (backend.normalizer, backend.pre_tokenizer, backend.post_processor)
        size = backend.get_vocab_size(False)
        return [
            [None if step is None else step.__getstate__().decode() for step in steps],
            [backend.id_to_token(number) for number in range(0, size, 1 + size // _SAMPLE)],
            held.get_added_vocab(),
            [size, held.pad_token_id],
        ]
    return json.loads(held.to_json_string()) if hasattr(held, "to_json_string") else held


def filled_rows(features: Tensor) -> Tensor:
    """``[N, M]``: the rows that count where an encoder gives each part several, padded with zeros.

    A part keeps its first row even if that is empty.
    """
    return features.any(-1) | (torch.arange(features.shape[1], device=features.device) == 0)


@dataclass(frozen=True)
class Part:
    """A sentence, photo or vector: the review that it is in, and its position in its view."""

    row: int
    index: int
    value: Any


@dataclass
class Extraction:
    """The features of a list of reviews.

    Attributes:
        views: By view, ``rows`` and ``features`` on the CPU, as `ConflictiveModel.forward` takes them.
        parts: By view, the part that each row of features is of.
        errors: For each review, a message about each part that could not be read.
    """

    errors: list[list[str]]
    views: dict[str, dict[str, Tensor]] = field(default_factory=dict)
    parts: dict[str, list[Part]] = field(default_factory=dict)


class Extractor:
    """Runs frozen encoders, given in the order of the processor's views, over reviews."""

    def __init__(
        self, processor: ConflictiveProcessor, encoders: Sequence[Any], device: torch.device | str = "cpu"
    ) -> None:
        self.processor = processor
        self.encoders = dict(zip(processor.preparers, encoders, strict=True))
        self.device = torch.device(device)
        self.batch_size = 8 if self.device.type == "cpu" else 256
        self.lock = threading.Lock()  # tokenizers can't be shared between threads

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """By view, what tells its features from those of any other encoder."""
        return {
            name: fingerprint(encoder, [encoder.spec, _settings(vars(self.processor.preparers[name]))])
            for name, encoder in self.encoders.items()
        }

    def __call__(self, reviews: Sequence[Review], store: Store | None = None) -> Extraction:
        for review in reviews:
            self.processor.check(review)
        extraction = Extraction([[] for _ in reviews])
        with self.lock:
            for name in self.encoders:
                self._extract_view(name, reviews, store, extraction)
        return extraction

    def _extract_view(
        self, name: str, reviews: Sequence[Review], store: Store | None, into: Extraction
    ) -> None:
        preparer = self.processor.preparers[name]
        store = store if preparer.cached else None
        keyed: list[tuple[bytes, Part]] = []
        for row, review in enumerate(reviews):
            try:
                parts = [Part(row, index, value) for index, value in self.processor.split(review, name)]
            except InputError as error:
                into.errors[row].append(f"{name}: {error}")
                continue
            keyed += [(self._key(name, part, store), part) for part in parts]

        features: dict[bytes, Any] = store.get_many([key for key, _ in keyed]) if store is not None else {}
        new = dict(self._encode(name, {key: part.value for key, part in keyed if key not in features}))
        if store is not None:
            store.put_many({key: value for key, value in new.items() if isinstance(value, np.ndarray)})
        features |= new

        read, dim = [], self.encoders[name].dim
        for key, part in keyed:
            if isinstance(features[key], InputError):
                into.errors[part.row].append(f"{name} {part.index + 1}: {features[key]}")
            else:
                rows = features[key] if features[key].size else np.zeros(dim, np.float32)
                read += [(part, vector) for vector in rows.reshape(-1, dim)]
        into.parts[name] = [part for part, _ in read]
        if read:
            into.views[name] = {
                "rows": torch.tensor([part.row for part, _ in read]),
                "features": torch.from_numpy(np.stack([vector for _, vector in read])),
            }

    def _key(self, name: str, part: Part, store: Store | None) -> bytes:
        """Equal for parts that need encoding only once: by content where that is cheap or is stored."""
        if store is not None:
            try:
                content = self.processor.preparers[name].digest(part.value)
                return hashlib.sha256(self.fingerprints[name].encode() + content).digest()
            except InputError:
                pass  # reading the part reports it
        return (f"={part.value}" if isinstance(part.value, str) else f"{part.row} {part.index}").encode(
            errors="surrogatepass"
        )

    def _encode(self, name: str, values: dict[bytes, Any]) -> Iterator[tuple[bytes, np.ndarray | InputError]]:
        """Features, or what went wrong. The next batch is read while the encoder runs on this one."""
        preparer = self.processor.preparers[name]

        def read(key: bytes) -> Any:
            try:
                return preparer.read(values[key])
            except InputError as error:
                return error

        # Texts of like length share a batch, and so waste little on padding.
        keys = sorted(values, key=lambda key: len(values[key]) if isinstance(values[key], str) else 0)
        size = self.batch_size * preparer.parts_per_step
        batches = [keys[start : start + size] for start in range(0, len(keys), size)]
        with ThreadPoolExecutor(_READERS if self.device.type == "cpu" else None) as pool:
            spread: Any = pool.map if preparer.slow_to_read else map
            ahead = spread(read, batches[0] if batches else [])
            for position, batch in enumerate(batches, 1):
                parts = dict(zip(batch, ahead, strict=True))
                ahead = spread(read, batches[position] if position < len(batches) else [])
                good = {key: part for key, part in parts.items() if not isinstance(part, InputError)}
                yield from ((key, part) for key, part in parts.items() if key not in good)
                if good:
                    yield from zip(good, self._run(name, list(good.values())), strict=True)

    @torch.no_grad()
    def _run(self, name: str, parts: list[Any]) -> list[np.ndarray]:
        tensors = self.processor.preparers[name].collate(parts)
        with WideLinears():
            features = self.encoders[name](**{key: tensor.to(self.device) for key, tensor in tensors.items()})
        arrays = features.float().cpu().numpy()
        # Empty rows are dropped: most sentences name nothing, and would fill the store with zeros.
        return [rows[rows.any(-1)] for rows in arrays] if arrays.ndim == 3 else list(arrays)
