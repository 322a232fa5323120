"""A dry run: what a table holds, what is broken, and how long a run will take."""

import datetime
import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from mmreview.batch.batches import Cells, Fingerprinted, Item, ItemReader, Scorer, is_unfetched
from mmreview.batch.engine import BATCH_SIZE, Progress
from mmreview.batch.summary import folder_hint, plural
from mmreview.data.summary import TableSummary, table_lines
from mmreview.data.tables import Table
from mmreview.data.writing import batched
from mmreview.model.encoders.photos import load_photo
from mmreview.model.errors import InputError, printable

_PHOTO_ROWS_TIMED = 8
_FAULTS_SHOWN = 5
_KINDS = {
    (True, True): "text and photos",
    (True, False): "text only",
    (False, True): "photos only",
    (False, False): "neither",
}


@dataclass(frozen=True)
class Survey:
    """The result of ``survey_file`` and ``survey_audit``.

    Attributes:
        counts: The number of rows with text and photos, text only, photos only and neither.
        photos: The number of photos that the rows name, repeats included.
        broken: How many of those are missing, damaged or refused.
        urls: How many of those are URLs.
        bad_cells: The number of other cells that can't be used.
        faults: The first few messages, each with its row.
        tables: The chosen columns of each table, and the notes on it.
        notes: Which checks would run, and which would not.
        seconds: An estimate of the run's time on this machine, with nothing cached.
    """

    counts: dict[str, int]
    photos: int
    broken: int
    urls: int
    bad_cells: int
    faults: list[str]
    seconds: float
    tables: list[TableSummary]
    notes: tuple[str, ...] = ()

    @property
    def rows(self) -> int:
        return sum(self.counts.values())

    def __str__(self) -> str:
        kinds = ", ".join(f"{count:,} with {kind}" for kind, count in self.counts.items())
        lines = [
            f"{plural(self.rows, 'row')}: {kinds}.",
            f"{plural(self.photos, 'photo')}: {self.broken:,} broken, {plural(self.urls, 'URL')}.",
            *([f"{plural(self.bad_cells, 'cell')} can't be used."] if self.bad_cells else []),
            *(f"  {fault}" for fault in self.faults),
            *folder_hint(self.faults),
            *(["URLs are not opened here: run `mmreview fetch-photos` first."] if self.urls else []),
            *table_lines(self.tables),
            *self.notes,
            f"Estimated time, with nothing cached: {datetime.timedelta(seconds=round(self.seconds))}.",
        ]
        return "\n".join(printable(line) for line in lines)


class _Sample:
    """An even random sample of a stream."""

    def __init__(self, size: int) -> None:
        self.values: list[Item] = []
        self.seen, self._size, self._random = 0, size, random.Random(0)

    def offer(self, value: Item) -> None:
        self.seen += 1
        if len(self.values) < self._size:
            self.values.append(value)
        elif (place := self._random.randrange(self.seen)) < self._size:
            self.values[place] = value


def survey(
    table: Table,
    read: ItemReader,
    scorer: Scorer[Fingerprinted],
    texts: Sequence[str],
    validate: Callable[[Cells, str], object],
    progress: Progress | None,
) -> Survey:
    """``texts`` names the views that are text. ``validate`` raises InputError for a view past a limit."""
    tally = _Tally()
    with ThreadPoolExecutor(4) as pool:
        for rows in batched(table, BATCH_SIZE):
            items = [_checked(read(row), validate) for row in rows]
            for item, faults in zip(items, pool.map(tally.photo_faults, items), strict=True):
                tally.add(item, faults, has_text=any(name in item.review for name in texts))
            if progress:
                progress(tally.rows, len(table))
    return Survey(
        counts={kind: tally.counts[kind] for kind in _KINDS.values()},
        photos=tally.counts["photos"],
        broken=tally.counts["broken"],
        urls=tally.counts["urls"],
        bad_cells=tally.counts["bad_cells"],
        faults=tally.faults,
        seconds=_seconds_for_all(scorer, tally.texts) + _seconds_for_all(scorer, tally.photos),
        tables=[TableSummary.of(table)],
    )


def _checked(item: Item, validate: Callable[[Cells, str], object]) -> Item:
    problems = list(item.problems)
    for name in item.review:
        try:
            validate(item.review, name)
        except InputError as error:
            problems.append(f"{name}: {error}")
    return replace(item, problems=problems)


class _Tally:
    """Counts so far, and samples to time: rows that bring a new photo, and the others without theirs."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.rows = 0
        self.faults: list[str] = []
        self.texts, self.photos = _Sample(BATCH_SIZE), _Sample(_PHOTO_ROWS_TIMED)
        self._good_files: set[int] = set()  # A file that many rows name is opened, and encoded, once.

    def photo_faults(self, item: Item) -> list[str | None]:
        return [None if self._is_known(photo) else _fault(photo) for _, photo in item.each_photo()]

    def add(self, item: Item, faults: list[str | None], *, has_text: bool) -> None:
        self.counts[_KINDS[has_text, any(view != "item_image" for view in item.photos)]] += 1
        self.counts.update(photos=len(faults), bad_cells=len(item.problems))
        self.rows += 1
        messages, has_new = list(item.problems), False
        for (_, photo), fault in zip(item.each_photo(), faults, strict=True):
            if is_unfetched(photo):
                self.counts["urls"] += 1
            elif fault:
                self.counts["broken"] += 1
                messages.append(fault)
            elif not self._is_known(photo):
                has_new = True
                if isinstance(photo, str):
                    self._good_files.add(hash(photo))
        if has_new:
            self.photos.offer(item)
        else:
            others = {name: value for name, value in item.review.items() if name not in item.photos}
            self.texts.offer(Item(others, [], {}))
        room = _FAULTS_SHOWN - len(self.faults)
        self.faults += [f"row {self.rows}: {message}" for message in messages[:room]]

    def _is_known(self, photo: object) -> bool:
        return isinstance(photo, str) and hash(photo) in self._good_files


def _fault(photo: object) -> str | None:
    try:
        load_photo(photo, min_side=32)
    except InputError as error:
        return str(error)
    return None


def _seconds_for_all(scorer: Scorer[Fingerprinted], sample: _Sample) -> float:
    if not sample.values:
        return 0.0
    # The first call loads models, and its rows may be remembered, so others are timed.
    first = max(1, len(sample.values) // 4)
    scorer.score(sample.values[:first])
    timed = sample.values[first:] or sample.values
    start = time.perf_counter()
    scorer.score(timed)
    return (time.perf_counter() - start) * sample.seen / len(timed)
