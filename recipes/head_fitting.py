"""The time and memory that fitting HandWritten's heads takes, against the paper's 500 epochs. Needs Linux.

python recipes/head_fitting.py DATA/features/handwritten.mat
"""

import argparse
import json
import resource
import time
from pathlib import Path

import numpy as np
import torch

import mmreview


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the file, or a folder that holds it")
    parser.add_argument("-o", "--output", type=Path, default=Path("results/head_fitting.json"))
    arguments = parser.parse_args()
    data = mmreview.read_matlab(next(arguments.data.rglob("handwritten.mat"), arguments.data))
    targets = torch.from_numpy(np.unique(data.labels, return_inverse=True)[1])
    train, test = torch.randperm(len(targets), generator=torch.Generator().manual_seed(0)).split([1600, 400])
    views = {name: torch.from_numpy(view) for name, view in data.features.items()}
    features = {name: view[train] for name, view in views.items()}
    test_views = {name: {"rows": torch.arange(400), "features": view[test]} for name, view in views.items()}

    # The first fit in a process also pays for imports, which neither method should be charged with.
    mmreview.fit_heads({name: view[:50] for name, view in features.items()}, targets[train][:50], epochs=1)
    results: dict = {"threads": torch.get_num_threads()}
    for method in ("default", "ecml"):
        wall, cpu = time.perf_counter(), time.process_time()
        model = mmreview.fit_heads(features, targets[train], method=method)
        results[method] = {
            "seconds": time.perf_counter() - wall,
            "cpu_seconds": time.process_time() - cpu,
            "peak_gb_so_far": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
            "accuracy": float(
                (model(test_views, 400).probabilities.argmax(-1) == targets[test]).float().mean()
            ),
        }
    results["ratio"] = {
        key: results["default"][key] / results["ecml"][key] for key in ("seconds", "cpu_seconds")
    }
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    arguments.output.write_text(json.dumps(results, indent=2) + "\n")
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
