"""Devices and precisions by name, with one-line errors."""

import os

import torch

from .errors import InputError

_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


def checked_device(device: str | None) -> torch.device:
    """The device that a name stands for. By default, the accelerator or else the CPU."""
    try:
        place = torch.device(device or torch.accelerator.current_accelerator(check_available=True) or "cpu")
        if place.type == "cuda" and place.index is None:  # under torchrun, each process has its own
            place = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.zeros(1, device=place)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"The device {device!r} isn't available here; use cpu, or name none.") from error
    return place


def checked_dtype(dtype: str | None) -> torch.dtype:
    """The precision that a name stands for. By default, float32."""
    precision = _DTYPES.get("float32" if dtype is None else dtype)
    if precision is None:
        raise InputError(f"There is no dtype {dtype!r}; use one of {', '.join(_DTYPES)}.")
    return precision
