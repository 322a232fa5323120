"""Open a text file in the encoding that was named, and say where it fails."""

import codecs
import gzip
import itertools
from pathlib import Path
from typing import TextIO, cast

from mmreview.model.errors import InputError, OptionError

_USUAL_ENCODINGS = ("utf-8", "cp1252", "cp932", "gb18030", "utf-16")
_SKIP_HALF_EMOJI, _MARK_FAULTS = "mmreview.half-emoji", "mmreview.mark-faults"
_FAULT = "\udcff"  # No sound text decodes to half a pair.
_PIECE_CHARACTERS = 1_000_000
_LINES_COMPARED = 200


def _skip_half_emoji(error: UnicodeError) -> tuple[str, int]:
    """A platform that cuts texts to a length can cut an emoji in two. Any other fault stays one."""
    assert isinstance(error, UnicodeDecodeError)
    start = bytes(error.object[error.start : error.start + 3])
    if error.encoding.startswith("utf-16") and ("surrogate" in error.reason or "encoding" in error.reason):
        return "", error.start + 2
    if error.encoding == "utf-8" and (
        start.startswith(b"\xf0\x9f") or start[:2] in (b"\xed\xa0", b"\xed\xb8")
    ):
        return "", error.end if start[0] == 0xF0 else error.start + 3
    raise error


def _mark_fault(error: UnicodeError) -> tuple[str, int]:
    try:
        return _skip_half_emoji(error)
    except UnicodeDecodeError as fault:
        return _FAULT, fault.end


codecs.register_error(_SKIP_HALF_EMOJI, _skip_half_emoji)
codecs.register_error(_MARK_FAULTS, _mark_fault)


def open_text(path: Path, encoding: str, errors: str = _SKIP_HALF_EMOJI) -> TextIO:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    encoding = "utf-8-sig" if encoding == "utf-8" else encoding
    return cast(TextIO, opener(path, "rt", encoding=encoding, errors=errors, newline=""))


def is_unmarked_utf_16(text: str) -> bool:
    """Whether the start of a text has the NULs of UTF-16 that was read as something else."""
    return text.count("\0") > len(text) // 3


def encoding_fault(path: Path, encoding: str) -> InputError:
    """The refusal of a file that is not all in ``encoding``, with its first such line."""
    try:
        number, line, is_mostly_sound = _first_fault(path, encoding)
    except UnicodeError:  # UTF-16 that lacks its byte-order mark.
        number, line, is_mostly_sound = 1, "", False
    cause = f"{path}: line {number} is not {encoding} text"
    if is_mostly_sound:
        before = line.partition(_FAULT)[0][-30:]
        return InputError(f"{cause}, after {before!r}; correct that broken character, or export it again")
    others = [name for name in _USUAL_ENCODINGS if name != encoding]
    if is_unmarked_utf_16(line):
        others = ["utf-16"] if line.startswith((_FAULT, "ÿþ", "þÿ")) else ["utf-16-le", "utf-16-be"]
    advice = f"; name the file's encoding, such as --encoding {' or '.join(others)}"
    return OptionError(cause, advice, "encoding")


def _first_fault(path: Path, encoding: str) -> tuple[int, str, bool]:
    """Its line's number and text, and whether the other lines show that the encoding is the right one."""
    number, sound = 1, 0
    with open_text(path, encoding, _MARK_FAULTS) as file:
        lines = iter(lambda: file.readline(_PIECE_CHARACTERS), "")
        line = ""
        for line in lines:
            if _FAULT in line or is_unmarked_utf_16(line):
                break
            number, sound = number + line.endswith(("\n", "\r")), sound + (not line.isascii())
        broken = [
            _FAULT in later for later in itertools.islice(lines, _LINES_COMPARED) if not later.isascii()
        ]
    # Other encodings make letters of almost any bytes, so that sound lines show nothing.
    return number, line, encoding.startswith("utf-8") and sound + broken.count(False) > broken.count(True)
