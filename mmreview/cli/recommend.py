"""``mmreview recommend``."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from mmreview.cli.options import (
    add_device_options,
    add_table_options,
    positive_integer,
    progress_bar,
    table_options,
)
from mmreview.model.errors import InputError

_COLUMNS = {
    "top": ("user", "item", "rank", "score", "reliability", "because", "source"),
    "similar": ("item", "similar_item", "rank", "score", "reliability"),
}
_IDS_AT_ONCE = 1000
_RECOMMENDER_FILES = ("recommender.json", "config.json", "processor_config.json")


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("recommend", help="recommend from reviews, weighted by their reliability")
    steps = parser.add_subparsers(metavar="STEP", required=True)
    _add_fit(steps.add_parser("fit", help="judge the reviews and fit a recommender"))

    def add(name: str, help: str, run: Callable[[argparse.Namespace], None], output: str) -> Any:
        step = steps.add_parser(name, help=help, description=f"Write {help}.")
        step.add_argument("folder", metavar="DIR", help="what `recommend fit` wrote")
        step.add_argument("-o", "--output", metavar="OUT", required=True, help=output)
        step.set_defaults(run=run, step=name)
        return step

    table = "a table, whose extension names the format"
    for name, help, kind in (
        ("top", "each user's best unseen items", "user"),
        ("similar", "each item's most similar items", "item"),
    ):
        step = add(name, help, _run_ranking, table)
        step.add_argument("-k", type=positive_integer, default=10, help="how many (default: 10)")
        step.add_argument(
            f"--{kind}", dest="ids", metavar="ID", action="append", help=f"only this {kind}; may be repeated"
        )
    add("ratings", "each item's rating, with and without unreliable reviews", _run_listing, table)
    add("reviews", "each review's preference and reliability", _run_listing, table)
    add("export", "interactions and item vectors for cornac", _run_export, "a folder")


def _add_fit(parser: argparse.ArgumentParser) -> None:
    parser.description = "Fit a recommender. DIR is also a model that checks stars against text in `scan`."
    parser.add_argument("file", metavar="FILE", help="a table with at least the columns user and item")
    parser.add_argument("-o", "--output", metavar="DIR", required=True, help="the folder to write")
    parser.add_argument(
        "--scale",
        type=float,
        nargs=2,
        default=(1, 5),
        metavar=("LOW", "HIGH"),
        help="the ratings' scale (default: 1 5)",
    )
    reading = parser.add_argument_group("reading the reviews")
    reading.add_argument(
        "--text-encoder",
        metavar="ENCODER",
        help="a Hub id, a folder, doc2vec, or features for vectors (default: e5-small-v2, for English)",
    )
    reading.add_argument(
        "--photo-model",
        metavar="M",
        help="what checks photos against text, or features for vectors (default: zero-shot)",
    )
    reading.add_argument("--labels", metavar="L", help="the zero-shot photo model's labels, as in `scan`")
    reading.add_argument("--no-photos", action="store_true", help="ignore the image column")
    reading.add_argument("--no-cache", action="store_true", help="neither use nor keep cached features")
    add_device_options(reading)
    ranking = parser.add_argument_group("ranking")
    ranking.add_argument("--unweighted", action="store_true", help="let every review count the same")
    ranking.add_argument("--penalty", type=float, default=1000, metavar="X", help="EASE's (default: 1000)")
    ranking.add_argument(
        "--content-weight", type=float, default=12, metavar="X", help="of item vectors (default: 12)"
    )
    add_table_options(parser, ("user", "item", "rating", "time", "title", "text", "image"))
    parser.set_defaults(run=_run_fit)


def _run_fit(arguments: argparse.Namespace) -> None:
    from mmreview.data.tables import read_table

    table = read_table(arguments.file, **table_options(arguments))
    table.column("user"), table.column("item")  # a wrong name is refused before the slow imports

    from mmreview.recommend.fitting import fit_recommender

    names = ("scale", "text_encoder", "photo_model", "labels", "penalty", "content_weight", "device", "dtype")
    with progress_bar("review") as progress:
        recommender = fit_recommender(
            table,
            arguments.output,
            photos=not arguments.no_photos,
            weighted=not arguments.unweighted,
            cache=not arguments.no_cache,
            progress=progress,
            **{name: getattr(arguments, name) for name in names},
        )
    for name, count in recommender.counts.items():
        print(f"{name.replace('_', ' '):<18}{count:>10,}")
    print(f"Saved to {arguments.output}")


def _open(arguments: argparse.Namespace) -> Any:
    from mmreview.recommend.recommender import Recommender

    return Recommender.load(arguments.folder)


def _check_output(arguments: argparse.Namespace) -> None:
    from mmreview.data.writing import check_output

    output = check_output(arguments.output).resolve()
    if output.parent == Path(arguments.folder).resolve() and output.name in _RECOMMENDER_FILES:
        raise InputError(f"{arguments.output} is part of the recommender; name another output")


def _run_ranking(arguments: argparse.Namespace) -> None:
    from mmreview.data.writing import batched, write_table

    _check_output(arguments)
    recommender = _open(arguments)
    ids = arguments.ids or (recommender.users if arguments.step == "top" else recommender.items)

    def rows(progress: Callable[[int, int], None]) -> Iterator[dict[str, Any]]:
        for number, batch in enumerate(batched(ids, _IDS_AT_ONCE)):
            yield from getattr(recommender, arguments.step)(batch, k=arguments.k)
            progress(number * _IDS_AT_ONCE + len(batch), len(ids))

    columns = _COLUMNS[arguments.step]
    with progress_bar(columns[0]) as progress:
        write_table(rows(progress), arguments.output, columns=columns)
    print(f"Wrote {arguments.output}")


def _run_listing(arguments: argparse.Namespace) -> None:
    from mmreview.data.writing import write_table

    _check_output(arguments)
    write_table(getattr(_open(arguments), arguments.step)(), arguments.output)
    print(f"Wrote {arguments.output}")


def _run_export(arguments: argparse.Namespace) -> None:
    _open(arguments).export(arguments.output)
    print(f"Wrote {arguments.output}")
