"""Linear layers on x86 CPUs, in float32 and in 8 bits, through the oneDNN kernels that torch ships."""

import contextlib
import functools
import platform
import uuid
from collections.abc import Sequence
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from .store import cache_folder

_AVAILABLE = platform.machine().lower() in ("x86_64", "amd64") and torch.backends.mkldnn.is_available()
_LEAST_WEIGHTS = 500_000  # below this, preparing a kernel for each new shape costs more than it saves


class WideLinears(torch.overrides.TorchFunctionMode):
    """Inside this context, large float32 layers use oneDNN. It is for inference, and as exact as before.

    torch's default for them, MKL, leaves the widest instructions of AMD processors unused.
    """

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if _AVAILABLE and function is nn.functional.linear and len(args) == 3:
            inputs, weight, bias = args
            if weight.is_cpu and weight.dtype == torch.float32 and weight.numel() >= _LEAST_WEIGHTS:
                return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
        return function(*args, **(kwargs or {}))


class Int8Linear:
    """Weights have one scale an output channel, and inputs one a token.

    A scale for each token keeps outlying tokens from costing the others their precision, needs no
    calibration data, and makes a row's result independent of its batch.
    """

    def __init__(self, weight: Tensor, scale: Tensor, bias: Tensor, levels: int) -> None:
        self.weight = torch.ops.onednn.qlinear_prepack(weight, None)
        self.scale, self.bias, self.levels = scale, bias.float(), levels
        self.zeros = torch.zeros(len(scale), dtype=torch.long)

    def __call__(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2).float()
        step = torch.maximum(rows.amax(-1), -rows.amin(-1))[:, None].clamp_min(1e-8) / self.levels
        zero = self.levels + 1
        integers = torch.addcmul(rows.new_tensor(zero + 0.5), rows, 1 / step).to(torch.uint8)
        products = torch.ops.onednn.qlinear_pointwise(
            integers,
            1.0,
            zero,
            self.weight,
            self.scale,
            self.zeros,
            None,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        outputs = torch.addcmul(self.bias, products, step, out=products)
        return outputs.unflatten(0, inputs.shape[:-1]).to(inputs.dtype)


@functools.cache
def input_levels() -> int:
    """The largest input magnitude that this CPU multiplies exactly, or 0 if it has no 8-bit kernels."""
    if not _AVAILABLE:
        return 0
    # Without VNNI instructions, sums of full-range products overflow 16 bits.
    probe = Int8Linear(torch.full((64, 64), 127, dtype=torch.int8), torch.ones(64), torch.zeros(64), 127)
    return 127 if torch.allclose(probe(torch.ones(64, 64)), torch.tensor(64.0 * 127)) else 63


@torch.no_grad()
def quantise(groups: Sequence[Sequence[nn.Linear]], key: str) -> list[Int8Linear]:
    """One 8-bit layer for each group of layers that share their input. ``key`` names the cached weights."""
    path = cache_folder() / f"int8-{key}.safetensors"
    try:
        tensors = load_file(path)
    except (OSError, SafetensorError):
        tensors = {}
        for index, group in enumerate(groups):
            weight = torch.cat([layer.weight for layer in group]).float()
            scale = tensors[f"{index}.scale"] = weight.abs().amax(1).clamp_min(1e-12) / 127
            tensors[f"{index}.weight"] = (weight / scale[:, None]).round().to(torch.int8)
        partial = path.with_suffix(f".{uuid.uuid4().hex}")
        with contextlib.suppress(OSError, SafetensorError):  # an unwritable cache only costs time
            path.parent.mkdir(parents=True, exist_ok=True)
            save_file(tensors, partial)
            partial.replace(path)
    return [
        Int8Linear(
            tensors[f"{index}.weight"],
            tensors[f"{index}.scale"],
            torch.cat([layer.bias for layer in group]),
            input_levels(),
        )
        for index, group in enumerate(groups)
    ]
