"""``mmreview export``."""

import argparse


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "export",
        help="write a model as ONNX",
        description="Write a model as ONNX graphs, and check them against torch.",
    )
    parser.add_argument("model", metavar="MODEL", help="a saved folder, a Hub id, or default for zero-shot")
    parser.add_argument("-o", "--output", metavar="DIR", required=True, help="a new or empty folder")
    parser.add_argument("--labels", metavar="L", help="for a zero-shot model, as in scan")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from mmreview.training.export.exporting import export_onnx

    folder = export_onnx(arguments.model, arguments.output, labels=arguments.labels)
    print(f"Wrote {folder}; ONNX Runtime's results match torch's.")
