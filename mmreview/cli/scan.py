"""``mmreview scan``."""

import argparse
from pathlib import Path
from typing import Any

from mmreview.cli.options import (
    add_model_options,
    add_table_options,
    model_options,
    positive_integer,
    progress_bar,
    table_options,
)
from mmreview.model.errors import InputError

_EXAMPLES = Path(__file__).parent.parent / "examples" / "reviews.csv"


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "scan",
        help="score a file of reviews",
        description="Write each row of FILE to OUT with its results added. Run it again to resume.",
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "file",
        metavar="FILE",
        nargs="?",
        help="CSV, TSV, JSON, JSON Lines (or .gz of those), Parquet or xlsx",
    )
    source.add_argument("--examples", action="store_true", help="scan the bundled example reviews")
    parser.add_argument("-o", "--output", metavar="OUT", help="its extension names the format")
    parser.add_argument("--report", metavar="R.html", help="also write a page of the worst rows")
    parser.add_argument(
        "--threshold", type=float, metavar="T", help="flag conflict above this (default: the model's)"
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="count rows, photos and broken files, and estimate the time"
    )
    add_model_options(parser)
    add_table_options(parser)
    running = parser.add_argument_group("long runs")
    running.add_argument(
        "--batch-size", type=positive_integer, default=32, metavar="N", help="rows at a time (default: 32)"
    )
    running.add_argument("--no-cache", action="store_true", help="neither use nor keep cached features")
    running.add_argument(
        "--engine", choices=["local", "ray"], default="local", help="ray uses the cluster at RAY_ADDRESS"
    )
    running.add_argument(
        "--workers",
        type=positive_integer,
        metavar="N",
        help="Ray workers, each with a model (default: one a GPU, else one for every four CPUs)",
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from mmreview.data.tables import read_table
    from mmreview.scan.scanning import scan_file
    from mmreview.scan.survey import survey_file

    if not arguments.output and not arguments.dry_run:
        raise InputError("name the output with -o, as in -o flags.csv")
    table = read_table(_EXAMPLES if arguments.examples else arguments.file, **table_options(arguments))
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
            report=arguments.report,
            batch_size=arguments.batch_size,
            cache=not arguments.no_cache,
            engine=arguments.engine,
            workers=arguments.workers,
            progress=progress,
            **model_options(arguments),
        )
    print(summary)
    if arguments.report:
        print(f"\nReport: {arguments.report}")
