"""From labelled rows to a calibrated, saved model."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import py3langid
import torch
from torch import Tensor

from mmreview.data.tables import Table
from mmreview.model.devices import checked_device
from mmreview.model.encoders.networks import Encoder
from mmreview.model.encoders.pretrained import load_encoder
from mmreview.model.errors import InputError
from mmreview.model.extraction import Extraction, Extractor, fingerprint
from mmreview.model.modeling import ConflictiveModel
from mmreview.model.pipeline import ConflictivePipeline
from mmreview.model.processing import ConflictiveProcessor
from mmreview.training.fitting import Features, fit_model, tune_threshold, weigh
from mmreview.training.methods import Method, choose_method
from mmreview.training.model_folder import check_folder, replace_model
from mmreview.training.rows import Progress, Row, check_rows, classes_of, extract, keep_rows, read_rows
from mmreview.training.selection import hold_out
from mmreview.training.sources import TRAINING, LabelledSource, Split, is_matlab, open_source
from mmreview.training.views import default_views, view_modalities


def train(
    source: LabelledSource,
    output: str | os.PathLike[str] | None = None,
    *,
    views: Mapping[str, str | Path] | None = None,
    label_column: str = "label",
    split: str | None = None,
    subset: str | None = None,
    method: str = "default",
    fusion: str | None = None,
    seed: int = 0,
    beta: float | None = None,
    gamma: float | None = None,
    kl_weight: float | None = None,
    annealing_epochs: float | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    fine_tune: bool = False,
    resume: bool = False,
    device: str | None = None,
    dtype: str | None = None,
    progress: Progress | None = None,
) -> ConflictivePipeline:
    """Train on labelled rows whose views agree, and return the model's pipeline.

    Rows may lack views. Those without a label, or with a true ``mismatch`` column, are left out.

    Args:
        source: What `read_table` takes or returns, a MATLAB file, a ``DatasetDict``, or a data set's folder
            or Hub id.
        output: The folder to save the model in. A model that is there stays whole until the new one is.
        views: By column, its encoder: a Hub id, a folder, a torchvision name, ``doc2vec`` or ``features``.
            A text model's name may end in ``+spelling``. By default ``text`` and ``image``, or all views of
            a MATLAB file.
        split, subset: Of a data set. The split is by default ``train``.
        method: ``default``, or a paper's own: ``ecml``, ``tmc`` or ``rmdpc``. It sets the kind of head
            and the defaults of the options from ``fusion`` to ``learning_rate``.
        fusion: A rule's name, or ``auto`` to choose one on held-out rows.
        beta, gamma, kl_weight: As in `ecml_loss`. The last rises from 0 over ``annealing_epochs``.
        fine_tune: Train the encoders too. The epochs, batch size and learning rate are then those of
            fine-tuning, and checkpoints are kept in ``OUTPUT.checkpoints`` until the model is saved.
        resume: Go on with fine-tuning from the last checkpoint.
        dtype: The encoders' precision, such as ``bfloat16``.
        progress: Called with the numbers of rows encoded and of all rows.
    """
    loss: dict[str, Any] = {"fusion": fusion, "beta": beta, "gamma": gamma, "kl_weight": kl_weight}
    schedule: dict[str, Any] = {
        "annealing_epochs": annealing_epochs,
        "epochs": epochs,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
    }
    settings = choose_method(method, **loss, **schedule)
    folder = None if output is None else check_folder(output, recommender=False)
    if resume and not fine_tune:
        raise InputError("Only fine-tuning has checkpoints to resume from; add --fine-tune.")
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed must lie between 0 and {2**32 - 1}, not {seed}.")
    place = checked_device(device)

    table = open_source(source, list(views or ()), label_column, Split(TRAINING, split, subset))
    label_column = table.column(label_column)
    if not views and is_matlab(source):
        views = {name: "features" for name in table.columns if name != label_column}
    views = views or default_views(table)
    modalities = view_modalities(table, views, label_column)
    rows, labels = _labelled_rows(table, modalities, label_column)
    ids = {label: index for index, label in enumerate(labels)}
    targets = torch.tensor([ids[str(row.label)] for row in rows])

    encoders, preparers = {}, {}
    for name, modality in modalities.items():
        values = (row.review.get(name) for row in rows)
        encoder, preparers[name] = load_encoder(
            views[name], modality=modality, values=values, seed=seed, dtype=None if fine_tune else dtype
        )
        encoders[name] = (modality, encoder.to(place))
    processor = ConflictiveProcessor(preparers)
    check_rows(rows, processor, table.name)

    run = _Run(rows, targets, labels, processor, encoders, place, seed, progress)
    if fine_tune:
        given = {key: value for key, value in schedule.items() if value is not None}
        model = run.fine_tune(
            choose_method(method, **loss), folder, resume, device=device, dtype=dtype, **given
        )
    else:
        validation = None if settings.head == "kernel" else hold_out(targets, seed)
        model = run.fit(run.extract().views, settings, validation)
    sources = (encoder.spec.get("source") for _, encoder in encoders.values())
    model.config.provenance["base_models"] = list(dict.fromkeys(filter(None, sources)))
    model.config.provenance["heads"] = fingerprint(model.heads, [])[:12]
    if written := [name for name, modality in modalities.items() if modality == "text"]:
        model.config.provenance["languages"] = {label: _languages(rows, label, written) for label in labels}

    pipeline = ConflictivePipeline(model.to(place), processor, device=place)
    if folder is not None and os.environ.get("RANK", "0") == "0":
        replace_model(folder, pipeline.save_pretrained)
        if fine_tune:
            shutil.rmtree(_checkpoints(folder), ignore_errors=True)
    return pipeline


def _labelled_rows(table: Table, modalities: Mapping[str, str], column: str) -> tuple[list[Row], list[str]]:
    """The rows to train on, and their labels in order."""
    rows = keep_rows(
        read_rows(table, modalities, column), lambda row: not row.mismatch, "marked as mismatches"
    )
    rows = keep_rows(rows, lambda row: row.label and row.review, "no label, or no view")
    counts = Counter(str(row.label) for row in rows)
    if len(counts) < 2:
        found = f"only one class, {next(iter(counts))!r}" if counts else "no row with a label and a view"
        raise InputError(f"The column {column!r} of {table.name} has {found}; give at least two classes.")
    if sum(count == 1 for count in counts.values()) > len(rows) / 2:
        raise InputError(
            f"The column {column!r} has {len(counts):,} classes in {len(rows):,} rows; give at least two "
            "rows a class, or name another column with --label-column."
        )
    if classes := classes_of(table, column):
        return rows, [name for name in dict.fromkeys(classes) if name in counts]
    numbered = all(label.removeprefix("-").isdecimal() for label in counts)
    return rows, sorted(sorted(counts), key=int if numbered else str)


def _languages(rows: Sequence[Row], label: str, views: Sequence[str]) -> dict[str, int]:
    """How many of a sample of a label's rows are in each language. A rule cannot tell in any other."""
    own = (row.review for row in rows if row.label == label)
    texts = [
        text for review in own if (text := " ".join(str(review[name]) for name in views if name in review))
    ]
    return dict(
        Counter(py3langid.classify(text[:500].lower())[0] for text in texts[:: 1 + len(texts) // 300])
    )


def _checkpoints(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.checkpoints")


@dataclass(frozen=True)
class _Run:
    """Checked rows and ready encoders, and the two ways to train on them."""

    rows: Sequence[Row]
    targets: Tensor
    labels: Sequence[str]
    processor: ConflictiveProcessor
    encoders: Mapping[str, tuple[str, Encoder]]
    device: torch.device
    seed: int
    progress: Progress | None

    def extract(self, *, cached: bool = True) -> Extraction:
        encoders = [encoder.to(self.device) for _, encoder in self.encoders.values()]
        extractor = Extractor(self.processor, encoders, self.device)
        extraction = extract(extractor, self.rows, self.progress if cached else None, cached=cached)
        if absent := [name for name in self.encoders if name not in extraction.views]:
            raise InputError(f"No labelled row has the view {absent[0]!r}; fill it in, or leave it out.")
        return extraction

    def fit(
        self, views: Mapping[str, Features], method: Method, validation: Tensor | None
    ) -> ConflictiveModel:
        return fit_model(
            views,
            self.targets,
            method=method,
            validation=validation,
            labels=self.labels,
            seed=self.seed,
            encoders=self.encoders,
        )

    def fine_tune(
        self, method: Method, folder: Path | None, resume: bool, **options: Any
    ) -> ConflictiveModel:
        """Start from heads fitted on frozen features, and calibrate on rows that the encoders never saw."""
        from mmreview.training.finetune import finetune_model

        if not any(list(encoder.parameters()) for _, encoder in self.encoders.values()):
            raise InputError("None of these encoders has weights to fine-tune; leave out --fine-tune.")
        held, frozen = hold_out(self.targets, self.seed), self.extract()
        if method.head == "kernel":
            unheld = {
                name: {key: values[~held[view["rows"]]] for key, values in view.items()}
                for name, view in frozen.views.items()
            }
            model = self.fit(unheld, method, ~held)
        else:
            # Heads that already know the rows by heart would leave the encoders nothing to learn.
            model = self.fit(frozen.views, replace(method, epochs=method.epochs // 20), held)

        reviews = _readable_reviews(self.rows, frozen, self.encoders)
        chosen = [row for row, review in enumerate(reviews) if review and not held[row]]
        with tempfile.TemporaryDirectory() as scratch:
            finetune_model(
                model,
                self.processor,
                [reviews[row] for row in chosen],
                self.targets[chosen],
                checkpoints=scratch if folder is None else _checkpoints(folder),
                resume=resume,
                beta=method.beta,
                gamma=method.gamma,
                kl_weight=method.kl_weight,
                seed=self.seed,
                **options,
            )

        views = self.extract(cached=False).views
        if method.head == "kernel":
            model = self.fit(views, method, held)
        else:
            tune_threshold(model, weigh(list(model.heads.cpu()), list(views.values()), held), self.targets)
        model.config.provenance["training"]["fine_tuning"] = {"rows": len(chosen), **options, "device": None}
        return model


def _readable_reviews(
    rows: Sequence[Row], extraction: Extraction, encoders: Mapping[str, tuple[str, Encoder]]
) -> list[dict[str, Any]]:
    """The reviews without the photos that could not be read."""
    reviews: list[dict[str, Any]] = [{} for _ in rows]
    for name, (modality, _) in encoders.items():
        for part in extraction.parts[name]:
            if modality == "image":
                reviews[part.row].setdefault(name, []).append(part.value)
            else:
                reviews[part.row][name] = rows[part.row].review[name]
    return reviews
