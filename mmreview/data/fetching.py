"""Download a table's photos once, and write the table again with paths in place of its URLs."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

from mmreview.data.cells import ReviewReader
from mmreview.data.columns.detection import SOURCE_SUFFIX
from mmreview.data.columns.fields import Keys, Record, unpacked, values_at
from mmreview.data.columns.headings import free_name
from mmreview.data.columns.photos import is_url, photo_sources
from mmreview.data.notes import Note
from mmreview.data.replacing import replacing
from mmreview.data.summary import TableSummary, table_lines, with_own_notes
from mmreview.data.tables import Source, Table, read_table
from mmreview.data.writing import check_fits, check_output, data_uri, write_table
from mmreview.model.encoders.downloads import ANY_HOST, Downloader, DownloadError
from mmreview.model.encoders.photos import MAX_PHOTO_BYTES, MAX_PHOTOS, PHOTO_SUFFIXES, photo_suffix
from mmreview.model.errors import InputError, printable

PHOTO_FOLDER = "fetched-photos"


@dataclass(frozen=True)
class FetchSummary:
    """The result of ``fetch_photos``.

    Attributes:
        output: The table with paths in place of URLs.
        downloaded: The number of photos fetched by this run.
        reused: The number of URLs whose photo was already on disk, repeats included.
        failed: The number of distinct URLs that gave no photo.
        failures: The CSV file of those URLs, with row and reason, or None if there are none.
        tables: How the table was read.
    """

    output: Path
    downloaded: int
    reused: int
    failed: int
    failures: Path | None
    tables: list[TableSummary]

    def __str__(self) -> str:
        lines = [
            f"Photos: {self.downloaded:,} downloaded, {self.reused:,} already here, {self.failed:,} failed.",
            *table_lines(self.tables),
            f"Wrote {self.output}.",
        ]
        if self.failures:
            lines.append(f"The failures are listed in {self.failures}; fetching again retries only those.")
        return "\n".join(map(printable, lines))


def fetch_photos(
    source: Source,
    output: str | os.PathLike[str],
    *,
    concurrency: int = 8,
    timeout: float = 30,
    max_bytes: int = MAX_PHOTO_BYTES,
    retries: int = 3,
    allow_private: bool = False,
    allow_hosts: Collection[str] = (),
    progress: Callable[[int, int], object] | None = None,
) -> FetchSummary:
    """Download the photos that a table names by URL into ``fetched-photos``, beside ``output``.

    These are the reviews' photos and the listings'. ``output`` is the table with paths in its photo columns,
    and each of those as it was in a new one whose name ends in ``_source``. A URL that fails stays in its
    cell. The same call resumes a stopped run.

    Args:
        source: Anything that ``read_table`` reads, or the table that it returned.
        output: A file, whose extension names its format.
        concurrency: The most downloads at one time.
        timeout: The seconds that one request may take.
        max_bytes: The largest photo to accept.
        retries: Further tries after a fault that may pass. They wait as long as ``Retry-After`` asks.
        allow_private: Whether to fetch from loopback, private and other non-public addresses.
        allow_hosts: Host names to fetch from even if their addresses are private.
        progress: Called with the number of rows done and the total.
    """
    if concurrency < 1 or max_bytes < 1 or retries < 0 or not 0 < timeout <= 86_400:
        raise InputError(
            "concurrency, size and timeout (a day at most) must be above 0, and retries 0 or more"
        )
    table = with_own_notes(read_table(source))
    output = check_output(output, source=table.path)
    failures = check_output(output.with_name(f"{output.name}.failures.csv"))
    rows = _LocalRows(table, output.parent.resolve())
    check_fits(table, output, rows.kept.values())
    rows.check()
    hosts = [allow_hosts] if isinstance(allow_hosts, str) else allow_hosts
    downloader = Downloader(
        connections=concurrency,
        timeout=timeout,
        max_bytes=max_bytes,
        retries=retries,
        allow_hosts=[ANY_HOST] if allow_private else hosts,
        how_to_allow="allow it with --allow-host or --allow-private",
    )
    downloaded, reused, failed = _download_all(rows, downloader, concurrency, progress)
    if not (downloaded or reused or failed):
        cause = f"It names no photo by URL in {' or '.join(map(repr, rows.columns))}"
        table.notes.add(Note(cause, "; if the photos are elsewhere, add --image-column", "columns"))

    types = {rows.kept.get(name, name): kind for name, kind in table.types.items()}
    write_table(rows, output, columns=[*table.columns, *rows.kept.values()], types=types)
    if failed:
        listed = (
            {"row": number, "url": url, "reason": failed[url]}
            for number, row in enumerate(table, start=1)
            for url in rows.urls(row)
            if url in failed
        )
        write_table(listed, failures, columns=["row", "url", "reason"])
    else:
        failures.unlink(missing_ok=True)
    tables = [TableSummary.of(table)]
    return FetchSummary(output, downloaded, reused, len(failed), failures if failed else None, tables)


class _LocalRows:
    """A table's rows, with each photo that is on disk named relative to ``folder``."""

    def __init__(self, table: Table, folder: Path) -> None:
        self.table, self.folder = table, folder
        views = [name for name in ("image", "item_image") if table.find(name)]
        if not views:
            raise InputError(f"{table.lacks('image')}; a table without photos can be audited as it is")
        self._reader = ReviewReader(table, dict.fromkeys(views, "image"))
        self.columns = list(self._reader.columns.values())
        self._places = list(dict.fromkeys(keys for column in self.columns for keys in column.places))
        self.kept: dict[str, str] = {}  # For each column that changes, the one that keeps what it held.
        for name in dict.fromkeys(keys[0] for keys in self._places):
            self.kept[name] = free_name(f"{name}{SOURCE_SUFFIX}", [*table.columns, *self.kept.values()])

    def __iter__(self) -> Iterator[Record]:
        for row in self.table:
            local = {**row, **{kept: row[name] for name, kept in self.kept.items()}}
            for name, *keys in self._places:
                local[name] = self._with_paths(local[name], tuple(keys))
            yield local

    def _with_paths(self, cell: object, keys: Keys) -> object:
        """A copy of a cell with paths in place of the photos under ``keys``."""
        if not keys:
            sources = _sources(cell)
            photos = [self._local(source) for source in sources]
            is_single = isinstance(cell, str) and sources == [cell.strip()]
            return photos[0] if is_single else photos or cell
        held = unpacked(cell)
        if isinstance(held, list | tuple):
            return [self._with_paths(record, keys) for record in held]
        if isinstance(held, Mapping) and keys[0] in held:
            return {**held, keys[0]: self._with_paths(held[keys[0]], keys[1:])}
        return cell

    def check(self) -> None:
        """Refuse a broken row, which would be written as a whole one, and a photo that a scan can't open."""
        for number, row in enumerate(self.table, start=1):
            if row.fault:
                cause = row.fault.removesuffix(".")
                raise InputError(
                    f"{self.table.name}, row {number}: {cause}; correct or delete that row first"
                )
            for photo in map(self._reader.photo, self._sources(row)):
                if not (isinstance(photo, str) and os.path.isfile(photo)):  # noqa: PTH113 (never raises)
                    continue
                if not Path(photo).resolve().is_relative_to(self.folder):
                    raise InputError(
                        f"row {number} names the local photo {photo}, which a scan can't open from "
                        f"{self.folder}; write the output into the photos' folder or one above it"
                    )

    def urls(self, row: Record) -> list[str]:
        return [source for source in self._sources(row) if is_url(source)]

    def stem(self, url: str) -> Path:
        """Nothing of a URL goes into its file's name."""
        name = hashlib.sha256(url.encode(errors="replace")).hexdigest()[:32]
        return self.folder / PHOTO_FOLDER / name[:2] / name

    def saved(self, url: str) -> Path | None:
        stem = self.stem(url)
        return next(filter(Path.is_file, map(stem.with_suffix, PHOTO_SUFFIXES.values())), None)

    def _sources(self, row: Record) -> list[object]:
        return [source for keys in self._places for cell in values_at(row, keys) for source in _sources(cell)]

    def _local(self, source: object) -> object:
        if isinstance(source, bytes):  # Beside bytes, Parquet would store the paths as bytes too.
            return data_uri(source)
        path = self.saved(source) if is_url(source) else self._reader.photo(source)
        return Path(os.path.relpath(path, self.folder)).as_posix() if isinstance(path, str | Path) else source


def _sources(cell: object) -> list[object]:
    """A cell that a scan will refuse is left as it is, for the scan to report."""
    try:
        sources = photo_sources(cell)
    except InputError:
        return []
    return sources if len(sources) <= MAX_PHOTOS else []


def _download_all(
    rows: _LocalRows, downloader: Downloader, concurrency: int, progress: Callable[[int, int], object] | None
) -> tuple[int, int, dict[str, str]]:
    """The numbers of photos downloaded and reused, and the reason for each URL that failed."""
    total, started, reused = len(rows.table), 0, 0
    running: dict[str, Future[str | None]] = {}
    failed: dict[str, str] = {}

    def collect(leave: int) -> None:
        while len(running) > leave:
            finished, _ = wait(running.values(), return_when=FIRST_COMPLETED)
            for url in [url for url, future in running.items() if future in finished]:
                if reason := running.pop(url).result():
                    failed[url] = reason

    with ThreadPoolExecutor(concurrency) as pool, contextlib.closing(downloader):
        for number, row in enumerate(rows.table, start=1):
            for url in rows.urls(row):
                if rows.saved(url) and url not in running:
                    reused += 1
                elif url not in running and url not in failed:
                    collect(leave=concurrency - 1)
                    running[url] = pool.submit(_save, downloader, url, rows.stem(url))
                    started += 1
            if number == total:
                collect(leave=0)
            if progress:
                progress(number, total)
    return started - len(failed), reused, failed


def _save(downloader: Downloader, url: str, stem: Path) -> str | None:
    """Save a photo, or say why not."""
    try:
        content = downloader.get(url)
        suffix = photo_suffix(content)
    except (DownloadError, InputError) as error:
        return str(error)
    with replacing(stem.with_suffix(suffix)) as file:
        file.write(content)
    return None
