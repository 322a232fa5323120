"""``mmreview forget``."""

import argparse


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "forget",
        help="erase one customer from a store",
        description="Erase a customer's reviews, photos, vectors and name from the store and the feature "
        "cache, and list the files that may still hold them. It can't be undone.",
    )
    parser.add_argument("--store", metavar="S", required=True, help="a SQLite file or postgresql:// URL")
    parser.add_argument("--user", required=True, help="as in the export's column user")
    parser.add_argument("--everyone", action="store_true", help="also if the name is shared or masked")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from mmreview.batch.audit.forgetting import forget

    print(forget(arguments.user, store=arguments.store, everyone=arguments.everyone))
