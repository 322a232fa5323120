"""Take the reviews out of the replies or places that hold them, each with what names its item."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from mmreview.data.columns.fields import INPUT_COLUMNS, Keys, Record, Row, is_blank, values_at
from mmreview.data.columns.headings import column_key, free_name, heading, is_usual, names_reviews
from mmreview.data.columns.likeness import Group, Route
from mmreview.data.columns.literals import each, is_written, lists_reviews, opened
from mmreview.data.columns.routes import RECORDS_SEEN, Survey, damaged, dotted
from mmreview.data.columns.shapes import word_count
from mmreview.data.columns.times import is_time
from mmreview.data.faults import fault_of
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
        self.marks = {keys[0] for keys in self.best.places("text", "rating")}
        shared = [keys for keys in self.best.parts if all(keys in group.samples for group in groups)]
        kinds = {"id", "text", "rating", "user" if "user" in self.best.has else "time"}
        self._identity = [keys for keys in shared if self.best.parts[keys] in kinds]
        self._holders = survey.groups
        for group in survey.seen:
            if group not in groups and group.are_reviews and not (group.is_aside or group.repeats(self.best)):
                notes.add(Note(f"What it has at {dotted(group.route)} was not taken for reviews"))

    def found_in(self, value: Record) -> list[Found]:
        return [(route, review) for route in self.routes for review in self.follow(value, route, 0, {})]

    def follow(
        self, value: object, route: Route, step: int, listing: Record, key: str | None = None
    ) -> Iterator[Record]:
        """The reviews from a step of a route on, each with the id that it was kept under."""
        if key is not None and (step < len(route) or isinstance(value, list)):
            is_id = any(map(str.isdigit, key)) and not is_time(key)
            listing, key = {**listing, "listing.id" if is_id else "key": key}, None
        is_list = isinstance(value, list) or (isinstance(value, str) and value.startswith("["))
        for member in each(value):
            if isinstance(member, Mapping) and step < len(route):
                if (name := route[step]) is None:
                    for name, part in member.items():
                        yield from self.follow(part, route, step + 1, listing, name)
                elif not is_blank(part := opened(member.get(name), name, member)):
                    inner = {**listing, **self.listing(member, route[: step + 1])}
                    yield from self.follow(part, route, step + 1, inner)
            elif isinstance(member, Mapping):
                if member and (route in self._sure or self.marks & member.keys()):
                    yield _review(member, listing, key)
            elif is_written(member) and (route in self._sure or any(m in str(member) for m in self.marks)):
                yield _faulty(listing, damaged(route))
            elif route in self._sure and not is_blank(member) and is_list:
                yield _faulty(listing, f"{str(member)[:60]!r} at {dotted(route)} is not a record")

    def listing(self, holder: Record, route: Route) -> Record:
        """What names the item in a record that holds reviews, as columns such as ``listing.title``."""
        ways = {one[len(route) - 1] for one in self._sure if one[:-1] == route[:-1]} | {route[-1]}
        values = {} if holder.get("type") == "table" else dict(_plain_values(holder, ways))  # phpMyAdmin's
        fields = {keys: value for keys, value in values.items() if _names_the_item(keys)}
        names = [heading(keys) for keys in fields]
        users = {keys[0]: value for keys, value in values.items() if _names_a_person(keys)}
        if users and "user" not in self.best.has and not any(n.owner or n.kind == "title" for n in names):
            return users
        if (group := self._holders.get(route[:-1])) and group.lists and (keys := group.item_name) in values:
            fields["name",] = values[keys]
        elif all(name.owner is None and name.kind == "id" for name in names):
            return {}  # The id of a request.
        if all(name.kind != "image" for name in names) and ("thumbnail",) in values:
            fields["image",] = values["thumbnail",]
        return {".".join(k if heading(k).owner else ("listing", *k)): value for k, value in fields.items()}

    def once_each(self, pages: Iterable[Iterable[Found]], holders: str) -> Iterator[Record]:
        """Each review as often as any one list has it. Every page may repeat a list of top reviews."""
        given, met, barren = Counter[int](), Counter[object](), 0
        for page, found in enumerate(pages):
            barren += not found
            for route, review in found:
                if len(self.routes) > 1 and not isinstance(review, Row):
                    values = [value for keys in self._identity for value in values_at(review, keys)]
                    values += [value for name, value in review.items() if name.startswith("listing.")]
                    mark = hash(tuple(str(value).strip() for value in values if not is_blank(value)))
                    met[place := (mark, route, route != self.best.route and page)] += 1
                    if met[place] <= given[mark]:
                        continue
                    given[mark] += 1
                yield review
        if barren:
            self._notes.add(Note(f"{barren:,} of its {holders} have no reviews at {dotted(self.best.route)}"))


def nested_rows(
    records: Callable[[], Iterable[Record]], expected: Collection[str], notes: Notes
) -> Callable[[], Iterator[Record]] | None:
    """If a table's rows are places whose cells hold their reviews, what gives the reviews."""
    if (survey := _surveyed(iter(records()))) is None:
        check_are_single(records(), expected)
        return None
    nesting = Nesting(survey, survey.reviews(), notes)

    def found_in(row: Record) -> list[Found]:
        fault = fault_of(row)
        return [((), _faulty({}, fault))] if fault else nesting.found_in(row)

    return lambda: nesting.once_each(map(found_in, records()), "rows")


def check_are_single(rows: Iterable[Record], expected: Collection[str]) -> None:
    """Refuse rows that have no text of their own but hold several. An item may list its features."""
    asked, crowded = {*expected, *(name.split(".")[0] for name in expected)} - {*INPUT_COLUMNS}, []
    for row in (start := list(map(_without_photos, itertools.islice(rows, 20)))):
        cells, met = {str(key): opened(cell, str(key)) for key, cell in row.items()}, Counter[Keys]()
        is_named = any(is_usual(key) and not any(_prose(cell, (key,))) for key, cell in cells.items())
        for key, cell in cells.items():
            name, top = heading((key,)), re.sub(r"\d+", "*", key)
            is_numbered = top != key and (name.owner == "review" or names_reviews(key))
            is_many = is_numbered or (lists_reviews(key) and isinstance(cell, list | dict))
            ways = list(_prose(cell, (top if is_numbered or len(start) == 1 else key,)))
            if (name.kind == "text" and not (name.tier or is_many)) or (ways and column_key(key) in asked):
                return
            met.update(ways)
            for way in (way for way in ways if met[way] > 1):
                is_odd = any(map(lists_reviews, way)) or (way[1:] == ("*", "*") and not is_usual(key))
                crowded += [key] if is_many or is_odd or not is_named else []
    if crowded:
        raise InputError(f"it has several texts in one row, as at {crowded[0]!r}; save each review as a row")


def _prose(cell: object, way: Keys) -> Iterator[Keys]:
    """The way to each text of some length, with * for a place in a list and for a numbered key."""
    if isinstance(cell, list | tuple | dict) and len(way) < 9:
        for key, part in itertools.islice(cell.items() if isinstance(cell, dict) else enumerate(cell), 20):
            yield from _prose(part, (*way, "*" if any(map(str.isdigit, str(key))) else str(key)))
    elif isinstance(cell, str) and word_count(cell[:300]) > 4:
        yield way


def _surveyed(rows: Iterator[Record]) -> Survey | None:
    """Of the first rows that show whether they hold reviews; None if they do not."""
    is_empty = False
    while start := list(map(_without_photos, itertools.islice(rows, RECORDS_SEEN))):
        if not is_empty and not any(_may_hold_records(*cell) for row in start for cell in row.items()):
            return None
        survey = Survey(start, are_rows=True)
        for best in survey.found[:1]:  # A photo's captions or an item's features are no reviews.
            if best.lists > 1 and (best.is_named or best.has >= {"text", "rating"} or len(best.has) > 2):
                return survey
        if not (is_empty := is_empty or survey.has_empty_reviews):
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


def _may_hold_records(name: str, cell: object) -> bool:
    return isinstance(opened(cell, str(name)), list | dict) or is_written(cell)


def _review(record: Record, listing: Record, key: str | None) -> Record:
    if key is not None and str(record.get("id")) != key:
        record = {free_name("key" if "id" in record else "id", record): key, **record}
    return {**record, **{name: value for name, value in listing.items() if is_blank(record.get(name))}}


def _faulty(listing: Record, fault: str) -> Row:
    row = Row(listing)
    row.fault = fault
    return row


def _plain_values(holder: Record, skipped: Collection[str | None]) -> Iterator[tuple[Keys, object]]:
    for key, cell in holder.items():
        if key not in skipped:
            value = opened(cell) if isinstance(cell, str) and cell.startswith("{") else cell
            parts = {(key, k): v for k, v in value.items()} if isinstance(value, dict) else {(key,): value}
            for keys, part in parts.items():
                is_plain = isinstance(part, str | int | float) and not isinstance(part, bool)
                if is_plain and not is_blank(part) and not is_written(part) and part != "[]":
                    yield keys, part


def _names_the_item(keys: Keys) -> bool:
    name = heading(keys)
    is_items = name.owner == "item" or (name.owner is None and (len(keys) == 1 or name.kind == "name"))
    is_bare = [word[1:] for word in name.words] == [("item", 0)]  # as `product`
    return is_bare or (is_items and name.kind in _LISTING_KINDS and not name.unknown)


def _names_a_person(keys: Keys) -> bool:
    """As a ``user_id`` does beside all that person's reviews. An author may be a book's."""
    name = heading(keys)
    return len(keys) == 1 and name.owner == "user" and name.kind in ("id", "name") and "author" not in keys[0]
