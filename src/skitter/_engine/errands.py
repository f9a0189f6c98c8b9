"""The browser's requests, under the rules of the crawl."""

from __future__ import annotations

import asyncio
import logging
import random
from collections.abc import Callable
from dataclasses import dataclass, field

from skitter._engine.gate import Gate
from skitter._engine.host import Host
from skitter._engine.roster import Roster
from skitter._model.http import HttpRequest, Response
from skitter._model.reasons import PageError, Reason
from skitter._model.text import printable, redact
from skitter._model.urls import host_of, name_of
from skitter._policy.pacing import Throttle, backoff
from skitter._policy.verdicts import Verdict, judge
from skitter._settings.settings import Settings

log = logging.getLogger("skitter")

_MOST_GUESTS = 256
_MOST_RETRIES = 2
_PASSING = (Verdict.RETRY, Verdict.THROTTLED)


@dataclass
class _Guest:
    """What is kept of a host that leaves the roster between one page's errands and the next's."""

    robots_files: dict[str, tuple[float, str]]
    door: asyncio.Lock = field(default_factory=asyncio.Lock)
    reported: bool = False


class Errands:
    def __init__(
        self,
        settings: Settings,
        gate: Gate,
        roster: Roster,
        rate: Throttle | None,
        clock: Callable[[], float],
    ) -> None:
        self.settings = settings
        self.halted = False
        self._gate = gate
        self._roster = roster
        self._rate = rate
        self._clock = clock
        self._guests: dict[str, _Guest] = {}

    async def send(self, call: HttpRequest, near: Host) -> Response:
        tries = 0
        while not self.halted:
            response = await self.check(call, near) or await self._gate.errand(call, near, obey_robots=True)
            host = self._roster.host(host_of(call.url))
            is_unsent = response.fault is Reason.CONNECT and "postponed" in (response.detail or "")
            if is_unsent and not host.state.postponed and not host.refusal:
                # Taken back, as in a stop. Without it, the page would be recorded half built.
                await asyncio.sleep(0.05)
                continue
            tries += 1
            may_repeat = call.method != "POST" and response.fault is not Reason.TIMEOUT
            if not may_repeat or judge(response) not in _PASSING:
                return response
            if tries > min(self.settings.retries, _MOST_RETRIES):
                return response
            await asyncio.sleep(backoff(tries, self.settings.retry_delay, random.random()))
        return Response(fault=Reason.CONNECT)

    async def check(self, call: HttpRequest, near: Host) -> Response | None:
        """The refusal, if the address guard or robots.txt has one. A robots.txt is read once for all who wait."""
        host = self._roster.host(host_of(call.url))
        guest = self._guests.pop(host.name, None) or _Guest(host.robots_files)
        self._guests[host.name] = guest
        if len(self._guests) > _MOST_GUESTS:
            del self._guests[next(iter(self._guests))]
        host.robots_files = guest.robots_files = host.robots_files or guest.robots_files
        host.named |= near.named and name_of(host.name) == name_of(near.name)
        door = host.door(call.url)
        host.errands += 1
        try:
            async with guest.door:
                await self._gate._prepare(host, door, call.url)
            if not door.robots.allows(call.url):
                raise PageError(Reason.ROBOTS)
        except PageError as error:
            if not guest.reported and error.reason in (Reason.ROBOTS, Reason.PRIVATE_ADDRESS):
                guest.reported = True
                log.info(
                    "a page is rendered without %s: %s", printable(redact(call.url)), error.reason.meaning
                )
            return Response(fault=error.reason, detail=str(error))
        finally:
            host.errands -= 1
        call.addresses, call.trusted = door.addresses, door.trusted
        return None

    async def admit(self, call: HttpRequest, near: Host) -> bool:
        """Book a turn for a request that the fetcher cannot send: a WebSocket's handshake."""
        if self.halted or await self.check(call, near):
            return False
        host, now = self._roster.host(host_of(call.url)), self._clock()
        if host.state.postponed or host.refusal:
            return False
        turn = max(now, host.ready_at)
        host.ready_at = turn + host.pace.delay
        await asyncio.sleep(turn - now)
        while (
            self._rate
            and not self.halted
            and (wait := self._rate.ready_at(self._clock()) - self._clock()) > 0
        ):
            await asyncio.sleep(min(wait, 0.05))
        if self._rate:
            self._rate.spend(self._clock())
        host.ready_at = max(host.ready_at, self._clock() + host.pace.delay)
        return not self.halted


@dataclass
class PageErrands:
    """The errands of one page on the host `near`."""

    errands: Errands
    near: Host

    async def send(self, call: HttpRequest) -> Response:
        return await self.errands.send(call, self.near)

    async def admit(self, call: HttpRequest) -> bool:
        return await self.errands.admit(call, self.near)

    def turn(self) -> float:
        settings = self.errands.settings
        return max(self.near.pace.delay, 1 / settings.rate if settings.rate else 0) * settings.tabs
