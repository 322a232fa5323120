"""What the demo keeps of each visitor, and when it is deleted."""

import contextlib
import os
import secrets
import shutil
import tempfile
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from mmreview.data.summary import TableSummary
from mmreview.data.tables import Table
from mmreview.demo.uploads import TableOptions, Upload
from mmreview.model.errors import InputError

KEPT_SECONDS = 3600
SWEEP_SECONDS = 60
EXPIRED = "The upload has expired, and was deleted with its results; upload it again."


class Result(Protocol):
    tables: list[TableSummary]

    def close(self) -> None: ...


class Desk:
    """What one visitor has in one tab. New files drop the table, and a new table drops the result.

    Attributes:
        files: The uploads, each with the time at which it was written.
        table: Theirs, once it is read.
        problem: Why there is no table, or no result.
        used: When the visitor last gave it a form.
        is_new: Whether they never have, as after an earlier one expired.
    """

    def __init__(self, root: Path, served: Path) -> None:
        self._root, self._served = root, served
        self.files: dict[Path, int | None] = {}
        self.upload: Upload | None = None
        self.table: Table | None = None
        self.result: Result | None = None
        self.problem: str | None = None
        self.used, self.is_new = time.time(), True
        self._options: TableOptions | None = None
        self._of_upload, self._of_result = contextlib.ExitStack(), contextlib.ExitStack()

    def read(self, options: TableOptions, photos: Collection[str]) -> None:
        """Set `table`, unless it was read with these options already."""
        if self.table is not None and options == self._options:
            return
        self.finish(None)
        self.table = None
        if self.upload is None:
            self._of_upload.close()
            self.upload = Upload(list(self.files), _new_folder(self._root, self._of_upload))
        self.table, self._options = self.upload.read(options, photos), options

    def finish(self, result: Result | None, problem: str | None = None) -> None:
        """Take this in place of the result, which is deleted with its downloads."""
        self._of_result.close()
        self.result, self.problem = result, problem
        if result is not None:
            self._of_result.callback(result.close)

    def download_folder(self) -> Path:
        """A new one, whose files are served for as long as the result is kept."""
        return _new_folder(self._served, self._of_result)

    def clear(self) -> None:
        self.finish(None)
        self._of_upload.close()
        self.files, self.upload, self.table = {}, None, None


class Desks:
    """Every visitor's files, in a new folder under ``parent`` that goes when this is closed.

    Attributes:
        served: The part of `root` that has the uploads and the downloads. Nothing else is served.
    """

    def __init__(self, parent: Path) -> None:
        parent.mkdir(parents=True, exist_ok=True)
        self._folder = tempfile.TemporaryDirectory(prefix="mmreview-", dir=parent, ignore_cleanup_errors=True)
        self.root = Path(self._folder.name).absolute()
        self.served = self.root / "served"
        self.served.mkdir()
        self._desks: dict[tuple[str | None, str], Desk] = {}
        self._lock, self._closed = threading.RLock(), threading.Event()
        threading.Thread(target=self._sweep_every, args=[SWEEP_SECONDS], daemon=True).start()

    @contextlib.contextmanager
    def at(self, session: str | None, tab: str) -> Iterator[Desk]:
        """A visitor's desk, which nothing else changes meanwhile. An expired one starts anew."""
        with self._lock:
            yield self._desks.setdefault((session, tab), Desk(self.root, self.served))

    def put(self, desk: Desk, paths: Sequence[str | Path]) -> None:
        """Give a desk the files of its form. Those that they replace are deleted."""
        files = {path: _written(path) for path in map(Path, paths)}
        desk.used, desk.is_new = time.time(), False
        is_whole = None not in files.values()
        if is_whole and files.keys() == desk.files.keys():
            desk.files = files
            return
        before = desk.files
        desk.clear()
        desk.files = files if is_whole else {}
        self._delete(before)
        if not is_whole:
            raise InputError(EXPIRED)

    def leave(self, session: str | None) -> None:
        """Delete a visitor's results. Their uploads wait for their hour, as a reloaded page asks for them."""
        with self._lock:
            for key in [key for key in self._desks if key[0] == session]:
                self._desks.pop(key).clear()

    def sweep(self) -> None:
        """Delete what is older than `KEPT_SECONDS`."""
        with self._lock:
            oldest = time.time() - KEPT_SECONDS
            for key in [key for key, desk in self._desks.items() if desk.used < oldest]:
                self._desks.pop(key).clear()
            found = (Path(folder, name) for folder, _, names in os.walk(self.served) for name in names)
            self._delete({path: at for path in found if (at := _written(path)) and at < oldest * 1e9})

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            while self._desks:
                self._desks.popitem()[1].clear()
            self._folder.cleanup()

    def _delete(self, files: dict[Path, int | None]) -> None:
        """Gradio keeps equal uploads at one path, so a file stays if it is on a desk, or has come again."""
        held = {path for desk in self._desks.values() for path in desk.files}
        for path in files.keys() - held:
            if path.is_relative_to(self.served) and _written(path) == files[path]:
                with contextlib.suppress(OSError):  # Windows can't while it is open; a later sweep does.
                    path.unlink()

    def _sweep_every(self, seconds: float) -> None:
        while not self._closed.wait(seconds):
            self.sweep()


def _written(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None


def _new_folder(parent: Path, owner: contextlib.ExitStack) -> Path:
    (folder := parent / secrets.token_hex(16)).mkdir()
    owner.callback(shutil.rmtree, folder, ignore_errors=True)
    return folder
