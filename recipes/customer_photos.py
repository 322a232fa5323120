"""Score real reviews with their authors' photos, by the default model and by plain cosine.

    python recipes/customer_photos.py DATA/customer-photos

Writes ``table.md``, ``scores.csv`` and ``report.html`` to the output folder.
"""

import argparse
import json
import resource
from pathlib import Path

import numpy as np
import pandas as pd
from cosine import cosine_distances
from dishes import gigabytes, recall_at_false_flags
from reporting import write_results
from sklearn.metrics import roc_auc_score

import mmreview


def worst_cosines(rows: pd.DataFrame, folder: Path, dtype: str) -> pd.Series:
    """Each review's largest cosine distance between its text and one of its photos."""
    pairs = rows.assign(image=rows.image.map(json.loads)).explode("image")
    distances = cosine_distances(list(pairs.text), [folder / image for image in pairs.image], dtype)
    return pd.Series(distances, pairs.index).groupby(level=0).max()


def measure(rows: pd.DataFrame, column: str, flagged: pd.Series) -> dict[str, str]:
    foreign, shop = (rows[rows.kind.isin(["own", kind])] for kind in ("foreign", "same-shop"))
    caught = recall_at_false_flags(foreign.mismatch, foreign[column], 0.02)
    return {
        "`foreign`, AUROC": f"{roc_auc_score(foreign.mismatch, foreign[column]):.3f}",
        "`foreign` caught at 2% false flags": f"{caught:.1%}",
        "`same-shop`, AUROC": f"{roc_auc_score(shop.mismatch, shop[column]):.3f}",
        **{
            f"`{kind}` rows flagged": f"{share:.1%}"
            for kind, share in flagged.groupby(rows.kind).mean().items()
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with test.csv")
    parser.add_argument("--split", default="test", choices=["test", "tune"])
    parser.add_argument("--exact", dest="fast", action="store_false", help="read every review in full")
    parser.add_argument("--dtype", help="the encoders' precision, such as bfloat16")
    parser.add_argument("--cosine-dtype", default="float32", help="the baseline's precision")
    parser.add_argument("-o", "--output", type=Path, default=Path("results/customer-photos"))
    arguments = parser.parse_args()
    source, scores = arguments.data / f"{arguments.split}.csv", arguments.output / "scores.csv"
    arguments.output.mkdir(parents=True, exist_ok=True)

    mmreview.scan_file(
        source, scores, fast=arguments.fast, dtype=arguments.dtype, report=arguments.output / "report.html"
    )
    print(f"Peak memory of the scan: {gigabytes(resource.getrusage(resource.RUSAGE_SELF)):.1f} GB")
    rows = pd.read_csv(scores)
    rows["cosine"] = worst_cosines(rows, arguments.data, arguments.cosine_dtype)
    rows.to_csv(scores, index=False)

    # The default model flags at its own threshold. Cosine has none, so it is given the best one for 2%.
    limit = np.quantile(rows.cosine[rows.kind == "own"], 0.98, method="higher")
    reports = {
        "Default model": measure(rows, "conflict", rows.status == "conflictive"),
        "Cosine": measure(rows, "cosine", rows.cosine > limit),
    }
    lines = [[figure, *(report[figure] for report in reports.values())] for figure in reports["Cosine"]]
    write_results(arguments.output, reports, ["", *reports], lines)


if __name__ == "__main__":
    main()
