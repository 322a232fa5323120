"""The service's routes."""

import asyncio
import threading
from collections.abc import Sequence

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from mmreview import __version__
from mmreview.checks.interface import Review, valid_text
from mmreview.checks.results import CheckResult, ReviewResult
from mmreview.model.errors import InputError
from mmreview.serve.admission import CHECK_PATH, Admission, unavailable
from mmreview.serve.batching import Batcher, QueueFull
from mmreview.serve.decoding import decoded
from mmreview.serve.monitoring import Metrics
from mmreview.serve.schemas import (
    MAX_BODY_BYTES,
    CheckAnswer,
    CheckRequest,
    CheckResponse,
    Health,
    PostedReview,
    Refusal,
    ReviewAnswer,
)

_REFUSALS = {
    400: "The body is not UTF-8 text.",
    401: "The server has a token, and the request does not.",
    413: f"The body is over {MAX_BODY_BYTES:,} bytes.",
    422: "The body is not of this shape, or has too many reviews, photos or pixels.",
    503: "The models are loading, or the queue is full. Try again after `Retry-After` seconds.",
}
_FAULTS_NAMED = 3


def build_app(
    batcher: Batcher, checks: Sequence[str], ready: threading.Event, metrics: Metrics, token: str | None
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
    documented = [Depends(HTTPBearer(auto_error=False))] if token else []  # `Admission` enforces it.

    def check_room() -> None:
        if not ready.is_set():
            raise unavailable("the models are loading")
        if batcher.waiting >= batcher.capacity:
            raise unavailable("the queue is full")

    @app.post(
        CHECK_PATH,
        dependencies=documented,
        responses={code: {"model": Refusal, "description": text} for code, text in _REFUSALS.items()},
    )
    async def check(request: CheckRequest) -> CheckResponse:
        """Check each review by itself. One that can't be used gets its own `error`."""
        if len(request.reviews) > batcher.capacity:
            raise HTTPException(422, f"the queue holds {batcher.capacity} reviews; send fewer at once")
        try:
            reviews = await run_in_threadpool(decoded, request.reviews)
            results = await asyncio.gather(*map(asyncio.wrap_future, batcher.submit(reviews)))
        except InputError as error:
            raise HTTPException(422, str(error)) from None
        except QueueFull:
            raise unavailable("the queue is full") from None
        metrics.count(results)
        return CheckResponse(results=list(map(_answer, request.reviews, reviews, results)))

    @app.get("/health", responses={503: {"model": Health, "description": "The models are loading."}})
    async def health(response: Response) -> Health:
        """Whether the models are ready."""
        loaded = ready.is_set()
        response.status_code = 200 if loaded else 503
        return Health(status="ready" if loaded else "loading", version=__version__, checks=list(checks))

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

    app.add_middleware(Admission, token=token, check_room=check_room, metrics=metrics)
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


def _answer(posted: PostedReview, review: Review, result: ReviewResult) -> ReviewAnswer:
    return ReviewAnswer.model_validate(
        {
            "id": review.id,
            "status": result.status,
            "conflict": result.conflict,
            "flags": result.flags,
            "reason": result.reason,
            "error": result.error and valid_text(result.error),
            "checks": {name: _check_answer(one) for name, one in result.checks.items()},
            "ignored": list(posted.model_extra or ()),
        }
    )


def _check_answer(result: CheckResult) -> CheckAnswer:
    flags = result.status == "conflictive"
    return CheckAnswer.model_validate(
        {
            "status": result.status,
            "conflict": result.conflict,
            "uncertainty": round(result.finding.uncertainty, 6),
            "reason": result.findings[0].reason if flags else None,
            "photo": next(iter(result.finding.photos), None) if flags else None,
        }
    )
