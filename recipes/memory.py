"""What a store of 200,000 reviews adds to the time of an audit of 1,000 more, and of the server's answer.

    python recipes/memory.py FOLDER [--stores FULL EMPTY EMPTY]

The reviews and the tiny models are those of `scaling.py`. The new reviews come from the same items and
accounts as the stored ones, so nearly each has a listing of its own with twenty earlier reviews. FOLDER keeps
the filled store, and a second run adds the next reviews to it. Each measurement is a process of its own, with
no feature cache. Needs Linux.
"""

import argparse
import base64
import csv
import json
import multiprocessing
import resource
import statistics
import tempfile
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from scaling import ROWS_A_PHOTO, make_tiny_models, write_reviews

WARMING, ADDED, POSTED, RUNS = 40, 1000, 300, 12


def models(folder: Path) -> object:
    import mmreview

    return mmreview.Models(
        folder / "model", text_model=folder / "bert", stars_model=folder / "stars", cache=False
    )


def rows_of(folder: Path, start: int, count: int) -> list[dict]:
    with (folder / "reviews.csv").open(newline="") as file:
        rows = (row for number, row in enumerate(csv.DictReader(file)) if start <= number < start + count)
        return [{name: cell for name, cell in row.items() if name != "label"} for row in rows]


def add(folder: Path, store: str, start: int, count: int) -> dict:
    """The clock starts once the models are loaded, which would else hide the difference."""
    import mmreview

    loaded = models(folder)
    mmreview.audit(mmreview.read_table(rows_of(folder, 0, WARMING), image_folder=folder), models=loaded)
    mmreview.write_table(rows_of(folder, start, count), folder / "export.csv")
    with tempfile.TemporaryDirectory() as scratch:
        began, busy = time.perf_counter(), time.process_time()
        mmreview.audit(folder / "export.csv", Path(scratch, "flags.csv"), store=store, models=loaded)
        return {"seconds": time.perf_counter() - began, "cpu_seconds": time.process_time() - busy}


def answer(folder: Path, store: str, start: int, count: int) -> dict:
    """One review a request. The few that come first in an empty store are its only history."""
    import mmreview

    seconds: dict[bool, list[float]] = {False: [], True: []}
    with mmreview.launch_server(port=0, block=False, store=store, models=models(folder)) as server:
        for row in rows_of(folder, start, count):
            photos = [
                base64.b64encode((folder / name).read_bytes()).decode()
                for name in filter(None, [row["image"]])
            ]
            body = json.dumps({"reviews": [row | {"image": photos}]}).encode()
            request = urllib.request.Request(
                f"{server.url}/v1/check", body, {"Content-Type": "application/json"}
            )
            began = time.perf_counter()
            with urllib.request.urlopen(request) as response:
                assert json.load(response)["results"][0]["error"] is None
            seconds[bool(photos)].append(time.perf_counter() - began)
    return {
        "mean_seconds": statistics.mean(seconds[False] + seconds[True]),
        "median_seconds_without_photo": statistics.median(seconds[False]),
        "median_seconds_with_photo": statistics.median(seconds[True]),
    }


def with_peak(step: Callable[..., dict | None], *arguments: object) -> dict:
    return (step(*arguments) or {}) | {
        "peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    }


def alone(step: Callable[..., dict | None], *arguments: object) -> dict:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(with_peak, step, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=200_000, help="in the full store")
    parser.add_argument("--stores", nargs=3, metavar=("FULL", "EMPTY", "EMPTY"), help="default: SQLite files")
    arguments = parser.parse_args()
    folder, size, log = arguments.folder.resolve(), arguments.rows, arguments.folder / "runs.jsonl"
    runs = len(log.read_text().splitlines()) if log.exists() else 0
    full, *empty = arguments.stores or [
        str(folder / f"{name}.db") for name in ("full", f"a{runs}", f"b{runs}")
    ]
    if not runs:
        folder.mkdir(parents=True)
        alone(make_tiny_models, folder)
        write_reviews(folder / "reviews.csv", size + RUNS * (ADDED + POSTED), ROWS_A_PHOTO)
        log.write_text(json.dumps({"filling": alone(add, folder, full, 0, size)}) + "\n")

    start, report = size + max(0, runs - 1) * (ADDED + POSTED), {}
    for step, store, first, count in (
        (add, empty[0], start, ADDED),
        (answer, empty[1], start + ADDED, POSTED),
    ):
        without, beside = (alone(step, folder, one, first, count) for one in (store, full))
        ratios = {name: beside[name] / without[name] for name in beside}
        report[step.__name__] = {"empty": without, "full": beside, "ratios": ratios}
    with log.open("a") as file:
        file.write(json.dumps(report) + "\n")
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
