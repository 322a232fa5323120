"""The columns of a table of items, where a plain name such as `title` means the item's."""

from mmreview.data.columns.finder import listed
from mmreview.data.tables import Table
from mmreview.model.errors import InputError

_NAMES = {
    "item_title": ("item_title", "title", "name"),
    "item_image": ("item_image", "image"),
    "item_category": ("item_category", "category"),
}


def key_of(items: Table) -> str:
    """The name under which the table finds its items' ids. A title stands in only where there are none."""
    item, has_id = items.find("item"), items.find("id") is not None
    if item is None and not has_id:
        raise InputError(f"{items.name} has no column 'item'; its columns are {listed(items.columns)}")
    is_title = "item" not in items.renames and item == items.find("item_title")
    return "id" if has_id and (item is None or is_title) else "item"


def fields_of(items: Table) -> dict[str, str]:
    """For each field of a listing that the table has, the name under which it finds that."""
    found = {
        field: name for field, names in _NAMES.items() if (name := next(filter(items.find, names), None))
    }
    if not found:
        raise InputError(
            f"{items.name} needs a column {', '.join(_NAMES)}; its columns are {listed(items.columns)}"
        )
    return found
