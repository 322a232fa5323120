"""Real complaints about jackets, with photos of jackets, of shoes and hats, and with a listing's title.

    python recipes/garments.py DATA

No review has its author's photo: people's photos of their own clothes stand in, whole and as close-ups.
"""

import argparse
import random
from pathlib import Path

import pandas as pd
from fit.subjects import close_up, garments, home_photos
from reporting import percent, write_results

import mmreview

# Model-written, and fitted on by nothing.
TITLES = [
    "Women's Quilted Puffer Jacket, Olive",
    "Northfell Nano Insulated Hoody - Women's",
    "Belted Wool Blend Coat",
    "W's Cascade 3L Rain Jacket",
    "Cropped Moto Jacket",
    "Women's Highland Sweater Fleece Jacket",
]


def reviews(data: Path, split: str) -> pd.DataFrame:
    said = garments(data, split, 45).query("things == 'jacket' and rating <= 3")
    shown, rng = home_photos(data), random.Random(0)
    jackets, others = (
        list(shown.image[shown.category.isin(kinds)]) for kinds in (["outwear"], ["shoes", "hat"])
    )
    photos = {
        "jacket": lambda: rng.choice(jackets),
        "close-up": lambda: close_up(rng.choice(jackets), rng.randrange(3)),
        "shoes or hat": lambda: rng.choice(others),
    }
    rows = [
        {"kind": kind, "title": row.title, "text": row.text, "image": draw(), "item_title": title}
        for row in said.itertuples()
        for kind, draw in photos.items()
        for title in (rng.choice(TITLES), "")
    ]
    return pd.DataFrame(rows)


def figures(rows: pd.DataFrame) -> dict[str, str]:
    own, wrong = rows[rows.kind != "shoes or hat"], rows[rows.kind == "shoes or hat"]
    reliable = own[own.reliability > 0.7]
    shares = {
        "With shoes or a hat: flagged": wrong.status == "conflictive",
        "With shoes or a hat: `consistent`": wrong.status == "consistent",
        "With a jacket, whole or close up: flagged": own.status == "conflictive",
        "With a jacket: `consistent`": own.status == "consistent",
        "With a jacket: `label` is right": own.label == "jacket",
        "With a jacket: `reliability` is above 0.7": own.reliability > 0.7,
        "Of those: `label` is right": reliable.label == "jacket",
    }
    return {name: f"{percent(found.mean())}%" for name, found in shares.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of evaluation sets")
    parser.add_argument("--split", default="test", choices=["test", "tune"])
    parser.add_argument("--dtype", help="the encoders' precision, such as bfloat16")
    parser.add_argument("-o", "--output", type=Path, default=Path("results/garments"))
    arguments = parser.parse_args()

    rows = reviews(arguments.data, arguments.split)
    results, _ = mmreview.Models(dtype=arguments.dtype).score(rows.drop(columns="kind").to_dict("records"))
    rows = rows.join(pd.DataFrame(results)[["status", "label", "reliability"]])
    reports = {
        "With the title": figures(rows[rows.item_title != ""]),
        "Without": figures(rows[rows.item_title == ""]),
    }
    lines = [[figure, *(report[figure] for report in reports.values())] for figure in reports["Without"]]
    write_results(arguments.output, reports, [f"{rows.text.nunique()} complaints", *reports], lines)


if __name__ == "__main__":
    main()
