"""The time and memory that `mmreview recommend fit` takes, on Linux.

python recipes/recommend_cost.py instruments DATA    # every text is encoded
python recipes/recommend_cost.py million             # made-up interactions with ready features
python recipes/recommend_cost.py sparse --rows 20000 # the same, with one review an item
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

ROWS_A_USER, ROWS_AN_ITEM, DIM = 5, 20, 384
GROUP = 10_000


def write_made_up(path: Path, rows: int, sparse: bool) -> None:
    """Long-tailed items, and text vectors that depend on the item and on the rating."""
    random, users = np.random.default_rng(0), rows // ROWS_A_USER
    catalog = rows if sparse else rows // ROWS_AN_ITEM
    popularity = 1 / (np.arange(catalog) + 10) ** 0.8
    topics, verdict = (
        random.standard_normal((catalog, DIM), np.float32),
        random.standard_normal(DIM, np.float32),
    )

    def group(start: int) -> pa.Table:
        size = min(GROUP, rows - start)
        drawn = random.choice(catalog, size, p=popularity / popularity.sum())
        items = np.arange(start, start + size) if sparse else drawn
        ratings = random.choice(np.arange(1, 6), size, p=[0.05, 0.05, 0.1, 0.2, 0.6])
        vectors = random.standard_normal((size, DIM), np.float32) + 0.5 * topics[items]
        vectors += 0.1 * ratings[:, None] * verdict
        text = pa.FixedSizeListArray.from_arrays(vectors.ravel(), DIM)
        return pa.table(
            {"user": random.integers(users, size=size), "item": items, "rating": ratings, "text": text}
        )

    first = group(0)
    with pyarrow.parquet.ParquetWriter(path, first.schema, use_dictionary=False) as writer:
        writer.write_table(first)
        for start in range(GROUP, rows, GROUP):
            writer.write_table(group(start))


def measure(arguments: list, cache: Path) -> dict[str, float]:
    start = time.monotonic()
    command = [sys.executable, "-m", "mmreview", "recommend", *map(str, arguments)]
    process = subprocess.Popen(command, env={**os.environ, "MMREVIEW_CACHE": str(cache)})
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return {
        "seconds": round(time.monotonic() - start),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime),
        "peak_gigabytes": round(usage.ru_maxrss * 1024 / 1e9, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("case", choices=["instruments", "million", "sparse"])
    parser.add_argument("data", type=Path, nargs="?", help="the folder that holds instruments/")
    parser.add_argument("--rows", type=int, default=1_000_000, help="of made-up reviews")
    parser.add_argument("--cache", type=Path, help="a new folder in which to keep the features")
    parser.add_argument("--output", type=Path, default=Path("results"))
    arguments = parser.parse_args()
    if arguments.case == "instruments" and arguments.data is None:
        parser.error("name the data folder")
    if arguments.cache and arguments.cache.exists():
        parser.error("the cache must be new, so that the encoding is timed")

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if arguments.case != "instruments":
            write_made_up(scratch / "made_up.parquet", arguments.rows, arguments.case == "sparse")
            source = [scratch / "made_up.parquet", "--text-encoder", "features"]
        else:
            source = [arguments.data / "instruments" / "reviews.csv.gz"]
        results = measure(["fit", *source, "-o", scratch / "fitted"], arguments.cache or scratch / "cache")
    results["threads"] = int(os.environ.get("OMP_NUM_THREADS") or len(os.sched_getaffinity(0)))
    arguments.output.mkdir(parents=True, exist_ok=True)
    (arguments.output / f"recommend_cost_{arguments.case}.json").write_text(
        json.dumps(results, indent=2) + "\n"
    )
    print(results)


if __name__ == "__main__":
    main()
