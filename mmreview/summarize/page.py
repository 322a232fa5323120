"""The summaries as one HTML file that needs nothing else."""

from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path

from mmreview import __version__
from mmreview.batch.pages import STYLE, templates, thumbnail
from mmreview.data.replacing import replacing
from mmreview.summarize.items import NO_WORDS
from mmreview.summarize.spool import Spool
from mmreview.summarize.summaries import Summaries

MAX_BYTES = 30_000_000  # past which reviews are listed by their ids alone
_ITEMS_SHOWN = 300
_COMPLAINTS_SHOWN = 6
_TOPICS_COMPARED = 7


def write_page(
    summaries: Summaries, path: Path, source: str, listed: Mapping[str, Sequence[object]], spool: Spool
) -> None:
    """``listed`` has each listing's own photos. The items with the most reviews come first."""
    shown = sorted(summaries.items.values(), key=lambda one: -one.reviews)[:_ITEMS_SHOWN]
    style = (resources.files(__package__) / "templates" / "summaries.css").read_text(encoding="utf-8")
    template = templates(__package__).get_template("summaries.html")
    values = {
        "summaries": summaries,
        "shown": shown,
        "anchors": {one.item: f"item-{number}" for number, one in enumerate(shown, 1)},
        "pictures": {
            one.item: thumbnail(spool.photo(held)) for one in shown for held in listed[one.item][:1]
        },
        "commonest": summaries.commonest_complaints(_COMPLAINTS_SHOWN),
        "compared": list(summaries.topics)[:_TOPICS_COMPARED],
        "no_words": NO_WORDS,
        "source": source,
        "style": STYLE + style,
        "version": __version__,
    }
    with replacing(path) as file:
        for sentence_of in (spool.best, None):
            file.truncate(file.seek(0))
            size = 0
            for part in template.generate(values, sentence_of=sentence_of):
                if (size := size + file.write(part.encode(errors="replace"))) > MAX_BYTES and sentence_of:
                    break
            else:
                return
