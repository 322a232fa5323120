"""The command line. Each command's module has ``add_parser`` and imports heavy libraries only to run."""

import argparse
import gc
import importlib
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from mmreview import __version__
from mmreview.cli.terminal import terminal
from mmreview.model.errors import InputError, printable

COMMANDS: tuple[str, ...] = (
    "audit",
    "moderate",
    "learn",
    "serve",
    "forget",
    "scan",
    "train",
    "calibrate",
    "evaluate",
    "fetch_photos",
    "recommend",
    "summarize",
    "demo",
    "push",
    "export",
)

_QUIET_LIBRARIES = {
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_VERBOSITY": "error",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"mmreview: {printable(message)} (see `{self.prog} --help`)\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="mmreview", description="Find reviews whose text, photos and stars disagree.")
    parser.add_argument("--version", action="version", version=f"mmreview {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in COMMANDS:
        importlib.import_module(f"mmreview.cli.{name}").add_parser(commands)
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
