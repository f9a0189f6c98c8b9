"""The page at `/` and its static files. They are served without the key, so they hold no data."""

from __future__ import annotations

from functools import partial
from importlib.resources import files
from importlib.resources.abc import Traversable

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

# With Trusted Types and no policy for them, the browser refuses to parse any string as HTML.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {"Content-Security-Policy": _POLICY, "X-Frame-Options": "DENY", "Referrer-Policy": "same-origin"}
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def routes() -> list[BaseRoute]:
    package, own = files("skitter"), files(__package__) / "static"
    shared = [package / "_job" / "static" / name for name in ("elements.js", "search.js", "search.css")]
    return [
        Route("/" if file.name == "index.html" else f"/static/{file.name}", partial(_send, file))
        for file in (*own.iterdir(), *shared, package / "_analysis" / "report" / "style.css")
        if _media_type(file)
    ]


def _media_type(file: Traversable) -> str | None:
    return _TYPES.get(file.name.rpartition(".")[2])


def _send(file: Traversable, request: Request) -> Response:
    return Response(file.read_bytes(), headers=_HEADERS, media_type=_media_type(file))
