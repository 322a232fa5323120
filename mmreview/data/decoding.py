"""Open a text file in the encoding that was named, and say where it fails."""

import codecs
import contextlib
import gzip
from pathlib import Path
from typing import TextIO, cast

from mmreview.model.errors import OptionError

_USUAL_ENCODINGS = ("utf-8", "cp1252", "cp932", "gb18030", "utf-16", "utf-16-le")
_SKIP_HALF_EMOJI, _MARK_FAULTS = "mmreview.half-emoji", "mmreview.mark-faults"
_FAULT = "\udcff"  # No sound text decodes to half a pair.
_PIECE_CHARACTERS = 1_000_000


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


def encoding_fault(path: Path, encoding: str) -> OptionError:
    """The refusal of a file that is not all in ``encoding``, with its first such line."""
    place, number = f"line 1 is not {encoding} text", 1
    # UTF-16 without its byte-order mark fails whatever is done with faults.
    with contextlib.suppress(UnicodeError), open_text(path, encoding, _MARK_FAULTS) as file:
        while piece := file.readline(_PIECE_CHARACTERS):
            if _FAULT in piece:
                before = piece.partition(_FAULT)[0][-30:]
                place = f"line {number} is not {encoding} text, or has a broken character after {before!r}"
                break
            number += piece.endswith(("\n", "\r"))
    others = ", ".join(name for name in _USUAL_ENCODINGS if name != encoding)
    advice = f"; correct it, or name the file's --encoding ({others} ...)"
    return OptionError(f"{path}: {place}", advice, "encoding")
