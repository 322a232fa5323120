"""Preparers take one view's value apart and turn the parts into an encoder's tensors."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor
from transformers import AutoImageProcessor, AutoTokenizer

from .errors import InputError
from .photos import MAX_PHOTOS, load_photo, photo_digest

MAX_TEXT_CHARACTERS = 100_000


def is_missing(value: Any) -> bool:
    """Whether a value is how Python, pandas or a spreadsheet leaves a cell empty."""
    if isinstance(value, str):
        return not value.strip()
    return (
        value is None or type(value).__name__ == "NAType" or (isinstance(value, float) and math.isnan(value))
    )


class Preparer:
    """The contract of every preparer. All methods raise `InputError` for what can't be used.

    ``spec`` is JSON with a ``kind``. Files beyond it, such as a tokenizer's, go to the view's folder.
    """

    cached = True  # whether features are worth keeping in a feature store
    parts_per_step = 2  # how many parts cost an encoder about as much as one photo
    slow_to_read = False  # whether `read` is worth running in threads
    quoted = False  # whether a part is a piece of text that results quote as the excerpt

    def __init__(self, spec: dict[str, Any]) -> None:
        self.spec = spec

    @classmethod
    def from_folder(cls, spec: dict[str, Any], folder: Path) -> "Preparer":
        return cls(spec)

    def save(self, folder: Path) -> None:
        """Write what `from_folder` needs beside the spec. The folder may not exist yet."""

    def split(self, value: Any) -> list[Any]:
        """The parts of a value that is not missing. Each part gets features and evidence of its own."""
        return [value]

    def digest(self, part: Any) -> bytes:
        """Bytes that are equal only for parts with the same content."""
        raise NotImplementedError

    def read(self, part: Any) -> Any:
        """The slow work on one part, such as decoding."""
        return part

    def collate(self, parts: Sequence[Any]) -> dict[str, Tensor]:
        """The encoder's arguments for parts that were read."""
        raise NotImplementedError


def checked_text(value: Any) -> str:
    """A text within the length limit, which tokenizers can take. A number counts as its digits."""
    if not isinstance(value, str | int | float):
        raise InputError(f"A text must be a string, not {type(value).__name__}.")
    text = str(value)
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(f"The text has {len(text):,} characters; shorten it to {MAX_TEXT_CHARACTERS:,}.")
    return text.encode(errors="replace").decode()  # JSON exports can hold half of an emoji


class TextPreparer(Preparer):
    """A whole text as one part, cut into windows of ``spec["max_length"]`` tokens.

    With ``spec["lower_case"]`` the text is lower-cased, and with ``spec["pad_to_max"]`` every window
    is padded to the full length.
    """

    def __init__(self, spec: dict[str, Any], tokenizer: Any) -> None:
        super().__init__(spec)
        self.tokenizer = tokenizer

    @classmethod
    def from_folder(cls, spec: dict[str, Any], folder: Path) -> Preparer:
        return cls(spec, AutoTokenizer.from_pretrained(folder))

    def save(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder)

    def split(self, value: Any) -> list[Any]:
        return [checked_text(value)]

    def digest(self, part: Any) -> bytes:
        return part.encode()

    def collate(self, parts: Sequence[Any]) -> dict[str, Tensor]:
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


class PhotoPreparer(Preparer):
    """One photo or a list of them; each is a part."""

    parts_per_step = 1
    slow_to_read = True

    def __init__(self, spec: dict[str, Any], image_processor: Any) -> None:
        super().__init__(spec)
        self.image_processor = image_processor

    @classmethod
    def from_folder(cls, spec: dict[str, Any], folder: Path) -> Preparer:
        return cls(spec, AutoImageProcessor.from_pretrained(folder))

    def save(self, folder: Path) -> None:
        self.image_processor.save_pretrained(folder)

    def split(self, value: Any) -> list[Any]:
        listed = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
        photos = list(value) if listed else [value]
        if len(photos) > MAX_PHOTOS:
            raise InputError(f"The review has {len(photos)} photos; keep at most {MAX_PHOTOS}.")
        return photos

    def digest(self, part: Any) -> bytes:
        return photo_digest(part)

    def read(self, part: Any) -> Tensor:
        photo = load_photo(part, min_side=self.spec.get("min_side"))
        return self.image_processor(images=photo, return_tensors="pt")["pixel_values"][0]

    def collate(self, parts: Sequence[Any]) -> dict[str, Tensor]:
        return {"pixel_values": torch.stack(list(parts))}


class TimmPhotoPreparer(PhotoPreparer):
    """Photos for a timm model, whose image processor saves no file: ``spec["transform"]`` holds it."""

    def __init__(self, spec: dict[str, Any]) -> None:
        super().__init__(spec, transformers.TimmWrapperImageProcessor(pretrained_cfg=spec["transform"]))

    @classmethod
    def from_folder(cls, spec: dict[str, Any], folder: Path) -> Preparer:
        return cls(spec)

    def save(self, folder: Path) -> None:
        pass


class VectorPreparer(Preparer):
    """A vector of ``spec["dim"]`` numbers, also as JSON text."""

    cached = False
    parts_per_step = 1024

    def split(self, value: Any) -> list[Any]:
        try:
            vector = np.asarray(json.loads(value) if isinstance(value, str) else value, dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"A vector must be a list of numbers ({error}).") from error
        if vector.size == 0:
            return []
        if vector.ndim > 1 or vector.size != self.spec["dim"]:
            raise InputError(f"The vector has shape {vector.shape}; give {self.spec['dim']} numbers.")
        if not np.isfinite(vector).all():
            raise InputError("The vector holds NaN or infinity; mend it, or leave the view out.")
        return [vector.reshape(-1)]

    def digest(self, part: Any) -> bytes:
        return part.tobytes()

    def collate(self, parts: Sequence[Any]) -> dict[str, Tensor]:
        return {"vectors": torch.from_numpy(np.stack(parts))}
