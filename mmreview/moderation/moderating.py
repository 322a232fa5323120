"""Serve the moderation queue to browsers on this machine."""

import contextlib
import errno
import os
import socket
import tempfile
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Annotated, Literal

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, Field
from starlette.background import BackgroundTask
from starlette.middleware.trustedhost import TrustedHostMiddleware

from mmreview.batch.audit.opening import Audited, open_audited
from mmreview.batch.pages import STYLE, clip, templates
from mmreview.checks.interface import valid_text
from mmreview.data.tables import Source, file_type
from mmreview.model.errors import InputError
from mmreview.moderation.cards import Card, Cards
from mmreview.moderation.exporting import write_decided
from mmreview.moderation.queue import Queue, Selection
from mmreview.store.database import StorePath

_HOST = "127.0.0.1"
_PORTS = range(7870, 7970)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_FILES = resources.files("mmreview.moderation") / "templates"

_Path = str | os.PathLike[str]
_Name = Annotated[str, Field(min_length=1, max_length=100)]


class Step(BaseModel):
    """What a moderator does with the question ``key``. ``show`` does nothing but ask for a card."""

    moderator: _Name
    action: Literal["show", "confirm", "dismiss", "skip", "undo"] = "show"
    key: _Name | None = None
    selection: Selection = Selection()


@dataclass(frozen=True)
class Screen:
    """What the page shows after a step. ``undo`` is the key of the moderator's latest decision."""

    card: Card | None
    decided: int
    total: int
    undo: str | None
    notice: str


def moderate(
    source: _Path | None = None,
    *,
    store: StorePath | None = None,
    port: int | None = None,
    items: "Source | None" = None,
    image_folder: _Path | None = None,
    encoding: str | None = None,
    ready: Callable[[str], object] = print,
) -> None:
    """Serve an audit's flags and its sample as a queue, on this machine only, until it is interrupted.

    Decisions are kept in the audit's store. The queue follows new audits, and what is typed into outputs.

    Args:
        source: An audit's output, which is never changed. Without one, it is all the reviews in ``store``.
        store: The store, if it is not the one that ``source`` knows.
        port: The default is the first free one from 7870, and 0 is any free one.
        items, image_folder: The listings and the photos, if they have moved since the audit.
        encoding: A text file's encoding, if not UTF-8.
        ready: It is called with the page's address, once that can be opened.
    """
    with _listening(port) as listener, open_audited(source, store, encoding, deciding=True) as audited:
        app = build_app(audited, items, image_folder)
        ready(f"http://{_HOST}:{listener.getsockname()[1]}/")
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False))
        with contextlib.suppress(KeyboardInterrupt):  # That is how it is meant to end.
            server.run([listener])


def build_app(audited: Audited, items: "Source | None" = None, image_folder: _Path | None = None) -> FastAPI:
    queue, cards = Queue(audited), Cards(audited.store, items, image_folder)
    if not queue.questions():
        raise InputError(
            f"{audited.name} has no flags and no sample to decide; audit with --sample 100 to get one"
        )

    app = FastAPI(openapi_url=None)
    # Another site's page can reach loopback under its own host name.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[_HOST, "localhost"])

    @app.middleware("http")
    async def add_headers(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        response = await answer(request)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(InputError)
    @app.exception_handler(OSError)
    def refuse(request: Request, error: Exception) -> Response:
        return JSONResponse({"detail": valid_text(str(error))}, 409)

    @app.get("/")
    def index() -> Response:
        return Response(valid_text(_page(audited, queue, cards)), media_type="text/html")

    @app.get("/moderate.css")
    def style() -> Response:
        return Response(STYLE + (_FILES / "moderate.css").read_text(encoding="utf-8"), media_type="text/css")

    @app.get("/moderate.js")
    def script() -> Response:
        return Response((_FILES / "moderate.js").read_bytes(), media_type="text/javascript")

    @app.post("/step")
    def step(asked: Step) -> Screen:
        audited.check_store()
        notice = _take(asked, queue)
        try:
            audited.take_in()
        except InputError as error:  # A slip in a spreadsheet is no reason to stop those who work here.
            notice = f"{notice} {valid_text(str(error))}".strip()
        turn = queue.turn(asked.moderator, asked.selection, asked.key if asked.action == "undo" else None)
        card = cards.card(turn.question) if turn.question else None
        return Screen(card, turn.decided, turn.total, queue.latest(asked.moderator), notice)

    @app.get("/photos/{review}/{view}/{place}")
    def photo(review: Annotated[int, Field(lt=2**31)], view: str, place: int) -> Response:
        return Response(cards.photo(review, view, place), media_type="image/jpeg")

    @app.get("/export.{kind}")
    def export(kind: Literal["csv", "tsv", "json", "jsonl", "parquet", "xlsx"]) -> Response:
        with contextlib.ExitStack() as stack:
            file = Path(stack.enter_context(tempfile.TemporaryDirectory()), f"decided.{kind}")
            audited.take_in()
            write_decided(audited, file)
            name = f"{Path(audited.name.removesuffix('.gz')).stem}-{file.name}"
            return FileResponse(file, filename=name, background=BackgroundTask(stack.pop_all().close))

    return app


def _page(audited: Audited, queue: Queue, cards: Cards) -> str:
    questions, name = queue.questions(), Path(audited.name).name
    items = Counter(one.record.result.item for one in questions if one.record.result.item)
    reviews = {one.record.result.item: one.record.review for one in questions}
    return (
        templates("mmreview.moderation")
        .get_template("moderate.html")
        .render(
            name=name,
            source=name if audited.path else f"--store {name}",
            checks=sorted({one.check for one in questions}),
            items=[
                (item, clip(cards.content(reviews[item]).item_title or item, 60), count)
                for item, count in items.most_common()
            ],
            formats=list(dict.fromkeys(["xlsx", file_type(audited.path) if audited.path else "csv"])),
        )
    )


def _take(step: Step, queue: Queue) -> str:
    """Carry out a step, and say what was done."""
    if step.action == "show":
        return ""
    if step.action == "undo":
        queue.undo(step.moderator, step.key)
        return "Undone."
    if (question := queue.find(step.key)) is None:
        raise InputError("This review is no longer in the queue; reload the page.")
    if step.action == "skip":
        queue.skip(step.moderator, question)
        return "Skipped."
    standing = queue.decide(step.moderator, question, step.action)
    if standing != step.action:
        return f"Another moderator had already {standing}ed that, and the first decision stands."
    return f"{standing.capitalize()}ed."


def _listening(port: int | None) -> socket.socket:
    if port is not None and not 0 <= port < 2**16:
        raise InputError(f"there is no port {port}; they end at 65535")
    for number in _PORTS if port is None else [port]:
        try:
            return socket.create_server((_HOST, number))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
    raise InputError(f"port {number} is in use; choose another with --port")
