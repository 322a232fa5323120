"""The content check on real exports, and on model-written reviews in languages that it was not fitted on.

    python recipes/content.py DATA --dtype bfloat16

Each set's split is audited as one export. With `--without`, the head is first fitted again, in memory,
without some languages or sets. `flags.csv` has the codes in the exports that are taken for honest.
"""

import argparse
import tomllib
from pathlib import Path

import pandas as pd
from exports import real
from fit.content import fit_head, inputs
from fit.content_rows import BOXES, labelled, tuning_rows
from reporting import percent, write_results
from sklearn.metrics import roc_auc_score

import mmreview
from mmreview.checks.content import head

HONEST = ("hotels", "fashion", "photos", "perfume", "restaurants", "marketplace", "apps", "listings", "irony")
TRIAL = Path(__file__).with_name("content_trial.toml")


def audited(rows: pd.DataFrame, models: mmreview.Models) -> pd.DataFrame:
    columns = [name for name in BOXES if name in rows and rows[name].any()]
    found = pd.DataFrame(mmreview.audit(rows[columns], checks="content", models=models), rows.index)
    codes = found.content_codes.fillna("")
    return rows.assign(
        conflict=found.conflict, flagged=found.status == "conflictive", codes=codes, reason=found.reason
    )


def spam(rows: pd.DataFrame) -> dict[str, float]:
    junk = rows.label == "non-review"
    return {
        "AUROC": roc_auc_score(junk, rows.conflict),
        f"flags right, of {rows.flagged.sum()}": junk[rows.flagged].mean(),
        f"caught, of {junk.sum()}": rows.flagged[junk].mean(),
    }


def honest(rows: pd.DataFrame) -> dict[str, float]:
    groups = {"": rows}
    if rows.rating.notna().all():
        low = rows.rating < (rows.rating.min() + rows.rating.max()) / 2
        groups |= {" among low ratings": rows[low], " among the others": rows[~low]}
    return {
        f"flagged{name}, {one.flagged.sum()} of {len(one)}": one.flagged.mean()
        for name, one in groups.items()
    }


def incentives(rows: pd.DataFrame) -> dict[str, float]:
    """A review that only mentions a sample is neither right nor wrong."""
    rows = rows[rows.kind != "sample"]
    declared, noted, noticed = rows.kind == "incentive", rows.codes.str.contains("incentive"), rows.noticed
    return {
        f"incentives found, of {declared.sum()}": noted[declared].mean(),
        f"found without the notice, of {(declared & ~noticed).sum()}": noted[declared & ~noticed].mean(),
        f"notes right, of {noted.sum()}": declared[noted].mean(),
    }


def trial(models: mmreview.Models) -> dict[str, float]:
    """Audited as one export, and so with much junk."""
    kinds = tomllib.loads(TRIAL.read_text(encoding="utf-8"))
    rows = pd.DataFrame(
        {"kind": kind, "text": text}
        for kind, some in kinds.items()
        for texts in some.values()
        for text in texts
    )
    report = {}
    for kind, some in audited(rows, models).groupby("kind"):
        report[f"{kind} flagged, of {len(some)}"] = some.flagged.mean()
        if kind != "honest":
            report[f"{kind} with its code"] = some.codes.str.contains(kind).mean()
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of evaluation sets")
    parser.add_argument("--split", choices=["tune", "test"], default="test")
    parser.add_argument("--without", nargs="+", default=[], help="languages or sets, such as: vi adverts")
    parser.add_argument("--dtype", help="the encoder's precision")
    parser.add_argument("--output", type=Path, default=Path("results"))
    arguments = parser.parse_args()
    data, split, without = arguments.data, arguments.split, arguments.without
    folder, models = (
        arguments.output / "_".join(["content", split, *without]),
        mmreview.Models(dtype=arguments.dtype),
    )

    if without:
        rows = tuning_rows(data)
        rows = rows[~(rows.language.isin(without) | rows.set.isin(without))].reset_index(drop=True)
        fitted, shipped = fit_head(rows, *inputs(rows, models)), head.shipped()
        vars(shipped).update(vars(fitted), screen=shipped.screen, signs=shipped.signs)
    sets = dict(list(labelled(data, split).groupby("set")))
    found = {name: audited(sets[name], models) for name in HONEST}
    reports = {
        "spam": spam(audited(real(data, "spam", split).query("label in ['review', 'non-review']"), models)),
        "adverts": {"caught": audited(sets["adverts"], models).flagged.mean()},
        **{name: honest(rows) for name, rows in found.items()},
        "trial": trial(models),
    }
    reports["perfume"] |= incentives(found["perfume"])
    lines = [
        [name, what, f"{value:.3f}" if "AUROC" in what else f"{percent(value)}%"]
        for name, report in reports.items()
        for what, value in report.items()
    ]
    write_results(folder, reports, ["Set", "Measure", "Result"], lines)
    coded = pd.concat(found.values()).query("codes != ''").sample(frac=1, random_state=0)
    coded[["set", "id", "kind", "codes", "conflict", "reason", *BOXES]].to_csv(
        folder / "flags.csv", index=False
    )


if __name__ == "__main__":
    main()
