"""The stars check's weights, which `recipes/fit/stars.py` fits."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

FITTED_FILE = Path(__file__).with_name("fitted.safetensors")


@dataclass(frozen=True)
class Fitted:
    """Each is the weights of a logistic regression. Those of the two heads end with their bias.

    Attributes:
        text: The head on the embedding of a title and a text.
        boxes: The head on `box_features`.
        blend: Of `blend_features`.
        upheld: Of `flag_features`.
    """

    text: np.ndarray
    boxes: np.ndarray
    blend: np.ndarray
    upheld: np.ndarray


@cache
def shipped() -> Fitted:
    return Fitted(**load_file(FITTED_FILE))
