"""Find the photos that a table names among a visitor's uploads. No name is ever opened as a path."""

import collections
import unicodedata
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from gradio_client.utils import strip_invalid_filename_characters

from mmreview.data.columns.photos import is_url
from mmreview.demo.unpacking import Unpacked
from mmreview.model.errors import InputError

Parts = tuple[str, ...]  # of a path, from the file's name outwards

# Windows zips names in its language's code page, and the archive does not say which.
_CODE_PAGES = [
    f"cp{number}"
    for number in (437, 850, 852, 866, 932, 936, 949, 950, 857, 737, 775, 862, 720, 874, *range(1250, 1259))
]


class UploadedPhotos:
    """Browsers drop folders, so a photo goes by its name, and by as many of its folders as a zip kept.

    Args:
        names: Every photo that the table names. One file can't stand for both ``a/1.jpg`` and ``b/1.jpg``.
        suffix: What the table's export leaves off its names.

    Attributes:
        code_page: The one in which most of the names that are not UTF-8 are those that the table gives.
    """

    def __init__(self, files: Sequence[Unpacked], names: Iterable[str], suffix: str) -> None:
        self._suffix = suffix
        paths = set(map(self._path, names))
        wanted = {_parts(path)[:1] for path in paths}
        coded = [file for file in files if isinstance(file.written, bytes)]
        self.code_page = max(
            _CODE_PAGES, key=lambda page: sum(_parts(file.name(page))[:1] in wanted for file in coded)
        )
        self._files: dict[Parts, dict[Unpacked, Parts]] = collections.defaultdict(dict)
        for file in files:
            parts = _parts(file.name(self.code_page))
            self._files[parts[:1]][file] = parts
        self._claims: dict[Unpacked, set[Parts]] = collections.defaultdict(set)
        for parts, found in map(self._nearest, paths):
            if len(found) == 1:
                self._claims[found[0]].add(parts)

    def __call__(self, name: str) -> str | InputError:
        parts, found = self._nearest(self._path(name))
        if not found and is_url(name):
            return InputError(f"{name[:200]} is not downloaded here; upload the photo under that file name")
        if not found:
            return InputError(f"{name[:200]} is not among the uploaded files")
        if len(found) > 1:
            places = " and ".join(map(str, found[:2]))
            return InputError(f"{name[:200]} may be either of two photos, {places}; upload only one of them")
        own = self._files[parts[:1]][found[0]]
        rivals = (other for other in self._claims.get(found[0], ()) if not _is_one_path(parts, other))
        if any(_shared(other, own) >= _shared(parts, own) for other in rivals):
            return InputError(f"several photos are named like {name[:200]}; upload their folders as a zip")
        return str(found[0].path)

    def _path(self, name: str) -> str:
        """A URL counts by its host and path."""
        if is_url(name):
            return unquote(name.partition("//")[2].partition("#")[0].partition("?")[0])
        return name.removesuffix(self._suffix) + self._suffix

    def _nearest(self, path: str) -> tuple[Parts, list[Unpacked]]:
        parts = _parts(path)
        ranks = {
            file: (_shared(parts, own), path.endswith(file.path.name), -len(own))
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
