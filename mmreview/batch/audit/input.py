"""The review that each row of an export holds, and the checks that its columns allow."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import filterfalse, tee

from mmreview.batch.audit.chain import Chain, file_of, own_cells
from mmreview.batch.audit.intake import Incoming
from mmreview.batch.batches import Cells, Item, read_item
from mmreview.batch.noting import ListedPhotos, read_items
from mmreview.checks.catalog import chosen_checks, on_scale
from mmreview.checks.cleaning.learning import learn_stock
from mmreview.checks.cleaning.stock import Stock
from mmreview.checks.interface import WORDS, Check, Review, plain_id
from mmreview.checks.models import Models
from mmreview.checks.policy import NO_POLICY, Policy
from mmreview.checks.stars.scales import Scale, count_ratings, tell_scale
from mmreview.data.cells import ReviewReader
from mmreview.data.columns.fields import INPUT_COLUMNS
from mmreview.data.columns.finder import listed
from mmreview.data.faults import fault_of, whole_rows
from mmreview.data.hints import look_alike, note_doubts, note_look_alike
from mmreview.data.listings import fields_of, key_of
from mmreview.data.notes import Note
from mmreview.data.summary import TableSummary, with_own_notes
from mmreview.data.tables import Source, Table, read_table
from mmreview.model.errors import InputError, OptionError

_WEAKENING = ("user", "item", "time")  # Checks run without them, but know less.

Kinds = Mapping[str, str | None]  # By input column, a modality other than its own, or None to leave it out.


class AuditInput:
    """Reads each row of one or more tables with its listing.

    Args:
        items: A table of listings. A review's own ``item_*`` cells come before it.
        checks: Those that are wanted.
        policy: The one that they were chosen with.

    Attributes:
        table: The first.
        rows: Those of all the tables.
        items: The table of listings, if any.
        checks: Those that the columns allow, in at least one table.
        wording: Of each, by its name.
        skipped: For each of the others, the columns that it needs.
        columns: The fields of a review that the tables themselves have.
        fields: By field of a review, how a problem with its cell may begin.
        scale: That of the ratings, once it is taken.
        stock: What its reviews are cleaned of, once that is taken.
    """

    def __init__(
        self,
        tables: Sequence[Table],
        items: "Source | None" = None,
        checks: Sequence[Check] = (),
        kinds: Kinds | None = None,
        policy: Policy = NO_POLICY,
    ) -> None:
        self.policy, self._wanted = policy, checks
        self.tables, self.table, self.rows = tables, tables[0], Chain(tables)
        self.readers = [_reader_of(table, checks, kinds or {}) for table in tables]
        self.columns = {name for reader in self.readers for name in reader.columns}
        self.items = None if items is None else with_own_notes(read_table(items))
        self._listings: Listings | None = None
        described: dict[str, str] = {}
        if self.items is not None:
            wanted = {item for table in tables for item in _items_in(table)}
            self._listings = Listings(self.items, wanted, kinds)
            described = self._listings.fields
        self._each = each = [
            described | {name: f"{real}: " for name, real in one.columns.items()} for one in self.readers
        ]
        self.fields = {name: tuple(own[name] for own in each if name in own) for one in each for name in one}

        self.checks = [check for check in checks if not all(map(check.lacks, each))]
        self.wording = {check.name: check.wording for check in self.checks}
        self.skipped = {check.name: _needs(check, each[0]) for check in checks if check not in self.checks}
        read = {name for check in self.checks for name in check.reads}
        self._checked = tuple(start for name in read for start in self.fields.get(name, ()))
        every = [*tables, *([] if self.items is None else [self.items])]
        self._listed = [ListedPhotos(table.notes) for table in every] if "item_image" in read else []
        self.scale: Scale | None = None
        self.stock = Stock()

    @classmethod
    def to_audit(
        cls,
        tables: Sequence[Table],
        items: "Source | None",
        names: str | Sequence[str] | None,
        scale: Sequence[float] | None,
        earlier: Scale | None = None,
        policy: Policy = NO_POLICY,
    ) -> "AuditInput":
        """Each table must allow all the checks that are named, and without names at least one."""
        checks = chosen_checks(names, policy)
        source = cls(tables, items, checks, policy=policy)
        for table, columns in zip(tables, source._each, strict=True):
            lacking = [check for check in checks if check.lacks(columns)]
            if lacking and (names is not None or lacking == checks):
                lacks = "; ".join(f"{check.name} needs {_needs(check, columns)}" for check in lacking)
                cause = f"{table.name} can't be checked: {lacks}. Its columns are {listed(table.columns)}"
                wanted = (name for check in lacking for group in check.lacks(columns) for name in group)
                if like := look_alike(table, wanted):
                    raise OptionError(f"{cause}, and {like.cause}", like.advice, "columns", like.value)
                raise OptionError(cause, "; name one with --column, as in --column text=body", "columns")
        source.note_unread()
        source.take_scale(Scale.given(scale), earlier)
        return source

    def note_unread(self) -> None:
        """The columns that were not taken, though they look like what a check lacks or would gain from."""
        for table, columns in zip(self.tables, self._each, strict=True):
            for check in self._wanted:
                for group in check.lacks(columns):
                    note_look_alike(table, group, f"The {check.name} check is skipped")
            for name in _WEAKENING:
                if name != "item" or "item_title" not in columns:
                    note_look_alike(table, [name], f"The checks know no review's {name}")
            note_doubts(table)

    def summaries(self) -> list[TableSummary]:
        """Of the reviews' tables, and then of the items', once the rows have been read."""
        pairs = zip(self.tables, self.readers, strict=True)
        found = [TableSummary.of(table, reader.columns) for table, reader in pairs]
        if self.items is not None and self._listings is not None:
            found.append(TableSummary.of(self.items, self._listings.columns))
        return found

    def take_scale(self, given: Scale | None, earlier: Scale | None = None, *, needed: bool = False) -> None:
        """``earlier`` is the store's. A doubt is worth stopping for only if the scale is needed."""
        files = {
            table.name: count_ratings(map(reader.columns["rating"].read, filterfalse(fault_of, table)))
            for table, reader in zip(self.tables, self.readers, strict=True)
            if "rating" in reader.columns
        }
        try:
            self.scale = (given or tell_scale(files, earlier)) if any(files.values()) else None
        except OptionError:
            if needed or any(("rating",) in check.needs for check in self.checks):
                raise
        self.checks = on_scale(self.checks, self.scale)

    def take_stock(self, known: Stock, models: Models, *, remember: bool) -> None:
        """Learn it from the rows, and ``remember`` the ``known``. No model is loaded that no check uses."""
        reviews = ((review_of(self(row).review), file_of(row)) for row in self.rows)
        learnt = learn_stock(
            reviews, known, models if any("text" in one.uses for one in self.checks) else None
        )
        self.stock = learnt | known if remember else learnt

    def review(self, item: Item) -> Review:
        """As checks read it."""
        return self.stock.clean(review_of(item.review))

    def __iter__(self) -> Iterator[Item]:
        return map(self, self.rows)

    def incoming(self) -> Iterator[Incoming]:
        """As they were written. A row with a fault is known by all its cells, and so is no other review."""
        for file, table in enumerate(self.tables):
            rows, again = tee(self.rows.of_file(file))
            for row, item in zip(rows, read_items(again, self, table.notes), strict=True):
                if item.fault:
                    yield Incoming(Review(ascii([*own_cells(row).values()])), ["text"], item.problems, file)
                else:
                    yield Incoming(review_of(item.review), self.readers[file].columns, item.problems, file)

    def __call__(self, row: Mapping[str, object]) -> Item:
        file, cells = file_of(row), own_cells(row)
        item = self._usable(read_item(self.readers[file], cells), file)
        for problem in item.problems if self.checks and not item.fault else ():
            if not problem.startswith(self._checked):
                _note_empty(self.tables[file], self.readers[file], cells, problem)
        if self._listings and (listing := self._listings.get(item.review.get("item"))):
            listing = listing if "item_image" in item.photos else self._usable(listing, -1)
            problems = item.problems + listing.problems
            item = Item(listing.review | item.review, problems, listing.photos | item.photos)
        return item

    def _usable(self, item: Item, table: int) -> Item:
        return self._listed[table](item) if self._listed else item


def _note_empty(table: Table, reader: ReviewReader, row: Mapping[str, object], problem: str) -> None:
    """Of the first cell in each column that can't be used, and that no check reads."""
    name, column = next(one for one in reader.columns.items() if problem.startswith(f"{one[1]}: "))
    error = InputError(problem.removeprefix(f"{column}: "))
    if name == "time":
        try:
            table.times()(column.read(row))
        except InputError as advising:  # It may name the option that puts it right.
            error = advising
    lead = f"Cells of {str(column)!r} that can't be read cost no check, and are taken as empty. The first:"
    table.notes.add(Note.of(error, lead), kind=(_note_empty, name))


def review_of(fields: Cells) -> Review:
    """Without ids, listings are told apart by their titles. Of ready vectors, the text's comes first."""
    photos: Cells = {name: tuple(fields[name]) for name in ("image", "item_image") if name in fields}
    given: Cells = {"item": fields.get("item_title")} | fields | photos
    for name in WORDS:
        if not isinstance(given.get(name, ""), str):
            given["features"] = given.pop(name)
    return Review(**given)


def _needs(check: Check, columns: Collection[str]) -> str:
    choices = [
        " or ".join(filter(None, [", ".join(group[:-1]), group[-1]])) for group in check.lacks(columns)
    ]
    return " and ".join(f"a column {choice}" for choice in choices)


def _items_in(table: Table) -> set[str | None]:
    reader = ReviewReader(table, {"item": "id"})
    return {reader.lenient(row)[0].get("item") for row in table}


def _reader_of(table: Table, checks: Sequence[Check], kinds: Kinds) -> ReviewReader:
    if strays := sorted(table.renames.keys() - INPUT_COLUMNS.keys()):
        raise InputError(f"an audit reads no column {strays[0]!r}; it reads {', '.join(INPUT_COLUMNS)}")
    # A column that is in doubt is worth stopping for only if a check reads it.
    used = {name for check in checks for name in (*check.reads, *sum(check.needs, ()))}
    views = {
        name: kind
        for name, kind in {**INPUT_COLUMNS, **kinds}.items()
        if kind and (table.find(name) if name in used else name in table.found)
    }
    if "time" in views:
        try:
            table.times()
        except InputError as error:  # Times only add to a finding, so they are not worth stopping for.
            reason = Note.of(error, "The times are left out.")
            table.notes.add(replace(reason, cause=reason.cause.replace(f"{table.name}, column", "In column")))
            del views["time"]
    return ReviewReader(table, views)


class Listings:
    """The rows of a table of items, or those that have one of the ``wanted`` ids."""

    def __init__(
        self, items: Table, wanted: Collection[str | None] | None = None, kinds: Kinds | None = None
    ) -> None:
        items = items.holders()
        key, found = key_of(items), fields_of(items)
        fields = {name: field for field, name in found.items() if field not in (kinds or {})}
        reader = ReviewReader(items, {name: INPUT_COLUMNS[field] for name, field in fields.items()})
        self.fields = {field: f"{reader.columns[name]}: " for name, field in fields.items()}
        self.columns = {field: items.column(name) for name, field in ({key: "item"} | fields).items()}

        ids = ReviewReader(items, {key: "id"})
        reviewed = {name for name in wanted or () if name}
        plain = set(map(plain_id, reviewed))
        self._by_id: dict[str, Item] = {}
        for _, row in whole_rows(items, items.notes):
            name = ids.lenient(row)[0].get(key)
            if name and name not in self._by_id and (wanted is None or plain_id(name) in plain):
                item = read_item(reader, row, found.get("item_image", ""))
                self._by_id[name] = Item(
                    {fields[view]: value for view, value in item.review.items()},
                    item.problems,
                    {fields[view]: photos for view, photos in item.photos.items()},
                )
        for name, item in list(self._by_id.items()):
            self._by_id.setdefault(plain_id(name), item)
        if missing := {name for name in reviewed if not self.get(name)}:
            cause = f"It lacks {len(missing):,} of the {len(reviewed):,} items, such as {min(missing)[:60]!r}"
            items.notes.add(Note(cause))

    def get(self, name: str | None) -> Item | None:
        """The one with this id, or else with another spelling of it."""
        return self._by_id.get(name) or self._by_id.get(plain_id(name)) if name else None
