"""A host while it is in the scheduler."""

from __future__ import annotations

import asyncio
from math import inf
from typing import NamedTuple

from skitter._model.reasons import Reason
from skitter._model.records import HostState, Task
from skitter._policy.pacing import Pace
from skitter._policy.robots import Robots
from skitter._policy.scheduler import Lane
from skitter._settings.settings import Settings

NO_ROBOTS = Robots("", "")


class Refusal(NamedTuple):
    reason: Reason
    detail: str | None = None

    @property
    def told(self) -> str:
        return self.detail or self.reason.meaning


class Door:
    """One scheme of a host: its checked addresses and its robots.txt, or why it is shut."""

    __slots__ = (
        "addresses",
        "answered",
        "expires",
        "faults",
        "refusal",
        "robots",
        "robots_expire",
        "trusted",
    )

    def __init__(self) -> None:
        self.addresses: list[str] = []
        self.expires = self.robots_expire = -inf
        self.robots = NO_ROBOTS
        self.refusal: Refusal | None = None
        # Whether it gets the user's headers and cookies.
        self.trusted = False
        self.answered = False
        self.faults = 0


class Host(Lane):
    """A host with id 0 is a guest: it is here only for an errand, such as a redirected robots.txt."""

    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, Pace(settings.delay, settings.host_concurrency), settings.host_concurrency)
        self.state = HostState(0, name, "", 0, 0.0, 0.0, 0.0, 0, 0, None, 0, 0, 0.0, None)
        self.plain, self.secure = Door(), Door()
        # Whether the user named it, which lets it be at a private address.
        self.named = False
        self.robots_files: dict[str, tuple[float, str]] = {}
        # The URLs that are leased and not yet committed, and those of them that wait for a door to open.
        self.held: set[int] = set()
        self.waiting: list[Task] = []
        self.opening: asyncio.Task[None] | None = None
        self.errands = 0
        self.exhausted = False
        self.leaving = False
        self.refusal: Refusal | None = None
        self.served = 0
        self.sent_at = -inf
        # Faults of the host in a row, pauses that they caused, and when the last pause began.
        self.faults = self.setbacks = 0
        self.paused_at = -inf
        self.pause_cause: Refusal | None = None

    def door(self, url: str) -> Door:
        return self.secure if url[4] == "s" else self.plain

    def lacks_door(self, url: str) -> bool:
        """Whether only the other scheme has ever answered, so that silence here is no outage of the host."""
        plain = self.plain.answered or "http" in self.robots_files
        secure = self.secure.answered or "https" in self.robots_files
        return plain != secure and plain == url.startswith("https")

    @property
    def is_idle(self) -> bool:
        return not (self.held or self.errands or self.active or self.opening)

    def saved(self) -> HostState:
        state = self.state
        state.ready_at = max(self.ready_at, 0.0)
        state.delay, state.latency = self.pace.delay, self.pace.latency
        return state
