"""Train on tweets whose text and photo agree, then find those that people labelled as opposite.

    python recipes/sentiment.py DATA

Models learn from train.csv and validation.csv, which hold no conflict, and are scored on test.csv.
"""

import argparse
from pathlib import Path

from matplotlib.figure import Figure
from reporting import draw_risk, percent, write_results

import mmreview

HEADLINE = "Default method, three views"
RUNS = {
    HEADLINE: ("default", ("text", "tone", "image")),
    "Default method, two views": ("default", ("text", "image")),
    "ECML, two views": ("ecml", ("text", "image")),
    "Train with no option": ("default", ()),
}


def draw_conflicts(file: Path, rows: list[dict], threshold: float) -> None:
    figure = Figure(figsize=(6.5, 4), layout="constrained")
    axes = figure.subplots()
    for mismatch, name in (("0", "Labels agree"), ("1", "Labels are opposite")):
        values = [row["conflict"] for row in rows if row["mismatch"] == mismatch]
        axes.hist(values, bins=20, range=(0, 1), alpha=0.6, label=name)
    axes.axvline(threshold, color="black", linestyle="--", label="Flag threshold")
    axes.set(title="Tweets' text against their photo", xlabel="conflict", ylabel="Tweets")
    axes.legend()
    figure.savefig(file, dpi=150)


def accuracy_cells(report: dict) -> list[str]:
    accuracies = [
        part["accuracy"] for part in (report["views"]["text"], report["views"]["image"], report["normal"])
    ]
    return [*map(percent, accuracies), f"{report['normal']['calibration_error']:.3f}"]


def conflict_cells(report: dict) -> list[str]:
    found = report["mismatch"]
    return [f"{found['conflict_auroc']:.3f}", percent(found["caught"]), percent(found["false_flags"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds sentiment/")
    parser.add_argument("--output", type=Path, default=Path("results/sentiment"))
    parser.add_argument("--text-encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument(
        "--tone-encoder",
        default="distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        help="reads the text a second time, as a third view",
    )
    parser.add_argument("--image-encoder", default="google/siglip2-base-patch16-224")
    parser.add_argument("--dtype", default="float32", help="bfloat16 is faster where the CPU has it")
    arguments = parser.parse_args()

    folder = arguments.data / "sentiment"
    rows = [row for name in ("train", "validation") for row in mmreview.read_table(folder / f"{name}.csv")]
    training = mmreview.read_table(rows, image_folder=folder, columns={"tone": "text"})
    test = mmreview.read_table(folder / "test.csv", columns={"tone": "text"})
    arguments.output.mkdir(parents=True, exist_ok=True)
    reports = {}
    for name, (method, names) in RUNS.items():
        views = {view: getattr(arguments, f"{view}_encoder") for view in names}
        pipeline = mmreview.train(training, views=views, method=method, dtype=arguments.dtype)
        reports[name] = {**mmreview.evaluate(pipeline, test), "provenance": pipeline.model.config.provenance}
        if name == HEADLINE:
            mmreview.scan_file(test, scores := arguments.output / "scores.jsonl", model=pipeline)
            scored = list(mmreview.read_table(scores))
            draw_conflicts(arguments.output / "conflict.png", scored, reports[name]["threshold"])

    header = [
        "Model",
        "Text",
        "Photo",
        "Fused",
        "Calibration error",
        "Conflict AUROC",
        "Caught",
        "False flags",
    ]
    lines = [[name, *accuracy_cells(report), *conflict_cells(report)] for name, report in reports.items()]
    write_results(arguments.output, reports, header, lines)
    draw_risk(arguments.output / "risk.png", reports, "Sentiment of tweets whose views agree")


if __name__ == "__main__":
    main()
