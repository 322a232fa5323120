"""Public review exports that work by name: where each keeps the default columns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Export:
    """How one source lays out its reviews."""

    # A default column's name, to the names that it has had in this source.
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Whether the title is read as the text's first sentence, and the text is HTML.
    titled_html: bool = False
    # What turns a photo cell into a file's name.
    photo_suffix: str = ""

    def describes(self, columns: Collection[str]) -> bool:
        """Whether a table has the usual name of each column that this source names in its own way."""
        return all(names[0] in columns or name in columns for name, names in self.aliases.items())


EXPORTS = {
    "amazon": Export(
        {
            "user": ("user_id",),
            "item": ("parent_asin", "asin"),
            "time": ("timestamp", "sort_timestamp"),
            "image": ("images",),
        },
        titled_html=True,
    ),
    "google-local": Export(
        {
            "user": ("user_id",),
            "item": ("gmap_id", "business_id"),
            "text": ("review_text",),
            "image": ("pics",),
        }
    ),
    "yelp-photos": Export(
        {"item": ("business_id",), "text": ("caption",), "image": ("photo_id",)}, photo_suffix=".jpg"
    ),
    "yelp-reviews": Export(
        {"user": ("user_id",), "item": ("business_id",), "rating": ("stars",), "time": ("date",)}
    ),
}
