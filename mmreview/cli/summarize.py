"""``mmreview summarize``."""

import argparse

from mmreview.cli.batch_options import open_sources
from mmreview.cli.options import (
    add_items_option,
    add_reliability_options,
    add_table_options,
    open_items,
    progress_bar,
    reliability_options,
)
from mmreview.cli.terminal import notes_once


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "summarize",
        help="say what each item's reviews praise and complain of",
        description="For each item, from its reliable reviews: what is praised and complained of, with "
        "counts, quotations and ids; where reviewers disagree; what is getting better or worse; the best "
        "photos; and its reliable rating, with and without incentivised reviews.",
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("file", metavar="FILE", nargs="?", help="reviews, in any format that audit reads")
    source.add_argument("--examples", action="store_true", help="use the bundled example reviews")
    parser.add_argument(
        "-o", "--output", metavar="OUT", required=True, help="a table, or the page if it ends in .html"
    )
    parser.add_argument("--report", metavar="R.html", help="also write the page")
    add_items_option(parser)
    parser.add_argument("--only", nargs="+", metavar="ITEM", help="summarise these items (default: all)")
    parser.add_argument(
        "--topics", nargs="+", metavar="NAME", help="your own topics (default: found in the export)"
    )
    add_table_options(parser, ("text", "title", "image", "rating", "user", "item", "time"))
    models = add_reliability_options(parser)
    models.add_argument(
        "--model", metavar="M", help="the photo model's folder or Hub id (default: zero-shot)"
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from mmreview.summarize.summarizing import summarize_reviews

    options = reliability_options(arguments) | {
        name: getattr(arguments, name) for name in ("only", "topics", "report", "model")
    }
    with notes_once() as show:
        [table], items = open_sources(arguments, "export.csv"), open_items(arguments)
        with progress_bar("review") as progress:
            found = summarize_reviews(table, arguments.output, items=items, progress=progress, **options)
        show(found)
