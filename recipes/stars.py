"""The stars check on real exports with nothing planted, and on mirrored ratings.

    python recipes/stars.py DATA --dtype bfloat16

Each set's split is audited as one export. The weights were fitted on the tuning split, which flatters them.
`flags.csv` has the flags of the exports that nobody has judged, in a random order, to be read.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from exports import real
from reporting import percent, write_results
from sklearn.metrics import roc_auc_score

import mmreview

COLUMNS = ["rating", "title", "text", "pros", "cons"]
UPHELD_BY = 3  # of five readers


def audited(rows: pd.DataFrame, models: mmreview.Models) -> pd.DataFrame:
    found = pd.DataFrame(mmreview.audit(rows.filter(COLUMNS), checks="stars", models=models), rows.index)
    return rows.assign(conflict=found.conflict, flagged=found.status == "conflictive", reason=found.reason)


def restaurants(rows: pd.DataFrame) -> dict[str, float]:
    upheld = rows.against >= UPHELD_BY
    return {
        f"flags that readers uphold, of {rows.flagged.sum()}": upheld[rows.flagged].mean(),
        f"conflicts caught, of {upheld.sum()}": rows.flagged[upheld].mean(),
        "AUROC": roc_auc_score(upheld, rows.conflict),
    }


def hotels(rows: pd.DataFrame) -> dict[str, float]:
    worst = rows.groupby("language").flagged.mean().max()
    return {"flagged": rows.flagged.mean(), "flagged in the worst language": worst}


def mirrored(rows: pd.DataFrame) -> dict[str, float]:
    wrong = rows.mismatch == 1
    return {
        "mirrored ones and fives caught": rows.flagged[wrong & rows.rating.isin([1, 5])].mean(),
        "mirrored twos and fours caught": rows.flagged[wrong & rows.rating.isin([2, 4])].mean(),
        "others flagged": rows.flagged[~wrong].mean(),
        **{
            f"AUROC on {name}": roc_auc_score(some.mismatch, some.conflict)
            for name, some in rows.groupby("source")
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds real/ and stars/")
    parser.add_argument("--split", choices=["tune", "test"], default="test")
    parser.add_argument("--dtype", help="the models' precision")
    parser.add_argument("--exact", dest="fast", action="store_false", help="read every review in full")
    parser.add_argument("--output", type=Path, default=Path("results"))
    arguments = parser.parse_args()
    data, split, folder = arguments.data, arguments.split, arguments.output / f"stars_{arguments.split}"
    models = mmreview.Models(dtype=arguments.dtype, fast=arguments.fast)

    irony = pd.read_csv(data / "stars" / "readers.csv.gz", keep_default_na=False)
    irony = irony[((irony.index % 4 == 0) == (split == "tune")) & (irony.ironic == 1)]
    planted = pd.read_csv(data / "stars" / f"{split}.csv", keep_default_na=False)
    unjudged = {
        name: audited(real(data, name, split), models) for name in ("fashion", "marketplace", "perfume")
    }
    reports = {
        "restaurants": restaurants(audited(real(data, "restaurants", split), models)),
        "hotels": hotels(audited(real(data, "hotels", split), models)),
        "Vietnamese": {
            "flagged": audited(real(data, "spam", split).query("label == 'review'"), models).flagged.mean()
        },
        **{name: {"flagged": rows.flagged.mean()} for name, rows in unjudged.items()},
        "irony": {"flagged": audited(irony, models).flagged.mean()},
        "planted": mirrored(audited(planted, models)),
    }
    lines = [
        [name, what, f"{value:.3f}" if "AUROC" in what else f"{percent(value)}%"]
        for name, report in reports.items()
        for what, value in report.items()
    ]
    write_results(folder, reports, ["Set", "Measure", "Result"], lines)
    flags = pd.concat(unjudged, names=["set", None]).query("flagged").reset_index("set")
    flags = flags.iloc[np.random.default_rng(0).permutation(len(flags))]
    flags[["set", "id", "conflict", "reason", "title", "text"]].to_csv(folder / "flags.csv", index=False)


if __name__ == "__main__":
    main()
