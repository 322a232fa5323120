"""The ways to train: ours, and those of the papers."""

import math
from dataclasses import dataclass, replace
from typing import Any

from mmreview.model.errors import InputError
from mmreview.model.fusion import FUSION_RULES


@dataclass(frozen=True)
class Method:
    """Heads, fusion and the settings of ECML's loss. The defaults are those of ECML's released code.

    Attributes:
        head: ``kernel``, or the activation of a linear head.
        kl_weight: The weight of misleading evidence, which it reaches after ``annealing_epochs``.
    """

    name: str
    head: str = "softplus"
    detector: str = "degree"
    fusion: str = "chain"
    beta: float = 1.0
    gamma: float = 1.0
    kl_weight: float = 1.0
    annealing_epochs: float = 50
    epochs: int = 500
    batch_size: int = 200
    learning_rate: float = 0.003


_OURS = Method(
    "default",
    head="kernel",
    detector="odd-one-out",
    fusion="auto",
    gamma=0.01,
    kl_weight=0.0005,
    annealing_epochs=10,
    epochs=120,
    batch_size=256,
    learning_rate=0.08,
)
_PUBLISHED = (
    Method("ecml"),
    Method("tmc", fusion="dempster", gamma=0),
    Method("rmdpc", head="relu", fusion="sum", beta=0, gamma=0, epochs=100),
)
METHODS = {method.name: method for method in (_OURS, *_PUBLISHED)}


def choose_method(name: str, *, fusion: str | None = None, **numbers: Any) -> Method:
    """A method by name, with each setting that is not None in place of its own."""
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}; use one of {', '.join(METHODS)}.")
    if fusion not in (None, "auto", *FUSION_RULES):
        raise InputError(f"There is no fusion rule {fusion!r}; use auto or one of {', '.join(FUSION_RULES)}.")
    given = {key: value for key, value in numbers.items() if value is not None}
    for key, value in given.items():
        if key in ("epochs", "batch_size") and not (isinstance(value, int) and value >= 1):
            raise InputError(f"{key} must be a whole number of at least 1, not {value!r}.")
        if key == "learning_rate" and not value > 0:
            raise InputError(f"learning_rate must be above 0, not {value!r}.")
        if not 0 <= value < math.inf:
            raise InputError(f"{key} must be a finite number of at least 0, not {value!r}.")
    return replace(METHODS[name], fusion=fusion or METHODS[name].fusion, **given)
