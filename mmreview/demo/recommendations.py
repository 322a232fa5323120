"""The tab that recommends, from a fitted folder or from a visitor's reviews."""

import functools
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import gradio as gr

from mmreview.batch.audit.input import AuditInput
from mmreview.checks.models import Models
from mmreview.checks.policy import Policy
from mmreview.checks.stars.scales import Scale
from mmreview.demo.page import (
    EXAMPLES,
    PRIVATE,
    WAITS,
    Updates,
    add_scale_box,
    chosen_scale,
    remember,
    render,
)
from mmreview.demo.uploads import KEPT_SECONDS, LIMITS, for_visitors, open_upload
from mmreview.model.errors import InputError
from mmreview.recommend.fitting import fit_recommender
from mmreview.recommend.recommender import Recommender

_html = functools.partial(render, template="recommendations.html")
_LISTED = 200  # of one user's reviews
_SUGGESTED = 2000  # ids; any other can be typed
_COLUMNS = (
    "It needs the columns user and item, and may have rating, time, title and text; photos are not read here."
)
_ADVICE = {
    "columns": "rename a column in the file",
    "format": "rename a column in the file",
    "encoding": "save it as UTF-8",
    "dates": "write dates as 2024-03-31",
    "scale": "give it above",
}


def add_tab(models: Models, recommender: Recommender | str | Path | None, policy: Policy) -> None:
    """Without a recommender, each visitor fits one of their own."""
    shared = Recommender.load(recommender) if isinstance(recommender, str | Path) else recommender
    own = gr.State(time_to_live=KEPT_SECONDS)
    with gr.Row(visible=shared is None):
        with gr.Column(scale=3, min_width=300):
            upload = gr.File(
                label="A table of reviews", file_count="multiple", height=200, elem_id="ratings-file"
            )
            gr.HTML(render("caption", f"{_COLUMNS} {LIMITS}"), apply_default_css=False)
        with gr.Column(scale=2, min_width=300):
            scale = add_scale_box()
            button = gr.Button("Fit a recommender", variant="primary", elem_classes=WAITS)
            example = gr.Button("Try the example reviews", size="md")
    welcome = render("placeholder", "Upload who rated what", "Reviews that are in doubt count for less.")
    summary = gr.HTML(
        _html("tiles", shared.counts) if shared else welcome, elem_id="fitted", apply_default_css=False
    )
    with gr.Row(visible=shared is not None) as results:
        with gr.Column(scale=3, min_width=300):
            user, users = _id_box("User", shared.users if shared else [])
            for_user = gr.HTML(
                shared and _user_page(shared, shared.users[0]), elem_id="for-user", apply_default_css=False
            )
        with gr.Column(scale=2, min_width=300):
            item, items = _id_box("Item", shared.items if shared else [])
            for_item = gr.HTML(
                shared and _item_page(shared, shared.items[0]), elem_id="for-item", apply_default_css=False
            )

    def fit(
        files: Sequence[str] | None,
        typed: str | None,
        progress: gr.Progress = gr.Progress(),  # noqa: B008
    ) -> Updates:
        try:
            ends = chosen_scale(typed)
            with tempfile.TemporaryDirectory(prefix="mmreview-") as folder:
                source = AuditInput([open_upload(files, Path(folder))])
                source.take_scale(Scale.given(ends), needed=True)
                fitted = fit_recommender(
                    source.table,
                    policy=policy,
                    scale=ends,
                    photos=False,
                    models=models,
                    progress=lambda done, total: progress((done, total), "Reading", unit="reviews"),
                )
        except InputError as error:
            message = for_visitors(error, _ADVICE)
            return {own: None, summary: render("problem", message), results: gr.update(visible=False)}
        return {
            own: fitted,
            summary: _html("tiles", fitted.counts, source.scale),
            results: gr.update(visible=True),
            user: fitted.users[0],
            item: fitted.items[0],
            users: _suggestions("User", fitted.users),
            items: _suggestions("Item", fitted.items),
            for_user: _user_page(fitted, fitted.users[0]),
            for_item: _item_page(fitted, fitted.items[0]),
        }

    def answer(page: Callable[[Recommender, str], str]) -> Callable[[Recommender | None, str | None], str]:
        def handler(fitted: Recommender | None, name: str | None) -> str:
            try:
                if (recommender := shared or fitted) is None:
                    raise InputError("The upload has expired; fit it again.")
                return page(recommender, name.strip()) if name and name.strip() else ""
            except InputError as error:
                return render("problem", str(error))

        return handler

    typing = {"show_progress": "hidden", "trigger_mode": "always_last", **PRIVATE}
    user.change(answer(_user_page), [own, user], for_user, **typing)
    item.change(answer(_item_page), [own, item], for_item, **typing)
    if shared is None:
        form, outputs = (
            [upload, scale],
            [own, summary, results, user, item, users, items, for_user, for_item],
        )
        fitting = {"inputs": form, "outputs": outputs, "show_progress_on": summary, **PRIVATE}
        filled = example.click(lambda: ([str(EXAMPLES / "reviews.csv")], ""), None, form, **PRIVATE)
        for done in (button.click(fit, **fitting), filled.then(fit, **fitting)):
            done.then(None, js="() => mm.reveal('fitted')")
        changes = [upload.upload, upload.delete, upload.clear]
        gr.on(changes, lambda: (None, welcome, gr.update(visible=False)), None, outputs[:3], **typing)
        remember("ratings", form)


def _id_box(label: str, ids: list[str]) -> tuple[gr.Textbox, gr.HTML]:
    box = gr.Textbox(
        ids[0] if ids else "", label=label, max_lines=1, elem_id=label, elem_classes="mm-suggests"
    )
    return box, gr.HTML(_suggestions(label, ids), apply_default_css=False, elem_classes="mm-unseen")


def _suggestions(label: str, ids: list[str]) -> str:
    return _html("suggestions", f"{label}-list", ids[:_SUGGESTED])


def _user_page(recommender: Recommender, user: str) -> str:
    reviews = recommender.reviews(user)[:_LISTED] if user in recommender.users else []
    return _html("user", recommender.top(user), reviews)


def _item_page(recommender: Recommender, item: str) -> str:
    return _html("item", recommender.similar(item), recommender.ratings(item)[0])
