"""RMDPC (a BERT on a patent's title and another on its abstract), frozen and fine-tuned, against ours.

    python recipes/patents.py DATA [--encoder google-bert/bert-base-uncased] [--epochs 3]

Models learn from the split ``train`` and are scored on the other rows. Finished runs are kept in the
output folder and are not repeated; delete it to measure afresh.
"""

import argparse
import json
import re
from pathlib import Path

from reporting import draw_risk, percent, write_results

import mmreview

RUNS = {
    "rmdpc": "RMDPC, frozen",
    "rmdpc-tuned": "RMDPC, fine-tuned",
    "default": "Default method, frozen",
    "default-doc2vec": "Default method, frozen, plus doc2vec",
    "default-tuned": "Default method, fine-tuned",
}
SETTINGS = ("encoder", "dtype", "rows", "epochs", "learning_rate")


def measure(run: str, rows: list[dict], arguments: argparse.Namespace) -> dict:
    method, _, variant = run.partition("-")
    views = {"title": arguments.encoder, "abstract": arguments.encoder}
    if variant == "doc2vec":
        views["words"] = "doc2vec"
    tuning = {"fine_tune": True, "epochs": arguments.epochs, "learning_rate": arguments.learning_rate}
    pipeline = mmreview.train(
        [row for row in rows if row["split"] == "train"][: arguments.rows],
        views=views,
        label_column="section",
        method=method,
        dtype=arguments.dtype,
        **(tuning if variant == "tuned" else {}),
    )
    report = mmreview.evaluate(
        pipeline, [row for row in rows if row["split"] != "train"], label_column="section"
    )
    return {**report, "provenance": pipeline.model.config.provenance}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds patents/patents.csv")
    parser.add_argument("--output", type=Path, default=Path("results/patents"))
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--rows", type=int, help="learn from only the first so many rows")
    parser.add_argument("--epochs", type=int, default=1, help="of fine-tuning")
    parser.add_argument("--learning-rate", type=float, default=5e-5, help="of fine-tuning")
    parser.add_argument("--dtype", default="float32", help="bfloat16 is faster where the CPU has it")
    arguments = parser.parse_args()

    table = mmreview.read_table(arguments.data / "patents" / "patents.csv")
    rows = [{**row, "words": f"{row['title']}. {row['abstract']}"} for row in table]
    settings = "-".join(str(getattr(arguments, name)) for name in SETTINGS)
    folder = arguments.output / "runs" / re.sub(r"[^\w.]+", "-", settings)
    folder.mkdir(parents=True, exist_ok=True)
    reports = {}
    for run in arguments.runs:
        if not (kept := folder / f"{run}.json").exists():
            kept.write_text(json.dumps(measure(run, rows, arguments)), encoding="utf-8")
        reports[RUNS[run]] = json.loads(kept.read_bytes())

    header = ["Model", "Title", "Abstract", "Fused", "Macro F1", "Calibration error", "Conflictive set"]
    lines = [
        [
            name,
            *(percent(report["views"][view]["accuracy"]) for view in ("title", "abstract")),
            percent(report["normal"]["accuracy"]),
            percent(report["normal"]["macro_f1"]),
            f"{report['normal']['calibration_error']:.3f}",
            percent(report["conflictive"]["accuracy"]),
        ]
        for name, report in reports.items()
    ]
    write_results(arguments.output, reports, header, lines)
    draw_risk(arguments.output / "risk.png", reports, "Patent sections")


if __name__ == "__main__":
    main()
