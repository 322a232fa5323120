"""The folder that a table's photo paths start from and stay inside, where the caller names none."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from mmreview.data.columns.photos import photo_sources

if TYPE_CHECKING:
    import datasets


def image_folder_of(source: object) -> Path | None:
    """A file's own folder, that of the pictures which ``imagefolder`` loaded, or else the working directory.

    None if that is the root or holds the home folder, since all of a user's pictures then lie inside it.
    """
    if isinstance(source, str | os.PathLike):
        return Path(source).parent.resolve()
    is_loaded = hasattr(source, "with_format") and getattr(source, "builder_name", None) == "imagefolder"
    folders = {Path(path).resolve().parent for path in _pictures(source)} if is_loaded else set()
    folder = Path(os.path.commonpath(folders)) if folders else Path.cwd().resolve()
    with contextlib.suppress(RuntimeError):  # A service's user may have no home.
        if Path.home().resolve().is_relative_to(folder):
            return None
    return None if folder == folder.parent else folder


def _pictures(dataset: "datasets.Dataset") -> Iterator[str]:
    """The files of its ``Image`` columns, which may lie in the Hub's cache."""
    import datasets

    features = {name: getattr(kind, "feature", kind) for name, kind in (dataset.features or {}).items()}
    names = [name for name, kind in features.items() if isinstance(kind, datasets.Image)]
    for batch in dataset.select_columns(names).with_format("arrow").iter(1000) if names else ():
        for photo in photo_sources([cell for column in batch.to_pydict().values() for cell in column]):
            if isinstance(photo, str) and Path(photo).is_absolute():
                yield photo
