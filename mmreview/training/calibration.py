"""Setting the flag threshold by split conformal prediction."""

import copy
import os
import shutil
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mmreview.data.replacing import writer_turn
from mmreview.model.errors import InputError
from mmreview.model.matching.presets import Labels
from mmreview.model.pipeline import ConflictivePipeline
from mmreview.training.evaluation.flagged import ADVICE, confirmed, flagged_before, flagged_now
from mmreview.training.inference import Model, as_pipeline, judge
from mmreview.training.model_folder import (
    check_folder,
    holds_all_weights,
    release_files,
    replace_model,
    save_sharing_weights,
    save_threshold,
)
from mmreview.training.rows import Progress, extract, keep_rows, log, open_test_rows, read_rows
from mmreview.training.selection import conformal_threshold, rows_needed
from mmreview.training.sources import CALIBRATING, LabelledSource, Split

_MOST_FALSE_FLAGS = 0.95  # A model that needs calibrating may flag most honest rows, but hardly all.


class _Identity(NamedTuple):
    folder: Path
    inode: int
    changed: int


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
    fast: bool = True,
    device: str | None = None,
    dtype: str | None = None,
    progress: Progress | None = None,
) -> ConflictivePipeline:
    """A copy of the model that flags at most ``false_flag_rate`` of honest reviews like these, on average.

    Args:
        model: A pipeline, a folder, a Hub id, or ``default`` for the zero-shot model.
        source: Honest rows that the model was not trained on, as `train` takes them; no label is needed.
            Rows with a true ``mismatch`` column, a confirmed flag or fewer than two views are left out.
            Rows that were picked for being flagged are refused.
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
    upheld = confirmed(table, rows)
    rows = keep_rows(rows, lambda row: row.number not in upheld, "flags that were confirmed")
    rows = keep_rows(rows, lambda row: len(row.review) >= 2, "fewer than two views, so never flagged")
    _check_unpicked(flagged_before(table, rows))
    _check_enough(len(rows), false_flag_rate)

    judged = judge(pipeline, extract(pipeline.preprocess, rows, progress).views, len(rows))
    conflicts = judged.conflict[judged.comparable]
    _check_enough(len(conflicts), false_flag_rate)
    flagged = conflicts > pipeline.model.config.threshold
    _check_unpicked(flagged_now(flagged, _MOST_FALSE_FLAGS))
    log.info("The old threshold flags %d of these %d rows.", flagged.sum(), len(flagged))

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
        with writer_turn(folder):
            if loaded is not None and loaded == _identity(folder) and labels is None:
                save_threshold(calibrated, folder)
            else:
                if folder.exists():
                    release_files(calibrated.model)
                replace_model(folder, partial(_save, calibrated, model, loaded, labels is not None))
    return calibrated


def _identity(model: Model) -> _Identity | None:
    """What tells a model's folder from any other, and changes when it is written again."""
    if isinstance(model, ConflictivePipeline) or model is None:
        return None
    try:
        facts = Path(model, "config.json").stat()
    except OSError:
        return None
    return _Identity(Path(model).resolve(), facts.st_ino, facts.st_ctime_ns)


def _save(
    calibrated: ConflictivePipeline,
    original: Model,
    loaded: _Identity | None,
    relabelled: bool,
    folder: Path,
) -> None:
    """Only the threshold is new, so the weights are not written again where they are stored already."""
    if loaded and (loaded.folder / "README.md").is_file() and not (folder / "README.md").exists():
        for name in ("README.md", "config.json"):  # The card may have been edited, which its config shows.
            shutil.copyfile(loaded.folder / name, folder / name)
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


def _check_unpicked(picked: str | None) -> None:
    if picked:
        raise InputError(f"{picked} the new threshold would be too high. {ADVICE}")


def _check_enough(count: int, rate: float) -> None:
    if count < (needed := rows_needed(rate)):
        raise InputError(
            f"A false-flag rate of {rate:g} needs at least {needed} honest rows with two or more views, "
            f"and there are {count}; add rows, or allow a higher rate."
        )
