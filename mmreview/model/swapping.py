"""Putting a new folder in an old one's place, so that a kill at any moment leaves one of them whole.

Linux and macOS exchange the two in one step. Other systems and some network disks need two renames, and
whoever next uses the folder calls `finish_swap` to make the second if it is still owed.
"""

import contextlib
import ctypes
import os
import sys
from pathlib import Path

_WORKING_FOLDER = -100  # Linux's AT_FDCWD
_EXCHANGE = 2  # Linux's RENAME_EXCHANGE, and macOS's RENAME_SWAP


def staged(folder: Path) -> Path:
    """Where the next ``folder`` is built: in a scratch folder beside it, which also takes the old one."""
    return folder.parent / f".{folder.name}.partial" / "new"


def swap(folder: Path) -> None:
    """Put the complete `staged` folder in place."""
    new = staged(folder)
    if not folder.exists():
        new.rename(folder)
    elif not _exchange(new, folder):
        old = folder.rename(new.with_name("old"))
        try:
            new.rename(folder)
        except FileNotFoundError:
            if not folder.exists():  # Else a reader has finished the swap.
                raise
        finally:
            if not folder.exists():
                old.rename(folder)


def finish_swap(folder: str | os.PathLike[str]) -> None:
    """Bring back a folder whose writer was stopped between two renames. This needs no lock."""
    with contextlib.suppress(OSError):
        place = Path(os.path.realpath(folder))
        new = staged(place)
        if new.with_name("old").exists() and not place.exists():  # The old one leaves once the new is whole.
            new.rename(place)


def _exchange(one: Path, other: Path) -> bool:
    """Whether the system exchanged the two. A fault that a plain rename shares is left for that to raise."""
    first, second = os.fsencode(one), os.fsencode(other)
    with contextlib.suppress(AttributeError, OSError):  # a C library without the call
        if sys.platform == "linux":
            return (
                ctypes.CDLL(None).renameat2(_WORKING_FOLDER, first, _WORKING_FOLDER, second, _EXCHANGE) == 0
            )
        if sys.platform == "darwin":
            return ctypes.CDLL(None).renamex_np(first, second, _EXCHANGE) == 0
    return False
