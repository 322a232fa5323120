"""Audit an export: run every check that its columns allow, and rank what they find in one list."""

import dataclasses
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack, cast

from mmreview.batch.audit.choices import as_before
from mmreview.batch.audit.columns import audit_types
from mmreview.batch.audit.input import AuditInput
from mmreview.batch.audit.origin import own_store
from mmreview.batch.audit.output import AuditOutput
from mmreview.batch.audit.recording import CheckScorer, record_audit
from mmreview.batch.audit.report import write_audit_report
from mmreview.batch.audit.sampling import draw_sample
from mmreview.batch.audit.summary import Audit, summarise_audit
from mmreview.batch.audit.typed import take_in_outputs
from mmreview.batch.batches import Cells
from mmreview.batch.engine import BATCH_SIZE, Progress, Running, check_targets, writing
from mmreview.batch.survey import Survey, survey
from mmreview.checks.interface import THRESHOLD, WORDS
from mmreview.checks.models import ModelOptions, Models
from mmreview.checks.policy import NO_POLICY
from mmreview.checks.policy_file import PolicySource, load_policy
from mmreview.checks.profile import Profile, ProfileSource
from mmreview.data.notes import notes_log, quoting_log
from mmreview.data.tables import Source, Table, read_table
from mmreview.model.encoders.photos import MAX_PHOTOS
from mmreview.model.errors import InputError, checked_text
from mmreview.store.audits import latest_basis
from mmreview.store.backends import backend_at
from mmreview.store.database import Store, StorePath
from mmreview.store.outputs import note_files

_log = quoting_log(__name__)

_Path = str | os.PathLike[str]


def audit(
    source: "Source | Sequence[_Path | Table]",
    output: _Path | None = None,
    *,
    store: StorePath | None = None,
    items: "Source | None" = None,
    checks: str | Sequence[str] | None = None,
    scale: Sequence[float] | None = None,
    sample: int | None = None,
    profile: ProfileSource = None,
    policy: PolicySource = None,
    thresholds: Mapping[str, float] | None = None,
    report: _Path | None = None,
    batch_size: int = BATCH_SIZE,
    engine: str = "local",
    workers: int | None = None,
    progress: Progress | None = None,
    models: Models | None = None,
    **options: Unpack[ModelOptions],
) -> Audit:
    """Find every conflict in an export: in its photos, stars, listings and content, and what is reused.

    Each row comes back in order, with its columns kept and the results added. The arguments that are not
    described here are those of ``scan_file``.

    Args:
        source: Anything that ``read_table`` reads, or the table that it returned, or a list of
            files or of such tables, oldest first. A review that several of them have comes back once.
        output: A file, whose extension names its format. Decisions that were typed into it are kept.
            Without one, the rows are held in memory.
        store: The SQLite file or the ``postgresql://`` URL that keeps the reviews, findings and decisions.
            The export is compared with all that it holds. The default, ``<output>.store``, compares nothing
            with earlier exports. An audit reads only what its store has not, and so resumes a stopped one.
        items: A table with ``item``, and any of ``item_title``, ``item_image`` and ``item_category``.
        checks: Some of ``photo``, ``stars``, ``listing``, ``reuse``, ``content`` and any that were
            registered. The default is all that can run.
        scale: The lowest and the highest rating. By default they are told from the ratings and the
            store, and an error asks for them if that leaves a doubt.
        sample: Adds the column ``sample``, which is true on this many random rows that are not flagged,
            of those that no earlier sample was drawn from.
        profile: What ``learn`` made, or its file. ``scale`` and ``thresholds`` come before it.
        policy: A TOML file with the shop's own rules, or a mapping with the keys of one.
        thresholds: For some checks, the conflict above which they flag, in place of one half. Their scores
            are then moved so that this falls on one half.
        models: A ``Models``. Or give its fields, such as ``model`` and ``fast``.
    """
    running, models = Running(batch_size, engine, workers, progress), Models.of(models, options)
    if sample is not None and sample < 0:
        raise InputError(f"the sample can't have {sample} rows; give 0 or more")
    profile = Profile.load(profile).with_thresholds(thresholds or {}).with_scale(scale)
    rules = load_policy(policy)
    tables, path = _tables(source), None if output is None else Path(output)
    named = None if store is None else backend_at(store)
    tables, changes, renamed, earlier = as_before(tables, store)
    reviews = AuditInput.to_audit(tables, items, checks, profile.scale, earlier, rules)
    for table in tables if reviews.items is None else (*tables, reviews.items):
        check_targets(table, output, report)
    if named and named.path in {Path(one).resolve() for one in (path, report) if one}:
        raise InputError(f"{store} can't be both the store and an output; name another, as in shop.db")
    _check_thresholds(thresholds or {}, [*(check.name for check in reviews.checks), *reviews.skipped])
    for name, needs in reviews.skipped.items():
        notes_log.info("Skipping %s, which needs %s.", name, needs)

    types = audit_types(reviews.checks, profile, sample is not None)
    with writing(tables, path, types), Store.at(store or (path and own_store(path))) as kept:
        if policy is None and (last := latest_basis(kept)) and last.policy != NO_POLICY:
            _log.warning(
                "The last audit had a policy, and this one has none, so its rules are not applied. "
                "To apply them, run it again with --policy %s.",
                shlex.quote(last.policy.name or "P"),
            )
        take_in_outputs(kept)
        written = AuditOutput(path, kept)
        recorded = record_audit(
            kept, reviews, models, profile, running, remember=named is not None, renamed=renamed
        )
        if sample is not None:
            draw_sample(recorded.records, recorded.audit, sample)
        rows = written.write(reviews, recorded.audit, recorded.records, types)
        found = dataclasses.replace(
            summarise_audit(recorded.records, reviews, path),
            resumed=recorded.resumed,
            repeated=recorded.repeated,
            reopened=len(recorded.reopened),
            column_changes=changes,
            columns=rows.names,
            store=None if not kept.durable else Path(kept.name) if kept.path else kept.name,
            _rows=[] if path else list(rows),
        )
        if report is not None:
            shown = _report_settings(reviews, found, models, profile)
            write_audit_report(report, reviews, recorded.records, found, shown, remembers=named is not None)
            note_files(kept, [report])
    return found


def survey_audit(
    source: Source,
    *,
    items: "Source | None" = None,
    checks: str | Sequence[str] | None = None,
    scale: Sequence[float] | None = None,
    policy: PolicySource = None,
    progress: Progress | None = None,
    models: Models | None = None,
    **options: Unpack[ModelOptions],
) -> Survey:
    """The dry run of ``audit``: say which checks can run, open every photo and time a sample of the rows."""

    def validate(review: Cells, name: str) -> None:
        if name in WORDS:
            checked_text(review[name])
        elif name == "image" and len(review[name]) > MAX_PHOTOS:
            raise InputError(f"The review has {len(review[name])} photos; keep at most {MAX_PHOTOS}.")

    reviews = AuditInput.to_audit([read_table(source)], items, checks, scale, policy=load_policy(policy))
    scorer = CheckScorer(Models.of(models, options).uncached(), reviews.checks, reviews.fields, reviews.stock)
    notes = [f"Checks that would run: {', '.join(check.name for check in reviews.checks)}."]
    notes += [f"Skipped: {name}, which needs {needs}." for name, needs in reviews.skipped.items()]
    notes += [reviews.scale.note] if reviews.scale else []
    found = survey(reviews.table, reviews, scorer, ("text", "title"), validate, progress)
    return dataclasses.replace(found, notes=tuple(notes), tables=reviews.summaries())


def _check_thresholds(thresholds: Mapping[str, float], names: Sequence[str]) -> None:
    for name, threshold in thresholds.items():
        if name not in names:
            raise InputError(f"a threshold names {name!r}, but the checks are {', '.join(names)}")
        if not 0 < threshold < 1:
            raise InputError(f"the threshold of {name} must be above 0 and below 1, not {threshold}")


def _tables(source: "Source | Sequence[_Path | Table]") -> list[Table]:
    """A list is one table's rows, unless it is of files or tables."""
    if isinstance(source, list | tuple) and source and isinstance(source[0], str | os.PathLike | Table):
        return list(map(read_table, source))
    return [read_table(cast(Source, source))]


def _report_settings(source: AuditInput, found: Audit, models: Models, profile: Profile) -> dict[str, str]:
    settings = {
        "Input": ", ".join(Path(table.name).name for table in source.tables),
        "Output": found.output and found.output.name,
        "Photo model": "a loaded pipeline"
        if models.is_ready
        else models.model and Path(str(models.model)).name,
        "Text model": models.text_model and Path(models.text_model).name,
        "Stars model": models.stars_model and Path(models.stars_model).name,
        "Policy": source.policy.name,
        "Reading": None if models.fast else "exact",
        "Moved thresholds": ", ".join(
            f"{name} {one.threshold:g}" for name, one in profile.checks.items() if one.threshold != THRESHOLD
        ),
    }
    return {name: str(value) for name, value in settings.items() if value}
