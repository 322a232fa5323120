"""The service's routes."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from mmreview import __version__
from mmreview.checks.interface import valid_text
from mmreview.checks.results import ReviewResult
from mmreview.checks.stars.scales import Scale
from mmreview.model.errors import InputError
from mmreview.serve.admission import CHECK_PATH, Admission
from mmreview.serve.answers import answer
from mmreview.serve.batching import FAILED, Outage, QueueFull
from mmreview.serve.decoding import decoded
from mmreview.serve.monitoring import Metrics
from mmreview.serve.schemas import MAX_BODY_BYTES, CheckRequest, CheckResponse, Health, Refusal
from mmreview.serve.settings import Settings
from mmreview.serve.state import State, unavailable

_REFUSALS = {
    400: "The body is not UTF-8 text, or is nested too deeply.",
    401: "The server has a token, and the request does not.",
    408: "The body did not arrive in time.",
    413: f"The body is over {MAX_BODY_BYTES:,} bytes.",
    422: "The body is not of this shape, or has too many values, reviews, photos or pixels.",
    500: "With a store: a review broke the checks, and so was not kept. The others were.",
    503: "The models are loading, the queue is full, or the store fails. Try again after `Retry-After`.",
}
_CLIENT_LEFT = 499  # as nginx calls it; only the metrics see it
_FAULTS_NAMED = 3


def build_app(
    state: State, checks: Sequence[str], scale: Scale | None, metrics: Metrics, settings: Settings
) -> FastAPI:
    # The pages of interactive docs would load scripts from other hosts.
    app = FastAPI(
        title="mmreview",
        summary="Finds reviews whose text, photos, stars and listing disagree.",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        exception_handlers={RequestValidationError: _invalid},
        generate_unique_id_function=lambda route: route.name,
    )
    documented = [Depends(HTTPBearer(auto_error=False))] if settings.token else []  # `Admission` enforces it.
    batcher = state.batcher

    @app.post(
        CHECK_PATH,
        dependencies=documented,
        responses={code: {"model": Refusal, "description": text} for code, text in _REFUSALS.items()},
    )
    async def check(request: CheckRequest, connection: Request) -> CheckResponse:
        """Check each review, and keep it if there is a store. One that can't be used gets its own `error`."""
        if len(request.reviews) > batcher.capacity:
            raise HTTPException(422, f"the queue holds {batcher.capacity} reviews; send fewer at once")
        try:
            reviews = await run_in_threadpool(decoded, request.reviews)
            results = await _results(batcher.submit(reviews), connection)
        except InputError as error:
            raise HTTPException(422, str(error)) from None
        except QueueFull:
            raise unavailable("the queue is full") from None
        except Outage:
            raise unavailable("the store can't be used") from None
        metrics.count(results)
        if state.keeper and FAILED in results:
            where = f"reviews.{results.index(FAILED)}"
            raise HTTPException(500, f"{where}: the checks failed on it, so it was not kept; see the log")
        answers = [answer(*each, scale) for each in zip(request.reviews, reviews, results, strict=True)]
        return CheckResponse.model_validate(
            {"results": answers, "version": __version__, "models": state.models}
        )

    @app.get("/health", responses={503: {"model": Health, "description": "`status` says why not."}})
    async def health(response: Response) -> Health:
        """Whether it can take requests."""
        status = state.status
        response.status_code = 200 if status == "ready" else 503
        return Health(status=status, version=__version__, checks=list(checks))

    @app.get(
        "/metrics",
        dependencies=documented,
        response_class=PlainTextResponse,
        responses={401: {"description": _REFUSALS[401]}},
    )
    async def read_metrics() -> Response:
        """Counts and times, for Prometheus."""
        metrics.waiting.set(batcher.waiting)
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    app.add_middleware(
        Admission, token=settings.token, timeout=settings.timeout, state=state, metrics=metrics
    )
    return app


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer would repeat the input, photos and all."""
    if isinstance(error.body, bytes):
        return JSONResponse({"detail": "send JSON, with `Content-Type: application/json`"}, 422)
    faults: dict[str, str] = {}
    for fault in error.errors()[:_FAULTS_NAMED]:
        # Past body.reviews.N.key, a fault's place names the alternatives of a union.
        place = () if fault["type"] == "json_invalid" else fault["loc"][1:4]
        faults.setdefault(".".join(str(part)[:60] for part in place) or "body", fault["msg"])
    return JSONResponse({"detail": valid_text("; ".join(map(": ".join, faults.items())))}, 422)


async def _results(futures: Sequence[Future[ReviewResult]], connection: Request) -> list[ReviewResult]:
    """If the client leaves first, the reviews that still wait are taken out of the queue."""

    async def left() -> None:
        while (await connection.receive())["type"] != "http.disconnect":
            pass

    checked: asyncio.Future = asyncio.gather(*map(asyncio.wrap_future, futures), return_exceptions=True)
    leaving = asyncio.create_task(left())
    try:
        await asyncio.wait([checked, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not checked.done():
            raise HTTPException(_CLIENT_LEFT, "the client has left")
        return [future.result() for future in futures]
    finally:
        leaving.cancel()
        for future in futures:
            future.cancel()
