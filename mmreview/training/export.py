"""Export of a trained model to ONNX: a graph for each view's encoder, and one for all that follows."""

import json
import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from mmreview.model.doc2vec import WordsPreparer
from mmreview.model.encoders import FeaturesEncoder
from mmreview.model.errors import InputError
from mmreview.model.loading import load_pipeline
from mmreview.model.pipeline import ConflictivePipeline

_FORMAT_VERSION = 1
_OUTPUTS = (
    "probabilities",
    "uncertainty",
    "conflict",
    "conflictive_degree",
    "reliability",
    "verified",
    "evidence",
    "present",
)
_TOLERANCE = 1e-3

Tensors = dict[str, Tensor]


def export_onnx(model: str | Path | ConflictivePipeline, output: str | Path) -> Path:
    """Write a trained model as ONNX graphs in float32, each checked against torch with ONNX Runtime.

    Args:
        model: A saved folder, a Hub id, or a float32 pipeline on the CPU.
        output: A new or empty folder. It gets ``model.onnx`` (from features to the verdict), each
            view's ``view_N/encoder.onnx`` and preprocessing files, and ``export.json``, which lists
            the views, the labels and the threshold.

    Returns:
        The folder, which appears whole or not at all.
    """
    if not all(find_spec(library) for library in ("onnx", "onnxruntime", "onnxscript")):
        raise InputError("Export needs ONNX and its runtime; run `pip install '.[onnx]'` in the checkout.")
    folder = Path(output)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already; name a new or empty folder.")
    pipeline = model if isinstance(model, ConflictivePipeline) else load_pipeline(model, device="cpu")
    if any(preparer.quoted for preparer in pipeline.processor.preparers.values()):
        raise InputError("A zero-shot model can't be exported; give one made by `mmreview train`.")
    if pipeline.device.type != "cpu" or any(p.dtype != torch.float32 for p in pipeline.model.parameters()):
        raise InputError("Export needs the model in float32 on the CPU; give its saved folder.")

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".mmreview-") as scratch:
        _write(pipeline, Path(scratch, "export"))
        if folder.exists():
            folder.rmdir()
        Path(scratch, "export").rename(folder)
    return folder


@torch.no_grad()
def _write(pipeline: ConflictivePipeline, folder: Path) -> None:
    model, config = pipeline.model, pipeline.model.config
    pipeline.processor.save_pretrained(folder)
    views, features = [], []
    for position, (view, encoder) in enumerate(zip(config.views, model.encoders, strict=True)):
        graph = None
        if isinstance(encoder, FeaturesEncoder):
            features.append(torch.rand(5, encoder.dim, generator=torch.Generator().manual_seed(position)))
        else:
            graph = f"view_{position}/encoder.onnx"
            batches = _sample_batches(pipeline.processor.preparers[view["name"]], view["modality"])
            _export(_Encoding(encoder), batches, ["features"], folder / graph)
            features.append(encoder(**batches[0]).float())
        views.append(
            {"name": view["name"], "modality": view["modality"], "dim": encoder.dim, "encoder": graph}
        )

    def batch(size: int, first_rows: list[int], other_rows: list[int]) -> Tensors:
        tensors = {"size": torch.tensor(size)}
        for position, samples in enumerate(features):
            rows = other_rows if position else first_rows
            tensors[f"rows_{position}"] = torch.tensor(rows, dtype=torch.long)
            tensors[f"features_{position}"] = samples[: len(rows)].clone()
        return tensors

    batches = [batch(4, [0, 1, 1, 3], [0, 1, 2]), batch(1, [0], [0, 0]), batch(2, [1], []), batch(1, [], [])]
    outputs = [*_OUTPUTS, *(f"conflict_{position}" for position in range(len(views)))]
    _export(_Judgement(model), batches, outputs, folder / "model.onnx")
    listing = {"views": views, "labels": config.labels, "threshold": config.threshold}
    (folder / "export.json").write_text(
        json.dumps({"format_version": _FORMAT_VERSION, **listing}, indent=2) + "\n", encoding="utf-8"
    )


class _Judgement(nn.Module):
    """The model from features onwards, with flat tensors for arguments and results."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tensors: Tensors) -> tuple[Tensor, ...]:
        size = tensors["size"].item()
        torch._check(size > 0)
        views = {
            name: {"rows": tensors[f"rows_{position}"], "features": tensors[f"features_{position}"]}
            for position, name in enumerate(self.model.config.view_names)
        }
        output = self.model(views, size)
        return (*(output[name] for name in _OUTPUTS), *(part["conflict"] for part in output.parts.values()))


class _Encoding(nn.Module):
    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, tensors: Tensors) -> tuple[Tensor]:
        return (self.encoder(**tensors),)


def _sample_batches(preparer: Any, modality: str) -> list[Tensors]:
    """Made-up inputs: a batch to trace with, and one of other sizes to check with."""
    parts: list[Any]
    if modality == "image":
        parts = [Image.radial_gradient("L").resize((64, 64 + 16 * n)).convert("RGB") for n in range(5)]
    else:
        words = list(preparer.ids) if isinstance(preparer, WordsPreparer) else ["good", "soup"] * 8
        parts = [" ".join(words[:length]) for length in (3, 16, 2, 5, 9)]
    return [preparer.collate([preparer.read(part) for part in some]) for some in (parts, parts[:1])]


def _export(module: nn.Module, batches: Sequence[Tensors], outputs: list[str], file: Path) -> None:
    """Trace with the first batch, save, and run all batches through the file."""
    import onnxruntime

    from mmreview.training.export_operators import OPSET, TRANSLATIONS

    example = {name: tensor.contiguous() for name, tensor in batches[0].items()}
    shapes = torch.export.ShapesCollection()
    for name, tensor in example.items():
        lengths = 1 if name.startswith(("pixel_values", "features")) else tensor.ndim
        shapes[tensor] = dict.fromkeys(range(lengths), torch.export.Dim.AUTO)
    try:
        with _quiet():
            traced = torch.export.export(module.eval(), (example,), dynamic_shapes=shapes)
            program = torch.onnx.export(
                traced,
                input_names=list(example),
                output_names=outputs,
                opset_version=OPSET,
                custom_translation_table=TRANSLATIONS,
                optimize=False,  # the optimiser drops the tiny constants that guard against division by 0
                verbose=False,
            )
        assert program is not None
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()  # stack traces, which hold local paths
        file.parent.mkdir(exist_ok=True)
        program.save(file)
        session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
        for batch in batches:
            actual = session.run(None, {name: tensor.numpy() for name, tensor in batch.items()})
            for ours, theirs in zip(actual, module(batch), strict=True):
                scale = max([1.0, *theirs.float().abs().flatten().tolist()])
                torch.testing.assert_close(torch.from_numpy(ours), theirs, rtol=0, atol=_TOLERANCE * scale)
    except OSError:
        raise
    except Exception as error:  # the tracer, the converter and the runtime share no class of errors
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"This model's {file.name} can't be made to match torch ({cause}); serve it with the pipeline."
        ) from error


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns about its own workings, which a user can't change."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
