"""A bound on callers' connections. They need no key, and would otherwise use up the descriptors that jobs need."""

from __future__ import annotations

import asyncio
import resource
from time import monotonic

from uvicorn.protocols.http.h11_impl import H11Protocol


def bounded_protocol(most: int) -> type[H11Protocol]:
    """Past `most`, the connection that has been idle longest makes room. One with half a request is idle too."""
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if descriptors != resource.RLIM_INFINITY:
        most = min(most, descriptors // 2)

    class Connection(H11Protocol):
        idle_since = 0.0

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self.idle_since = monotonic()
            if len(self.connections) > most:
                idle = [each for each in self.connections if isinstance(each, Connection) and each.is_idle]
                min(idle, key=lambda each: each.idle_since, default=self).transport.close()

        def on_response_complete(self) -> None:
            self.idle_since = monotonic()
            super().on_response_complete()

        @property
        def is_idle(self) -> bool:
            return not self.transport.is_closing() and (not self.cycle or self.cycle.response_complete)

    return Connection
