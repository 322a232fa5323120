"""From a column's signs to its log odds of being each input."""

import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import safe_open

from mmreview.data.columns.fields import INPUT_COLUMNS
from mmreview.data.columns.signs import Signs

FITTED_FILE = Path(__file__).with_name("fitted.safetensors")


@dataclass(frozen=True)
class Weights:
    """A network of one hidden layer, which `recipes/fit/columns.py` fits. Each array ends with its bias.

    Attributes:
        signs: Each one's row in ``hidden``. Any other sign, such as a rare word, counts for nothing.
        odds: A column for each of ``INPUT_COLUMNS``.
    """

    signs: dict[str, int]
    hidden: np.ndarray
    odds: np.ndarray

    def __call__(self, columns: Sequence[Signs]) -> list[dict[str, float]]:
        return [dict(zip(INPUT_COLUMNS, self._odds(signs).tolist(), strict=True)) for signs in columns]

    def _odds(self, signs: Signs) -> np.ndarray:
        known = sorted(signs.keys() & self.signs.keys())
        rows = self.hidden[[self.signs[name] for name in known]]
        hidden = np.array([signs[name] for name in known]) @ rows + self.hidden[-1]
        return hidden.clip(0) @ self.odds[:-1] + self.odds[-1]


@functools.cache
def fitted() -> Weights:
    with safe_open(FITTED_FILE, "numpy") as file:
        names = json.loads(file.metadata()["signs"])
        arrays = (file.get_tensor(name).astype(np.float64) for name in ("hidden", "odds"))
        return Weights({name: row for row, name in enumerate(names)}, *arrays)
