"""``mmreview calibrate``."""

import argparse
from typing import Any

from mmreview.cli.options import add_model_options, add_table_options, model_options, progress_bar
from mmreview.cli.train import labelled_source


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "calibrate",
        help="set the flag threshold from honest rows",
        description="Save MODEL in DIR with the threshold that flags a chosen share of honest rows.",
    )
    parser.add_argument("model", metavar="MODEL", help="a saved folder, a Hub id, or default for zero-shot")
    parser.add_argument("file", metavar="FILE", help="honest rows that the model was not trained on")
    parser.add_argument("-o", "--output", metavar="DIR", required=True, help="may be MODEL's own folder")
    parser.add_argument("--false-flag-rate", type=float, default=0.02, metavar="R", help="default: 0.02")
    add_model_options(parser, model=False)
    add_table_options(parser, ("text", "image", "label"))
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    source = labelled_source(arguments)
    from mmreview.training.calibration import calibrate

    with progress_bar("row") as progress:
        config = calibrate(
            output=arguments.output,
            false_flag_rate=arguments.false_flag_rate,
            progress=progress,
            **source,
            **model_options(arguments),
        ).model.config
    print(
        f"Threshold {config.threshold:.4g}, from {config.provenance['calibration']['rows']:,} honest rows: "
        f"on average it flags at most {100 * arguments.false_flag_rate:g}% of rows like them."
    )
    print(f"Saved in {arguments.output}")
