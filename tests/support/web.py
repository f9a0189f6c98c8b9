"""A real HTTP server on loopback that tests script page by page, and that logs what it saw."""

import socket
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise


@dataclass
class Reply:
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: bytes | str = b""
    wait: float = 0.0


@dataclass
class Seen:
    """One request. A handler may write to `socket` itself and return None, which ends the connection."""

    method: str
    path: str
    host: str
    headers: Message
    body: bytes
    started: float
    socket: socket.socket
    ended: float | None = None
    status: int | None = None


def html(title="", links=(), text=None, head=""):
    anchors = "".join(f'<a href="{link}">to {link}</a> ' for link in links)
    words = f"All about {title}." if text is None else text
    return (
        f"<!DOCTYPE html><html><head><title>{title}</title>{head}</head>"
        f"<body><main><h1>{title}</h1><p>{words}</p></main><nav>{anchors}</nav></body></html>"
    )


def is_routine(path):
    """Whether a crawler asks for this path unbidden: robots.txt, or a guess at a sitemap."""
    return path in ("/robots.txt", "/sitemap_index.xml", "/wp-sitemap.xml") or path.endswith("/sitemap.xml")


def redirect(location, status=302, **headers):
    return Reply(status, {"Location": location, **{k.replace("_", "-"): v for k, v in headers.items()}})


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        """Crawls are killed and transfers are dropped on purpose."""


class Web:
    """`fallback` answers the paths that have no handler. With `tls`, an ssl.SSLContext, it serves https."""

    def __init__(self, address="127.0.0.1", tls=None, port=0):
        self.log = []
        self.handlers = {}
        self.fallback = lambda seen: Reply(404)
        self.closing = threading.Event()
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self._server = type("Server", (_Server,), {"address_family": family})((address, port), _handler(self))
        if tls:
            self._server.socket = tls.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.port = self._server.server_address[1]
        self.host = f"[{address}]:{self.port}" if ":" in address else f"{address}:{self.port}"
        self.origin = f"{'https' if tls else 'http'}://{self.host}"
        self.url = self.origin + "/"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def page(self, path, links=(), title=None, text=None, head="", headers=None, wait=0.0):
        self.replies(path, Reply(200, headers or {}, html(title or f"Page {path}", links, text, head), wait))

    def file(self, path, body, content_type, **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self.replies(path, Reply(200, {"Content-Type": content_type, **named}, body))

    def replies(self, path, *replies):
        """Answer in this order; the last reply then repeats. One may be a function of the request."""
        waiting = list(replies)

        def next_reply(seen):
            reply = waiting.pop(0) if len(waiting) > 1 else waiting[0]
            return reply(seen) if callable(reply) else reply

        self.handlers[path] = next_reply

    def tree(self, pages, fanout=3, wait=0.0):
        """A site of `pages` pages: `/`, `/p1`, `/p2`... Returns their URLs."""
        paths = ["/", *(f"/p{number}" for number in range(1, pages))]
        for number, path in enumerate(paths):
            children = paths[number * fanout + 1 : (number + 1) * fanout + 1]
            self.page(path, ["/", *children], title=f"Page {path} of {self.host}", wait=wait)
        return {self.origin + path for path in paths}

    def seen(self, path):
        return [seen for seen in self.log if seen.path == path]

    @property
    def paths(self):
        """The requests in order, apart from robots.txt and the guessed sitemaps."""
        return [seen.path for seen in self.log if not is_routine(seen.path)]

    @property
    def hits(self):
        return Counter(self.paths)

    def gaps(self, host=None):
        starts = sorted(seen.started for seen in self.log if host in (None, seen.host))
        return [later - earlier for earlier, later in pairwise(starts)]

    def most_at_once(self, host=None):
        own = [seen for seen in self.log if host in (None, seen.host)]
        return max(sum(o.started <= s.started < (o.ended or float("inf")) for o in own) for s in own)

    def silence_after(self, path):
        """Seconds from the first answer for `path` to the next request."""
        ended = self.seen(path)[0].ended
        return min(seen.started for seen in self.log if seen.started > ended) - ended


def _handler(web):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def answer(self):
            started = time.monotonic()
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            # The request line as it was sent: `self.path` has had its leading slashes merged.
            path = self.requestline.split(" ")[1]
            seen = Seen(
                self.command, path, self.headers["Host"], self.headers, body, started, self.connection
            )
            web.log.append(seen)
            reply = None
            with suppress(OSError):
                reply = web.handlers.get(path, web.fallback)(seen)
            if reply is None:
                seen.ended, self.close_connection = time.monotonic(), True
                return
            web.closing.wait(reply.wait)
            payload = reply.body.encode() if isinstance(reply.body, str) else reply.body
            headers = {"Content-Type": "text/html", "Content-Length": len(payload)} | reply.headers
            lines = [
                f"HTTP/1.1 {reply.status} Status",
                *(f"{k}: {v}" for k, v in headers.items() if v is not None),
            ]
            has_body = self.command != "HEAD" and reply.status != 304
            seen.ended, seen.status = time.monotonic(), reply.status
            self.wfile.write("\r\n".join([*lines, "", ""]).encode("latin-1") + (payload if has_body else b""))

        do_GET = do_HEAD = do_POST = answer

        def log_message(self, *_):
            pass

    return Handler
