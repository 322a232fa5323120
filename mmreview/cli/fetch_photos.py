"""``mmreview fetch-photos``."""

import argparse
import shlex
from typing import Any

from mmreview.cli.options import add_table_options, positive_integer, progress_bar, table_options

_LIMITS = ("concurrency", "timeout", "max_bytes", "retries")


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "fetch-photos",
        help="download the photos that a file names by URL",
        description="Download FILE's photos into fetched-photos/ beside OUT, and write OUT with their paths. "
        "Run it again to resume.",
    )
    parser.add_argument("file", metavar="FILE", help="a table of reviews")
    parser.add_argument("-o", "--output", metavar="OUT", required=True, help="its extension names the format")
    parser.add_argument("--concurrency", type=positive_integer, metavar="N", help="at one time (default: 8)")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="for one request (default: 30)")
    parser.add_argument("--max-bytes", type=positive_integer, metavar="N", help="a photo (default: 100 MB)")
    parser.add_argument("--retries", type=int, metavar="N", help="after a fault that may pass (default: 3)")
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="HOST",
        help="fetch from this host even if its address is private; may be repeated",
    )
    parser.add_argument("--allow-private", action="store_true", help="fetch from any private address")
    add_table_options(parser, columns=["image"])
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from mmreview.data.fetching import fetch_photos
    from mmreview.data.tables import read_table

    table = read_table(arguments.file, **table_options(arguments))
    limits = {name: value for name in _LIMITS if (value := getattr(arguments, name)) is not None}
    with progress_bar("row") as progress:
        summary = fetch_photos(
            table,
            arguments.output,
            allow_private=arguments.allow_private,
            allow_hosts=arguments.allow_host,
            progress=progress,
            **limits,
        )
    # The output is UTF-8 and its paths start from its own folder, so the other options must be dropped.
    options = ["--format", arguments.format] if arguments.format else []
    options += [word for pair in table.renames.items() for word in ("--column", "=".join(pair))]
    print(summary)
    print("Next:", shlex.join(["mmreview", "scan", arguments.output, *options, "-o", "flags.csv"]))
