"""Reading a request within bounds, and writing a reply."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypeVar
from urllib.parse import urlencode

import msgspec
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import Response

from skitter._service.errors import ApiError
from skitter._service.limits import Limits
from skitter._service.service import Service

T = TypeVar("T")

RETRY_AFTER = 2
_BODY_SECONDS = 60
# A body that is this small is taken even while large ones have used up the room.
_SMALL_BODY = 16_000
# What one value takes in memory once it is decoded, however short its JSON.
_VALUE_BYTES = 80


def service_of(connection: HTTPConnection) -> Service:
    service: Service = connection.app.state.service
    return service


def base_url(connection: HTTPConnection) -> str:
    """As the caller reached us. It shapes only the links in that caller's own replies."""
    is_secure = connection.headers.get("x-forwarded-proto", "").lower().startswith("https")
    host = connection.headers.get("host") or connection.app.state.address
    return f"{'https' if is_secure else 'http'}://{host}"


def own_url_with(request: Request, **changed: Any) -> str:
    return f"{base_url(request)}{request.url.path}?{urlencode({**request.query_params, **changed})}"


def success(fields: Mapping[str, Any], status: int = 200) -> Response:
    return Response(msgspec.json.encode({"success": True, **fields}), status, media_type="application/json")


def failure(error: ApiError, headers: Mapping[str, str] | None = None) -> Response:
    optional = {"code": error.code, "details": error.details}
    body = {"success": False, "error": str(error)} | {k: v for k, v in optional.items() if v is not None}
    # Clients send a request three times if it is answered with 502.
    response = Response(
        msgspec.json.encode(body), 500 if error.status == 502 else error.status, headers, "application/json"
    )
    if error.status in (429, 503):
        response.headers["Retry-After"] = str(RETRY_AFTER)
    if error.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def number(connection: HTTPConnection, name: str, least: int = 0, most: int = 10**15) -> int | None:
    """A parameter of the query."""
    if not (text := connection.query_params.get(name)):
        return None
    if not (text.isascii() and text.isdecimal() and len(text) < 18 and least <= int(text) <= most):
        raise ApiError(400, f"{name} must be a whole number from {least:,} to {most:,}")
    return int(text)


def required(request: Request, name: str) -> str:
    if not (text := request.query_params.get(name, "").strip()):
        raise ApiError(400, f"the query lacks {name}: add ?{name}=...")
    return text


class Bodies:
    """Holds each request's body to a size, and all of them together to another."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._held = 0

    @asynccontextmanager
    async def read(self, request: Request) -> AsyncIterator[dict[str, Any]]:
        data, declared, held = bytearray(), request.headers.get("content-length", ""), 0

        def hold(size: int) -> None:
            nonlocal held
            if held + size > self._limits.all_body_bytes:
                raise ApiError(413, "the body holds too many values")
            if len(data) > _SMALL_BODY and self._held + size > self._limits.all_body_bytes:
                raise ApiError(429, "too many large requests are under way; try again soon")
            held, self._held = held + size, self._held + size

        self._refuse_large(int(declared) if declared.isdecimal() else 0)
        try:
            try:
                async with asyncio.timeout(_BODY_SECONDS):
                    async for chunk in request.stream():
                        self._refuse_large(len(data) + len(chunk))
                        data += chunk
                        hold(len(chunk) + _VALUE_BYTES * sum(map(chunk.count, b",[{")))
            except TimeoutError:
                raise ApiError(400, f"the body did not arrive within {_BODY_SECONDS} s") from None
            yield _decoded(data)
        finally:
            self._held -= held

    def _refuse_large(self, size: int) -> None:
        if size > self._limits.body_bytes:
            raise ApiError(413, f"the body is larger than the limit of {self._limits.body_bytes:,} bytes")


def with_body(
    handler: Callable[[Request, dict[str, Any]], Awaitable[Response]],
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        async with request.app.state.bodies.read(request) as body:
            return await handler(request, body)

    return endpoint


def _decoded(data: bytearray) -> dict[str, Any]:
    try:
        body = msgspec.json.decode(data.removeprefix(b"\xef\xbb\xbf"))
    except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
        cause = (
            error if isinstance(error, msgspec.MsgspecError) else "it is nested too deeply, or is not UTF-8"
        )
        raise ApiError(400, f"the body is not valid JSON: {cause}") from None
    if not isinstance(body, dict):
        raise ApiError(400, "the body must be a JSON object")
    return body


async def while_wanted(
    connection: HTTPConnection, receive: Callable[[], Awaitable[Any]], work: Coroutine[Any, Any, T]
) -> T:
    """Cancels the work if its caller leaves, or the server stops."""

    async def departure() -> None:
        while not (await receive())["type"].endswith(".disconnect"):
            pass

    task, gone = asyncio.create_task(work), asyncio.create_task(departure())
    ends: list[asyncio.Future[Any]] = [task, gone, connection.app.state.closing]
    try:
        done, _ = await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
    finally:
        gone.cancel()
        task.cancel()
    if task in done:
        return task.result()
    await asyncio.gather(task, return_exceptions=True)
    if gone in done:
        raise ClientDisconnect
    raise ApiError(503, "the server is stopping; try again soon")
