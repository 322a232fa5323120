"""Preparers take one view's value apart and turn the parts into an encoder's tensors."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import numpy as np
import torch
import transformers
from torch import Tensor
from transformers import AutoImageProcessor, AutoTokenizer, BaseImageProcessor, PreTrainedTokenizerBase

from ..errors import InputError, checked_text
from .photos import MAX_PHOTOS, downloaded, loaded_photo, photo_digest

# A preparer's or encoder's JSON settings: a `kind`, and whatever that kind needs, such as a network's config.
Spec = dict[str, Any]
Pieces = list[tuple[int, Any]]  # the parts of one value, each after its position
PartT = TypeVar("PartT")
ReadT = TypeVar("ReadT")


class Preparer(Generic[PartT, ReadT]):
    """The contract of every preparer, by the types of a part and of what `read` makes of it.

    All methods raise `InputError` for what can't be used.
    ``spec`` is JSON with a ``kind``. Files beyond it, such as a tokenizer's, go to the view's folder.
    """

    cached = True  # whether features are worth keeping in a feature store
    parts_per_step = 4  # how many parts cost an encoder about as much as one photo
    slow_to_read = False  # whether `read` is worth running in threads
    quoted = False  # whether a part is a piece of text that results quote as the excerpt

    def __init__(self, spec: Spec) -> None:
        self.spec = spec

    @classmethod
    def from_folder(cls, spec: Spec, folder: Path) -> "Preparer":
        return cls(spec)

    def save(self, folder: Path) -> None:
        """Write what `from_folder` needs beside the spec. The folder may not exist yet."""

    def split(self, value: object) -> list[PartT]:
        """The parts of a value that is not missing. Each part gets features and evidence of its own."""
        return [cast(PartT, value)]

    def fetch(self, part: object) -> object:
        """The part in a form that `digest` and `read` can both use without a download each."""
        return part

    def digest(self, part: PartT) -> bytes:
        """Bytes that are equal only for parts with the same content."""
        raise NotImplementedError

    def read(self, part: PartT) -> ReadT:
        """The slow work on one part, such as decoding."""
        return cast(ReadT, part)

    def collate(self, parts: Sequence[ReadT]) -> dict[str, Tensor]:
        """The encoder's arguments for parts that were read."""
        raise NotImplementedError


class TextPreparer(Preparer[str, str]):
    """A whole text as one part, cut into windows of ``spec["max_length"]`` tokens.

    With ``spec["lower_case"]`` the text is lower-cased, and with ``spec["pad_to_max"]`` every window
    is padded to the full length.
    """

    def __init__(self, spec: Spec, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__(spec)
        self.tokenizer = tokenizer

    @classmethod
    def from_folder(cls, spec: Spec, folder: Path) -> Preparer:
        return cls(spec, AutoTokenizer.from_pretrained(folder))

    def save(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder)

    def split(self, value: object) -> list[str]:
        return [checked_text(value)]

    def digest(self, part: str) -> bytes:
        return part.encode()

    def collate(self, parts: Sequence[str]) -> dict[str, Tensor]:
        windows = self.tokenizer(
            [part.lower() for part in parts] if self.spec.get("lower_case") else list(parts),
            max_length=self.spec["max_length"],
            truncation=True,
            padding="max_length" if self.spec.get("pad_to_max") else "longest",
            padding_side="right",
            return_attention_mask=True,
            return_overflowing_tokens=True,
            return_tensors="pt",
        )
        return {
            "input_ids": windows["input_ids"],
            "attention_mask": windows["attention_mask"],
            "owners": windows["overflow_to_sample_mapping"],
        }


class PhotoPreparer(Preparer[object, Tensor]):
    """One photo or a list of them; each is a part."""

    parts_per_step = 1
    slow_to_read = True

    def __init__(self, spec: Spec, image_processor: BaseImageProcessor) -> None:
        super().__init__(spec)
        self.image_processor = image_processor

    @classmethod
    def from_folder(cls, spec: Spec, folder: Path) -> Preparer:
        return cls(spec, AutoImageProcessor.from_pretrained(folder))

    def save(self, folder: Path) -> None:
        self.image_processor.save_pretrained(folder)

    def split(self, value: object) -> list[object]:
        listed = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
        photos = list(cast(Iterable[object], value)) if listed else [value]
        if len(photos) > MAX_PHOTOS:
            raise InputError(f"The review has {len(photos)} photos; keep at most {MAX_PHOTOS}.")
        return photos

    def fetch(self, part: object) -> object:
        return downloaded(part)

    def digest(self, part: object) -> bytes:
        return photo_digest(part)

    def read(self, part: object) -> Tensor:
        with loaded_photo(part, min_side=self.spec.get("min_side")) as photo:
            return self.image_processor(images=photo, return_tensors="pt")["pixel_values"][0]

    def collate(self, parts: Sequence[Tensor]) -> dict[str, Tensor]:
        return {"pixel_values": torch.stack(list(parts))}


class TimmPhotoPreparer(PhotoPreparer):
    """Photos for a timm model, whose image processor saves no file: ``spec["transform"]`` holds it."""

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec, transformers.TimmWrapperImageProcessor(pretrained_cfg=spec["transform"]))

    @classmethod
    def from_folder(cls, spec: Spec, folder: Path) -> Preparer:
        return cls(spec)

    def save(self, folder: Path) -> None:
        pass


class VectorPreparer(Preparer[np.ndarray, np.ndarray]):
    """A vector of ``spec["dim"]`` numbers, also as JSON text."""

    cached = False
    parts_per_step = 1024

    def split(self, value: object) -> list[np.ndarray]:
        try:
            vector = np.asarray(json.loads(value) if isinstance(value, str) else value, dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"A vector must be a list of numbers ({error}).") from error
        if vector.size == 0:
            return []
        if vector.ndim > 1 or vector.size != self.spec["dim"]:
            raise InputError(f"The vector has shape {vector.shape}; give {self.spec['dim']} numbers.")
        if not np.isfinite(vector).all():
            raise InputError("The vector holds NaN or infinity; correct it, or leave the view out.")
        return [vector.reshape(-1)]

    def digest(self, part: np.ndarray) -> bytes:
        return part.tobytes()

    def collate(self, parts: Sequence[np.ndarray]) -> dict[str, Tensor]:
        return {"vectors": torch.from_numpy(np.stack(parts))}
