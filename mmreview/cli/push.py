"""``mmreview push``."""

import argparse
from pathlib import Path

from mmreview.model.errors import InputError


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "push",
        help="publish a model, or the demo, on the Hugging Face Hub",
        description="Upload a model with its processor, code and card, privately unless you add --public. "
        "The token comes from `hf auth login` or HF_TOKEN.",
    )
    parser.add_argument(
        "model", metavar="DIR", nargs="?", help="a saved model; leave it out, with --labels, for zero-shot"
    )
    parser.add_argument("repo_id", metavar="REPO_ID", help="owner/name")
    parser.add_argument("--labels", metavar="L", help="a preset's name, a comma-separated list or a file")
    visibility = parser.add_mutually_exclusive_group()
    visibility.add_argument("--private", action="store_true", help="push to a private repository (default)")
    visibility.add_argument(
        "--public", action="store_true", help="push to a public one; weights can reveal their training rows"
    )
    parser.add_argument("--space", action="store_true", help="publish the demo, with the model, as a Space")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    zero_shot = (arguments.space or arguments.labels) and not Path(arguments.repo_id, "config.json").exists()
    if not (arguments.model or zero_shot):
        raise InputError("name the model and the repository, as in `mmreview push my-model me/my-model`")
    options = {name: getattr(arguments, name) for name in ("model", "repo_id", "labels")}
    options["private"] = not arguments.public
    if arguments.space:
        from mmreview.publish.space import push_space

        print(push_space(**options))
    else:
        from mmreview.publish.pushing import push_model

        print(push_model(**options))
