"""What the demo's tabs share."""

import re
from importlib import resources
from pathlib import Path
from typing import Any

import gradio as gr

from mmreview.model.errors import InputError
from mmreview.model.presets import PRESETS
from mmreview.scan import pages

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
STYLE = pages.STYLE + (resources.files("mmreview.demo") / "templates" / "demo.css").read_text(
    encoding="utf-8"
)
MAX_LABELS = 200
_MAX_LABEL_CHARACTERS = 100

_TEMPLATES = pages.templates("mmreview.demo")


def render(name: str, *arguments: Any, template: str = "demo.html") -> str:
    """One of a template's macros."""
    macro = getattr(_TEMPLATES.get_template(template).module, name)
    return f'<div class="mm">{macro(*arguments)}</div>'


def add_labels_box(pipeline: Any) -> gr.Textbox:
    """The labels, which only a zero-shot model lets a visitor edit."""
    editable = pipeline.model.config.detector["kind"] == "match"
    labels = pipeline.model.config.labels
    with gr.Accordion("Labels", open=False):
        return gr.Textbox(
            ", ".join(labels),
            label="Labels",
            info=f"Up to {MAX_LABELS}, with commas between them, or a preset's name: {', '.join(PRESETS)}."
            if editable
            else "This model was trained for these labels.",
            show_label=False,
            max_lines=6,
            lines=2,
            interactive=editable,
        )


def chosen_labels(pipeline: Any, typed: str | None) -> list[str] | None:
    """What a visitor typed as a list, so that it is never taken for a file's name. None if unchanged."""
    typed = (typed or "").strip()
    if not typed or typed == ", ".join(pipeline.model.config.labels):
        return None
    if typed in PRESETS:
        return list(PRESETS[typed])
    labels = [label.strip() for label in re.split(r"[,\n]", typed) if label.strip()]
    if len(labels) > MAX_LABELS or any(len(label) > _MAX_LABEL_CHARACTERS for label in labels):
        raise InputError(
            f"Give at most {MAX_LABELS} labels, of up to {_MAX_LABEL_CHARACTERS} characters each."
        )
    return labels
