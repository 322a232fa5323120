"""``mmreview recommend``."""

import argparse
import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmreview.cli.options import (
    add_cache_option,
    add_device_options,
    add_reliability_options,
    add_table_options,
    open_items,
    positive_integer,
    progress_bar,
    reliability_options,
    table_options,
)
from mmreview.cli.terminal import notes_once
from mmreview.model.errors import InputError

if TYPE_CHECKING:
    from mmreview.recommend.recommender import Recommender

_IDS_AT_ONCE = 1000
_ITEMS = "a table of item, and item_title, item_category or item_image; they need no reviews"
_RECOMMENDER_FILES = ("recommender.json", "config.json", "processor_config.json")


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("recommend", help="recommend from reviews, weighted by their reliability")
    steps = parser.add_subparsers(metavar="STEP", required=True)
    _add_fit(steps.add_parser("fit", help="judge the reviews and fit a recommender"))
    _add_evaluate(steps.add_parser("evaluate", help="measure it on the latest reviews, beside baselines"))
    _add_add(steps.add_parser("add", help="add items to a recommender, without fitting it again"))

    def add(
        name: str, help: str, run: Callable[[argparse.Namespace], None], output: str
    ) -> argparse.ArgumentParser:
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
        if name == "top":
            step.add_argument(
                "--among", metavar="FILE", help="rank only the items in this table's column item"
            )
            step.add_argument("--encoding", metavar="NAME", help="that file's (default: utf-8)")
            step.add_argument(
                "--basket", metavar="ITEM", nargs="+", action="extend", help="for a visitor with these items"
            )
    add("ratings", "each item's rating, with and without unreliable reviews", _run_listing, table)
    add("reviews", "each row's preference and reliability, or why it was left out", _run_listing, table)
    add("export", "interactions and item vectors for cornac", _run_export, "a folder")


def _add_fit(parser: argparse.ArgumentParser) -> None:
    parser.description = "Fit a recommender. DIR is also a model that checks stars against text in `scan`."
    parser.add_argument("-o", "--output", metavar="DIR", required=True, help="the folder to write")
    ranking = _add_fitting_options(parser)
    ranking.add_argument("--unweighted", action="store_true", help="let every review count the same")
    parser.set_defaults(run=_run_fit)


def _add_evaluate(parser: argparse.ArgumentParser) -> None:
    parser.description = "Hold out each user's latest reviews, then some items, and look for those likes."
    parser.add_argument("-k", type=positive_integer, default=10, help="the lists' length (default: 10)")
    parser.add_argument("--json", action="store_true", help="print JSON in place of tables")
    _add_fitting_options(parser)
    parser.set_defaults(run=_run_evaluate)


def _add_add(parser: argparse.ArgumentParser) -> None:
    parser.description = "Add items to a recommender that was fitted with --items."
    parser.add_argument("folder", metavar="DIR", help="what `recommend fit` wrote")
    parser.add_argument("--items", metavar="FILE", required=True, help=_ITEMS)
    parser.add_argument("--encoding", metavar="NAME", help="that file's (default: utf-8)")
    parser.add_argument("--image-folder", metavar="DIR", help="where its photos are (default: its folder)")
    add_cache_option(parser)
    add_device_options(parser)
    parser.set_defaults(run=_run_add)


def _add_fitting_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Returns the group of the ranking's options."""
    parser.add_argument("file", metavar="FILE", help="a table with at least the columns user and item")
    parser.add_argument("--items", metavar="FILE", help=_ITEMS)
    reading = add_reliability_options(parser)
    reading.add_argument(
        "--text-encoder",
        metavar="ENCODER",
        help="for preferences and item vectors: a Hub id, a folder, doc2vec or features (default: audit's)",
    )
    reading.add_argument(
        "--photo-model",
        metavar="M",
        help="what checks photos against text, or features for vectors (default: zero-shot)",
    )
    reading.add_argument("--labels", metavar="L", help="the zero-shot photo model's labels, as in `scan`")
    reading.add_argument("--no-photos", action="store_true", help="ignore the photos of reviews and items")
    ranking = parser.add_argument_group("ranking (by default, chosen on each user's latest reviews)")
    ranking.add_argument("--penalty", type=float, metavar="X", help="EASE's")
    ranking.add_argument("--content-weight", type=float, metavar="X", help="of what the reviews say and show")
    ranking.add_argument(
        "--item-weight", type=float, metavar="X", help="of titles, categories and item photos"
    )
    add_table_options(parser, ("user", "item", "rating", "time", "title", "text", "image"))
    return ranking


def _fitting_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments that fitting and evaluating share."""
    from mmreview.data.tables import read_table

    table = read_table(arguments.file, **table_options(arguments))
    table.column("user"), table.column("item")  # a wrong name is refused before the slow imports
    names = ("text_encoder", "photo_model", "labels", "penalty", "content_weight", "item_weight")
    options = reliability_options(arguments) | {name: getattr(arguments, name) for name in names}
    return options | {"source": table, "items": open_items(arguments), "photos": not arguments.no_photos}


def _run_fit(arguments: argparse.Namespace) -> None:
    with notes_once() as show:
        options = _fitting_options(arguments)

        from mmreview.data.summary import table_lines
        from mmreview.recommend.fitting import fit_recommender

        with progress_bar("row") as progress:
            recommender = fit_recommender(
                output=arguments.output, weighted=not arguments.unweighted, progress=progress, **options
            )
        counts, settings = recommender.counts, recommender.settings
        names = ("penalty", "content_weight", *["item_weight"] * ("described_items" in counts))
        lines = [f"{name.replace('_', ' '):<18}{count:>10,}" for name, count in counts.items()]
        lines += [f"{name.replace('_', ' '):<18}{settings[name]:>10,g}" for name in names]
        show("\n".join([*lines, *table_lines(recommender.tables), f"Saved to {arguments.output}"]))


def _run_evaluate(arguments: argparse.Namespace) -> None:
    with notes_once() as show:
        options = _fitting_options(arguments)

        from mmreview.recommend.comparing import as_tables, evaluate_recommender

        with progress_bar("row") as progress:
            report = evaluate_recommender(k=arguments.k, progress=progress, **options)
        show(json.dumps(report, indent=2) if arguments.json else as_tables(report))


def _run_add(arguments: argparse.Namespace) -> None:
    from mmreview.data.summary import table_lines
    from mmreview.recommend.fitting import add_items

    options = {"device": arguments.device, "dtype": arguments.dtype, "cache": not arguments.no_cache}
    with notes_once() as show:
        with progress_bar("item") as progress:
            recommender = add_items(arguments.folder, open_items(arguments), progress=progress, **options)
        total, new = len(recommender.items), recommender.counts["new_items"]
        outcome = f"{arguments.folder} has {total:,} items, {new:,} of them without reviews"
        show("\n".join([*table_lines(recommender.tables), outcome]))


def _open(arguments: argparse.Namespace) -> "Recommender":
    from mmreview.recommend.recommender import Recommender

    return Recommender.load(arguments.folder)


def _check_output(arguments: argparse.Namespace) -> None:
    from mmreview.data.writing import check_output

    output = check_output(arguments.output).resolve()
    if output.parent == Path(arguments.folder).resolve() and output.name in _RECOMMENDER_FILES:
        raise InputError(f"{arguments.output} is part of the recommender; name another output")


def _run_ranking(arguments: argparse.Namespace) -> None:
    from mmreview.data.tables import read_table
    from mmreview.data.writing import batched, write_table
    from mmreview.recommend.descriptions import read_item_ids
    from mmreview.recommend.recommender import Recommendation, SimilarItem, known_items

    _check_output(arguments)
    recommender = _open(arguments)
    ids = arguments.ids or (recommender.users if arguments.step == "top" else recommender.items)
    options = {"k": arguments.k}
    if arguments.step == "top" and arguments.among:
        among = read_item_ids(read_table(arguments.among, encoding=arguments.encoding))
        options["among"] = known_items(among, recommender.items, "to rank")

    def rows(progress: Callable[[int, int], None]) -> Iterator[Mapping[str, object]]:
        if arguments.step == "top" and arguments.basket:
            yield from recommender.top(arguments.ids, basket=arguments.basket, **options)
            return
        for number, batch in enumerate(batched(ids, _IDS_AT_ONCE)):
            yield from getattr(recommender, arguments.step)(batch, **options)
            progress(number * _IDS_AT_ONCE + len(batch), len(ids))

    columns = list((Recommendation if arguments.step == "top" else SimilarItem).__annotations__)
    with progress_bar(columns[0]) as progress:
        write_table(rows(progress), arguments.output, columns=columns)
    print(f"Wrote {arguments.output}")


def _run_listing(arguments: argparse.Namespace) -> None:
    from mmreview.data.writing import write_table

    _check_output(arguments)
    recommender = _open(arguments)
    rows = recommender.ratings() if arguments.step == "ratings" else recommender.reviews(unused=True)
    write_table(rows, arguments.output)
    print(f"Wrote {arguments.output}")


def _run_export(arguments: argparse.Namespace) -> None:
    _open(arguments).export(arguments.output)
    print(f"Wrote {arguments.output}")
