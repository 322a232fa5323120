"""The reused photos of an export, each with the posting that it was copied from."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, date, datetime
from typing import NamedTuple

from mmreview.batch.overview import Names
from mmreview.batch.pages import Photo, thumbnail
from mmreview.batch.report import Copy, CopyGroup
from mmreview.batch.trends.arrays import is_plausible
from mmreview.checks.results import Scored
from mmreview.store.audits import Place
from mmreview.store.records import Record, Records
from mmreview.store.reviews import Content, contents

_GROUPS_SHOWN = 12
_COPIES_SHOWN = 6
_CODE = "copied-photo"


class PostedPhoto(NamedTuple):
    """A review's number in the store, and a photo's position in it."""

    review: int
    position: int


class Copies:
    """The groups of copies among the ``records`` that it is shown, by the first posting of each."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._groups: dict[PostedPhoto, list[PostedPhoto]] = defaultdict(list)

    def __len__(self) -> int:
        return len(self._groups)

    def add(self, record: Record) -> None:
        for own, source in _copied(record.review, record.result.flagged):
            self._groups[source].append(own)

    def largest(self) -> list[CopyGroup]:
        groups = heapq.nlargest(_GROUPS_SHOWN, self._groups.items(), key=lambda group: len(group[1]))
        postings = [list(dict.fromkeys([source, *copies])) for source, copies in groups]
        shown = self._shown([one for group in postings for one in group[:_COPIES_SHOWN]])
        return [
            CopyGroup(
                flagged=len({one.review for one in copies}),
                shown=[shown[one] for one in group[:_COPIES_SHOWN] if one in shown],
                more=len(group[_COPIES_SHOWN:]),
            )
            for (_, copies), group in zip(groups, postings, strict=True)
        ]

    def originals(self, rows: Collection[int]) -> dict[int, dict[int, str | None]]:
        """By row and by the position of its copied photo, a thumbnail of the original, if that is known."""
        wanted = {place.review: place.number for place in self._records.places if place.number in rows}
        sources = {
            own: first for first, group in self._groups.items() for own in group if own.review in wanted
        }
        shown, found = self._shown(list(sources.values())), defaultdict[int, dict[int, str | None]](dict)
        for own, source in sources.items():
            if source in shown and shown[source].is_original:
                found[wanted[own.review]][own.position] = shown[source].photo.source
        return found

    def _shown(self, postings: Sequence[PostedPhoto]) -> dict[PostedPhoto, Copy]:
        """Without those that have been erased."""
        store, reviews = self._records.store, {one.review for one in postings}
        held = contents(store, list(reviews))
        rows = {place.review: place.number for place in self._records.places if place.review in reviews}
        suspects, copied = set[PostedPhoto](), set[PostedPhoto]()
        for record in Records(store, [Place(review, 0) for review in held]):
            # A raised threshold can take a copy's flag away, which does not make it the original.
            findings = [one for check in record.result.checks.values() for one in check.findings]
            copied.update(own for own, _ in _copied(record.review, findings))
            suspects.update(own for own, _ in _copied(record.review, record.result.flagged))

        def shown(one: PostedPhoto, content: Content) -> Copy:
            source = thumbnail(content.image[one.position].source(store))
            photo = Photo("image", one.position, source, one in suspects)
            names = Names(content.id, user=content.user)
            return Copy(rows.get(one.review), names, _day(content), photo, one not in copied)

        return {
            one: shown(one, held[one.review])
            for one in postings
            if one.review in held and one.position < len(held[one.review].image)
        }


def _copied(review: int, findings: Iterable[Scored]) -> Iterator[tuple[PostedPhoto, PostedPhoto]]:
    """Each photo that was found to be a copy, and the first of its group. Without one, that is itself."""
    for finding in (one.finding for one in findings if one.finding.code == _CODE):
        own = [PostedPhoto(review, position) for position in finding.photos]
        sources = [PostedPhoto(*source) for source in finding.sources]
        yield from zip(own, sources if len(sources) == len(own) else own, strict=True)


def _day(content: Content) -> date | None:
    if content.time is None or not is_plausible(content.time):
        return None
    return datetime.fromtimestamp(content.time, UTC).date()
