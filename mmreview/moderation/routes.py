"""What the queue's page can ask of its server."""

import contextlib
import os
import tempfile
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from pydantic import Field
from starlette.background import BackgroundTask

from mmreview.batch.audit.opening import Audited
from mmreview.checks.interface import valid_text
from mmreview.data.tables import WORKBOOKS, Table, file_type
from mmreview.model.errors import InputError
from mmreview.moderation import pages
from mmreview.moderation.access import Gate
from mmreview.moderation.cards import Cards
from mmreview.moderation.codes import known_codes
from mmreview.moderation.deciding import Outcome
from mmreview.moderation.dossiers import Dossier, Log, dossiers, log
from mmreview.moderation.exporting import write_decided
from mmreview.moderation.queue import Queue
from mmreview.moderation.steps import NAME_CHARACTERS, NOTE_CHARACTERS, Desk, Screen, Step
from mmreview.store.readings import unread_rows
from mmreview.store.reviews import with_id

_VERSIONS_SHOWN = 50  # An export may give one id to any number of reviews.
_Number = Annotated[int, Field(ge=0, lt=2**31)]


def build_app(
    audited: Audited,
    items: "Table | None" = None,
    image_folder: str | os.PathLike[str] | None = None,
    token: str | None = None,
) -> FastAPI:
    store, name = audited.store, Path(audited.name).name
    queue, cards = Queue(audited), Cards(store, items, image_folder)
    desk = Desk(audited, queue, cards)
    app = FastAPI(openapi_url=None)
    app.middleware("http")(Gate(token))

    @app.exception_handler(InputError)
    @app.exception_handler(OSError)
    def refuse(request: Request, error: Exception) -> Response:
        return JSONResponse({"detail": valid_text(str(error))}, 409)

    @app.exception_handler(RequestValidationError)
    def reject(request: Request, error: RequestValidationError) -> Response:
        fault = error.errors()[0]
        return JSONResponse({"detail": valid_text(f"{fault['loc'][-1]}: {fault['msg']}.")}, 422)

    @lru_cache(maxsize=100_000)
    def title(review: int) -> str | None:
        return next((one.item_title for one in cards.contents([review]).values()), None)

    @app.get("/")
    def index() -> Response:
        queue.follow()
        kind = file_type(audited.path) if audited.path else "csv"
        return pages.page(
            "moderate.html",
            name=name,
            source=name if audited.path else f"--store {name if store.path else 'URL'}",
            formats=["xlsx"] if kind in WORKBOOKS else ["xlsx", kind],
            choices=queue.choices,
            unread=unread_rows(store, audited.latest_audit()),
            title=title,
            limits={"name": NAME_CHARACTERS, "note": NOTE_CHARACTERS},
        )

    @app.get("/choices")
    def choices() -> Response:
        return pages.page("choices.html", choices=queue.choices, title=title)

    @app.get("/codes")
    def codes() -> list[str]:
        return known_codes(store)

    app.get("/{name}.js")(pages.script)

    @app.post("/step")
    def step(asked: Step) -> Screen:
        return desk.step(asked)

    @app.post("/correct")
    def correct(asked: Step) -> Outcome:
        return desk.correct(asked)

    @app.get("/reviews")
    def search(id: Annotated[str, Query(max_length=1000)]) -> list[Dossier]:
        return dossiers(queue, cards, with_id(store, id.strip())[:_VERSIONS_SHOWN])

    @app.get("/reviews/{review}")
    def look_up(review: _Number) -> list[Dossier]:
        return dossiers(queue, cards, [review])

    @app.get("/decisions")
    def latest(before: _Number | None = None) -> Log:
        return log(store, cards, before)

    @app.get("/photos/{review}/{view}/{place}")
    def photo(review: _Number, view: str, place: int) -> Response:
        return Response(cards.photo(review, view, place), media_type="image/jpeg")

    @app.get("/export.{kind}")
    def export(kind: Literal["csv", "tsv", "json", "jsonl", "parquet", "xlsx"]) -> Response:
        with contextlib.ExitStack() as stack:
            file = Path(stack.enter_context(tempfile.TemporaryDirectory()), f"decided.{kind}")
            audited.take_in()
            write_decided(replace(audited, source=None, audit=None) if audited.is_shared else audited, file)
            saved = f"{Path(name.removesuffix('.gz')).stem}-{file.name}"
            return FileResponse(file, filename=saved, background=BackgroundTask(stack.pop_all().close))

    return app
