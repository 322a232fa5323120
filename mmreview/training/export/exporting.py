"""Export of a model to ONNX: a graph for each view's encoder, and one for all that follows."""

import json
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor, nn

from mmreview.data.replacing import replacing_folder
from mmreview.data.writing import check_place
from mmreview.model.encoders.networks import FeaturesEncoder
from mmreview.model.errors import InputError
from mmreview.model.matching.mentions import MentionEncoder
from mmreview.model.matching.presets import Labels
from mmreview.model.pipeline import ConflictivePipeline
from mmreview.training.export.judgement import Judgement, PaddedJudgement
from mmreview.training.export.mention_graph import MentionGraph
from mmreview.training.export.samples import encoder_batches, judgement_batches
from mmreview.training.export.tracing import Tensors, write_graph
from mmreview.training.inference import as_pipeline
from mmreview.training.rows import log

_FORMAT_VERSION = 1
_ZERO_SHOT_FORMAT_VERSION = 2  # a sentence has several rows of features, and parts may be the listing's


def export_onnx(
    model: str | Path | ConflictivePipeline, output: str | Path, *, labels: Labels | None = None
) -> Path:
    """Write a model as ONNX graphs in float32, each checked against torch with ONNX Runtime.

    Args:
        model: A saved folder, a Hub id, ``default`` for zero-shot, or a float32 pipeline on the CPU.
        output: A new or empty folder. It gets ``model.onnx`` (from features to the verdict), each
            view's ``view_N/encoder.onnx`` and preprocessing files, and ``export.json``, which lists
            the views, the labels and the threshold.
        labels: As in `load_pipeline`.

    Returns:
        The folder, which appears whole or not at all.
    """
    if not all(find_spec(library) for library in ("onnx", "onnxruntime", "onnxscript")):
        raise InputError("Export needs ONNX and its runtime; run `pip install '.[onnx]'` in the checkout.")
    folder = Path(output)
    check_place(folder)
    _check_empty(folder)
    device = None if isinstance(model, ConflictivePipeline) else "cpu"
    pipeline = as_pipeline(model, labels=labels, device=device)
    if pipeline.device.type != "cpu" or any(p.dtype != torch.float32 for p in pipeline.model.parameters()):
        raise InputError("Export needs the model in float32 on the CPU; give its saved folder.")

    with replacing_folder(folder.resolve()) as new:
        _check_empty(folder)  # again, since another export may have had its turn
        _write(pipeline, new)
    return folder


def _check_empty(folder: Path) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already; name a new or empty folder.")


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
            graph, original = f"view_{position}/encoder.onnx", _Encoding(encoder)
            batches = encoder_batches(pipeline.processor.preparers[view["name"]], view["modality"])
            traced = MentionGraph(encoder) if isinstance(encoder, MentionEncoder) else original
            log.info("Tracing and checking the encoder of the view %s.", view["name"])
            write_graph(traced, original, batches, ["features"], folder / graph, apart=traced is not original)
            features.append(encoder(**batches[0]).float())
        views.append(
            {"name": view["name"], "modality": view["modality"], "dim": encoder.dim, "encoder": graph}
        )

    log.info("Tracing and checking the heads, fusion and conflict.")
    judgement = Judgement(model)
    write_graph(
        PaddedJudgement(model) if config.is_zero_shot else judgement,
        judgement,
        judgement_batches(features, listings=pipeline.processor.context),
        judgement.outputs,
        folder / "model.onnx",
    )
    listing = {
        "format_version": _ZERO_SHOT_FORMAT_VERSION if config.is_zero_shot else _FORMAT_VERSION,
        "views": views,
        "labels": config.labels,
        "threshold": config.threshold,
    }
    (folder / "export.json").write_text(json.dumps(listing, indent=2) + "\n", encoding="utf-8")


class _Encoding(nn.Module):
    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, tensors: Tensors) -> tuple[Tensor]:
        return (self.encoder(**tensors),)
