"""``mmreview scan``."""

import argparse

from mmreview.cli.batch_options import add_file_options, add_running_options, open_sources, running_options
from mmreview.cli.options import add_model_options, add_table_options, model_options, progress_bar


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

    [table] = open_sources(arguments, "reviews.csv")
    if arguments.dry_run:
        with progress_bar("row") as progress:
            survey = survey_file(table, progress=progress, **model_options(arguments))
        print(survey)
        return
    with progress_bar("row") as progress:
        summary = scan_file(
            table,
            arguments.output,
            threshold=arguments.threshold,
            progress=progress,
            **model_options(arguments),
            **running_options(arguments),
        )
    print(summary)
    if arguments.report:
        print(f"\nReport: {arguments.report}")
