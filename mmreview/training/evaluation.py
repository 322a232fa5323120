"""Measuring a model on rows as they are, and with seeded noise and swapped views."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from mmreview.data.corruptions import NOISE_SHARE, NOISE_SIGMA, SWAP_SHARE, Corruption, plan_corruption
from mmreview.model.detectors import pair_up
from mmreview.model.errors import InputError
from mmreview.model.opinion import Opinion
from mmreview.model.pipeline import ConflictivePipeline, Labels
from mmreview.training.judging import Model, Views, as_pipeline, judge
from mmreview.training.metrics import auroc, classification_metrics, risk_metrics
from mmreview.training.rows import (
    Progress,
    Row,
    check_rows,
    extract,
    keep_rows,
    log,
    open_test_rows,
    read_rows,
)

Report = dict[str, Any]


def evaluate(
    model: Model,
    source: Any,
    *,
    label_column: str = "label",
    seed: int = 0,
    labels: Labels | None = None,
    fast: bool = False,
    device: str | None = None,
    dtype: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Measure a model on rows that it was not trained on.

    Args:
        model: A pipeline, a folder, a Hub id, or ``default`` for the zero-shot model.
        source: Rows as `train` takes them, with labels, a ``mismatch`` column or both.
        seed: For the noise and the swaps.
        labels, fast, device, dtype: As in `load_pipeline`.
        progress: Called with the numbers of rows encoded and of all rows.

    Returns:
        Plain JSON. From the labelled rows that are not mismatches: ``normal`` (as they are),
        ``conflictive`` (ECML's corruptions) and ``views`` (each view alone). From a ``mismatch``
        column: ``mismatch``. A figure that the rows can't give is None.
    """
    pipeline = as_pipeline(model, labels=labels, fast=fast, device=device, dtype=dtype)
    config = pipeline.model.config
    table, modalities = open_test_rows(source, config.view_modalities, label_column)
    optional = label_column == "label" and table.find("mismatch")
    rows = read_rows(table, modalities, (table.find if optional else table.column)(label_column))
    rows = keep_rows(rows, lambda row: row.review, "no view")
    targets = _targets(rows, config.labels, table.name)
    check_rows(rows, pipeline.processor, table.name)

    views = extract(pipeline.extractor, rows, progress).views
    verdicts = judge(pipeline, views, len(rows))
    report: Report = {"rows": len(rows), "threshold": config.threshold}
    if (labelled := (targets >= 0) & verdicts["present"].any(1)).any():
        chosen = labelled.nonzero()[:, 0]
        views = {name: _take(view, chosen) for name, view in views.items()}
        normal = {key: values[chosen] for key, values in verdicts.items()}
        report |= _against_labels(pipeline, views, normal, targets[chosen], seed)
    if marked := [index for index, row in enumerate(rows) if row.mismatch is not None]:
        mismatches = torch.tensor([rows[index].mismatch for index in marked])
        report["mismatch"] = {
            "rows": len(marked),
            **_detection(mismatches, verdicts["conflict"][marked], config.threshold),
        }
    return report


def _targets(rows: Sequence[Row], labels: Sequence[str], source: str) -> Tensor:
    """Class ids, with -1 for a mismatch and for a row whose label is missing or is none of the model's."""
    ids = {label.casefold(): index for index, label in enumerate(labels)}
    ids |= {label: index for index, label in enumerate(labels)}
    names = [None if row.mismatch else row.label for row in rows]
    targets = torch.tensor([ids.get(name, ids.get(name.casefold(), -1)) if name else -1 for name in names])
    unknown = [name for name, target in zip(names, targets, strict=True) if name and target < 0]
    listed = ", ".join(list(dict.fromkeys(unknown))[:10])
    if not (targets >= 0).any() and all(row.mismatch is None for row in rows):
        found = f"its labels are {listed}" if unknown else "no row has a label and a view"
        raise InputError(
            f"{source} has none of the model's labels ({', '.join(labels[:10])}): {found}. "
            "Check --label-column, or give a zero-shot model these with --labels."
        )
    if unknown:
        log.warning(
            "Leaving %d rows out of the accuracy, as the model lacks their labels: %s.", len(unknown), listed
        )
    return targets


def _against_labels(
    pipeline: ConflictivePipeline, views: Views, normal: dict[str, Tensor], targets: Tensor, seed: int
) -> Report:
    config, present = pipeline.model.config, normal["present"]
    generator = torch.Generator().manual_seed(seed)
    plan = plan_corruption(targets, present, generator, noise_share=NOISE_SHARE, swap_share=SWAP_SHARE)
    conflictive = judge(
        pipeline, _corrupted(views, config.view_names, plan, NOISE_SIGMA, generator), len(targets)
    )
    own_rows = torch.arange(len(targets))[:, None].expand_as(present)
    noisy = _corrupted(views, config.view_names, Corruption(own_rows, present), 1.0, generator)
    uncertainties = Opinion.from_evidence(
        torch.stack([normal["evidence"], judge(pipeline, noisy, len(targets))["evidence"]])
    ).uncertainty

    by_view = {}
    for position, name in enumerate(config.view_names):
        if (has := present[:, position]).any():
            both = uncertainties[:, has, position]
            by_view[name] = {
                "rows": int(has.sum()),
                "accuracy": _share(normal["evidence"][has, position].argmax(-1) == targets[has]),
                "uncertainty": float(both[0].mean()),
                "noise_auroc": auroc(torch.arange(both.numel()) >= has.sum(), both.flatten()),
            }
    whole = present.sum(1) >= 2
    detection = _detection(plan.swapped.any(1)[whole], conflictive["conflict"][whole], config.threshold)
    return {
        "normal": _quality(normal, targets)
        | {"false_flags": _share(normal["conflict"][whole] > config.threshold)},
        "conflictive": _quality(conflictive, targets) | detection,
        "views": by_view,
    }


def _take(view: Any, sources: Tensor) -> dict[str, Tensor]:
    """The view of new reviews, each with the parts of the old review that ``sources`` names."""
    rows, parts = pair_up(sources.contiguous(), view["rows"])
    return {"rows": rows, "features": view["features"][parts]}


def _corrupted(
    views: Views, names: Sequence[str], plan: Corruption, sigma: float, generator: torch.Generator
) -> Views:
    """Sigma is a share of each feature's range over these rows, as if they were scaled to [0, 1]."""
    changed = {}
    for position, name in enumerate(names):
        if name in views and len(features := views[name]["features"]):
            view = changed[name] = _take(views[name], plan.sources[:, position])
            noise = torch.randn(view["features"].shape, generator=generator)
            view["features"] += (
                sigma
                * (features.amax(0) - features.amin(0))
                * noise
                * plan.noisy[view["rows"], position, None]
            )
    return changed


def _quality(verdicts: dict[str, Tensor], targets: Tensor) -> Report:
    correct = verdicts["probabilities"].argmax(-1) == targets
    return {
        "rows": len(targets),
        **classification_metrics(verdicts["probabilities"].numpy(), targets.numpy()),
        **risk_metrics(correct.numpy(), verdicts["reliability"].numpy()),
    }


def _detection(mismatches: Tensor, conflicts: Tensor, threshold: float) -> Report:
    flagged = conflicts > threshold
    return {
        "conflict_auroc": auroc(mismatches, conflicts),
        "caught": _share(flagged[mismatches]),
        "false_flags": _share(flagged[~mismatches]),
    }


def _share(truths: Tensor) -> float | None:
    return float(truths.double().mean()) if len(truths) else None
