"""What `Preflight` needs done off the event loop. `_engine/background.py` does it."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from skitter._policy.host import Host
from skitter._policy.origin import Origin


class Lookup(NamedTuple):
    """A name to resolve. `named` says whether it may be at a private address."""

    host: Host
    url: str
    named: bool


class RobotsParse(NamedTuple):
    """A robots.txt that is too large to read on the event loop."""

    host: Host
    origin: Origin
    fetched_at: float
    text: str


class RobotsMatch(NamedTuple):
    """URLs that are too costly to match on the event loop. It is enough to answer for the first."""

    host: Host
    origin: Origin
    urls: list[str]


SlowStep: TypeAlias = Lookup | RobotsParse | RobotsMatch
