"""Which of a model's views a table has. One may be missing, but a wrong column name is an error."""

import difflib
import re
from collections.abc import Collection, Mapping

from mmreview.data.columns.headings import column_key
from mmreview.data.exports import EXPORTS
from mmreview.data.hints import note_look_alike
from mmreview.data.notes import column_option
from mmreview.data.tables import Table

_AFFIXES = re.compile(r"^review_|_(url|path|file)s?$")


def announce_absent_views(table: Table, views: Collection[str], context: Collection[str] = ()) -> None:
    for name in absent_views(table, views, context):
        loss = f"It has no column {name!r}, so that view is left out"
        note_look_alike(table, [name], loss, otherwise=f"; to use it, add {column_option(name, 'COLUMN')}")


def absent_views(table: Table, views: Collection[str], context: Collection[str] = ()) -> list[str]:
    """The views without a column. Each is an error if too few are left to compare, or it seems misspelt.

    ``context`` names optional columns that the model reads too. A title or a listing can stand in for a text.
    """
    found = {name: table.find(name) for name in views}
    absent = [name for name in views if found[name] is None]
    used = {*found.values(), *table.found.values()} if absent else set()
    unused = [column for column in table.columns if column not in used]
    left = len(views) - len(absent) + (absent == ["text"] and any(map(table.find, context)))
    for name in absent:
        misspelt = next((column for column in unused if _seems_to_be(column, name)), None)
        if left < 2 or (misspelt and name not in table.renames):
            raise table.lacks(name, misspelt)
    return absent


def present_views(table: Table, modalities: Mapping[str, str], context: Mapping[str, str]) -> dict[str, str]:
    """The views and the context to read from a table, each with its modality."""
    absent = [*absent_views(table, modalities, context), *(name for name in context if not table.find(name))]
    return {name: modality for name, modality in {**modalities, **context}.items() if name not in absent}


def _seems_to_be(column: str, view: str) -> bool:
    """Whether a column is the view with a slip or an affix, or as a public export names it."""
    aliases = [alias for export in EXPORTS.values() for alias in export.aliases.get(view, ())]
    key = column_key(column)
    stem, wanted = (_AFFIXES.sub("", name).replace("photo", "image") for name in (key, column_key(view)))
    return key in aliases or difflib.SequenceMatcher(None, stem, wanted).ratio() >= 0.8
