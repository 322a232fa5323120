"""``mmreview fetch-photos``."""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from mmreview.cli.options import add_table_options, positive_integer, progress_bar, table_options
from mmreview.cli.terminal import notes_once
from mmreview.model.errors import InputError

if TYPE_CHECKING:
    from mmreview.data.tables import Table

_LIMITS = ("concurrency", "timeout", "max_bytes", "retries")


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "fetch-photos",
        help="download the photos that a file names by URL",
        description="Download the photos of FILE's reviews and listings into fetched-photos/ beside OUT, "
        "and write OUT with their paths. Run it again to resume.",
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
    add_table_options(parser, columns=["text", "image", "item_image"])
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from mmreview.data.fetching import fetch_photos
    from mmreview.data.tables import read_table

    limits = {name: value for name in _LIMITS if (value := getattr(arguments, name)) is not None}
    with notes_once() as show:
        table = read_table(arguments.file, **table_options(arguments))
        with progress_bar("row") as progress:
            summary = fetch_photos(
                table,
                arguments.output,
                allow_private=arguments.allow_private,
                allow_hosts=arguments.allow_host,
                progress=progress,
                **limits,
            )
        show(summary)
    print(_next_step(table, summary.output, arguments.format))


def _next_step(table: "Table", output: Path, format: str | None) -> str:
    """The command that reads ``output`` as ``table`` was read, or why there is none."""
    from mmreview.data.columns.fields import INPUT_COLUMNS
    from mmreview.data.tables import read_table

    path = f"./{output}" if str(output).startswith("-") else str(output)
    try:
        present = {name for name in INPUT_COLUMNS if name != "time" and table.find(name)}
    except InputError as error:
        return f"`mmreview audit` will need one more option. {error}"
    if not present & {"text", "image"}:
        return (
            f"It has listings and no reviews, so give it to `mmreview audit` as --items {shlex.quote(path)}"
        )
    # The output is one UTF-8 table whose paths start from its own folder, so those options are dropped.
    found = read_table(output, format=format, columns=table.renames).found if len(table) else table.found
    columns = {name: column for name, column in table.found.items() if found.get(name) != column}
    options = ["--format", format] if format else []
    options += ["--dates", table.dates] if table.dates else []
    options += [word for pair in (columns | table.renames).items() for word in ("--column", "=".join(pair))]
    flags = "flags-2.csv" if output.resolve() == Path("flags.csv").resolve() else "flags.csv"
    return "Next: " + shlex.join(["mmreview", "audit", path, *options, "-o", flags])
