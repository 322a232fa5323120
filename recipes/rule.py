"""A rule trained on people's labels of spam, from few labels and from all, against a linear baseline.

    python recipes/rule.py DATA --dtype bfloat16

Models learn from the split ``tune``. With ``--split tune``, an eighth of it is held out to score them.
"Label" is the model's likeliest label, and "flags" are what an audit with it makes of the same rows.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
from exports import real
from reporting import percent, write_results
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline

import mmreview
from mmreview.checks.content.check import ContentCheck

FEW = 200
FOREIGN = 300  # honest reviews in other languages


def macro_f1(truth: pd.Series, answers: object) -> float:
    return f1_score(truth, answers, average="macro")


def measure(
    learnt: pd.DataFrame, scored: pd.DataFrame, foreign: pd.DataFrame, models: mmreview.Models
) -> dict:
    baseline = make_pipeline(
        TfidfVectorizer(analyzer="char", ngram_range=(1, 4), sublinear_tf=True),
        LogisticRegression(C=10, class_weight="balanced", max_iter=1000),
    ).fit(learnt.text, learnt.label)
    with tempfile.TemporaryDirectory() as folder:
        model = mmreview.train(learnt[["text", "label"]], folder, dtype=models.dtype)
        labels = {label: "spam" for label in model.model.config.labels if label != "review"}
        alone = dict.fromkeys(ContentCheck.wording.codes, "nothing")
        policy = {"codes": alone, "models": [{"model": folder, "labels": labels}]}
        own, other = (
            pd.DataFrame(mmreview.audit(rows, checks="content", policy=policy, models=models)).content_status
            for rows in (scored[["text"]], foreign)
        )
    spam, flagged = (scored.label != "review").to_numpy(), (own == "conflictive").to_numpy()
    return {
        "Baseline, macro F1": macro_f1(scored.label, baseline.predict(scored.text)),
        "Label, macro F1": mmreview.evaluate(model, scored[["text", "label"]])["normal"]["macro_f1"],
        "Flags, macro F1": macro_f1(spam, flagged),
        "Flags right": spam[flagged].mean(),
        "Spam caught": flagged[spam].mean(),
        "Cannot tell": (own == "unverified").mean(),
        "Other languages flagged": (other == "conflictive").mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds real/")
    parser.add_argument("--split", choices=["tune", "test"], default="test")
    parser.add_argument("--draws", type=int, default=5, help=f"of {FEW} labels")
    parser.add_argument(
        "--classes", type=int, choices=[2, 4], default=2, help="4 keeps the file's own labels"
    )
    parser.add_argument("--dtype", help="the encoder's precision")
    parser.add_argument("--output", type=Path, default=Path("results"))
    arguments = parser.parse_args()

    rows = real(arguments.data, "spam")
    if arguments.classes == 2:
        rows["label"] = rows.label.where(rows.label == "review", "spam")
    tune = rows[rows.split == "tune"]
    scored = rows[rows.split == "test"] if arguments.split == "test" else tune.iloc[::8]
    tune = tune.drop(scored.index, errors="ignore")
    foreign = real(arguments.data, "hotels", arguments.split).sample(FOREIGN, random_state=0)[
        ["pros", "cons"]
    ]
    models = mmreview.Models(dtype=arguments.dtype)

    draws = [
        measure(tune.sample(FEW, random_state=draw), scored, foreign, models)
        for draw in range(arguments.draws)
    ]
    reports = {
        f"{FEW}, mean of {len(draws)} draws": pd.DataFrame(draws).mean().to_dict(),
        "their standard deviation": pd.DataFrame(draws).std().to_dict(),
        f"all {len(tune):,}": measure(tune, scored, foreign, models),
    }
    lines = [
        [name, *(f"{value:.3f}" if "F1" in what else f"{percent(value)}%" for what, value in report.items())]
        for name, report in reports.items()
    ]
    folder = arguments.output / f"rule_{arguments.classes}_{arguments.split}"
    write_results(folder, reports, ["Labels", *draws[0]], lines)


if __name__ == "__main__":
    main()
