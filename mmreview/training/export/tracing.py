"""Writing one module as an ONNX graph, checked against torch."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, nn

from mmreview.model.errors import InputError

Tensors = dict[str, Tensor]
Reference = Callable[[Tensors], tuple[Tensor, ...]]

_TOLERANCE = 1e-3


def write_graph(
    module: nn.Module,
    original: Reference,
    batches: Sequence[Tensors],
    outputs: list[str],
    file: Path,
    *,
    apart: bool = False,
) -> None:
    """Trace with the first batch and save. On all batches, the file must give what ``original`` does.

    ``apart`` puts the weights in a file beside it, which takes far less memory to write and to load.
    """
    import onnxruntime
    from onnxscript import optimizer

    from mmreview.training.export.operators import OPSET, TRANSLATIONS

    example = {name: tensor.contiguous() for name, tensor in batches[0].items()}
    shapes = torch.export.ShapesCollection()
    for name, tensor in example.items():
        # A last axis of features or of spans is fixed, and so is a photo's size.
        lengths = (
            1 if name == "pixel_values" else tensor.ndim - (name.startswith("features") or tensor.ndim == 3)
        )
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
            # This part of it is safe, and removes the casts that ONNX Runtime would warn of at every start.
            optimizer.fold_constants(program.model, onnx_shape_inference=True)
            optimizer.remove_unused_nodes(program.model)
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()  # stack traces, which hold local paths
        file.parent.mkdir(exist_ok=True)
        program.save(file, external_data=apart)
        session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
        for batch in batches:
            actual = session.run(None, {name: tensor.numpy() for name, tensor in batch.items()})
            for ours, theirs in zip(actual, original(batch), strict=True):
                scale = max([1.0, *theirs.float().abs().flatten().tolist()])
                torch.testing.assert_close(torch.from_numpy(ours), theirs, rtol=0, atol=_TOLERANCE * scale)
    except OSError:
        raise
    except Exception as error:  # the tracer, the converter and the runtime share no class of errors
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:200]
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
