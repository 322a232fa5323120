"""Runs an ONNX export, and compares it with torch."""

import functools
import json

import numpy as np
import onnxruntime
import torch

import mmreview

open_session = functools.lru_cache(4)(onnxruntime.InferenceSession)


def run_onnx(folder, reviews):
    """What a server would do with nothing but the exported folder."""
    inputs = mmreview.ConflictiveProcessor.from_pretrained(folder)(reviews)["views"]
    session = open_session(folder / "model.onnx")
    shapes = {wanted.name: wanted.shape for wanted in session.get_inputs()}
    feed = {"size": np.array(len(reviews))}
    for position, view in enumerate(json.loads((folder / "export.json").read_text())["views"]):
        arrays = {name: tensor.numpy() for name, tensor in inputs.get(view["name"], {}).items()}
        rows = feed[f"rows_{position}"] = arrays.pop("rows", np.zeros(0, np.int64))
        if f"listing_{position}" in shapes:
            feed[f"listing_{position}"] = arrays.pop("listing", np.zeros(len(rows), bool))
        if arrays and view["encoder"]:
            features = open_session(folder / view["encoder"]).run(None, arrays)[0]
        else:
            slots = [1] * (len(shapes[f"features_{position}"]) - 2)
            features = arrays.get("vectors", np.zeros((0, *slots, view["dim"]), np.float32))
        feed[f"features_{position}"] = features
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, feed), strict=True))


def assert_same_as_torch(folder, pipeline, reviews):
    with torch.no_grad():
        expected = dict(pipeline.model(**pipeline.processor(reviews)))
    expected.pop("listing", None)  # the graph fuses it, and has no output for it
    actual = run_onnx(folder, reviews)
    for position, (name, parts) in enumerate(expected.pop("parts").items()):
        if pipeline.processor.preparers[name].quoted:  # torch's are of mentions, and ONNX's of sentences
            np.testing.assert_allclose(
                actual.pop(f"conflict_{position}").max(initial=0),
                parts["conflict"].numpy().max(initial=0),
                atol=1e-3,
            )
        else:
            expected[f"conflict_{position}"] = parts["conflict"]
    assert actual.keys() == expected.keys()
    for name, tensor in expected.items():
        np.testing.assert_allclose(actual[name], tensor.numpy(), rtol=2e-3, atol=1e-4, err_msg=name)
