"""Reviews on their way into a store, a file at a time: which it knows, which to read, and their readings."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from mmreview.batch.audit.intake import Intake
from mmreview.checks.interface import Check
from mmreview.checks.readings import Posting
from mmreview.checks.runner import Read, Versions
from mmreview.data.writing import batched
from mmreview.store import audits, readings
from mmreview.store.audits import Place
from mmreview.store.database import Store
from mmreview.store.erasures import note_returned
from mmreview.store.identity import FIELDS, Marked
from mmreview.store.recognising import audited_since, recognise
from mmreview.store.reviews import Content, add_review, last_number, update_review

_ROWS_AT_ONCE = 5000
_SAID = {"title", "text", "rating", "image"}


class Keeping:
    """Rows are known by their place among those of all the files.

    Args:
        sought: What the rows are looked up by.
        remember: Whether the store is the shop's memory, and not just one output's record.
        posted: Whether they come from no file, and so are the latest word.

    Attributes:
        files: The places of each file that has rows.
        reviews: Each row's number in the store, once it has one.
        edited: The stored reviews that these rows are later versions of.
    """

    def __init__(
        self,
        store: Store,
        intake: Intake,
        checks: Sequence[Check],
        sought: Marked,
        *,
        remember: bool,
        posted: bool = False,
    ) -> None:
        self.store, self.intake, self.checks, self.posted = store, intake, checks, posted
        self._sought, self._remember, self._revision = sought, remember, audits.revision(store)
        self._last = last_number(store)
        sizes = Counter(one.arrival for one in intake.postings)
        ends = itertools.pairwise(itertools.accumulate(sizes.values(), initial=0))
        self.files = {file: range(*own) for file, own in zip(sizes, ends, strict=True)}
        self.reviews: list[int | None] = [None] * len(intake.postings)
        self.edited: set[int] = set()
        self._stored = np.zeros_like(sought.marks)
        self._recognised: set[int] = set()
        self._arrivals: dict[int, int] = {}
        self._replaced: dict[int, int] = {}  # by place, the latest of its earlier versions
        self._lasting: set[tuple[int, str]] = set()  # the places and checks whose readings must stay

    def arrive(self) -> None:
        """Take each file's place in the order of arrival, before what is posted while they are read."""
        with self.store.writing():
            quiet = audits.revision(self.store) == self._revision
            for file, places in self.files.items():
                digest = hashlib.sha256(self.intake.marked.marks[places].tobytes()).hexdigest()
                self._arrivals[file] = audits.arrival_of(self.store, None if self.posted else digest)
            self._revision = audits.revision(self.store) if quiet else self._revision

    def recognise(self, file: int) -> None:
        """Once the files before it are kept."""
        if file in self._recognised or file not in self.files:
            return
        self._recognised.add(file)
        places = self.files[file]
        known, earlier = recognise(self.store, self._sought[places]), set(self.reviews[: places.start])
        self.reviews[places.start : places.stop], self._stored[places] = known.reviews, known.marks
        self.edited -= {*known.reviews}
        for old, position in known.edited.items():
            # A review's older words, in an export that is audited again or late, replace no newer ones.
            if (
                self.posted
                or not self._remember
                or old in earlier
                or old < (known.reviews[position] or np.inf)
            ):
                self.edited.add(old)
                self._replaced[places[position]] = old

    def unread(self, file: int, versions: Versions) -> list[bool]:
        """For each of its rows, whether a check has to read it, or it adds to what is known."""
        places, unread = self.files[file], []
        earlier = set(self.reviews[: places.start])
        for some in batched(places, _ROWS_AT_ONCE):
            kept = readings.origins(self.store, list(filter(None, (self.reviews[place] for place in some))))
            for place in some:
                if (review := self.reviews[place]) is None:
                    unread.append(True)
                    continue
                lost, stale = self._lost(place), False
                for check in self.checks:
                    method, recipe = kept.get((review, check.name), ("", ""))
                    # A photo that has been deleted since, or is now a URL, is still known by its reading.
                    poorer = self._remember and not lost.isdisjoint(check.reads)
                    if method and poorer and readings.comparable(method, self.method(versions, check)):
                        self._lasting.add((place, check.name))
                    elif review not in earlier:
                        stale |= not recipe.startswith(self._recipe(place, versions, check))
                unread.append(stale or self.adds(place))
        return unread

    def doubted(self, file: int, check: Check, versions: Versions) -> list[bool]:
        """For each of its rows, whether the check's reading was made from it, and has to be made in full."""
        found = []
        for some in batched(self.files[file], _ROWS_AT_ONCE):
            kept = readings.origins(self.store, [self.reviews[place] or 0 for place in some])
            for place in some:
                _, recipe = kept.get((self.reviews[place] or 0, check.name), ("", ""))
                found.append(recipe == self._recipe(place, versions, check) + readings.DOUBTED)
        return found

    def adds(self, place: int) -> bool:
        """Whether a row has a field that its review in the store lacks."""
        return bool(((self._stored[place] == 0) & (self.intake.marked.marks[place] != 0)).any())

    def keep(
        self,
        shown: Mapping[int, Content],
        read: Sequence[Mapping[str, Read]],
        versions: Versions,
        spared: set[int],
        skimmed: bool = False,
    ) -> None:
        """Some rows by their place, and what was read in each. The ``spared`` keep their content."""
        store, marks = self.store, self.intake.marked.marks
        with store.writing():
            self._recognise_posted([place for place in shown if not self.reviews[place]])
            note_returned(store, marks[list(shown)])
            for place, content in shown.items():
                if (number := self.reviews[place]) is None:
                    arrival = self._arrivals[self.intake.postings[place].arrival]
                    self.reviews[place] = add_review(
                        store, marks[place], content, arrival, self._replaced.get(place)
                    )
                elif number not in spared:
                    update_review(store, number, marks[place], content)
            for check in self.checks:
                own = {place: one[check.name] for place, one in zip(shown, read, strict=True)}
                self.keep_readings(check, own, versions, readings.SKIMMED if skimmed and check.skims else "")

    def keep_readings(
        self, check: Check, read: Mapping[int, Read], versions: Versions, stage: str = ""
    ) -> None:
        """Of rows that are kept, by their place."""
        rows = [
            (self.reviews[place] or 0, self._recipe(place, versions, check) + stage, own)
            for place, own in read.items()
            if (place, check.name) not in self._lasting
        ]
        if rows:
            readings.keep_readings(self.store, check.name, self.method(versions, check), rows)

    def shown(self) -> list[bool]:
        """For each row, whether it is its review's first, and no later file has an edit of that."""
        first = self._first_places()
        return [first[one or 0] == place and one not in self.edited for place, one in enumerate(self.reviews)]

    def places(self) -> list[Place]:
        """Of the rows that are shown."""
        numbers = filter(None, itertools.compress(self.reviews, self.shown()))
        return [Place(review, 0 if self.posted else row) for row, review in enumerate(numbers, 1)]

    def postings(self) -> dict[int, Posting]:
        """By review, as the files alone tell it, without what the store knew before."""
        own = self._first_places()
        return {
            review: self.intake.postings[place]._replace(
                edit=own.get(self._replaced.get(place, 0), place) < place, superseded=review in self.edited
            )
            for review, place in own.items()
        }

    def method(self, versions: Versions, check: Check) -> str:
        return f"{self.intake.features} {versions.methods[check.name]}"

    def _first_places(self) -> dict[int, int]:
        return {review or 0: place for place, review in reversed(list(enumerate(self.reviews)))}

    def _lost(self, place: int) -> set[str]:
        """What its review in the store says or shows, and a row does not."""
        lacking = (self._stored[place] != 0) & (self.intake.marked.marks[place] == 0)
        return _SAID.intersection(itertools.compress(FIELDS, lacking))

    def _recipe(self, place: int, versions: Versions, check: Check) -> str:
        made_from = versions.recipes[check.name].encode() + self.intake.digests[place]
        return hashlib.sha256(made_from).hexdigest()[: readings.RECIPE_SIZE]

    def _recognise_posted(self, places: list[int]) -> None:
        """A server may have been sent one of these since they were looked up."""
        if places and not self.posted and audits.revision(self.store) != self._revision:
            found = audited_since(self.store, self._sought[places], self._last)
            for place, number in zip(places, found, strict=True):
                if number and number not in self.reviews:
                    self.reviews[place] = number
