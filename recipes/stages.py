"""Compare the flags of a default audit with those of an exact one, by export and by check.

    python recipes/stages.py DATA

Each set's split is audited as one export, but reviews with photos have only the photo check, as their texts
and photos repeat. Flags of whole listings count under `listing`, and notes under `content`.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from exports import real
from reporting import write_results

import mmreview

COLUMNS = ["user", "item", "item_title", "item_category", "time", "rating", "title", "text", "pros", "cons"]
REAL = ("restaurants", "hotels", "fashion", "marketplace", "perfume", "spam", "adverts")
SETS = (*REAL, "stars", "listings", "customer-photos", "dishes")


def findings(data: Path, name: str, split: str, size: int, models: mmreview.Models) -> Iterator[tuple]:
    """Each flag and note, as its check and what tells it from the others."""
    rows = real(data, name, split) if name in REAL else pd.read_csv(data / name / f"{split}.csv")
    rows = rows.sample(size, random_state=0).sort_index() if len(rows) > size else rows
    table = mmreview.read_table(
        rows.filter([*COLUMNS, "image"]), image_folder=data / name if "image" in rows else None
    )
    found = mmreview.audit(table, checks="photo" if "image" in rows else None, models=models)
    for place, row in enumerate(found):
        yield from (
            (check, place) for check in (row["flags"] or "").split(",") if check not in ("", "content")
        )
        yield from (("content", place, code) for code in (row.get("content_codes") or "").split(",") if code)
        if (row.get("item_conflict") or 0) > 0.5:
            yield "listing", row.get("item") or row["item_title"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of evaluation sets")
    parser.add_argument("--split", choices=["tune", "test"], default="test")
    parser.add_argument("--only", nargs="+", choices=SETS, default=SETS, metavar="SET")
    parser.add_argument("--rows", type=int, default=3000, help="the most of each set, taken at random")
    parser.add_argument("--output", type=Path, default=Path("results"))
    arguments = parser.parse_args()
    models, lines = mmreview.Models(), []
    for name in arguments.only:
        staged, exact = (
            set(findings(arguments.data, name, arguments.split, arguments.rows, one))
            for one in (models, models.exactly())
        )
        counts = [Counter(one[0] for one in some) for some in (exact, exact - staged, staged - exact)]
        lines += [
            [name, check, *(str(one[check]) for one in counts)] for check in sorted(counts[0] + counts[2])
        ]
    header = ["Set", "Check", "Exact flags", "Missed by the default", "Raised by the default alone"]
    write_results(arguments.output / f"stages_{arguments.split}", {"lines": lines}, header, lines)


if __name__ == "__main__":
    main()
