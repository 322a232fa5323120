"""Take the reviews out of the replies or places that hold them, each with what names its item."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from mmreview.data.columns.fields import Keys, Record, Row, is_blank, values_at
from mmreview.data.columns.headings import free_name, heading, roles
from mmreview.data.columns.likeness import Group, Route
from mmreview.data.columns.literals import each, is_written, opened
from mmreview.data.columns.routes import RECORDS_SEEN, Survey, damaged, dotted, repeats
from mmreview.data.columns.times import as_number, is_time
from mmreview.data.notes import Note, Notes
from mmreview.model.errors import InputError

NO_REVIEWS = "it has no reviews, only an empty list or none where they would be"
_LISTING_KINDS = ("id", "code", "title", "name", "image", "category")

Found = tuple[Route, Record]


class Nesting:
    """Where each of a file's values keeps its reviews. One that is in several of its lists is read once.

    Attributes:
        best: The likeliest of the lists.
    """

    def __init__(self, survey: Survey, groups: Sequence[Group], notes: Notes) -> None:
        self.best, self._notes = groups[0], notes
        self._sure = [route for route in survey.groups if any(route == group.route for group in groups)]
        # A list beside them that is empty in the sample may be filled further on.
        beside = [route for route in survey.unfilled if route[:-1] == self.best.route[:-1]]
        may_fill = self.best.route and survey.groups[self.best.route[:-1]].lists
        self.routes = self._sure + (beside if may_fill else [])
        self._marks = {keys[0] for keys in self.best.places("text", "rating")}
        self._identity = _identity(groups)
        self._names = {route: _item_name(group) for route, group in survey.groups.items() if group.lists}
        holders = survey.groups.items() if "user" not in self.best.has else ()
        self._users = {route: _users(group) for route, group in holders}
        for group in survey.found:
            if (
                group.route not in self._sure
                and group.has >= {"text", "rating"}
                and not repeats(group, self.best)
            ):
                notes.add(Note(f"What it has at {dotted(group.route)} was not taken for reviews"))
        for group in survey.inside:
            if any(group.route[: len(route)] == route for route in self._sure):
                notes.add(
                    Note(f"What each review has at {dotted(group.route)} is kept in its row, unchecked")
                )

    def found_in(self, value: Record) -> list[Found]:
        return [(route, review) for route in self.routes for review in self.follow(value, route, 0, {})]

    def follow(
        self, value: object, route: Route, step: int, listing: Record, key: str | None = None
    ) -> Iterator[Record]:
        """The reviews from a step of a route on, each with the id that it was kept under."""
        value = opened(value)
        if key is not None and (step < len(route) or isinstance(value, list)):
            is_id = any(map(str.isdigit, key)) and not is_time(key)
            listing, key = {**listing, "listing.id" if is_id else "key": key}, None
        for member in each(value):
            if isinstance(member, Mapping) and step < len(route):
                if (name := route[step]) is None:
                    for name, part in member.items():
                        yield from self.follow(part, route, step + 1, listing, name)
                elif not is_blank(part := member.get(name)):
                    inner = {**listing, **self.listing(member, route[: step + 1])}
                    yield from self.follow(part, route, step + 1, inner)
            elif isinstance(member, Mapping):
                if member and (route in self._sure or self._marks & member.keys()):
                    yield _review(member, listing, key)
            elif is_written(member) and (route in self._sure or any(m in str(member) for m in self._marks)):
                yield _faulty(listing, damaged(route))
            elif route in self._sure and isinstance(value, list) and not is_blank(member):
                yield _faulty(listing, f"{str(member)[:60]!r} at {dotted(route)} is not a record")

    def listing(self, holder: Record, route: Route) -> Record:
        """What names the item in a record that holds reviews, as columns such as ``listing.title``."""
        if users := self._users.get(route[:-1]):  # A person, with all their reviews.
            return {".".join(keys): next(values_at(holder, keys), None) for keys in users}
        fields = {keys: value for keys, value in _plain_values(holder, route[-1]) if _names_the_item(keys)}
        kinds = {heading(keys).kind for keys in fields}
        if (name := self._names.get(route[:-1])) and not is_blank(holder.get(name)):
            fields["name",] = holder[name]
        if all(heading(keys).owner is None and heading(keys).kind == "id" for keys in fields):
            return {}  # The id of a request.
        if "image" not in kinds and not is_blank(holder.get("thumbnail")):
            fields["image",] = holder["thumbnail"]
        return {
            ".".join(keys if heading(keys).owner else ("listing", *keys)): v for keys, v in fields.items()
        }

    def once_each(self, found: Iterable[Found]) -> Iterator[Record]:
        """The reviews, but for those that another list has given. Copies within the best list are kept."""
        counts: Counter[tuple[Route, int]] = Counter()
        for route, review in found:
            if len(self.routes) > 1 and not isinstance(review, Row):
                marks = [list(values_at(review, keys)) for keys in self._identity]
                marks += [[value] for name, value in review.items() if name.startswith("listing.")]
                mark = hash(repr([[str(v).strip() for v in values if not is_blank(v)] for values in marks]))
                given = max(counts[other, mark] for other in self.routes)
                counts[route, mark] += 1
                if given >= counts[route, mark] or (given and self._is_repeated(route, review)):
                    counts[route, mark] = min(counts[route, mark], given)
                    continue
            yield review

    def _is_repeated(self, route: Route, review: Record) -> bool:
        """Each page may repeat its top reviews, while ratings without words may well be alike."""
        texts = (text for keys in self.best.places("text") for text in values_at(review, keys))
        return route != self.best.route and not all(map(is_blank, texts))

    def note_barren(self, count: int, holders: str) -> None:
        if count:
            self._notes.add(Note(f"{count:,} of its {holders} have no reviews at {dotted(self.best.route)}"))


def nested_rows(
    records: Callable[[], Iterable[Record]], notes: Notes
) -> Callable[[], Iterator[Record]] | None:
    """If a table's rows are places whose cells hold their reviews, what gives the reviews."""
    if (survey := _surveyed(iter(records()))) is None:
        return None
    nesting = Nesting(survey, survey.reviews(), notes)

    def found() -> Iterator[Found]:
        barren = 0
        for row in records():
            fault = row.fault if isinstance(row, Row) else None
            reviews = [((), _faulty({}, fault))] if fault else nesting.found_in(row)
            barren += not reviews
            yield from reviews
        nesting.note_barren(barren, "rows")

    return lambda: nesting.once_each(found())


def _surveyed(rows: Iterator[Record]) -> Survey | None:
    """Of the first rows that show whether they hold reviews; None if they do not."""
    is_empty = False
    while start := list(map(_without_photos, itertools.islice(rows, RECORDS_SEEN))):
        if not any(_may_hold_records(cell) for row in start for cell in row.values()):
            if not is_empty:
                return None
            continue
        survey = Survey(start, are_rows=True)
        for best in survey.found[:1]:  # A photo's captions or an item's features are no reviews.
            if best.lists > 1 and (best.is_named or best.has >= {"text", "rating"} or len(best.has) > 2):
                return survey
        if not (is_empty := survey.has_empty_reviews and survey.is_empty(()) and bool(survey.top.has)):
            return None
    if is_empty:
        raise InputError(NO_REVIEWS)
    return None


def _without_photos(row: Record) -> Record:
    """A sample of whole photos would take much memory."""

    def is_photo(cell: object) -> bool:
        first = next(each(cell), None)
        return isinstance(first, bytes) or (isinstance(first, dict) and "bytes" in first)

    return {name: cell for name, cell in row.items() if not is_photo(cell)}


def _may_hold_records(cell: object) -> bool:
    return (
        isinstance(cell := opened(cell), list | dict)
        or is_written(cell)
        or (isinstance(cell, str) and cell == "[]")
    )


def _review(record: Record, listing: Record, key: str | None) -> Record:
    if key is not None and str(record.get("id")) != key:
        record = {free_name("key" if "id" in record else "id", record): key, **record}
    return {**record, **{name: value for name, value in listing.items() if is_blank(record.get(name))}}


def _faulty(listing: Record, fault: str) -> Row:
    row = Row(listing)
    row.fault = fault
    return row


def _identity(groups: Sequence[Group]) -> list[Keys]:
    """The places that tell one review from another: an id if all have one, or what all lists say of it."""
    shared = [keys for keys in groups[0].cells if all(keys in group.cells for group in groups)]
    for keys in shared:
        ids = [group.cells[keys] for group in groups]
        is_filled = all(not is_blank(one.get(keys[0])) for group in groups for one in group.records)
        if "id" in roles(heading(keys)) and is_filled and all(len(set(one)) == len(one) for one in ids):
            return [keys]
    users = [keys for keys in shared if "user" in roles(heading(keys)) and heading(keys).kind != "link"]
    return [*groups[0].places("text", "rating"), *(users or groups[0].places("time"))]


def _plain_values(holder: Record, skipped: str | None) -> Iterator[tuple[Keys, object]]:
    for key, cell in holder.items():
        if key != skipped:
            value = opened(cell) if isinstance(cell, str) and cell.startswith("{") else cell
            parts = {(key, k): v for k, v in value.items()} if isinstance(value, dict) else {(key,): value}
            for keys, part in parts.items():
                is_plain = isinstance(part, str | int | float) and not isinstance(part, bool)
                if is_plain and not is_blank(part) and not is_written(part) and part != "[]":
                    yield keys, part


def _names_the_item(keys: Keys) -> bool:
    name = heading(keys)
    is_items = name.owner == "item" or (name.owner is None and (len(keys) == 1 or name.kind == "name"))
    return is_items and name.kind in _LISTING_KINDS and not name.unknown


def _users(holders: Group) -> list[Keys]:
    """The places that name each holder as a person. An author may be a book's."""
    if any(heading(keys).owner == "item" or heading(keys).kind == "title" for keys in holders.cells):
        return []
    users = [keys for keys in holders.places("user") if "author" not in keys[0].lower()]
    return [keys for keys in users if len(set(holders.cells[keys])) == len(holders.cells[keys]) > 1]


def _item_name(holders: Group) -> str | None:
    """Where no key is known to name the item: the first that has other short words in each record."""
    if any(_names_the_item(keys) and heading(keys).kind in ("name", "title") for keys in holders.cells):
        return None
    for keys, texts in holders.cells.items():
        is_unknown = len(keys) == 1 and heading(keys).kind is heading(keys).owner is None
        is_own = len(set(texts)) == len(texts) > 1 and holders.parts.get(keys) != "time"
        if is_unknown and is_own and all(map(_is_a_name, texts)):
            return keys[0]
    return None


def _is_a_name(text: str) -> bool:
    """A page's cursor or address is none."""
    words = text.split()
    return (
        as_number(text) is None
        and len(words) < 15
        and any(word.isalpha() and len(word) < 20 for word in words)
    )
