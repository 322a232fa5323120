"""From reviews to features: each distinct part is read and encoded once, and can be kept in a store."""

import hashlib
import json
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from .encoders.networks import Encoder
from .encoders.preparers import Pieces
from .errors import InputError
from .fast.onednn import WideLinears
from .fast.threads import side_by_side
from .processing import ConflictiveProcessor, Part, Review, placement

_SAMPLE = 4096  # of a tensor's weights or a vocabulary's tokens
_READERS = 4
_COMPLETED = 5000  # characters at a time


class Store(Protocol):
    """Features by key, kept between runs."""

    def get_many(self, keys: Sequence[bytes]) -> dict[bytes, np.ndarray]: ...

    def put_many(self, items: Mapping[bytes, np.ndarray]) -> None: ...


def fingerprint(module: nn.Module, settings: object) -> str:
    """A hash of JSON settings and of weights. Large tensors are sampled, which takes milliseconds."""
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
    for name, weights in module.state_dict().items():
        sample = weights.flatten()[:: max(1, weights.numel() // _SAMPLE) | 1]
        digest.update(f"{name} {weights.dtype}".encode() + sample.float().cpu().numpy().tobytes())
    return digest.hexdigest()


def _settings(held: Any) -> object:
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

    def features(self, name: str) -> list[tuple[Part, np.ndarray]]:
        """One view's rows of features, each after its part."""
        if name not in self.views:
            return []
        return list(zip(self.parts[name], self.views[name]["features"].numpy(), strict=True))

    def set_view(self, name: str, read: Sequence[tuple[Part, np.ndarray]]) -> None:
        """The opposite of `features`. The parts must be in the order of their reviews."""
        self.parts[name] = [part for part, _ in read]
        if read:
            vectors = torch.from_numpy(np.stack([vector for _, vector in read]))
            self.views[name] = placement(self.parts[name]) | {"features": vectors}
        else:
            self.views.pop(name, None)


class Extractor:
    """Runs frozen encoders, given in the order of the processor's views, over reviews."""

    def __init__(
        self, processor: ConflictiveProcessor, encoders: Sequence[Encoder], device: torch.device | str = "cpu"
    ) -> None:
        self.processor = processor
        self._whole = dict(zip(processor.preparers, encoders, strict=True))
        self.encoders = {name: encoder.costly.frozen() for name, encoder in self._whole.items()}
        self.device = torch.device(device)
        self.batch_size = max(4, torch.get_num_threads()) if self.device.type == "cpu" else 128
        self.lock = threading.Lock()  # tokenizers can't be shared between threads
        self.mode: Callable[[], AbstractContextManager] = WideLinears  # that the encoders run in

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """By view, what tells its features from those of any other encoder."""
        return {
            name: fingerprint(encoder, [encoder.spec, _settings(vars(self.processor.preparers[name]))])
            for name, encoder in self.encoders.items()
        }

    def __call__(
        self,
        reviews: Sequence[Review],
        store: Store | None = None,
        views: Iterable[str] | None = None,
        choose: Callable[[Pieces], Pieces] = list,
    ) -> Extraction:
        """Of these ``views``, by default all. ``choose`` picks among the pieces of a text that is quoted."""
        for review in reviews:
            self.processor.check(review)
        extraction = Extraction([[] for _ in reviews])
        with self.lock:
            for name in views or self.encoders:
                pick = choose if self.processor.preparers[name].quoted else list
                self._extract_view(
                    name, self._parts(name, reviews, pick, extraction.errors), store, extraction
                )
        return extraction

    def _extract_view(
        self, name: str, parts: Iterable[tuple[str, Part]], store: Store | None, into: Extraction
    ) -> None:
        preparer = self.processor.preparers[name]
        store = store if preparer.cached else None
        keyed: list[tuple[bytes, str, Part]] = []
        values: dict[bytes, object] = {}
        fetch = cache(preparer.fetch)
        for source, part in parts:
            value = fetch(part.value) if store is not None and isinstance(part.value, str) else part.value
            key = self._key(name, replace(part, value=value), store)
            values[key] = value
            keyed.append((key, source, part))

        stored = store.get_many(list(values)) if store is not None else {}
        dim = self.encoders[name].dim
        # A vector of another size is damaged. Only a sentence may have no rows.
        features: dict[bytes, np.ndarray | InputError] = {
            key: rows
            for key, rows in stored.items()
            if rows.size % dim == 0 and (rows.size or preparer.quoted)
        }
        new = self._encode(name, {key: value for key, value in values.items() if key not in features})
        if store is not None:
            store.put_many({key: value for key, value in new.items() if isinstance(value, np.ndarray)})
        features |= new
        if (whole := self._whole[name]).costly is not whole:
            features |= self._complete(name, values, features)
            dim = whole.dim

        read = []
        for key, source, part in keyed:
            if isinstance(found := features[key], InputError):
                into.errors[part.row].append(f"{source} {part.index + 1}: {found}")
            else:
                rows = found if found.size else np.zeros(dim, np.float32)
                read += [(part, vector) for vector in rows.reshape(-1, dim)]
        into.set_view(name, read)

    @torch.no_grad()
    def _complete(
        self, name: str, values: Mapping[bytes, object], features: Mapping[bytes, np.ndarray | InputError]
    ) -> dict[bytes, np.ndarray]:
        """With what the view's encoder adds to the features that are cached."""
        preparer = self.processor.preparers[name]
        whole: dict[bytes, np.ndarray] = {}
        ready = {key: found for key, found in features.items() if isinstance(found, np.ndarray)}
        waiting = sorted(ready, key=lambda key: len(str(values[key])))
        while waiting:
            size = 1 + _COMPLETED // max(100, len(str(values[waiting[-1]])))
            keys = [waiting.pop() for _ in waiting[-size:]]
            tensors = preparer.collate([preparer.read(values[key]) for key in keys])
            tensors["features"] = torch.from_numpy(np.stack([ready[key] for key in keys]))
            rows = self._whole[name].complete(**{key: one.to(self.device) for key, one in tensors.items()})
            whole.update(zip(keys, rows.cpu().numpy(), strict=True))
        return whole

    def _parts(
        self,
        name: str,
        reviews: Sequence[Review],
        choose: Callable[[Pieces], Pieces],
        errors: list[list[str]],
    ) -> Iterator[tuple[str, Part]]:
        """A view's parts, each with the review's key that it came from."""
        for row, review in enumerate(reviews):
            for key in self.processor.keys(review, name):
                try:
                    pieces = choose(self.processor.split(review, key))
                except InputError as error:
                    errors[row].append(f"{key}: {error}")
                else:
                    yield from ((key, Part(row, index, value, key != name)) for index, value in pieces)

    def _key(self, name: str, part: Part, store: Store | None) -> bytes:
        """Equal for parts that need encoding only once: by content where that is cheap or is stored."""
        if store is not None:
            try:
                content = self.processor.preparers[name].digest(part.value)
                return hashlib.sha256(self.fingerprints[name].encode() + content).digest()
            except InputError:
                pass  # reading the part reports it
        place = f"{part.row} {part.index} {part.listing}"
        return (f"={part.value}" if isinstance(part.value, str) else place).encode(errors="surrogatepass")

    def _encode(self, name: str, values: dict[bytes, object]) -> dict[bytes, np.ndarray | InputError]:
        """Features, or what went wrong. The next batches are read while the encoder runs."""
        preparer = self.processor.preparers[name]
        found: dict[bytes, np.ndarray | InputError] = {}

        def read(key: bytes) -> object:
            try:
                return preparer.read(values[key])
            except InputError as error:
                return error

        def collated(
            spread: Callable[..., Iterator[object]],
        ) -> Iterator[tuple[list[bytes], dict[str, Tensor]]]:
            ahead = spread(read, batches[0] if batches else [])
            for position, batch in enumerate(batches, 1):
                parts = dict(zip(batch, ahead, strict=True))
                ahead = spread(read, batches[position] if position < len(batches) else [])
                found.update({key: part for key, part in parts.items() if isinstance(part, InputError)})
                if good := [key for key in parts if key not in found]:
                    yield good, preparer.collate([parts[key] for key in good])

        # Texts of like length share a batch, and so waste little on padding. The longest go first, and
        # batches come in pairs, so that those which run side by side end together.
        keys = sorted(values, key=lambda key: -len(text) if isinstance(text := values[key], str) else 0)
        count = 2 * math.ceil(len(keys) / (2 * self.batch_size * preparer.parts_per_step))
        cuts = (len(keys) * (number + 1) // count for number in range(count))
        batches = [keys[start:end] for start, end in pairwise([0, *cuts]) if end > start]
        with ThreadPoolExecutor(_READERS if self.device.type == "cpu" else None) as pool:
            inputs = collated(pool.map if preparer.slow_to_read else map)
            for features in side_by_side(partial(self._run, name), inputs, len(batches), self.device):
                found.update(features)
        return found

    @torch.no_grad()
    def _run(self, name: str, batch: tuple[list[bytes], dict[str, Tensor]]) -> dict[bytes, np.ndarray]:
        keys, tensors = batch
        with self.mode():
            features = self.encoders[name](**{key: tensor.to(self.device) for key, tensor in tensors.items()})
        arrays = features.float().cpu().numpy()
        # Empty rows are dropped: most sentences name nothing, and would fill the store with zeros.
        kept = [rows[rows.any(-1)] for rows in arrays] if arrays.ndim == 3 else list(arrays)
        return dict(zip(keys, kept, strict=True))
