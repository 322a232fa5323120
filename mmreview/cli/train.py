"""``mmreview train``."""

import argparse
import json
import os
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

_PASSED_ON = (
    *("method", "fusion", "seed", "beta", "gamma", "kl_weight", "annealing_epochs", "epochs"),
    *("batch_size", "learning_rate", "fine_tune", "resume", "device", "dtype"),
)


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "train",
        help="train a model on labelled rows",
        description="Train a calibrated model on the labelled rows of FILE, or a rule on "
        "moderators' decisions, and save it in DIR.",
    )
    parser.add_argument(
        "file",
        metavar="FILE",
        nargs="?",
        help="a table as scan reads it, a MATLAB file, a data set's folder or Hub id, or an audit's output",
    )
    parser.add_argument("-o", "--output", metavar="DIR", required=True, help="the model's folder")
    parser.add_argument(
        "--view",
        metavar="COLUMN=ENCODER",
        action="append",
        default=[],
        help="ENCODER is a Hub id, a folder, a torchvision name, doc2vec or features, and a text model's "
        "may end in +spelling; "
        "may be repeated (default: the columns text and image, with MiniLM and SigLIP 2)",
    )
    parser.add_argument(
        "--method",
        choices=["default", "ecml", "tmc", "rmdpc"],
        default="default",
        help="ours, or a paper's own",
    )
    parser.add_argument(
        "--fusion",
        metavar="RULE",
        help="auto, robust, tempered, average, chain, sum, dempster or discounted "
        "(default: auto, or the paper's)",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    parser.add_argument("--fine-tune", action="store_true", help="train the encoders too")
    parser.add_argument("--resume", action="store_true", help="go on from the last fine-tuning checkpoint")
    add_device_options(parser)
    tuning = parser.add_argument_group("loss and schedule (defaults: the method's)")
    tuning.add_argument("--beta", type=float, metavar="X", help="the weight of the single views' losses")
    tuning.add_argument("--gamma", type=float, metavar="X", help="the weight of conflict between views")
    tuning.add_argument("--kl-weight", type=float, metavar="X", help="the weight of misleading evidence")
    tuning.add_argument(
        "--annealing-epochs", type=float, metavar="X", help="epochs until that weight is full"
    )
    tuning.add_argument("--epochs", type=positive_integer, metavar="N")
    tuning.add_argument("--batch-size", type=positive_integer, metavar="N")
    tuning.add_argument("--learning-rate", type=float, metavar="X")
    add_source_options(parser, "train")
    marks = parser.add_argument_group("a rule from moderators' decisions")
    marks.add_argument("--store", metavar="S", help="the store that holds them (default: FILE's)")
    marks.add_argument(
        "--code", action="append", default=[], help="a code to learn; may be repeated (default: your own)"
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    views = _views(arguments.view)
    from mmreview.checks.interface import FINE
    from mmreview.training.sources import TRAINING

    decided = _decided_rows(arguments)
    source = {"source": decided} if decided else labelled_source(arguments, TRAINING)
    from mmreview.training.training import train

    options = {name: getattr(arguments, name) for name in _PASSED_ON}
    with progress_bar("row") as progress:
        config = train(
            output=arguments.output, views=views, progress=progress, **source, **options
        ).model.config
    if os.environ.get("RANK", "0") != "0":
        return
    print(
        f"Trained on {config.provenance['training']['rows']:,} rows, {len(config.labels)} labels and the "
        f"views {', '.join(config.view_names)}; fusion {config.fusion}, threshold {config.threshold:.3f}."
    )
    if metrics := config.provenance.get("metrics"):
        print(
            f"Accuracy {metrics['accuracy']:.1%}, macro F1 {metrics['macro_f1']:.1%}, calibration error "
            f"{metrics['calibration_error']:.3f}, on {metrics['measured_on']}."
        )
    print(f"Saved in {arguments.output}")
    if FINE in config.labels:
        name = json.dumps(str(Path(arguments.output).resolve()), ensure_ascii=False)
        print(f"\nTo audit with it, add these lines to the file for --policy:\n[[models]]\nmodel = {name}")


def _decided_rows(arguments: argparse.Namespace) -> list[dict[str, str]] | None:
    """Unless FILE has labels of its own, which an audited export may have too."""
    from mmreview.data.tables import read_table
    from mmreview.moderation.labelling import decided_rows, is_output

    if arguments.file is None and not arguments.store:
        raise InputError("Name a FILE of labelled rows, or a --store with moderators' decisions.")
    if not (arguments.store or arguments.code) and (
        arguments.label_column
        or not is_output(arguments.file)
        or read_table(arguments.file, **table_options(arguments)).find("label")
    ):
        return None
    return decided_rows(
        arguments.file, store=arguments.store, codes=arguments.code, encoding=arguments.encoding
    )


def add_source_options(parser: argparse.ArgumentParser, usual: str) -> None:
    """Add the options of a labelled table, and those of a data set, whose ``usual`` split is named."""
    group = parser.add_argument_group("reading a data set's folder or Hub id")
    group.add_argument("--split", metavar="NAME", help=f"default: {usual}")
    group.add_argument("--subset", metavar="NAME", help="where it has several")
    add_table_options(parser, ("text", "image", "label"))


def labelled_source(arguments: argparse.Namespace, usual: tuple[str, ...]) -> dict[str, Any]:
    """The arguments that name the rows and their labels. Of a data set, a ``usual`` split is the default."""
    from mmreview.training.sources import Split, is_matlab, open_table

    if is_matlab(arguments.file):
        options = {"split": arguments.split, "subset": arguments.subset}
        return {"source": arguments.file, "label_column": arguments.label_column or "label", **options}
    split = Split(usual, arguments.split, arguments.subset)
    return {"source": open_table(arguments.file, split, **table_options(arguments)), "label_column": "label"}


def _views(pairs: list[str]) -> dict[str, str]:
    views = {}
    for pair in pairs:
        column, _, encoder = pair.partition("=")
        if not column or not encoder:
            raise InputError(f"--view takes COLUMN=ENCODER, as in title=doc2vec, not {pair!r}")
        if column in views:
            raise InputError(
                f"--view names {column!r} twice; name one view anew, with --column VIEW={column}"
            )
        views[column] = encoder
    return views
