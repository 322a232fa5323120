"""Single charts, each drawn on the axes that it is given."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.ticker import PercentFormatter
from torch import Tensor

from mmreview.model.fusion import mask_missing
from mmreview.model.opinion import pairwise_degrees
from mmreview.training.metrics import confidence_bins, risk_curve

_BINS = 20
_MOST_NUMBERED_VIEWS = 8
_NAME_ENDS = 10


def short(name: str) -> str:
    return name if len(name) <= 2 * _NAME_ENDS + 1 else f"{name[:_NAME_ENDS]}…{name[-_NAME_ENDS:]}"


def draw_shares(axes: Axes, sets: Mapping[str, Tensor], lowest: float = 0) -> None:
    """A histogram of each set of values up to 1, in shares of that set. From above 0, it is logarithmic."""
    edges = np.geomspace(lowest, 1, _BINS + 1) if lowest else np.linspace(0, 1, _BINS + 1)
    for colour, (label, values) in enumerate(sets.items()):
        if len(values):
            counts, _ = np.histogram(values.double().numpy().clip(edges[0], 1), edges)
            axes.stairs(counts / len(values), edges, fill=True, alpha=0.6, color=f"C{colour}", label=label)
    axes.set(xscale="log" if lowest else "linear", xlim=(lowest, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def mean_degrees(evidence: Tensor, present: Tensor | None = None) -> np.ndarray:
    """``[V, V]``: the mean conflictive degree of each pair of views over the rows that have both, or NaN."""
    evidence, present = mask_missing(evidence, present)
    both = present[:, :, None] & present[:, None]
    return ((pairwise_degrees(evidence) * both).sum(0) / both.sum(0)).numpy()


def draw_degrees(axes: Axes, degrees: np.ndarray, names: Sequence[str], top: float = 1) -> AxesImage:
    """A matrix of `mean_degrees`, darkest at ``top``."""
    image = axes.imshow(degrees, vmin=0, vmax=top, cmap="Blues")
    for (y, x), degree in np.ndenumerate(degrees) if len(names) <= _MOST_NUMBERED_VIEWS else ():
        text = "–" if np.isnan(degree) else f"{degree:.2f}"
        axes.text(x, y, text, ha="center", va="center", color="w" if degree > 0.55 * top else "k")
    names = [short(name) for name in names]
    crowded = len(names) * max(map(len, names)) > 30
    slanted: dict[str, Any] = {"rotation": 30, "ha": "right"} if crowded else {}
    axes.set_xticks(range(len(names)), names, parse_math=False, **slanted)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    return image


def draw_calibration(axes: Axes, probabilities: Tensor, targets: Tensor) -> None:
    """A reliability diagram: each bin's accuracy against its confidence, with an area for its rows."""
    confidence, choices = (tensor.numpy() for tensor in probabilities.max(-1))
    _, bins, counts = np.unique(confidence_bins(confidence), return_inverse=True, return_counts=True)
    x, y = (np.bincount(bins, values) / counts for values in (confidence, choices == targets.numpy()))
    axes.plot([0, 1], [0, 1], "--", color="grey", linewidth=1)
    axes.scatter(x, y, s=8 + 700 * counts / counts.sum(), alpha=0.7, clip_on=False, zorder=3)
    axes.set(xlim=(0, 1.04), ylim=(0, 1.04), xlabel="top probability", ylabel="accuracy")


def draw_risk(axes: Axes, correct: Tensor, reliability: Tensor, label: str) -> None:
    """The error rate among the most reliable rows, against their share of all. The first line is bold."""
    risks = risk_curve(correct.numpy(), reliability.numpy())
    coverage = np.arange(1, len(risks) + 1) / len(risks)
    shown = coverage >= 0.05  # below that, one wrong row would set the scale
    style: dict[str, Any] = {"linewidth": 1} if axes.lines else {"linewidth": 2, "color": "k", "zorder": 3}
    axes.plot(coverage[shown], risks[shown], label=f"{label}: AURC {risks.mean():.3f}", **style)
    axes.set(xlim=(0, 1), xlabel="coverage: the most reliable rows", ylabel="risk: their error rate")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
