"""One request's bytes as they arrive, and the budget that bounds those of all requests together."""

from __future__ import annotations

from contextlib import suppress
from heapq import nlargest
from time import monotonic
from typing import Any

import pycurl

from skitter._model.http import HttpRequest, header
from skitter._model.media_types import is_media
from skitter._model.reasons import Reason
from skitter._net.routes import Route

# A body up to this size is never held back, so large files do not stall ordinary pages.
SMALL_BODY = 512 * 1024
# Nor is one that declares its size, up to this.
_SMALL_DECLARED = 2 * 1024 * 1024
MOST_BYTES = 64 * 1024 * 1024
# Beyond the budget this many bodies go on, since only their ending frees memory.
_UNHINDERED = 2
# Nobody reads the body of an error or a redirect; up to this size it is cheaper than a new connection.
_ERROR_BODY = 256 * 1024


class LargeBodies:
    """The large bodies that are arriving, perhaps for several fetchers."""

    def __init__(self) -> None:
        self.sizes: dict[Transfer, int] = {}
        self.total = 0
        self.exempt: list[Transfer] = []


class ByteBudget:
    """Once the large bodies fill it, the rest are not read, and TCP slows their senders."""

    def __init__(self, bodies: LargeBodies) -> None:
        # Set while the next stage has no room for more.
        self.is_held = False
        self.paused: dict[Transfer, float] = {}
        self._bodies = bodies

    def has_room(self, transfer: Transfer) -> bool:
        return not self.is_held and (self._bodies.total < MOST_BYTES or transfer in self._bodies.exempt)

    def take(self, transfer: Transfer, size: int) -> bool:
        if not self.has_room(transfer):
            self.paused.setdefault(transfer, monotonic())
            return False
        bodies = self._bodies
        bodies.sizes[transfer] = bodies.sizes.get(transfer, 0) + size
        bodies.total += size
        return True

    def choose_exempt(self) -> None:
        """The largest bodies go on: they free the most, and have shown that they arrive quickly."""
        sizes = self._bodies.sizes
        self._bodies.exempt = nlargest(_UNHINDERED, sizes, key=sizes.__getitem__)

    def release(self, transfer: Transfer) -> None:
        bodies = self._bodies
        bodies.total -= bodies.sizes.pop(transfer, 0)
        self.paused.pop(transfer, None)
        if transfer in bodies.exempt:
            bodies.exempt.remove(transfer)


class Transfer:
    """A libcurl handle and the request that it is busy with."""

    __slots__ = (
        "aimed_address",
        "aimed_trust",
        "budget",
        "chunks",
        "handle",
        "is_small",
        "limit",
        "lines",
        "may_use_http2",
        "paused_for",
        "request",
        "route",
        "size",
        "started",
        "stop",
        "ticket",
    )

    request: HttpRequest
    route: Route
    ticket: Any
    limit: int
    is_small: bool
    started: float

    def __init__(self, handle: Any, budget: ByteBudget) -> None:
        self.handle = handle
        self.budget = budget
        self.lines: list[bytes] = []
        self.chunks: list[bytes] = []
        self.size = 0
        self.paused_for = 0.0
        self.may_use_http2 = True
        # Why we dropped it ourselves.
        self.stop: Reason | None = None
        # What the handle's options are set for. The trust is None unless that was a plain GET.
        self.aimed_trust: bool | None = None
        self.aimed_address: str | None = None
        handle.setopt(pycurl.HEADERFUNCTION, self.lines.append)
        handle.setopt(pycurl.WRITEFUNCTION, self.write)

    def write(self, chunk: bytes) -> int | None:
        """Returning 0 makes libcurl drop the transfer. After a pause, it hands over the same chunk again."""
        if not self.size and not chunk.startswith((b"<!", b"<h")):
            self.stop = self._refusal(chunk)
        size = self.size + len(chunk)
        if size > self.limit:
            self.stop = self.stop or Reason.TOO_LARGE
        elif size > SMALL_BODY and not self.stop and not self._may_take(len(chunk)):
            return pycurl.WRITEFUNC_PAUSE
        self.chunks.append(chunk)
        self.size = size
        return 0 if self.stop else None

    def resume(self, waited: float) -> None:
        """libcurl hands over what it has held back before this returns."""
        self.paused_for += waited
        # A fault that this meets is reported as the transfer's end.
        with suppress(pycurl.error):
            self.handle.pause(pycurl.PAUSE_CONT)

    def head(self) -> bytes:
        """The last header block. libcurl also hands over 1xx blocks and trailers."""
        head = b"".join(self.lines)
        if head.find(b"\r\n\r\n") == len(head) - 4:
            return head
        lines = self.lines
        start = max((i for i, line in enumerate(lines) if line.startswith(b"HTTP/")), default=0)
        end = next((i for i in range(start, len(lines)) if not lines[i].strip()), len(lines))
        return b"".join(lines[start : end + 1])

    def _may_take(self, size: int) -> bool:
        if self.size <= SMALL_BODY:
            length = header(self.head(), "content-length")
            self.is_small = length.isdecimal() and int(length[:20]) <= _SMALL_DECLARED
        return (self.is_small and self.size < _SMALL_DECLARED) or self.budget.take(self, size)

    def _refusal(self, start: bytes) -> Reason | None:
        head = self.head()
        if not head.partition(b" ")[2].startswith(b"2"):
            self.limit = min(self.limit, _ERROR_BODY)
            return None
        if not self.request.wants_media:
            readable = b"" if header(head, "content-encoding") else start
            if is_media(header(head, "content-type"), readable):
                return Reason.MEDIA
        length = header(head, "content-length")
        too_large = length.isdecimal() and int(length[:20]) > self.limit and self.request.enough is None
        return Reason.TOO_LARGE if too_large else None
