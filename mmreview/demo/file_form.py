"""The form that the tabs with an upload share: the files, the table's options, and a run on them."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import gradio as gr

from mmreview.data.columns.times import DATE_ORDERS
from mmreview.data.exports import EXPORTS
from mmreview.data.summary import TableSummary
from mmreview.data.tables import EXTENSIONS, Table
from mmreview.demo.advice import advised
from mmreview.demo.desks import EXPIRED, Desk, Desks, Result
from mmreview.demo.page import IN_TURN, PRIVATE, WAITS, Updates, chosen_scale, remember, render
from mmreview.demo.uploads import LIMITS, TableOptions

Given: TypeAlias = dict[gr.blocks.Block, Any]  # the values of an event's inputs, by component
Report: TypeAlias = Callable[[int, int], None]  # of the rows that are done, and of all
Work: TypeAlias = Callable[[Table, Given, Report], Result]

_AUTOMATIC, _NONE = "(automatic)", "(none)"
_ENCODINGS = ("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "cp932", "gb18030", "big5", "cp949")
_COLUMNS_OFFERED = 500  # Any other can be typed.


@dataclass(frozen=True)
class Wording:
    """A tab's own words: for its upload, its two buttons, its empty page and what its run is doing."""

    upload: str
    run: str
    example: str
    welcome: tuple[str, str]
    running: str


class _Replaced(Exception):
    """The table that a run is on has left its desk."""


class FileForm:
    """Only the desk is ever shown, and by events that take turns, so a page can't show an older upload.

    Args:
        name: The id of its files' element. That of what was read and found is ``summary_id``.
        inputs: Those whose columns can be chosen, each with its modality.
        examples: The files that its second button runs on, if any.
        add_fields: Makes the tab's own fields, which go under the table's options.
    """

    def __init__(
        self,
        desks: Desks,
        name: str,
        summary_id: str,
        wording: Wording,
        inputs: Mapping[str, str],
        examples: Sequence[Path],
        add_fields: Callable[[], Sequence[gr.Textbox]] = tuple,
    ) -> None:
        self._desks, self._name, self._wording, self._examples = desks, name, wording, examples
        self._photos = [name for name, modality in inputs.items() if modality == "image"]
        with gr.Row():
            with gr.Column(scale=3, min_width=300):
                self._files = gr.File(label=wording.upload, file_count="multiple", height=200, elem_id=name)
                gr.HTML(render("caption", LIMITS), apply_default_css=False)
            with gr.Column(scale=2, min_width=300):
                self.fields = add_fields()
                self._button = gr.Button(wording.run, variant="primary", elem_classes=WAITS)
                self._example = gr.Button(wording.example, size="md", visible=bool(examples))
        self._welcome = render("placeholder", *wording.welcome)
        with gr.Column(elem_id=summary_id):
            self._reading = gr.HTML(apply_default_css=False, elem_classes="mm-reading")
            with gr.Accordion("Table options", open=False, elem_classes="mm-options") as self._accordion:
                with gr.Row():
                    self._sheet = _choice("Sheet", visible=False)
                    self._encoding = _choice("Encoding", _ENCODINGS, usual=None)
                    self._dates = _choice("Order of dates", DATE_ORDERS, typed=False)
                    self._export = _choice("Public export", list(EXPORTS), usual=_NONE, typed=False)
                    self._scale = gr.Textbox("", label="Scale of the ratings", placeholder="such as 1 to 10")
                with gr.Row():
                    self._columns = {name: _choice(f"Column for {name}", [_NONE]) for name in inputs}
            self.summary = gr.HTML(self._welcome, apply_default_css=False)
        self._summary_id = summary_id
        self._options = [self._sheet, self._encoding, self._dates, self._export, *self._columns.values()]

    def connect(
        self,
        work: Work,
        show: Callable[[Any], Updates],
        results: gr.blocks.BlockContext,
        outputs: Sequence[gr.blocks.Block],
    ) -> None:
        """``work`` makes a result of a table, and ``show`` fills `summary` and the ``outputs`` with it.

        The ``results`` are visible for as long as there is one.
        """
        self._work, self._show, self._results = work, show, results
        self._outputs = [self._reading, self.summary, results, *outputs]
        settings = [*self._options, self._scale, *self.fields]
        form, usual = [self._files, *settings], [field.value for field in settings]
        reading = {
            "inputs": {self._files, *self._options},
            "outputs": [self._reading, self.summary, results, self._accordion, *self._options],
            **IN_TURN,
        }
        facts = json.dumps({"name": self._name, "usual": usual, "endings": [*EXTENSIONS, ".gz", ".zip"]})
        resetting = f"(files) => mm.settings({facts}, files)"
        self._files.change(None, self._files, settings, js=resetting, trigger_mode="multiple").then(
            self._read, **reading
        )
        gr.on([field.change for field in self._options], self._read, **reading)
        filled = self._example.click(lambda: [list(map(str, self._examples)), *usual], None, form, **PRIVATE)
        for start in (self._button.click, filled.then):
            ran = start(self._read, **reading).then(
                self._run,
                {self._scale, *self.fields},
                [self._reading, self.summary],
                trigger_mode="always_last",
                concurrency_id="run",
                concurrency_limit=2,
                **PRIVATE,
            )
            shown = ran.then(self._shown, None, [*self._outputs, self._accordion], **IN_TURN)
            shown.then(None, js=f"() => mm.reveal('{self._summary_id}')")
        emptying = f"(page) => page.includes({json.dumps(EXPIRED)}) ? null : mm.unchanged"
        self._reading.change(None, self._reading, self._files, js=emptying)
        remember(self._name, form, only_whole=True)

    def on(
        self,
        event: Callable[..., gr.events.Dependency],
        act: Callable[[Desk, Any, Any], Updates],
        field: gr.components.Component,
    ) -> gr.events.Dependency:
        """Have an event act on the desk, its result and a field's value, unless the result has expired."""

        def handler(value: object, request: gr.Request) -> Updates:
            with self._desks.at(request.session_hash, self._name) as desk:
                if desk.result is not None:
                    try:
                        return act(desk, desk.result, value)
                    except Exception as error:
                        desk.finish(None, advised(error))
                if desk.is_new:
                    desk.problem = EXPIRED
                return self._page(desk)

        return event(handler, field, self._outputs, **IN_TURN)

    def scale(self, given: Given) -> tuple[float, float] | None:
        return chosen_scale(given[self._scale])

    def _read(self, given: Given, request: gr.Request) -> Updates:
        with self._desks.at(request.session_hash, self._name) as desk:
            before = desk.table
            try:
                self._desks.put(desk, given[self._files] or ())
                if desk.files:
                    desk.read(self._chosen(given), self._photos)
            except Exception as error:
                desk.problem = advised(error)
            if desk.table is not None and desk.table is before:
                return gr.skip()
            return {**self._page(desk), **self._choices(desk), **self._opening(desk)}

    def _run(self, given: Given, request: gr.Request, progress: gr.Progress = gr.Progress()) -> Updates:  # noqa: B008
        def report(done: int, total: int) -> None:
            if desk.table is not table:
                raise _Replaced
            progress((done, total), self._wording.running, unit="rows")

        with self._desks.at(request.session_hash, self._name) as desk:
            if (table := desk.table) is None:
                desk.problem = desk.problem or "Upload a table first."
                return gr.skip()
        result, problem = None, None
        try:
            result = self._work(table, given, report)
        except Exception as error:
            problem = advised(error) if desk.table is table else None
        with self._desks.at(request.session_hash, self._name):
            if desk.table is table:
                desk.finish(result, problem)
            elif result is not None:
                result.close()
        return gr.skip()

    def _shown(self, request: gr.Request) -> Updates:
        with self._desks.at(request.session_hash, self._name) as desk:
            return {**self._page(desk), **self._opening(desk)}

    def _page(self, desk: Desk) -> Updates:
        if desk.result is not None:
            try:
                tables, shown = desk.result.tables, self._show(desk.result)
            except Exception as error:
                desk.finish(None, advised(error))
                return self._page(desk)
        elif desk.table is not None:
            ready = render("ready", len(desk.table), self._wording.run)
            tables, shown = [TableSummary.of(desk.table)], {self.summary: "" if desk.problem else ready}
        else:
            tables, shown = [], {self.summary: "" if desk.problem else self._welcome}
        tables = [
            replace(one, columns={name: one.columns[name] for name in self._columns if name in one.columns})
            for one in tables
        ]
        reading = render("reading", desk.problem, tables, advised)
        return {self._reading: reading, self._results: gr.update(visible=desk.result is not None), **shown}

    def _opening(self, desk: Desk) -> Updates:
        """The options open for a problem that they solve, and make room for a result."""
        is_needed = "Table options" in (desk.problem or "")
        return {self._accordion: gr.update(open=is_needed)} if is_needed or desk.result else {}

    def _choices(self, desk: Desk) -> Updates:
        """Never a value, which could replace one that the visitor has chosen meanwhile."""
        sheets, table = desk.upload.sheets if desk.upload else [], desk.table
        updates: Updates = {
            self._sheet: gr.update(choices=[_AUTOMATIC, *sheets], visible=bool(sheets)),
            self._encoding: gr.update(visible=not sheets),
        }
        for name, field in self._columns.items():
            found = table.found.get(name) if table is not None else None
            others = [*table.candidates(name), *table.columns[:_COLUMNS_OFFERED]] if table is not None else []
            names = dict.fromkeys(map(str, filter(None, [found, *others])))
            updates[field] = gr.update(choices=[_AUTOMATIC, _NONE, *names])
        return updates

    def _chosen(self, given: Given) -> TableOptions:
        def value(field: gr.Dropdown) -> str | None:
            return None if given[field] in ("", _AUTOMATIC) else given[field]

        named = {name: column for name, field in self._columns.items() if (column := value(field))}
        return TableOptions(
            format=None if given[self._export] == _NONE else given[self._export],
            encoding=value(self._encoding),
            columns={name: "" if column == _NONE else column for name, column in named.items()},
            sheet=value(self._sheet),
            dates=value(self._dates),
        )


def _choice(
    label: str,
    choices: Sequence[str] = (),
    *,
    usual: str | None = _AUTOMATIC,
    typed: bool = True,
    visible: bool = True,
) -> gr.Dropdown:
    """Without a ``usual`` value, it starts at the first choice. Another than these may be ``typed``."""
    choices = [usual, *choices] if usual else choices
    return gr.Dropdown(choices, value=choices[0], label=label, allow_custom_value=typed, visible=visible)
