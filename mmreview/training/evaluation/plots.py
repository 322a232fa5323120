"""The four pictures of an evaluation."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor

from mmreview.model.configuration import ConflictiveConfig
from mmreview.model.opinion import Opinion
from mmreview.training.evaluation.panels import (
    draw_calibration,
    draw_degrees,
    draw_risk,
    draw_shares,
    mean_degrees,
    short,
)
from mmreview.training.evaluation.trials import Marked, Trials
from mmreview.training.inference import Judged
from mmreview.training.metrics import classification_metrics
from mmreview.training.rows import log

_MOST_COLUMNS = 4


def draw_plots(
    folder: Path,
    config: ConflictiveConfig,
    trials: Trials | None,
    marked: Marked | None,
    rules: Sequence[str],
) -> list[Path]:
    """Write those of the pictures that the rows allow. ``rules`` are compared in risk against coverage."""
    pairs = _pairs(trials, marked)
    figures = {
        "uncertainty": _uncertainty(config, trials, marked),
        "conflict": _conflict(config, pairs) if pairs else None,
        "calibration": _calibration(trials, config.fusion) if trials else None,
        "risk-coverage": _risk(trials, rules) if trials else None,
    }
    if not pairs:
        log.warning("No row has two views, so conflict is not drawn.")
    if not trials:
        log.warning("No row has one of the model's labels, so calibration and risk are not drawn.")
    folder.mkdir(parents=True, exist_ok=True)
    files = {folder / f"{name}.png": figure for name, figure in figures.items() if figure}
    for file, figure in files.items():
        figure.savefig(file, dpi=120)
    return list(files)


def _grid(panels: int, columns: int, size: tuple[float, float], **options: bool) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(panels / columns)
    figure = Figure((columns * size[0], rows * size[1]), layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False, **options).flat)  # type: ignore[call-overload]
    for spare in grid[panels:]:
        spare.remove()
    return figure, grid[:panels]


def _legend(axes: Axes, drop: float) -> None:
    """Below the axes by a share of their height, where it hides nothing."""
    options = {"ncols": 2, "frameon": False, "fontsize": "small", "columnspacing": 1, "handlelength": 1.5}
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -drop), **options)


def _counted(sets: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {f"{label} ({len(values):,})": values for label, values in sets.items()}


def _uncertainty(config: ConflictiveConfig, trials: Trials | None, marked: Marked | None) -> Figure | None:
    """The fused opinion's, for right and wrong answers, and each view's with and without noise."""
    panels: list[tuple[str, Mapping[str, Tensor]]] = []
    if trials:
        fused = trials.normal.fused(config.fusion)
        right = fused.probability.argmax(-1) == trials.targets
        panels.append(
            ("Fused, by answer", {"right": fused.uncertainty[right], "wrong": fused.uncertainty[~right]})
        )
        noise = {"as they are": trials.normal, "with noise": trials.noisy}
        panels.append(("Fused", {key: rows.fused(config.fusion).uncertainty for key, rows in noise.items()}))
        for position, name in enumerate(config.view_names):
            if (has := trials.normal.present[:, position]).any():
                own = {
                    key: Opinion.from_evidence(rows.evidence[has, position]) for key, rows in noise.items()
                }
                panels.append((f"View {short(name)}", {key: each.uncertainty for key, each in own.items()}))
    if marked:
        values, wrong = marked.judged.fused(config.fusion).uncertainty, marked.mismatches
        panels.append(("Fused", {"no mismatch": values[~wrong], "mismatch": values[wrong]}))
    if not panels:
        return None
    columns = math.ceil(len(panels) / math.ceil(len(panels) / _MOST_COLUMNS))
    figure, grid = _grid(len(panels), columns, (3.7, 3.3))
    for axes, (title, sets) in zip(grid, panels, strict=True):
        draw_shares(axes, _counted(sets), _lowest(torch.cat(list(sets.values()))))
        axes.set_title(title, parse_math=False)
        axes.set(xlabel="uncertainty", ylabel="share of rows")
        _legend(axes, 0.22)
    return figure


def _lowest(uncertainties: Tensor) -> float:
    """0, or the start of a logarithmic axis where a linear one would put many rows in its first bar."""
    if (uncertainties < 0.05).float().mean() < 1 / 3:
        return 0
    return 10.0 ** math.floor(math.log10(max(float(uncertainties.quantile(0.02)), 1e-12)))


def _pairs(trials: Trials | None, marked: Marked | None) -> list[dict[str, Judged]]:
    """Rows whose views agree beside rows whose views don't, of those that have two views."""
    pairs = []
    if trials:
        pairs.append(
            {"as they are": trials.normal, "one view swapped": trials.conflictive[trials.swapped.any(1)]}
        )
    if marked:
        wrong = marked.mismatches
        pairs.append({"no mismatch": marked.judged[~wrong], "mismatch": marked.judged[wrong]})
    pairs = [{label: rows[rows.comparable] for label, rows in pair.items()} for pair in pairs]
    return [pair for pair in pairs if any(len(rows.conflict) for rows in pair.values())]


def _conflict(config: ConflictiveConfig, pairs: Sequence[Mapping[str, Judged]]) -> Figure:
    """ECML's degree for each pair of views, and the score that rows are flagged by."""
    figure, grid = _grid(3 * len(pairs), 3, (4.6, 4.3))
    for start, pair in zip(range(0, len(grid), 3), pairs, strict=True):
        *matrices, scores = grid[start : start + 3]
        degrees = [mean_degrees(rows.evidence, rows.present) for rows in pair.values()]
        top = max(0.01, np.nanmax(degrees))
        for axes, label, matrix in zip(matrices, pair, degrees, strict=True):
            image = draw_degrees(axes, matrix, config.view_names, top)
            axes.set_title(label.capitalize())
        figure.colorbar(image, ax=matrices, label="mean conflictive degree", shrink=0.8)
        draw_shares(scores, _counted({label: rows.conflict for label, rows in pair.items()}))
        scores.axvline(config.threshold, color="k", linestyle="--", label=f"threshold {config.threshold:.2f}")
        scores.set(title="What rows are flagged by", xlabel="conflict", ylabel="share of rows")
        _legend(scores, 0.17)
    return figure


def _calibration(trials: Trials, rule: str) -> Figure:
    figure, grid = _grid(2, 2, (4.4, 4.4))
    for axes, (name, rows) in zip(grid, trials.sets.items(), strict=True):
        probabilities = rows.fused(rule).probability
        error = classification_metrics(probabilities.numpy(), trials.targets.numpy())["calibration_error"]
        draw_calibration(axes, probabilities, trials.targets)
        axes.set_title(f"{name.capitalize()}: calibration error {error:.3f}", pad=12)
    figure.supxlabel(
        "A dot is a bin of rows, and grows with them. Below the line, the model is too sure.", size="medium"
    )
    return figure


def _risk(trials: Trials, rules: Sequence[str]) -> Figure:
    figure, grid = _grid(2, 2, (5, 4.8), sharey=True)
    for axes, (name, rows) in zip(grid, trials.sets.items(), strict=True):
        for rule in rules:
            correct = torch.eq(rows.fused(rule).probability.argmax(-1), trials.targets)
            draw_risk(axes, correct, rows.reliability(rule), rule)
        axes.set_title(name.capitalize())
        _legend(axes, 0.15)
    top = max(0.01, grid[0].get_ylim()[1])
    grid[0].set_ylim(-top / 100, top)  # so that a line at 0 shows
    return figure
