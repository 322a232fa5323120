"""The queue's HTML and scripts, and the headers that keep other sites' pages from using them."""

import base64
import hashlib
from importlib import resources

from fastapi import HTTPException, Response

from mmreview.batch.pages import STYLE, templates
from mmreview.checks.interface import valid_text

_FILES = resources.files("mmreview.moderation") / "templates"
_TEMPLATES = templates("mmreview.moderation")
# It is a part of each page, since the one that asks for the token can load nothing.
_STYLE = STYLE + (_FILES / "moderate.css").read_text(encoding="utf-8")
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()

HEADERS = {
    "Content-Security-Policy": f"default-src 'self'; style-src 'sha256-{_STYLE_HASH}'; img-src 'self' data:; "
    "form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def page(template: str, status: int = 200, **values: object) -> Response:
    html = _TEMPLATES.get_template(template).render(style=_STYLE, **values)
    return Response(valid_text(html), status, media_type="text/html")


def script(name: str) -> Response:
    for file in _FILES.iterdir():
        if file.name == f"{name}.js":
            return Response(file.read_bytes(), media_type="text/javascript")
    raise HTTPException(404)
