"""``mmreview export``."""

import argparse
from typing import Any


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "export",
        help="write a trained model as ONNX",
        description="Write a trained model as ONNX graphs, and check them against torch.",
    )
    parser.add_argument("model", metavar="MODEL", help="a trained model's folder or Hub id")
    parser.add_argument("-o", "--output", metavar="DIR", required=True, help="a new or empty folder")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from mmreview.training.export import export_onnx

    print(f"Wrote {export_onnx(arguments.model, arguments.output)}; ONNX Runtime's results match torch's.")
