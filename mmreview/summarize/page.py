"""The summaries as one HTML file that needs nothing else."""

from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path

from mmreview import __version__
from mmreview.batch.pages import STYLE, quote, templates, thumbnail
from mmreview.batch.summary import plural
from mmreview.data.replacing import replacing
from mmreview.summarize.summaries import Summaries

# With the cuts in the template, these keep the page under 30 MB.
ITEMS_SHOWN = 300
_COMPLAINTS_SHOWN = 6


def write_page(summaries: Summaries, path: Path, source: str, listed: Mapping[str, Sequence[object]]) -> None:
    """``listed`` has each listing's own photos. The items with the most reviews come first."""
    shown = sorted(summaries.items.values(), key=lambda one: -one.reviews)[:ITEMS_SHOWN]
    environment = templates(__package__)
    environment.filters["plural"] = plural
    html = environment.get_template("summaries.html").render(
        summaries=summaries,
        shown=shown,
        anchors={one.item: f"item-{number}" for number, one in enumerate(shown, 1)},
        pictures={one.item: thumbnail(photo) for one in shown for photo in listed[one.item][:1]},
        commonest=summaries.commonest_complaints(_COMPLAINTS_SHOWN) if len(shown) > 1 else [],
        in_sentence=quote,
        source=source,
        style=STYLE
        + (resources.files(__package__) / "templates" / "summaries.css").read_text(encoding="utf-8"),
        version=__version__,
    )
    with replacing(path) as file:
        file.write(html.encode(errors="replace"))
