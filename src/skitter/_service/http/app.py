"""The ASGI application: every route, behind the checks that all of them share."""

from __future__ import annotations

import asyncio

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Match, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skitter._service.data_folder import FILES_PATH
from skitter._service.errors import ApiError
from skitter._service.failures import as_api_error
from skitter._service.http import firecrawl, own_routes, web_page
from skitter._service.http.access import Access
from skitter._service.http.downloads import Downloads
from skitter._service.http.messages import Bodies, failure
from skitter._service.http.metrics import ServiceMetrics
from skitter._service.service import Service

_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]


def application(service: Service, access: Access, address: str, closing: asyncio.Future[None]) -> Starlette:
    """Once `closing` is done, the requests that still wait for a site are given up."""
    downloads = Downloads(service.limits)
    keyless = [
        Route("/healthz", own_routes.health),
        Mount(FILES_PATH, StaticFiles(directory=service.folder.files)),
        downloads.route(),
        *web_page.routes(),
    ]
    app = Starlette(
        routes=[*firecrawl.refusals(), *firecrawl.routes(), *own_routes.routes(), *keyless],
        middleware=[Middleware(_Checks, access, keyless)],
        exception_handlers={HTTPException: _no_route},
    )
    app.router.redirect_slashes = False
    state = app.state
    state.service, state.address, state.closing, state.sockets = service, address, closing, 0
    state.bodies, state.metrics = Bodies(service.limits), ServiceMetrics(service)
    state.downloads = downloads
    return app


async def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    path = request.scope["path"][:200]
    messages = {
        404: f"there is nothing at {path}; /openapi.json lists the routes",
        405: f"{path} does not take {request.method}",
    }
    return failure(ApiError(error.status_code, messages.get(error.status_code, error.detail)), error.headers)


class _Checks:
    """Refuses those who may not call, and turns every exception into a reply in JSON."""

    def __init__(self, app: ASGIApp, access: Access, keyless: list[BaseRoute]) -> None:
        self._app = app
        self._access = access
        self._keyless = keyless

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_answered = False

        async def answer(message: Message) -> None:
            nonlocal has_answered
            has_answered = True
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        try:
            is_keyless = scope["type"] == "http" and any(
                r.matches(scope)[0] is Match.FULL for r in self._keyless
            )
            self._access.check(HTTPConnection(scope), needs_key=not is_keyless)
            await self._app(scope, receive, answer)
        except ClientDisconnect:
            pass
        except Exception as error:
            refusal = as_api_error(error)
            if not has_answered:
                await failure(refusal)(scope, receive, answer)
