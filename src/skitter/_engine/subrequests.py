"""The browser's requests, which enter the pipeline at `admit` and leave it after `judge`."""

from __future__ import annotations

import asyncio
import logging
import random
from collections.abc import Callable
from dataclasses import dataclass

from skitter._model.http import HttpRequest, Response
from skitter._model.reasons import Reason
from skitter._model.text import printable, redact
from skitter._model.urls import host_of
from skitter._policy.host import Host, Subrequest
from skitter._policy.pacing import backoff
from skitter._policy.verdicts import Kind, kind_of
from skitter._settings.settings import Settings

log = logging.getLogger("skitter")

_MOST_RETRIES = 2
_MOST_REPORTED = 256


class Subrequests:
    def __init__(self, settings: Settings, wake: Callable[[], None]) -> None:
        self.settings = settings
        self._wake = wake
        self._new: list[Subrequest] = []
        self._reported: set[str] = set()

    def take(self) -> list[Subrequest]:
        new, self._new = self._new, []
        return new

    def answer(self, subrequest: Subrequest, response: Response) -> None:
        if not subrequest.ticket.done():
            subrequest.ticket.set_result(response)

    async def ask(self, request: HttpRequest, near: Host, is_handshake: bool = False) -> Response:
        answer: asyncio.Future[Response] = asyncio.get_running_loop().create_future()
        self._new.append(Subrequest(request, near, answer, is_handshake=is_handshake))
        self._wake()
        response = await answer
        if response.fault in (Reason.ROBOTS, Reason.PRIVATE_ADDRESS):
            self._report(request.url, Reason(response.fault))
        return response

    def _report(self, url: str, reason: Reason) -> None:
        if host_of(url) not in self._reported:
            if len(self._reported) >= _MOST_REPORTED:
                self._reported.clear()
            self._reported.add(host_of(url))
            log.info("a page is rendered without %s: %s", printable(redact(url)), reason.meaning)


@dataclass
class PageNetwork:
    """Sends the requests of one rendered page on the host `near`."""

    subrequests: Subrequests
    near: Host

    async def send(self, request: HttpRequest) -> Response:
        settings, tries = self.subrequests.settings, 0
        while True:
            response = await self.subrequests.ask(request, self.near)
            tries += 1
            may_repeat = request.method != "POST" and response.fault is not Reason.TIMEOUT
            is_passing = kind_of(response) in (Kind.RETRY, Kind.THROTTLED)
            if not (may_repeat and is_passing) or tries > min(settings.retries, _MOST_RETRIES):
                return response
            await asyncio.sleep(backoff(tries, settings.retry_delay, random.random()))

    async def admit(self, request: HttpRequest) -> bool:
        return not (await self.subrequests.ask(request, self.near, is_handshake=True)).fault

    def turn(self) -> float:
        settings = self.subrequests.settings
        return max(self.near.pace.delay, 1 / settings.rate if settings.rate else 0) * settings.tabs
