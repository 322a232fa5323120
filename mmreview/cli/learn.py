"""``mmreview learn``."""

import argparse
import dataclasses
import json

from mmreview.cli.options import add_audited_options


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "learn",
        help="measure an audit by moderators' decisions, and fit it to them",
        description="Report precision, prevalence and the share missed, and write a profile for `audit` and "
        "`serve`. Decisions come from `mmreview moderate`, or a column `decision` of confirm or dismiss.",
    )
    add_audited_options(parser, "FILE")
    parser.add_argument("-o", "--output", metavar="PROFILE", help="where to write the profile, as JSON")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from mmreview.moderation.learning import learn

    learnt = learn(arguments.file, arguments.output, store=arguments.store, encoding=arguments.encoding)
    if arguments.json:
        print(json.dumps(dataclasses.asdict(learnt), indent=2))
        return
    print(learnt)
    if arguments.output is not None:
        print(f"\nWrote {arguments.output}; give it to the next audit with --profile.")
