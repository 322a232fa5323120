"""The tab for a table of reviews."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr

from mmreview.checks.interface import THRESHOLD
from mmreview.checks.models import Models
from mmreview.checks.policy import Policy
from mmreview.data.exports import EXPORTS
from mmreview.demo.page import (
    EXAMPLES,
    PRIVATE,
    WAITS,
    Updates,
    add_labels_box,
    add_scale_box,
    chosen_labels,
    chosen_scale,
    remember,
    render,
    runs_checks,
)
from mmreview.demo.uploads import KEPT_SECONDS, LIMITS, TableOptions, for_visitors
from mmreview.demo.visits import Visit
from mmreview.model.errors import InputError

_CHECKED_COLUMNS = ("text", "title", "pros", "cons", "image", "rating", "user", "item", "item_title")
_EXPIRED = "The upload has expired; scan it again."
_ADVICE = {
    "columns": "name the column under Table options",
    "format": "choose the export {} under Table options",
    "encoding": "name its encoding under Table options",
    "scale": "give it under Table options",
}


def add_tab(models: Models, root: Path | None, policy: Policy) -> None:
    """Visitors' folders are made under ``root``."""
    config = models.pipeline.model.config
    names = _CHECKED_COLUMNS if runs_checks(models) else config.view_names
    usual = THRESHOLD if runs_checks(models) else config.threshold
    state = gr.State(time_to_live=KEPT_SECONDS, delete_callback=_close)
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
                columns = [gr.Textbox(label=f"Column for {name}", placeholder=name) for name in names]
                scale = add_scale_box(runs_checks(models))
                export = gr.Dropdown([("none", ""), *EXPORTS], value="", label="Public export")
                encoding = gr.Dropdown(
                    ["utf-8", "cp1252", "utf-16"], label="Encoding", allow_custom_value=True
                )
            labels = add_labels_box(models.pipeline)
            button = gr.Button("Scan the file", variant="primary", elem_classes=WAITS)
            suits = {*config.view_names} <= {"text", "image", "rating"}
            example = gr.Button("Try the example file", size="md", visible=suits)
    welcome = render("placeholder", "Upload a table of reviews", "The worst rows appear here first.")
    summary = gr.HTML(welcome, elem_id="summary", apply_default_css=False)
    with gr.Column(visible=False) as results:
        with gr.Row(elem_classes="mm-controls"):
            threshold = gr.Slider(0, 1, usual, step=0.01, label="Threshold", scale=3, min_width=300)
            as_uploaded = gr.Button("Download the results", variant="primary", min_width=230)
            as_xlsx = gr.Button("Download as xlsx")
        listing = gr.HTML(elem_id="listing", apply_default_css=False)
        with gr.Row():
            previous, following = gr.Button("Previous", min_width=100), gr.Button("Next", min_width=100)
    written = gr.File(visible=False)

    def page(visit: Visit) -> Updates:
        return {
            listing: visit.listing(),
            previous: gr.update(interactive=visit.page > 0),
            following: gr.update(interactive=visit.page + 1 < visit.pages),
        }

    def cleared(visit: Visit | None, problem: str | None = None) -> Updates:
        _close(visit)
        shown = render("problem", problem) if problem else welcome
        return {state: None, written: None, summary: shown, results: gr.update(visible=False)}

    def scan(given: dict[gr.blocks.Block, Any], progress: gr.Progress = gr.Progress()) -> Updates:  # noqa: B008
        named = {name: (given[box] or "").strip() for name, box in zip(names, columns, strict=True)}
        renames = {name: column for name, column in named.items() if column}
        try:
            visit = Visit.of(
                models,
                given[files],
                chosen_labels(models.pipeline, given[labels]),
                TableOptions(given[export] or None, given[encoding], renames),
                root,
                lambda done, total: progress((done, total), "Scanning", unit="rows"),
                chosen_scale(given[scale]),
                policy,
            )
        except InputError as error:
            return cleared(given[state], for_visitors(error, _ADVICE))
        _close(given[state])
        shown = {summary: visit.summary(), threshold: usual, results: gr.update(visible=True)}
        return {state: visit, **shown, **page(visit)}

    def at_threshold(act: Callable[[Visit], Updates], visit: Visit | None, value: float | None) -> Updates:
        """Every control is sent the slider's value, so none can act on an older one."""
        if visit is None:
            return cleared(None, _EXPIRED)
        if value is not None and 0 <= value <= 1 and value != visit.overview.threshold:
            visit.judge(value)
            visit.page = 0
        return act(visit)

    def turn(visit: Visit, step: int) -> Updates:
        visit.page = min(max(visit.page + step, 0), visit.pages - 1)
        return page(visit)

    def download(visit: Visit, xlsx: bool) -> Updates:
        try:
            return {written: str(visit.download(xlsx))}
        except InputError:
            gr.Warning("A cell is too long for xlsx; download the results in the upload's format.")
            return {written: None}

    outputs = [state, summary, results, written, listing, previous, following]

    def control(event: Callable[..., gr.events.Dependency], act: Callable[[Visit], Updates]) -> Any:
        options = {"show_progress": "hidden", "trigger_mode": "always_last", "concurrency_id": "results"}
        return event(functools.partial(at_threshold, act), [state, threshold], outputs, **options, **PRIVATE)

    form = [files, labels, scale, export, encoding, *columns]
    scanning = {
        "fn": scan,
        "inputs": {state, *form},
        "outputs": [*outputs, threshold],
        "show_progress_on": summary,
        "concurrency_id": "scan",
        "concurrency_limit": 2,
        **PRIVATE,
    }
    table = "export.csv" if runs_checks(models) else "reviews.csv"
    filled = example.click(functools.partial(_example_files, table), outputs=files, **PRIVATE)
    for scanned in (button.click(**scanning), filled.then(**scanning)):
        scanned.then(None, js="() => mm.reveal('summary')")
    gr.on(
        [files.upload, files.delete, files.clear], cleared, state, outputs, show_progress="hidden", **PRIVATE
    )
    control(threshold.change, lambda visit: {summary: visit.summary(), **page(visit)})
    for turner, step in ((previous, -1), (following, 1)):
        turned = control(turner.click, functools.partial(turn, step=step))
        turned.then(None, js="() => document.getElementById('listing').scrollIntoView()")
    for saver in (as_uploaded, as_xlsx):
        saved = control(saver.click, functools.partial(download, xlsx=saver is as_xlsx))
        saved.success(None, written, js="(file) => mm.save(file)")
    remember("file", form)


def _close(visit: Visit | None) -> None:
    if visit is not None:
        visit.close()


def _example_files(table: str) -> list[str]:
    return [str(path) for path in (EXAMPLES / table, *sorted(EXAMPLES.glob("*.[pj][np]g")))]
