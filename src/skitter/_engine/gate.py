"""What comes before a host's first page: its address, checked, and its robots.txt."""

from __future__ import annotations

import asyncio
import logging
import random
from collections.abc import Callable
from math import inf

from skitter._engine.host import NO_ROBOTS, Door, Host, Refusal
from skitter._engine.roster import Roster
from skitter._engine.tray import Tray
from skitter._model import http
from skitter._model.http import HttpRequest, Response
from skitter._model.packing import pack
from skitter._model.reasons import PageError, Reason
from skitter._model.records import Purpose, Task
from skitter._model.urls import host_of, is_address, name_of, origin_of, port_of, resolve
from skitter._net import resolver
from skitter._net.client import Client
from skitter._policy import robots
from skitter._policy.addresses import is_local_name, is_public, is_valid_name
from skitter._policy.pacing import backoff
from skitter._policy.scheduler import Scheduler

log = logging.getLogger("skitter")

_LASTING = frozenset({Reason.DNS, Reason.BAD_URL, Reason.PRIVATE_ADDRESS, Reason.CERTIFICATE, Reason.TLS})
_MOST_SITEMAPS = 1000


class Gate:
    def __init__(
        self,
        client: Client,
        roster: Roster,
        scheduler: Scheduler,
        tray: Tray,
        clock: Callable[[], float],
        pump: Callable[[], None],
        robots_after: float,
    ) -> None:
        """A robots.txt that was fetched before `robots_after` is fetched again."""
        self._settings = settings = client.settings
        self._proxies = client.proxies
        self._resolver = resolver.Resolver(settings)
        self._roster = roster
        self._scheduler = scheduler
        self._tray = tray
        self._clock = clock
        self._pump = pump
        self._robots_after = robots_after
        self._wants_sitemaps = settings.sitemaps
        if settings.sitemaps is None:
            self._wants_sitemaps = settings.depth is None and settings.follow

    def admit(self, host: Host, tasks: list[Task], now: float) -> None:
        """Pass leased tasks to the scheduler, refuse them, or hold them until their door is open."""
        add = self._scheduler.add
        for task in tasks:
            door = host.door(task.url)
            if task.seed and not task.hops and not (door.trusted and host.named):
                # A seed that came while its host was already here.
                host.named = host.secure.trusted = door.trusted = True
                door.expires = -inf
            if host.refusal:
                self._tray.refuse(host, task, host.refusal)
            elif door.expires < now:
                host.waiting.append(task)
            elif door.refusal:
                self._tray.refuse(host, task, door.refusal)
            elif door.robots.allows(task.url):
                add(host, task, now, task.due)
            else:
                self._tray.refuse(host, task, Refusal(Reason.ROBOTS, f"{origin_of(task.url)}/robots.txt"))
        if host.waiting and not host.opening:
            host.opening = asyncio.create_task(self._open(host))
            host.opening.add_done_callback(raise_in_loop)

    async def errand(self, call: HttpRequest, near: Host, *, obey_robots: bool = False) -> Response:
        """Send a request that is not in the frontier, in its host's turn and under the address guard."""
        host = self._roster.host(host_of(call.url))
        host.named |= near.named and name_of(host.name) == name_of(near.name)
        door = host.door(call.url)
        host.errands += 1
        try:
            if host.state.postponed or host.refusal:
                return Response(fault=Reason.CONNECT, detail=f"{host.name} is postponed")
            if obey_robots:
                await self._prepare(host, door, call.url)
                if not door.robots.allows(call.url):
                    return Response(fault=Reason.ROBOTS)
            elif not door.addresses or host.server is None:
                await self._find_addresses(host, door, call.url)
            call.addresses, call.trusted = door.addresses, door.trusted
            answer: asyncio.Future[Response] = asyncio.get_running_loop().create_future()
            self._scheduler.add(host, Task(0, 0, call.url, errand=(call, answer)), self._clock())
            self._pump()
            return await answer
        except PageError as error:
            return Response(fault=error.reason, detail=str(error))
        finally:
            host.errands -= 1

    async def _open(self, host: Host) -> None:
        while host.waiting:
            url = host.waiting[0].url
            door, started = host.door(url), max(self._clock(), host.ready_at)
            try:
                await self._prepare(host, door, url)
                door.refusal = None
                self._offer_sitemaps(host, door, url)
            except PageError as error:
                await self._bear(error, host, url, started)
            tasks, host.waiting = host.waiting, []
            self.admit(host, tasks, self._clock())
            self._pump()
        host.opening = None
        if host.is_idle:
            self._tray.hurry()

    async def _bear(self, error: PageError, host: Host, url: str, started: float) -> None:
        """Shut a door that will not open, or wait until it may be tried again."""
        door, cause = host.door(url), Refusal(error.reason, str(error))
        # A name that worked before is more likely a fault of our own network.
        is_lasting = error.reason in _LASTING and not (error.reason is Reason.DNS and host.state.pages)
        if not is_lasting and error.reason is not Reason.PROXY and host.lacks_door(url):
            door.faults += 1
            if door.faults <= self._settings.retries:
                await asyncio.sleep(backoff(door.faults, self._settings.retry_delay, random.random()))
                return
            is_lasting, cause = True, cause._replace(reason=Reason.CONNECT)
        if is_lasting:
            door.refusal, door.expires = cause, self._clock() + resolver.LIFETIME
            return
        asked = error.asked if isinstance(error, _UnavailableError) else None
        self._roster.set_back(host, cause, started, self._clock(), asked)
        if host.waiting and error.reason is not Reason.ROBOTS_UNAVAILABLE:
            # The next try may be a look-up, which does not pass the scheduler.
            await asyncio.sleep(host.ready_at - self._clock())

    async def _prepare(self, host: Host, door: Door, url: str) -> None:
        if door.expires >= self._clock() and not door.refusal:
            return
        await self._find_addresses(host, door, url)
        if not self._settings.ignore_robots and door.robots_expire < self._clock():
            scheme = url.partition(":")[0]
            fetched_at, text = host.robots_files.get(scheme, (-inf, ""))
            if fetched_at < max(self._robots_after, self._clock() - robots.LIFETIME):
                text = await self._fetch_robots(host, origin_of(url) + "/robots.txt")
                fetched_at = self._clock()
                host.robots_files[scheme] = fetched_at, text
                if host.state.id:
                    self._tray.batch.robots[host.state.id] = pack(host.robots_files)
            door.robots = robots.Robots(text, self._settings.robots_agent) if text else NO_ROBOTS
            door.robots_expire = fetched_at + robots.LIFETIME
            self._obey(host)
        door.expires = self._clock() + resolver.LIFETIME

    def _obey(self, host: Host) -> None:
        delay = max(host.plain.robots.crawl_delay, host.secure.robots.crawl_delay)
        if delay != host.pace.crawl_delay:
            host.pace.obey(delay)
            host.ready_at = max(host.ready_at, host.sent_at + delay)
            # Stored at once, so that a crawl that is killed now still waits when it resumes.
            if host.state.id:
                self._tray.batch.hosts[host.state.id] = host.saved()
                self._tray.hurry()
            if delay >= 5 and delay > self._settings.delay and not host.state.pages:
                log.info("%s asks for a Crawl-delay of %g s, so it will be slow", host.name, delay)

    async def _find_addresses(self, host: Host, door: Door, url: str) -> None:
        name = name_of(host.name)
        pinned = self._resolver.pinned(name, port_of(url))
        may_be_private = pinned or host.named or self._settings.allow_private
        if self._proxies.resolves_names(url) and not is_address(name):
            if not is_valid_name(name):
                raise PageError(Reason.BAD_URL, "the host name has an empty or overlong label")
            if is_local_name(name) and not may_be_private:
                raise PageError(Reason.PRIVATE_ADDRESS, f"{name} is this machine")
            self._scheduler.seat(host, name)
            return
        found = pinned or await self._resolver.lookup(name)
        allowed = found if may_be_private else [address for address in found if is_public(address)]
        if not allowed:
            raise PageError(Reason.PRIVATE_ADDRESS, f"{name} is at {found[0]}")
        if set(allowed) != set(door.addresses):
            door.addresses = allowed
            host.state.addresses = " ".join(sorted(allowed))
        self._scheduler.seat(host, min(allowed))

    async def _fetch_robots(self, host: Host, url: str) -> str:
        """The text, or "" where RFC 9309 allows everything."""
        first = url
        for hop in range(robots.MOST_REDIRECTS + 1):
            response = await self.errand(HttpRequest(url, [], enough=robots.LARGEST_FILE), host)
            fault, status = response.fault, response.status
            if fault and not hop and (fault in _LASTING or fault in (Reason.CONNECT, Reason.PROXY)):
                raise PageError(fault, response.detail or "")
            if fault in (Reason.PRIVATE_ADDRESS, Reason.BAD_URL, Reason.DNS):
                break
            if fault or status == 429 or status >= 500:
                cause = f"{first}: {response.detail or fault}" if fault else f"{first} answers {status}"
                asked = None if fault else http.retry_after(response.head, self._clock())
                raise _UnavailableError(cause, asked)
            body = _decoded(response, first) if 200 <= status < 300 else None
            self._roster.recover(host, self._clock())
            if body is not None:
                return robots.robots_text(body)
            target = resolve(url, http.location(response.head)) if status in http.REDIRECTS else None
            if target is None:
                break
            url = target
        return ""

    def _offer_sitemaps(self, host: Host, door: Door, url: str) -> None:
        if self._wants_sitemaps and any(task.purpose == Purpose.PAGE for task in host.waiting):
            named = filter(None, (resolve(url, href) for href in door.robots.sitemaps[:_MOST_SITEMAPS]))
            offers = [(sitemap, Purpose.SITEMAP) for sitemap in named]
            self._tray.batch.sitemaps += offers or [(origin_of(url) + "/sitemap.xml", Purpose.GUESS)]


class _UnavailableError(PageError):
    def __init__(self, detail: str, asked: float | None) -> None:
        super().__init__(Reason.ROBOTS_UNAVAILABLE, detail)
        self.asked = asked


def _decoded(response: Response, url: str) -> bytes:
    """As much as unpacks, up to the limit. A file of which nothing does is not one that allows everything."""
    from skitter._model.codings import Decoder

    body = bytearray()
    try:
        for chunk in Decoder(http.header(response.head, "content-encoding")).feed(response.body, last=True):
            body += chunk
            if len(body) >= robots.LARGEST_FILE:
                break
    except PageError as error:
        if not body:
            raise _UnavailableError(f"{url}: {error}", None) from None
    return bytes(body)


def raise_in_loop(task: asyncio.Task[None]) -> None:
    """A background task's error must end the crawl, not vanish with the task."""
    if not task.cancelled():
        task.result()
