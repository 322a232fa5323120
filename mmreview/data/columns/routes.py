"""Find the reviews inside other records: an API's reply, a place, or an object keyed by id."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from mmreview.data.columns.fields import Keys, Record, is_blank, values_at
from mmreview.data.columns.headings import column_key, heading, is_usual, names_reviews, roles
from mmreview.data.columns.likeness import Group, Route
from mmreview.data.columns.literals import each, is_written, opened
from mmreview.data.columns.times import as_number
from mmreview.data.replies import names_errors
from mmreview.model.errors import InputError

RECORDS_SEEN = 200
_CELLS_SEEN = 30
_DEPTH = 8


class Survey:
    """What a sample of a file's values shows.

    Attributes:
        groups: The records at each route.
        found: The groups that seem to be reviews, the likeliest first.
        inside: Those that seem so too, but are part of another review.
        unfilled: The values at each route that leads to nothing, or to nothing that can be read.
    """

    def __init__(self, values: Sequence[Record], are_rows: bool = False) -> None:
        self.groups: dict[Route, Group] = {}
        self.inside: list[Group] = []
        self.unfilled: dict[Route, list[object]] = {}
        is_listed = are_rows or len(values) > 1
        found = self._search(values, (), int(is_listed), is_listed)
        self.found = sorted(found, key=lambda group: group.rank, reverse=True)
        self.top = self.groups[()]

    def reviews(self) -> list[Group]:
        """The likeliest group, and those beside it that are reviews too."""
        best, others = self.found[0], [group for group in self.found[1:] if not group.is_aside]
        alike = [group for group in others if group.is_like(best) and _is_as_full(group, best)]
        for group in others:
            if group not in alike and _is_a_rival(group, best):
                raise unlike(dotted(best.route), dotted(group.route))
        return [best, *alike]

    def other_records(self, expected: Collection[str]) -> Group | None:
        """Where nothing is like a review: the records that a lone reply lists, such as items."""
        values = self.top.records
        if len(values) > 1 or any(column_key(key) in expected for key in values[0]):
            return None
        listed = [group for group in self.groups.values() if group.lists and not _are_links(group)]
        listed = [group for group in listed if not self.groups[group.route[:-1]].lists]
        return max(listed, key=lambda group: (*group.rank, len(group.cells)), default=None)

    def is_empty(self, expected: Collection[str]) -> bool:
        """Whether the values are replies or places without reviews."""
        top = self.top
        if top.are_reviews or any(group.route for group in self.found):
            return False
        if self.has_empty_reviews:
            return True
        keys = {key for record in top.records for key in record}
        is_prose = any(heading(keys).kind is None for keys in top.places("text"))
        is_row = any(column_key(key) in expected for key in keys) or top.names_rating or "user" in top.has
        if is_row or (is_prose and "rating" in top.has):
            return False
        values = [value for record in top.records for value in record.values()]
        is_wrapper = len(top.records) == 1 and all(isinstance(value, Mapping) for value in values)
        if is_wrapper or all(value in (None, 0) for value in values):
            return True
        words = ({text for text in texts if as_number(text) is None} for texts in top.cells.values())
        if any(len(texts) > 1 for texts in words) or any(isinstance(v, list) and v for v in values):
            return False
        return any(
            all(isinstance(value, list | dict) for value in held) and heading(route[-1:]).kind != "image"
            for route, held in self.unfilled.items()
            if None not in route
        )

    @property
    def has_empty_reviews(self) -> bool:
        """Whether there is a list such as ``reviews``, and nothing in it.

        Raises:
            InputError: None of its cells can be read.
        """
        named = [route for route in self.unfilled if any(key and names_reviews(key) for key in route[-2:])]
        for route in named:
            if any(map(is_written, self.unfilled[route])) and not self.top.are_reviews:
                raise InputError(f"{damaged(route)}; export it again, as JSON if you can")
        cells = [(str(route[-1]), value) for route in named for value in self.unfilled[route]]
        are_places = self.top.is_averaged and "user" not in self.top.has  # A `review` may lack its words.
        return any(
            value in ([], "[]") or (are_places and key.endswith("s") and value in (None, "null"))
            for key, value in cells
        )

    def _search(self, records: Sequence[Record], route: Route, lists: int, is_listed: bool) -> list[Group]:
        cells: dict[Keys, Sequence[str]] = {}
        inner: list[Group] = []
        for key, values in _by_key(records).items():
            here = (*route, key)
            if key and names_errors(key):
                continue
            members = [member for value in values for member in each(value) if isinstance(member, Mapping)]
            if any(members) and len(route) < _DEPTH and not _are_words(values):
                is_list = key is None or any(isinstance(value, list) for value in values)
                inner += (found := self._search(members[:RECORDS_SEEN], here, lists + is_list, is_list))
                if key and not is_list and not found:
                    cells |= {(key, *keys): texts for keys, texts in self.groups[here].cells.items()}
            elif all(map(_is_nothing, values)):
                self.unfilled[here] = values
            if key and (texts := _texts(values)):
                cells[key,] = texts
        group = self.groups[route] = Group(route, lists, records, cells)
        return self._chosen(group, inner, is_listed)

    def _chosen(self, group: Group, inner: list[Group], is_listed: bool) -> list[Group]:
        """The reviews among a group and those that were found inside it."""
        if held := [one for one in inner if group.gives_way_to(one)]:
            best = max(held, key=lambda one: one.rank)
            if not all(_is_part(one, group, is_listed) for one in held):
                return held
            keys = tuple(key for key in best.route[len(group.route) :] if key is not None)
            cells = {**group.cells, **{keys + place: texts for place, texts in best.cells.items()}}
            return [replace(group, cells=cells, known={keys + place: v for place, v in best.parts.items()})]
        self.inside += [one for one in inner if one.is_named and one.has >= {"text", "rating"}]
        if is_listed or not group.route:
            return [group] if group.may_be_reviews else []
        is_whole = group.has >= {"text", "rating"} or (group.names_text and "user" in group.has)
        return [group] if is_whole and heading((group.key,)).owner in (None, "review") else []


def _is_part(inner: Group, outer: Group, is_listed: bool) -> bool:
    """Whether each outer record is one review, of which the inner one holds the words, as a ``node`` does."""
    adds = outer.has - inner.has
    if inner.lists > outer.lists:
        way = [key for key in inner.route[len(outer.route) :] if key is not None]
        if not (is_listed and "user" in adds and way) or names_reviews(way[0]):
            return False
        keys = (*way, *inner.places("text", "rating")[0])
        return all(len(list(values_at(record, keys))) <= 1 for record in outer.records[:_CELLS_SEEN])
    if is_listed:  # Pages with one review each have nothing but the way to it.
        return len(inner.route) - len(outer.route) < 2 or any(len(record) > 1 for record in outer.records)
    names = [heading(keys) for keys in outer.cells]
    is_titled = any(name.kind in ("name", "title") for name in names)
    return bool(adds) or (not is_titled and any("image" in roles(name) for name in names))


def _by_key(records: Sequence[Record]) -> dict[str | None, list[object]]:
    """The values under each key. Those of objects that are keyed by id are all under None."""
    if 2 * sum(map(is_keyed, records[:_CELLS_SEEN])) > len(records[:_CELLS_SEEN]):
        return {None: [value for record in records for value in list(record.values())[:RECORDS_SEEN]]}
    keys = list(dict.fromkeys(key for record in records for key in record if isinstance(key, str)))
    return {key: [opened(one[key]) for one in records if key in one] for key in keys[: 5 * RECORDS_SEEN]}


def is_keyed(value: Record) -> bool:
    """Whether an object's keys are ids, each with a record or a list of them, all alike."""
    keys = [str(key) for key, _ in zip(value, range(20), strict=False)]
    parts = [part for part, _ in zip(value.values(), keys, strict=False)]
    if not parts or not all(isinstance(part, dict | list) for part in parts):
        return False
    records = [part[0] if isinstance(part, list) else part for part in parts if part]
    names = [set(record) for record in records if isinstance(record, dict)]
    shared = set.intersection(*names) if names and len(names) == len(records) else set()
    if all(any(map(str.isdigit, key)) for key in keys):
        return len(shared) > 1 or any(map(is_usual, shared))
    are_names = 2 * sum(map(is_usual, keys)) >= len(keys) + (len(keys) > 2)
    are_lists = any(heading((key,)).kind == "text" or names_errors(key) for key in keys) and len(keys) < 10
    is_alike = any(map(is_usual, shared)) or (len(shared) > 1 and len(keys) > 2)
    return len(records) > 1 and is_alike and not (are_names or are_lists or _overlap(parts))


def _overlap(parts: Sequence[object]) -> bool:
    """Whether two lists have a full record in common, as the recent and the helpful reviews may."""
    lists = [part[:_CELLS_SEEN] for part in parts if isinstance(part, list)]
    marks = [{repr(one) for one in part if isinstance(one, dict) and len(one) > 3} for part in lists]
    return sum(map(len, marks)) > len(set().union(*marks))


def _texts(values: Sequence[object]) -> list[str]:
    plain = (value[0] if isinstance(value, list) and value else value for value in values)
    kept = [value for value in plain if not hasattr(value, "__len__") or isinstance(value, str)]
    return [str(value)[:300].strip() for value in kept if not is_blank(value)][:_CELLS_SEEN]


def _are_words(values: Sequence[object]) -> bool:
    """Whether they are texts, of which a few happen to be JSON."""
    words = {value for value in values if isinstance(value, str) and not _is_nothing(value)}
    return len(words) > max(1, sum(isinstance(value, list | dict) for value in values))


def _is_nothing(value: object) -> bool:
    if isinstance(value, list | dict):
        return not value
    return value == "[]" or is_blank(value) or is_written(value) if isinstance(value, str) else value is None


def _are_links(group: Group) -> bool:
    kinds = {heading(keys).kind for keys in group.cells}
    return kinds - {None} == {"link"} and not group.has


def _is_as_full(group: Group, other: Group) -> bool:
    """Questions and tags may share a key with reviews, but not most, and have no ratings."""
    is_rated = "rating" in group.has or "rating" not in other.has
    shares_most = 2 * len(group.cells.keys() & other.cells.keys()) > len(group.cells)
    return names_reviews(group.key) or (is_rated and shares_most)


def _is_a_rival(group: Group, best: Group) -> bool:
    """Whether it surely holds other reviews. Tags and related products may have texts and numbers too."""
    is_full = len(group.has) >= min(3, len(best.has)) or (group.names_text and group.names_rating)
    is_sure = names_reviews(group.key) or (is_full and group.are_reviews and "rating" in group.has)
    return is_sure and "text" in group.has and not repeats(group, best)


def repeats(group: Group, other: Group) -> bool:
    """Whether a group, such as the top review, only quotes the other."""
    quoted = {text for texts in other.cells.values() for text in texts}
    return any(quoted.issuperset(group.cells[keys]) for keys in group.places("text"))


def dotted(route: Route) -> str:
    return repr(".".join(key for key in route if key is not None)) if any(route) else "the top"


def damaged(route: Route) -> str:
    return f"the list of reviews at {dotted(route)} is cut short or damaged"


def unlike(first: str, second: str) -> InputError:
    return InputError(
        f"it has reviews at {first} and, under other names, at {second}; save each list in a file of its own"
    )
