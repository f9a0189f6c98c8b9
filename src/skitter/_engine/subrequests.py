"""Requests for the browser, a sign-in or a probe. They enter the pipeline at `admit` and leave it after `judge`."""

from __future__ import annotations

import asyncio
import logging
import random
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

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
_ENDED = Response(fault=Reason.CONNECT, detail="the crawl has ended")


class Subrequests:
    def __init__(self, settings: Settings, wake: Callable[[], None], held_for: Callable[[], float]) -> None:
        """`held_for` gives the seconds that the crawl has waited for bandwidth."""
        self.settings = settings
        self.held_for = held_for
        self._wake = wake
        self._new: list[Subrequest] = []
        self._awaited: set[asyncio.Future[Response]] = set()
        self._is_closed = False
        self._reported: set[str] = set()

    def take(self) -> list[Subrequest]:
        new, self._new = self._new, []
        return new

    def answer(self, subrequest: Subrequest, response: Response) -> None:
        if not subrequest.ticket.done():
            subrequest.ticket.set_result(response)

    def close(self) -> None:
        """A browser that outlives the engine would wait for its answers for ever."""
        self._is_closed = True
        for answer in self._awaited:
            if not answer.done():
                answer.set_result(_ENDED)

    async def ask(
        self, request: HttpRequest, near: Host, *, is_handshake: bool = False, is_for_sign_in: bool = False
    ) -> Response:
        if self._is_closed:
            return _ENDED
        answer: asyncio.Future[Response] = asyncio.get_running_loop().create_future()
        self._new.append(Subrequest(request, near, answer, False, is_handshake, is_for_sign_in))
        self._wake()
        self._awaited.add(answer)
        try:
            return await answer
        finally:
            self._awaited.remove(answer)

    async def ask_patiently(
        self, request: HttpRequest, near: Host, *, is_for_sign_in: bool = False
    ) -> Response:
        """With a few more tries after a temporary fault, unless it is a POST."""
        settings, tries = self.settings, 0
        while True:
            response = await self.ask(request, near, is_for_sign_in=is_for_sign_in)
            tries += 1
            may_repeat = request.method != "POST" and response.fault is not Reason.TIMEOUT
            is_passing = kind_of(response) in (Kind.RETRY, Kind.THROTTLED)
            if not (may_repeat and is_passing) or tries > min(settings.retries, _MOST_RETRIES):
                return response
            await asyncio.sleep(backoff(tries, settings.retry_delay, random.random()))

    def report_refusal(self, url: str, reason: Reason | None) -> None:
        if (
            reason in (Reason.ROBOTS, Reason.PRIVATE_ADDRESS)
            and reason
            and host_of(url) not in self._reported
        ):
            if len(self._reported) >= _MOST_REPORTED:
                self._reported.clear()
            self._reported.add(host_of(url))
            # The query may hold what a step typed.
            log.info(
                "a page is rendered without %s: %s", printable(redact(url.partition("?")[0])), reason.meaning
            )


@dataclass(repr=False, eq=False)
class PageNetwork:
    """Sends the requests of one rendered page on the host `near`."""

    subrequests: Subrequests
    near: Host

    async def send(self, request: HttpRequest) -> Response:
        response = await self.subrequests.ask_patiently(request, self.near)
        self.subrequests.report_refusal(request.url, response.fault)
        return response

    async def admit(self, request: HttpRequest) -> bool:
        response = await self.subrequests.ask(request, self.near, is_handshake=True)
        self.subrequests.report_refusal(request.url, response.fault)
        return not response.fault

    def clock(self) -> float:
        return monotonic() - self.subrequests.held_for()

    def longest_wait(self) -> float:
        settings = self.subrequests.settings
        return max(self.near.pace.delay, 1 / settings.rate if settings.rate else 0) * settings.tabs
