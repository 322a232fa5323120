"""Refuse a request as early as possible: before its body is read, or as soon as that is too much."""

import asyncio
import contextlib
import time

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mmreview.data.listening import bears
from mmreview.serve.bodies import ValueCounter, check_size
from mmreview.serve.monitoring import Metrics
from mmreview.serve.state import State

CHECK_PATH = "/v1/check"
_OPEN_PATHS = ("/health", "/openapi.json")
_DRAIN_SECONDS = 5


async def _drain(receive: Receive) -> None:
    """A client that is cut off while it sends gets a reset connection, and never reads the answer."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_DRAIN_SECONDS):
            while (await receive()).get("more_body"):
                pass


class Admission:
    """ASGI middleware. A body has ``timeout`` seconds from its head, however it is spread over them."""

    def __init__(
        self, app: ASGIApp, token: str | None, timeout: float, state: State, metrics: Metrics
    ) -> None:
        self._app, self._token, self._timeout = app, token, timeout
        self._state, self._metrics = state, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        checking = (scope["method"], scope["path"]) == ("POST", CHECK_PATH)
        size, unread, start, values = 0, True, time.monotonic(), ValueCounter()

        async def limited() -> Message:
            nonlocal size, unread
            if not unread:
                return await receive()
            try:
                message = await asyncio.wait_for(receive(), start + self._timeout - time.monotonic())
            except TimeoutError:
                unread = False  # It is not waited for any longer.
                late = f"the body took over {self._timeout:g} seconds; send fewer or smaller photos"
                raise HTTPException(408, late, {"Connection": "close"}) from None
            unread, chunk = message.get("more_body", False), message.get("body", b"")
            check_size(size + len(chunk))
            values.add(chunk)
            self._state.check_room(len(chunk))
            size += len(chunk)
            self._state.held += len(chunk)
            return message

        async def counted(message: Message) -> None:
            if checking and message["type"] == "http.response.start":
                self._metrics.requests.labels(message["status"]).inc()
                self._metrics.seconds.observe(time.monotonic() - start)
            if unread and message["type"] == "http.response.body":
                await send({**message, "more_body": True})
                await _drain(receive)
                message = {"type": "http.response.body"}
            await send(message)

        try:
            headers = Headers(scope=scope)
            if scope["path"] not in _OPEN_PATHS:
                self._check_token(headers.get("authorization", ""))
            if checking:
                check_size(declared := int(headers.get("content-length", 0)))
                self._state.check_room(declared)
                self._state.check_queue()
        except HTTPException as error:
            await JSONResponse({"detail": error.detail}, error.status_code, error.headers)(
                scope, receive, counted
            )
            return
        try:
            await self._app(scope, limited, counted)
        finally:
            self._state.held -= size

    def _check_token(self, header: str) -> None:
        if self._token is not None and not bears(header, self._token):
            raise HTTPException(
                401,
                "send the server's token as `Authorization: Bearer TOKEN`",
                {"WWW-Authenticate": "Bearer"},
            )
