"""The processor: reviews in, each view's parts and tensors out."""

import difflib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from transformers import ProcessorMixin

from .errors import InputError
from .preparers import Preparer, is_missing
from .registry import PREPARERS, look_up

Review = Mapping[str, Any]

_CONFIG_FILE = "processor_config.json"
_HUB_OPTIONS = ("revision", "token", "cache_dir", "local_files_only", "force_download")


class ConflictiveProcessor(ProcessorMixin):
    """Holds one preparer for each view, by the view's name and in the model's order."""

    def __init__(self, preparers: Mapping[str, Preparer]) -> None:
        self.preparers = dict(preparers)

    def __call__(self, reviews: Review | Sequence[Review]) -> dict[str, Any]:
        """The arguments of `ConflictiveModel.forward` for one review or several."""
        reviews = [reviews] if isinstance(reviews, Mapping) else reviews
        for review in reviews:
            self.check(review)
        views = {}
        for name, preparer in self.preparers.items():
            parts = [
                (row, part) for row, review in enumerate(reviews) for _, part in self.split(review, name)
            ]
            if parts:
                tensors = preparer.collate([preparer.read(part) for _, part in parts])
                views[name] = {"rows": torch.tensor([row for row, _ in parts]), **tensors}
        return {"views": views, "size": len(reviews)}

    def check(self, review: Any) -> None:
        """Refuse what is no review, or misspells a view. Other keys, such as an id, are left alone."""
        names = ", ".join(self.preparers)
        if not isinstance(review, Mapping):
            raise InputError(f"A review is a mapping with the keys {names}, not {type(review).__name__}.")
        absent = [name for name in self.preparers if name not in review]
        others = [str(key) for key in review if key not in self.preparers]
        if others and len(absent) == len(self.preparers):
            raise InputError(f"The review has the keys {', '.join(others)}; the model's views are {names}.")
        for key in others:
            if meant := difflib.get_close_matches(key.lower().replace("photo", "image"), absent, 1, 0.85):
                raise InputError(f"The review has the key {key!r}; the model's view is named {meant[0]!r}.")

    def split(self, review: Review, name: str) -> list[tuple[int, Any]]:
        """The parts of one view, each with its position. A missing view has none."""
        value = review.get(name)
        parts = [] if is_missing(value) else self.preparers[name].split(value)
        return [(index, part) for index, part in enumerate(parts) if not is_missing(part)]

    def to_dict(self) -> dict[str, Any]:
        return {
            "processor_class": type(self).__name__,
            "auto_map": {"AutoProcessor": "processing.ConflictiveProcessor"},
            "views": [{"name": name, "preparer": preparer.spec} for name, preparer in self.preparers.items()],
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
        preparers = {}
        for position, view in enumerate(json.loads((folder / _CONFIG_FILE).read_bytes())["views"]):
            spec = view["preparer"]
            preparers[view["name"]] = look_up(PREPARERS, spec).from_folder(spec, folder / f"view_{position}")
        return cls(preparers)
