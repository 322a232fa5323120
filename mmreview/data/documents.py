"""Read JSON: a run of values as in JSON Lines, a list of them, or one object that holds the reviews."""

import decimal
import itertools
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, TextIO

import ijson

from mmreview.data.columns.fields import Record
from mmreview.data.columns.headings import column_key, heading, is_usual
from mmreview.data.columns.literals import opened
from mmreview.data.columns.nesting import NO_REVIEWS, Found, Nesting, check_are_single
from mmreview.data.columns.routes import RECORDS_SEEN, Survey, dotted, is_keyed, unlike
from mmreview.data.grids import row_too_long
from mmreview.data.notes import Note, Notes
from mmreview.data.replies import error_in, is_about_the_reply, may_explain, page_words, stated_error
from mmreview.model.errors import InputError

MAX_DEPTH = 100
_CHUNK_CHARACTERS = 1 << 16
_STREAMED_CHARACTERS = 1 << 20  # An object that is longer is not held whole, if that can be helped.
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_BRACKET = re.compile(r'\[(?!\s*\[\s*")|]')  # A grid is decoded whole.
_STARTS, _ENDS = ("start_map", "start_array"), ("end_map", "end_array")

Event = tuple[str, object]


class JsonFile:
    """A file's reviews. No more than ``limit`` characters of it are held at a time."""

    def __init__(
        self, opened: Callable[[], TextIO], expected: Collection[str], limit: int, notes: Notes
    ) -> None:
        self._opened, self._expected, self._limit, self._notes = opened, expected, limit, notes
        self._nesting: Nesting | None = None  # None for a table of columns, or a grid
        self._outline = self._large_object()
        if self._outline and not _holds_columns(self._outline, expected):
            self._nesting = self._surveyed([(self._outline, 1)])
        if self._nesting and self._nesting.best.lists:
            return
        self._outline, self._nesting, values = {}, None, self._values()
        start = _next_values(values)
        if not start or (len(start) == 1 and _holds_columns(start[0][0], expected)):
            check_are_single(self, expected)
            return
        while (nesting := self._surveyed(start)) is None:
            if not (start := _next_values(values)):
                raise InputError(NO_REVIEWS)
        self._nesting = nesting

    def __iter__(self) -> Iterator[Record]:
        if self._nesting is None:
            return (row for value, _, _ in self._values() for row in _column_records(value, self._expected))
        nesting = self._nesting
        return nesting.once_each(
            [self._streamed(nesting)] if self._outline else self._pages(nesting), "objects"
        )

    def _surveyed(self, start: Sequence[tuple[Record, int]]) -> Nesting | None:
        """Where these values keep their reviews, or None if they have none."""
        values = [value for value, _ in start]
        errors = [(line, error) for value, line in start if (error := self._error(value))]
        survey = Survey([value for value in values if not self._error(value)] or values)
        if any(group.route for group in survey.found):
            return Nesting(survey, survey.reviews(), self._notes)
        rows = survey.rows(self._expected)
        are_messages = len({error for _, error in errors}) > 1 and not all(map(stated_error, values))
        if errors and (rows is None or (len(errors) == len(values) and not are_messages)):
            raise _an_error(*errors[0])
        check_are_single(values if rows in (None, survey.top) else [], self._expected)
        return Nesting(survey, [rows], self._notes) if rows else None

    def _error(self, value: Record) -> str | None:
        """The words of an API's error. A row that has a column for errors is none."""
        if not (error := error_in(value)):
            return None
        keys = [key for key in value if not is_about_the_reply(key)]
        is_asked = any(column_key(key) in self._expected for key in ["message"] * ("message" in value) + keys)
        kinds = {heading((key,)).kind for key in keys if isinstance(value[key], str) and not may_explain(key)}
        is_review = "text" in kinds or any(heading((key,)).kind == "rating" for key in keys)
        return None if is_asked or is_review or sum(map(is_usual, keys)) > 1 else error

    def _pages(self, nesting: Nesting) -> Iterator[list[Found]]:
        """The reviews of each value. One without the usual keys may be an error, or have others."""
        route, surveyed = nesting.best.route, set[frozenset[str]]()
        usual, may_be_places = set(route[:1]) or nesting.marks, not (route or nesting.best.names_text)
        for value, line, _ in self._values():
            found: list[Found] = nesting.found_in(value) if route else [((), value)]
            if not (found if route else usual <= value.keys()) and (error := self._error(value)):
                raise _an_error(line, error)
            if (may_be_places or usual.isdisjoint(value)) and frozenset(value) not in surveyed:
                surveyed.add(frozenset(value))
                for other in Survey([value], are_rows=True).found[:1] if not (route and found) else ():
                    if other.route != route and other.are_reviews and (route or other.lists > 1):
                        raise unlike(dotted(route), f"{dotted(other.route)} in line {line}")
            if route and (error := stated_error({"errors": value.get("errors") or value.get("Errors")})):
                self._notes.add(Note(f"A reply may lack reviews, as it says {error}"), kind="reply")
            yield found

    def _values(self) -> Iterator[tuple[Record, int, int]]:
        """Each top-level value, or item of a top-level list, with its line and its length.

        Python's own decoder reads these, since it takes the NaN and the raw control characters that
        scrapers write, and knows the line of a fault.
        """
        decoder = json.JSONDecoder(strict=False)
        text, position, line, lists, kind = "", 0, 1, 0, None
        with self._opened() as file:
            while True:
                start = _BETWEEN_VALUES.match(text, position).end()  # type: ignore[union-attr]
                line += text.count("\n", position, start)
                position = start
                if _BRACKET.match(text, position) and (lists or text[position] == "["):
                    position, lists = position + 1, lists + (1 if text[position] == "[" else -1)
                    if lists > MAX_DEPTH:
                        raise _too_deep(line)
                    continue
                try:
                    value, end = decoder.raw_decode(text, position)
                except RecursionError:
                    raise _too_deep(line) from None
                except json.JSONDecodeError as error:
                    held = len(text) - position
                    may_be_cut = error.pos > len(text) - 16 or error.msg.startswith("Unterminated")
                    if may_be_cut and held > self._limit:
                        raise row_too_long(line, self._limit) from None
                    wanted = min(max(_CHUNK_CHARACTERS, held), self._limit + 1 - held)
                    if may_be_cut and (more := file.read(wanted)):
                        text, position = text[position:] + more, 0
                        continue
                    if not held and not lists:
                        return
                    if line == 1 and "\0" in text[:2]:
                        raise UnicodeError("UTF-16 without its byte-order mark") from None
                    if words := page_words(text[position:]):
                        raise InputError(
                            f"line {line} starts a web page, not JSON: {words}; download the reviews again"
                        ) from None
                    line += text[position : error.pos].rstrip().count("\n")
                    cause = error.msg if error.pos > position else f"it starts {_start(text, position)}"
                    cause = cause if held else "the file ends too early"
                    raise InputError(f"line {line} is not valid JSON ({cause}); fix or remove it") from error
                value = {"rows": value} if not lists and _grid({"rows": value}, self._expected) else value
                kind = kind or type(value)
                if isinstance(value, str) and kind is str and lists == 1:
                    value = {"text": value}
                elif not isinstance(value, dict) or kind is not dict:
                    raise InputError(
                        f"line {line} is not a record, but starts {_start(text, position)}; "
                        'each is an object such as {"text": ...}'
                    )
                if text.count("[", position, end) + text.count("{", position, end) > MAX_DEPTH:
                    _check_depth(value, line)
                yield value, line, end - position
                line += text.count("\n", position, end)
                position = end

    def _large_object(self) -> Record:
        """If the file is one long object of strict JSON, that object with its lists cut short."""
        with self._opened() as file:
            start = file.read(_STREAMED_CHARACTERS)
        if len(start) < _STREAMED_CHARACTERS or not start.lstrip().startswith("{"):
            return {}
        with self._opened() as file:
            feed = _Feed(file, self._limit)
            try:
                events = ijson.basic_parse(feed)
                outline = _with_floats(_outline(next(events), events, 0, feed.release))
                return outline if isinstance(outline, dict) and next(events, None) is None else {}
            except (ijson.JSONError, UnicodeError, ArithmeticError):
                return {}  # `_values` reads what only Python accepts, and says where any other fault is.

    def _streamed(self, nesting: Nesting) -> Iterator[Found]:
        """The reviews of a large object, with one member of the first list on the way in memory at a time."""
        passes = defaultdict(list)
        for route in nesting.routes:
            holder, step = self._outline, 0
            while step < len(route) and isinstance(holder, dict) and (key := route[step]) is not None:
                holder, step = holder[key], step + 1
            is_by_id = isinstance(holder, dict) and step < len(route)
            passes[route[:step], is_by_id].append(route)
        for (way, is_by_id), routes in passes.items():
            holder, listing, prefix = self._outline, dict[str, object](), ".".join(map(str, way))
            for step, key in enumerate(way, start=1):
                holder, listing = holder[str(key)], {**listing, **nesting.listing(holder, way[:step])}
            with self._opened() as file:
                feed = _Feed(file, self._limit)
                if is_by_id:
                    members = ijson.kvitems(feed, prefix)
                else:
                    path = f"{prefix}.item" if isinstance(holder, list) else prefix
                    members = zip(itertools.repeat(None), ijson.items(feed, path))
                for name, member in members:
                    feed.release()
                    member = _with_floats(member)
                    if isinstance(member, str) or (isinstance(member, list) and isinstance(holder, list)):
                        member = opened([member] if isinstance(holder, list) else member, str(way[-1]))
                    for route in routes:
                        reviews = nesting.follow(member, route, len(way) + is_by_id, listing, name)
                        yield from zip(itertools.repeat(route), reviews)


class _Feed:
    """A text file as the bytes that ijson reads, refused once it has read ``limit`` without a `release`."""

    # yajl would put ? for half an emoji, or join it to the next escape.
    _HALF_EMOJI = re.compile(r"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)")

    def __init__(self, file: TextIO, limit: int) -> None:
        self._file, self._limit, self._held, self._line = file, limit, 0, 1

    def read(self, size: int) -> bytes:
        text = self._file.read(max(size, self._held) if size else 0)
        while "\\" in text[-12:] and len(text) <= self._limit and (more := self._file.read(12)):
            text += more  # So that no escape is cut in two.
        self._held += len(text)
        if self._held > self._limit:
            raise row_too_long(self._line, self._limit)
        self._line += text.count("\n")
        return self._HALF_EMOJI.sub(lambda escape: "" if escape[1] else escape[0], text).encode()

    def release(self) -> None:
        self._held = 0


def _outline(event: Event, events: Iterator[Event], depth: int, release: Callable[[], None]) -> object:
    """The value that starts with ``event``, cut to a few members. Each of a list's counts as one row."""
    kind, value = event
    if kind not in _STARTS:
        return value[:2000] if isinstance(value, str) else value
    if depth >= MAX_DEPTH:
        raise _too_deep()
    parts, is_list = {}, kind == "start_array"
    for position, inner in enumerate(itertools.takewhile(lambda event: event[0] not in _ENDS, events)):
        key, inner = (position, inner) if is_list else (inner[1], next(events))
        if position < (20 if is_list else RECORDS_SEEN):
            parts[key] = _outline(inner, events, depth + 1, (lambda: None) if is_list else release)
        elif inner[0] in _STARTS:
            _skip(events, depth + 1)
        release()
    return list(parts.values()) if is_list else parts


def _skip(events: Iterator[Event], depth: int) -> None:
    """Pass over the rest of a list or object that starts at ``depth``."""
    level = depth + 1
    for kind, _ in events:
        if kind in _STARTS and (level := level + 1) > MAX_DEPTH:
            raise _too_deep()
        if kind in _ENDS and (level := level - 1) == depth:
            return


def _with_floats(value: object) -> object:
    """ijson's option for floats would refuse a 21-digit id, so its decimals are converted here."""
    if isinstance(value, dict):
        return {key: _with_floats(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_with_floats(part) for part in value]
    return float(value) if isinstance(value, decimal.Decimal) else value


def _next_values(values: Iterable[tuple[Record, int, int]]) -> list[tuple[Record, int]]:
    start, room = [], _STREAMED_CHARACTERS
    for value, line, length in itertools.islice(values, RECORDS_SEEN):
        start.append((value, line))
        if (room := room - length) < 0 and start[1:]:
            break
    return start


def _grid(whole: Record, expected: Collection[str]) -> list[list[Any]]:
    """The headings and then the rows, if an object lists each row as a list of its cells."""
    names = [whole[key] for key in ("columns", "headers", "fields") if key in whole][:1]
    rows = next((whole[key] for key in ("data", "rows", "values") if isinstance(whole.get(key), list)), None)
    grid = [] if rows is None else [*names, *rows]
    if not grid or not all(isinstance(row, list) and len(row) <= len(grid[0]) for row in grid):
        return []
    first = [str(name.get("name") if isinstance(name, dict) else name) for name in grid[0]]
    is_headed = names or (first == grid[0] and _names_known(first, expected))
    return [first, *grid[1:]] if is_headed and len(set(first)) == len(first) else []


def _holds_columns(whole: Record, expected: Collection[str]) -> bool:
    """Whether this is a table as pandas or a spreadsheet writes it: an object of columns, or a grid."""
    if _grid(whole, expected):
        return True
    parts = list(whole.values())
    if len(parts) > 1 and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        plain = [name for name in whole if not any(isinstance(cell, dict) for cell in whole[name])]
        return bool(parts[0]) and _names_known(plain, expected)
    if not parts or not all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts):
        return False
    labels = list(parts[0])[:RECORDS_SEEN]
    if not labels or _names_known(labels, expected) or all(map(is_keyed, parts)):
        return False
    return _names_known(whole, expected) or all(map(str.isdigit, labels))


def _column_records(whole: Record, expected: Collection[str]) -> Iterator[Record]:
    """The rows of an object that `_holds_columns`."""
    if grid := _grid(whole, expected):
        return (dict(zip(grid[0], row, strict=False)) for row in grid[1:])
    first = next(iter(whole.values()))
    labels = first if isinstance(first, dict) else range(len(first))
    return ({name: cells[label] for name, cells in whole.items()} for label in labels)


def _names_known(names: Iterable[str], expected: Collection[str]) -> bool:
    return any(is_usual(name) or column_key(name) in expected for name in names)


def _check_depth(value: object, line: int) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        parts = (part for held in level for part in (held.values() if isinstance(held, dict) else held))  # type: ignore[attr-defined]
        if not (level := [part for part in parts if isinstance(part, dict | list)]):
            return
    raise _too_deep(line)


def _too_deep(line: int | None = None) -> InputError:
    where = f"line {line}" if line else "it"
    return InputError(f"{where} is nested deeper than the limit of {MAX_DEPTH} levels; it may be damaged")


def _start(text: str, position: int) -> str:
    return repr(text[position : position + 60].splitlines()[0]) if text[position:] else ""


def _an_error(line: int, words: object) -> InputError:
    return InputError(f"line {line} holds an error in place of reviews: {words}; download them again")
