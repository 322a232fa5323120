"""Find the photos that a table names among a visitor's uploads. No name is ever opened as a path."""

import collections
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from gradio_client.utils import strip_invalid_filename_characters

from mmreview.data.columns.photos import is_url
from mmreview.model.errors import InputError

Parts = tuple[str, ...]  # of a path, from the file's name outwards


class UploadedPhotos:
    """Browsers drop folders, so a photo goes by its name, and by as many of its folders as a zip kept.

    Args:
        files: The uploads, all under ``folder``.
        names: Every photo that the table names. One file can't stand for both ``a/1.jpg`` and ``b/1.jpg``.
        suffix: What the table's export leaves off its names.
    """

    def __init__(self, folder: Path, files: Sequence[Path], names: Iterable[str], suffix: str) -> None:
        self._suffix = suffix
        self._files: dict[Parts, dict[Path, Parts]] = collections.defaultdict(dict)
        for file in files:
            parts = _parts(file.relative_to(folder).as_posix())
            self._files[parts[:1]][file] = parts
        self._claims: dict[Path, set[Parts]] = collections.defaultdict(set)
        for name in {name for name in names if not is_url(name)}:
            parts, found = self._nearest(name)
            if len(found) == 1:
                self._claims[found[0]].add(parts)

    def __call__(self, name: str) -> str | InputError:
        if is_url(name):
            return InputError(f"{name[:200]} is a URL, and none is opened here; upload the photo and name it")
        parts, found = self._nearest(name)
        if not found:
            return InputError(f"{name[:200]} is not among the uploaded files")
        own = self._files[parts[:1]][found[0]]
        rivals = (other for other in self._claims.get(found[0], ()) if not _is_one_path(parts, other))
        if len(found) > 1 or any(_shared(other, own) >= _shared(parts, own) for other in rivals):
            return InputError(f"several photos are named like {name[:200]}; upload their folders as a zip")
        return str(found[0])

    def _nearest(self, name: str) -> tuple[Parts, list[Path]]:
        name = name.removesuffix(self._suffix) + self._suffix
        parts = _parts(name)
        ranks = {
            file: (_shared(parts, own), name.endswith(file.name), -len(own))
            for file, own in self._files.get(parts[:1], {}).items()
        }
        best = max(ranks.values(), default=None)
        return parts, [file for file, rank in ranks.items() if rank == best]


def _parts(name: str) -> Parts:
    """Without what differs between systems, and what Gradio takes out of an upload's name."""
    parts = unicodedata.normalize("NFC", name).encode(errors="replace").decode().replace("\\", "/").split("/")
    kept = (part for part in reversed(parts) if part not in ("", ".", ".."))
    return tuple(strip_invalid_filename_characters(part).casefold() for part in kept)


def _shared(first: Parts, second: Parts) -> int:
    pairs = list(zip(first, second, strict=False))
    return next((depth for depth, (one, other) in enumerate(pairs) if one != other), len(pairs))


def _is_one_path(first: Parts, second: Parts) -> bool:
    """Whether one only gives more folders than the other."""
    return _shared(first, second) == min(len(first), len(second))
