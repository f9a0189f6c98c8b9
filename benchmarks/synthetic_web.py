"""A generated web of any size, on loopback, served by one cheap process. Linux only.

    with Web(hosts=500, pages=10_000, latency=0.05).serve() as server:
        ...  # crawl server.web.seeds(), then read server.tally()

Each host has its own address in 127.0.0.0/8. Run this file to serve a web until Ctrl-C: it prints the seeds.
"""

from __future__ import annotations

import argparse
import asyncio
import multiprocessing
import random
import resource
import signal
import socket
import struct
import time
from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import accumulate
from multiprocessing.connection import Connection
from typing import Any

FAULTS = ("hang", "reset", "drip", "5xx", "429")
FIRST_ADDRESS = 0x7F010001

_dice = random.Random(0)
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_WORDS = ["".join(_dice.choices(_SYLLABLES, k=_dice.randint(1, 4))) for _ in range(5000)]
_SLUGS = ["-".join(_dice.choices(_WORDS, k=3)) for _ in range(4093)]
_PARAGRAPHS = [f"<p>{' '.join(_dice.choices(_WORDS, k=30)).capitalize()}.</p>\n" for _ in range(4091)]


def _mixed(number: Any) -> Any:
    """Of an int, or of each in an array of uint64."""
    number = (number + 1) * 0x9E3779B97F4A7C15 & 2**64 - 1
    return ((number ^ number >> 29) * 0xBF58476D1CE4E5B9 & 2**64 - 1) >> 32


def address_of(host: int) -> str:
    return socket.inet_ntoa((FIRST_ADDRESS + host).to_bytes(4))


@dataclass(frozen=True)
class Web:
    """Page n links to pages n * links + 1 and onward, wrapping round, so page 0 leads to them all."""

    hosts: int = 1
    pages: int = 1000  # Over all hosts.
    skew: float = 0.0  # Zipf's exponent for host sizes: 0 is even, 1 is like the web.
    weights: tuple[float, ...] = ()  # Of each host's size, in place of `skew`.
    size: int = 2000  # Bytes a page, unless its links alone need more.
    links: int = 10
    spread: bool = False  # Links cross hosts from one seed. Crawl with --scope any --allow-private.
    section: str = "articles"  # The folder that links lead into. Pages are served from any folder.
    latency: float = 0.0  # Seconds before each answer.
    sick: float = 0.0  # Share of hosts that fail on every page but their first.
    flaky: float = 0.0  # Share of requests for other pages that fail.
    faults: tuple[str, ...] = FAULTS
    edition: int = 0  # In a later one, every third page has other text, and one in seventeen is gone.
    port: int = 0
    scheme: str = "http"  # Of links only: https is for pages that another server will serve.

    @cached_property
    def _shares(self) -> list[float]:
        running = list(accumulate(self.weights or ((rank + 1) ** -self.skew for rank in range(self.hosts))))
        return [weight / running[-1] for weight in running]

    @cached_property
    def sizes(self) -> list[int]:
        """The pages of each host, without `spread`: at least one."""
        ends = [round(share * max(0, self.pages - self.hosts)) for share in self._shares]
        return [1 + end - start for start, end in zip([0, *ends], ends, strict=False)]

    def fault_of(self, host: int) -> str | None:
        before, after = int(host * self.sick + 1e-9), int((host + 1) * self.sick + 1e-9)
        return self.faults[before % len(self.faults)] if after > before else None

    def path(self, page: int) -> str:
        return f"/{self.section}/{_SLUGS[page % len(_SLUGS)]}-{page}.html"

    def url(self, host: int, page: int = 0) -> str:
        return f"{self.scheme}://{address_of(host)}:{self.port}{self.path(page)}"

    def seeds(self) -> list[str]:
        return [self.url(host) for host in (self._hosts_of([0]) if self.spread else range(self.hosts))]

    @cached_property
    def _bounds(self) -> Any:
        import numpy

        return numpy.array(self._shares) * 2**32

    def _hosts_of(self, pages: Any) -> list[int]:
        """With `spread`. In bulk, because the server's time is taken from the crawler's cores."""
        import numpy

        return list(self._bounds.searchsorted(_mixed(numpy.array(pages, numpy.uint64)), "right").tolist())

    @cached_property
    def _anchors(self) -> list[str]:
        """For each host, a link to it as far as the folder."""
        origins = (f"{self.scheme}://{address_of(host)}:{self.port}" for host in range(self.hosts))
        return [f'<li><a href="{origin}/{self.section}/' for origin in origins]

    def _links(self, first: int, count: int) -> str:
        numbers = range(first, first + self.links)
        pages = [n % count for n in numbers]
        if self.spread:
            starts = list(map(self._anchors.__getitem__, self._hosts_of(pages)))
        else:
            starts = [f'<li><a href="/{self.section}/'] * self.links
        slugs = len(_SLUGS)
        return "".join(
            [
                f'{start}{_SLUGS[page % slugs]}-{page}.html">{_WORDS[n % 5000]}</a></li>'
                for start, page, n in zip(starts, pages, numbers, strict=True)
            ]
        )

    def html(self, host: int, page: int) -> bytes:
        links = self._links(page * self.links + 1, self.pages if self.spread else self.sizes[host])
        key = _mixed(page * self.hosts + host) + self.edition * (page % 3 == 0)
        title = f"{_WORDS[key % 5000].capitalize()} {page} of site {host}"
        head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title><main><h1>{title}</h1>'
        tail = f"</main><nav><ul>{links}</ul></nav></html>"
        room = max(0, self.size - len(head) - len(tail))
        step = key // 4091 % 4090 + 1
        text = "".join(_PARAGRAPHS[(key + n * step) % 4091] for n in range(room // 150 + 1))
        return (head + text[:room].rstrip("</p>") + tail).encode()

    @contextmanager
    def serve(self) -> Iterator[Server]:
        with socket.socket() as listener:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            # One socket for every address of the loopback device, and for no other device.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
            listener.bind(("", self.port))
            listener.listen(4096)
            web = replace(self, port=listener.getsockname()[1])
            ours, theirs = multiprocessing.Pipe()
            process = multiprocessing.get_context("fork").Process(
                target=_serve, args=(web, listener, ours, theirs)
            )
            process.start()
        try:
            theirs.close()
            server = Server(web, ours)
            server.tally()
            yield server
        finally:
            process.kill()
            process.join()
            ours.close()


@dataclass
class Tally:
    """What the server saw. Times are on time.monotonic's clock."""

    requests: int = 0  # With robots.txt and sitemaps, which are 404.
    faults: int = 0
    pages: int = 0  # Served whole, by hosts that are not sick.
    distinct: set[tuple[int, int]] = field(default_factory=set)  # Of those: (host, page).
    arrivals: array[float] = field(default_factory=lambda: array("d"))  # Of each request.
    first_request: float = 0.0
    last_page: float = 0.0
    most_held: int = 0  # Requests waiting out the latency at once, each on its own connection.
    cpu: float = 0.0


@dataclass(frozen=True)
class Server:
    web: Web  # With its port filled in.
    _pipe: Connection

    def tally(self, *, reset: bool = True) -> Tally:
        """What has happened since the last reset."""
        self._pipe.send(reset)
        tally: Tally = self._pipe.recv()
        return tally

    def pages(self) -> int:
        """`tally(reset=False).pages`, cheap enough to poll."""
        self._pipe.send(None)
        return int(self._pipe.recv())


@dataclass
class _Site:
    web: Web
    tally: Tally = field(default_factory=Tally)
    held: int = 0


def _response(status: str, body: bytes = b"", extra: str = "") -> bytes:
    head = f"HTTP/1.1 {status}\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n{extra}\r\n"
    return head.encode() + body


class _Visitor(asyncio.Protocol):
    def __init__(self, site: _Site) -> None:
        self.site, self.unread = site, b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self.transport = transport
        self.host = int.from_bytes(socket.inet_aton(transport.get_extra_info("sockname")[0])) - FIRST_ADDRESS

    def data_received(self, data: bytes) -> None:
        self.unread += data
        if not self.unread.endswith(b"\r\n\r\n"):
            return
        path, self.unread = self.unread.split(b" ", 2)[1], b""
        site, tally = self.site, self.site.tally
        tally.requests += 1
        tally.arrivals.append(time.monotonic())
        tally.first_request = tally.arrivals[0]
        site.held += 1
        tally.most_held = max(tally.most_held, site.held)
        if site.web.latency:
            asyncio.get_running_loop().call_later(site.web.latency, self.answer, path)
        else:
            self.answer(path)

    def answer(self, path: bytes) -> None:
        self.site.held -= 1
        web, tally, number = self.site.web, self.site.tally, path.rpartition(b"-")[2].removesuffix(b".html")
        if self.transport.is_closing():
            return
        if not number.isdigit() or not 0 <= self.host < web.hosts or (web.edition and int(number) % 17 == 5):
            self.transport.write(_response("404 Not Found"))
            return
        page, sickness = int(number), web.fault_of(self.host)
        response = _response("200 OK", web.html(self.host, page))
        if page and (sickness or _dice.random() < web.flaky):
            tally.faults += 1
            self.fail(sickness or _dice.choice(web.faults), response)
            return
        self.transport.write(response)
        if not sickness:
            tally.pages += 1
            tally.distinct.add((self.host, page))
            tally.last_page = time.monotonic()

    def fail(self, fault: str, response: bytes) -> None:
        if fault == "reset":
            linger = struct.pack("ii", 1, 0)
            self.transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
            self.transport.abort()
        elif fault == "drip":
            self.drip(response, response.index(b"\r\n\r\n") + 4)
        elif fault == "5xx":
            self.transport.write(_response("503 Service Unavailable"))
        elif fault == "429":
            self.transport.write(_response("429 Too Many Requests", extra="Retry-After: 1\r\n"))

    def drip(self, rest: bytes, count: int = 1) -> None:
        if rest and not self.transport.is_closing():
            self.transport.write(rest[:count])
            asyncio.get_running_loop().call_later(0.5, self.drip, rest[count:])


def _serve(web: Web, listener: socket.socket, parents: Connection, pipe: Connection) -> None:
    parents.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    site, loop, cpu_before = _Site(web), asyncio.new_event_loop(), 0.0

    def report() -> None:
        nonlocal cpu_before
        try:
            reset = pipe.recv()
        except EOFError:
            loop.stop()
            return
        site.tally.cpu = time.process_time() - cpu_before
        pipe.send(site.tally.pages if reset is None else site.tally)
        if reset:
            site.tally, cpu_before = Tally(), time.process_time()

    web.html(0, 0)  # Fills the caches before the first request is timed.
    loop.run_until_complete(loop.create_server(lambda: _Visitor(site), sock=listener, backlog=4096))
    loop.add_reader(pipe, report)
    loop.run_forever()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--spread", action="store_true")
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=FAULTS)
    for option in fields(Web):
        if type(option.default) in (int, float):
            parser.add_argument(f"--{option.name}", type=type(option.default), default=option.default)
    with Web(**vars(parser.parse_args())).serve() as server, suppress(KeyboardInterrupt):
        print(*server.web.seeds(), sep="\n", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
