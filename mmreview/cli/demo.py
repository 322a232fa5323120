"""``mmreview demo``."""

import argparse

from mmreview.cli.options import add_model_options, add_policy_option, model_options, positive_integer


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "demo",
        help="try reviews and files in a browser",
        description="Serve the demo. Its inputs follow the model's views.",
    )
    parser.add_argument(
        "--port", type=positive_integer, metavar="N", help="default: the first free one from 7860"
    )
    parser.add_argument(
        "--host", default="127.0.0.1", help="the address to listen on (default: this machine only)"
    )
    add_policy_option(parser)
    add_model_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from mmreview.demo.server import launch_demo

    launch_demo(host=arguments.host, port=arguments.port, policy=arguments.policy, **model_options(arguments))
