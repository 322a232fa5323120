"""Setting the flag threshold by split conformal prediction."""

import copy
import os
from functools import partial
from pathlib import Path

from mmreview.model.errors import InputError
from mmreview.model.matching.presets import Labels
from mmreview.model.pipeline import ConflictivePipeline
from mmreview.training.evaluation.flagged import warn_if_flagged
from mmreview.training.inference import Model, as_pipeline, judge
from mmreview.training.model_folder import (
    check_folder,
    holds_all_weights,
    replace_model,
    save_sharing_weights,
)
from mmreview.training.rows import Progress, extract, keep_rows, open_test_rows, read_rows
from mmreview.training.selection import conformal_threshold, rows_needed
from mmreview.training.sources import CALIBRATING, LabelledSource, Split


def calibrate(
    model: Model,
    source: LabelledSource,
    output: str | os.PathLike[str] | None = None,
    *,
    false_flag_rate: float = 0.02,
    label_column: str = "label",
    split: str | None = None,
    subset: str | None = None,
    labels: Labels | None = None,
    fast: bool = False,
    device: str | None = None,
    dtype: str | None = None,
    progress: Progress | None = None,
) -> ConflictivePipeline:
    """A copy of the model that flags at most ``false_flag_rate`` of honest reviews like these, on average.

    Args:
        model: A pipeline, a folder, a Hub id, or ``default`` for the zero-shot model.
        source: Honest rows that the model was not trained on, as `train` takes them; no label is needed.
            Rows with a true ``mismatch`` column, or with fewer than two views, are left out.
        output: The folder to save the copy in. It may be the model's own. A folder's weights are shared
            by hard links, and weights from the Hub are named by their commit, not copied.
        label_column: For a MATLAB file, whose labels tell which way up its matrices are.
        split, subset: Of a data set. The split is by default ``validation``, or else ``test``.
        labels, fast, device, dtype: As in `load_pipeline`.
        progress: Called with the numbers of rows encoded and of all rows.
    """
    if not 0 < false_flag_rate < 1:
        raise InputError(
            f"The false-flag rate must lie between 0 and 1, as 0.02 does, not {false_flag_rate}."
        )
    folder = None if output is None else check_folder(output)
    loaded = _identity(model)
    pipeline = as_pipeline(model, labels=labels, fast=fast, device=device, dtype=dtype)
    chosen = Split(CALIBRATING, split, subset)
    table, modalities = open_test_rows(source, pipeline.model.config, label_column, chosen)
    rows = read_rows(table, modalities, None)
    rows = keep_rows(rows, lambda row: not row.mismatch, "marked as mismatches")
    rows = keep_rows(rows, lambda row: len(row.review) >= 2, "fewer than two views, so never flagged")
    _check_enough(len(rows), false_flag_rate)

    judged = judge(pipeline, extract(pipeline.extractor, rows, progress).views, len(rows))
    conflicts = judged.conflict[judged.comparable]
    _check_enough(len(conflicts), false_flag_rate)
    flagged = judged.conflict > pipeline.model.config.threshold
    warn_if_flagged(table, rows, flagged, "the new threshold is too high")

    calibrated = copy.copy(pipeline)
    calibrated.model = copy.copy(pipeline.model)  # shares the weights
    config = calibrated.model.config = copy.deepcopy(pipeline.model.config)
    config.threshold = conformal_threshold(conflicts, false_flag_rate)
    config.provenance["calibration"] = {
        "method": "split conformal prediction",
        "false_flag_rate": float(false_flag_rate),
        "rows": len(conflicts),
    }
    if folder is not None:
        replace_model(folder, partial(_save, calibrated, model, loaded, labels is not None))
    return calibrated


def _identity(model: Model) -> tuple[int, int] | None:
    """What changes when a model's folder is written again."""
    if isinstance(model, ConflictivePipeline) or model is None:
        return None
    try:
        facts = Path(model, "config.json").stat()
    except OSError:
        return None
    return facts.st_ino, facts.st_ctime_ns


def _save(
    calibrated: ConflictivePipeline,
    original: Model,
    loaded: tuple[int, int] | None,
    relabelled: bool,
    folder: Path,
) -> None:
    """Only the threshold is new, so the weights are not written again where they are stored already."""
    if isinstance(original, ConflictivePipeline):  # if it was trained, it may be nowhere but in memory
        calibrated.save_pretrained(folder, link_weights="training" not in calibrated.model.config.provenance)
    elif loaded is not None and loaded != _identity(original):  # its files are now another model's
        calibrated.save_pretrained(folder)
    elif original is None or not holds_all_weights(Path(original)):
        calibrated.save_pretrained(folder, link_weights=True)
    elif relabelled:
        calibrated.save_pretrained(folder)
    else:
        save_sharing_weights(calibrated, Path(original), folder)


def _check_enough(count: int, rate: float) -> None:
    if count < (needed := rows_needed(rate)):
        raise InputError(
            f"A false-flag rate of {rate:g} needs at least {needed} honest rows with two or more views, "
            f"and there are {count}; add rows, or allow a higher rate."
        )
