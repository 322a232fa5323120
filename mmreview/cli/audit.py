"""``mmreview audit``."""

import argparse

from mmreview.cli.batch_options import add_file_options, add_running_options, open_sources, running_options
from mmreview.cli.options import (
    add_check_options,
    add_items_option,
    add_table_options,
    check_options,
    open_items,
    positive_integer,
    progress_bar,
)
from mmreview.cli.terminal import notes_once


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "audit",
        help="find every conflict in an export",
        description="Run every check that FILE's columns allow, and write each row to OUT with its results "
        "added. Run it again to resume.",
    )
    add_file_options(parser, several=True)
    parser.add_argument(
        "--store",
        metavar="S",
        help="a SQLite file or postgresql:// URL that remembers every export, and compares this one with "
        "them (default: OUT.store, which keeps only findings and decisions)",
    )
    add_items_option(parser)
    parser.add_argument(
        "--sample",
        type=positive_integer,
        metavar="N",
        help="mark N random unflagged new rows in a column `sample`, to see what is missed",
    )
    add_check_options(parser)
    add_table_options(parser, ("text", "title", "image", "rating", "user", "item", "time"))
    add_running_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from mmreview.batch.audit.auditing import audit, survey_audit

    with notes_once() as show:
        tables, options = open_sources(arguments, "export.csv"), check_options(arguments)
        options["items"] = open_items(arguments)
        with progress_bar("row") as progress:
            found: object
            if arguments.dry_run:
                found = "\n\n".join(str(survey_audit(one, progress=progress, **options)) for one in tables)
            else:
                options |= running_options(arguments)
                options |= {name: getattr(arguments, name) for name in ("profile", "store", "sample")}
                found = audit(tables, arguments.output, progress=progress, **options)
        show(found)
    if arguments.report and not arguments.dry_run:
        print(f"\nReport: {arguments.report}")
