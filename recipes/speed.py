"""Time whole processes on real reviews, with an empty cache and no options, against what one would write.

    python recipes/speed.py DATA text --rows 3000   # `audit` of fashion, against nlptown's stars model alone
    python recipes/speed.py DATA photos             # `scan` of reviews with photos, against cosine.py

A baseline runs in the precision that this CPU is fastest in. The reviews with photos are honest, as nearly
all of an export's are: the `own` rows of the customer photos, and catalogue photos with their titles.
"""

import argparse
import json
import tempfile
from pathlib import Path

import pandas as pd
from exports import real
from processes import fastest_precision, run
from reporting import write_results

from mmreview.model.pinned import STARS_MODEL

GOODS = 50  # rows
STARS_SCRIPT = f"""
import sys, pandas, transformers
rows = pandas.read_csv(sys.argv[1], keep_default_na=False)
classify = transformers.pipeline("text-classification", "{STARS_MODEL}", dtype=sys.argv[2])
classify(sorted(rows.title + ". " + rows.text, key=len), batch_size=16, truncation=True)
"""


def text(data: Path, folder: Path, size: int | None, dtype: str) -> dict[str, list]:
    real(data, "fashion").drop(columns="split")[:size].to_csv(source := folder / "rows.csv", index=False)
    audit = ["-m", "mmreview", "audit", source, "-o", folder / "out.csv"]
    return {"baseline": ["-c", STARS_SCRIPT, source, dtype], "audit": audit, "a second audit": audit}


def photos(data: Path, folder: Path, size: int | None, dtype: str) -> dict[str, list]:
    """The script is given a row for each photo, and encodes each text once."""
    reviews = pd.read_csv(data / "customer-photos" / "test.csv").query("kind == 'own'")
    reviews["image"] = [
        [str(data / "customer-photos" / one) for one in json.loads(some)] for some in reviews.image
    ]
    goods = pd.read_csv(data / "goods" / "items.csv").dropna(subset="title").sample(GOODS, random_state=0)
    goods = pd.DataFrame({"text": goods.title, "image": [[str(data / "goods" / one)] for one in goods.image]})
    rows = pd.concat([reviews[["text", "image"]], goods])[:size]
    source, pairs, output = (folder / f"{name}.csv" for name in ("rows", "pairs", "out"))
    rows.assign(image=rows.image.map(json.dumps)).to_csv(source, index=False)
    rows.explode("image").to_csv(pairs, index=False)
    return {
        "baseline": [Path(__file__).with_name("cosine.py"), pairs, folder / "cosines.csv", dtype],
        "scan": ["-m", "mmreview", "scan", source, "-o", output, "--image-folder", "/"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of evaluation sets")
    parser.add_argument("kind", choices=["text", "photos"])
    parser.add_argument("--rows", type=int, help="how many of the first rows (default: all)")
    parser.add_argument("--output", type=Path, default=Path("results"))
    arguments = parser.parse_args()
    dtype, prepare = fastest_precision(), {"text": text, "photos": photos}[arguments.kind]
    print(f"The baseline runs in {dtype}.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        commands = prepare(arguments.data.resolve(), Path(folder), arguments.rows, dtype)
        costs = {name: run(command, Path(folder) / "cache") for name, command in commands.items()}
    lines = [
        [name, f"{seconds:.0f}", f"{costs['baseline'][0] / seconds:.2f}", f"{peak:.1f}"]
        for name, (seconds, peak) in costs.items()
    ]
    header = ["", "Seconds", "Times the baseline", "Peak GB"]
    write_results(arguments.output / f"speed_{arguments.kind}", costs, header, lines)


if __name__ == "__main__":
    main()
