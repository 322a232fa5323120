"""``mmreview evaluate``."""

import argparse
import json
from collections.abc import Iterator, Mapping
from typing import Any

from mmreview.cli.options import add_model_options, model_options, progress_bar
from mmreview.cli.train import add_source_options, labelled_source

_SETS = ("normal", "conflictive")
_NAMES = {"macro_f1": "macro F1", "aurc": "mean risk (AURC)", "caught": "mismatches caught"}


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="measure a model on labelled rows",
        description="Measure MODEL on the rows of FILE as they are, and with noisy and swapped views.",
    )
    parser.add_argument("model", metavar="MODEL", help="a saved folder, a Hub id, or default for zero-shot")
    parser.add_argument(
        "file", metavar="FILE", help="rows as train reads them, with labels, a mismatch column or both"
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of tables")
    parser.add_argument(
        "--fusion",
        metavar="RULE",
        nargs="*",
        help="compare the model's rule with these, without training again (default: all rules)",
    )
    parser.add_argument(
        "--plots",
        metavar="DIR",
        nargs="?",
        const="plots",
        help="draw uncertainty, conflict, calibration and risk against coverage (default DIR: plots)",
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="N", help="of the noise and swaps (default: 0)"
    )
    add_model_options(parser, model=False)
    add_source_options(parser, "test, or else validation")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from mmreview.training.sources import TESTING

    source = labelled_source(arguments, TESTING)
    from mmreview.training.evaluation.evaluating import evaluate

    fusion = "all" if arguments.fusion == [] else arguments.fusion
    options = {"fusion": fusion, "plots": arguments.plots, "seed": arguments.seed}
    with progress_bar("row") as progress:
        report = evaluate(progress=progress, **source, **options, **model_options(arguments))
    if arguments.json:
        print(json.dumps(report, indent=2))
        return
    sections: Mapping[str, Any] = report
    print(*_table({name: sections[name] for name in (*_SETS, "mismatch") if name in report}), sep="\n")
    if "views" in report:
        print("", *_table(report["views"]), sep="\n")
    if "fusion" in report:
        for name in _SETS:
            by_rule = {rule: sets[name] for rule, sets in sections["fusion"].items()}
            print("", *_table(by_rule, f"{name}, by rule"), sep="\n")
        print(f"\nThe model's own rule is {next(iter(report['fusion']))}. No head was fitted again.")
    if "plots" in report:
        print("\nDrew", ", ".join(report["plots"]))


def _table(columns: Mapping[str, Mapping[str, object]], title: str = "") -> Iterator[str]:
    cells = {name: dict(_figures(column)) for name, column in columns.items()}
    width = max(len(name) for name in ["0.000", *columns]) + 2
    yield title.ljust(22) + "".join(name.rjust(width) for name in columns)
    for measure in dict.fromkeys(measure for column in cells.values() for measure in column):
        yield measure.ljust(22) + "".join(column.get(measure, "-").rjust(width) for column in cells.values())


def _figures(column: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in column.items():
        if key == "risk_coverage":
            points = (point for point in value if point["coverage"] in (0.5, 0.8, 0.9))
            yield from ((f"risk at {p['coverage']:.0%} coverage", f"{p['risk']:.3f}") for p in points)
        elif value is not None:
            name = _NAMES.get(key, key.replace("_", " ").replace("auroc", "AUROC"))
            yield name, f"{value:.3f}" if isinstance(value, float) else str(value)
