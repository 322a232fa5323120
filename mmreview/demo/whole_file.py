"""The tab for a table of reviews."""

import dataclasses
import hashlib
import math
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from mmreview.data.exports import EXPORTS
from mmreview.data.tables import Table
from mmreview.demo.page import EXAMPLES, add_labels_box, chosen_labels, render
from mmreview.demo.uploads import KEPT_SECONDS, LIMITS, MAX_ROWS, for_visitors, open_upload
from mmreview.model.errors import InputError
from mmreview.scan.findings import Findings, gather
from mmreview.scan.scanning import Progress, scan_file

_ROWS_A_PAGE = 10
_BATCH_SIZE = 8  # Visitors take turns at the model, a batch at a time.


class _VisitorsPipeline:
    """The shared pipeline with one visitor's labels. It keeps their features, which no one else gets."""

    def __init__(self, pipeline: Any, labels: list[str] | None) -> None:
        self.pipeline, self.labels, self.model = pipeline, labels, pipeline.model
        self.fingerprint = pipeline.fingerprint
        if labels is not None:
            self.fingerprint = hashlib.sha256(ascii([self.fingerprint, labels]).encode()).hexdigest()
        self.features: dict[bytes, Any] = {}

    def score(self, reviews: Sequence[Any], *, store: None, threshold: float) -> Any:
        return self.pipeline.score(reviews, store=self, candidate_labels=self.labels, threshold=threshold)

    def get_many(self, keys: Sequence[bytes]) -> dict[bytes, Any]:
        return {key: self.features[key] for key in keys if key in self.features}

    def put_many(self, items: Mapping[bytes, Any]) -> None:
        self.features.update(items)


class Visit:
    """One visitor's upload and results. The files go when this object does."""

    findings: Findings

    def __init__(
        self, pipeline: Any, files: Sequence[str] | None, labels: str | None, **options: Any
    ) -> None:
        self.pipeline = _VisitorsPipeline(pipeline, chosen_labels(pipeline, labels))
        self.modalities, self.page = pipeline.model.config.view_modalities, 0
        self.folder = tempfile.TemporaryDirectory(prefix="mmreview-")
        (uploads := Path(self.folder.name, "uploads")).mkdir()
        photos = [name for name, modality in self.modalities.items() if modality == "image"]
        self.table: Table = open_upload(files, uploads, photos=photos, **options)
        self.output = Path(self.folder.name, f"scanned-{self.table.name}")

    def scan(self, threshold: float, progress: Progress | None = None) -> None:
        """Score the table. With another threshold this is quick, since nothing is encoded twice."""
        scan_file(
            self.table,
            self.output,
            model=self.pipeline,
            threshold=threshold,
            batch_size=_BATCH_SIZE,
            cache=False,
            progress=progress,
        )
        findings = gather(self.table.like(self.output), self.modalities, threshold, keep=MAX_ROWS)
        findings.failures = [(number, for_visitors(message)) for number, message in findings.failures]
        findings.worst = [
            dataclasses.replace(row, error=row.error and for_visitors(row.error)) for row in findings.worst
        ]
        self.findings, self.page = findings, 0

    @property
    def pages(self) -> int:
        return max(1, math.ceil(self.findings.rows / _ROWS_A_PAGE))

    def listing(self) -> str:
        start = self.page * _ROWS_A_PAGE
        return render("listing", self.findings, self.findings.worst[start : start + _ROWS_A_PAGE], start)


def add_tab(pipeline: Any) -> None:
    modalities, usual = pipeline.model.config.view_modalities, pipeline.model.config.threshold
    state = gr.State(
        time_to_live=KEPT_SECONDS, delete_callback=lambda visit: visit and visit.folder.cleanup()
    )
    with gr.Row():
        with gr.Column(scale=3, min_width=300):
            files = gr.File(
                label="A table and its photos, loose or as a zip",
                file_count="multiple",
                height=200,
                elem_id="files",
            )
            gr.HTML(render("caption", LIMITS), apply_default_css=False)
        with gr.Column(scale=2, min_width=300):
            with gr.Accordion("Table options", open=False):
                columns = [gr.Textbox(label=f"Column for {name}", placeholder=name) for name in modalities]
                export = gr.Dropdown([("none", ""), *EXPORTS], value="", label="Public export")
                encoding = gr.Dropdown(
                    ["utf-8", "cp1252", "utf-16"], label="Encoding", allow_custom_value=True
                )
            labels = add_labels_box(pipeline)
            button = gr.Button("Scan the file", variant="primary")
            suits = modalities.keys() <= {"text", "image", "rating"}
            example = gr.Button("Try the example file", size="md", visible=suits)
    welcome = render("placeholder", "Upload a table of reviews", "The worst rows appear here first.")
    summary = gr.HTML(welcome, elem_id="summary", apply_default_css=False)
    with gr.Column(visible=False) as results:
        with gr.Row(elem_classes="mm-controls"):
            threshold = gr.Slider(0, 1, usual, step=0.01, label="Threshold", scale=3, min_width=300)
            download = gr.DownloadButton("Download the results", variant="primary")
        listing = gr.HTML(elem_id="listing", apply_default_css=False)
        with gr.Row():
            previous, following = gr.Button("Previous", min_width=100), gr.Button("Next", min_width=100)

    def page(visit: Visit) -> dict[Any, Any]:
        return {
            listing: visit.listing(),
            previous: gr.update(interactive=visit.page > 0),
            following: gr.update(interactive=visit.page + 1 < visit.pages),
        }

    def shown(visit: Visit) -> dict[Any, Any]:
        return {
            state: visit,
            summary: render("summary", visit.findings),
            download: str(visit.output),
            **page(visit),
        }

    def problem(message: str) -> dict[Any, Any]:
        return {state: None, summary: render("problem", message), results: gr.update(visible=False)}

    def scan(given: dict[Any, Any], progress: Any = gr.Progress()) -> dict[Any, Any]:  # noqa: B008
        named = {name: (given[box] or "").strip() for name, box in zip(modalities, columns, strict=True)}
        renames = {name: column for name, column in named.items() if column}
        options = {"format": given[export] or None, "encoding": given[encoding], "columns": renames}
        try:
            visit = Visit(pipeline, given[files], given[labels], **options)
            visit.scan(usual, lambda done, total: progress((done, total), "Scanning", unit="rows"))
        except InputError as error:
            return problem(for_visitors(str(error)))
        return {**shown(visit), threshold: usual, results: gr.update(visible=True)}

    def move(visit: Visit | None, value: float | None) -> dict[Any, Any]:
        if visit is None:
            return problem("The upload has expired; scan it again.")
        if value is None or not 0 <= value <= 1 or value == visit.findings.threshold:
            return gr.skip()
        visit.scan(value)
        return shown(visit)

    def turn(visit: Visit | None, step: int) -> dict[Any, Any]:
        if visit is None:
            return problem("The upload has expired; scan it again.")
        visit.page = min(max(visit.page + step, 0), visit.pages - 1)
        return page(visit)

    outputs = [state, summary, results, download, listing, previous, following]
    private = {"api_visibility": "private", "outputs": outputs}
    scanning = {
        **private,
        "fn": scan,
        "inputs": {files, labels, export, encoding, *columns},
        "outputs": [*outputs, threshold],
        "show_progress_on": summary,
        "concurrency_id": "scan",
        "concurrency_limit": 2,
    }
    button.click(**scanning)
    example.click(_example_files, outputs=files, api_visibility="private").then(**scanning)
    threshold.change(move, [state, threshold], **private, trigger_mode="always_last", show_progress="hidden")
    for control, step in ((previous, -1), (following, 1)):
        turned = control.click(
            lambda visit, step=step: turn(visit, step), state, **private, show_progress="hidden"
        )
        turned.then(None, js="() => document.getElementById('listing').scrollIntoView()")


def _example_files() -> list[str]:
    return [str(path) for path in (EXAMPLES / "reviews.csv", *sorted(EXAMPLES.glob("*.png")))]
