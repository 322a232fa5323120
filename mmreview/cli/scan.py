"""``mmreview scan``."""

import argparse

from mmreview.cli.batch_options import add_file_options, add_running_options, open_sources, running_options
from mmreview.cli.options import add_model_options, add_table_options, model_options, progress_bar
from mmreview.cli.terminal import notes_once


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "scan",
        help="score a file of reviews with one model",
        description="Write each row of FILE to OUT with its results added. Run it again to resume.",
    )
    add_file_options(parser)
    parser.add_argument(
        "--threshold", type=float, metavar="T", help="flag conflict above this (default: the model's)"
    )
    add_model_options(parser)
    add_table_options(parser)
    add_running_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from mmreview.batch.scan.scanning import scan_file, survey_file

    with notes_once() as show:
        [table], options = open_sources(arguments, "reviews.csv"), model_options(arguments)
        with progress_bar("row") as progress:
            found: object
            if arguments.dry_run:
                found = survey_file(table, progress=progress, **options)
            else:
                options |= running_options(arguments) | {"threshold": arguments.threshold}
                found = scan_file(table, arguments.output, progress=progress, **options)
        show(found)
    if arguments.report and not arguments.dry_run:
        print(f"\nReport: {arguments.report}")
