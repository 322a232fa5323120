"""Options that several commands share. Each ``add_*`` has a partner that gives keyword arguments."""

import argparse
import contextlib
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from mmreview.data.exports import EXPORTS
from mmreview.model.errors import InputError

if TYPE_CHECKING:
    from mmreview.data.tables import Table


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
    group.add_argument("--sheet", metavar="NAME", help="a workbook's sheet (default: all with the reviews)")
    group.add_argument(
        "--dates", choices=["day-first", "month-first"], help="for 03/04/2024, if no other date shows it"
    )
    for name in columns:
        default = name if name == "label" else "found by name and content"
        group.add_argument(f"--{name.replace('_', '-')}-column", metavar="COLUMN", help=f"default: {default}")
    group.add_argument(
        "--column",
        metavar="VIEW=COLUMN",
        action="append",
        default=[],
        help="the column of any view or input, or none with VIEW=; may be repeated",
    )
    parser.set_defaults(renamable_columns=tuple(columns))


def table_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of ``read_table``."""
    named = {name: getattr(arguments, f"{name}_column") for name in arguments.renamable_columns}
    columns = {name: column for name, column in named.items() if column is not None}
    for pair in arguments.column:
        name, equals, column = pair.partition("=")
        if not name or not equals:
            raise InputError(f"--column takes VIEW=COLUMN, as in title=headline, not {pair!r}")
        columns[name] = column
    options = {
        name: getattr(arguments, name) for name in ("format", "encoding", "image_folder", "sheet", "dates")
    }
    return {**options, "columns": columns}


def add_device_options(parser: argparse._ActionsContainer) -> None:
    """Add ``--device`` and ``--dtype`` to a parser or a group."""
    parser.add_argument("--device", help="cpu, cuda, cuda:1 or mps (default: a GPU if there is one)")
    parser.add_argument(
        "--dtype",
        choices=["float32", "bfloat16", "float16"],
        help="the encoders' precision (default: float32)",
    )


def add_exact_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--exact",
        dest="fast",
        action="store_false",
        help="read every review in full precision, which is slower",
    )
    parser.add_argument(
        "--fast", action="store_true", default=True, help="the default: read in full only what is in doubt"
    )


def add_model_options(parser: argparse.ArgumentParser, *, model: bool = True) -> None:
    """Add ``--labels``, ``--exact``, ``--device``, ``--dtype`` and, unless it is positional, ``--model``."""
    group = parser.add_argument_group("the model")
    if model:
        group.add_argument(
            "--model", metavar="M", help="a saved model's folder or Hub id (default: zero-shot)"
        )
    group.add_argument(
        "--labels",
        metavar="L",
        help="any (the default), food, products, a comma-separated list, or a file with one label a line",
    )
    add_exact_option(group)
    add_device_options(group)


def model_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of ``load_pipeline``."""
    return {name: getattr(arguments, name) for name in ("model", "labels", "fast", "device", "dtype")}


def add_cache_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--no-cache", action="store_true", help="neither use nor keep cached features")


def add_scale_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--scale",
        type=float,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="the ratings' scale (default: told from them, unless that is in doubt)",
    )


def add_text_model_options(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--text-model", metavar="M", help="a sentence encoder's folder or Hub id")
    parser.add_argument("--stars-model", metavar="M", help="the same, of a model that reads stars from words")


def add_policy_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--policy", metavar="P", help="a TOML file with the shop's own rules")


def add_shop_options(parser: argparse._ActionsContainer) -> None:
    """Add ``--profile``, ``--policy`` and ``--scale``."""
    parser.add_argument("--profile", metavar="P", help="what `mmreview learn` made of your decisions")
    add_policy_option(parser)
    add_scale_option(parser)


def add_reliability_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Add the options of a command that takes reliability from an audit. Returns the models' group."""
    audit = parser.add_argument_group("which reviews are reliable")
    audit.add_argument(
        "--store", metavar="S", help="an audit's store, whose findings and decisions are followed"
    )
    add_shop_options(audit)
    models = parser.add_argument_group("the models")
    add_text_model_options(models)
    add_exact_option(models)
    add_device_options(models)
    add_cache_option(models)
    return models


def reliability_options(arguments: argparse.Namespace) -> dict[str, Any]:
    names = ("store", "profile", "policy", "scale", "text_model", "stars_model", "fast", "device", "dtype")
    return {name: getattr(arguments, name) for name in names} | {"cache": not arguments.no_cache}


def add_items_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--items", metavar="FILE", help="a table of item, and item_title, item_image or item_category"
    )


def open_items(arguments: argparse.Namespace) -> "Table | None":
    from mmreview.data.tables import read_table

    if arguments.items is None:
        return None
    return read_table(arguments.items, encoding=arguments.encoding, image_folder=arguments.image_folder)


def add_audited_options(parser: argparse.ArgumentParser, metavar: str) -> None:
    """Add an audit's output, or its store."""
    parser.add_argument("file", metavar=metavar, nargs="?", help="the output of `mmreview audit`")
    parser.add_argument("--store", metavar="S", help=f"without {metavar}, all the reviews in this store")
    parser.add_argument("--encoding", metavar="NAME", help="a text file's encoding (default: utf-8)")


def add_check_options(parser: argparse.ArgumentParser) -> None:
    """Add the choice of checks and of their models, and the shop's settings."""
    parser.add_argument(
        "--checks",
        metavar="LIST",
        help="some of photo,stars,listing,reuse,content (default: all that can run)",
    )
    add_shop_options(parser)
    add_model_options(parser)
    add_text_model_options(parser.add_argument_group("the other models"))


def check_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Their keyword arguments, but for ``profile``, which a dry run does not take."""
    names = ("checks", "policy", "scale", "text_model", "stars_model")
    return model_options(arguments) | {name: getattr(arguments, name) for name in names}


def positive_integer(text: str) -> int:
    """An argparse type for counts."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"needs a whole number of at least 1, not {text!r}")
    return int(text)


@contextlib.contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int], None]]:
    """A ``progress(done, total)`` callback that draws on stderr, as do mmreview's notices meanwhile."""
    from tqdm import tqdm
    from tqdm.contrib.logging import logging_redirect_tqdm

    bars: list[tqdm] = []

    def progress(done: int, total: int) -> None:
        if bars and (done < bars[0].n or total != bars[0].total):  # The next pass over the rows has begun.
            bars.pop().close()
        if not bars:  # Not before now, so that neither loading nor resumed rows count towards the rate.
            seconds = 0.1 if sys.stderr.isatty() else 30
            bars.append(stack.enter_context(tqdm(initial=done, total=total, unit=unit, mininterval=seconds)))
        bars[0].update(done - bars[0].n)

    with contextlib.ExitStack() as stack:
        stack.enter_context(logging_redirect_tqdm([logging.getLogger("mmreview")]))
        yield progress
