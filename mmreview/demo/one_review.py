"""The tab for one review."""

import functools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from mmreview.data.cells import text_cell, vector_cell
from mmreview.demo.page import EXAMPLES, add_labels_box, chosen_labels, render
from mmreview.demo.uploads import MAX_FILE_BYTES
from mmreview.model.errors import InputError
from mmreview.scan.pages import describe
from mmreview.scan.verdict import voices

MAX_PHOTOS = 10
MAX_CHARACTERS = 10_000

# By title, a value for each modality. A rating is a place on the scale, from 0 to 1.
_PHOTO_EXAMPLES: dict[str, dict[str, Any]] = {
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
_RATING_EXAMPLES: dict[str, dict[str, Any]] = {
    "Top stars, bad review": {"text": "Terrible. It broke after a day.", "rating": 1},
    "A review that agrees": {"text": "Excellent, and well worth the price.", "rating": 1},
    "A vague review": {"text": "I bought it in March.", "rating": 0.5},
}


def add_tab(pipeline: Any) -> None:
    views = pipeline.model.config.views
    with gr.Row():
        with gr.Column(scale=2, min_width=300):
            inputs = [_input(view) for view in views]
            labels = add_labels_box(pipeline)
            with gr.Row():
                clear = gr.ClearButton(inputs, min_width=80)
                button = gr.Button("Check the review", variant="primary", scale=2)
            examples = _example_buttons(views)
        with gr.Column(scale=3, min_width=300):
            welcome = render("placeholder", "Write a review or pick an example", "The verdict appears here.")
            output = gr.HTML(welcome, elem_id="answer", apply_default_css=False)

    def check(*values: Any) -> str:
        try:
            return answer(pipeline, values[:-1], values[-1])
        except InputError as error:
            return render("problem", str(error))

    checking = {"fn": check, "inputs": [*inputs, labels], "outputs": output, "scroll_to_output": True}
    # By default, a click is lost while an earlier answer is on its way.
    button.click(**checking, api_name="check", trigger_mode="always_last")
    clear.click(lambda: welcome, outputs=output, api_visibility="private")
    for example, values in examples:
        filled = example.click(functools.partial(tuple, values), outputs=inputs, api_visibility="private")
        filled.then(**checking, api_visibility="private")


def answer(pipeline: Any, values: Sequence[Any], labels: str | None) -> str:
    """The verdict on the inputs' values, which are in the order of the views."""
    modalities = pipeline.model.config.view_modalities
    read = {name: _value(modalities[name], value) for name, value in zip(modalities, values, strict=True)}
    review = {name: value for name, value in read.items() if value is not None}
    if not review:
        photos = "image" in modalities.values()
        raise InputError("Write a review or add a photo first." if photos else "Fill in the review first.")
    (result,), (errors,) = pipeline.score([review], candidate_labels=chosen_labels(pipeline, labels))
    if errors:
        raise InputError(re.sub(r"^image ", "Photo ", errors[0]))
    threshold = pipeline.model.config.threshold
    case = describe(result, review, modalities, threshold, photos_shown=MAX_PHOTOS * len(modalities))
    return render("answer", case, result, voices(result, modalities, review), threshold)


def _input(view: Mapping[str, Any]) -> Any:
    name, modality = view["name"], view["modality"]
    if modality == "image":
        # With any other type than "filepath", Gradio would decode the photos, and not as our loader does.
        title = "Photos" if name == "image" else name
        return gr.Gallery(
            label=f"{title} (up to {MAX_PHOTOS}, {MAX_FILE_BYTES // 10**6} MB each)",
            type="filepath",
            file_types=["image", ".heic", ".heif", ".avif"],
            sources=["upload"],
            interactive=True,
            columns=3,
            fit_columns=False,
            height=200,
            allow_preview=False,
            buttons=[],
            elem_classes="mm-photos",
        )
    if modality == "rating":
        low, high = view["encoder"]["scale"]
        return gr.Textbox(label="Stars" if name == "rating" else name, placeholder=f"{low:g} to {high:g}")
    if modality == "vector":
        return gr.Textbox(label=name, placeholder=f"{view['encoder']['dim']} numbers", max_lines=3)
    return gr.Textbox(
        label={"text": "Review", "title": "Title"}.get(name, name),
        placeholder="" if name == "title" else "What did the customer write?",
        lines=1 if name == "title" else 3,
        max_lines=10,
    )


def _value(modality: str, value: Any) -> Any:
    if modality == "image":
        if len(value or ()) > MAX_PHOTOS:
            raise InputError(f"The review has {len(value)} photos; keep at most {MAX_PHOTOS}.")
        return [Path(path) for path, _caption in value or ()] or None
    if modality == "vector":
        return vector_cell(value)
    if len(value or "") > MAX_CHARACTERS:
        raise InputError(f"The text has {len(value):,} characters; shorten it to {MAX_CHARACTERS:,}.")
    return text_cell(value)


def _example_buttons(views: Sequence[Mapping[str, Any]]) -> list[tuple[gr.Button, list[Any]]]:
    """A button for each example that suits the views, with the inputs' values."""
    modalities = {view["modality"] for view in views}
    if "text" not in modalities or modalities.isdisjoint({"rating", "image"}):
        return []
    # A model of stars compares verdicts, and would pass the examples' wrong photos.
    examples = _RATING_EXAMPLES if "rating" in modalities else _PHOTO_EXAMPLES
    # Of several views of one modality, the one with the usual name gets the value.
    filled = {view["modality"]: view for view in sorted(views, key=lambda v: v["name"] == v["modality"])}
    gr.HTML(render("caption", "Or try an example"), apply_default_css=False)
    with gr.Row(elem_classes="mm-examples"):
        return [
            (
                gr.Button(title, size="md", min_width=0),
                [_example_value(view, values) if view in filled.values() else None for view in views],
            )
            for title, values in examples.items()
        ]


def _example_value(view: Mapping[str, Any], values: Mapping[str, Any]) -> Any:
    value = values.get(view["modality"])
    if value is None or view["modality"] == "text":
        return value
    if view["modality"] == "image":
        return [str(EXAMPLES / f"{name}.png") for name in value]
    low, high = view["encoder"]["scale"]
    return f"{low + value * (high - low):g}"
