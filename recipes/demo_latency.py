"""How long the demo takes to answer a review with one photo, upload included, once it is warm.

    python recipes/demo_latency.py

Every photo is a distinct JPEG of 12 megapixels, made from a bundled drawing, and every text is new.
"""

import json
import statistics
import tempfile
import time
from pathlib import Path

import torch
from gradio_client import Client, handle_file
from PIL import Image

import mmreview

EXAMPLES = Path(mmreview.__file__).parent / "examples"
DISHES = ("sauce", "burger", "pizza", "cake", "salad", "coffee")


def main() -> None:
    demo = mmreview.launch_demo(block=False)
    client = Client(demo.local_url, verbose=False, analytics_enabled=False)
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for dish in DISHES:
            photo = Path(folder, f"{dish}.jpg")
            Image.open(EXAMPLES / f"{dish}.png").convert("RGB").resize((4000, 3000)).save(photo)
            wall, cpu = time.perf_counter(), time.process_time()
            client.predict(
                f"The {dish} was very good.", [{"image": handle_file(photo)}], "", api_name="/check"
            )
            times.append((time.perf_counter() - wall, time.process_time() - cpu))
    demo.close()
    wall, cpu = (round(statistics.median(column), 2) for column in zip(*times[1:], strict=True))
    report = json.dumps(
        {"threads": torch.get_num_threads(), "median_seconds": wall, "median_cpu_seconds": cpu}
    )
    Path("results").mkdir(exist_ok=True)
    Path("results", "demo_latency.json").write_text(report + "\n")
    print(report)


if __name__ == "__main__":
    main()
