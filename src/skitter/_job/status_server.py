"""`--listen`: /metrics, /healthz, the live page and its search. It only reads, and the engine never waits for it."""

from __future__ import annotations

import json
import logging
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler
from ipaddress import ip_address
from socketserver import ThreadingTCPServer
from time import monotonic
from typing import Any
from urllib.parse import parse_qs, urlsplit

from skitter._analysis.report.figures import Figures, sampled_figures
from skitter._analysis.report.page import Live
from skitter._engine.stats import Stats
from skitter._job.exporter import Exporter
from skitter._job.live_page import FILES, POLICY, RELOAD_EVERY, live_page, static_file
from skitter._job.live_search import LiveSearch
from skitter._job.metrics import CONTENT_TYPE, Metrics
from skitter._model.errors import StateError, UsageError
from skitter._model.text import redact
from skitter._store.database import Access, Database
from skitter._store.reader import Reader

log = logging.getLogger("skitter")

STUCK_AFTER = 30.0
MOST_CLIENTS = 32
# However many watch the live page, reading the state for it takes at most this share of the time.
_READING_SHARE = 0.02
_TEXT = "text/plain; charset=utf-8"


class StatusServer:
    def __init__(
        self, listen: str, stats: Stats, exporters: Sequence[Exporter], connect: Callable[[Access], Database]
    ) -> None:
        self._stats = stats
        self._exporters = exporters
        self._connect = connect
        self._metrics = Metrics(stats, exporters)
        self._search = LiveSearch(connect)
        self._figures: Figures | None = None
        self._stale_at = 0.0
        self._reading = threading.Lock()
        host, _, port = listen.rpartition(":")
        self._name = host.strip("[]").lower()
        try:
            self._server = _Server(self._name, int(port), self)
        except (OSError, UnicodeError) as error:
            raise UsageError(
                f"cannot listen on {listen}: {getattr(error, 'strerror', None) or error}",
                "give --listen a free port on this machine; 0 picks one",
            ) from None
        address, number = self._server.socket.getsockname()[:2]
        self._is_local = _is_loopback(address)
        url = f"http://[{address}]:{number}/" if ":" in address else f"http://{address}:{number}/"
        log.info("listening on %s (also /metrics and /healthz)", url, extra={"listen": url})
        self._thread = threading.Thread(
            target=self._server.serve_forever, args=(0.1,), name="skitter-status", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
        self._server.keep_clients(0)
        self._thread.join()
        self._search.close()

    def answer(self, target: str, headers: Message) -> tuple[int, str, bytes]:
        path, _, parameters = target.partition("?")
        if (self._is_local or path == "/search") and not self._is_own_name(headers.get("Host", "")):
            return 403, _TEXT, b"ask for this page by its address, or as localhost\n"
        if path == "/metrics":
            return 200, CONTENT_TYPE, self._metrics.text()
        if path == "/healthz":
            silence = self._stats.silence(monotonic())
            if silence > STUCK_AFTER:
                return 503, _TEXT, f"stuck: no exchange with the state for {silence:.0f} s\n".encode()
            return 200, _TEXT, b"ok\n"
        if path == "/search":
            # Another site could not read the answer, but could have the index built, and time what it holds.
            if headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
                return 403, _TEXT, b"search from this server's own page\n"
            status, answer = self._search.answer(parse_qs(parameters).get("q", [""])[0])
            return status, "application/json", json.dumps(answer).encode()
        if path in FILES:
            return 200, FILES[path], static_file(path)
        if path != "/":
            return 404, _TEXT, b"there are only /, /search, /metrics and /healthz\n"
        try:
            return 200, "text/html; charset=utf-8", live_page(self._recent_figures(), self._live()).encode()
        except StateError as error:
            return 503, _TEXT, f"{redact(str(error))}\n".encode(errors="replace")

    def _is_own_name(self, host: str) -> bool:
        """A site in the operator's browser can point its own name at this machine, but must then send that name."""
        try:
            name = urlsplit(f"//{host}").hostname or "localhost"
        except ValueError:
            return False
        if self._is_local:
            return name in ("localhost", self._name) or _is_loopback(name)
        return name in ("localhost", self._name, socket.gethostname().lower()) or _is_address(name)

    def _recent_figures(self) -> Figures:
        with self._reading:
            if self._figures is None or monotonic() > self._stale_at:
                started = monotonic()
                with closing(self._connect(Access.READ)) as db:
                    self._figures = sampled_figures(Reader(db))
                self._stale_at = started + max(RELOAD_EVERY - 1, (monotonic() - started) / _READING_SHARE)
            return self._figures

    def _live(self) -> Live:
        stats = self._stats
        counts = {name: getattr(stats, name) for name in ("pages", "items", "queued", "failed", "skipped")}
        outputs = [(exporter.label, exporter.lag, exporter.outage) for exporter in self._exporters]
        return Live(counts, stats.limit, stats.in_flight, stats.hosts, stats.parser_backlog, outputs)


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def _is_loopback(name: str) -> bool:
    name = name.removeprefix("::ffff:")
    return _is_address(name) and ip_address(name).is_loopback


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(self, host: str, port: int, status: StatusServer) -> None:
        self.status = status
        self._clients: list[socket.socket] = []
        found: Any = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        # A name with both kinds of address gets the IPv4 one, which every client tries.
        self.address_family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        super().__init__(address, _Handler)

    def process_request(self, request: Any, client_address: Any) -> None:
        self._clients.append(request)
        self.keep_clients(MOST_CLIENTS)
        super().process_request(request, client_address)

    def keep_clients(self, most: int) -> None:
        """The oldest give way, so that idle clients use up neither the crawl's descriptors nor a probe's turn."""
        self._clients = [client for client in self._clients if client.fileno() >= 0]
        while len(self._clients) > most:
            with suppress(OSError):
                self._clients.pop(0).shutdown(socket.SHUT_RDWR)

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.debug("a request to --listen was not answered", exc_info=True)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def parse_request(self) -> bool:
        if not super().parse_request():
            return False
        if self.command not in ("GET", "HEAD"):
            self._send(405, _TEXT, b"this server is read-only\n")
            return False
        return True

    def do_GET(self) -> None:
        self._send(*self.server.status.answer(self.path, self.headers))

    do_HEAD = do_GET

    def _send(self, status: int, content_type: str, body: bytes) -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Allow", "GET, HEAD")
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Content-Security-Policy", f"{POLICY}; frame-ancestors 'none'")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """A probe every few seconds is no news."""
