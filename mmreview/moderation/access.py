"""Who may use the queue: anyone on this machine or, if it has a token, whoever knows that."""

import hmac
import ipaddress
from collections.abc import Awaitable, Callable
from urllib.parse import parse_qs, urlsplit

from fastapi import Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

from mmreview.data.listening import bears
from mmreview.moderation.pages import HEADERS, page

_BODY_BYTES = 20_000
_Answer = Callable[[Request], Awaitable[Response]]


class Gate:
    """Middleware. A browser gives the token once, in a form, so it is in no address, log or referrer."""

    def __init__(self, token: str | None) -> None:
        self._token = token
        # Servers on other ports of the host get the cookie too, so it must not give the token away.
        self._pass = hmac.new((token or "").encode(), b"mmreview moderate", "sha256").hexdigest()

    async def __call__(self, request: Request, answer: _Answer) -> Response:
        response = self._refusal(request) or await self._admit(request, answer)
        response.headers.update(HEADERS)
        return response

    def _refusal(self, request: Request) -> Response | None:
        # Another site's page can reach loopback under its own host name, but has no token.
        if self._token is None and not _is_loopback(_host_name(request)):
            return _refused(400, "Without a token, the queue answers only as localhost.")
        if _is_cross_site(request) and (request.method, request.scope["path"]) != ("GET", "/"):
            return _refused(403, "The request comes from another site.")
        length = request.headers.get("content-length", "0")
        if "transfer-encoding" in request.headers or not length.isdecimal() or int(length) > _BODY_BYTES:
            return _refused(413, f"A request must state its length, of at most {_BODY_BYTES:,} bytes.")
        return None

    async def _admit(self, request: Request, answer: _Answer) -> Response:
        if self._token is None:
            return await answer(request)
        cookie = f"mmreview-{request.scope['server'][1]}"  # Two queues on one host have one each.
        at_door = request.scope["path"] == "/"
        if at_door and request.method == "POST":
            given = parse_qs((await request.body()).decode(errors="replace")).get("token", [""])[0]
            if not _same(given.strip(), self._token):
                return page("sign-in.html", 401, wrong=True)
            response = RedirectResponse("./", 303)
            secure = request.scope["scheme"] == "https"
            response.set_cookie(cookie, self._pass, httponly=True, samesite="strict", secure=secure)
            return response
        header = request.headers.get("authorization", "")
        if _same(request.cookies.get(cookie, ""), self._pass) or bears(header, self._token):
            return await answer(request)
        if at_door:
            return page("sign-in.html", 401, wrong=False)
        return _refused(401, "The queue needs its token; reload the page to give it.")


def _refused(status: int, why: str) -> Response:
    return JSONResponse({"detail": why}, status)


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())


def _host_name(request: Request) -> str:
    try:
        return urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
    except ValueError:
        return ""


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_cross_site(request: Request) -> bool:
    """Over plain http, a browser sends only the second of these headers."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")
