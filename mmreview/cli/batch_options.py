"""The options that ``scan`` and ``audit`` share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmreview.cli.options import add_cache_option, positive_integer, table_options
from mmreview.model.errors import InputError

if TYPE_CHECKING:
    from mmreview.data.tables import Table

_EXAMPLES = Path(__file__).parent.parent / "examples"


def add_file_options(parser: argparse.ArgumentParser, *, several: bool = False) -> None:
    """Add the input, the output, ``--report`` and ``--dry-run``."""
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "file",
        metavar="FILE",
        nargs="*" if several else "?",
        default=[] if several else None,
        help="CSV, TSV, JSON, JSON Lines (or .gz of those), Parquet or xlsx" + "; oldest first" * several,
    )
    source.add_argument("--examples", action="store_true", help="use the bundled example reviews")
    parser.add_argument("-o", "--output", metavar="OUT", help="its extension names the format")
    parser.add_argument("--report", metavar="R.html", help="also write a page of the worst rows")
    parser.add_argument(
        "--dry-run", action="store_true", help="count rows, photos and broken files, and estimate the time"
    )


def open_sources(arguments: argparse.Namespace, examples: str) -> "list[Table]":
    """The input. ``examples`` is the name of the bundled file."""
    from mmreview.data.tables import read_table

    if not arguments.output and not arguments.dry_run:
        raise InputError("name the output with -o, as in -o flags.csv")
    given = arguments.file if isinstance(arguments.file, list) else [arguments.file]
    files = [_EXAMPLES / examples] if arguments.examples else given
    return [read_table(file, **table_options(arguments)) for file in files]


def add_running_options(parser: argparse.ArgumentParser) -> None:
    running = parser.add_argument_group("long runs")
    running.add_argument(
        "--batch-size", type=positive_integer, default=32, metavar="N", help="rows at a time (default: 32)"
    )
    add_cache_option(running)
    running.add_argument(
        "--engine", choices=["local", "ray"], default="local", help="ray uses the cluster at RAY_ADDRESS"
    )
    running.add_argument(
        "--workers",
        type=positive_integer,
        metavar="N",
        help="Ray workers, each with a model (default: one a GPU, else one for every four CPUs)",
    )


def running_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments for a run that is not dry."""
    options = {name: getattr(arguments, name) for name in ("report", "batch_size", "engine", "workers")}
    return options | {"cache": not arguments.no_cache}
