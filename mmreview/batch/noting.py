"""What a run goes on without as it reads rows, and the notes that say so."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from mmreview.batch.batches import Cells, Item, ItemReader, is_unfetched
from mmreview.batch.summary import plural
from mmreview.data.faults import noting_faults
from mmreview.data.notes import Note, Notes
from mmreview.model.encoders.photos import MAX_PHOTOS, load_photo, photo_digest
from mmreview.model.errors import InputError

_LEFT_OUT = "Listings' photos that can't be used are left out. The first:"
_URLS = Note(
    "Listings' photos that are URLs are not opened here, so they are left out",
    "; `mmreview fetch-photos` gets them",
)


def read_items(rows: Iterable[Cells], read: ItemReader, notes: Notes) -> Iterator[Item]:
    """At the end, notes count the rows that have a fault, and those whose own photos are URLs."""
    urls = 0
    for item in noting_faults(map(read, rows), notes):
        urls += any(is_unfetched(photo) for view, photo in item.each_photo() if view != "item_image")
        yield item
    if urls:
        cause = f"{plural(urls, 'row')} had photo URLs, which are not opened here"
        notes.add(Note(cause, ": run `mmreview fetch-photos`, then use its output"))


class ListedPhotos:
    """Opens each listing's photos once. One that can't be used costs only itself."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._faults: dict[int, InputError | None] = {}

    def __call__(self, item: Item) -> Item:
        """With an error in the place of each that can't be used, which checks and scans pass over."""
        if "item_image" not in item.photos:
            return item
        photos = [self._fault(photo) or photo for photo in item.review["item_image"][:MAX_PHOTOS]]
        for fault in (photo for photo in photos if isinstance(photo, InputError)):
            note = _URLS if is_unfetched(fault) else Note.of(fault, _LEFT_OUT)
            self._notes.add(note, kind=(ListedPhotos, note is _URLS))
        return replace(item, review=item.review | {"item_image": photos})

    def _fault(self, photo: object) -> InputError | None:
        if isinstance(photo, InputError):
            return photo
        key = None
        try:
            key = hash(photo if isinstance(photo, str) else photo_digest(photo))
            if key not in self._faults:
                load_photo(photo, min_side=32)
            return self._faults.setdefault(key, None)
        except InputError as error:
            fault = InputError(str(error))  # Without the traceback, which holds the file's content.
            return fault if key is None else self._faults.setdefault(key, fault)
