"""The command line. Each command's module has ``add_parser`` and imports heavy libraries only to run."""

import argparse
import gc
import importlib
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from mmreview import __version__
from mmreview.cli.terminal import terminal
from mmreview.model.errors import InputError, printable

# The commands' modules, under the heading that each has in the help.
COMMANDS: dict[str, tuple[str, ...]] = {
    "for a shop and its moderators": ("audit", "moderate", "learn", "fetch_photos", "forget", "demo"),
    "for engineers who build on reviews": ("serve", "summarize", "recommend", "scan", "export"),
    "for researchers": ("train", "calibrate", "evaluate", "push"),
}

_QUIET_LIBRARIES = {
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_VERBOSITY": "error",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"mmreview: {printable(message)} (see `{self.prog} --help`)\n")


class _Group:
    """Adds commands, and keeps their one-line help under a heading, which argparse cannot do."""

    def __init__(self, heading: str, add_parser: Callable[..., argparse.ArgumentParser]) -> None:
        self.listing = f"{heading}:"
        self._add_parser = add_parser

    def add_parser(self, name: str, *, help: str, **options: Any) -> argparse.ArgumentParser:
        self.listing += f"\n  {name:14}{help}"
        return self._add_parser(name, **options)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="mmreview",
        description="Find reviews whose text, photos and stars disagree.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"mmreview {__version__}")
    commands = parser.add_subparsers(
        metavar="COMMAND", required=True, help="one of those below; add --help for its options"
    )
    listings = []
    for heading, modules in COMMANDS.items():
        group = _Group(heading, commands.add_parser)
        for name in modules:
            importlib.import_module(f"mmreview.cli.{name}").add_parser(group)
        listings.append(group.listing)
    parser.epilog = "\n\n".join(listings)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status: 2 for a user's mistake, 130 if interrupted."""
    arguments = build_parser().parse_args(argv)
    gc.set_threshold(200_000)  # imports and tokenizers make millions of objects; this saves seconds
    for variable, value in _QUIET_LIBRARIES.items():
        os.environ.setdefault(variable, value)
    try:
        with terminal():
            arguments.run(arguments)
    except (InputError, OSError) as error:
        print("mmreview:", printable(str(error)), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("mmreview: interrupted", file=sys.stderr)
        return 130
    return 0
