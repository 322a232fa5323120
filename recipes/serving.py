"""How `mmreview serve` holds up, on loopback.

    python recipes/serving.py speed    # latency, and throughput against `audit`; the default models
    python recipes/serving.py soak     # 10,000 requests to tiny random encoders: losses and memory

Every review has a new text and a new photo, stars and a listing, so all the checks run and no cache helps.
"""

import argparse
import base64
import io
import json
import random
import statistics
import string
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import torch
import transformers
from PIL import Image, ImageDraw

import mmreview

EXAMPLES = Path(mmreview.__file__).parent / "examples"
DISHES = ("sauce", "burger", "pizza", "cake", "salad", "coffee")
VERDICTS = {5: "was delicious, and came quickly", 4: "was good", 2: "was rather dry", 1: "was cold and awful"}
CLIENTS, WARMING, TIMED = 16, 32, 96
TINY = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


def review(number: int, size: tuple[int, int]) -> dict:
    draw = random.Random(number)
    dish, (rating, verdict) = draw.choice(DISHES), draw.choice(list(VERDICTS.items()))
    photo = Image.open(EXAMPLES / f"{dish}.png").convert("RGB").resize(size).rotate(draw.uniform(-30, 30))
    ImageDraw.Draw(photo).text((2, 2), str(number), "blue")
    photo.save(file := io.BytesIO(), "JPEG")
    return {
        "id": str(number),
        "user": f"u{number}",
        "text": f"We came with {number} friends. The {dish} of order {number} {verdict}.",
        "rating": rating,
        "item_title": f"House {dish}",
        "image": [f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"],
    }


def post(url: str, one: dict) -> float:
    """The seconds that an answer took. A wrong or missing one raises."""
    body, start = json.dumps({"reviews": [one]}).encode(), time.perf_counter()
    request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=300) as response:
        [result] = json.load(response)["results"]
    if result["id"] != one["id"] or result["error"]:
        raise ValueError(result)
    return time.perf_counter() - start


def speed() -> dict:
    """`audit` is timed from the end of its first batch, so neither side pays for loading."""
    pipeline = mmreview.load_pipeline()
    reviews = [review(number, (1024, 768)) for number in range(WARMING + TIMED)]
    marks = {}

    def mark(name: object, total: int = 0) -> None:
        marks[name] = time.perf_counter(), time.process_time()

    with tempfile.TemporaryDirectory() as folder:
        for one in reviews:
            Path(folder, f"{one['id']}.jpg").write_bytes(base64.b64decode(one["image"][0].partition(",")[2]))
        rows = [one | {"image": f"{one['id']}.jpg"} for one in reviews]
        table = mmreview.read_table(rows, image_folder=folder)
        mmreview.audit(table, model=pipeline, batch_size=WARMING, cache=False, progress=mark)
        mark("audited")

    with mmreview.launch_server(model=pipeline, port=0, block=False) as service:
        url = f"{service.url}/v1/check"
        seconds = [post(url, review(1000 + number, (4000, 3000))) for number in range(11)][1:]
        mark("warm")
        with ThreadPoolExecutor(CLIENTS) as clients:
            list(clients.map(lambda one: post(url, one), reviews[WARMING:]))
        mark("served")

    def rate(start: object, end: str, clock: int) -> float:
        return TIMED / (marks[end][clock] - marks[start][clock])

    return {
        "threads": torch.get_num_threads(),
        "median_seconds_12_megapixels": round(statistics.median(seconds), 2),
        "slowest_seconds": round(max(seconds), 2),
        "audit_reviews_a_second": round(rate(WARMING, "audited", 0), 2),
        "serve_reviews_a_second": round(rate("warm", "served", 0), 2),
        "share_of_audit": round(rate("warm", "served", 0) / rate(WARMING, "audited", 0), 2),
        "share_by_cpu_time": round(rate("warm", "served", 1) / rate(WARMING, "audited", 1), 2),
    }


def tiny_options(folder: Path) -> list[str]:
    """Saves real architectures with a few thousand weights each."""
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase, *string.digits]
    tokens += [f"##{token}" for token in tokens[5:]]
    tokenizer = transformers.BertTokenizer(vocab={token: index for index, token in enumerate(tokens)})
    config = transformers.BertConfig(vocab_size=len(tokens), num_labels=5, **TINY)
    transformers.BertModel(config).save_pretrained(folder / "text")
    transformers.BertForSequenceClassification(config).save_pretrained(folder / "stars")
    for name in ("text", "stars"):
        tokenizer.save_pretrained(folder / name)
    transformers.ViTModel(transformers.ViTConfig(image_size=32, **TINY)).save_pretrained(folder / "image")
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder / "image")
    rows = [review(number, (64, 64)) | {"label": DISHES[number % 2]} for number in range(20)]
    mmreview.train(rows, folder / "model", views={name: str(folder / name) for name in ("text", "image")})
    return [f"--model={folder}/model", f"--text-model={folder}/text", f"--stars-model={folder}/stars"]


def soak(requests: int) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "mmreview", "serve", "--port=0", *tiny_options(Path(folder))]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                [url] = [word for word in server.stdout.readline().split() if word.startswith("http")]
                lost, megabytes, step = 0, [], requests // 10
                with ThreadPoolExecutor(CLIENTS) as clients:
                    for start in range(0, 10 * step, step):
                        reviews = (review(number, (96, 96)) for number in range(start, start + step))
                        answers = [clients.submit(post, url, one) for one in reviews]
                        lost += sum(answer.exception() is not None for answer in answers)
                        megabytes.append(round(psutil.Process(server.pid).memory_info().rss / 1e6))
                        print(start + step, "requests,", megabytes[-1], "MB", file=sys.stderr)
            finally:
                server.terminate()
    return {"requests": 10 * step, "lost": lost, "megabytes": megabytes, "exit_status": server.returncode}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "soak"])
    parser.add_argument("--requests", type=int, default=10_000)
    arguments = parser.parse_args()
    report = json.dumps(speed() if arguments.part == "speed" else soak(arguments.requests))
    Path("results").mkdir(exist_ok=True)
    Path("results", f"serving_{arguments.part}.json").write_text(report + "\n")
    print(report)


if __name__ == "__main__":
    main()
