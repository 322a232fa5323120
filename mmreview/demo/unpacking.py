"""A visitor's loose files and zip archives as one list of files, of which none replaces another."""

import contextlib
import filecmp
import lzma
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from gradio_client.utils import strip_invalid_filename_characters

from mmreview.model.errors import InputError

MAX_FILE_BYTES = 100_000_000
MAX_TOTAL_BYTES = 500_000_000
MAX_FILES = 2000
FILE_LIMITS = (
    f"{MAX_FILES:,} files, {MAX_FILE_BYTES // 10**6} MB a file and {MAX_TOTAL_BYTES // 10**6} MB in all"
)
_UTF8_FLAG = 0x800
_ZIP_DEFAULT = "cp437"
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, OSError, ValueError)


@dataclass(frozen=True)
class Unpacked:
    """One file.

    Attributes:
        path: Where it is kept.
        written: Its name, with its folders in the archive. Bytes, if those are not UTF-8.
        archive: The name of the one that it came in.
    """

    path: Path
    written: str | bytes
    archive: str | None = None

    def name(self, code_page: str = _ZIP_DEFAULT) -> str:
        return _decoded(self.written, code_page)

    def file_name(self, code_page: str) -> str:
        return _parts(self.written, code_page)[-1]

    def __str__(self) -> str:
        return f"{self.name()} in {self.archive}" if self.archive else self.name()


def unpack(files: Sequence[Path], folder: Path) -> list[Unpacked]:
    """Each gets a folder of its own under ``folder``. One that comes twice, name and content, counts once."""
    sizes: list[int] = []
    kept: dict[str | bytes, list[Unpacked]] = {}

    def admit(more: Sequence[int]) -> None:
        sizes.extend(more)
        if len(sizes) > MAX_FILES or sum(sizes) > MAX_TOTAL_BYTES or max(more, default=0) > MAX_FILE_BYTES:
            raise InputError(f"The upload is too large; the demo takes {FILE_LIMITS}.")

    def keep(source: IO[bytes], written: str | bytes, archive: str | None = None) -> None:
        path = folder / str(next(numbers)) / strip_invalid_filename_characters(_parts(written)[-1])
        path.parent.mkdir()
        with source, path.open("wb") as copy:
            shutil.copyfileobj(source, copy)
        namesakes = kept.setdefault(written, [])
        if not any(filecmp.cmp(path, other.path, shallow=False) for other in namesakes):
            namesakes.append(Unpacked(path, written, archive))

    numbers = iter(range(MAX_FILES))
    for file in files:
        if file.suffix.lower() != ".zip":
            admit([file.stat().st_size])
            keep(file.open("rb"), file.name)
            continue
        with _opened(file) as archive:
            members = [member for member in archive.infolist() if _is_content(_written(member))]
            admit([member.file_size for member in members])
            for member in members:
                keep(archive.open(member), _written(member), file.name)
    return [one for namesakes in kept.values() for one in namesakes]


@contextlib.contextmanager
def _opened(file: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file) as archive:
            yield archive
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{file.name} can't be unpacked; upload a whole zip without a password.") from error


def _written(member: zipfile.ZipInfo) -> str | bytes:
    if member.flag_bits & _UTF8_FLAG:
        return member.orig_filename
    written = member.orig_filename.encode(_ZIP_DEFAULT)
    with contextlib.suppress(UnicodeDecodeError):  # macOS writes names in UTF-8 without saying so.
        return written.decode()
    return written


def _decoded(written: str | bytes, code_page: str = _ZIP_DEFAULT) -> str:
    return written if isinstance(written, str) else written.decode(code_page, errors="replace")


def _parts(written: str | bytes, code_page: str = _ZIP_DEFAULT) -> list[str]:
    """In a code page of two bytes a character, the second may be that of a backslash."""
    return re.split(r"/|\\" if isinstance(written, str) else r"/|(?<=[ -~])\\", _decoded(written, code_page))


def _is_content(written: str | bytes) -> bool:
    """Neither a folder, nor what macOS, Office or an editor leaves in one."""
    *folders, name = _parts(written)
    return bool(name) and not name.startswith((".", "~$")) and "__MACOSX" not in folders
