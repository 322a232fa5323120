"""The tab for one review."""

import contextlib
import functools
import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import gradio as gr

from mmreview.checks.models import Models
from mmreview.checks.policy import Policy
from mmreview.demo.advice import advised
from mmreview.demo.answers import MAX_PHOTOS, OTHER_FIELDS, STARS, answer
from mmreview.demo.desks import Desks
from mmreview.demo.page import (
    EXAMPLES,
    IN_TURN,
    PRIVATE,
    WAITS,
    add_labels_box,
    remember,
    render,
    runs_checks,
)
from mmreview.demo.unpacking import MAX_FILE_BYTES
from mmreview.model.encoders.preparers import Spec
from mmreview.model.errors import InputError

# By modality or field. Photos go by name, and a rating is a place on the scale, from 0 to 1.
_Example = Mapping[str, str | list[str] | float]
_Input: TypeAlias = gr.Gallery | gr.Textbox

_PHOTO_EXAMPLES: dict[str, _Example] = {
    "Sauce against burger": {"text": "The sauce is too salty.", "image": ["burger"]},
    "A review that agrees": {
        "text": "The pizza had a thin crust and plenty of pepperoni.",
        "image": ["pizza"],
    },
    "A vague review": {"text": "Lovely staff. We will be back!", "image": ["cake"]},
    "One wrong photo": {
        "text": "We came on a Sunday. The burger was cooked just right.",
        "image": ["burger", "icecream", "room"],
    },
}
_RATING_EXAMPLES: dict[str, _Example] = {
    "Top stars, bad review": {"text": "Terrible. It broke after a day.", "rating": 1},
    "A review that agrees": {"text": "Excellent, and well worth the price.", "rating": 1},
    "A vague review": {"text": "I bought it in March.", "rating": 0.5},
}
_CHECK_EXAMPLES: dict[str, _Example] = {
    "Top stars, bad review": _RATING_EXAMPLES["Top stars, bad review"],
    "About another product": {
        "text": "These wool socks are soft, fit well inside my boots and keep my feet warm all winter.",
        "item_title": "Electric kettle with a steel jug",
    },
    "The listing's own photo": {
        "text": "Here is the cake that came for our party.",
        "image": ["cake"],
        "item_image": ["cake"],
    },
    "An advert": {"text": "Great burger! Visit www.deals.example and use code SAVE20 for 20% off."},
}


def add_tab(models: Models, desks: Desks, policy: Policy) -> None:
    views = models.pipeline.model.config.views
    with gr.Row():
        with gr.Column(scale=2, min_width=300):
            inputs = [_input(view) for view in views]
            others, more = _other_inputs() if runs_checks(models) else ([], None)
            labels = add_labels_box(models.pipeline)
            with gr.Row():
                gr.ClearButton([*inputs, *others], min_width=80)
                button = gr.Button("Check the review", variant="primary", scale=2, elem_classes=WAITS)
            examples = _example_buttons(models)
        with gr.Column(scale=3, min_width=300):
            welcome = render("placeholder", "Write a review or pick an example", "The verdict appears here.")
            output = gr.HTML(welcome, elem_id="answer", apply_default_css=False)

    def check(*values: Any) -> str:
        try:
            return answer(models, values[:-1], values[-1], policy)
        except Exception as error:
            return render("problem", advised(error))

    gr.Button(visible=False).click(check, [*inputs, labels], output, api_name="check")

    # An answer comes with the key of the form that it is for, and shows only while the form has that key.
    form, key, latest = [*inputs, *others, labels], gr.Textbox(visible=False), gr.Textbox(visible=False)
    checking = {
        "fn": lambda key, *values: json.dumps({"key": key, "page": check(*values)}),
        "js": "(_, ...values) => [mm.key(values), ...values]",
        "inputs": [key, *form],
        "outputs": latest,
        "show_progress_on": output,
        "trigger_mode": "always_last",  # By default, a click is lost while an earlier answer is on its way.
        **PRIVATE,
    }
    current = f"""(latest, ...values) => {{
        const answer = JSON.parse(latest || "{{}}");
        return answer.key === mm.key(values) ? answer.page : {json.dumps(welcome)};
    }}"""
    showing = {"fn": None, "js": current, "inputs": [latest, *form], "outputs": output}
    gr.on([field.change for field in form], **showing, trigger_mode="multiple")

    asked = [button.click(**checking)]
    for example, values in examples:
        filled = example.click(functools.partial(tuple, values), outputs=[*inputs, *others], **PRIVATE)
        asked.append(filled.then(**checking))
        if more and values[-1]:
            example.click(lambda: gr.update(open=True), outputs=more, **PRIVATE)
    for answered in asked:
        answered.then(**showing).then(None, js="() => mm.reveal('answer')")
    remember("review", form)
    for gallery in (field for field in form if isinstance(field, gr.Gallery)):
        _delete_removed(gallery, desks)


def _delete_removed(gallery: gr.Gallery, desks: Desks) -> None:
    def put(photos: list[tuple[str, str | None]] | None, request: gr.Request) -> None:
        # The answer names a photo that has expired.
        with desks.at(request.session_hash, str(id(gallery))) as desk, contextlib.suppress(InputError):
            desks.put(desk, [path for path, _caption in photos or ()])

    gallery.change(put, gallery, **IN_TURN)


def _input(view: Spec) -> _Input:
    name, modality = view["name"], view["modality"]
    if modality == "image":
        title = "Photos" if name == "image" else name
        return _gallery(f"{title} (up to {MAX_PHOTOS}, {MAX_FILE_BYTES // 10**6} MB each)", "mm-photos")
    if modality == "rating":
        low, high = view["encoder"]["scale"]
        return gr.Textbox(
            label="Stars" if name == "rating" else name, placeholder=f"{low:g} to {high:g}", min_width=80
        )
    if modality == "vector":
        return gr.Textbox(label=name, placeholder=f"{view['encoder']['dim']} numbers", max_lines=3)
    return gr.Textbox(
        label={"text": "Review", "title": "Title"}.get(name, name),
        placeholder="" if name == "title" else "What did the customer write?",
        lines=1 if name == "title" else 3,
        max_lines=10,
    )


def _gallery(label: str, kind: str) -> gr.Gallery:
    # With any other type than "filepath", Gradio would decode the photos, and not as our loader does.
    return gr.Gallery(
        label=label,
        type="filepath",
        file_types=["image", ".heic", ".heif", ".avif"],
        sources=["upload"],
        interactive=True,
        columns=3,
        fit_columns=False,
        height=200,
        allow_preview=False,
        buttons=[],
        elem_classes=["mm-gallery", kind],
    )


def _other_inputs() -> tuple[list[_Input], gr.Accordion]:
    """In the order of `OTHER_FIELDS`."""
    with gr.Row():
        inputs = [
            _input(STARS),
            gr.Textbox(label="What is sold", placeholder="The listing's title", scale=3),
        ]
    with gr.Accordion("The review's title, and the listing's photo", open=False) as more:
        inputs += [
            _input({"name": "title", "modality": "text"}),
            _gallery("The listing's photo", "mm-listed"),
        ]
    return inputs, more


def _example_buttons(models: Models) -> list[tuple[gr.Button, list[str | list[str] | None]]]:
    """A button for each example that suits the model, with the inputs' values."""
    views: Sequence[Spec] = models.pipeline.model.config.views
    modalities = {view["modality"] for view in views}
    if "text" not in modalities or modalities.isdisjoint({"rating", "image"}):
        return []
    # A model of stars compares verdicts, and would pass the examples' wrong photos.
    examples = _RATING_EXAMPLES if "rating" in modalities else _PHOTO_EXAMPLES
    # Of several views of one modality, the one with the usual name gets the value.
    filled = {view["modality"]: view for view in sorted(views, key=lambda v: v["name"] == v["modality"])}
    keys = [view["modality"] if view in filled.values() else "" for view in views]
    if runs_checks(models):
        examples, keys = examples | _CHECK_EXAMPLES, [*keys, *(one["name"] for one in OTHER_FIELDS)]
    scale = filled.get("rating", STARS)["encoder"]["scale"]
    gr.HTML(render("caption", "Or try an example"), apply_default_css=False)
    with gr.Row(elem_classes="mm-examples"):
        return [
            (gr.Button(title, size="md", min_width=0), [_filling(values.get(key), scale) for key in keys])
            for title, values in examples.items()
        ]


def _filling(value: str | list[str] | float | None, scale: Sequence[float]) -> str | list[str] | None:
    if isinstance(value, list):
        return [str(EXAMPLES / f"{name}.png") for name in value]
    if isinstance(value, float | int):
        return f"{scale[0] + value * (scale[1] - scale[0]):g}"
    return value
