"""The tab that recommends, from a fitted folder or from a visitor's reviews."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import gradio as gr

from mmreview.batch.audit.input import AuditInput
from mmreview.checks.models import Models
from mmreview.checks.policy import Policy
from mmreview.checks.stars.scales import Scale
from mmreview.data.columns.fields import INPUT_COLUMNS
from mmreview.data.summary import TableSummary
from mmreview.data.tables import Table
from mmreview.demo.advice import advised
from mmreview.demo.desks import Desk, Desks
from mmreview.demo.file_form import FileForm, Given, Report, Wording
from mmreview.demo.page import EXAMPLES, IN_TURN, Updates, render
from mmreview.model.errors import InputError
from mmreview.recommend.fitting import fit_recommender
from mmreview.recommend.recommender import Recommender

_html = functools.partial(render, template="recommendations.html")
_LISTED = 200  # of one user's reviews, and of the rows with one cause
_SUGGESTED = 2000  # ids; any other can be typed
_INPUTS = {name: modality for name, modality in INPUT_COLUMNS.items() if modality != "image"}
_WORDING = Wording(
    upload="A table of reviews",
    run="Fit a recommender",
    example="Try the example reviews",
    welcome=(
        "Upload who rated what",
        "It needs users and items. Reviews that are in doubt are left out; photos are not read here.",
    ),
    running="Reading",
)

_Page = Callable[[Recommender, str], str]
_Names = Callable[[Recommender], dict[str, str | None]]  # the ids to suggest, with their titles


@dataclass
class _Fitted:
    recommender: Recommender
    tables: list[TableSummary]
    summary: str

    def close(self) -> None:
        """It has no files."""


def add_tab(
    models: Models, recommender: Recommender | str | Path | None, desks: Desks, policy: Policy
) -> None:
    """Without a recommender, each visitor fits one of their own."""
    if recommender is not None:
        shared = Recommender.load(recommender) if isinstance(recommender, str | Path) else recommender
        gr.HTML(_summary(shared), elem_id="fitted", apply_default_css=False)
        with gr.Row():
            for one in _add_lookups(shared):
                one.box.change(functools.partial(one.answer, shared), one.box, one.output, **IN_TURN)
        return

    form = FileForm(desks, "ratings-file", "fitted", _WORDING, _INPUTS, [EXAMPLES / "reviews.csv"])
    with gr.Row(visible=False) as results:
        lookups = _add_lookups(None)

    def fit(table: Table, given: Given, progress: Report) -> _Fitted:
        scale, source = form.scale(given), AuditInput([table])
        source.take_scale(Scale.given(scale), needed=True)
        fitted = fit_recommender(
            table, policy=policy, scale=scale, photos=False, models=models, progress=progress
        )
        return _Fitted(fitted, fitted.tables, _summary(fitted, source.scale))

    def show(fitted: _Fitted) -> Updates:
        user, item = (one.first(fitted.recommender) for one in lookups)
        return {form.summary: fitted.summary, **user, **item}

    form.connect(fit, show, results, [part for one in lookups for part in (one.box, one.ids, one.output)])
    for one in lookups:
        form.on(one.box.change, one.look_up, one.box)


class _Lookup:
    """A box for a user's or an item's id, with what the recommender has on it."""

    def __init__(self, label: str, names: _Names, page: _Page, shared: Recommender | None) -> None:
        self._label, self._names, self._page = label, names, page
        name, ids, answer = self._start(shared) if shared else ("", "", "")
        self.box = gr.Textbox(name, label=label, max_lines=1, elem_id=label, elem_classes="mm-suggests")
        self.ids = gr.HTML(ids, apply_default_css=False, elem_classes="mm-unseen")
        self.output = gr.HTML(answer, elem_id=f"for-{label.lower()}", apply_default_css=False)

    def first(self, recommender: Recommender) -> Updates:
        return dict(zip((self.box, self.ids, self.output), self._start(recommender), strict=True))

    def look_up(self, desk: Desk, fitted: _Fitted, name: str | None) -> Updates:
        return {self.output: self.answer(fitted.recommender, name)}

    def answer(self, recommender: Recommender, name: str | None) -> str:
        try:
            return self._page(recommender, name.strip()) if name and name.strip() else ""
        except InputError as error:
            return render("problem", advised(error))

    def _start(self, recommender: Recommender) -> tuple[str, str, str]:
        names = self._names(recommender)
        first, ids = next(iter(names)), _html("suggestions", f"{self._label}-list", names)
        return first, ids, self.answer(recommender, first)


def _add_lookups(shared: Recommender | None) -> tuple[_Lookup, _Lookup]:
    with gr.Column(scale=3, min_width=300):
        user = _Lookup("User", lambda one: dict.fromkeys(one.users[:_SUGGESTED]), _user_page, shared)
    with gr.Column(scale=2, min_width=300):
        return user, _Lookup("Item", _titles, _item_page, shared)


def _titles(recommender: Recommender) -> dict[str, str | None]:
    return {one["item"]: one["item_title"] for one in recommender.ratings(recommender.items[:_SUGGESTED])}


def _summary(recommender: Recommender, scale: Scale | None = None) -> str:
    return _html("summary", recommender.counts, scale, recommender.left_out(), _LISTED)


def _user_page(recommender: Recommender, user: str) -> str:
    try:
        reviews = recommender.reviews(user, unused=True)[:_LISTED]
    except InputError:  # a stranger
        reviews = []
    return _html("user", recommender.top(user), reviews)


def _item_page(recommender: Recommender, item: str) -> str:
    return _html("item", recommender.similar(item), recommender.ratings(item)[0])
