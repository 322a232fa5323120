"""The processor: reviews in, each view's parts and tensors out."""

import difflib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from torch import Tensor
from transformers import ProcessorMixin

from .context import CONTEXT, LISTING
from .encoders.preparers import Pieces, Preparer
from .errors import InputError, checked_text, is_missing
from .registry import PREPARERS, look_up
from .repositories import PushesPrivately

Review = Mapping[str, Any]

_CONFIG_FILE = "processor_config.json"
_HUB_OPTIONS = ("revision", "token", "cache_dir", "local_files_only", "force_download")


@dataclass(frozen=True)
class Part:
    """A sentence, photo or vector: its review, its position in its cell, and whether it is the listing's."""

    row: int
    index: int
    value: object
    listing: bool = False


def placement(parts: Sequence[Part]) -> dict[str, Tensor]:
    """Where one view's parts belong, as `ConflictiveModel.forward` takes it."""
    tensors = {"rows": torch.tensor([part.row for part in parts])}
    if any(part.listing for part in parts):
        tensors["listing"] = torch.tensor([part.listing for part in parts])
    return tensors


class ConflictiveProcessor(PushesPrivately, ProcessorMixin):
    """Holds one preparer for each view, by the view's name and in the model's order.

    With ``context``, a review's ``title`` is read as the start of its ``text``, and a review with a photo
    also has its listing's parts: ``item_title`` and ``item_category`` as text, and ``item_image``. With
    ``always_listed``, a review without a photo has the first two as well.
    """

    def __init__(
        self, preparers: Mapping[str, Preparer], context: bool = False, always_listed: bool = False
    ) -> None:
        self.preparers = dict(preparers)
        self.context, self.always_listed = context, always_listed

    def __call__(self, reviews: Review | Sequence[Review]) -> dict[str, Any]:
        """The arguments of `ConflictiveModel.forward` for one review or several."""
        reviews = [reviews] if isinstance(reviews, Mapping) else reviews
        for review in reviews:
            self.check(review)
        views = {}
        for name, preparer in self.preparers.items():
            parts = [
                Part(row, index, value, key != name)
                for row, review in enumerate(reviews)
                for key in self.keys(review, name)
                for index, value in self.split(review, key)
            ]
            if parts:
                tensors = preparer.collate([preparer.read(part.value) for part in parts])
                views[name] = placement(parts) | tensors
        return {"views": views, "size": len(reviews)}

    def check(self, review: Any) -> None:
        """Refuse what is no review, or misspells a view. Other keys, such as an id, are left alone."""
        names = ", ".join(self.preparers)
        if not isinstance(review, Mapping):
            raise InputError(f"A review is a mapping with the keys {names}, not {type(review).__name__}.")
        absent = [name for name in self.preparers if name not in review]
        known = {*self.preparers, *(CONTEXT if self.context else ())}
        others = [str(key) for key in review if key not in known]
        if others and len(others) == len(review):
            raise InputError(f"The review has the keys {', '.join(others)}; the model's views are {names}.")
        for key in others:
            if meant := difflib.get_close_matches(key.lower().replace("photo", "image"), absent, 1, 0.85):
                raise InputError(f"The review has the key {key!r}; the model's view is named {meant[0]!r}.")

    def keys(self, review: Review, name: str) -> list[str]:
        """The keys that a view's parts come from: its own name, and then the listing's."""
        photos = review.get("image")
        no_photo = is_missing(photos) or (isinstance(photos, list | tuple) and not photos)
        if not self.context or (no_photo and not (self.always_listed and name == "text")):
            return [name]
        return [name, *(key for key in LISTING if CONTEXT[key] == name)]

    def split(self, review: Review, name: str) -> Pieces:
        """The parts under one of `keys`, each with its position. A missing value has none."""
        value = review.get(name)
        if self.context and name in ("text", "title"):
            words = (review.get("title"), review.get("text"))
            name, value = "text", "\n".join(checked_text(text) for text in words if not is_missing(text))
        preparer = self.preparers[CONTEXT.get(name, name) if self.context else name]
        parts = [] if is_missing(value) else preparer.split(value)
        return [(index, part) for index, part in enumerate(parts) if not is_missing(part)]

    def to_dict(self) -> dict[str, Any]:
        return {
            "processor_class": type(self).__name__,
            "auto_map": {"AutoProcessor": "processing.ConflictiveProcessor"},
            "views": [{"name": name, "preparer": preparer.spec} for name, preparer in self.preparers.items()],
            "context": self.context,
            "always_listed": self.always_listed,
        }

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(self.preparers)})"

    def save_pretrained(self, save_directory: str | Path) -> None:
        """Write the settings, and a folder ``view_N`` for each view that needs files."""
        folder = Path(save_directory)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _CONFIG_FILE).write_text(json.dumps(self.to_dict(), indent=2) + "\n", encoding="utf-8")
        for position, preparer in enumerate(self.preparers.values()):
            preparer.save(folder / f"view_{position}")

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: str | Path, **kwargs: Any
    ) -> "ConflictiveProcessor":
        """Load from a folder or the Hub. Of the Auto classes' options, those for the Hub apply."""
        folder = Path(pretrained_model_name_or_path)
        if not folder.is_dir():
            options = {key: kwargs[key] for key in _HUB_OPTIONS if key in kwargs}
            patterns = [_CONFIG_FILE, "view_*/*", "*/" + _CONFIG_FILE, "*/view_*/*"]
            folder = Path(snapshot_download(folder.as_posix(), allow_patterns=patterns, **options))
        folder /= kwargs.get("subfolder") or ""
        preparers, settings = {}, json.loads((folder / _CONFIG_FILE).read_bytes())
        for position, view in enumerate(settings["views"]):
            spec = view["preparer"]
            preparers[view["name"]] = look_up(PREPARERS, spec).from_folder(spec, folder / f"view_{position}")
        return cls(preparers, settings.get("context", False), settings.get("always_listed", False))
