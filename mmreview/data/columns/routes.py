"""Find the reviews inside other records: an API's reply, a place, or an object keyed by id."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from mmreview.data.columns.fields import Record, is_blank, values_at
from mmreview.data.columns.headings import column_key, heading, is_usual, names_reviews
from mmreview.data.columns.likeness import Group, Route
from mmreview.data.columns.literals import each, is_written, opened
from mmreview.data.replies import is_about_the_reply, names_errors
from mmreview.model.errors import InputError

RECORDS_SEEN = 200
_RECORDS_JUDGED = 40
_DEPTH = 8


class Survey:
    """What a sample of a file's values shows.

    Attributes:
        groups: The records at each route.
        seen: The groups that seem to be reviews.
        found: Those that are no part of another review, the likeliest first.
        unfilled: The values at each route that leads to nothing, or to nothing that can be read.
    """

    def __init__(self, values: Sequence[Record], are_rows: bool = False) -> None:
        self._values = values
        self.groups: dict[Route, Group] = {}
        self.seen: list[Group] = []
        self.unfilled: dict[Route, list[object]] = {}
        is_listed = are_rows or len(values) > 1
        found = self._search(Group((), int(is_listed), (), values), is_listed)
        self.found = sorted(found, key=lambda group: group.rank, reverse=True)
        self.top = self.groups[()]

    def reviews(self) -> list[Group]:
        """The likeliest group, and those beside it that are reviews too."""
        best, others = self.found[0], [group for group in self.found[1:] if not group.is_aside]
        for group in others:
            is_sure = group.is_named or (group.names_text and group.has_stars)
            if is_sure and "text" in group.has and not (group.is_like(best) or group.repeats(best)):
                raise unlike(dotted(best.route), dotted(group.route))
        beside = [one for one in self.seen if one.lists < best.lists and one.route[:-1] == best.route[:-1]]
        beside = [one for one in beside if one.route and one.has == best.has]
        others += [one for one in beside if one.samples.keys() <= best.samples.keys()]
        return [best, *(group for group in dict.fromkeys(others) if group.is_like(best))]

    def rows(self, expected: Collection[str]) -> Group | None:
        """The rows where no reviews are nested. They may be items. None for empty replies or places."""
        if self.has_empty_reviews:
            return None
        cells, is_lone = [cell for value in self._values for cell in value.items()], len(self._values) == 1
        is_review = self.found and (self.top.names_text or "rating" in self.top.has)
        if is_review or any(column_key(key) in expected for key, _ in cells):
            return self.top
        lists = [one for one in self.groups.values() if one.lists and not self.groups[one.route[:-1]].lists]
        if lists := [one for one in lists if {heading(k).kind for k in one.samples} - {None} != {"link"}]:
            return max(lists, key=lambda one: (*one.rank, len(one.samples)))
        filled = [key for key, value in cells if value and not (is_lone and isinstance(value, Mapping))]
        is_empty = len(filled) < max(len(cells), 1) and all(map(is_about_the_reply, filled))
        return None if is_empty and (is_lone or not self.top.has - {"time"}) else self.top

    @property
    def has_empty_reviews(self) -> bool:
        """Whether what are no reviews themselves have a list such as ``reviews``, and nothing in it.

        Raises:
            InputError: None of its cells can be read.
        """
        for route, values in self.unfilled.items() if not self.top.are_reviews else ():
            if any(key and names_reviews(key) for key in route[-2:]):
                if any(map(is_written, values)):
                    raise InputError(f"{damaged(route)}; export it again, as JSON if you can")
                is_average = "rating" in self.top.has and not self.top.has_stars
                if [] in values or (is_average and str(route[-1]).endswith("s")):
                    return True
        return False

    def _search(self, whole: Group, is_listed: bool) -> list[Group]:
        """The reviews among whole records, or else inside them."""
        route, judged, inner = whole.route, whole.records[:_RECORDS_JUDGED], list[Group]()
        for key, values in _by_key(whole.records).items() if len(route) < _DEPTH else ():
            members = [member for value in values for member in each(value) if isinstance(member, Mapping)]
            if any(members) and not _are_words(values):
                is_list = key is None or any(isinstance(value, list) for value in values)
                way = whole.way if key is None else (key,) if is_listed else (*whole.way, key)
                below = Group((*route, key), whole.lists + is_list, way, members[:RECORDS_SEEN])
                inner += self._search(below, is_list)
            elif all(map(_is_nothing, values)):
                self.unfilled[*route, key] = values
        ways = {one.route[len(route)] for one in inner}
        group = self.groups[route] = replace(
            whole, records=[_own(_without(record, ways)) for record in judged]
        )
        held = [one for one in inner if group.gives_way_to(one)]
        listed = [one for one in held if one.lists > group.lists and not _is_only_part(one, group, judged)]
        if listed and (
            listed == held or any(o.is_named or not (o.is_aside or group.is_named) for o in listed)
        ):
            return listed
        # A reply with one review. Where they are listed, each page has nothing but the way to it.
        is_page = len(judged[0]) == 1 and all(len(one.route) > len(route) + 1 for one in held)
        if held and (is_page if is_listed else group.has <= held[0].has | {"time"} or len(judged) > 1):
            return held
        if parts := {one.route[len(route)] for one in held if not one.is_aside}:
            group = self.groups[route] = replace(whole, records=[_without(r, ways - parts) for r in judged])
        is_whole = group.has >= {"text", "rating"} or group.are_reviews
        is_rated = group.names_text and group.has_stars
        is_one = is_rated or (is_whole and heading(group.way[-1:]).owner in (None, "review"))
        found = [group] if (group.may_be_reviews if is_listed or not route else is_one) else []
        self.seen = [one for one in self.seen if one not in held] + found
        return found


def _is_only_part(inner: Group, outer: Group, records: Sequence[Record]) -> bool:
    """Whether each record is one review, signed or dated, with its words in a list as Google Play has it."""
    way = [key for key in inner.route[len(outer.route) :] if key is not None]
    if not (outer.lists and way and {"user", "time"} & outer.has - inner.has) or inner.is_named:
        return False
    places = [(*way, *keys) for keys in inner.places("text", "rating")]
    return all(len(list(values_at(record, keys))) <= 1 for record in records for keys in places)


def _without(record: Record, keys: Collection[str | None]) -> Record:
    return {} if None in keys else {key: cell for key, cell in record.items() if key not in keys}


def _own(record: Record) -> Record:
    """Without its lists of records."""
    cells = {str(key): opened(cell) for key, cell in itertools.islice(record.items(), RECORDS_SEEN)}
    return {
        key: _own(cell) if isinstance(cell, Mapping) else cell
        for key, cell in cells.items()
        if not (isinstance(cell, list) and isinstance(next(each(cell), 0), Mapping))
    }


def _by_key(records: Sequence[Record]) -> dict[str | None, list[object]]:
    """The values under each key. Those of objects that are keyed by id are all under None."""
    if 2 * sum(map(is_keyed, records[:_RECORDS_JUDGED])) > len(records[:_RECORDS_JUDGED]):
        return {None: [value for record in records for value in list(record.values())[:RECORDS_SEEN]]}
    keys = dict.fromkeys(key for record in records for key in record if isinstance(key, str))
    return {
        key: [opened(one[key], key, one) for one in records if key in one]
        for key in itertools.islice(keys, 5 * RECORDS_SEEN)
        if not names_errors(key)
    }


def is_keyed(value: Record) -> bool:
    """Whether an object's keys are ids or names, each with a record or a list of them, all alike."""
    parts = {str(key): part for key, part in itertools.islice(value.items(), 20)}
    firsts = [next(each(part), 0) for part in parts.values() if not _is_nothing(part)]
    if len(records := [one for one in firsts if isinstance(one, dict)]) < max(len(firsts), 1):
        return False
    shared: set[str] = set.intersection(*map(set, records))
    if len(shared) < 2 and not any(map(is_usual, shared)) and not any(map(is_keyed, records)):
        return False
    are_names = len(parts) > 1 and not any(map(str.isidentifier, parts))
    if are_names or all(any(map(str.isdigit, key)) for key in parts):
        return True
    least = 10 if any(isinstance(part, list) for part in parts.values()) else 3  # unlike `recent`, `helpful`
    return len(records) >= least and 2 * sum(map(is_usual, parts)) < len(parts)


def _are_words(values: Sequence[object]) -> bool:
    """Whether they are texts, of which a few happen to be JSON."""
    words = {value for value in values if isinstance(value, str) and not _is_nothing(value)}
    return len(words) > max(1, sum(isinstance(value, list | dict) for value in values))


def _is_nothing(value: object) -> bool:
    return not value if isinstance(value, list | dict) else is_blank(value) or is_written(value)


def dotted(route: Route) -> str:
    return repr(".".join(key for key in route if key is not None)) if any(route) else "the top"


def damaged(route: Route) -> str:
    return f"the list of reviews at {dotted(route)} is cut short or damaged"


def unlike(first: str, second: str) -> InputError:
    return InputError(
        f"it has reviews at {first} and, under other names, at {second}; save each list in a file of its own"
    )
