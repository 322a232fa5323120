"""The tab for a table of reviews."""

import functools
from collections.abc import Callable
from pathlib import Path

import gradio as gr

from mmreview.checks.models import Models
from mmreview.checks.policy import Policy
from mmreview.data.columns.fields import INPUT_COLUMNS
from mmreview.data.tables import Table
from mmreview.demo.desks import Desk, Desks
from mmreview.demo.file_form import FileForm, Given, Report, Wording
from mmreview.demo.page import EXAMPLES, Updates, add_labels_box, chosen_labels, runs_checks
from mmreview.demo.visits import Visit
from mmreview.model.errors import InputError

_WORDING = Wording(
    upload="A table and its photos, loose or as a zip",
    run="Scan the file",
    example="Try the example file",
    welcome=("Upload a table of reviews", "The worst rows appear here first."),
    running="Scanning",
)


def add_tab(models: Models, desks: Desks, policy: Policy) -> None:
    inputs = INPUT_COLUMNS | models.pipeline.model.config.view_modalities
    form = FileForm(
        desks,
        "files",
        "summary",
        _WORDING,
        inputs,
        _examples(models),
        lambda: [add_labels_box(models.pipeline)],
    )
    with gr.Column(visible=False) as results:
        with gr.Row(elem_classes="mm-controls"):
            threshold = gr.Slider(0, 1, 0.5, step=0.01, label="Threshold", scale=3, min_width=300)
            as_uploaded = gr.Button("Download the results", variant="primary", min_width=230)
            as_xlsx = gr.Button("Download as xlsx")
        listing = gr.HTML(elem_id="listing", apply_default_css=False)
        with gr.Row():
            previous, following = gr.Button("Previous", min_width=100), gr.Button("Next", min_width=100)
    written = gr.File(visible=False)

    def scan(table: Table, given: Given, progress: Report) -> Visit:
        labels = chosen_labels(models.pipeline, given[form.fields[0]])
        return Visit.of(models.relabelled(labels), table, desks.root, progress, form.scale(given), policy)

    def page(visit: Visit) -> Updates:
        return {
            listing: visit.listing(),
            previous: gr.update(interactive=visit.page > 0),
            following: gr.update(interactive=visit.page + 1 < visit.pages),
        }

    def show(visit: Visit) -> Updates:
        return {
            form.summary: visit.summary(),
            threshold: visit.overview.threshold,
            written: None,
            **page(visit),
        }

    def control(
        event: Callable[..., gr.events.Dependency], act: Callable[[Desk, Visit], Updates]
    ) -> gr.events.Dependency:
        """Every control is sent the slider's value, so none can act on an older one."""

        def at_threshold(desk: Desk, visit: Visit, value: float | None) -> Updates:
            if value is not None and 0 <= value <= 1 and value != visit.overview.threshold:
                visit.judge(value)
                visit.page = 0
            return act(desk, visit)

        return form.on(event, at_threshold, threshold)

    def turn(desk: Desk, visit: Visit, step: int) -> Updates:
        visit.page = min(max(visit.page + step, 0), visit.pages - 1)
        return page(visit)

    def download(desk: Desk, visit: Visit, xlsx: bool) -> Updates:
        try:
            return {written: str(visit.download(desk.download_folder(), xlsx))}
        except InputError:
            gr.Warning("The table is too large for xlsx; upload it as CSV, and download the results as that.")
            return {written: None}

    form.connect(scan, show, results, [threshold, written, listing, previous, following])
    control(threshold.change, lambda desk, visit: {form.summary: visit.summary(), **page(visit)})
    for turner, step in ((previous, -1), (following, 1)):
        turned = control(turner.click, functools.partial(turn, step=step))
        turned.then(None, js="() => document.getElementById('listing')?.scrollIntoView()")
    for saver in (as_uploaded, as_xlsx):
        saved = control(saver.click, functools.partial(download, xlsx=saver is as_xlsx))
        saved.success(None, written, js="(file) => mm.save(file)")


def _examples(models: Models) -> list[Path]:
    if not {*models.pipeline.model.config.view_names} <= {"text", "image", "rating"}:
        return []
    table = "export.csv" if runs_checks(models) else "reviews.csv"
    return [EXAMPLES / table, *sorted(EXAMPLES.glob("*.[pj][np]g"))]
