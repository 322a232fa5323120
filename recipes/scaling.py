"""How the time and peak memory of ``mmreview audit`` or ``scan`` grow from 20,000 to 200,000 rows.

    python recipes/scaling.py audit
    python recipes/scaling.py scan

The reviews are made up, and the models are tiny BERTs and a tiny ViT with random weights, so that the
command's own costs are not hidden behind a model's. Each item has twenty reviews and each user five. One row
in a hundred repeats an earlier text and photo, and the rest are distinct. Each run starts with an empty
feature cache, and a run of 32 rows measures the cost of starting. The large run is then repeated, with
what the first has kept. Needs Linux or macOS.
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
WORDS = [first + second + third for first in "bdgkmprst" for second in "aeiou" for third in "lnrsx"]
TINY = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
ROWS_A_PHOTO, ROWS_A_COPY, ROWS_AN_ITEM, ROWS_A_USER = 10, 100, 20, 5
START_ROWS = 32


def write_reviews(path: Path, rows: int, rows_a_photo: int) -> None:
    chance, earlier = random.Random(0), ("", "")
    photos = path.with_suffix("")
    photos.mkdir()
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "user", "item", "item_title", "time", "rating", "text", "image", "label"])
        for number in range(rows):
            item, user = (chance.randrange(1 + rows // size) for size in (ROWS_AN_ITEM, ROWS_A_USER))
            dish, photo = list(DISHES)[item % len(DISHES)], ""
            text = " ".join([dish, *chance.choices(WORDS, k=20)])
            if number % ROWS_A_COPY == 1:
                text, photo = earlier
            elif number % rows_a_photo == 0:
                photo = f"{photos.name}/{number}.jpg"
                noise = Image.frombytes("RGB", (16, 16), chance.randbytes(16 * 16 * 3)).resize((64, 64))
                Image.blend(Image.new("RGB", noise.size, DISHES[dish]), noise, 0.3).save(path.parent / photo)
            earlier = text, photo
            title = " ".join([dish, *random.Random(item).choices(WORDS, k=4)])
            facts = [f"u{user}", f"i{item}", title, 1_700_000_000 + 60 * number, chance.randint(1, 5)]
            writer.writerow([f"{number:07}", *facts, text, photo, dish])


def make_tiny_models(folder: Path) -> None:
    import transformers

    import mmreview

    transformers.set_seed(0)
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *DISHES, *WORDS]
    tokenizer = transformers.BertTokenizer(vocab={token: index for index, token in enumerate(tokens)})
    for name, parts in {
        "bert": [
            transformers.BertModel(transformers.BertConfig(vocab_size=len(tokens), **TINY)),
            tokenizer,
        ],
        "stars": [
            transformers.BertForSequenceClassification(
                transformers.BertConfig(vocab_size=len(tokens), num_labels=5, **TINY)
            ),
            tokenizer,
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


def measure(folder: Path, name: str, rows: int, suffix: str, again: bool = False) -> dict[str, float]:
    source = folder / f"reviews-{rows}.csv"
    if not again:
        write_reviews(source, rows, ROWS_A_PHOTO)
    command = [sys.executable, "-m", "mmreview", name, str(source), "-o", f"{source}.out.{suffix}"]
    if name == "audit":
        command += [f"--text-model={folder / 'bert'}", f"--stars-model={folder / 'stars'}"]
    environment = {**os.environ, "MMREVIEW_CACHE": f"{source}.cache"}
    start = time.perf_counter()
    process = subprocess.Popen([*command, "--model", folder / "model"], env=environment, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"The {name} of {rows} rows failed.")
    return {
        "seconds": time.perf_counter() - start,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_megabytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6,
        "disk_megabytes": sum(file.stat().st_size for file in folder.glob(f"{source.name}.out.*")) / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=["audit", "scan"])
    parser.add_argument("--rows", type=int, nargs=2, default=[20_000, 200_000], metavar=("SMALL", "LARGE"))
    parser.add_argument("--suffix", default="parquet", help="the output's format")
    parser.add_argument("-o", "--output", type=Path, default=Path("results/scaling"), help="a folder")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        # A child's peak memory starts at its parent's, so torch must stay out of this process.
        trainer = multiprocessing.get_context("spawn").Process(target=make_tiny_models, args=[Path(folder)])
        trainer.start()
        trainer.join()
        if trainer.exitcode:
            sys.exit("Training the tiny model failed.")
        runs = {
            rows: measure(Path(folder), arguments.command, rows, arguments.suffix)
            for rows in (START_ROWS, *arguments.rows)
        }
        again = measure(Path(folder), arguments.command, arguments.rows[1], arguments.suffix, again=True)

    start, small, large = runs.values()
    ratios = {name: large[name] / small[name] for name in small}
    ratios["cpu_seconds_after_start"] = (large["cpu_seconds"] - start["cpu_seconds"]) / (
        small["cpu_seconds"] - start["cpu_seconds"]
    )
    report = json.dumps({"runs": runs, "ratios": ratios, "the large one again": again}, indent=2)
    arguments.output.mkdir(parents=True, exist_ok=True)
    (arguments.output / f"{arguments.command}.json").write_text(report + "\n")
    print(report)


if __name__ == "__main__":
    main()
