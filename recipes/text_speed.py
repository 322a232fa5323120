"""Time an audit of text alone against nlptown's stars model in a plain batched pipeline.

    python recipes/text_speed.py DATA

The listings' reviews are given ratings at random, mostly high. So more of them disagree with their words than
in a real export, which costs the audit time and the baseline none. The feature cache starts empty, after a
two-row audit that prepares the background and the 8-bit weights.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from listings import COLUMNS, measure
from processes import fastest_precision, run
from reporting import write_results

from mmreview.model.pinned import STARS_MODEL

SHARES_OF_STARS = [0.07, 0.04, 0.09, 0.24, 0.56]
SCRIPT = f"""
import sys, pandas, transformers
rows = pandas.read_csv(sys.argv[1], keep_default_na=False)
classify = transformers.pipeline("text-classification", "{STARS_MODEL}", dtype=sys.argv[2])
classify(list(rows.title + ". " + rows.text), batch_size=16, truncation=True)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds listings/")
    parser.add_argument("--split", default="test", choices=["test", "tune"])
    parser.add_argument("-o", "--output", type=Path, default=Path("results/text-speed"))
    arguments = parser.parse_args()
    listings = arguments.data.resolve() / "listings"
    rows = pd.read_csv(listings / f"{arguments.split}.csv", keep_default_na=False)
    rated = rows[COLUMNS].assign(rating=1 + np.random.default_rng(0).choice(5, len(rows), p=SHARES_OF_STARS))

    with tempfile.TemporaryDirectory() as folder:
        source, output, cache = (Path(folder) / name for name in ("rows.csv", "out.csv", "cache"))
        audit = ["-m", "mmreview", "audit", source, "-o", output, "--image-folder", listings, "--fast"]
        audit += ["--checks", "stars,listing,reuse"]
        rated[:2].assign(rating=[1, 5]).to_csv(source, index=False)
        run(audit, cache)
        rated.to_csv(source, index=False)
        dtype = fastest_precision()
        costs = {
            "audit --fast": run(audit, cache),
            f"nlptown, {dtype}": run(["-c", SCRIPT, source, dtype], cache),
        }
        found = pd.read_csv(output)

    slowest = costs[f"nlptown, {dtype}"][0]
    lines = [
        [name, f"{time:.0f}", f"{slowest / time:.2f}", f"{peak:.1f}"] for name, (time, peak) in costs.items()
    ]
    detection = measure(rows, found.listing_conflict, found.item_conflict, True)
    header = ["", "Seconds", "Times the baseline", "Peak GB"]
    write_results(arguments.output, {"costs": costs, "listing": detection}, header, lines)
    print({figure: round(float(value), 3) for figure, value in detection.items()})


if __name__ == "__main__":
    main()
