"""A dry run: what a table holds, what is broken, and how long its scan will take."""

import datetime
import random
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from mmreview.data.cells import ReviewReader
from mmreview.data.tables import read_table
from mmreview.data.views import present_views
from mmreview.data.writing import batched
from mmreview.model.errors import InputError
from mmreview.model.photos import load_photo
from mmreview.scan.batches import Batch, Item, is_unfetched, read_item
from mmreview.scan.scanning import BATCH_SIZE, Progress
from mmreview.scan.scorer import Scorer
from mmreview.scan.summary import folder_hint, plural, printable
from mmreview.scan.views import check_columns

_PHOTOS_TIMED = 8
_FAULTS_SHOWN = 5
_KINDS = {
    (True, True): "text and photos",
    (True, False): "text only",
    (False, True): "photos only",
    (False, False): "neither",
}


@dataclass(frozen=True)
class Survey:
    """The result of ``survey_file``.

    Attributes:
        counts: The number of rows with text and photos, text only, photos only and neither.
        photos: The number of photos that the rows name, repeats included.
        broken: How many of those are missing, damaged or refused.
        urls: How many of those are URLs.
        bad_cells: The number of other cells that can't be used.
        faults: The first few messages, each with its row.
        seconds: An estimate of the scan's time on this machine, with nothing cached.
    """

    counts: dict[str, int]
    photos: int
    broken: int
    urls: int
    bad_cells: int
    faults: list[str]
    seconds: float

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
            *(["A scan stays off the network: run `mmreview fetch-photos` first."] if self.urls else []),
            f"Estimated time, with nothing cached: {datetime.timedelta(seconds=round(self.seconds))}.",
        ]
        return "\n".join(printable(line) for line in lines)


class _Sample:
    """An even random sample of a stream."""

    def __init__(self, size: int) -> None:
        self.values: list[Any] = []
        self.seen, self._size, self._random = 0, size, random.Random(0)

    def offer(self, value: Any) -> None:
        self.seen += 1
        if len(self.values) < self._size:
            self.values.append(value)
        elif (place := self._random.randrange(self.seen)) < self._size:
            self.values[place] = value


def survey_file(
    source: Any,
    *,
    model: Any = None,
    labels: str | Sequence[str] | None = None,
    fast: bool = False,
    device: str | None = None,
    dtype: str | None = None,
    progress: Progress | None = None,
) -> Survey:
    """Count a table's rows, open every photo and time the model on a sample. Nothing is written.

    The arguments are those of ``scan_file``.
    """
    table = read_table(source)
    check_columns(table, model)
    total = len(table)
    scorer = Scorer(model, {"labels": labels, "fast": fast, "device": device, "dtype": dtype}, None, False)
    reader = ReviewReader(table, present_views(table, scorer.facts.views))
    tally = _Tally()
    with ThreadPoolExecutor(4) as pool:
        for rows in batched(table, BATCH_SIZE):
            items = [_checked(read_item(reader, row), scorer.pipeline.processor) for row in rows]
            for item, faults in zip(items, pool.map(tally.photo_faults, items), strict=True):
                tally.add(item, faults, has_text=any(reader.views[name] == "text" for name in item.review))
            if progress:
                progress(tally.texts.seen, total)
    return Survey(
        counts={kind: tally.counts[kind] for kind in _KINDS.values()},
        **{name: tally.counts[name] for name in ("photos", "broken", "urls", "bad_cells")},
        faults=tally.faults,
        seconds=_seconds_for_all(scorer, tally.texts) + _seconds_for_all(scorer, tally.photos),
    )


def _checked(item: Item, processor: Any) -> Item:
    """The item with a problem added for each view that the model refuses, such as an overlong text."""
    problems = list(item.problems)
    for name in item.review:
        try:
            processor.split(item.review, name)
        except InputError as error:
            problems.append(f"{name}: {error}")
    return Item(item.review, problems, item.photos)


class _Tally:
    """Counts so far, and samples to time: rows without their photos, and photos alone."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self.texts, self.photos = _Sample(BATCH_SIZE), _Sample(_PHOTOS_TIMED)
        self._good_files: set[int] = set()  # A file that many rows name is opened, and encoded, once.

    def photo_faults(self, item: Item) -> list[str | None]:
        return [None if self._is_known(photo) else _fault(photo) for _, photo in item.each_photo()]

    def add(self, item: Item, faults: list[str | None], *, has_text: bool) -> None:
        self.counts[_KINDS[has_text, bool(faults)]] += 1
        self.counts.update(photos=len(faults), bad_cells=len(item.problems))
        others = {name: value for name, value in item.review.items() if name not in item.photos}
        self.texts.offer(Item(others, [], {}))
        messages = list(item.problems)
        for (view, photo), fault in zip(item.each_photo(), faults, strict=True):
            if is_unfetched(photo):
                self.counts["urls"] += 1
            elif fault:
                self.counts["broken"] += 1
                messages.append(fault)
            elif not self._is_known(photo):
                self.photos.offer(Item({view: [photo]}, [], {view: [None]}))
                if isinstance(photo, str):
                    self._good_files.add(hash(photo))
        room = _FAULTS_SHOWN - len(self.faults)
        self.faults += [f"row {self.texts.seen}: {message}" for message in messages[:room]]

    def _is_known(self, photo: Any) -> bool:
        return isinstance(photo, str) and hash(photo) in self._good_files


def _fault(photo: Any) -> str | None:
    try:
        load_photo(photo, min_side=32)
    except InputError as error:
        return str(error)
    return None


def _seconds_for_all(scorer: Scorer, sample: _Sample) -> float:
    if not sample.values:
        return 0.0
    scorer.score(Batch(sample.values[:1], ""))  # The first call is slower than the rest.
    start = time.perf_counter()
    scorer.score(Batch(sample.values, ""))
    return (time.perf_counter() - start) * sample.seen / len(sample.values)
