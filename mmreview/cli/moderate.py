"""``mmreview moderate``."""

import argparse
import os
import sys

from mmreview.cli.options import add_audited_options, positive_integer


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "moderate",
        help="confirm or dismiss an audit's flags in a browser",
        description="Serve an audit's flags, worst first. Decisions are kept in the audit's store, "
        "with their moderators' names, where `mmreview learn` finds them. Reviews can also be marked with "
        "codes of your own, for `mmreview train`.",
    )
    add_audited_options(parser, "OUT")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="the address to listen on (default: this machine only); any other needs a token",
    )
    parser.add_argument(
        "--token", help="a secret that moderators must give (default: MMREVIEW_TOKEN, or none)"
    )
    parser.add_argument(
        "--port", type=positive_integer, metavar="N", help="default: the first free one from 7870"
    )
    parser.add_argument(
        "--export", metavar="FILE", help="serve nothing, but write OUT with its decisions and their history"
    )
    parser.add_argument("--items", metavar="FILE", help="the table of listings (default: the audit's)")
    parser.add_argument(
        "--image-folder", metavar="DIR", help="where photo paths start (default: the audit's)"
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    if arguments.export is not None:
        from mmreview.batch.summary import plural
        from mmreview.moderation.exporting import export_decisions

        count = export_decisions(
            arguments.file, arguments.export, store=arguments.store, encoding=arguments.encoding
        )
        print(f"Wrote {arguments.export}, with {plural(count, 'decision')}.")
        return
    from mmreview.moderation.moderating import moderate

    def ready(address: str) -> None:
        print(address, flush=True)
        print("Open that in a browser. Each decision is saved at once; Ctrl+C stops.", file=sys.stderr)

    options = {
        name: getattr(arguments, name)
        for name in ("store", "host", "port", "items", "image_folder", "encoding")
    }
    token = os.environ.get("MMREVIEW_TOKEN") if arguments.token is None else arguments.token
    moderate(arguments.file, token=token, ready=ready, **options)
