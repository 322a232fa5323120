"""Time whole processes on the same rows: the default path, ``--fast`` and the cosine script.

    python recipes/speed.py DATA/dishes

The rows are of all kinds, and share no photo and no text. The feature cache starts empty. Two one-row
scans come first: one prepares the labels and the 8-bit weights, and one times a warm start.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from dishes import gigabytes, recall_at_false_flags
from reporting import write_results
from sklearn.metrics import roc_auc_score


def distinct_rows(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    """Each kind in about its share of the file; the rarest choose first."""
    rows, chosen = rows.sample(frac=1, random_state=0), rows[:0]
    shares = rows.kind.value_counts(normalize=True, ascending=True)
    for kind, total in (shares.cumsum() * count).round().items():
        free = rows[(rows.kind == kind) & ~rows.image.isin(chosen.image) & ~rows.text.isin(chosen.text)]
        free = free.drop_duplicates("image").drop_duplicates("text")
        chosen = pd.concat([chosen, free[: int(total) - len(chosen)]])
    return chosen.sample(frac=1, random_state=0).reset_index(drop=True)


def run(arguments: list, cache: Path) -> tuple[float, float]:
    """Seconds from start to exit, and peak gigabytes."""
    start = time.perf_counter()
    environment = {**os.environ, "MMREVIEW_CACHE": str(cache)}
    process = subprocess.Popen([sys.executable, *arguments], env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    return time.perf_counter() - start, gigabytes(usage)


def benchmark(rows: pd.DataFrame, data: Path, folder: Path) -> dict[str, dict[str, float]]:
    source, single, output, cache = (folder / name for name in ("rows.csv", "one.csv", "out.csv", "cache"))
    rows[1:].to_csv(source, index=False)
    rows[:1].to_csv(single, index=False)
    timed = rows[1:].reset_index()
    main = timed.kind != "near-swap"

    def measure(arguments: list) -> dict[str, float]:
        seconds, peak = run(arguments, cache)
        conflict = pd.read_csv(output).conflict
        return {
            "Reviews a second": len(timed) / seconds,
            "Peak GB": peak,
            "AUROC": roc_auc_score(timed.mismatch[main], conflict[main]),
            "Caught at 5% false flags": recall_at_false_flags(timed.mismatch[main], conflict[main]),
        }

    reports = {}
    for name, flags in {"Default": [], "Fast": ["--fast"]}.items():
        scan = ["-m", "mmreview", "scan", "-o", output, "--image-folder", data, *flags]
        first, warm = (run([*scan, single, "--no-cache"], cache)[0] for _ in range(2))
        reports[name] = {**measure([*scan, source]), "First start (s)": first, "Warm start (s)": warm}
    reports["Cosine script"] = measure([Path(__file__).with_name("cosine.py"), source, output])
    for report in reports.values():
        report["Times the script"] = report["Reviews a second"] / reports["Cosine script"]["Reviews a second"]
    return reports


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with test.csv")
    parser.add_argument("--rows", type=int, default=400)
    parser.add_argument("-o", "--output", type=Path, default=Path("results/speed"))
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    rows = distinct_rows(pd.read_csv(data / "test.csv"), arguments.rows + 1)
    rows["image"] = [str(data / image) for image in rows.image]
    print(f"{len(rows) - 1} rows:", rows.kind[1:].value_counts().to_dict(), flush=True)

    with tempfile.TemporaryDirectory() as folder:
        reports = benchmark(rows, data, Path(folder))
    lines = [
        [figure, *(f"{report[figure]:.3f}" if figure in report else "" for report in reports.values())]
        for figure in reports["Default"]
    ]
    write_results(arguments.output, reports, ["", *reports], lines)


if __name__ == "__main__":
    main()
