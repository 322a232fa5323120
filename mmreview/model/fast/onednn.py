"""Linear layers on x86 CPUs, in float32, bfloat16 and 8 bits, through the oneDNN kernels that torch ships.

Those operators are private to torch. Each is used only after it has given the right answer to a small
problem in this process, so a torch that drops or changes one costs speed and nothing else.
"""

import functools
import platform
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

AVAILABLE = platform.machine().lower() in ("x86_64", "amd64") and torch.backends.mkldnn.is_available()
_HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
_LEAST_WEIGHTS = 100_000  # below this, preparing a kernel for each new shape costs more than it saves
_ROW_STEP = 32  # a bfloat16 kernel takes as long to prepare as to run, so few numbers of rows are used


def _wide_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def _is_exact(linear: Callable[[Tensor, Tensor, Tensor], Tensor], levels: int = 127) -> bool:
    """Whether ``linear(inputs, weight, bias)`` runs and is right, with whole weights up to ``levels``."""
    generator = torch.Generator().manual_seed(0)
    inputs, weight, bias = (
        torch.randint(low, high, shape, generator=generator, device="cpu").float()
        for low, high, shape in ((-1, 2, (2, 32, 64)), (-levels, levels + 1, (48, 64)), (-9, 9, (48,)))
    )
    inputs[0, 0], weight[0] = 1, levels
    try:
        with torch.autocast("cpu", enabled=False):
            expected = inputs @ weight.T + bias
            return AVAILABLE and torch.allclose(linear(inputs, weight, bias), expected, rtol=0, atol=0.1)
    except Exception:  # a changed operator may raise anything
        return False


@functools.cache
def has_wide_kernel() -> bool:
    return _is_exact(_wide_linear)


class WideLinears(torch.overrides.TorchFunctionMode):
    """Inside this context, large float32 layers use oneDNN. It is for inference, and as exact as before.

    torch's default for them, MKL, leaves the AVX-512 of AMD processors unused. Without that, MKL is faster.
    In bfloat16, GELU's approximation by tanh gives way to the quicker GELU itself, which rounds about alike.
    """

    def __torch_function__(
        self, function: Callable[..., object], types: object, args: Any = (), kwargs: Any = None
    ) -> object:
        if function is nn.functional.gelu and args and args[0].is_cpu and args[0].dtype == torch.bfloat16:
            return function(args[0])
        if function is nn.functional.linear and len(args) == 3:
            inputs, weight, bias = args
            if (
                weight.is_cpu
                and weight.dtype == torch.float32
                and weight.numel() >= _LEAST_WEIGHTS
                and _HAS_AVX512
                and has_wide_kernel()
            ):
                return _wide_linear(inputs, weight, bias)
        return function(*args, **(kwargs or {}))


class Int8Linear(nn.Module):
    """Weights have one scale an output channel, and inputs one a token.

    A scale for each token keeps outlying tokens from costing the others their precision, needs no
    calibration data, and makes a row's result independent of its batch.
    """

    def __init__(self, weight: Tensor, scale: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.packed = torch.ops.onednn.qlinear_prepack(weight, None)
        self.scale, self.bias = scale, bias.detach().float()
        self.zeros = torch.zeros(len(scale), dtype=torch.long)

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2).float()
        step = torch.maximum(rows.amax(-1), -rows.amin(-1))[:, None].clamp_min(1e-8) / 127
        integers = torch.addcmul(rows.new_tensor(128.5), rows, 1 / step).to(torch.uint8)
        products = torch.ops.onednn.qlinear_pointwise(
            integers,
            1.0,
            128,
            self.packed,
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
def weight_levels() -> int:
    """The largest weight magnitude that this CPU multiplies exactly, or 0 if it has no 8-bit kernels."""

    def linear(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return Int8Linear(weight.to(torch.int8), torch.ones_like(bias), bias)(inputs)

    # Without VNNI instructions, sums of full-range products overflow 16 bits. Weights miss a bit less than
    # inputs would, since they have fewer outliers.
    return next((levels for levels in (127, 63) if _is_exact(linear, levels)), 0)


class Bfloat16Linear(nn.Module):
    """For a CPU with AMX, whose products are so quick that rounding inputs to 8 bits would take longer."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16(), _ROW_STEP**2)
        self.bias = bias.bfloat16()

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2).bfloat16()
        padding = -len(rows) % _ROW_STEP
        padded = nn.functional.pad(rows, (0, 0, 0, padding)) if padding else rows
        outputs = _wide_linear(padded, self.packed, self.bias)[: len(rows)]
        return outputs.unflatten(0, inputs.shape[:-1]).to(inputs.dtype)


@functools.cache
def has_amx_kernel() -> bool:
    def linear(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        if not torch.cpu._init_amx():
            raise OSError("This CPU has no AMX, or the system doesn't let a process use it.")
        return Bfloat16Linear(weight, bias)(inputs)

    return _HAS_AVX512 and _is_exact(linear, levels=3)  # bfloat16 holds the sums of small weights exactly


def has_bfloat16() -> bool:
    """Whether this CPU has instructions for it."""
    return _HAS_AVX512 and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def arithmetic(device: torch.device) -> int | str:
    """What `reduced` layers use: ``bfloat16``, or 8 bits with so many `weight_levels`. 0 is neither."""
    if device.type != "cpu":
        return 0
    return "bfloat16" if has_amx_kernel() else weight_levels()


@torch.no_grad()
def reduced(layers: Sequence[nn.Linear]) -> nn.Module:
    """This CPU's quickest stand-in for layers that share their input."""
    weight, bias = (torch.cat([getattr(layer, name) for layer in layers]) for name in ("weight", "bias"))
    if has_amx_kernel():
        return Bfloat16Linear(weight, bias)
    scale = weight.float().abs().amax(1).clamp_min(1e-12) / weight_levels()
    return Int8Linear((weight / scale[:, None]).round_().to(torch.int8), scale, bias)
