"""Exports as files to save. A browser sends no key when it follows a link, so one can wait at a secret URL."""

from __future__ import annotations

import asyncio
import os
import secrets
from collections.abc import Iterator
from functools import partial
from typing import IO

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from skitter._service.errors import ApiError
from skitter._service.limits import Limits

_PATH = "/downloads/{token}"
_CHUNK = 256 * 1024


def attachment(file: IO[bytes], name: str) -> Response:
    headers = {
        "Content-Length": str(os.fstat(file.fileno()).st_size),
        "Content-Disposition": f'attachment; filename="{name}"',
    }
    return StreamingResponse(_chunks(file), headers=headers, media_type="application/octet-stream")


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, _CHUNK), b"")


class Downloads:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._waiting: dict[str, tuple[IO[bytes], str]] = {}

    def route(self) -> Route:
        return Route(_PATH, self._send)

    def offer(self, file: IO[bytes], name: str) -> str:
        """Takes the file over, and returns a path at which it can be fetched once."""
        if (count := len(self._waiting)) >= self._limits.exports:
            file.close()
            raise ApiError(429, f"{count} exports wait at their links, which is the limit; fetch them first")
        token = secrets.token_urlsafe()
        self._waiting[token] = file, name
        asyncio.get_running_loop().call_later(self._limits.download_lifetime, self._expire, token)
        return _PATH.format(token=token)

    def _expire(self, token: str) -> None:
        if found := self._waiting.pop(token, None):
            found[0].close()

    async def _send(self, request: Request) -> Response:
        if (token := request.path_params["token"]) not in self._waiting:
            raise ApiError(404, "the link has been used or has expired; export again")
        file, name = self._waiting[token]
        if request.method == "HEAD":
            return Response(headers=attachment(file, name).headers)
        del self._waiting[token]
        return attachment(file, name)
