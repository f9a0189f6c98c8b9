"""Scripts and styles, which a site's pages share, fetched once."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from time import monotonic

from skitter._browser.answers import Answer

MOST_BYTES = 64 * 1024 * 1024
LIFETIME = 300.0
_OVERHEAD = 4096


class Assets:
    def __init__(self) -> None:
        self._kept: dict[tuple[str, str], tuple[float, Answer]] = {}
        self._coming: dict[tuple[str, str], asyncio.Event] = {}
        self._bytes = 0

    async def get(self, url: str, asker: str, fetch: Callable[[], Awaitable[Answer | None]]) -> Answer | None:
        """`asker` is the request's Origin header, on which the answer's CORS headers may depend."""
        key = url, asker
        while coming := self._coming.get(key):
            await coming.wait()
        expires, answer = self._take(key)
        if answer is None or expires < monotonic():
            self._coming[key] = asyncio.Event()
            try:
                expires, answer = monotonic() + LIFETIME, await fetch()
            finally:
                self._coming.pop(key).set()
        if (
            answer
            and answer.status in (200, 404)
            and "no-store" not in answer.headers.get("cache-control", "")
        ):
            self._kept[key] = expires, answer
            self._bytes += len(answer.body) + _OVERHEAD
            while self._bytes > MOST_BYTES:
                self._take(next(iter(self._kept)))
        return answer

    def _take(self, key: tuple[str, str]) -> tuple[float, Answer | None]:
        if kept := self._kept.pop(key, None):
            self._bytes -= len(kept[1].body) + _OVERHEAD
        return kept or (0.0, None)
