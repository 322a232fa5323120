"""Measuring a model on rows as they are, and with seeded noise and swapped views."""

import os
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from mmreview.data.writing import check_place
from mmreview.model.errors import InputError
from mmreview.model.fusion import FUSION_RULES
from mmreview.model.matching.presets import Labels
from mmreview.training.evaluation.flagged import ADVICE, flagged_before, flagged_now
from mmreview.training.evaluation.measures import Report, against_labels, against_marks, with_rule
from mmreview.training.evaluation.trials import Marked, run_trials
from mmreview.training.inference import Model, as_pipeline, judge
from mmreview.training.rows import (
    Progress,
    Row,
    check_rows,
    classes_of,
    extract,
    keep_rows,
    log,
    open_test_rows,
    read_rows,
)
from mmreview.training.sources import TESTING, LabelledSource, Split

_MISLEADING = (
    "these figures mislead: false flags and mismatches caught are too high, and missed ones are absent"
)


def evaluate(
    model: Model,
    source: LabelledSource,
    *,
    label_column: str = "label",
    split: str | None = None,
    subset: str | None = None,
    fusion: str | Sequence[str] | None = None,
    plots: str | os.PathLike[str] | None = None,
    seed: int = 0,
    labels: Labels | None = None,
    fast: bool = True,
    device: str | None = None,
    dtype: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Measure a model on rows that it was not trained on.

    Args:
        model: A pipeline, a folder, a Hub id, or ``default`` for the zero-shot model.
        source: Rows as `train` takes them, with labels, a ``mismatch`` column or both.
        split, subset: Of a data set. The split is by default ``test``, or else ``validation``.
        fusion: Rules to compare with the model's own, on the same evidence: their names, or ``all``.
        plots: A folder to draw uncertainty, conflict, calibration and risk against coverage in.
        seed: For the noise and the swaps.
        labels, fast, device, dtype: As in `load_pipeline`.
        progress: Called with the numbers of rows encoded and of all rows.

    Returns:
        Plain JSON. From the labelled rows that are not mismatches: ``normal`` (as they are),
        ``conflictive`` (ECML's corruptions), ``views`` (each view alone) and ``fusion`` (by rule, the
        model's own first). From a ``mismatch`` column: ``mismatch``. A figure that the rows can't give is
        None. ``plots`` lists the files drawn, ``notes`` has what the table's reader had to say, and
        ``warning`` is there if the rows seem to be flags only.
    """
    rules = _rules(fusion)
    if plots is not None and any(path.is_file() for path in (Path(plots), *Path(plots).parents)):
        raise InputError(f"{plots} is a file, or lies in one; name a folder for the plots.")
    if plots is not None:
        check_place(Path(plots, "conflict.png"))
    pipeline = as_pipeline(model, labels=labels, fast=fast, device=device, dtype=dtype)
    config = pipeline.model.config
    table, modalities = open_test_rows(source, config, label_column, Split(TESTING, split, subset))
    optional = label_column == "label" and table.find("mismatch")
    column = (table.find if optional else table.column)(label_column)
    rows = keep_rows(read_rows(table, modalities, column), lambda row: row.review, "no view")
    targets = _targets(rows, config.labels, classes_of(table, column), table.name)
    if rules and not (targets >= 0).any():
        raise InputError(
            f"Fusion rules are compared by labels, and {table.name} has none of the model's; "
            "add a label column, or leave out --fusion."
        )
    check_rows(rows, pipeline.processor, table.name)

    views = extract(pipeline.preprocess, rows, progress).views
    judged = judge(pipeline, views, len(rows))
    trials = run_trials(pipeline, [row.review for row in rows], views, judged, targets, seed)
    has_mark = torch.tensor([row.mismatch is not None for row in rows])
    mismatches = torch.tensor([bool(row.mismatch) for row in rows])
    marked = Marked(judged[has_mark], mismatches[has_mark]) if has_mark.any() else None

    report: Report = {"rows": len(rows), "threshold": config.threshold}
    compared = list(dict.fromkeys([config.fusion, *rules]))
    if trials:
        report = {**report, **against_labels(trials, config)}
    if trials and rules:
        report["fusion"] = {rule: with_rule(trials, rule) for rule in compared}
    if marked:
        report["mismatch"] = against_marks(marked, config.threshold)
    if notes := [str(note) for note in table.notes]:
        report["notes"] = notes
    if plots is not None:
        from mmreview.training.evaluation.plots import draw_plots

        report["plots"] = [str(file) for file in draw_plots(Path(plots), config, trials, marked, compared)]
    # Flags may be the only rows that someone marked, or labelled, in a whole export.
    for measured in (has_mark, targets >= 0):
        some = [row for row, kept in zip(rows, measured.tolist(), strict=True) if kept]
        if picked := flagged_before(table, some) or flagged_now(judged.conflict[measured] > config.threshold):
            log.warning("%s", warning := f"{picked} {_MISLEADING}. {ADVICE}")
            return {**report, "warning": warning}
    return report


def _rules(fusion: str | Sequence[str] | None) -> list[str]:
    given = [fusion] if isinstance(fusion, str) else fusion or []
    names = [name.strip() for listed in given for name in listed.split(",")]
    if unknown := [name for name in names if name not in ("all", *FUSION_RULES)]:
        raise InputError(
            f"There is no fusion rule {unknown[0]!r}; use all, or some of {', '.join(FUSION_RULES)}."
        )
    return list(FUSION_RULES) if "all" in names else names


def _targets(rows: Sequence[Row], labels: Sequence[str], classes: Sequence[str], source: str) -> Tensor:
    """Class ids, with -1 for a mismatch and for a row whose label is missing or is none of the model's."""
    ids = {label.casefold(): index for index, label in enumerate(labels)}
    ids |= {label: index for index, label in enumerate(labels)}
    if not any(name.casefold() in ids for name in classes):  # the model may know the classes by their ids
        ids |= {name: ids[str(number)] for number, name in enumerate(classes) if str(number) in ids}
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
