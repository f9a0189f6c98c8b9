"""The page at `/` and its static files. They are served without the key, so they hold no data."""

from __future__ import annotations

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Route


def routes() -> list[BaseRoute]:
    return [Route("/", _page)]


async def _page(request: Request) -> Response:
    return PlainTextResponse("This is skitter serve. /openapi.json describes its routes.\n")
