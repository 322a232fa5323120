"""What the demo's tabs share."""

import json
import re
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import TypeAlias

import gradio as gr

from mmreview.batch.pages import STYLE as REPORT_STYLE
from mmreview.batch.pages import templates
from mmreview.checks.models import Models
from mmreview.model.errors import InputError
from mmreview.model.matching.presets import MAX_LABELS, PRESETS
from mmreview.model.pipeline import ConflictivePipeline

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
_FILES = resources.files("mmreview.demo") / "templates"
STYLE: str = REPORT_STYLE + (_FILES / "demo.css").read_text(encoding="utf-8")
SCRIPT = (_FILES / "demo.js").read_text(encoding="utf-8")
PRIVATE = {"api_visibility": "private"}
# Such events run one at a time, so their answers reach a page in order.
IN_TURN = {"concurrency_id": "page", "trigger_mode": "always_last", "show_progress": "hidden", **PRIVATE}
WAITS = "mm-waits"  # the class of a button that is disabled during an upload
Updates: TypeAlias = dict[gr.blocks.Block, object]  # what an event handler returns: new values, by component
_MAX_LABEL_CHARACTERS = 100

_TEMPLATES = templates("mmreview.demo")


def render(name: str, *arguments: object, template: str = "demo.html") -> str:
    """One of a template's macros."""
    macro = getattr(_TEMPLATES.get_template(template).module, name)
    return f'<div class="mm">{macro(*arguments)}</div>'


def runs_checks(models: Models) -> bool:
    """Whether the model's views are a text and photos, so that it can serve an audit."""
    return models.pipeline.model.config.view_modalities == {"text": "text", "image": "image"}


def remember(name: str, form: Sequence[gr.components.Component], *, only_whole: bool = False) -> None:
    """Have a form's values outlast a reload of the page. With ``only_whole``, none does if a file is gone."""
    noting = f"(...values) => {{ mm.forms['{name}'] = values; }}"
    gr.on([field.change for field in form], None, form, js=noting, trigger_mode="multiple")
    page = gr.context.Context.root_block
    page.load(None, form, form, js=f"(...values) => mm.recall('{name}', values, {json.dumps(only_whole)})")


def add_labels_box(pipeline: ConflictivePipeline) -> gr.Textbox:
    """The labels, which only a zero-shot model lets a visitor edit."""
    editable = pipeline.model.config.is_zero_shot
    labels = pipeline.model.config.labels
    with gr.Accordion("Labels", open=False):
        return gr.Textbox(
            ", ".join(labels),
            label="Labels",
            info=f"Up to {MAX_LABELS:,}, with commas between them, or a preset's name: {', '.join(PRESETS)}. "
            "With labels of your own, the photo check's flag follows those labels."
            if editable
            else "This model was trained for these labels.",
            show_label=False,
            max_lines=6,
            lines=2,
            interactive=editable,
        )


def chosen_labels(pipeline: ConflictivePipeline, typed: str | None) -> list[str] | None:
    """What a visitor typed as a list, so that it is never taken for a file's name. None if unchanged."""
    typed = (typed or "").strip()
    if not typed or typed == ", ".join(pipeline.model.config.labels):
        return None
    if (preset := typed.rstrip(",. ").lower()) in PRESETS:
        return list(PRESETS[preset])
    labels = list(dict.fromkeys(filter(None, map(str.strip, re.split(r"[,\n]", typed)))))
    if not 2 <= len(labels) <= MAX_LABELS or max(map(len, labels)) > _MAX_LABEL_CHARACTERS:
        raise InputError(
            f"Give from 2 to {MAX_LABELS:,} different labels, of up to {_MAX_LABEL_CHARACTERS} characters "
            f"each, or a preset's name: {', '.join(PRESETS)}."
        )
    return labels


def chosen_scale(typed: str | None) -> tuple[float, float] | None:
    """What a visitor typed, if anything."""
    if not (typed := (typed or "").strip()):
        return None
    if not (ends := re.fullmatch(r"(-?\d+(?:\.\d+)?)(?: ?(?:to|[-–]) ?| )(\d+(?:\.\d+)?)", typed)):
        raise InputError("Give the scale as its lowest and its highest rating, such as 1 to 10.")
    return float(ends[1]), float(ends[2])
