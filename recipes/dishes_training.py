"""What labelled rows buy: models trained on 4, 16 and all rows a class, against zero-shot.

    python recipes/dishes_training.py DATA

Models learn from dishes/train.csv and are scored on dishes/test.csv, whose pairs are constructed.
"""

import argparse
import random
import sys
from pathlib import Path
from statistics import mean

from matplotlib.figure import Figure
from reporting import percent, write_results

import mmreview

SIZES = {"4": 4, "16": 16, "all": None}
COLUMNS = {
    "photo_accuracy": "Photo accuracy",
    "title_auroc": "AUROC, titles of the 18 classes",
    "auroc": "AUROC, all kinds",
    "caught": "Caught",
    "false_flags": "False flags",
    "near_swap_auroc": "AUROC, near-swap",
}


def draw_rows(rows: list[dict], size: int | None, seed: int) -> list[dict]:
    shuffled = random.Random(seed).sample(rows, len(rows))
    labels = sorted({row["label"] for row in rows})
    return [row for label in labels for row in [row for row in shuffled if row["label"] == label][:size]]


def measure(pipeline, test: list[dict], folder: Path) -> dict[str, float]:
    def report(wanted) -> dict:
        rows = mmreview.read_table([row for row in test if wanted(row)], image_folder=folder)
        return mmreview.evaluate(pipeline, rows, label_column="dish")

    titles = report(lambda row: row["kind"] in ("title", "title-swap") and row["dish"])
    headline = report(lambda row: row["kind"] != "near-swap")["mismatch"]
    near = report(lambda row: row["kind"] in ("title", "near-swap"))["mismatch"]
    return {
        "photo_accuracy": titles["views"]["image"]["accuracy"],
        "title_auroc": titles["mismatch"]["conflict_auroc"],
        "auroc": headline["conflict_auroc"],
        "caught": headline["caught"],
        "false_flags": headline["false_flags"],
        "near_swap_auroc": near["conflict_auroc"],
    }


def draw_curves(file: Path, means: dict[str, dict[str, float]]) -> None:
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    for axes, key in zip(figure.subplots(1, 3), COLUMNS, strict=False):
        axes.plot(list(SIZES), [means[size][key] for size in SIZES], "o-", label="Trained")
        axes.axhline(means["zero-shot"][key], color="black", linestyle="--", label="Zero-shot")
        axes.set(title=COLUMNS[key], xlabel="Rows a class")
    figure.axes[0].legend()
    figure.savefig(file, dpi=150)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds dishes/")
    parser.add_argument("--output", type=Path, default=Path("results/dishes-training"))
    parser.add_argument("--seeds", type=int, default=3, help="how often 4 and 16 rows a class are drawn")
    parser.add_argument("--dtype", default="float32", help="the encoders' precision")
    arguments = parser.parse_args()

    folder = arguments.data / "dishes"
    training, test = (list(mmreview.read_table(folder / f"{name}.csv")) for name in ("train", "test"))
    runs: dict[str, list[dict[str, float]]] = {name: [] for name in ("zero-shot", *SIZES)}
    for name, size in SIZES.items():
        for seed in range(arguments.seeds if size else 1):
            rows = mmreview.read_table(draw_rows(training, size, seed), image_folder=folder)
            runs[name].append(measure(mmreview.train(rows, seed=seed, dtype=arguments.dtype), test, folder))
            print(f"{name} rows a class, seed {seed}: {runs[name][-1]}", file=sys.stderr)
    runs["zero-shot"].append(
        measure(mmreview.load_pipeline(labels=folder / "labels.txt", dtype=arguments.dtype), test, folder)
    )

    means = {name: {key: mean(run[key] for run in some) for key in COLUMNS} for name, some in runs.items()}
    lines = [
        [name, *(f"{value:.3f}" if "auroc" in key else percent(value) for key, value in figures.items())]
        for name, figures in means.items()
    ]
    write_results(arguments.output, runs, ["Rows a class", *COLUMNS.values()], lines)
    draw_curves(arguments.output / "curves.png", means)


if __name__ == "__main__":
    main()
