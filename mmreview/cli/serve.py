"""``mmreview serve``."""

import argparse
import os

from mmreview.cli.options import add_check_options, check_options, positive_integer


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "serve",
        help="check reviews as they arrive, over HTTP",
        description="Answer POST /v1/check with the checks of `audit`. GET /openapi.json describes it.",
    )
    parser.add_argument(
        "--store",
        metavar="S",
        help="compare each review with this store's, and keep it there: a SQLite file or a postgresql:// URL",
    )
    parser.add_argument(
        "--host", default="127.0.0.1", help="the address to listen on (default: this machine only)"
    )
    parser.add_argument(
        "--port", type=int, default=8000, metavar="N", help="default: 8000; 0 is any free one"
    )
    parser.add_argument(
        "--token", help="a bearer token that callers must send (default: MMREVIEW_TOKEN, or none)"
    )
    parser.add_argument(
        "--allow-anyone", action="store_true", help="listen beyond this machine even without a token"
    )
    parser.add_argument(
        "--max-queue",
        type=positive_integer,
        default=1024,
        metavar="N",
        help="reviews that may wait before requests get 503 (default: 1024)",
    )
    parser.add_argument(
        "--timeout",
        type=positive_integer,
        default=30,
        metavar="SECONDS",
        help="for a request's head to arrive, and again for its body (default: 30)",
    )
    parser.add_argument(
        "--keep-alive",
        type=positive_integer,
        default=620,
        metavar="SECONDS",
        help="for which an idle connection stays open; more than your load balancer's (default: 620)",
    )
    add_check_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from mmreview.serve.launching import launch_server

    launch_server(
        store=arguments.store,
        host=arguments.host,
        port=arguments.port,
        token=os.environ.get("MMREVIEW_TOKEN") if arguments.token is None else arguments.token,
        allow_anyone=arguments.allow_anyone,
        max_queue=arguments.max_queue,
        timeout=arguments.timeout,
        keep_alive=arguments.keep_alive,
        profile=arguments.profile,
        **check_options(arguments),
    )
