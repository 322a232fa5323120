"""Fit every fitted file that the package ships, from nothing, and write it into the imported package.

python recipes/refit.py DATA --dtype bfloat16
"""

import argparse
import sys
from importlib import import_module
from pathlib import Path

import mmreview
from mmreview.model.pinned import PHOTO_MODEL

# Each after those whose files it needs.
PARTS = {
    name: import_module(f"fit.{name}")
    for name in ("columns", "tagger", "photos", "stars", "content", "distilled", "listing", "opinions")
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="parts:\n" + "\n".join(f"  {n:9}{part.__doc__.splitlines()[0]}" for n, part in PARTS.items()),
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("data", type=Path, help="the folder of evaluation sets")
    parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS), metavar="PART")
    parser.add_argument("--dtype", help="the encoders' precision, such as bfloat16")
    parser.add_argument(
        "--model", help="another SigLIP 2: fits the photos alone, and leaves the package as it is"
    )
    arguments = parser.parse_args()
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data} is no folder; docs/train/evaluation-sets.md says how to make one")

    if arguments.model not in (None, PHOTO_MODEL):
        PARTS["photos"].fit(
            arguments.data, mmreview.Models(arguments.model, fast=False, device="cpu", dtype=arguments.dtype)
        )
        print(f"Wrote {PARTS['photos'].RESULTS / 'model'}", file=sys.stderr)
        return
    for name, part in PARTS.items():
        if name in arguments.only:
            # New models for each, which load what the parts before it wrote.
            part.fit(arguments.data, mmreview.Models(fast=False, device="cpu", dtype=arguments.dtype))
            print(f"Wrote {part.OUTPUT}", file=sys.stderr)


if __name__ == "__main__":
    main()
