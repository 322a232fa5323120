"""How the time and peak memory of ``mmreview scan`` grow from 20,000 to 200,000 rows.

    python recipes/scan_scaling.py

The reviews are made up, and the encoders are a tiny BERT and a tiny ViT with random weights, so that the
scan's own costs are not hidden behind a model's. Every text and photo is distinct, and each run starts
with an empty feature cache. A run of 32 rows measures the cost of starting. Needs Linux or macOS.
"""

import argparse
import csv
import json
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

DISHES = {"burger": (150, 90, 40), "salad": (60, 170, 70), "soup": (220, 60, 40)}
WORDS = "the was very too and hot cold fresh salty sweet good bad small large we ate it again".split()  # noqa: SIM905
TINY = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
ROWS_A_PHOTO = 10
START_ROWS = 32


def write_reviews(path: Path, rows: int, rows_a_photo: int) -> None:
    chance = random.Random(0)
    photos = path.with_suffix("")
    photos.mkdir()
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text", "image", "label"])
        for number in range(rows):
            dish, photo = chance.choice(list(DISHES)), ""
            if number % rows_a_photo == 0:
                photo = f"{photos.name}/{number}.jpg"
                noise = Image.frombytes("RGB", (64, 64), chance.randbytes(64 * 64 * 3))
                Image.blend(Image.new("RGB", noise.size, DISHES[dish]), noise, 0.3).save(path.parent / photo)
            writer.writerow([f"{number:07}", " ".join([dish, *chance.choices(WORDS, k=15)]), photo, dish])


def train_tiny_model(folder: Path) -> None:
    import transformers

    import mmreview

    transformers.set_seed(0)
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *DISHES, *WORDS]
    for name, parts in {
        "bert": [
            transformers.BertModel(transformers.BertConfig(vocab_size=len(tokens), **TINY)),
            transformers.BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}),
        ],
        "vit": [
            transformers.ViTModel(transformers.ViTConfig(image_size=32, patch_size=8, **TINY)),
            transformers.ViTImageProcessor(size={"height": 32, "width": 32}),
        ],
    }.items():
        for part in parts:
            part.save_pretrained(folder / name)
    os.environ["MMREVIEW_CACHE"] = str(folder / "train-cache")
    write_reviews(folder / "train.csv", 150, rows_a_photo=1)
    mmreview.train(
        folder / "train.csv", folder / "model", views={"text": folder / "bert", "image": folder / "vit"}
    )


def measure(folder: Path, rows: int, suffix: str) -> dict[str, float]:
    source = folder / f"reviews-{rows}.csv"
    write_reviews(source, rows, ROWS_A_PHOTO)
    command = [sys.executable, "-m", "mmreview", "scan", str(source), "-o", f"{source}.out.{suffix}"]
    environment = {**os.environ, "MMREVIEW_CACHE": f"{source}.cache"}
    start = time.perf_counter()
    process = subprocess.Popen([*command, "--model", folder / "model"], env=environment, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"The scan of {rows} rows failed.")
    return {
        "seconds": time.perf_counter() - start,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_megabytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, nargs=2, default=[20_000, 200_000], metavar=("SMALL", "LARGE"))
    parser.add_argument("--suffix", default="parquet", help="the scan's output format")
    parser.add_argument("-o", "--output", type=Path, default=Path("results/scan_scaling.json"))
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        # A child's peak memory starts at its parent's, so torch must stay out of this process.
        trainer = multiprocessing.get_context("spawn").Process(target=train_tiny_model, args=[Path(folder)])
        trainer.start()
        trainer.join()
        if trainer.exitcode:
            sys.exit("Training the tiny model failed.")
        runs = {rows: measure(Path(folder), rows, arguments.suffix) for rows in (START_ROWS, *arguments.rows)}

    start, small, large = runs.values()
    ratios = {name: large[name] / small[name] for name in small}
    ratios["cpu_seconds_after_start"] = (large["cpu_seconds"] - start["cpu_seconds"]) / (
        small["cpu_seconds"] - start["cpu_seconds"]
    )
    report = json.dumps({"runs": runs, "ratios": ratios}, indent=2)
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    arguments.output.write_text(report + "\n")
    print(report)


if __name__ == "__main__":
    main()
