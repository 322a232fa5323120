"""Score the dishes set with the default model, the conflictive degree alone and plain cosine.

    python recipes/dishes.py DATA/dishes

Writes ``table.md``, ``scores.csv`` and ``roc.png`` to the output folder.
"""

import argparse
import resource
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from cosine import cosine_distances
from reporting import write_results
from sklearn.metrics import roc_auc_score, roc_curve

import mmreview

METHODS = {"conflict": "Default model", "conflictive_degree": "Degree alone", "cosine": "Cosine"}


def gigabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def recall_at_false_flags(mismatch: pd.Series, scores: pd.Series, rate: float = 0.01) -> float:
    false_flags, caught, _ = roc_curve(mismatch, scores)
    return caught[false_flags <= rate].max()


def measure(rows: pd.DataFrame, column: str, flagged: pd.Series) -> dict[str, str]:
    main, near = rows[rows.kind != "near-swap"], rows[rows.kind.isin(["title", "near-swap"])]
    figures = {
        "AUROC": f"{roc_auc_score(main.mismatch, main[column]):.3f}",
        "Mismatches caught at 1% false flags": f"{recall_at_false_flags(main.mismatch, main[column]):.1%}",
        "Honest rows flagged": f"{flagged[main.index[main.mismatch == 0]].mean():.1%}",
        "Mismatches caught": f"{flagged[main.index[main.mismatch == 1]].mean():.1%}",
    }
    for kind, group in rows.groupby("kind"):
        figures[f"`{kind}` rows flagged ({len(group)})"] = f"{flagged[group.index].mean():.1%}"
    return figures | {
        "`near-swap` against `title`, AUROC": f"{roc_auc_score(near.mismatch, near[column]):.3f}"
    }


def compare(rows: pd.DataFrame) -> dict[str, dict[str, str]]:
    """The default model flags at its own threshold; the others where they catch 80% of mismatches."""
    mismatches = rows[(rows.mismatch == 1) & (rows.kind != "near-swap")]
    flags = {column: rows[column] >= np.quantile(mismatches[column], 0.2) for column in METHODS}
    flags["conflict"] = rows.status == "conflictive"
    return {name: measure(rows, column, flags[column]) for column, name in METHODS.items()}


def plot(rows: pd.DataFrame, path: Path) -> None:
    main = rows[rows.kind != "near-swap"]
    figure, axes = plt.subplots(figsize=(5.5, 4), layout="constrained")
    for column, name in METHODS.items():
        axes.plot(*roc_curve(main.mismatch, main[column])[:2], label=name)
    axes.set(
        xlim=(0, 0.3), ylim=(0, 1), xlabel="Share of honest rows flagged", ylabel="Share of mismatches caught"
    )
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with test.csv")
    parser.add_argument("--split", default="test", choices=["test", "tune"])
    parser.add_argument("--exact", dest="fast", action="store_false", help="read every review in full")
    parser.add_argument("--dtype", help="the encoders' precision, such as bfloat16")
    parser.add_argument("--cosine-dtype", default="float32", help="the baseline's precision")
    parser.add_argument("-o", "--output", type=Path, default=Path("results/dishes"))
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    source, scores = arguments.data / f"{arguments.split}.csv", arguments.output / "scores.csv"

    mmreview.scan_file(source, scores, fast=arguments.fast, dtype=arguments.dtype)
    peak = gigabytes(resource.getrusage(resource.RUSAGE_SELF))
    rows = pd.read_csv(scores)
    photos = [arguments.data / image for image in rows.image]
    rows["cosine"] = cosine_distances(list(rows.text), photos, arguments.cosine_dtype)

    rows.to_csv(scores, index=False)
    plot(rows, arguments.output / "roc.png")
    reports = compare(rows)
    lines = [[figure, *(report[figure] for report in reports.values())] for figure in reports["Cosine"]]
    write_results(arguments.output, reports, ["", *reports], lines)
    print(f"Peak memory of the scan: {peak:.1f} GB")


if __name__ == "__main__":
    main()
