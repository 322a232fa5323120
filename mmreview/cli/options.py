"""Options that several commands share. Each ``add_*`` has a partner that gives keyword arguments."""

import argparse
import contextlib
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mmreview.data.exports import EXPORTS
from mmreview.model.errors import InputError


def add_table_options(parser: argparse.ArgumentParser, columns: Sequence[str] = ("text", "image")) -> None:
    """Add the options of ``read_table``, with a ``--NAME-column`` for each name."""
    group = parser.add_argument_group("reading the table")
    group.add_argument("--format", choices=list(EXPORTS), help="the public export that the file is")
    group.add_argument("--encoding", metavar="NAME", help="a text file's encoding (default: utf-8)")
    group.add_argument(
        "--image-folder",
        metavar="DIR",
        help="photo paths are relative to this folder and stay inside it (default: the file's folder)",
    )
    for name in columns:
        group.add_argument(f"--{name}-column", metavar="COLUMN", help=f"default: {name}")
    group.add_argument(
        "--column",
        metavar="VIEW=COLUMN",
        action="append",
        default=[],
        help="the column of a view with any other name; may be repeated",
    )
    parser.set_defaults(renamable_columns=tuple(columns))


def table_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of ``read_table``."""
    named = {name: getattr(arguments, f"{name}_column") for name in arguments.renamable_columns}
    columns = {name: column for name, column in named.items() if column is not None}
    for pair in arguments.column:
        name, _, column = pair.partition("=")
        if not name or not column:
            raise InputError(f"--column takes VIEW=COLUMN, as in title=headline, not {pair!r}")
        columns[name] = column
    options = {name: getattr(arguments, name) for name in ("format", "encoding", "image_folder")}
    return {**options, "columns": columns}


def add_device_options(parser: Any) -> None:
    """Add ``--device`` and ``--dtype`` to a parser or a group."""
    parser.add_argument("--device", help="cpu, cuda, cuda:1 or mps (default: a GPU if there is one)")
    parser.add_argument(
        "--dtype",
        choices=["float32", "bfloat16", "float16"],
        help="the encoders' precision (default: float32)",
    )


def add_model_options(parser: argparse.ArgumentParser, *, model: bool = True) -> None:
    """Add ``--labels``, ``--fast``, ``--device``, ``--dtype`` and, unless it is positional, ``--model``."""
    group = parser.add_argument_group("the model")
    if model:
        group.add_argument(
            "--model", metavar="M", help="a saved model's folder or Hub id (default: zero-shot)"
        )
    group.add_argument(
        "--labels",
        metavar="L",
        help="food (the default), products, a comma-separated list, or a file with one label a line",
    )
    group.add_argument("--fast", action="store_true", help="encode photos faster, at some cost in accuracy")
    add_device_options(group)


def model_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of ``load_pipeline``."""
    return {name: getattr(arguments, name) for name in ("model", "labels", "fast", "device", "dtype")}


def positive_integer(text: str) -> int:
    """An argparse type for counts."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"needs a whole number of at least 1, not {text!r}")
    return int(text)


@contextlib.contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int], None]]:
    """A ``progress(done, total)`` callback that draws on stderr, as do mmreview's notices meanwhile."""
    from tqdm import tqdm

    bars: list[Any] = []

    def progress(done: int, total: int) -> None:
        if not bars:  # Not before now, so that neither loading nor resumed rows count towards the rate.
            seconds = 0.1 if sys.stderr.isatty() else 30
            bars.append(stack.enter_context(tqdm(initial=done, total=total, unit=unit, mininterval=seconds)))
        bars[0].update(done - bars[0].n)

    class AboveTheBar(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            tqdm.write(record.getMessage(), file=sys.stderr)

    log, handler = logging.getLogger("mmreview"), AboveTheBar()
    with contextlib.ExitStack() as stack:
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.INFO)
        stack.callback(log.removeHandler, handler)
        log.addHandler(handler)
        yield progress
