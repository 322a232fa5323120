"""Tables 2 and 3, the gamma ablation and Figures 4 and 5 of "Reliable Conflictive Multi-View Learning".

python recipes/ecml DATA/features

Finished runs are kept in results/ecml/runs and are not repeated; delete that folder to measure afresh.
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from contenders import CONTENDERS, published
from figures import draw_conflict, draw_gamma, draw_uncertainty
from protocol import DATA_SETS, Predictor, Split, find_file, make_splits, measure

Runs = list[dict[str, float]]

TABLES = {
    "normal": "Table 2: accuracy (%) on the normal test sets",
    "conflictive": "Table 3: accuracy (%) on the conflictive test sets",
    "swap_auroc": "Swapped rows found by conflict (AUROC)",
    "noise_1_auroc": "Noise of sigma 1 told by a view's uncertainty (AUROC, worst view)",
    "noise_10_auroc": "Noise of sigma 10 told by a view's uncertainty (AUROC, worst view)",
}
PAPER = {
    "normal": dict(zip(DATA_SETS, (99.40, 98.50, 90.84, 76.19, 95.36, 94.71), strict=True)),
    "conflictive": dict(zip(DATA_SETS, (94.40, 76.50, 70.84, 56.97, 92.36, 84.00), strict=True)),
}


def run(
    file: Path, name: str, fit: Callable[[list[Split]], list[Predictor]], seeds: int, output: Path
) -> Runs:
    """Each seed's figures for one method on one data set."""
    kept = output / "runs" / f"{file.stem}-{name}-{seeds}-seeds.json"
    if not kept.exists():
        print(f"Running {kept.stem}", file=sys.stderr)
        splits = make_splits(file, seeds)
        kept.write_text(json.dumps([measure(*pair) for pair in zip(fit(splits), splits, strict=True)]))
    return json.loads(kept.read_text())


def summary(runs: Runs | None, key: str) -> str:
    if runs is None:
        return "not run"
    values, digits = [figures[key] for figures in runs], 3 if "auroc" in key else 2
    return f"{np.mean(values):.{digits}f} ± {np.std(values):.{digits}f}"


def markdown(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def tables(files: dict[str, Path], methods: Sequence[str], seeds: int, output: Path) -> str:
    runs = {
        (data_set, method): run(file, method, CONTENDERS[method], seeds, output)
        for method in methods
        for data_set, file in files.items()
    }
    sections = []
    for key, title in TABLES.items():
        shown = [method for method in methods if key in PAPER or method != "Softmax"]
        rows = [
            [name, *(summary(runs.get((name, method)), key) for method in shown)]
            + ([f"{PAPER[key][name]:.2f}"] if key in PAPER else [])
            for name in DATA_SETS
        ]
        header = ["Data", *shown, *(["ECML as published"] if key in PAPER else [])]
        sections.append(markdown(f"{title}, {seeds} seeds", header, rows))
    return "\n".join(sections)


def ablation(file: Path, gammas: Sequence[float], seeds: int, output: Path) -> str:
    runs = {
        gamma: run(file, f"gamma-{gamma:g}", partial(published, fusion="chain", gamma=gamma), seeds, output)
        for gamma in gammas
    }
    draw_gamma(runs, output / "gamma.png")
    rows = [[f"{gamma:g}", *(summary(runs[gamma], key) for key in PAPER)] for gamma in gammas]
    return markdown(f"ECML's accuracy (%) on Scene15 by gamma, {seeds} seeds", ["Gamma", *PAPER], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of .mat files, or one that has it as features/")
    parser.add_argument("-o", "--output", type=Path, default=Path("results/ecml"))
    parts = ["tables", "gamma", "figures"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--sets", nargs="+", choices=list(DATA_SETS), default=list(DATA_SETS))
    parser.add_argument("--methods", nargs="+", choices=list(CONTENDERS), default=list(CONTENDERS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--gammas", nargs="+", type=float, default=[0, 0.5, 1, 2])
    parser.add_argument("--gamma-seeds", type=int, default=3)
    arguments = parser.parse_args()

    folder = arguments.data / "features" if (arguments.data / "features").is_dir() else arguments.data
    files = {name: file for name in arguments.sets if folder.is_dir() and (file := find_file(folder, name))}
    if not files:
        parser.error(f"{folder} holds none of {', '.join(DATA_SETS[name] for name in arguments.sets)}")
    output = arguments.output
    (output / "runs").mkdir(parents=True, exist_ok=True)
    texts = {}
    if "tables" in arguments.parts:
        texts["tables.md"] = tables(files, arguments.methods, arguments.seeds, output)
    if "gamma" in arguments.parts and "Scene15" in files:
        texts["gamma.md"] = ablation(files["Scene15"], arguments.gammas, arguments.gamma_seeds, output)
    for name, text in texts.items():
        (output / name).write_text(text, encoding="utf-8")
        print(text)
    if "figures" in arguments.parts and "HandWritten" in files:
        draw_conflict(make_splits(files["HandWritten"], 1)[0], output / "figure-4.png")
    if "figures" in arguments.parts and "CUB" in files:
        draw_uncertainty(make_splits(files["CUB"], 1)[0], output / "figure-5.png")


if __name__ == "__main__":
    main()
